#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/sensing/control/advice.hpp>
#include <boule/sensing/control/control_setup.hpp>
#include <boule/sensing/control/move_planner.hpp>
#include <boule/sensing/control/target_profile.hpp>
#include <boule/sensing/soft_sensor.hpp>
#include <boule/sensing/stepper.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Advice on set points that makes a sensor's output follow a target, by predictive control on the learned dynamics.
/// It only computes: applying the advice is the caller's decision. It serves one stepper in one thread, and allocates
/// only in its constructor.
///
/// It plans once in each step of the dynamics, and ramps the set points between plans. The model is driven by the
/// channels' readings, not by the advice, so it stays right when the advice is not followed.
class predictive_advisor {
public:
    /// Throws invalid_option if `sensor` has no dynamics, if its training lots do not determine the effect of an
    /// input, or if `target` or `options` is invalid.
    template <Model M, FeatureMap Features>
    predictive_advisor(const soft_sensor<M, Features>& sensor, target_profile target, advisor_options options = {})
        : predictive_advisor(sensor.record(), std::move(target), std::move(options)) {}

    /// Call this after each step of `stepper`, which must run the constructor's sensor. `set_points` holds those now
    /// in force, in the order of get_inputs, if they are known. Without them, or where one is missing, the advice
    /// starts from the reading, and the offset between the two is learned on the assumption that the advice is
    /// followed.
    template <Model M, FeatureMap Features>
    control_advice compute_advice(const sensor_stepper<M, Features>& stepper, std::span<const double> set_points = {}) {
        return compute_advice(stepper.get_tracker(), stepper.get_estimate().status, set_points);
    }

    /// As above, for a caller with checks of its own: `is_good` replaces the test of the stepper's status.
    template <Model M, FeatureMap Features>
    control_advice compute_advice(const sensor_stepper<M, Features>& stepper, std::span<const double> set_points,
                                  bool is_good) {
        const estimate_status status = is_good ? estimate_status::good : estimate_status::degraded;
        return compute_advice(stepper.get_tracker(), status, set_points);
    }

    /// The advised inputs, with their defaults filled in.
    [[nodiscard]] const std::vector<advised_input>& get_inputs() const { return options_.inputs; }

private:
    /// In the channel's unit.
    struct input_state {
        double advice = missing; ///< The latest of this lot.
        double offset = 0;       ///< The set point less the reading.
        double change = 0;       ///< Of the advice, per sample.
    };

    predictive_advisor(const sensor_record& record, target_profile target, advisor_options options)
        : options_(std::move(options)), inputs_(detail::resolve_inputs(record, options_.inputs)),
          position_(detail::resolve_position(record, options_.position)), period_(record.grid.period),
          channel_count_(record.grid.channels.size()), input_count_(record.get_dynamics().model.inputs.size()),
          is_relative_(target.is_relative), target_{target.positions, target.values},
          planner_(record.get_dynamics(), inputs_, position_, scale_target(record, std::move(target)),
                   options_.move_cost),
          states_(inputs_.size()), planned_(inputs_.size()), set_points_(inputs_.size(), missing) {
        above(0).check("move_cost", options_.move_cost);
    }

    [[nodiscard]] static detail::piecewise_linear scale_target(const sensor_record& record, target_profile target) {
        target.validate();
        const detail::process_dynamics& dynamics = record.get_dynamics();
        const value_range& range = dynamics.model.output_range;
        for (double& value : target.values) {
            require(range.admits(dynamics.output_scaling.apply(value), 0.5), "the target has the value ", value,
                    ", but ", record.output.name, " was ", dynamics.output_scaling.invert(range.low), " to ",
                    dynamics.output_scaling.invert(range.high), " in the training lots");
            value = dynamics.output_scaling.apply(value);
        }
        return {std::move(target.positions), std::move(target.values)};
    }

    control_advice compute_advice(const detail::dynamics_tracker& tracker, estimate_status status,
                                  std::span<const double> set_points) {
        require<invalid_data>(set_points.empty() || set_points.size() == inputs_.size(), "set_points.size() is ",
                              set_points.size(), "; expected 0 or the input count ", inputs_.size());
        require(tracker.get_sample().size() == channel_count_ &&
                    tracker.get_dynamics().model.inputs.size() == input_count_,
                "the stepper runs another sensor than the advisor's");
        if (lot_index_ != tracker.get_lot_index()) {
            lot_index_ = tracker.get_lot_index();
            std::ranges::fill(states_, input_state{});
            lot_ = {};
        }
        const std::size_t sample_count = tracker.get_sample_count();
        const double reading =
            position_.channel ? tracker.get_sample()[*position_.channel] : static_cast<double>(sample_count) * period_;
        const bool is_good = status == estimate_status::good && tracker.has_origin();
        if (is_good && std::isnan(lot_.origin)) {
            lot_.origin = is_relative_ ? reading : 0;
        }
        const double position = reading - lot_.origin;
        lot_.is_finished = lot_.is_finished || (is_good && position > target_.knots.back());
        control_advice result{.set_points = set_points_, .target = std::isnan(position) ? missing : target_(position)};
        bool is_active = is_good && !lot_.is_finished;
        if (is_active && (!lot_.is_active || sample_count >= lot_.plan_count + tracker.get_dynamics().stride)) {
            is_active = update_plan(tracker, position, set_points);
        }
        if (is_active) {
            result.status = ramp_set_points(sample_count) ? advice_status::limited : advice_status::active;
        } else {
            std::ranges::fill(set_points_, missing);
            result.status = lot_.is_finished ? advice_status::finished : advice_status::suspended;
        }
        lot_.is_active = is_active;
        return result;
    }

