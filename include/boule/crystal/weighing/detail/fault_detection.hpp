#pragma once

#include <boule/crystal/weighing/detail/growth_steps.hpp>
#include <boule/crystal/weighing/status.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The indices of the points that repeat one non-zero weight increment 32 times or more, after noisy increments.
[[nodiscard]] inline std::vector<std::size_t> find_stuck_increments(std::span<const growth_point> points) {
    constexpr std::size_t run_size = 32;
    const auto get_change = [&](std::size_t i) {
        const double change = points[i].weight_g - (2 * points[i - 1].weight_g) + points[i - 2].weight_g;
        return std::abs(change) > 1e-12 * std::abs(points[i].weight_g) ? change : 0;
    };
    // Rounding alone changes the increment by at most two units of resolution.
    const auto is_noisy_before = [&](std::size_t end) {
        double smallest = infinity;
        double largest = 0;
        std::size_t sign_change_count = 0;
        for (std::size_t i = end - run_size; i < end; ++i) {
            const double size = std::abs(get_change(i));
            smallest = size > 0 ? std::min(smallest, size) : smallest;
            largest = std::max(largest, size);
            sign_change_count += get_change(i) * get_change(i - 1) < 0 ? 1 : 0;
        }
        return largest > 2.5 * smallest && sign_change_count >= 3;
    };
    std::vector<std::size_t> indices;
    for (std::size_t first = run_size + 4, end = 0; first < points.size(); first = end + 1) {
        for (end = first; end < points.size() && get_change(end) == 0;) {
            ++end;
        }
        if (end - first >= run_size && points[first].weight_g != points[first - 1].weight_g &&
            is_noisy_before(first - 1)) {
            for (std::size_t i = first; i < end; ++i) {
                indices.push_back(i);
            }
        }
    }
    return indices;
}

/// The index of the first point of a noisy but constant weight at the end of the log, or points.size() without one. It
/// must last 32 points and 2 mm, after an equal number of points in which the weight changed by 12 times its noise.
/// This needs no steady slope before it, which a steep tail lacks.
[[nodiscard]] inline std::size_t find_constant_end(std::span<const growth_point> points) {
    constexpr std::size_t min_count = 32;
    constexpr std::size_t window_size = 8;
    const std::size_t size = points.size();
    if (size < 2 * min_count) {
        return size;
    }
    const auto get_mean = [&](std::size_t first, std::size_t count) {
        double sum = 0;
        for (const growth_point& point : points.subspan(first, count)) {
            sum += point.weight_g;
        }
        return sum / static_cast<double>(count);
    };
    double square_sum = 0;
    for (std::size_t i = size - min_count; i < size;
         ++i) { // a second difference of white noise has 6 times its variance
        square_sum += std::pow(points[i].weight_g - (2 * points[i - 1].weight_g) + points[i - 2].weight_g, 2);
    }
    const double noise_g = std::sqrt(square_sum / (6 * min_count));
    const double level_g = get_mean(size - min_count, min_count);
    std::size_t first = size;
    while (first >= window_size && std::abs(get_mean(first - window_size, window_size) - level_g) < 1.8 * noise_g) {
        first -= window_size;
    }
    if (size - first < min_count || first == 0 || points.back().length_mm - points[first].length_mm < 2) {
        return size;
    }
    const std::span<const growth_point> earlier = points.first(first).last(std::min(first, size - first));
    const bool has_changed = std::ranges::any_of(
        earlier, [&](const growth_point& point) { return std::abs(point.weight_g - level_g) > 12 * noise_g; });
    return has_changed ? first - std::min(first, window_size) : size;
}

/// Whether point `index` is off the trend from the point `first`. Inside a step, one channel may lag by a whole step.
[[nodiscard]] inline bool is_off_trend(std::span<const growth_point> points, std::size_t first, std::size_t index,
                                       const growth_trend& trend) {
    const double lag_mm = 1.5 * trend.length_mm * (1 - (1 / std::max(trend.row_count, 1.0)));
    return std::abs(trend.get_residual(make_step(points, first, index))) >
           trend.get_tolerance() + (lag_mm * std::abs(trend.slope_g_mm));
}

/// The fault of one step, given the trend around it.
[[nodiscard]] inline weighing_status classify_step(std::span<const growth_point> points, const growth_step& step,
                                                   const growth_trend& trend) {
    using enum weighing_status;
    bool has_outlier = false;
    double largest_change_g = 0;
    for (std::size_t i = step.first + 1; i < step.last; ++i) {
        has_outlier = has_outlier || is_off_trend(points, step.first, i, trend);
        largest_change_g = std::max(largest_change_g, std::abs(points[i].weight_g - points[i - 1].weight_g));
    }
    if (step.get_row_count() >= 2 * trend.row_count && is_off_trend(points, step.first, step.last - 1, trend)) {
        const growth_step stall = make_step(points, step.first, step.last - 1);
        if (stall.weight_g == 0) {
            return frozen_weight;
        }
        if (largest_change_g < 0.75 * std::abs(stall.weight_g)) { // not a tare during a pull hold
            return frozen_length;
        }
    }
    if (step.length_mm < -1.5 * trend.length_mm) {
        return step.weight_g < -std::min(trend.get_tolerance(), -trend.slope_g_mm * step.length_mm / 2) ? restart
                                                                                                        : length_jump;
    }
    constexpr double max_slope_g_mm = 5000; // a germanium crystal over 1 m wide
    if (std::abs(step.weight_g) > max_slope_g_mm * std::max(std::abs(step.length_mm), 1.0)) {
        return weight_jump;
    }
    // The first and last points of a log may lie inside a step of a coarse channel.
    const bool is_partial = step.first == 0 || step.last + 1 == points.size();
    if (trend.explains_step(step) || (is_partial && !is_off_trend(points, step.first, step.last, trend))) {
        return has_outlier ? weight_jump : step.length_mm > trend.get_max_length() ? gap : good;
    }
    // The faulty channel is the one further from its usual change for this many rows.
    const double expected_mm = trend.length_mm * std::min(step.get_row_count() / trend.row_count, 1.0);
    const double length_error_g = trend.slope_g_mm * (step.length_mm - expected_mm);
    return std::abs(length_error_g) > std::abs(step.weight_g - (trend.slope_g_mm * expected_mm)) ? length_jump
                                                                                                 : weight_jump;
}

