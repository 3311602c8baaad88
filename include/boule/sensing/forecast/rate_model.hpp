#pragma once

#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/features/lags.hpp>
#include <boule/sensing/integrity/error_profile.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The stages of an input's response: the delayed input, then three equal first-order lags in series.
using response_stages = std::array<double, 4>;

/// Feeds `value` to the stages. Each lag closes `smoothing`, from 0 to 1, of its distance from the stage before it.
inline void advance_stages(response_stages& stages, double value, double smoothing) {
    stages[0] = value;
    for (std::size_t s = 1; s < stages.size(); ++s) {
        stages[s] += smoothing * (stages[s - 1] - stages[s]);
    }
}

/// c[0] + c[1] x + c[2] x².
[[nodiscard]] inline double evaluate_quadratic(const std::array<double, 3>& c, double x) {
    return c[0] + (x * (c[1] + (x * c[2])));
}

/// Throws invalid_state unless `in` is a list of `Size` finite numbers.
template <std::size_t Size>
[[nodiscard]] std::array<double, Size> load_finite_array(const state_reader& in) {
    std::array<double, Size> result{};
    const std::vector<double> values = in.numbers(Size);
    for (std::size_t i = 0; i < Size; ++i) {
        in.check(std::isfinite(values[i]), "item ", i, " is ", values[i], "; expected a finite number");
        result[i] = values[i];
    }
    return result;
}

/// The effect of one input on the output's rate: a dead time, then a weighted sum of the stages (a Laguerre basis).
struct input_response {
    /// The least number of steps for which an input's past is kept.
    static constexpr std::size_t min_history = 9;
    static constexpr std::size_t early_effect_steps = 12;
    static constexpr std::size_t effect_steps = 32;

    std::size_t channel = 0;
    scale scaling{};
    std::size_t delay = 0; ///< In steps.
    double smoothing = 1;  ///< As in advance_stages.
    response_stages weights{};
    std::array<double, 3> typical_value{}; ///< The scaled input in the training lots, as a quadratic of the output.
    /// The scaled output's change after a unit step of the scaled input, `effect_steps` after the dead time.
    double effect = 0;
    double effect_error = 0;      ///< The standard error of `effect`.
    double independent_share = 0; ///< Of the input's variance, unexplained by the other inputs and the output.
    double early_effect = 0;      ///< As `effect`, after `early_effect_steps`.
    double sign_ambiguity = 0;    ///< As response_shape::ambiguity.

    [[nodiscard]] std::size_t get_history_size() const { return std::max(delay + 1, min_history); }

    [[nodiscard]] state save() const {
        state out = state().set("channel", channel).set("scale", scaling.save()).set("delay", delay);
        out.set("smoothing", smoothing).set("weights", weights).set("typical_value", typical_value);
        out.set("early_effect", early_effect).set("sign_ambiguity", sign_ambiguity);
        return out.set("effect", std::array{effect, effect_error, independent_share});
    }

    [[nodiscard]] static input_response load(const state_reader& in) {
        const std::array<double, 3> effect = load_finite_array<3>(in["effect"]);
        const input_response result{.channel = in["channel"].count(),
                                    .scaling = scale::load(in["scale"]),
                                    .delay = in["delay"].count(4096),
                                    .smoothing = in["smoothing"].number(),
                                    .weights = load_finite_array<4>(in["weights"]),
                                    .typical_value = load_finite_array<3>(in["typical_value"]),
                                    .effect = effect[0],
                                    .effect_error = effect[1],
                                    .independent_share = effect[2],
                                    .early_effect = in.has("early_effect") ? in["early_effect"].number() : effect[0],
                                    .sign_ambiguity = in.has("sign_ambiguity") ? in["sign_ambiguity"].number() : 0};
        in.check(result.smoothing > 0 && result.smoothing <= 1, "smoothing is ", result.smoothing,
                 "; expected above 0 and at most 1");
        return result;
    }
};

/// The variables of a rate_model, in scaled units. Assigning a state of the same model allocates nothing.
struct process_state {
    std::size_t step_count = 0;
    double output = 0;
    double rate = 0;                          ///< The output's change in the last step, without rate_disturbance.
    double rate_disturbance = 0;              ///< An unmeasured rate that decays.
    double drive = 0;                         ///< The sum of the inputs' responses.
    std::array<double, 3> rate_corrections{}; ///< A state_filter's corrections, averaged over 3, 9 and 27 steps.
    std::vector<response_stages> stages{};
    std::vector<double> histories{}; ///< A ring of recent values for each input.
};

/// The dynamics of the scaled output z in velocity form. With w the sum of the inputs' responses, each step is
///
///     rate += gain(z, rate) (change of w + feedback(z) change of z)        z += rate + rate_disturbance
///
/// Only changes of the inputs enter, so an instrument's offset or a constant load has no effect. A negative feedback
/// gives a self-regulating process, and none an integrating one such as a crystal's tail. The gain varies as a
/// cone's tangent does with its angle.
struct rate_model {
    std::vector<input_response> inputs{};
    piecewise_linear feedback{};
    std::array<double, 3> gain_weights{}; ///< Of get_gain_terms.
    double disturbance_decay = 0;         ///< The share of rate_disturbance that remains after a step.
    value_range output_range{0, 0};       ///< In the training lots, as is rate_range.
    value_range rate_range{0, 0};

