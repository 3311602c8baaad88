#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/devices/protocols/register_map.hpp>
#include <boule/devices/runtime/live_estimate.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// The status register. Neither 0, which a PLC's cleared buffer holds, nor any code but 1 means that values are good.
enum class register_status : std::uint8_t {
    no_data = 0, ///< No sample has been published.
    good = 1,
    warming_up = 2,
    outside_phase = 3,
    outside_range = 4,
    degraded = 5,
    alarm = 6,
    stale = 7,   ///< The last sample is too old.
    stopped = 8, ///< The run has ended.
};

/// How values are coded. A scaled register holds round(value × scale) as int16.
struct register_encoding {
    word_order order = word_order::abcd; ///< Of the 32-bit values.
    double output_scale = 10;            ///< For the estimate, the forecast, their intervals and the target.
    double pull_speed_scale = 1000;
    double temperature_scale = 10;

    void fields(auto& field) {
        field("order", order);
        field("output_scale", output_scale, above(0));
        field("pull_speed_scale", pull_speed_scale, above(0));
        field("temperature_scale", temperature_scale, above(0));
    }
};

/// The register map of docs/tool/modbus-server.md. PLC programs depend on its addresses and codes: only append to them.
/// No member allocates.
class estimate_registers {
public:
    using word_array = std::array<std::uint16_t, 40>;

    /// Starts with the status no_data. Throws invalid_option unless the scales are positive.
    explicit estimate_registers(register_encoding encoding = {}) : encoding_(validated(encoding)) {
        words_[version_address] = 1;
        set_double_word(test_value_address, std::bit_cast<std::uint32_t>(1234.567F));
        set_double_word(time_address, unavailable_time);
        set_age(missing);
        invalidate(register_status::no_data);
    }

    [[nodiscard]] const word_array& get_words() const { return words_; }

    /// Takes a new sample, and advances the heartbeat.
    void set_estimate(const live_estimate& estimate) {
        const bool is_good = estimate.status == live_status::good;
        const live_advice advice = is_good ? estimate.advice : live_advice{};
        const live_forecast& forecast = estimate.forecast;
        words_[heartbeat_address] = static_cast<std::uint16_t>((words_[heartbeat_address] % 65535) + 1);
        words_[status_address] = std::to_underlying(to_register_status(estimate.status));
        words_[cause_address] = find_cause_code(estimate.cause);
        words_[lot_count_address] =
            static_cast<std::uint16_t>(words_[lot_count_address] + (estimate.starts_lot ? 1 : 0));
        words_[advice_status_address] =
            std::to_underlying(is_good || estimate.advice.status == advice_status::finished ? estimate.advice.status
                                                                                            : advice_status::suspended);
        words_[horizon_address] = to_saturated_word(std::isnan(forecast.horizon) ? 0 : forecast.horizon);
        const bool has_time = estimate.time >= 0 && estimate.time < unavailable_time;
        set_double_word(time_address, has_time ? static_cast<std::uint32_t>(estimate.time) : unavailable_time);
        set_values({estimate.value, estimate.low, estimate.high, forecast.value, forecast.low, forecast.high,
                    advice.target, advice.pull_speed, advice.temperature});
        const std::array flags{is_good,
                               std::isfinite(estimate.value),
                               std::isfinite(estimate.high - estimate.low),
                               std::isfinite(forecast.value),
                               advice.has_value(),
                               estimate.log_failing};
        words_[flags_address] = 0;
        for (std::size_t bit = 0; bit < flags.size(); ++bit) {
            words_[flags_address] |= static_cast<std::uint16_t>(flags[bit] ? 1U << bit : 0U);
        }
    }

    /// The seconds since the last sample; NaN if there is none.
    void set_age(double seconds) { words_[age_address] = to_saturated_word(10 * seconds); }

    /// Sets the status, clears the flags and marks every value unavailable. The heartbeat and the time are kept.
    void invalidate(register_status status) {
        words_[status_address] = std::to_underlying(status);
        words_[flags_address] = words_[cause_address] = words_[advice_status_address] = 0;
        value_array values;
        values.fill(missing);
        set_values(values);
    }

