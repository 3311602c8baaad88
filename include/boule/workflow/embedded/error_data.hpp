#pragma once

#include <boule/compose/error_shape.hpp>
#include <boule/compose/intervals.hpp>
#include <boule/workflow/embedded/program_data.hpp>
#include <boule/workflow/model_set.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// What an exported output's intervals and flags come from, however its model stores them.
struct export_error_model {
    error_shape shape{};         ///< Of one width, with the training ranges, if the model has none.
    double half_width = missing; ///< Missing without intervals.
    double loss_width = 0;       ///< As in inference::error_record.
    double blank_loss_width = 0;

    template <class = void>
    [[nodiscard]] static export_error_model make(std::span<const variable> inputs, const output_model<>& fitted,
                                                 double coverage) {
        const auto* wrapper = fitted.intervals ? nullptr : fitted.model.target<interval_model<any_model>>();
        const error_shape* shape = wrapper != nullptr ? wrapper->get_shape().get() : fitted.shape.get();
        export_error_model result;
        if (shape != nullptr) {
            result.shape = *shape;
        } else {
            std::vector<double> lows;
            std::vector<double> highs;
            for (const variable& input : inputs) {
                lows.push_back(input.low);
                highs.push_back(input.high);
            }
            result.shape.trusted_ranges = {lows, highs};
            result.shape.blank_variances.resize(inputs.size());
            result.shape.seen_levels.resize(inputs.size());
        }
        if (fitted.drift && shape != nullptr) {
            result.shape.drift_variance = fitted.drift->get_variance(missing);
        }
        output_limits& limits = result.shape.limits;
        limits.low = std::max({limits.low, fitted.limits.low, fitted.is_yes_no() ? 0 : -infinity});
        limits.high = std::min({limits.high, fitted.limits.high, fitted.is_yes_no() ? 1 : infinity});
        if (!fitted.is_yes_no() && (fitted.intervals || wrapper != nullptr)) {
            result.half_width = (wrapper != nullptr ? wrapper->calibration() : *fitted.intervals).half_width(coverage);
        }
        return result;
    }

    [[nodiscard]] inference::error_record<double> get_record() const {
        return {.stabilizer = shape.stabilizer.get_function(),
                .output_low = shape.output_low,
                .output_high = shape.output_high,
                .level_slope = shape.level_slope,
                .level_curvature = shape.level_curvature,
                .leverage_weight = shape.leverage_weight,
                .base_scale = shape.base_scale,
                .deviation = shape.deviation,
                .all_blank_variance = shape.all_blank_variance,
                .max_leverage = shape.max_leverage,
                .low = shape.limits.low,
                .high = shape.limits.high,
                .soft_low = shape.limits.soft_low,
                .soft_high = shape.limits.soft_high,
                .half_width = half_width,
                .drift_width =
                    shape.drift_variance > 0 ? half_width / shape.deviation * std::sqrt(shape.drift_variance) : 0,
                .loss_width = loss_width,
                .blank_loss_width = blank_loss_width};
    }
};

/// A program without operations, whose arrays hold what inference/predict.hpp lists. `accepts_blank` tells, for each
/// input, whether the model predicts with a blank there.
template <class = void>
[[nodiscard]] program_data make_error_data(const export_error_model& errors, std::span<const variable> inputs,
                                           const std::vector<bool>& accepts_blank) {
    const error_shape& shape = errors.shape;
    const state saved_leverage = shape.leverage.save();
    const state_reader leverage(saved_leverage);
    const std::vector<state_reader> terms = leverage["terms"].items();
    std::vector<scale> scales = column_scaling::load(leverage["scaling"]).scales();
    scales.resize(inputs.size());

    program_data data{.input_count = inputs.size(), .workspace_size = terms.size()};
    program_builder builder(data);
    builder.append_reals(get_record_values(errors.get_record()));
    for (std::size_t j = 0; j < inputs.size(); ++j) {
        builder.append_reals(get_record_values(
            inference::input_record<double>{shape.trusted_ranges.low(j), shape.trusted_ranges.high(j), scales[j].centre,
                                            scales[j].spread, shape.blank_variances[j]}));
    }
    std::vector<std::size_t> indices{terms.size()};
    for (const state_reader& term : terms) {
        indices.insert(indices.end(), {term["type"].count(), term["input"].count(), term["argument"].count()});
        data.reals.push_back(term["deviation"].number());
    }
    for (std::size_t j = 0; j < inputs.size(); ++j) {
        indices.push_back((inputs[j].is_categorical() ? unsigned{inference::property_categorical} : 0U) |
                          (accepts_blank[j] ? unsigned{inference::property_accepts_blank} : 0U));
        indices.push_back(shape.seen_levels[j].size());
        for (const double level : shape.seen_levels[j]) {
            indices.push_back(inference::detail::get_level_key(level));
        }
    }
    builder.append_indices(indices);
    data.floats.append_range(leverage["covariance"].numbers());
    return data;
}

} // namespace boule::inline BOULE_ARCH::detail
