#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace boule::inline BOULE_ARCH::detail {

/// The threshold that parts the values that are present from the missing ones.
inline constexpr double above_all_values = std::numeric_limits<double>::max();

/// A threshold with low <= threshold < high. It lies a little off the middle, where a new value of a regular grid
/// would fall, so that rounding in other units cannot send that value the other way.
[[nodiscard]] inline double threshold_between(double low, double high) {
    const double threshold = low + (0.5001 * (high - low));
    return threshold < high ? threshold : low;
}

inline constexpr std::size_t search_width = 8;

/// How many of the sorted thresholds, at least one, lie below each value: 0 for a missing value.
/// The binary searches run in step and without jumps, which hides the latency of their loads.
[[nodiscard]] inline std::array<std::uint32_t, search_width>
count_below(std::span<const double> thresholds, const std::array<double, search_width>& values) {
    std::array<std::uint32_t, search_width> below{};
    for (auto left = static_cast<std::uint32_t>(thresholds.size()); left > 0;) {
        const std::uint32_t half = (left + 1) / 2;
        const double* probes = &thresholds[half - 1];
#pragma GCC unroll 8
        for (std::size_t k = 0; k < search_width; ++k) {
            below[k] += static_cast<std::uint32_t>(values[k] > probes[below[k]]) * half;
        }
        left -= half;
    }
    return below;
}

} // namespace boule::inline BOULE_ARCH::detail
