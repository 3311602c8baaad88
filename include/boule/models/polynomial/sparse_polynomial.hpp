#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/models/polynomial/detail/term_selection.hpp>
#include <boule/models/polynomial/model.hpp>
#include <boule/models/polynomial/options.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Regression on the few products of Legendre polynomials that the rows support, chosen by sparse Bayesian learning.
class sparse_polynomial {
public:
    /// Throws invalid_option for a field outside its bounds.
    explicit sparse_polynomial(sparse_polynomial_options options = {}) : options_(validated(options)) {}

    template <class = void>
    [[nodiscard]] polynomial_model fit(dataset_view data, const fit_context& context = {}) const {
        check_dataset(data);
        check_no_categories(data, "sparse_polynomial");
        dataset rows = sample_rows(data, options_.max_rows, context.seed);
        detail::legendre_basis basis{.degree = options_.degree, .linear_from = 1 + options_.extrapolation};
        std::vector<std::size_t> max_orders;
        for (std::size_t j = 0; j < rows.columns(); ++j) {
            const std::vector<double> values = rows.view().inputs.column(j).to_vector();
            const auto [low, high] = std::ranges::minmax(values);
            const warp& input =
                basis.warps.emplace_back(options_.logarithms && low > 0 ? make_logarithm(values) : warp::of(values, 0));
            basis.ranges.push_back(
                {(input.apply(high) + input.apply(low)) / 2, (input.apply(high) - input.apply(low)) / 2});
            max_orders.push_back(input.constant() ? 0 : find_max_order(values));
        }
        const warp output = make_output_warp(rows);
        rows.weights = relative_weights(rows);
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            // The power 0 would suit errors in proportion to the output, and 2 errors of one size.
            rows.weights[i] /=
                output.bend() == 0 || output.constant() ? 1 : std::pow(output.get_slope(rows.outputs[i]), 1.3);
            rows.outputs[i] = output.apply(rows.outputs[i]);
        }
        rows.weights = relative_weights(rows);
        const auto [low, high] = std::ranges::minmax(rows.outputs);
        const double margin = 2 * options_.extrapolation * (high - low);
        return detail::term_selection<>(rows, basis, std::move(max_orders), options_, context)
            .make_model({.transform = output, .low = low - margin, .high = high + margin},
                        options_.logarithms ? "power law" : "polynomial");
    }

    /// Empty: fit learns all that a search would.
    [[nodiscard]] static search_space space() { return {}; }
    [[nodiscard]] sparse_polynomial with(const settings& changes) const {
        return sparse_polynomial(with_fields(options_, changes));
    }

private:
    /// One less than the number of distinct values, as far as `degree` allows.
    [[nodiscard]] std::size_t find_max_order(const std::vector<double>& values) const {
        std::vector<double> distinct;
        for (std::size_t i = 0; i < values.size() && distinct.size() <= options_.degree; ++i) {
            if (!std::ranges::contains(distinct, values[i])) {
                distinct.push_back(values[i]);
            }
        }
        return distinct.size() - 1;
    }

    /// The standardised logarithm of positive values. A warp is straight beyond its range, so that is widened by up to
    /// half on each side, as far as the greatest bend allows.
    [[nodiscard]] static warp make_logarithm(std::vector<double> values) {
        const auto [low, high] = std::ranges::minmax(values);
        const double width = std::log(high / low);
        const double margin = std::clamp((warp::max_bend - width) / 2, 0.0, width / 2);
        std::vector<double> weights(values.size(), 1.0);
        values.insert(values.end(), {low / std::exp(margin), high * std::exp(margin)});
        weights.resize(values.size());
        return warp::of(values, width + (2 * margin), weights);
    }

    /// An output that is not positive has no logarithm, and gets the warp that removes its skew.
    [[nodiscard]] warp make_output_warp(const dataset& rows) const {
        if (!options_.logarithms) {
            return warp::of(rows.outputs, 0, rows.weights);
        }
        return std::ranges::min(rows.outputs) > 0 ? make_logarithm(rows.outputs) : warp::symmetrising(rows.outputs);
    }

    sparse_polynomial_options options_;
};

} // namespace boule::inline BOULE_ARCH
