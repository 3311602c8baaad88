#pragma once

#include <boule/numerics/levenberg_marquardt.hpp>

#include <support/cone_control.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

// The controllers that advice is compared with, and their tuning on a list of plants. Each item of such a list is a
// function that gives the same plant at each call.

namespace boule::test {

/// Set points as functions of the length. It never looks at the crystal.
struct fixed_recipe {
    std::array<detail::piecewise_linear, 2> schedules{}; ///< The temperature, then the pull speed.

    /// `values` holds the temperatures and then the speeds, at even lengths from 0 to the cone's end.
    [[nodiscard]] static fixed_recipe make_recipe(const cone_task& task, std::span<const double> values) {
        fixed_recipe recipe;
        const std::size_t count = values.size() / 2;
        for (std::size_t i = 0; i < values.size(); ++i) {
            const double share = static_cast<double>(i % count) / static_cast<double>(count - 1);
            recipe.schedules[i / count].knots.push_back(share * task.cone.positions.back());
            recipe.schedules[i / count].values.push_back(values[i]);
        }
        return recipe;
    }

    tail_controls operator()(const tail_sample& sample, tail_controls /*last*/) const {
        return {schedules[0](sample.length_mm), schedules[1](sample.length_mm)};
    }
};

/// The recipe with the least squared deviation of the true diameters of `plants`, by Levenberg-Marquardt.
template <class Plant>
[[nodiscard]] fixed_recipe tune_recipe(const cone_task& task, const std::vector<Plant>& plants) {
    constexpr std::size_t knot_count = 16;
    const std::array body{task.body.temperature_c, task.body.pull_speed_mm_min};
    std::vector<double> start; // shares of the distance from the body's value to the upper limit
    for (std::size_t i = 0; i < 2 * knot_count; ++i) {
        start.push_back(0.3 * static_cast<double>(i % knot_count) / knot_count);
    }
    const auto make_recipe = [&](std::span<const double> shares) {
        std::vector<double> values;
        for (std::size_t i = 0; i < shares.size(); ++i) {
            values.push_back(std::lerp(body[i / knot_count], task.limits[i / knot_count].high, shares[i]));
        }
        return fixed_recipe::make_recipe(task, values);
    };
    const auto compute_residuals = [&](std::span<const double> shares, std::span<double> residuals) {
        const fixed_recipe recipe = make_recipe(shares);
        auto next = residuals.begin();
        for (const Plant& plant : plants) {
            next = std::ranges::copy(grow_cone(task, plant(), recipe).deviations, next).out;
        }
    };
    const std::size_t residual_count = plants.size() * cone_result::point_count;
    // The readings are rounded, so the differences need a long step.
    const auto compute_jacobian = [&](std::span<const double> shares, std::span<double> jacobian) {
        constexpr double step = 0.003;
        std::vector<double> base(residual_count);
        std::vector<double> moved(residual_count);
        compute_residuals(shares, base);
        for (std::size_t j = 0; j < shares.size(); ++j) {
            std::vector<double> trial(shares.begin(), shares.end());
            trial[j] += step;
            compute_residuals(trial, moved);
            for (std::size_t i = 0; i < residual_count; ++i) {
                jacobian[(i * shares.size()) + j] = (moved[i] - base[i]) / step;
            }
        }
    };
    const levenberg_marquardt_options options{.max_iterations = 15, .cost_tolerance = 1e-3, .initial_damping = 0.1};
    return make_recipe(
        levenberg_marquardt(residual_problem(residual_count, compute_residuals, compute_jacobian), start, options)
            .parameters);
}

/// For the temperature and then the pull speed: the proportional gain per mm, and the integral gain per mm and minute.
using pi_gains = std::array<double, 4>;

/// A recipe plus a PI controller on each input, from the estimate's deviation from the cone. The integrals stop at
/// the limits. It uses every estimate that has a value, whatever its status.
template <Model M, FeatureMap Features>
struct pi_controller {
    const cone_task& task;
    sensor_stepper<M, Features> stepper;
    fixed_recipe recipe;
    pi_gains gains;
    detail::piecewise_linear cone{task.cone.positions, task.cone.values};
    std::array<double, 2> integrals{};

    tail_controls operator()(const tail_sample& sample, tail_controls last) {
        const double estimate = stepper.step(sample.time_s, get_readings(sample)).value;
        // Like the advice, it starts gently, since a sensor is least accurate early in a lot.
        const double confidence = std::min(std::pow(sample.time_s / 1000, 2), 1.0);
        const double deviation = std::isnan(estimate) ? 0 : confidence * (estimate - cone(sample.length_mm));
        const tail_controls planned = recipe(sample, last);
        std::array values{planned.temperature_c, planned.pull_speed_mm_min};
        for (std::size_t j = 0; j < values.size(); ++j) {
            values[j] += gains[2 * j] * deviation;
            const value_range& limits = task.limits[j];
            if (deviation > 0 ? values[j] + integrals[j] < limits.high : values[j] + integrals[j] > limits.low) {
                integrals[j] += gains[(2 * j) + 1] * deviation * task.period_s / 60;
            }
            values[j] += integrals[j];
        }
        return {values[0], values[1]};
    }
};

/// The gains with the least squared deviation of the true diameters of `plants`, by a coordinate search on their
/// logarithms.
template <class Plant, Model M, FeatureMap Features>
[[nodiscard]] pi_gains tune_pi_gains(const cone_task& task, const std::vector<Plant>& plants,
                                     const soft_sensor<M, Features>& sensor, const fixed_recipe& recipe) {
    double best_cost = infinity;
    const auto is_improvement = [&](const pi_gains& gains) {
        double cost = 0;
        for (std::size_t i = 0; i < plants.size() && cost < best_cost; ++i) {
            cost +=
                grow_cone(task, plants[i](), pi_controller<M, Features>{task, sensor_stepper(sensor), recipe, gains})
                    .get_mean_square();
        }
        const bool is_better = cost < 0.995 * best_cost;
        best_cost = is_better ? cost : best_cost;
        return is_better;
    };
    pi_gains gains{0.03, 1e-3, 0.01, 2e-4};
    is_improvement(gains);
    for (const double factor : {3.0, 2.0, 1.4}) {
        for (const std::size_t index : {2U, 3U, 0U, 1U}) {
            for (const double change : {factor, 1 / factor}) {
                const double before = gains[index];
                pi_gains trial = gains;
                for (trial[index] *= change; is_improvement(trial); trial[index] *= change) {
                    gains = trial;
                }
                if (gains[index] != before) {
                    break;
                }
            }
        }
    }
    return gains;
}

} // namespace boule::test