    /// Sets each input's change per sample. False if there is no plan.
    bool update_plan(const detail::dynamics_tracker& tracker, double position, std::span<const double> set_points) {
        const detail::process_dynamics& dynamics = tracker.get_dynamics();
        const detail::process_state& process = tracker.get_origin().process;
        const auto stride = static_cast<double>(dynamics.stride);
        const std::size_t sample_count = tracker.get_sample_count();
        for (std::size_t a = 0; a < inputs_.size(); ++a) {
            const detail::control_input& input = inputs_[a];
            const scale& scaling = dynamics.model.inputs[input.index].scaling;
            update_input(a, scaling.invert(dynamics.model.get_past_input(process, input.index, 0)),
                         set_points.empty() ? missing : set_points[a], stride,
                         static_cast<double>(sample_count - lot_.advice_count));
            const input_state& now = states_[a];
            const auto to_model = [&](double set_point) { return scaling.apply(set_point - now.offset); };
            const double low = std::clamp(input.reading_range.low + now.offset, input.limits.low, input.limits.high);
            const double high = std::clamp(input.reading_range.high + now.offset, input.limits.low, input.limits.high);
            const double max_change = input.max_change * stride;
            // An input outside its range returns at half its rate, which keeps the plan's constraints feasible.
            planned_[a] = {input.index,
                           to_model(now.advice),
                           {to_model(std::min(low, now.advice + (max_change / 2))) - 1e-6,
                            to_model(std::max(high, now.advice - (max_change / 2))) + 1e-6},
                           max_change / scaling.spread};
        }
        if (!lot_.is_active) {
            planner_.reset();
            lot_.advice_count = sample_count; // the first advice is the value in force
            lot_.travel = position_.channel ? 0 : stride * period_;
        } else {
            const double travel =
                stride * (position - lot_.plan_position) / static_cast<double>(sample_count - lot_.plan_count);
            lot_.travel = std::lerp(lot_.travel, travel, 0.3);
        }
        lot_.plan_count = sample_count;
        lot_.plan_position = position;
        const bool has_plan = planner_.update_plan({process, planned_, position, lot_.travel});
        // The first estimates say little of the rate, and training lots seldom move their inputs so early.
        const double confidence = std::min(std::pow(tracker.get_age() / 16, 2), 1.0);
        for (std::size_t a = 0; a < inputs_.size(); ++a) {
            const double change = confidence * planner_.get_first_move(a) *
                                  dynamics.model.inputs[inputs_[a].index].scaling.spread / stride;
            states_[a].change = std::clamp(change, -inputs_[a].max_change, inputs_[a].max_change);
        }
        return has_plan;
    }

    /// Updates the offset of the advised input `index` from `reading`, its mean over the last `stride` samples. If the
    /// advice was suspended, it restarts it from the value in force; the last advice was `idle_count` samples ago.
    void update_input(std::size_t index, double reading, double set_point, double stride, double idle_count) {
        const detail::control_input& input = inputs_[index];
        input_state& now = states_[index];
        const bool is_known = std::isfinite(set_point);
        if (lot_.is_active) {
            const double offset = (is_known ? set_point : now.advice) - (now.change * stride / 2) - reading;
            now.offset = std::clamp(std::lerp(now.offset, offset, 0.25), -input.max_offset, input.max_offset);
            return;
        }
        if (is_known) {
            now.offset = std::clamp(set_point - reading, -input.max_offset, input.max_offset);
        }
        double start = is_known ? set_point : reading + now.offset;
        if (!std::isnan(now.advice)) {
            const double reach = input.max_change * idle_count;
            start = std::clamp(start, now.advice - reach, now.advice + reach);
        }
        now.advice = std::clamp(start, input.limits.low, input.limits.high);
    }

    /// Advances the advice to the sample `sample_count`. True if every input is at a limit.
    bool ramp_set_points(std::size_t sample_count) {
        const auto elapsed_count = static_cast<double>(sample_count - std::exchange(lot_.advice_count, sample_count));
        bool is_limited = true;
        for (std::size_t a = 0; a < inputs_.size(); ++a) {
            const detail::control_input& input = inputs_[a];
            input_state& now = states_[a];
            now.advice = std::clamp(now.advice + (now.change * elapsed_count), input.limits.low, input.limits.high);
            set_points_[a] = now.advice;
            const detail::planned_input& start = planned_[a];
            const double end = start.value + planner_.get_first_move(a);
            is_limited =
                is_limited && (std::abs(now.change) > 0.99 * input.max_change ||
                               std::min(end - start.limits.low, start.limits.high - end) < 0.01 * start.max_change);
        }
        return is_limited;
    }

    /// Counts are the tracker's, in samples.
    struct lot_state {
        double origin = missing; ///< The position channel's reading at the target's 0.
        double plan_position = 0;
        double travel = 0; ///< The position's recent change per step.
        std::size_t plan_count = 0;
        std::size_t advice_count = 0;
        bool is_active = false;
        bool is_finished = false;
    };

    advisor_options options_;
    std::vector<detail::control_input> inputs_;
    detail::position_source position_;
    double period_;
    std::size_t channel_count_;
    std::size_t input_count_; ///< Of the rate model.
    bool is_relative_;
    detail::piecewise_linear target_;
    detail::move_planner planner_;
    std::vector<input_state> states_;
    std::vector<detail::planned_input> planned_;
    std::vector<double> set_points_;
    std::size_t lot_index_ = 0;
    lot_state lot_;
};

} // namespace boule::inline BOULE_ARCH
