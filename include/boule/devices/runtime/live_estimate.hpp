#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/adapter.hpp>
#include <boule/sensing/control/advice.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace boule::inline BOULE_ARCH {

enum class live_status : std::uint8_t {
    warming_up,    ///< No estimate: the history is filling.
    good,          ///< An estimate.
    outside_phase, ///< An estimate, but the process is not in the phase that the sensor was fitted on.
    outside_range, ///< An estimate, but a reading, a feature or the estimate is outside the training range.
    degraded,      ///< A channel or the log has a fault, or a check failed. There is an estimate while one is possible.
    alarm          ///< No estimate: the crystal has left the melt.
};

[[nodiscard]] constexpr std::array<std::string_view, 6> names_of(live_status /*tag*/) {
    return {"warming_up", "good", "outside_phase", "outside_range", "degraded", "alarm"};
}

/// The output `horizon` seconds after the sample. NaN marks what is not available.
struct live_forecast {
    double horizon = missing; ///< NaN if no forecast was requested.
    double value = missing;
    double low = missing;
    double high = missing;
    std::string_view name{}; ///< The output's name, followed by `_ahead`.
};

/// Advised set points in the model's units, and the target that they follow. NaN marks what is not available.
struct live_advice {
    static constexpr std::size_t max_input_count = 8;

    double pull_speed = missing;  ///< The set point of the input that is the pull speed.
    double temperature = missing; ///< That of the first other input.
    double target = missing;      ///< The target's value at this sample.
    advice_status status = advice_status::suspended;
    std::span<const advised_input> inputs{};          ///< Empty if no advice was requested.
    std::array<double, max_input_count> set_points{}; ///< One for each of `inputs`.

    [[nodiscard]] bool has_value() const { return !std::isnan(pull_speed) || !std::isnan(temperature); }

    /// The set points by name, or null.
    [[nodiscard]] state save() const {
        state values;
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            values.set(inputs[i].name, set_points[i]);
        }
        return has_value() ? values : state(nullptr);
    }
};

/// Its views are valid while the live_sensor that gave it lives.
struct live_estimate {
    double time = missing;
    double value = missing;
    double low = missing;
    double high = missing;
    live_status status = live_status::warming_up;
    std::string_view channel{}; ///< The first at fault or outside, or "log".
    std::string_view cause{};   ///< The name of an estimate_cause or a quality, or "write_failed".
    short_text detail{};
    bool log_failing = false; ///< Also where a channel's fault takes the fields above.
    bool starts_lot = false;  ///< The sample is the first of a new lot, which has a log file of its own.
    live_forecast forecast{};
    live_advice advice{}; ///< Has a value only while the status is good.

    /// The line that `boule sensor run` prints.
    [[nodiscard]] state save() const {
        state line = state().set("time", time).set("estimate", value).set("low", low).set("high", high);
        line.set("status", name_of(status));
        if (!channel.empty()) {
            line.set("channel", channel);
        }
        if (!cause.empty()) {
            line.set("cause", cause).set("detail", detail.view());
        }
        if (!std::isnan(forecast.horizon)) {
            line.set(forecast.name, forecast.value).set(concat(forecast.name, "_low"), forecast.low);
            line.set(concat(forecast.name, "_high"), forecast.high);
        }
        if (!advice.inputs.empty()) {
            line.set("target", advice.target).set("advice", advice.save()).set("advice_status", name_of(advice.status));
        }
        if (log_failing) {
            line.set("log_failing", true);
        }
        if (starts_lot) {
            line.set("new_lot", true);
        }
        return line;
    }
};

} // namespace boule::inline BOULE_ARCH
