#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

[[nodiscard]] inline std::chrono::local_seconds to_local_seconds(double seconds) {
    return std::chrono::local_seconds(std::chrono::seconds(static_cast<long long>(std::floor(seconds))));
}

/// Whether `zone` changes its offset between the local times `from` and `to`, leaving a step of 0 to `max_step`
/// seconds.
[[nodiscard]] inline bool explains_step(const std::chrono::time_zone& zone, double from, double to, double max_step) {
    const std::chrono::sys_info before = zone.get_info(to_local_seconds(from)).first;
    const std::chrono::local_info after = zone.get_info(to_local_seconds(to));
    const auto offset = (after.result == std::chrono::local_info::ambiguous ? after.second : after.first).offset;
    const double step = to - from - static_cast<double>((offset - before.offset).count());
    return offset != before.offset && step > 0 && step <= max_step;
}

} // namespace detail

/// The zone of this IANA name, such as Europe/Berlin. Throws invalid_option, naming `option`, if there is none.
[[nodiscard]] inline const std::chrono::time_zone* find_time_zone(std::string_view name, const option_ref& option) {
    try {
        return std::chrono::locate_zone(name);
    } catch (const std::runtime_error&) {
        fail<invalid_option>(option, " is ", name,
                             ", which is not a time zone; expected a name such as Europe/Berlin or UTC");
    }
}

/// Converts local times, in seconds since 1970 and in the order of logging, to UTC. A time that `zone` repeats is in
/// its first pass until the times stop rising. NaN stays.
inline void convert_to_utc(std::span<double> times, const std::chrono::time_zone& zone) {
    // Hourly times repeat one stamp and never step back. A historian repeats every stamp.
    const bool is_hourly = times.size() > 1 && times[1] - times[0] == 3600;
    double previous = missing;
    bool is_second_pass = false;
    for (double& time : times) {
        if (!std::isnan(time)) {
            const std::chrono::local_info info = zone.get_info(detail::to_local_seconds(time));
            const bool is_repeated = info.result == std::chrono::local_info::ambiguous;
            const bool steps_back = time < previous - 60 || (time == previous && is_hourly);
            is_second_pass = is_repeated && (is_second_pass || (steps_back && previous - time <= 3600));
            previous = time;
            time -= static_cast<double>((is_second_pass ? info.second : info.first).offset.count());
        }
    }
}

/// The median of the rising steps between consecutive times; 0 if there is none.
[[nodiscard]] inline double get_median_step(std::span<const double> times) {
    std::vector<double> steps;
    for (std::size_t i = 1; i < times.size(); ++i) {
        if (times[i] > times[i - 1]) {
            steps.push_back(times[i] - times[i - 1]);
        }
    }
    const auto middle = steps.begin() + (std::ssize(steps) / 2);
    std::nth_element(steps.begin(), middle, steps.end());
    return steps.empty() ? 0 : *middle;
}

struct daylight_saving_change {
    const std::chrono::time_zone* zone = nullptr; ///< One of the zones that make this change.
    std::size_t row = 0;                          ///< The index of the first time after it.
};

/// Finds where local times step back or forward by about an hour at the very time at which some zone's clocks do. Of
/// several zones, the one that explains the most steps is taken.
[[nodiscard]] inline std::optional<daylight_saving_change> find_daylight_saving_change(std::span<const double> times) {
    constexpr std::size_t max_step_count = 64;
    const double period = get_median_step(times);
    const double max_step = period + std::min(2 * period, 900.0);
    const auto get_max_step = [&](std::size_t i) { return times[i] < times[i - 1] ? 3540 : max_step; };
    std::vector<std::size_t> rows;
    for (std::size_t i = 1; period <= 3600 && i < times.size() && rows.size() < max_step_count; ++i) {
        const double step = times[i] - times[i - 1];
        const bool is_backward = step > -3600 && (step < -60 || (step == 0 && period == 3600));
        if (is_backward || (step > 3600 && step > 1.5 * period && step <= 3600 + max_step)) {
            rows.push_back(i);
        }
    }
    if (rows.empty()) {
        return std::nullopt; // without loading the zones
    }
    std::optional<daylight_saving_change> best;
    std::size_t best_count = 0;
    for (const std::chrono::time_zone& zone : std::chrono::get_tzdb().zones) {
        std::vector<std::size_t> explained = rows;
        std::erase_if(explained, [&](std::size_t i) {
            return !detail::explains_step(zone, times[i - 1], times[i], get_max_step(i));
        });
        if (explained.size() > best_count) {
            best_count = explained.size();
            best = {&zone, explained.front()};
        }
    }
    return best;
}

} // namespace boule::inline BOULE_ARCH
