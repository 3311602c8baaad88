#pragma once

#include <boule/core/context.hpp>
#include <boule/sensing/forecast/rate_model.hpp>
#include <boule/sensing/forecast/response_scan.hpp>
#include <boule/sensing/forecast/step_series.hpp>
#include <boule/sensing/forecast/whitened_regression.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The output's value in each step: the true one, or the sensor's estimate if true values are too sparse for a rate.
[[nodiscard]] inline std::span<const double> select_output_series(const step_series& series) {
    std::size_t value_count = 0;
    std::size_t pair_count = 0;
    for (std::size_t i = 1; i < series.size(); ++i) {
        value_count += std::isnan(series.outputs[i]) ? 0 : 1;
        pair_count += std::isnan(series.outputs[i] - series.outputs[i - 1]) ? 0 : 1;
    }
    return 4 * pair_count > 3 * value_count ? series.outputs : series.estimates;
}

/// The change of `outputs` in each step. NaN where it is unknown or is an outlier, as when a crystal leaves the melt.
[[nodiscard]] inline std::vector<double> compute_rates(const step_series& series, std::span<const double> outputs) {
    std::vector<double> rates(series.size(), missing);
    std::vector<double> sizes;
    for (std::size_t i = 0; i < rates.size(); ++i) {
        if (i > series.starts[i] && std::isfinite(outputs[i] - outputs[i - 1])) {
            rates[i] = outputs[i] - outputs[i - 1];
            sizes.push_back(std::abs(rates[i]));
        }
    }
    const double limit = 8 * get_quantile(std::move(sizes), 0.98);
    for (double& rate : rates) {
        rate = limit > 0 && std::abs(rate) > limit ? missing : rate;
    }
    return rates;
}

/// Identifies a rate_model by generalised least squares on the output's rate. Each input's shape is found in turn,
/// given the others. The gain's and the feedback's variations are kept only if they lower the Bayesian information
/// criterion.
class rate_model_fitter {
public:
    /// `series` must outlive this.
    explicit rate_model_fitter(const step_series& series)
        : series_(series), outputs_(select_output_series(series)), rates_(compute_rates(series, outputs_)),
          whitener_(series, rates_), shapes_(series.channels.size()), previous_(series.size()),
          smooth_rates_(series.size()), gains_(series.size(), 1), fitted_rates_(series.size()) {
        for (std::size_t j = 0; j < shapes_.size(); ++j) {
            model_.inputs.push_back({.channel = series.channels[j], .scaling = series.input_scalings[j]});
        }
        std::vector<double> known_rates;
        for (std::size_t i = 0; i < series.size(); ++i) {
            model_.output_range.include(outputs_[i]);
            const bool has_rate = !std::isnan(rates_[i]);
            previous_[i] = has_rate ? outputs_[i - 1] : i > 0 ? previous_[i - 1] : 0;
            const std::size_t first = i - std::min<std::size_t>(i, 2);
            smooth_rates_[i] = scale::of(std::span(rates_).subspan(first, i + 1 - first)).centre;
            if (has_rate) {
                known_rates.push_back(smooth_rates_[i]);
            }
        }
        model_.rate_range = {get_quantile(known_rates, 0.02), get_quantile(known_rates, 0.98)};
    }

    /// With fewer than 30 rates the model has no terms, and the output is forecast to follow its recent trend.
    [[nodiscard]] rate_model fit_model(const fit_context& context) {
        if (whitener_.get_rows().size() < 30) {
            return model_;
        }
        fit_weights();
        const std::size_t max_delay = std::min<std::size_t>(series_.get_max_length() / 8, 1000);
        const std::size_t sweep_count = shapes_.size() > 4 ? 2 : 3;
        for (std::size_t sweep = 0; sweep < sweep_count; ++sweep) {
            for (std::size_t j = 0; j < shapes_.size(); ++j) {
                context.report("dynamics", (sweep * shapes_.size()) + j, sweep_count * shapes_.size());
                const column_list columns = make_other_columns(j);
                response_scan scan(whitener_, gains_, columns, whitener_.whiten(rates_));
                shapes_[j] = scan.find_best_shape(series_, j, max_delay, model_.get_feedback(0, 1));
                fit_weights();
            }
            for (int iteration = 0; iteration < 3; ++iteration) {
                update_gains();
                fit_weights();
            }
        }
        describe_inputs();
        return model_;
    }

private:
    [[nodiscard]] bool is_improvement(const column_regression& extended, const column_regression& base) const {
        const auto row_count = static_cast<double>(whitener_.get_rows().size());
        const auto added_count = static_cast<double>(extended.coefficients.size() - base.coefficients.size());
        return row_count * std::log(base.get_square_sum() / extended.get_square_sum()) >
               2 * added_count * std::log(row_count);
    }

