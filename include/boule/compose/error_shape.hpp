#pragma once

#include <boule/compose/input_ranges.hpp>
#include <boule/compose/output_limits.hpp>
#include <boule/core/model_refinements.hpp>
#include <boule/core/state.hpp>
#include <boule/inference/intervals.hpp>
#include <boule/numerics/warp.hpp>
#include <boule/stats/leverage.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Why an input makes a row's prediction unreliable.
enum class input_status : std::uint8_t { outside, blank, new_level };

/// How a model's error varies from row to row, and where it is not known. The scaled error
///
///     (stabilizer(y) - stabilizer(prediction)) / get_scale(row, prediction)
///
/// has about one distribution in every row. validation/calibrate.hpp learns the fields.
struct error_shape {
    warp stabilizer{};      ///< Of the output.
    double output_low = 0;  ///< The least training output. Below it, an interval has the shape that it has there.
    double output_high = 0; ///< The greatest.
    /// The logarithm of the scale gains level_slope u + level_curvature u^2, where u = stabilizer(prediction).
    double level_slope = 0;
    double level_curvature = 0;
    leverage_model leverage{};
    double leverage_weight = 0; ///< The squared scale is proportional to 1 + leverage_weight * leverage.
    double base_scale = 1;      ///< Puts the scaled errors in the output's unit, for a typical row.
    double deviation = 0;       ///< Of the scaled errors: their 90 % quantile over 1.645.
    /// For each input, the variance of the stabilized prediction that a blank there hides.
    std::vector<double> blank_variances{};
    double all_blank_variance = 0;                  ///< The same where every input is blank.
    std::vector<std::vector<double>> seen_levels{}; ///< For each input, ascending; empty unless it is categorical.
    input_ranges trusted_ranges{};                  ///< The training ranges, with a margin.
    double max_leverage = infinity;                 ///< A row with more is far from the training rows.
    output_limits limits{};
    double drift_variance = 0; ///< What not knowing a run's time adds, in the output's unit squared.

    [[nodiscard]] std::size_t inputs() const { return blank_variances.size(); }

    /// stabilizer(truth) - stabilizer(prediction), with both shifted so that the prediction is in the training range.
    [[nodiscard]] double get_stabilized_error(double truth, double prediction) const {
        const double center = std::clamp(prediction, output_low, output_high);
        return stabilizer.apply(truth - prediction + center) - stabilizer.apply(center);
    }

    /// The scale of a row that has no blank or new level.
    [[nodiscard]] double get_complete_scale(double prediction, double row_leverage) const {
        return inference::get_error_scale(*this, prediction, row_leverage, 0.0);
    }

    [[nodiscard]] double get_scale(vector_view row, double prediction, double row_leverage) const {
        return inference::get_error_scale(*this, prediction, row_leverage, get_hidden_variance(row));
    }

    /// The variance of the stabilized prediction that the row's blanks and new levels hide.
    [[nodiscard]] double get_hidden_variance(vector_view row) const {
        inference::hidden_variance hidden(all_blank_variance);
        for (std::size_t j = 0; j < inputs(); ++j) {
            hidden.add_input(blank_variances[j], std::isnan(row[j]), is_new_level(j, row[j]), seen_levels[j].size());
        }
        return hidden.get_total();
    }

    /// `half_width` is a quantile of the scaled errors. `extra_variance` is in the output's unit squared; pass
    /// drift_variance if the row's time is not known. `offset` is the drift at its time. `known_leverage` is the
    /// row's, if the caller has it. Allocates nothing.
    [[nodiscard]] prediction_interval make_interval(vector_view row, double prediction, double half_width,
                                                    double extra_variance, double offset = 0,
                                                    std::optional<double> known_leverage = {}) const {
        const double value = limits.clamp(prediction + offset);
        const double row_leverage = known_leverage ? *known_leverage : leverage.get_leverage(row);
        prediction_interval interval{value, -infinity, infinity};
        if (std::isfinite(half_width)) {
            const double reach = half_width * get_scale(row, prediction, row_leverage);
            const double extra = extra_variance > 0 ? half_width / deviation * std::sqrt(extra_variance) : 0;
            interval.low = value - inference::get_bound_distance(*this, prediction, -reach, extra);
            interval.high = value + inference::get_bound_distance(*this, prediction, reach, extra);
        }
        visit_unreliable_inputs(row, row_leverage, [&](std::size_t j, input_status /*status*/) {
            interval.outside = interval.outside.value_or(j);
        });
        return limits.clamp(interval);
    }

    /// Calls visit(index, status) for each input that is blank, a new level, or well beyond its training range. If
    /// there is none, but the row is far from the training rows, it names the input that contributes most to that.
    template <std::invocable<std::size_t, input_status> Visit>
    void visit_unreliable_inputs(vector_view row, double row_leverage, const Visit& visit) const {
        bool has_visited = false;
        for (std::size_t j = 0; j < inputs(); ++j) {
            const bool is_new = is_new_level(j, row[j]);
            if (std::isnan(row[j]) || is_new || trusted_ranges.outside(j, row[j])) {
                visit(j, std::isnan(row[j]) ? input_status::blank
                         : is_new           ? input_status::new_level
                                            : input_status::outside);
                has_visited = true;
            }
        }
        if (!has_visited && row_leverage > max_leverage) {
            visit(leverage.get_dominant_input(row), input_status::outside);
        }
    }

    template <class = void>
    [[nodiscard]] state save() const {
        state out;
        visit_numbers(*this, [&](const char* key, double value) { out.set(key, value); });
        out.set("stabilizer", stabilizer.save()).set("leverage", leverage.save()).set("limits", limits.save());
        out.set("blank_variances", blank_variances).set("seen_levels", seen_levels);
        return out.set("trusted_ranges", trusted_ranges.save());
    }

    template <class = void>
    [[nodiscard]] static error_shape load(const state_reader& in, std::size_t input_count) {
        error_shape shape{.stabilizer = warp::load(in["stabilizer"]),
                          .leverage = leverage_model::load(in["leverage"], input_count),
                          .blank_variances = in["blank_variances"].numbers(input_count),
                          .trusted_ranges = input_ranges::load(in["trusted_ranges"]),
                          .limits = output_limits::load(in["limits"])};
        visit_numbers(shape, [&](const char* key, double& value) { value = in[key].number(); });
        for (const state_reader& levels : in["seen_levels"].items()) {
            shape.seen_levels.push_back(levels.numbers());
        }
        shape.trusted_ranges.check_size(input_count);
        in.check(shape.seen_levels.size() == input_count && shape.output_low <= shape.output_high,
                 "seen_levels needs a list for each input, and output_low must be at most output_high");
        return shape;
    }

private:
    [[nodiscard]] bool is_new_level(std::size_t input, double value) const {
        const std::vector<double>& levels = seen_levels[input];
        return !levels.empty() && !std::isnan(value) && !std::binary_search(levels.begin(), levels.end(), value);
    }

    static void visit_numbers(auto& shape, const auto& visit) {
        visit("output_low", shape.output_low);
        visit("output_high", shape.output_high);
        visit("level_slope", shape.level_slope);
        visit("level_curvature", shape.level_curvature);
        visit("leverage_weight", shape.leverage_weight);
        visit("base_scale", shape.base_scale);
        visit("deviation", shape.deviation);
        visit("all_blank_variance", shape.all_blank_variance);
        visit("max_leverage", shape.max_leverage);
        visit("drift_variance", shape.drift_variance);
    }
};

} // namespace boule::inline BOULE_ARCH
