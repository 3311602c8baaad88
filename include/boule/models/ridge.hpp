#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/detail/normal_equations.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/stats/folds.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Settings of ridge regression, which minimises  sum w (y - b - c . x)^2 + penalty |c|^2  on standardised columns,
/// with weights of mean 1.
struct ridge_options {
    std::optional<double> penalty{}; ///< Chosen by cross-validation if absent.
    std::size_t folds = 10;

    void fields(auto& field) {
        field("penalty", penalty, at_least(0));
        field("folds", folds, at_least(2));
    }
};

/// output = level + sum of coefficient (input - centre).
class ridge_model {
public:
    ridge_model(double level, std::vector<double> centres, std::vector<double> coefficients, fit_summary summary,
                std::optional<double> penalty = {})
        : level_(level), centres_(std::move(centres)), coefficients_(std::move(coefficients)),
          summary_(std::move(summary)), penalty_(penalty) {}

    /// In the units of the output and of each input.
    [[nodiscard]] const std::vector<double>& coefficients() const { return coefficients_; }
    [[nodiscard]] double intercept() const { return level_ - sum_of_products(coefficients_, centres_); }
    /// The penalty that ridge::fit used. It is not saved, so it is empty in a loaded model.
    [[nodiscard]] std::optional<double> get_penalty() const { return penalty_; }

    [[nodiscard]] std::size_t inputs() const { return centres_.size(); }
    [[nodiscard]] std::size_t scratch_size() const { return inputs(); }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        std::ranges::copy(row, scratch.begin());
        add_scaled(scratch.first(inputs()), -1, centres_);
        return level_ + sum_of_products(coefficients_, scratch);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }
    [[nodiscard]] fit_summary summary() const { return summary_; }

    [[nodiscard]] static std::string kind() { return "ridge"; }
    [[nodiscard]] state save() const {
        state out;
        out.set("level", level_).set("centres", centres_).set("coefficients", coefficients_);
        return out.set("summary", summary_.save());
    }
    [[nodiscard]] static ridge_model load(const state_reader& in) {
        const std::vector<double> centres = in["centres"].numbers();
        return {in["level"].number(), centres, in["coefficients"].numbers(centres.size()),
                fit_summary::load(in["summary"])};
    }

private:
    double level_;
    std::vector<double> centres_;
    std::vector<double> coefficients_;
    fit_summary summary_;
    std::optional<double> penalty_;
};

/// Linear least squares with a penalty on the coefficients. One pass over the rows serves every fold and penalty.
class ridge {
public:
    explicit ridge(ridge_options options = {}) : options_(validated(options)) {}

    template <class = void>
    [[nodiscard]] ridge_model fit(dataset_view data, const fit_context& context = {}) const {
        check_dataset(data);
        check_no_categories(data, "ridge");
        const data_scaling scaling = data_scaling::of(data);
        fit_summary summary{.method = "ridge"};
        const auto [solution, penalty] = data.columns() > data.rows() ? solve_wide(data, scaling, context, summary)
                                                                      : solve(data, scaling, context, summary);
        std::vector<double> centres;
        std::vector<double> coefficients;
        for (const scale& column : scaling.inputs.scales()) {
            coefficients.push_back(
                column.constant() ? 0 : solution[centres.size()] * scaling.output.spread / column.spread);
            centres.push_back(column.centre);
        }
        return {scaling.output.invert(solution.back()), std::move(centres), std::move(coefficients), std::move(summary),
                penalty};
    }

    /// Empty: fit chooses the penalty faster than a search could.
    [[nodiscard]] static search_space space() { return {}; }
    [[nodiscard]] ridge with(const settings& changes) const { return ridge(with_fields(options_, changes)); }

private:
    struct penalised_solution {
        std::vector<double> values; ///< The standardised coefficients, then the intercept.
        double penalty;
    };

