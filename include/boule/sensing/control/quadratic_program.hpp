#pragma once

#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// factor (x[index] - x[previous]) <= bound. Without a `previous` variable, that term is 0.
struct difference_constraint {
    static constexpr std::size_t no_index = static_cast<std::size_t>(-1);

    std::size_t index = 0;
    std::size_t previous = no_index;
    double factor = 1;
    double bound = 0;

    [[nodiscard]] double evaluate(std::span<const double> x) const {
        return factor * (x[index] - (previous == no_index ? 0 : x[previous]));
    }

    /// Adds `weight` times the constraint's gradient to `sums`.
    void add_gradient(double weight, std::span<double> sums) const {
        sums[index] += weight * factor;
        if (previous != no_index) {
            sums[previous] -= weight * factor;
        }
    }
};

/// Minimises x'Hx / 2 + g'x under difference constraints, by a primal-dual interior-point method. H must be positive
/// definite, and x of order 1. Only the constructor allocates.
class quadratic_program {
public:
    matrix hessian; ///< Only the lower triangle is read.
    std::vector<double> gradient;
    std::vector<difference_constraint> constraints;

    quadratic_program(std::size_t variable_count, std::size_t constraint_count)
        : hessian(variable_count, variable_count), gradient(variable_count), constraints(constraint_count),
          system_(hessian), step_(variable_count), slacks_(constraint_count), multipliers_(constraint_count) {}

    /// Starts from `x`, which need not be feasible, and leaves the minimum in it. False if 50 iterations did not
    /// converge; `x` is then the last iterate.
    bool solve(std::span<double> x) {
        double scale = 0;
        for (std::size_t i = 0; i < x.size(); ++i) {
            scale = std::max({scale, hessian(i, i), std::abs(gradient[i])});
        }
        for (std::size_t c = 0; c < constraints.size(); ++c) {
            slacks_[c] = std::max(constraints[c].bound - constraints[c].evaluate(x), 0.1);
            multipliers_[c] = 0.01 * scale / slacks_[c];
        }
        double infeasibility = 1; // relative to that at the start
        for (int iteration = 0; iteration < 50; ++iteration) {
            double gap = 0;
            for (std::size_t c = 0; c < constraints.size(); ++c) {
                gap += slacks_[c] * multipliers_[c] / static_cast<double>(constraints.size());
            }
            if (gap <= 1e-11 * scale && infeasibility < 1e-9) {
                return true;
            }
            build_system(x, 0.15 * gap);
            if (!solve_system()) {
                return false;
            }
            infeasibility *= 1 - take_step(x, 0.15 * gap);
        }
        return false;
    }

private:
    /// The Newton system for the point of the central path where each slack times its multiplier is `barrier`.
    void build_system(std::span<const double> x, double barrier) {
        system_ = hessian;
        for (std::size_t i = 0; i < x.size(); ++i) {
            step_[i] = -gradient[i];
            for (std::size_t j = 0; j < x.size(); ++j) {
                step_[i] -= hessian(std::max(i, j), std::min(i, j)) * x[j];
            }
        }
        for (std::size_t c = 0; c < constraints.size(); ++c) {
            const difference_constraint& constraint = constraints[c];
            const double residual = constraint.evaluate(x) + slacks_[c] - constraint.bound;
            constraint.add_gradient(-(barrier + (multipliers_[c] * residual)) / slacks_[c], step_);
            const double curvature = constraint.factor * constraint.factor * multipliers_[c] / slacks_[c];
            system_(constraint.index, constraint.index) += curvature;
            if (const std::size_t previous = constraint.previous; previous != difference_constraint::no_index) {
                system_(previous, previous) += curvature;
                system_(std::max(constraint.index, previous), std::min(constraint.index, previous)) -= curvature;
            }
        }
    }

    /// Cholesky's method in place, since numerics/cholesky.hpp allocates its factor. False for a lost pivot.
    bool solve_system() {
        for (std::size_t i = 0; i < step_.size(); ++i) {
            for (std::size_t j = 0; j <= i; ++j) {
                double sum = system_(i, j);
                for (std::size_t k = 0; k < j; ++k) {
                    sum -= system_(i, k) * system_(j, k);
                }
                if (j == i && !(sum > 0)) {
                    return false;
                }
                system_(i, j) = j < i ? sum / system_(j, j) : std::sqrt(sum);
                step_[i] = j < i ? step_[i] - (system_(i, j) * step_[j]) : step_[i] / system_(i, i);
            }
        }
        for (std::size_t i = step_.size(); i-- > 0;) {
            step_[i] /= system_(i, i);
            for (std::size_t j = 0; j < i; ++j) {
                step_[j] -= system_(i, j) * step_[i];
            }
        }
        return true;
    }

    /// Moves along step_ as far as the slacks and the multipliers stay positive. Returns the share of it taken.
    double take_step(std::span<double> x, double barrier) {
        const auto get_changes = [&](std::size_t c) {
            const double slack =
                constraints[c].bound - constraints[c].evaluate(x) - constraints[c].evaluate(step_) - slacks_[c];
            return std::pair{slack, ((barrier - (multipliers_[c] * slack)) / slacks_[c]) - multipliers_[c]};
        };
        double share = 1;
        for (std::size_t c = 0; c < constraints.size(); ++c) {
            const auto [slack, multiplier] = get_changes(c);
            share = slack < 0 ? std::min(share, -0.99 * slacks_[c] / slack) : share;
            share = multiplier < 0 ? std::min(share, -0.99 * multipliers_[c] / multiplier) : share;
        }
        for (std::size_t c = 0; c < constraints.size(); ++c) {
            const auto [slack, multiplier] = get_changes(c);
            slacks_[c] += share * slack;
            multipliers_[c] += share * multiplier;
        }
        for (std::size_t i = 0; i < x.size(); ++i) {
            x[i] += share * step_[i];
        }
        return share;
    }

    matrix system_;
    std::vector<double> step_;
    std::vector<double> slacks_;
    std::vector<double> multipliers_;
};

} // namespace boule::inline BOULE_ARCH::detail