    /// The whitened terms of the feedback, and of each input but `skipped`.
    [[nodiscard]] column_list make_other_columns(std::size_t skipped) const {
        const auto feedback_count = static_cast<std::ptrdiff_t>(model_.feedback.knots.size());
        column_list columns(columns_.end() - feedback_count, columns_.end());
        for (std::size_t j = 0, column = 0; j < shapes_.size(); column += shapes_[j++].stage_count) {
            if (j != skipped && shapes_[j].stage_count > 0) {
                std::vector<double>& sum = columns.emplace_back(regression_.residuals.size());
                for (std::size_t c = column; c < column + shapes_[j].stage_count; ++c) {
                    add_scaled(sum, regression_.coefficients[c], columns_[c]);
                }
            }
        }
        return columns;
    }

    /// Appends a series for each knot of the feedback: the rate that a unit value at that knot alone would cause.
    void append_feedback_terms(column_list& terms, const std::vector<double>& knots) const {
        std::vector<double> factors(series_.size());
        for (std::size_t k = 0; k < knots.size(); ++k) {
            piecewise_linear basis{knots, std::vector<double>(knots.size())};
            basis.values[k] = 1;
            for (std::size_t i = 1; i < factors.size(); ++i) {
                factors[i] = gains_[i] * basis((previous_[i - 1] + previous_[i]) / 2);
            }
            terms.push_back(whitener_.integrate_changes(previous_, factors));
        }
    }

    /// Fits the whitening filter to the last residuals, and then the inputs' weights and the feedback.
    void fit_weights() {
        std::vector<double> residuals = rates_;
        add_scaled(residuals, -1, fitted_rates_);
        whitener_.fit_filter(residuals);
        whitener_.fit_weights(residuals);
        column_list input_terms;
        for (std::size_t j = 0; j < shapes_.size(); ++j) {
            const response_shape& shape = shapes_[j];
            const column_list stages = compute_stage_series(series_, j, shape.smoothing);
            for (std::size_t s = shape.first_stage; s < shape.first_stage + shape.stage_count; ++s) {
                input_terms.push_back(whitener_.integrate_changes(stages[s], gains_, shape.delay));
            }
        }
        std::vector<double> knots; // closer at the ends of the range, where a process tends to its limits
        for (const double share : {0.0, 0.06, 0.13, 0.25, 0.5, 0.8, 1.0}) {
            knots.push_back(std::lerp(model_.output_range.low, model_.output_range.high, share));
        }
        for (const std::vector<double>& candidate : {std::vector{0.0}, knots}) {
            column_list terms = input_terms;
            append_feedback_terms(terms, candidate);
            column_list columns;
            for (const std::vector<double>& term : terms) {
                columns.push_back(whitener_.whiten(term));
            }
            column_regression regression = column_regression::fit(columns, whitener_.whiten(rates_));
            if (candidate.size() == 1 || is_improvement(regression, regression_)) {
                regression_ = std::move(regression);
                columns_ = std::move(columns);
                model_.feedback.knots = candidate;
                fitted_rates_.assign(series_.size(), 0);
                for (std::size_t c = 0; c < terms.size(); ++c) {
                    add_scaled(fitted_rates_, regression_.coefficients[c], terms[c]);
                }
            }
        }
        store_weights();
    }

    void store_weights() {
        auto coefficient = regression_.coefficients.cbegin();
        for (std::size_t j = 0; j < shapes_.size(); ++j) {
            input_response& input = model_.inputs[j];
            input.delay = shapes_[j].delay;
            input.smoothing = shapes_[j].smoothing;
            input.weights = {};
            for (std::size_t s = 0; s < shapes_[j].stage_count; ++s) {
                input.weights[shapes_[j].first_stage + s] = *coefficient++;
            }
        }
        model_.feedback.values.assign(coefficient, regression_.coefficients.cend());
    }

