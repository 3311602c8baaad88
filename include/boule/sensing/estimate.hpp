#pragma once

#include <boule/core/matrix.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH {

enum class estimate_status : std::uint8_t {
    warming_up,    ///< No value: the history is filling, at the start or after a long gap.
    good,          ///< A value that passed every check.
    outside_range, ///< A value, but a reading, a feature or the value itself is outside the training range.
    held,          ///< A value, but a channel's reading is missing or was rejected, and was bridged.
    blind,         ///< No value: a channel has failed, and the others cannot replace it.
    degraded,      ///< A value with a wider interval: a channel has failed, signals disagree, or the history is short.
    alarm,         ///< No value: the crystal has left the melt.
};

[[nodiscard]] constexpr std::array<std::string_view, 7> names_of(estimate_status /*tag*/) {
    return {"warming_up", "good", "outside_range", "held", "blind", "degraded", "alarm"};
}

/// Why an estimate is not good. The causes from `missing_reading` on concern one channel.
enum class estimate_cause : std::uint8_t {
    none,
    short_history,   ///< The history began in mid-run, or has a long gap.
    clock_jump,      ///< The time stamps jumped, and were corrected.
    estimate_range,  ///< The estimate is outside the range of the training outputs, or is not finite.
    no_skill,        ///< The sensor did not beat the mean on held-out rows.
    pull_hold,       ///< The pull has stopped, or the meniscus is still settling after that.
    missing_reading, ///< The channel has no reading.
    invalid_reading, ///< A spike, a fault code or a reading in another unit was rejected.
    step,            ///< A total or a position jumped, as at a tare, and the jump was removed.
    frozen,          ///< The reading or its increment has been constant for too long.
    recovering,      ///< The channel works again, but its fault still affects the features.
    reading_range,   ///< The reading is outside the training range.
    feature_range,   ///< A feature of the channel's history is outside the training range.
    rate_mismatch,   ///< The position does not follow the integral of the speed.
    rate_step, ///< The weight's rate jumped without a cause in the other channels, as when a balance begins to drift.
    inconsistent,     ///< The estimates with and without the channel disagree.
    crystal_detached, ///< The weight fell by a meniscus and stopped growing.
};

[[nodiscard]] constexpr std::array<std::string_view, 17> names_of(estimate_cause /*tag*/) {
    return {"none",          "short_history",   "clock_jump", "estimate_range", "no_skill",        "pull_hold",
            "missing",       "invalid_reading", "step",       "frozen",         "recovering",      "reading_range",
            "feature_range", "rate_mismatch",   "rate_step",  "inconsistent",   "crystal_detached"};
}

struct sensor_estimate {
    double value = missing;
    double low = missing; ///< With `high`, the interval, where the sensor has one.
    double high = missing;
    estimate_status status = estimate_status::warming_up;
    std::size_t channel = 0; ///< The index of the channel at fault, if has_channel().
    estimate_cause cause = estimate_cause::none;
    bool starts_lot = false; ///< The sample was recognised as the first of a new lot, and the state was reset.

    [[nodiscard]] bool has_channel() const { return cause >= estimate_cause::missing_reading; }
};

/// The output at a later time. It is missing where the estimate is, and has the estimate's status.
struct sensor_forecast {
    double value = missing;
    double low = missing; ///< With `high`, the interval, which is never narrower than the estimate's.
    double high = missing;
};

} // namespace boule::inline BOULE_ARCH