    [[nodiscard]] process_state make_state() const {
        std::size_t history_size = 0;
        for (const input_response& input : inputs) {
            history_size += input.get_history_size();
        }
        return {.stages = std::vector<response_stages>(inputs.size()), .histories = std::vector<double>(history_size)};
    }

    /// `output`, limited to the training range, beyond which the nonlinear terms are not extrapolated.
    [[nodiscard]] double limit_output(double output) const {
        return std::clamp(output, output_range.low, output_range.high);
    }

    /// The limited output, the rate on a scale from -1 to 1 over its training range, and the square of that.
    [[nodiscard]] std::array<double, 3> get_gain_terms(double output, double rate) const {
        const double width = rate_range.get_width();
        const double position = width > 0 ? std::clamp((2 * (rate - rate_range.low) / width) - 1, -1.2, 1.2) : 0;
        return {limit_output(output), position, position * position};
    }

    /// Its bounds keep the sign of each input's effect.
    [[nodiscard]] double get_gain(double output, double rate) const {
        const std::array<double, 3> terms = get_gain_terms(output, rate);
        const double sum = (gain_weights[0] * terms[0]) + (gain_weights[1] * terms[1]) + (gain_weights[2] * terms[2]);
        return std::clamp(1 + sum, 0.25, 4.0);
    }

    /// The change of the rate for a unit change of the output. `gain` is from get_gain.
    [[nodiscard]] double get_feedback(double output, double gain) const {
        return std::clamp(gain * feedback(output), -1.0, 0.2);
    }

    /// Takes one step with the scaled inputs' means `values`. Those of the first step stand for all earlier time.
    void advance(process_state& process, std::span<const double> values) const {
        std::span<double> rings = process.histories;
        const bool is_first = process.step_count == 0;
        double drive = 0;
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            const std::span<double> ring = rings.first(inputs[j].get_history_size());
            write_ring(ring, process.step_count, values[j]);
            advance_stages(process.stages[j], read_ring(ring, process.step_count, inputs[j].delay),
                           is_first ? 1 : inputs[j].smoothing);
            for (std::size_t s = 0; s < inputs[j].weights.size(); ++s) {
                drive += inputs[j].weights[s] * process.stages[j][s];
            }
            rings = rings.subspan(ring.size());
        }
        ++process.step_count;
        const double last_rate = process.rate + process.rate_disturbance;
        const double gain = get_gain(process.output, last_rate);
        const double drive_change = is_first ? 0 : drive - process.drive;
        // Positive feedback is not extrapolated beyond the rates of the training lots.
        const double factor = get_feedback(process.output, gain);
        const bool is_runaway = factor > 0 && !rate_range.admits(last_rate, 1);
        process.rate += (gain * drive_change) + (is_runaway ? 0 : factor * last_rate);
        process.drive = drive;
        process.rate_disturbance *= disturbance_decay;
        process.output += process.rate + process.rate_disturbance;
    }

    /// The scaled input `index`, `lag` < input_response::min_history steps before the last one.
    [[nodiscard]] double get_past_input(const process_state& process, std::size_t index, std::size_t lag) const {
        std::span<const double> rings = process.histories;
        for (std::size_t j = 0; j < index; ++j) {
            rings = rings.subspan(inputs[j].get_history_size());
        }
        return read_ring(rings.first(inputs[index].get_history_size()), process.step_count - 1, lag);
    }

    [[nodiscard]] state save() const {
        std::vector<state> saved;
        for (const input_response& input : inputs) {
            saved.push_back(input.save());
        }
        state out = state().set("inputs", saved).set("feedback", feedback.save()).set("gain_weights", gain_weights);
        out.set("disturbance_decay", disturbance_decay);
        return out.set("output_range", output_range.save()).set("rate_range", rate_range.save());
    }

    [[nodiscard]] static rate_model load(const state_reader& in) {
        rate_model model{.feedback = piecewise_linear::load(in["feedback"]),
                         .gain_weights = load_finite_array<3>(in["gain_weights"]),
                         .disturbance_decay = in["disturbance_decay"].number(),
                         .output_range = value_range::load(in["output_range"]),
                         .rate_range = value_range::load(in["rate_range"])};
        in.check(model.disturbance_decay >= 0 && model.disturbance_decay < 1, "disturbance_decay is ",
                 model.disturbance_decay, "; expected at least 0 and below 1");
        for (const state_reader& item : in["inputs"].items()) {
            model.inputs.push_back(input_response::load(item));
        }
        return model;
    }
};

} // namespace boule::inline BOULE_ARCH::detail
