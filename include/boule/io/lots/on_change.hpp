#pragma once

#include <boule/io/lots/roles.hpp>
#include <boule/sensing/signal/time_grid.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The log_channel::max_hold of a channel that is logged on change: longer than any lot, and within what a sensor file
/// can hold.
inline constexpr std::size_t unlimited_hold = 16'000'000;

/// Whether a channel has a reading only when it changes, as a set point has. Most rows lack it, and either `name` says
/// that it is a set point, or its readings come neither at one pace, as a slow instrument's do, nor in bursts, as those
/// of a failing one do. `times` is empty or has the size of `values`.
[[nodiscard]] inline bool is_logged_on_change(std::string_view name, std::span<const double> values,
                                              std::span<const double> times) {
    std::vector<double> intervals;
    std::size_t reading_count = 0;
    std::size_t adjacent_count = 0;
    for (std::size_t i = 0, previous = 0; i < values.size(); ++i) {
        if (!std::isnan(values[i])) {
            if (reading_count++ > 0) {
                intervals.push_back(times.empty() ? static_cast<double>(i - previous) : times[i] - times[previous]);
                adjacent_count += i == previous + 1 ? 1 : 0;
            }
            previous = i;
        }
    }
    if (reading_count == 0 || 2 * reading_count > values.size()) {
        return false;
    }
    if (contains_keyword(name, "sp,setpoint,set point,set,soll,sollwert,target,设定")) {
        return true;
    }
    const double pace = detail::median(intervals);
    const auto paced_count =
        std::ranges::count_if(intervals, [pace](double interval) { return std::abs(interval - pace) <= 0.25 * pace; });
    return intervals.size() >= 2 && 2 * adjacent_count < intervals.size() &&
           10 * paced_count < 7 * std::ssize(intervals);
}

/// Replaces each missing value by the last reading before it.
inline void hold_readings(std::span<double> values) {
    for (std::size_t i = 1; i < values.size(); ++i) {
        values[i] = std::isnan(values[i]) ? values[i - 1] : values[i];
    }
}

} // namespace boule::inline BOULE_ARCH
