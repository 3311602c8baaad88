#pragma once

#include <boule/core/matrix.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/sensing/control/control_setup.hpp>
#include <boule/sensing/control/quadratic_program.hpp>
#include <boule/sensing/forecast/process_dynamics.hpp>
#include <boule/sensing/integrity/error_profile.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// An advised input at the start of a plan, scaled as in the rate model.
struct planned_input {
    std::size_t index = 0; ///< Among the rate model's inputs.
    double value = 0;
    value_range limits{};  ///< They include `value`.
    double max_change = 0; ///< Per step.
};

/// Where a plan starts.
struct plan_origin {
    const process_state& process;
    std::span<const planned_input> inputs{};
    double position = 0; ///< On the target's scale.
    double travel = 0;   ///< The position's change in a step, unless it follows a speed.
};

/// The optimisation of model predictive control. Each input's future is linear between a few knots. The cost is the
/// squared deviation from the target over the horizon, plus that of the moves. It is minimised by one Gauss-Newton
/// step from the previous plan (the real-time iteration of Diehl et al., 2005). Only the constructor allocates.
class move_planner {
public:
    static constexpr std::size_t knot_count = 9;

    /// `target` gives the scaled output by position. `move_cost` is as in advisor_options.
    move_planner(const process_dynamics& dynamics, std::span<const control_input> inputs, position_source position,
                 piecewise_linear target, double move_cost)
        : model_(dynamics.model), position_(position), target_(std::move(target)), move_cost_(move_cost),
          lead_(dynamics.get_sample_lead()), program_(knot_count * inputs.size(), 4 * knot_count * inputs.size()),
          moves_(knot_count * inputs.size()), process_(model_.make_state()), values_(model_.inputs.size()) {
        std::size_t max_delay = 0;
        for (const control_input& input : inputs) {
            max_delay = std::max(max_delay, model_.inputs[input.index].delay);
        }
        const double horizon = static_cast<double>(max_delay) + 40;
        for (std::size_t k = 0; k < knot_count; ++k) {
            const double spaced = std::pow(horizon, static_cast<double>(k + 1) / knot_count);
            knots_[k + 1] = k == 0 ? 1 : std::max(knots_[k] + 1, static_cast<std::size_t>(std::round(spaced)));
        }
        deviations_.resize(knots_.back());
        sensitivities_ = matrix(moves_.size(), knots_.back());
    }

    /// Forgets the previous plan.
    void reset() { std::ranges::fill(moves_, 0.0); }

    /// Plans from `origin`. False if the model gave no finite plan.
    bool update_plan(const plan_origin& origin) {
        std::ranges::fill(program_.hessian.values(), 0.0);
        simulate_deviations(origin, deviations_);
        constexpr double probe = 1e-4;
        for (std::size_t i = 0; i < moves_.size(); ++i) {
            const std::span<double> row = sensitivities_.row(i);
            const double move = std::exchange(moves_[i], moves_[i] + probe);
            simulate_deviations(origin, row);
            moves_[i] = move;
            for (std::size_t k = 0; k < row.size(); ++k) {
                row[k] = (row[k] - deviations_[k]) / probe;
            }
        }
        for (std::size_t i = 0; i < moves_.size(); ++i) { // the deviations without moves, by the linearisation
            add_scaled(deviations_, -moves_[i], sensitivities_.row(i));
        }
        for (std::size_t i = 0; i < moves_.size(); ++i) {
            program_.gradient[i] = sum_of_products(sensitivities_.row(i), deviations_);
            for (std::size_t j = 0; j <= i; ++j) {
                program_.hessian(i, j) = sum_of_products(sensitivities_.row(i), sensitivities_.row(j));
            }
        }
        add_input_terms(origin);
        program_.solve(moves_); // an unconverged iterate is still usable, since the caller applies the limits
        const bool is_finite =
            std::isfinite(sum_of_products(moves_, moves_) + sum_of_products(deviations_, deviations_));
        if (!is_finite) {
            reset();
        }
        return is_finite;
    }

    /// The planned change of the advised input `input` over the first step.
    [[nodiscard]] double get_first_move(std::size_t input) const { return moves_[input * knot_count]; }

private:
    /// The costs of a unit move in one step and of a unit imbalance in each step, over the square of the largest early
    /// effect. A sensor errs after moves faster than those of its training lots, and a lower move cost chases that
    /// error. A lower balance cost leads to combinations of the inputs at which the monitor doubts the estimate.
    static constexpr double base_move_cost = 15;
    static constexpr double balance_cost = 2;