    /// A Gauss-Newton step for the gain's weights.
    void update_gains() {
        column_list columns = columns_;
        std::vector<double> factors(series_.size());
        for (std::size_t m = 0; m < model_.gain_weights.size(); ++m) {
            for (std::size_t i = 0; i < factors.size(); ++i) {
                factors[i] = model_.get_gain_terms(previous_[i], smooth_rates_[i])[m] / gains_[i];
            }
            columns.push_back(whitener_.whiten(whitener_.integrate_changes(fitted_rates_, factors)));
        }
        const column_regression extended = column_regression::fit(columns, whitener_.whiten(rates_));
        if (is_improvement(extended, regression_)) {
            for (std::size_t m = 0; m < model_.gain_weights.size(); ++m) {
                model_.gain_weights[m] += std::clamp(extended.coefficients[columns_.size() + m], -0.5, 0.5);
            }
            for (std::size_t i = 0; i < gains_.size(); ++i) {
                gains_[i] = model_.get_gain(previous_[i], smooth_rates_[i]);
            }
        }
    }

    /// Sets each input's effect with its standard error, its typical value and its independent share.
    void describe_inputs() {
        column_list values;
        column_list basis(3);
        for (const std::size_t row : whitener_.get_rows()) {
            basis[0].push_back(1);
            basis[1].push_back(previous_[row]);
            basis[2].push_back(previous_[row] * previous_[row]);
        }
        for (std::size_t j = 0; j < shapes_.size(); ++j) {
            values.push_back(whitener_.select_rows(series_.inputs.column(j).to_vector()));
        }
        for (std::size_t j = 0, column = 0; j < shapes_.size(); column += shapes_[j++].stage_count) {
            input_response& input = model_.inputs[j];
            measure_effect(j, column);
            std::vector<double> target;
            for (const std::size_t row : whitener_.get_rows()) {
                target.push_back(series_.inputs(row, j));
            }
            std::ranges::copy(column_regression::fit(basis, target).coefficients, input.typical_value.begin());
            column_list others = values;
            others[j] = whitener_.select_rows(previous_);
            input.independent_share =
                column_regression::fit(others, values[j]).get_square_sum() / static_cast<double>(target.size());
        }
    }

    /// The input's coefficients start at `first_column`. The error is a sandwich estimate over 12 blocks of rows, so
    /// it includes the effect's differences between lots and between parts of a lot.
    void measure_effect(std::size_t index, std::size_t first_column) {
        input_response& input = model_.inputs[index];
        const response_shape& shape = shapes_[index];
        input.sign_ambiguity = shape.ambiguity;
        const auto make_contrast = [&](std::size_t step_count) {
            const response_stages effects =
                compute_step_effects(input.smoothing, model_.get_feedback(0, 1), step_count);
            std::vector<double> contrast(columns_.size());
            for (std::size_t s = 0; s < shape.stage_count; ++s) {
                contrast[first_column + s] = effects[shape.first_stage + s];
            }
            return contrast;
        };
        input.early_effect =
            sum_of_products(make_contrast(input_response::early_effect_steps), regression_.coefficients);
        std::vector<double> contrast = make_contrast(input_response::effect_steps);
        input.effect = sum_of_products(contrast, regression_.coefficients);
        regression_.factor.solve(contrast);
        const std::size_t row_count = regression_.residuals.size();
        std::vector<double> influences(row_count);
        for (std::size_t c = 0; c < columns_.size(); ++c) {
            add_scaled(influences, contrast[c], columns_[c]);
        }
        std::array<double, 12> block_sums{};
        for (std::size_t r = 0; r < row_count; ++r) {
            block_sums[r * block_sums.size() / row_count] += influences[r] * regression_.residuals[r];
        }
        const double plain_variance =
            sum_of_products(influences, influences) * regression_.get_square_sum() / static_cast<double>(row_count);
        input.effect_error = std::sqrt(std::max(sum_of_products(block_sums, block_sums), plain_variance));
    }

    const step_series& series_;
    std::span<const double> outputs_;
    std::vector<double> rates_;
    series_whitener whitener_;
    std::vector<response_shape> shapes_;
    std::vector<double> previous_;     ///< The output in the step before each; held where there is no rate.
    std::vector<double> smooth_rates_; ///< The mean rate of the last 3 steps, on which the gain depends.
    std::vector<double> gains_;
    std::vector<double> fitted_rates_;
    column_list columns_; ///< Of the latest regression: the inputs' stages, then the feedback's knots.
    column_regression regression_;
    rate_model model_;
};

} // namespace boule::inline BOULE_ARCH::detail