/// The median absolute deviation of the weight at the ends of the steps, over that of growth at 1 g/mm.
template <class = void>
[[nodiscard]] double get_weight_spread(std::span<const growth_step> steps) {
    std::vector<double> weights;
    double length_mm = 0;
    for (const growth_step& step : steps) {
        weights.push_back((weights.empty() ? 0 : weights.back()) + step.weight_g);
        length_mm += std::abs(step.length_mm);
    }
    const double centre = median(weights);
    std::ranges::transform(weights, weights.begin(), [centre](double weight) { return std::abs(weight - centre); });
    return weights.size() < 4 ? infinity : median(weights) / (length_mm / 4);
}

/// Marks as frozen_weight the steps from a sudden fall of the slope to under 5 % until it recovers. With noise, neither
/// a failed balance nor a detached crystal gives a constant weight. If `needs_jump`, the fall must be at a weight_jump.
template <class = void>
void mark_flat_stretches(std::span<growth_step> steps, bool needs_jump) {
    const auto get_slope_from = [&](std::size_t k) { return fit_trend({}, steps.subspan(k)).slope_g_mm; };
    for (std::size_t k = 3; k + 1 < steps.size(); ++k) {
        if (needs_jump && steps[k].status != weighing_status::weight_jump) {
            continue;
        }
        const growth_trend before = fit_trend(steps.first(k), {});
        const double threshold = before.slope_g_mm / 4;
        const growth_trend after = fit_trend({}, steps.subspan(k));
        const bool is_growing = steps[k].status == weighing_status::good && steps[k].get_slope() > 2 * threshold;
        if (is_growing || !before.is_steady() || after.row_count == 0 || after.slope_g_mm > before.slope_g_mm / 20) {
            continue;
        }
        std::size_t end = k;
        while (end < steps.size() && steps[end].status != weighing_status::restart &&
               (steps[end].get_slope() < threshold || end == k || get_slope_from(end) < threshold)) {
            ++end;
        }
        // Near the end of a tail, a drive's ripple alone takes the slope through zero.
        if (steps[k].status == weighing_status::good &&
            get_weight_spread(steps.subspan(k, end - k)) > before.slope_g_mm / 20) {
            k = std::max(k, end - 1);
            continue;
        }
        for (; k < end; ++k) {
            steps[k].status = weighing_status::frozen_weight;
        }
    }
}

/// Marks as frozen_weight the steps from the last fall of the weight, if it then changes by under 0.2 g/mm until the
/// log ends. This needs no slope before it, which in a steep tail is near zero as the meniscus shrinks.
template <class = void>
void mark_flat_end(std::span<growth_step> steps) {
    for (std::size_t k = steps.size(); k-- > 0;) {
        if (steps[k].status != weighing_status::good && steps[k].weight_g < 0) {
            if (steps[k].status == weighing_status::weight_jump && get_weight_spread(steps.subspan(k + 1)) < 0.2) {
                std::ranges::for_each(steps.subspan(k),
                                      [](growth_step& step) { step.status = weighing_status::frozen_weight; });
            }
            return;
        }
    }
}

/// Sets the status of each step. The weight rises with the length.
template <class = void>
void classify_steps(std::span<const growth_point> points, std::vector<growth_step>& steps) {
    const std::vector<growth_step> unclassified = steps;
    const std::span<const growth_step> all = unclassified;
    for (std::size_t k = 0; steps.size() >= 4 && k < steps.size(); ++k) {
        const bool starts_run = k > 0 && steps[k - 1].status == weighing_status::restart && k + 4 < steps.size();
        steps[k].status = classify_step(points, all[k], fit_trend(all.first(starts_run ? 0 : k), all.subspan(k + 1)));
        // At a corner of the profile, a step follows the trend of one side only.
        if (k >= 4 && k + 4 < steps.size() && steps[k].status != weighing_status::good &&
            classify_step(points, all[k], fit_trend(std::span(steps).first(k), {})) == weighing_status::good) {
            steps[k].status = weighing_status::good;
        }
    }
    for (std::size_t k = 1; k < steps.size(); ++k) { // a gradual melt-back
        if (steps[k - 1].length_mm < 0 && steps[k].length_mm < 0) {
            for (growth_step& step : std::span(steps).subspan(k - 1, 2)) {
                step.status = step.status == weighing_status::good ? weighing_status::restart : step.status;
            }
        }
    }
    mark_flat_stretches(steps, false);
    mark_flat_end(steps);
    // Backwards, a flat stretch may be the neck, unless it ends in a jump.
    std::ranges::reverse(steps);
    mark_flat_stretches(steps, true);
    std::ranges::reverse(steps);
}

} // namespace boule::inline BOULE_ARCH::detail
