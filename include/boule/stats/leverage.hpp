#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/inference/intervals.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How thin the data is at a row: the variance there of a small Bayesian linear model, over that of its noise. The
/// model has at most one term for every two rows, so it holds moments of the rows and not the rows.
class leverage_model {
public:
    static constexpr std::size_t max_term_count = 64;

    /// Has no terms: the leverage is 0 everywhere.
    leverage_model() = default;

    /// Chooses the terms; call condition_on next. `effects` has, for each input, the variance that it gives the output
    /// over the variance of the noise. An input whose effect is 0 is ignored.
    template <class = void>
    leverage_model(dataset_view data, std::span<const double> effects) : scaling_(column_scaling::of(data.inputs)) {
        std::vector<std::size_t> numeric;
        for (std::size_t j = 0; j < data.columns(); ++j) {
            for (std::size_t level = 0; level < data.get_level_count(j); ++level) {
                terms_.push_back({term_kind::level, j, level, std::sqrt(effects[j] / 2)});
            }
            if (data.get_level_count(j) == 0 && !scaling_.scales()[j].constant()) {
                numeric.push_back(j);
            }
        }
        std::stable_sort(numeric.begin(), numeric.end(), [&](auto a, auto b) { return effects[a] > effects[b]; });
        numeric.resize(std::min(numeric.size(), max_term_count));
        for (std::size_t a = 0; a < numeric.size(); ++a) {
            const std::size_t j = numeric[a];
            terms_.push_back({term_kind::linear, j, j, std::sqrt(effects[j])});
            for (std::size_t b = 0; b <= a; ++b) {
                terms_.push_back({term_kind::product, j, numeric[b],
                                  (a == b ? 0.25 : 0.2) * std::pow(effects[j] * effects[numeric[b]], 0.25)});
            }
            for (std::size_t bump = 0; bump < 4; ++bump) {
                terms_.push_back({term_kind::bump, j, bump, 0.1 * std::sqrt(effects[j])});
            }
        }
        std::erase_if(terms_, [](const term& next) { return next.deviation == 0; });
        std::stable_sort(terms_.begin(), terms_.end(),
                         [](const term& a, const term& b) { return a.deviation > b.deviation; });
        terms_.resize(std::min({terms_.size(), max_term_count - 1, data.rows() / 2}));
        terms_.push_back({term_kind::constant, 0, 0, 100});
    }

    /// The same terms, given the rows of `inputs` at `indices`.
    template <class = void>
    [[nodiscard]] leverage_model condition_on(matrix_view inputs, std::span<const std::size_t> indices) const {
        const std::size_t size = terms_.size();
        padded_matrix design(indices.size(), size);
        for (std::size_t i = 0; i < indices.size(); ++i) {
            evaluate_terms(inputs.row(indices[i]), design.row(i));
        }
        padded_matrix precision(size, size);
        add_gram(precision, design);
        for (std::size_t k = 0; k < size; ++k) {
            precision(k, k) += 1;
        }
        const padded_matrix covariance = cholesky::with_jitter(precision).inverse();
        leverage_model result = *this;
        result.covariance_.clear();
        for (std::size_t k = 0; k < size; ++k) {
            result.covariance_.append_range(covariance.row(k).subspan(k, size - k));
        }
        return result;
    }

    /// A missing input counts as its mean. Allocates nothing.
    [[nodiscard]] double get_leverage(vector_view row) const {
        std::array<double, max_term_count> values{};
        evaluate_terms(row, values);
        double total = 0;
        std::span<const double> upper = covariance_;
        for (std::size_t k = 0; k < terms_.size(); ++k) {
            const std::size_t width = terms_.size() - k;
            const double sum = sum_of_products(upper.first(width), std::span(values).subspan(k));
            total += values[k] * ((2 * sum) - (upper[0] * values[k]));
            upper = upper.subspan(width);
        }
        return std::max(total, 0.0);
    }

    /// The input of the term that is largest at this row, the constant apart.
    [[nodiscard]] std::size_t get_dominant_input(vector_view row) const {
        std::array<double, max_term_count> values{};
        evaluate_terms(row, values);
        std::size_t best = 0;
        for (std::size_t k = 1; k + 1 < terms_.size(); ++k) {
            best = std::abs(values[k]) > std::abs(values[best]) ? k : best;
        }
        return terms_.empty() ? 0 : terms_[best].input;
    }

    template <class = void>
    [[nodiscard]] state save() const {
        std::vector<state> terms;
        for (const term& next : terms_) {
            terms.push_back(state()
                                .set("type", std::to_underlying(next.kind))
                                .set("input", next.input)
                                .set("argument", next.argument)
                                .set("deviation", next.deviation));
        }
        return state().set("scaling", scaling_.save()).set("terms", terms).set("covariance", covariance_);
    }

    template <class = void>
    [[nodiscard]] static leverage_model load(const state_reader& in, std::size_t input_count) {
        leverage_model loaded;
        loaded.scaling_ = column_scaling::load(in["scaling"]);
        for (const state_reader& next : in["terms"].items()) {
            const auto kind = static_cast<term_kind>(next["type"].count(std::to_underlying(term_kind::level)));
            loaded.terms_.push_back({kind, next["input"].count(input_count - 1),
                                     next["argument"].count(kind == term_kind::product ? input_count - 1 : SIZE_MAX),
                                     next["deviation"].number()});
        }
        const std::size_t size = loaded.terms_.size();
        in.check(size <= max_term_count && (size == 0 || loaded.scaling_.inputs() == input_count), size, " terms of ",
                 loaded.scaling_.inputs(), " inputs do not fit a model of ", input_count, " inputs");
        loaded.covariance_ = in["covariance"].numbers(size * (size + 1) / 2);
        return loaded;
    }

private:
    using term_kind = inference::leverage_term_kind;

    struct term {
        term_kind kind = term_kind::constant;
        std::size_t input = 0;
        std::size_t argument = 0; ///< The other input of a product, or the index of a bump or a level.
        double deviation = 0;     ///< Of the prior on its coefficient.
    };

    void evaluate_terms(vector_view row, std::span<double> values) const {
        const auto standardize_input = [&](std::size_t j) { return scaling_.scales()[j].apply(row[j]); };
        for (std::size_t k = 0; k < terms_.size(); ++k) {
            const auto& [kind, input, argument, deviation] = terms_[k];
            values[k] =
                deviation * inference::evaluate_leverage_term<double>(kind, input, argument, row, standardize_input);
        }
    }

    column_scaling scaling_;
    std::vector<term> terms_;
    std::vector<double> covariance_; ///< Of the coefficients: its upper triangle, row by row.
};

} // namespace boule::inline BOULE_ARCH
