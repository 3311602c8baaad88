#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/models/polynomial/sparse_polynomial.hpp>
#include <boule/stats/metrics.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// output = link(index(inputs)), where both are polynomials.
class single_index_model {
public:
    single_index_model(polynomial_model index, polynomial_model link, fit_summary summary)
        : index_(std::move(index)), link_(std::move(link)), summary_(std::move(summary)) {
        require<invalid_state>(link_.inputs() == 1, "the link has ", link_.inputs(), " inputs; expected 1");
    }

    [[nodiscard]] std::size_t inputs() const { return index_.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return std::max(index_.scratch_size(), link_.scratch_size()); }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        const double index = index_.predict(row, scratch);
        return link_.predict({&index, 1}, scratch);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }
    [[nodiscard]] fit_summary summary() const { return summary_; }

    [[nodiscard]] static std::string kind() { return "single_index"; }

    template <class = void>
    [[nodiscard]] state save() const {
        return state().set("index", index_.save()).set("link", link_.save()).set("summary", summary_.save());
    }

    template <class = void>
    [[nodiscard]] static single_index_model load(const state_reader& in) {
        return {polynomial_model::load(in["index"]), polynomial_model::load(in["link"]),
                fit_summary::load(in["summary"])};
    }

private:
    polynomial_model index_;
    polynomial_model link_;
    fit_summary summary_;
};

struct single_index_options {
    std::size_t index_degree = 3; ///< Of each input's part of the index. 1 gives a weighted sum of the inputs.
    std::size_t link_degree = 4;
    std::size_t iterations = 15; ///< At most; each refits the index and then the link.
    std::size_t max_rows = 2000; ///< A larger table is sampled.

    void fields(auto& field) {
        field("index_degree", index_degree, at_least(1).at_most(detail::legendre_basis::max_degree));
        field("link_degree", link_degree, at_least(1).at_most(detail::legendre_basis::max_degree));
        field("iterations", iterations, at_least(1).at_most(1e4));
        field("max_rows", max_rows, at_least(2));
    }
};

/// A curve through one sum of the inputs' effects, such as a saturation or a steep rise. The index is refitted by
/// Gauss-Newton steps through the link's slope (local scoring: Hastie and Tibshirani, 1990).
class single_index {
public:
    /// Throws invalid_option for a field outside its bounds.
    explicit single_index(single_index_options options = {}) : options_(validated(options)) {}

    template <class = void>
    [[nodiscard]] single_index_model fit(dataset_view data, const fit_context& context = {}) const {
        check_dataset(data);
        check_no_categories(data, "single_index");
        const dataset rows = sample_rows(data, options_.max_rows, context.seed);
        const sparse_polynomial index_regressor(
            {.degree = options_.index_degree, .interaction_degree = 1, .max_rows = options_.max_rows});
        const sparse_polynomial link_regressor(
            {.degree = options_.link_degree, .extrapolation = 1, .max_rows = options_.max_rows});
        dataset linearized = rows;
        const warp symmetric = warp::symmetrising(rows.outputs, rows.weights); // a first guess of the inverse link
        std::ranges::transform(rows.outputs, linearized.outputs.begin(), [&](double y) { return symmetric.apply(y); });
        std::optional<std::pair<polynomial_model, polynomial_model>> best;
        fit_summary summary{.method = "single index", .stop = stop_reason::budget};
        for (double min_error = infinity; summary.iterations < options_.iterations; ++summary.iterations) {
            polynomial_model index = index_regressor.fit(linearized, context);
            dataset indexed{matrix(rows.rows(), 1), rows.outputs, rows.weights};
            std::ranges::copy(index.predict(rows.inputs), indexed.inputs.values().begin());
            polynomial_model link = link_regressor.fit(indexed, context);
            const std::optional<double> error = linearize(link, indexed, linearized);
            const bool has_improved = error && *error < 0.99 * min_error;
            if (!best || (error && *error < min_error)) {
                best.emplace(std::move(index), std::move(link));
                min_error = error.value_or(0);
            }
            if (!has_improved) {
                summary.stop = stop_reason::converged;
                break;
            }
        }
        return {std::move(best.value().first), std::move(best.value().second), std::move(summary)};
    }

    /// Empty: fit learns all that a search would.
    [[nodiscard]] static search_space space() { return {}; }
    [[nodiscard]] single_index with(const settings& changes) const {
        return single_index(with_fields(options_, changes));
    }

private:
    /// Sets the outputs and weights of `linearized` for the next step of the index. Returns the link's RMSE, or
    /// nothing if the link is flat.
    [[nodiscard]] static std::optional<double> linearize(const polynomial_model& link, const dataset& indexed,
                                                         dataset& linearized) {
        constexpr double step = 1e-4; // the index has a spread of about 1
        predictor<polynomial_model> evaluate(link);
        error_sum errors;
        std::vector<std::pair<double, double>> slopes_and_residuals;
        error_sum slopes;
        for (std::size_t i = 0; i < indexed.rows(); ++i) {
            const double value = evaluate(indexed.inputs.row(i));
            const double slope = (evaluate(std::array{indexed.inputs(i, 0) + step}) - value) / step;
            slopes_and_residuals.emplace_back(slope, indexed.outputs[i] - value);
            errors.add(indexed.outputs[i] - value, indexed.view().weight(i));
            slopes.add(slope);
        }
        if (!(slopes.rmse() > 0)) {
            return std::nullopt;
        }
        linearized.weights.resize(indexed.rows());
        for (std::size_t i = 0; i < indexed.rows(); ++i) {
            const auto [slope, residual] = slopes_and_residuals[i];
            const double curvature = std::pow(slope / slopes.rmse(), 2) + 1e-4; // damped where the link is flat
            linearized.outputs[i] =
                indexed.inputs(i, 0) + (slope / slopes.rmse() * residual / slopes.rmse() / curvature);
            linearized.weights[i] = indexed.view().weight(i) * curvature;
        }
        return errors.rmse();
    }

    single_index_options options_;
};

} // namespace boule::inline BOULE_ARCH