    template <class = void>
    [[nodiscard]] penalised_solution solve(dataset_view data, const data_scaling& scaling, const fit_context& context,
                                           fit_summary& summary) const {
        const bool is_choosing = !options_.penalty && holdout_units(data).size() >= 2;
        const std::vector<fold> folds =
            is_choosing ? k_fold{options_.folds}.split(data, context.seed) : std::vector<fold>{};
        const std::vector<double> weights = relative_weights(data);
        const auto sum_rows = [&](const std::vector<std::size_t>& rows) {
            detail::normal_equations sums(data.columns());
            sums.add_rows(rows.size(), [&](std::size_t i, std::span<double> inputs) {
                const vector_view values = data.inputs.row(rows[i]);
                for (std::size_t j = 0; j < inputs.size(); ++j) {
                    inputs[j] = scaling.inputs.scales()[j].apply(values[j]);
                }
                return std::pair(scaling.output.apply(data.outputs[rows[i]]), weights[rows[i]]);
            });
            return sums;
        };
        std::vector<std::size_t> untested_rows;
        for (std::size_t i = 0; i < data.rows(); ++i) {
            if (!is_choosing || !data.scored(i)) {
                untested_rows.push_back(i);
            }
        }
        // The sums of each fold's test rows, then those of the rows that no fold tests.
        std::vector<detail::normal_equations> sums(folds.size() + 1, detail::normal_equations(0));
        context.for_each("ridge", sums.size(),
                         [&](std::size_t k) { sums[k] = sum_rows(k < folds.size() ? folds[k].test : untested_rows); });
        detail::normal_equations whole(data.columns());
        for (const detail::normal_equations& part : sums) {
            whole.add(1, part);
        }
        const auto sum_training_rows = [&](std::size_t k) {
            detail::normal_equations rest = whole;
            rest.add(-1, sums[k]);
            if (const std::vector<std::size_t> excluded = get_excluded_rows(folds[k], data.rows()); !excluded.empty()) {
                rest.add(-1, sum_rows(excluded));
            }
            return rest;
        };
        if (!is_choosing && !options_.penalty) {
            summary.notes.emplace_back("Nothing can be held out of one row or group, so the penalty is 1.");
        }
        const double penalty = is_choosing
                                   ? best_penalty(sum_training_rows, std::span(sums).first(folds.size()), data, context)
                                   : options_.penalty.value_or(1);
        summary.details.set({"penalty", penalty});
        return {whole.solve(penalty), penalty};
    }

    /// With X X^T = U^T U, the rows of U^T have the same products as those of X, so they give the same fit.
    template <class = void>
    [[nodiscard]] penalised_solution solve_wide(dataset_view data, const data_scaling& scaling,
                                                const fit_context& context, fit_summary& summary) const {
        const std::size_t rows = data.rows();
        const padded_matrix columns = padded_matrix::transposed(map_rows(scaling.inputs, data.inputs));
        padded_matrix products(rows, rows);
        add_gram(products, columns);
        for (std::size_t i = 0; i < rows; ++i) {
            products(i, i) += 1e-9 * static_cast<double>(data.columns()); // centred rows are linearly dependent
        }
        const cholesky factor = cholesky::with_jitter(products);
        matrix reduced(rows, rows);
        for (std::size_t i = 0; i < rows; ++i) {
            for (std::size_t k = 0; k <= i; ++k) {
                reduced(i, k) = factor(k, i);
            }
        }
        data.inputs = reduced;
        data.names = {};
        data.schema = {};
        auto [dual, penalty] = solve(data, {column_scaling::identity(rows), scaling.output}, context, summary);
        factor.backward(dual);
        std::vector<double> solution(columns.rows() + 1, dual.back());
        for (std::size_t j = 0; j < columns.rows(); ++j) {
            solution[j] = sum_of_products(std::span(dual).first(rows), columns.row(j));
        }
        return {std::move(solution), penalty};
    }

    /// Tries 1e3 down to 1e-8 times the number of rows, two to a decade. A tie goes to the larger penalty.
    template <std::invocable<std::size_t> SumTrainingRows>
    [[nodiscard]] static double best_penalty(const SumTrainingRows& sum_training_rows,
                                             std::span<const detail::normal_equations> folds, dataset_view data,
                                             const fit_context& context) {
        constexpr std::size_t steps = 23;
        const auto penalty = [rows = static_cast<double>(data.rows())](std::size_t step) {
            return rows * std::pow(10.0, 3 - (static_cast<double>(step) / 2));
        };
        matrix errors(folds.size(), steps);
        context.for_each(folds.size(), [&](std::size_t k) {
            const detail::normal_equations rest = sum_training_rows(k);
            for (std::size_t step = 0; step < steps; ++step) {
                errors(k, step) = folds[k].squared_error(rest.solve(penalty(step)));
            }
        });
        for (std::size_t k = 1; k < folds.size(); ++k) {
            add_scaled(errors.row(0), 1, errors.row(k));
        }
        std::size_t best = 0;
        for (std::size_t step = 1; step < steps; ++step) {
            best = errors(0, step) < errors(0, best) * (1 - 1e-9) ? step : best;
        }
        return penalty(best);
    }

    ridge_options options_;
};

} // namespace boule::inline BOULE_ARCH
