#pragma once

#include <boule/core/config.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// Coordinates from `first` to `last`, both included, about size(x) apart, with each interval then divided in
/// `refinement`. size(x) must be positive.
template <std::invocable<double> Size>
[[nodiscard]] std::vector<double> make_graded_lines(double first, double last, const Size& size,
                                                    std::size_t refinement = 1) {
    constexpr double samples_per_cell = 8;
    std::vector<double> samples{first};
    std::vector<double> cells_below{0};
    while (samples.back() < last) {
        const double from = samples.back();
        const double to = std::min(last, from + (size(from) / samples_per_cell));
        cells_below.push_back(cells_below.back() + ((to - from) / size((from + to) / 2)));
        samples.push_back(to);
    }
    const std::size_t count = refinement * static_cast<std::size_t>(std::max(1.0, std::ceil(cells_below.back() - 0.2)));
    std::vector<double> lines{first};
    for (std::size_t cell = 1, sample = 1; cell < count; ++cell) {
        const double target = cells_below.back() * static_cast<double>(cell) / static_cast<double>(count);
        while (cells_below[sample] < target) {
            ++sample;
        }
        lines.push_back(
            std::lerp(samples[sample - 1], samples[sample],
                      (target - cells_below[sample - 1]) / (cells_below[sample] - cells_below[sample - 1])));
    }
    lines.push_back(last);
    return lines;
}

} // namespace boule::inline BOULE_ARCH::furnace