    /// The output's deviation from the target in each step, under moves_. The part of a present deviation that could
    /// be removed only by a rate beyond those of the training lots is left out, so that no plan is steeper than they.
    void simulate_deviations(const plan_origin& origin, std::span<double> deviations) {
        process_ = origin.process;
        for (std::size_t j = 0; j < values_.size(); ++j) {
            values_[j] = model_.get_past_input(process_, j, 0);
        }
        value_range reach{process_.output, process_.output};
        const double margin = 0.1 * model_.rate_range.get_width();
        double position = origin.position;
        for (std::size_t step = 0, knot = 0; step < deviations.size(); ++step) {
            knot += step == knots_[knot + 1] ? 1 : 0;
            const double share =
                (static_cast<double>(step - knots_[knot]) + 0.5) / static_cast<double>(knots_[knot + 1] - knots_[knot]);
            for (std::size_t a = 0; a < origin.inputs.size(); ++a) {
                const std::size_t i = (a * knot_count) + knot;
                const double before = knot == 0 ? 0 : moves_[i - 1];
                values_[origin.inputs[a].index] = origin.inputs[a].value + before + (share * (moves_[i] - before));
            }
            model_.advance(process_, values_);
            double travel = origin.travel;
            if (const std::optional<std::size_t> speed = position_.speed_index) {
                travel = position_.travel_per_speed * model_.inputs[*speed].scaling.invert(values_[*speed]);
            }
            position += travel;
            reach = {reach.low + model_.rate_range.low - margin, reach.high + model_.rate_range.high + margin};
            deviations[step] =
                process_.output - std::clamp(extrapolate_target(position - (lead_ * travel)), reach.low, reach.high);
        }
    }

    /// Beyond its end the target keeps its last slope, so that the plan does not level off before it.
    [[nodiscard]] double extrapolate_target(double position) const {
        const auto& [knots, values] = target_;
        const std::size_t last = knots.size() - 1;
        const double slope = (values[last] - values[last - 1]) / (knots[last] - knots[last - 1]);
        return target_(position) + (slope * std::max(position - knots[last], 0.0));
    }

    /// Adds the constraints, the cost of the moves and that of an imbalance between the inputs.
    void add_input_terms(const plan_origin& origin) {
        auto constraint = program_.constraints.begin();
        double effect = 0;
        for (const planned_input& input : origin.inputs) {
            effect = std::max(effect, std::abs(model_.inputs[input.index].early_effect));
        }
        const double move_weight = base_move_cost * move_cost_ * effect * effect;
        const double balance_weight = balance_cost * effect * effect;
        for (std::size_t a = 0; a < origin.inputs.size(); ++a) {
            const planned_input& input = origin.inputs[a];
            for (std::size_t knot = 0; knot < knot_count; ++knot) {
                const std::size_t i = (a * knot_count) + knot;
                const std::size_t previous = knot == 0 ? difference_constraint::no_index : i - 1;
                const auto step_count = static_cast<double>(knots_[knot + 1] - knots_[knot]);
                *constraint++ = {.index = i, .factor = 1, .bound = input.limits.high - input.value};
                *constraint++ = {.index = i, .factor = -1, .bound = input.value - input.limits.low};
                *constraint++ = {i, previous, 1, input.max_change * step_count};
                *constraint++ = {i, previous, -1, input.max_change * step_count};
                add_square(move_weight / step_count, i, 1, previous, -1, 0);
                for (std::size_t b = 0; b < a; ++b) {
                    const auto [sign, imbalance] = measure_imbalance(input, origin.process.output);
                    const auto [other_sign, other_imbalance] =
                        measure_imbalance(origin.inputs[b], origin.process.output);
                    add_square(balance_weight * step_count, i, sign, (b * knot_count) + knot, -other_sign,
                               imbalance - other_imbalance);
                }
            }
        }
    }

    /// The sign of the input's effect, and that sign times the input's distance from its value in the training lots.
    /// Keeping the latter alike for all inputs hands a lasting load from the fast input to the slow one, and keeps
    /// their combination one that the sensor has seen.
    [[nodiscard]] std::pair<double, double> measure_imbalance(const planned_input& input, double output) const {
        const input_response& response = model_.inputs[input.index];
        const double sign = std::copysign(1.0, response.effect);
        return {sign, sign * (input.value - evaluate_quadratic(response.typical_value, model_.limit_output(output)))};
    }

    /// Adds weight (first_factor x[first] + second_factor x[second] + constant)² / 2, where second < first or is
    /// absent.
    void add_square(double weight, std::size_t first, double first_factor, std::size_t second, double second_factor,
                    double constant) {
        program_.hessian(first, first) += weight * first_factor * first_factor;
        program_.gradient[first] += weight * first_factor * constant;
        if (second != difference_constraint::no_index) {
            program_.hessian(second, second) += weight * second_factor * second_factor;
            program_.hessian(first, second) += weight * first_factor * second_factor;
            program_.gradient[second] += weight * second_factor * constant;
        }
    }

    rate_model model_;
    position_source position_;
    piecewise_linear target_;
    double move_cost_;
    double lead_;                                     ///< process_dynamics::get_sample_lead.
    std::array<std::size_t, knot_count + 1> knots_{}; ///< In steps, from 0 to the horizon.
    quadratic_program program_;
    std::vector<double> moves_; ///< Each input's change from its present value, at each knot after the first.
    process_state process_;
    std::vector<double> values_;
    std::vector<double> deviations_;
    matrix sensitivities_; ///< Of the deviations, a row for each of moves_.
};

} // namespace boule::inline BOULE_ARCH::detail
