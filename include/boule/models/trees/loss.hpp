#pragma once

#include <boule/core/metric.hpp>
#include <boule/core/options.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>

namespace boule::inline BOULE_ARCH {

struct weighted_value {
    double value = 0;
    double weight = 1;
};

/// A loss of the residual r = output - prediction, in standard deviations of the output. slope is d loss / d r.
/// curvature is the second derivative, or a positive stand-in where that vanishes. A loss with a member
/// `best_constant(span<weighted_value>)` sets each leaf by it, in place of the Newton step. One with
/// `get_metric()` is tuned and blended by that Metric, and any other by squared error.
template <class L>
concept TreeLoss = std::copyable<L> && requires(L loss, double residual) {
    { loss.value(residual) } -> std::same_as<double>;
    { loss.slope(residual) } -> std::same_as<double>;
    { loss.curvature(residual) } -> std::same_as<double>;
};

struct squared_loss {
    [[nodiscard]] static double value(double residual) { return residual * residual / 2; }
    [[nodiscard]] static double slope(double residual) { return residual; }
    [[nodiscard]] static double curvature(double /*residual*/) { return 1; }
};

namespace detail {

/// The smallest value with at least `level` of the weight at or below it. Reorders the values.
template <class = void>
[[nodiscard]] double weighted_quantile(std::span<weighted_value> values, double level) {
    std::ranges::sort(values, {}, &weighted_value::value);
    double remaining_weight = 0;
    for (const weighted_value& next : values) {
        remaining_weight += level * next.weight;
    }
    for (const weighted_value& next : values) {
        remaining_weight -= next.weight;
        if (remaining_weight <= 0) {
            return next.value;
        }
    }
    return values.back().value;
}

} // namespace detail

/// Squared up to `width` and linear beyond, so that outliers pull less.
struct huber_loss {
    double width = 0.3; ///< In standard deviations of the output.

    void fields(auto& field) { field("width", width, above(0)); }

    [[nodiscard]] double value(double residual) const {
        const double inner = slope(residual);
        return inner * (residual - (inner / 2));
    }
    [[nodiscard]] double slope(double residual) const { return std::clamp(residual, -width, width); }
    [[nodiscard]] static double curvature(double /*residual*/) { return 1; }

    /// One step from the median (Friedman, 2001, algorithm 4).
    template <class = void>
    [[nodiscard]] double best_constant(std::span<weighted_value> residuals) const {
        const double median = detail::weighted_quantile(residuals, 0.5);
        double pull = 0;
        double weight = 0;
        for (const weighted_value& next : residuals) {
            pull += next.weight * slope(next.value - median);
            weight += next.weight;
        }
        return median + (pull / weight);
    }
};

/// The pinball loss, whose minimum is a quantile of the output.
struct quantile_loss {
    double level = 0.5;

    void fields(auto& field) { field("level", level, above(0).below(1)); }

    [[nodiscard]] quantile_error get_metric() const { return {level}; }
    [[nodiscard]] double value(double residual) const { return residual * slope(residual); }
    [[nodiscard]] double slope(double residual) const { return residual > 0 ? level : level - 1; }
    [[nodiscard]] static double curvature(double /*residual*/) { return 1; }
    template <class = void>
    [[nodiscard]] double best_constant(std::span<weighted_value> residuals) const {
        return detail::weighted_quantile(residuals, level);
    }
};

} // namespace boule::inline BOULE_ARCH
