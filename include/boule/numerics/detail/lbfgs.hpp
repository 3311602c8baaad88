#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/summary.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

struct lbfgs_options {
    std::size_t iterations = 200;
    std::size_t memory = 20;          ///< Steps that the curvature is estimated from.
    double gradient_tolerance = 1e-8; ///< Converged once no derivative is larger.
    double value_tolerance = 0;       ///< Converged once three steps in a row each gain less.
    double max_step = 1e9;            ///< The furthest that one iteration moves any coordinate.

    void fields(auto& field) {
        field("iterations", iterations);
        field("memory", memory, at_least(1));
        field("gradient_tolerance", gradient_tolerance, at_least(0));
        field("value_tolerance", value_tolerance, at_least(0));
        field("max_step", max_step, above(0));
    }
};

struct lbfgs_result {
    std::vector<double> point{};
    double value = 0;
    stop_reason stop = stop_reason::budget;
    std::vector<double> history{}; ///< The value after each iteration.
};

/// Returns the value at a point and writes the gradient. A value that is not finite marks the point as out of bounds.
using smooth_objective = std::function<double(std::span<const double> point, std::span<double> gradient)>;

struct evaluated_point {
    std::vector<double> point;
    std::vector<double> gradient;
    double value = 0;

    evaluated_point(const smooth_objective& objective, std::vector<double> at)
        : point(std::move(at)), gradient(point.size()), value(objective(point, gradient)) {}

    [[nodiscard]] bool finite() const { return std::isfinite(value + sum_of_products(gradient, gradient)); }
};

[[nodiscard]] inline double largest_magnitude(std::span<const double> values) {
    double largest = 0;
    for (const double value : values) {
        largest = std::max(largest, std::abs(value));
    }
    return largest;
}

/// The inverse Hessian that the latest steps imply (Nocedal and Wright, 2006, algorithm 7.4).
class curvature_memory {
public:
    template <class = void>
    void remember(const evaluated_point& from, const evaluated_point& to, std::size_t memory) {
        change next{to.point, to.gradient};
        add_scaled(next.step, -1, from.point);
        add_scaled(next.turn, -1, from.gradient);
        next.curvature = sum_of_products(next.step, next.turn);
        if (next.curvature > 1e-12 * sum_of_products(next.turn, next.turn)) {
            changes_.push_back(std::move(next));
        }
        if (changes_.size() > memory) {
            changes_.erase(changes_.begin());
        }
    }

    /// H gradient, which points uphill. With no steps remembered, its largest entry is 1.
    [[nodiscard]] std::vector<double> ascent(std::vector<double> gradient) const {
        std::vector<double> shares(changes_.size());
        for (std::size_t k = changes_.size(); k-- > 0;) {
            shares[k] = sum_of_products(changes_[k].step, gradient) / changes_[k].curvature;
            add_scaled(gradient, -shares[k], changes_[k].turn);
        }
        const double factor =
            changes_.empty() ? 1 / largest_magnitude(gradient)
                             : changes_.back().curvature / sum_of_products(changes_.back().turn, changes_.back().turn);
        for (double& value : gradient) {
            value *= factor;
        }
        for (std::size_t k = 0; k < changes_.size(); ++k) {
            const double back = sum_of_products(changes_[k].turn, gradient) / changes_[k].curvature;
            add_scaled(gradient, shares[k] - back, changes_[k].step);
        }
        return gradient;
    }

private:
    struct change {
        std::vector<double> step{};
        std::vector<double> turn{}; ///< Of the gradient.
        double curvature = 0;
    };

    std::vector<change> changes_;
};

/// Brackets a step against `ascent` that meets the weak Wolfe conditions, or failing that lowers the value enough.
template <class = void>
[[nodiscard]] std::optional<evaluated_point> wolfe_step(const smooth_objective& objective, const evaluated_point& from,
                                                        std::span<const double> ascent, double max_step) {
    const double descent = sum_of_products(from.gradient, ascent);
    const double longest = max_step / largest_magnitude(ascent);
    std::optional<evaluated_point> accepted;
    double low = 0;
    double high = infinity;
    double length = std::min(1.0, longest);
    for (int attempt = 0; attempt < 30 && descent > 0; ++attempt) {
        std::vector<double> point = from.point;
        add_scaled(point, -length, ascent);
        evaluated_point trial(objective, std::move(point));
        if (trial.finite() && trial.value < from.value - (1e-4 * length * descent)) {
            const bool flat_enough = sum_of_products(trial.gradient, ascent) <= 0.9 * descent;
            accepted = std::move(trial);
            if (flat_enough || length >= longest) {
                break;
            }
            low = length;
        } else {
            high = length;
        }
        length = std::isfinite(high) ? std::lerp(low, high, 0.35) : std::min(3 * length, longest);
    }
    return accepted;
}

/// Minimises a smooth function by limited-memory BFGS. The result is never worse than the start.
template <class = void>
[[nodiscard]] lbfgs_result lbfgs(const smooth_objective& objective, std::vector<double> start,
                                 lbfgs_options options = {}) {
    options = validated(options);
    evaluated_point current(objective, std::move(start));
    curvature_memory memory;
    lbfgs_result result{.stop = current.finite() ? stop_reason::budget : stop_reason::diverged};
    for (int small_gains = 0; result.stop == stop_reason::budget;) {
        if (small_gains == 3 || largest_magnitude(current.gradient) <= options.gradient_tolerance) {
            result.stop = stop_reason::converged;
        } else if (result.history.size() == options.iterations) {
            break;
        } else if (auto next = wolfe_step(objective, current, memory.ascent(current.gradient), options.max_step)) {
            small_gains = current.value - next->value < options.value_tolerance ? small_gains + 1 : 0;
            memory.remember(current, *next, options.memory);
            current = std::move(*next);
            result.history.push_back(current.value);
        } else {
            result.stop = stop_reason::stalled;
        }
    }
    result.point = std::move(current.point);
    result.value = current.value;
    return result;
}

} // namespace boule::inline BOULE_ARCH::detail
