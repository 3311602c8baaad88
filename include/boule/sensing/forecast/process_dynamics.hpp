#pragma once

#include <boule/compose/conformal.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/forecast/rate_model.hpp>
#include <boule/sensing/forecast/state_filter.hpp>
#include <boule/sensing/integrity/error_profile.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The process at the sample from which a forecast starts, in scaled units.
struct forecast_origin {
    const process_state& process;
    double estimate = 0;
    std::span<const double> readings{}; ///< Of the model's inputs.
};

/// A linear correction of the rate model's forecast, and the error that remains.
struct forecast_correction {
    std::vector<double> weights{}; ///< Of the features of fill_correction_features.
    double limit = 0;              ///< The largest size of the correction in the training lots.
    /// What the forecast adds, in quadrature, to the half-width of the estimate's 90 % interval, by the scaled
    /// estimate.
    piecewise_linear half_width{};

    [[nodiscard]] double evaluate(std::span<const double> features) const {
        double sum = 0;
        for (std::size_t i = 0; i < weights.size(); ++i) {
            sum += weights[i] * features[i];
        }
        return std::clamp(sum, -limit, limit);
    }

    [[nodiscard]] state save() const {
        return state().set("weights", weights).set("limit", limit).set("half_width", half_width.save());
    }

    [[nodiscard]] static forecast_correction load(const state_reader& in, std::size_t feature_count) {
        in.check(in["limit"].number() >= 0, "limit is ", in["limit"].number(), "; expected at least 0");
        return {in["weights"].numbers(feature_count), in["limit"].number(), piecewise_linear::load(in["half_width"])};
    }
};

/// The corrections at one horizon. Those between two horizons are interpolated.
struct horizon_knot {
    std::size_t step_count = 0;
    forecast_correction unplanned{}; ///< The inputs go on as they did in the training lots.
    forecast_correction planned{};   ///< The inputs' future is known.
};

[[nodiscard]] inline std::size_t count_correction_features(const rate_model& model) {
    return 18 + (7 * model.inputs.size());
}

/// `change` is the rate model's forecast of the output's change. The inputs enter only by their recent changes, so an
/// instrument's offset has no effect.
inline void fill_correction_features(const rate_model& model, const forecast_origin& origin, double change,
                                     double present_output, std::span<double> features) {
    const process_state& process = origin.process;
    const double rate = process.rate + process.rate_disturbance;
    const auto [z, rate_position, rate_square] = model.get_gain_terms(process.output, rate);
    const double gain = model.get_gain(process.output, rate);
    std::size_t index = 0;
    const auto append = [&](auto... values) { ((features[index++] = values), ...); };
    append(1.0, z, z * z, rate_position, rate_square, rate_position * z, origin.estimate - present_output);
    append(change, change * z, change * rate_position, process.rate_disturbance, process.rate_disturbance * z);
    for (const double correction : process.rate_corrections) {
        append(correction, correction * z);
    }
    for (std::size_t j = 0; j < model.inputs.size(); ++j) {
        const double mean = model.get_past_input(process, j, 0);
        const response_stages& stages = process.stages[j];
        append(gain * (origin.readings[j] - mean), gain * (mean - model.get_past_input(process, j, 2)),
               gain * (mean - model.get_past_input(process, j, input_response::min_history - 1)),
               gain * (mean - stages[1]), gain * (stages[1] - stages[2]), gain * (stages[2] - stages[3]),
               gain * z * (mean - stages[3]));
    }
}

/// How a process's output follows its inputs, as learned with a soft sensor. Time advances in steps of `stride`
/// samples, and each variable is its mean over a step.
struct process_dynamics {
    static constexpr std::size_t max_step_count = 512; ///< Of a forecast.

    std::size_t stride = 1;
    scale output_scaling{};
    rate_model model{};
    state_filter filter{};
    std::vector<horizon_knot> knots{}; ///< Ascending, and never empty.
    conformal_calibration errors{};    ///< Over their 90 % half-widths; this gives the other coverages.

    /// In samples.
    [[nodiscard]] std::size_t get_max_horizon() const { return knots.back().step_count * stride; }

    /// The time from a step's centre to its last sample, in steps.
    [[nodiscard]] double get_sample_lead() const {
        return 0.5 * static_cast<double>(stride - 1) / static_cast<double>(stride);
    }

    /// The output `step_count` steps after the latest sample. `path` holds the model's output at steps 0 to at least
    /// `step_count` + 2.
    [[nodiscard]] double interpolate_path(std::span<const double> path, double step_count) const {
        const double position = step_count + get_sample_lead();
        const auto index = static_cast<std::size_t>(position);
        return std::lerp(path[index], path[index + 1], position - static_cast<double>(index));
    }

    /// Throws invalid_state unless the dynamics fit a sensor with `channel_count` channels. It also bounds what a
    /// damaged file can make a stepper allocate.
    void check_shape(std::size_t channel_count) const {
        std::size_t state_size = 16;
        for (const input_response& input : model.inputs) {
            require<invalid_state>(input.channel < channel_count, "the dynamics name channel ", input.channel,
                                   "; the sensor has ", channel_count);
            state_size += input.get_history_size() + 5;
        }
        constexpr std::size_t max_size = std::size_t{1} << 24U;
        require<invalid_state>(stride >= 1 && stride <= max_size / state_size, "the dynamics' stride is ", stride,
                               "; expected 1 to ", max_size / state_size);
    }

    [[nodiscard]] state save() const {
        std::vector<state> saved;
        for (const horizon_knot& knot : knots) {
            saved.push_back(state()
                                .set("steps", knot.step_count)
                                .set("unplanned", knot.unplanned.save())
                                .set("planned", knot.planned.save()));
        }
        state out = state().set("stride", stride).set("output_scale", output_scaling.save()).set("model", model.save());
        out.set("filter", filter.save());
        return out.set("horizons", saved).set("errors", errors.save());
    }

    [[nodiscard]] static process_dynamics load(const state_reader& in) {
        process_dynamics dynamics{.stride = in["stride"].count(),
                                  .output_scaling = scale::load(in["output_scale"]),
                                  .model = rate_model::load(in["model"]),
                                  .filter = state_filter::load(in["filter"]),
                                  .errors = conformal_calibration::load(in["errors"])};
        const std::size_t feature_count = count_correction_features(dynamics.model);
        for (const state_reader& item : in["horizons"].items()) {
            const std::size_t previous = dynamics.knots.empty() ? 0 : dynamics.knots.back().step_count;
            const std::size_t step_count = item["steps"].count(max_step_count);
            item.check(step_count > previous, "steps is ", step_count, "; expected more than ", previous);
            dynamics.knots.push_back({step_count, forecast_correction::load(item["unplanned"], feature_count),
                                      forecast_correction::load(item["planned"], feature_count)});
        }
        in.check(!dynamics.knots.empty(), "horizons is empty; expected at least 1");
        return dynamics;
    }
};

} // namespace boule::inline BOULE_ARCH::detail
