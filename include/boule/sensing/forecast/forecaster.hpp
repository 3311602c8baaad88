#pragma once

#include <boule/sensing/estimate.hpp>
#include <boule/sensing/forecast/dynamics_tracker.hpp>
#include <boule/sensing/forecast/input_plan.hpp>
#include <boule/sensing/forecast/process_dynamics.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// What a forecast is computed from, beside the tracker's state.
struct forecast_request {
    sensor_estimate estimate{};
    double horizon = 0;            ///< In samples, at most process_dynamics::get_max_horizon.
    double clean_half_width = 0;   ///< That of a good estimate with the same value.
    double time = 0;               ///< Of the latest sample on the plan's clock, in seconds.
    double period = 1;             ///< In seconds.
    double min_output = -infinity; ///< 0 for an output that cannot be negative.
};

/// Simulates the rate model from a tracker's state, corrects the result, and gives it an interval. Only the
/// constructor allocates.
class forecaster {
public:
    /// `coverage` is the intervals'.
    forecaster(const process_dynamics& dynamics, double coverage)
        : coverage_factor_(dynamics.errors.half_width(coverage) / dynamics.errors.half_width(0.9)),
          process_(dynamics.model.make_state()), path_(dynamics.knots.back().step_count + 3),
          values_(dynamics.model.inputs.size()), offsets_(values_.size()),
          features_(count_correction_features(dynamics.model)) {
        coverage_factor_ = std::isfinite(coverage_factor_) ? coverage_factor_ : 1;
    }

    [[nodiscard]] sensor_forecast compute_forecast(const dynamics_tracker& tracker, const forecast_request& request,
                                                   const input_plan& plan) {
        const sensor_estimate& now = request.estimate;
        if (std::isnan(now.value) || !tracker.has_origin()) {
            return {};
        }
        const process_dynamics& dynamics = tracker.get_dynamics();
        const forecast_origin origin = tracker.get_origin();
        const double step_count = request.horizon / static_cast<double>(dynamics.stride);
        const double planned_share = simulate_path(dynamics, origin, request, plan, step_count);
        const double present = dynamics.interpolate_path(path_, 0);
        const double change = dynamics.interpolate_path(path_, step_count) - present;
        fill_correction_features(dynamics.model, origin, change, present, features_);

        double correction = 0;
        double half_width = 0;
        for (std::size_t k = 0; k < dynamics.knots.size(); ++k) {
            if (const double weight = get_knot_weight(dynamics.knots, k, step_count); weight > 0) {
                const auto& [knot_step_count, unplanned, planned] = dynamics.knots[k];
                correction +=
                    weight * std::lerp(unplanned.evaluate(features_), planned.evaluate(features_), planned_share);
                half_width += weight * std::lerp(unplanned.half_width(origin.estimate),
                                                 planned.half_width(origin.estimate), planned_share * planned_share);
            }
        }
        // A faulty estimate has a faulty rate too, so the forecast's own error grows with the estimate's. The bound
        // is for an interval that was widened to hold a distant fallback, which says nothing of the rate.
        if (const double ratio = (now.high - now.value) / request.clean_half_width;
            now.status != estimate_status::good && ratio > 1 && std::isfinite(ratio)) {
            half_width *= std::min(ratio, 4.0);
        }
        half_width = std::hypot(half_width, step_count * tracker.get_start_error());
        const double spread = dynamics.output_scaling.spread;
        return add_interval(request, now.value + (spread * (change + correction)),
                            spread * coverage_factor_ * half_width);
    }

private:
    /// The weight of knot `index` in a linear interpolation, which starts from a knot of zeros at 0 steps.
    [[nodiscard]] static double get_knot_weight(std::span<const horizon_knot> knots, std::size_t index,
                                                double step_count) {
        const auto get_steps = [&](std::size_t k) { return static_cast<double>(knots[k].step_count); };
        if (step_count > get_steps(index) && index + 1 == knots.size()) {
            return 1;
        }
        const double other = step_count > get_steps(index) ? get_steps(index + 1)
                             : index > 0                   ? get_steps(index - 1)
                                                           : 0;
        return (step_count - other) / (get_steps(index) - other);
    }

