#pragma once

#include <boule/core/eigen.hpp>
#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/summary.hpp>

#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A sum of squared residuals r, linearised with their Jacobian J.
struct linearized_cost {
    Eigen::MatrixXd curvature{}; ///< J'J. Only the lower triangle is read.
    Eigen::VectorXd gradient{};  ///< J'r.
};

/// cost(x) is the sum of squared residuals; it may be NaN or infinite where x is out of bounds. linearize(x, out) fills
/// `out`, which comes sized and zeroed. The Jacobian need never exist as a whole.
template <class P>
concept LeastSquaresProblem = requires(P& problem, std::span<const double> x, linearized_cost& out) {
    { problem.cost(x) } -> std::convertible_to<double>;
    problem.linearize(x, out);
};

/// A LeastSquaresProblem given by its residuals.
class residual_problem {
public:
    /// Called with the parameters and a span to fill.
    using function = std::function<void(std::span<const double>, std::span<double>)>;

    /// `jacobian` fills one row of derivatives after another, a row for each of the `count` residuals. Without it,
    /// central differences are taken.
    residual_problem(std::size_t count, function residuals, function jacobian = {})
        : count_(static_cast<Eigen::Index>(count)), residuals_(std::move(residuals)), jacobian_(std::move(jacobian)) {}

    template <std::same_as<double> Real = double>
    [[nodiscard]] double cost(std::span<const double> x) const {
        return residuals_at<Real>(x).squaredNorm();
    }

    template <std::same_as<double> Real = double>
    void linearize(std::span<const double> x, linearized_cost& out) const {
        Eigen::MatrixX<Real> transposed(x.size(), count_);
        if (jacobian_) {
            jacobian_(x, {transposed.data(), static_cast<std::size_t>(transposed.size())});
        } else {
            for (std::size_t j = 0; j < x.size(); ++j) {
                transposed.row(static_cast<Eigen::Index>(j)) = difference<Real>(x, j);
            }
        }
        Eigen::SelfAdjointView<Eigen::MatrixX<Real>, Eigen::Lower>(out.curvature).rankUpdate(transposed);
        out.gradient = transposed.lazyProduct(residuals_at<Real>(x));
    }

private:
    template <std::same_as<double> Real = double>
    [[nodiscard]] Eigen::VectorX<Real> residuals_at(std::span<const double> x) const {
        Eigen::VectorX<Real> values(count_);
        residuals_(x, {values.data(), static_cast<std::size_t>(count_)});
        return values;
    }

    /// The step is relative to the parameter, so units do not matter. If that is lost in the residuals' rounding, as
    /// for a parameter passing through 0, it is taken again with the parameter's scale at 1.
    template <std::same_as<double> Real = double>
    [[nodiscard]] Eigen::VectorX<Real> difference(std::span<const double> x, std::size_t j) const {
        constexpr double share = 6e-6; // the cube root of epsilon balances truncation and rounding
        std::vector<double> moved(x.begin(), x.end());
        for (double step = share * (x[j] == 0 ? 1 : std::abs(x[j]));; step = share) {
            moved[j] = x[j] + step;
            const Eigen::VectorX<Real> ahead = residuals_at<Real>(moved);
            moved[j] = x[j] - step;
            const Eigen::VectorX<Real> change = ahead - residuals_at<Real>(moved);
            if (step >= share || change.norm() > 1e-11 * ahead.norm()) {
                return change / (2 * step);
            }
        }
    }

    Eigen::Index count_;
    function residuals_;
    function jacobian_;
};

struct levenberg_marquardt_options {
    std::size_t max_iterations = 1000;
    double cost_tolerance = 1e-14; ///< Converged when a step lowers the cost, and promises to, by less than this share.
    double step_tolerance = 1e-12; ///< Converged when the step is shorter than this share of the parameters.
    double initial_damping = 1e-3; ///< As a share of the curvature's diagonal.
    /// True: each parameter is damped by its own largest curvature so far, so units do not matter (More, 1978).
    /// False: all alike, which suits parameters of one kind, such as a network's weights.
    bool scale_parameters = true;

    void fields(auto& field) {
        field("max_iterations", max_iterations);
        field("cost_tolerance", cost_tolerance, at_least(0));
        field("step_tolerance", step_tolerance, at_least(0));
        field("initial_damping", initial_damping, above(0));
        field("scale_parameters", scale_parameters);
    }
};

struct least_squares_result {
    std::vector<double> parameters{};
    double cost = 0;
    std::size_t iterations = 0; ///< Accepted steps.
    stop_reason stop = stop_reason::budget;
};

