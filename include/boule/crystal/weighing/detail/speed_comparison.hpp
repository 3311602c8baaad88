#pragma once

#include <boule/crystal/weighing/status.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A range of rows in which the length is compared with the integral of the speed.
struct pull_step {
    std::size_t first_row = 0;
    std::size_t last_row = 0; ///< The first row of the next step.
    double ratio = 0;         ///< The length's change over the integral's, both as magnitudes.
};

/// Each step has at least 16 rows and 1 mm of either quantity. It ends at a row in which the length has changed, so
/// that a coarse resolution only makes the steps longer.
[[nodiscard]] inline std::vector<pull_step> split_pull(std::span<const double> length_mm,
                                                       std::span<const double> pull_mm) {
    std::vector<pull_step> steps;
    for (std::size_t first = length_mm.size(), row = 1; row < length_mm.size(); ++row) {
        if (std::isnan(length_mm[row]) || is_overload_code(length_mm[row]) || length_mm[row] == length_mm[row - 1]) {
            continue;
        }
        first = std::min(first, row);
        const double length_change = std::abs(length_mm[row] - length_mm[first]);
        const double pull_change = std::abs(pull_mm[row] - pull_mm[first]);
        if (row >= first + 16 && std::max(length_change, pull_change) >= 1) {
            steps.push_back({first, row, length_change / std::max(pull_change, 1e-9)});
            first = row;
        }
    }
    return steps;
}

/// The ratio that the steps should have, given that of the first ones. A constant factor within 25 % of 1 is a matter
/// of calibration, or of a length that includes the melt level's fall. A speed without a stated unit may also be per
/// hour or per second.
[[nodiscard]] inline double find_expected_ratio(double first_ratio, bool has_speed_unit) {
    const auto is_near = [=](double factor) { return std::abs(std::log(first_ratio / factor)) < std::log(1.25); };
    return is_near(1) || (!has_speed_unit && (is_near(60) || is_near(1.0 / 60))) ? first_ratio : 1;
}

/// For each row, whether `length_mm` fails to follow `pull_mm`, the integral of the speed. The median ratio of 7 steps
/// must be within 3 % and its noise of the expected one. The median ignores a jump of the length or of the clock, and
/// the dead time at a change of speed. All rows of those steps are marked.
[[nodiscard]] inline std::vector<bool> find_speed_mismatch(std::span<const double> length_mm,
                                                           std::span<const double> pull_mm, bool has_speed_unit) {
    constexpr std::size_t radius = 3;
    constexpr std::size_t window_size = (2 * radius) + 1;
    std::vector<bool> is_mismatched(length_mm.size());
    const std::vector<pull_step> steps = split_pull(length_mm, pull_mm);
    if (steps.size() < window_size) {
        return is_mismatched;
    }
    std::vector<double> ratios;
    std::vector<double> changes;
    for (const pull_step& step : steps) {
        changes.push_back(ratios.empty() ? 0 : std::abs(step.ratio - ratios.back()) / std::max(step.ratio, 1e-9));
        ratios.push_back(step.ratio);
    }
    const auto get_median = [&](std::size_t first) {
        const std::span<const double> window = std::span(ratios).subspan(first, window_size);
        return get_quantile({window.begin(), window.end()}, 0.5);
    };
    const double expected = find_expected_ratio(get_median(0), has_speed_unit);
    const double tolerance = 0.03 + std::min(2 * get_quantile(std::move(changes), 0.75), 0.3);
    for (std::size_t first = 0; first + window_size <= steps.size(); ++first) {
        if (std::abs((get_median(first) / expected) - 1) > tolerance) {
            const bool is_last = first + window_size == steps.size();
            const std::size_t end_row = is_last ? length_mm.size() : steps[first + window_size - 1].last_row;
            for (std::size_t row = first == 0 ? 0 : steps[first].first_row; row < end_row; ++row) {
                is_mismatched[row] = true;
            }
        }
    }
    return is_mismatched;
}

} // namespace boule::inline BOULE_ARCH::detail