    /// `half_width` is added to each side of the estimate's interval, in quadrature.
    [[nodiscard]] static sensor_forecast add_interval(const forecast_request& request, double value,
                                                      double half_width) {
        const sensor_estimate& now = request.estimate;
        value = std::max(value, request.min_output);
        sensor_forecast result{value, value - std::hypot(now.value - now.low, half_width),
                               value + std::hypot(now.high - now.value, half_width)};
        if (now.cause == estimate_cause::pull_hold) { // the hold may last, and then the output stays
            result.low = std::min(result.low, now.low);
            result.high = std::max(result.high, now.high);
        }
        result.low = std::max(result.low, request.min_output);
        result.high = std::max(result.high, result.low + (now.high - now.low));
        return result;
    }

    /// Fills path_ beyond `step_count`. Returns the planned inputs' share of the effect of all inputs.
    double simulate_path(const process_dynamics& dynamics, const forecast_origin& origin,
                         const forecast_request& request, const input_plan& plan, double step_count) {
        const rate_model& model = dynamics.model;
        const double step_seconds = request.period * static_cast<double>(dynamics.stride);
        const double start = request.time + request.period; // a set point applies from the sample at its time
        double planned_effect = 0;
        double total_effect = 0;
        for (std::size_t j = 0; j < values_.size(); ++j) {
            const input_response& input = model.inputs[j];
            const double effect = static_cast<double>(input.delay) < step_count ? std::abs(input.early_effect) : 0;
            planned_effect += plan.get_start_time(input.channel) < start + (step_count * step_seconds) ? effect : 0;
            total_effect += effect;
            offsets_[j] = measure_plan_offset(model, origin.process, j, plan, start, step_seconds);
        }
        process_ = origin.process;
        path_[0] = process_.output;
        for (std::size_t k = 0; k < static_cast<std::size_t>(step_count) + 2; ++k) {
            const double from = start + (static_cast<double>(k) * step_seconds);
            for (std::size_t j = 0; j < values_.size(); ++j) {
                const input_response& input = model.inputs[j];
                const double held = model.get_past_input(origin.process, j, 0);
                values_[j] =
                    plan.get_start_time(input.channel) >= from + step_seconds
                        ? held
                        : offsets_[j] + input.scaling.apply(plan.get_mean(input.channel, from, from + step_seconds,
                                                                          input.scaling.invert(held)));
            }
            model.advance(process_, values_);
            path_[k + 1] = process_.output;
        }
        return total_effect > 0 ? planned_effect / total_effect : 0;
    }

    /// The median difference of the scaled input `index` from its plan over the recent steps before the time `end`.
    /// 0 if the plan covers none.
    [[nodiscard]] static double measure_plan_offset(const rate_model& model, const process_state& process,
                                                    std::size_t index, const input_plan& plan, double end,
                                                    double step_seconds) {
        const input_response& input = model.inputs[index];
        std::array<double, input_response::min_history> offsets{};
        std::size_t count = 0;
        for (; count < std::min(offsets.size(), process.step_count); ++count, end -= step_seconds) {
            if (plan.get_start_time(input.channel) >= end - (1.5 * step_seconds)) {
                break;
            }
            const double offset = model.get_past_input(process, index, count) -
                                  input.scaling.apply(plan.get_mean(input.channel, end - step_seconds, end, 0));
            std::size_t slot = count;
            for (; slot > 0 && offsets[slot - 1] > offset; --slot) {
                offsets[slot] = offsets[slot - 1];
            }
            offsets[slot] = offset;
        }
        return offsets[count / 2];
    }

    double coverage_factor_; ///< The ratio of the intervals' half-width to that at 90 %.
    process_state process_;
    std::vector<double> path_;
    std::vector<double> values_;
    std::vector<double> offsets_;
    std::vector<double> features_;
};

} // namespace boule::inline BOULE_ARCH::detail