    /// The index of each cause's name is its code. Any other cause has the code 65535.
    static constexpr std::array<std::string_view, 26> cause_names{"",
                                                                  "silent",
                                                                  "disconnected",
                                                                  "garbled",
                                                                  "refused",
                                                                  "device_fault",
                                                                  "out_of_range",
                                                                  "stuck",
                                                                  "spike",
                                                                  "clock_jump",
                                                                  "write_failed",
                                                                  "short_history",
                                                                  "estimate_range",
                                                                  "no_skill",
                                                                  "pull_hold",
                                                                  "missing",
                                                                  "invalid_reading",
                                                                  "step",
                                                                  "frozen",
                                                                  "recovering",
                                                                  "reading_range",
                                                                  "feature_range",
                                                                  "rate_mismatch",
                                                                  "rate_step",
                                                                  "inconsistent",
                                                                  "crystal_detached"};

private:
    using value_array = std::array<double, 9>;

    static constexpr std::size_t heartbeat_address = 0;
    static constexpr std::size_t status_address = 1;
    static constexpr std::size_t flags_address = 2;
    static constexpr std::size_t cause_address = 3;
    static constexpr std::size_t age_address = 4;
    static constexpr std::size_t lot_count_address = 5;
    static constexpr std::size_t horizon_address = 6;
    static constexpr std::size_t version_address = 7;
    static constexpr std::size_t time_address = 8;
    static constexpr std::size_t float_address = 10;
    static constexpr std::size_t test_value_address = 28;
    static constexpr std::size_t scaled_address = 30;
    static constexpr std::size_t advice_status_address = 39;
    static constexpr std::uint32_t unavailable_time = 0xFFFFFFFF;
    static constexpr std::uint32_t unavailable_float = 0x7FC00000; // a quiet NaN
    static constexpr std::int16_t unavailable_integer = -32768;

    [[nodiscard]] static register_status to_register_status(live_status status) {
        switch (status) {
        case live_status::good:
            return register_status::good;
        case live_status::warming_up:
            return register_status::warming_up;
        case live_status::outside_phase:
            return register_status::outside_phase;
        case live_status::outside_range:
            return register_status::outside_range;
        case live_status::alarm:
            return register_status::alarm;
        case live_status::degraded:
            break;
        }
        return register_status::degraded;
    }

    [[nodiscard]] static std::uint16_t find_cause_code(std::string_view cause) {
        const auto found = std::ranges::find(cause_names, cause);
        return static_cast<std::uint16_t>(found == cause_names.end() ? 65535 : found - cause_names.begin());
    }

    /// NaN gives 65535.
    [[nodiscard]] static std::uint16_t to_saturated_word(double value) {
        return static_cast<std::uint16_t>(std::round(std::fmax(std::fmin(value, 65535), 0)));
    }

    void set_double_word(std::size_t address, std::uint32_t bits) {
        std::ranges::copy(encode_registers(bits, encoding_.order), &words_[address]);
    }

    /// A value that does not fit its type is marked unavailable, because a clamped one would look plausible.
    void set_values(const value_array& values) {
        value_array scales;
        scales.fill(encoding_.output_scale);
        scales[7] = encoding_.pull_speed_scale;
        scales[8] = encoding_.temperature_scale;
        for (std::size_t i = 0; i < values.size(); ++i) {
            const bool fits_float = std::abs(values[i]) <= std::numeric_limits<float>::max();
            set_double_word(float_address + (2 * i), fits_float
                                                         ? std::bit_cast<std::uint32_t>(static_cast<float>(values[i]))
                                                         : unavailable_float);
            const double scaled = std::round(values[i] * scales[i]);
            words_[scaled_address + i] = static_cast<std::uint16_t>(
                std::abs(scaled) <= 32767 ? static_cast<std::int16_t>(scaled) : unavailable_integer);
        }
    }

    register_encoding encoding_;
    word_array words_{};
};

} // namespace boule::inline BOULE_ARCH
