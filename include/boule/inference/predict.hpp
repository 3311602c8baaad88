#ifndef BOULE_INFERENCE_PREDICT_HPP
#define BOULE_INFERENCE_PREDICT_HPP

#include <boule/inference/intervals.hpp>
#include <boule/inference/operations.hpp>

// A program's arrays begin with what its intervals and flags need:
//   reals:   an error_record, an input_record for each input, and each leverage term's prior deviation;
//   indices: the leverage terms' count, each term's kind, input and argument, and for each input its input_property
//            bits, the count of its levels that had training rows, and their keys;
//   floats:  the upper triangle of the leverage model's covariance.

namespace boule::inference {

/// Changes with the layout of a program.
inline constexpr int format_version = 1;

/// Bits that tell why an input makes a prediction unreliable.
enum input_flag : uint8_t {
    flag_outside = 1,   ///< It is far beyond the training rows.
    flag_blank = 2,     ///< It is NaN.
    flag_new_level = 4, ///< No training row had its level.
    flag_invalid = 8,   ///< It is infinite, no level index, or a blank that the model refuses. The prediction is NaN.
};

enum input_property : uint8_t { property_categorical = 1, property_accepts_blank = 2 };

template <class Real>
struct input_record {
    Real low, high;      ///< A value beyond them is flagged.
    Real center, spread; ///< Of the leverage model.
    Real blank_variance;
};

/// The fields of boule::error_shape and boule::output_limits, with the widths for one coverage.
template <class Real>
struct error_record {
    warp_function<Real> stabilizer;
    Real output_low, output_high, level_slope, level_curvature, leverage_weight, base_scale, deviation;
    Real all_blank_variance, max_leverage;
    Real low, high, soft_low, soft_high;
    Real half_width;       ///< Of the scaled errors. Missing if there are no intervals.
    Real drift_width;      ///< In the output's unit.
    Real loss_width;       ///< The half-width of the export's own stabilized error.
    Real blank_loss_width; ///< The same for a row with a blank or a new level.
};

template <class Real>
struct estimate {
    Real value;
    Real low; ///< With `high`, missing if the model has no intervals.
    Real high;
    unsigned flags; ///< The input_flag bits of all inputs.
};

namespace detail {

template <class Real>
input_record<Real> get_input_record(const program<Real>& model, size_t input) {
    const Real* reals =
        model.reals + ((sizeof(error_record<Real>) + (input * sizeof(input_record<Real>))) / sizeof(Real));
    return read_record<input_record<Real>>(reals);
}

/// Leaves the terms' values in `terms`, and the input of the largest, the constant apart, in `dominant_input`.
template <class Real>
Real get_leverage(const program<Real>& model, const Real* inputs, Real* terms, size_t& dominant_input) {
    const size_t term_count = model.indices[0];
    const Real* const deviations =
        model.reals + ((sizeof(error_record<Real>) + (model.input_count * sizeof(input_record<Real>))) / sizeof(Real));
    const auto standardize_input = [&](size_t j) {
        const input_record<Real> input = get_input_record(model, j);
        return standardize(inputs[j], input.center, input.spread);
    };
    for (size_t k = 0, largest = 0; k < term_count; ++k) {
        const uint32_t* const term = model.indices + 1 + (3 * k);
        terms[k] = deviations[k] * evaluate_leverage_term<Real>(static_cast<leverage_term_kind>(term[0]), term[1],
                                                                term[2], inputs, standardize_input);
        if (k == 0 || (k + 1 < term_count && math::abs(terms[k]) > math::abs(terms[largest]))) {
            largest = k;
            dominant_input = term[1];
        }
    }
    Real total = 0;
    const float* covariance = model.floats;
    for (size_t k = 0; k < term_count; ++k) {
        for (size_t other = k; other < term_count; ++other) {
            total += terms[k] * terms[other] * static_cast<Real>(*covariance++) * (other == k ? 1 : 2);
        }
    }
    return math::max<Real>(total, 0);
}

/// `properties` points to the input's entries in the indices.
template <class Real>
unsigned get_input_flags(Real value, const input_record<Real>& input, const uint32_t* properties) {
    if (math::is_missing(value)) {
        return (properties[0] & property_accepts_blank) != 0 ? unsigned{flag_blank}
                                                             : unsigned{flag_blank | flag_invalid};
    }
    const bool is_outside = value < input.low || value > input.high;
    if ((properties[0] & property_categorical) == 0) {
        return math::abs(value) == math::infinity<Real> ? unsigned{flag_invalid}
               : is_outside                             ? unsigned{flag_outside}
                                                        : 0U;
    }
    const uint32_t key = get_level_key(value);
    if (key == ~0U || static_cast<Real>(key - 1) != value) {
        return flag_invalid;
    }
    return is_outside || (properties[1] > 0 && !contains_key(properties + 2, properties[1], key))
               ? unsigned{flag_new_level}
               : 0U;
}

} // namespace detail

/// Predicts one output with its interval. `inputs` has model.input_count values: NaN for a blank, and a level's index
/// for a categorical input. `workspace` has the size that the exporter states. Each input's input_flag bits are added
/// to `input_flags`, unless that is null.
template <class Real>
estimate<Real> predict(const program<Real>& model, const Real* inputs, Real* workspace,
                       uint8_t* input_flags = nullptr) {
    estimate<Real> result{math::missing<Real>, math::missing<Real>, math::missing<Real>, 0};
    const auto add_flags = [&](size_t input, unsigned flags) {
        result.flags |= flags;
        if (input_flags != nullptr) {
            input_flags[input] = static_cast<uint8_t>(input_flags[input] | flags);
        }
    };
    const Real* reals = model.reals;
    const auto shape = detail::read_record<error_record<Real>>(reals);
    hidden_variance<Real> hidden(shape.all_blank_variance);
    const uint32_t* properties = model.indices + 1 + (3 * model.indices[0]);
    for (size_t j = 0; j < model.input_count; ++j) {
        const input_record<Real> input = detail::get_input_record(model, j);
        const unsigned flags = detail::get_input_flags(inputs[j], input, properties);
        hidden.add_input(input.blank_variance, (flags & flag_blank) != 0, (flags & flag_new_level) != 0, properties[1]);
        add_flags(j, flags);
        properties += 2 + properties[1];
    }
    if ((result.flags & flag_invalid) != 0) {
        return result;
    }
    size_t dominant_input = 0;
    const Real leverage = detail::get_leverage(model, inputs, workspace, dominant_input);
    if (result.flags == 0 && leverage > shape.max_leverage) {
        add_flags(dominant_input, flag_outside);
    }
    const Real prediction = run_program(model, inputs, workspace);
    if (!(math::abs(prediction) < math::infinity<Real>)) { // an overflow, for which no single input is known
        result.flags |= flag_invalid;
        return result;
    }
    result.value = math::clamp(prediction, shape.low, shape.high);
    if (math::is_missing(shape.half_width)) {
        return result;
    }
    const Real offset =
        math::hypot(shape.half_width * get_error_scale(shape, prediction, leverage, hidden.get_total()),
                    (result.flags & (flag_blank | flag_new_level)) != 0 ? shape.blank_loss_width : shape.loss_width);
    result.low = result.value - get_bound_distance(shape, prediction, -offset, shape.drift_width);
    result.high = result.value + get_bound_distance(shape, prediction, offset, shape.drift_width);
    return clamp_interval(shape, result);
}

/// Predicts every output into `values`, and into `lows` and `highs` unless they are null. Overwrites `input_flags`,
/// unless that is null. Returns the input_flag bits of all inputs.
template <class Real, size_t OutputCount>
unsigned predict_outputs(const program<Real> (&outputs)[OutputCount], const Real* inputs, Real* workspace, Real* values,
                         Real* lows, Real* highs, uint8_t* input_flags) {
    for (size_t j = 0; input_flags != nullptr && j < outputs[0].input_count; ++j) {
        input_flags[j] = 0;
    }
    unsigned flags = 0;
    for (size_t k = 0; k < OutputCount; ++k) {
        const estimate<Real> result = predict(outputs[k], inputs, workspace, input_flags);
        flags |= result.flags;
        values[k] = result.value;
        if (lows != nullptr) {
            lows[k] = result.low;
        }
        if (highs != nullptr) {
            highs[k] = result.high;
        }
    }
    return flags;
}

} // namespace boule::inference

#endif
