#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/crystal/weighing/status.hpp>
#include <boule/sensing/signal/time_grid.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

// A log as steps of weight over length. Faults are found in these, so the sampling rate and the clock do not matter.

namespace boule::inline BOULE_ARCH::detail {

/// A row that has both values.
struct growth_point {
    std::size_t row = 0;
    double length_mm = 0;
    double weight_g = 0;
};

struct growth_step {
    std::size_t first = 0; ///< Index of the point at which it starts.
    std::size_t last = 0;  ///< Index of the point at which it ends, and the next one starts.
    double length_mm = 0;
    double weight_g = 0;
    weighing_status status = weighing_status::good;

    [[nodiscard]] double get_slope() const { return length_mm == 0 ? 0 : weight_g / length_mm; }
    [[nodiscard]] double get_row_count() const { return static_cast<double>(last - first); }
};

[[nodiscard]] inline growth_step make_step(std::span<const growth_point> points, std::size_t first, std::size_t last) {
    return {first, last, points[last].length_mm - points[first].length_mm,
            points[last].weight_g - points[first].weight_g};
}

/// Each step but the last ends at the first point at which the weight has changed and the length has moved by 0.25 mm,
/// or by five times its noise. A coarse resolution or a slower device therefore only makes the steps longer.
/// Throws invalid_data if that noise is above 2 mm.
template <class = void>
[[nodiscard]] std::vector<growth_step> split_into_steps(std::span<const growth_point> points) {
    std::vector<double> reversals;
    for (std::size_t i = 1; i + 1 < points.size(); ++i) {
        if (points[i].length_mm < std::min(points[i - 1].length_mm, points[i + 1].length_mm)) {
            reversals.push_back(points[i - 1].length_mm - points[i].length_mm);
        }
    }
    const bool is_noisy = reversals.size() > 4 + (points.size() / 10);
    const double min_length_mm = std::max(0.25, is_noisy ? 5 * median(reversals) : 0);
    require<invalid_data>(min_length_mm <= 10, "the length goes back by about ", std::round(min_length_mm / 5),
                          " mm in ", reversals.size(), " of ", points.size(),
                          " rows; the rows must be in order of time");
    std::vector<growth_step> steps;
    for (std::size_t first = 0, i = 1; i < points.size(); ++i) {
        const growth_step step = make_step(points, first, i);
        if ((std::abs(step.length_mm) >= min_length_mm && step.weight_g != 0) || i + 1 == points.size()) {
            steps.push_back(step);
            first = i;
        }
    }
    return steps;
}

/// Medians over some steps.
struct growth_trend {
    double slope_g_mm = 0;
    double noise_g = 0;   ///< Of the absolute residuals.
    double length_mm = 0; ///< Of the absolute lengths.
    double row_count = 0; ///< 0 if there were no steps.

    [[nodiscard]] double get_residual(const growth_step& step) const {
        return step.weight_g - (slope_g_mm * step.length_mm);
    }

    /// The residual that is noise, or too small to matter: 0.3 mm of growth shifts the diameter by about 2 %.
    [[nodiscard]] double get_tolerance() const { return 0.5 + (10 * noise_g) + (0.3 * std::abs(slope_g_mm)); }

    /// Whether growth explains the step. The cross-section may change by 40 % for each mm between rows: by more
    /// upwards beyond 2 mm, and downwards to a quarter at most.
    [[nodiscard]] bool explains_step(const growth_step& step) const {
        const double residual = get_residual(step);
        const double change = 0.4 * std::max(length_mm, std::abs(step.length_mm) / 10);
        const double allowed = residual < 0 ? std::min(change, 0.75) : change * std::max(1.0, length_mm / 2);
        return std::abs(residual) <= get_tolerance() + (allowed * std::abs(slope_g_mm * step.length_mm));
    }

    /// The longest step over which a diameter is interpolated.
    [[nodiscard]] double get_max_length() const { return std::max(6.0, 10 * length_mm); }

    /// Whether the slope is positive beyond its scatter.
    [[nodiscard]] bool is_steady() const { return row_count > 0 && slope_g_mm * length_mm > 5 * noise_g; }
};

/// The trend of the last 7 good steps of `before` and the first 7 of `after`.
template <class = void>
[[nodiscard]] growth_trend fit_trend(std::span<const growth_step> before, std::span<const growth_step> after) {
    constexpr std::size_t side_count = 7;
    std::vector<growth_step> steps;
    const auto collect = [&steps](auto next, const auto& end) {
        for (const std::size_t size = steps.size() + side_count; next != end && steps.size() < size; ++next) {
            if (next->status == weighing_status::good) {
                steps.push_back(*next);
            }
        }
    };
    collect(before.rbegin(), before.rend());
    collect(after.begin(), after.end());
    const auto get_median = [&steps](auto get_value) {
        std::vector<double> values(steps.size());
        std::ranges::transform(steps, values.begin(), get_value);
        return median(std::move(values));
    };
    growth_trend trend{.slope_g_mm = get_median([](const growth_step& step) { return step.get_slope(); })};
    trend.noise_g = get_median([&](const growth_step& step) { return std::abs(trend.get_residual(step)); });
    trend.length_mm = get_median([](const growth_step& step) { return std::abs(step.length_mm); });
    trend.row_count = get_median([](const growth_step& step) { return step.get_row_count(); });
    return trend;
}

/// 1 if the weight rises with the length, as a crystal's does, and -1 if it falls, as a melt's does. Each step counts
/// by the rank of its slope's magnitude, so that neither a tare nor a long constant stretch decides.
template <class = void>
[[nodiscard]] double find_weight_sign(std::span<const growth_step> steps) {
    std::vector<double> slopes(steps.size());
    std::ranges::transform(steps, slopes.begin(), &growth_step::get_slope);
    std::sort(slopes.begin(), slopes.end(), [](double a, double b) { return std::abs(a) < std::abs(b); });
    double sum = 0;
    for (std::size_t rank = 0; rank < slopes.size(); ++rank) {
        sum += std::copysign(static_cast<double>(rank + 1), slopes[rank]);
    }
    return sum < 0 ? -1 : 1;
}

} // namespace boule::inline BOULE_ARCH::detail