namespace detail {

/// Solves (J'J + damping D) step = -J'r, and adapts the damping to how well steps do (Nielsen, 1999).
template <std::same_as<double> Real = double>
class damped_steps {
public:
    explicit damped_steps(const levenberg_marquardt_options& options)
        : damping_(options.initial_damping), scale_parameters_(options.scale_parameters) {}

    void rescale(const linearized_cost& system) {
        const Eigen::VectorX<Real> diagonal = system.curvature.diagonal();
        if (largest_.size() == 0) {
            largest_ = diagonal;
            if (!scale_parameters_) {
                largest_.setConstant(diagonal.maxCoeff());
            }
        } else if (scale_parameters_) {
            largest_ = largest_.cwiseMax(diagonal);
        }
        weights_ = (largest_.array() > 0).select(largest_, 1.0);
    }

    /// False if the damped matrix is not positive definite.
    [[nodiscard]] bool solve(const linearized_cost& system, Eigen::VectorX<Real>& step) {
        damped_ = system.curvature;
        damped_.diagonal() += damping_ * weights_;
        const Eigen::LLT<Eigen::Ref<Eigen::MatrixX<Real>>> factors(damped_);
        if (factors.info() != Eigen::Success) {
            return false;
        }
        step = factors.solve(-system.gradient);
        return step.allFinite();
    }

    /// The fall in cost that the linear model promises.
    [[nodiscard]] double promise(const linearized_cost& system, const Eigen::VectorX<Real>& step) const {
        return step.dot((damping_ * weights_.cwiseProduct(step)) - system.gradient);
    }

    [[nodiscard]] double length(const Eigen::VectorX<Real>& values) const {
        return std::sqrt(values.dot(weights_.cwiseProduct(values)));
    }

    /// `gain` is the actual fall over the promised one.
    void accept(double gain) {
        damping_ = std::max(1e-20, damping_ * std::max(1.0 / 3, 1 - std::pow((2 * gain) - 1, 3)));
        growth_ = 2;
    }

    /// False once no damping could help.
    [[nodiscard]] bool reject() {
        damping_ *= growth_;
        growth_ *= 2;
        return damping_ < 1e40;
    }

private:
    double damping_;
    double growth_ = 2;
    bool scale_parameters_;
    Eigen::VectorX<Real> largest_;
    Eigen::VectorX<Real> weights_;
    Eigen::MatrixX<Real> damped_;
};

} // namespace detail

/// Minimises a sum of squares from `start`. `after_step` sees each accepted point, and stops the search by returning
/// false. Throws numerical_failure if the cost at the start is not finite.
template <LeastSquaresProblem Problem>
[[nodiscard]] least_squares_result
levenberg_marquardt(Problem&& problem, std::span<const double> start, levenberg_marquardt_options options = {},
                    const std::function<bool(const least_squares_result&)>& after_step = {}) {
    options = validated(options);
    require(!start.empty(), "start has no parameters; it needs at least 1");
    least_squares_result result{{start.begin(), start.end()}, problem.cost(start)};
    require<numerical_failure>(std::isfinite(result.cost), "the cost at the start is ", result.cost);
    const auto finish = [&result](stop_reason reason) {
        result.stop = reason;
        return result;
    };

    Eigen::VectorXd x = to_eigen_vector(start);
    Eigen::VectorXd step;
    linearized_cost system;
    detail::damped_steps<> steps(options);
    for (bool moved = true; result.iterations < options.max_iterations;) {
        if (std::exchange(moved, false)) {
            system.curvature.setZero(x.size(), x.size());
            system.gradient.setZero(x.size());
            problem.linearize(result.parameters, system);
            steps.rescale(system);
        }
        if (steps.solve(system, step)) {
            if (steps.length(step) <= options.step_tolerance * steps.length(x)) {
                return finish(stop_reason::converged);
            }
            const Eigen::VectorXd trial = x + step;
            const double cost = problem.cost(std::span<const double>(trial.data(), start.size()));
            if (const double fall = result.cost - cost; fall > 0) {
                const double promise = steps.promise(system, step);
                steps.accept(fall / promise);
                x = trial;
                result = {{x.begin(), x.end()}, cost, result.iterations + 1};
                if (after_step && !after_step(result)) {
                    return finish(stop_reason::early_stopped);
                }
                if (std::max(fall, promise) <= options.cost_tolerance * cost) {
                    return finish(stop_reason::converged);
                }
                moved = true;
            }
        }
        if (!moved && !steps.reject()) {
            return finish(stop_reason::stalled);
        }
    }
    return finish(stop_reason::budget);
}

} // namespace boule::inline BOULE_ARCH
