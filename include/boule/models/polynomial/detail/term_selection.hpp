#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/models/polynomial/detail/relevance_regression.hpp>
#include <boule/models/polynomial/model.hpp>
#include <boule/models/polynomial/options.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Chooses a polynomial's terms and finds their coefficients. Where the possible terms are too many to fit at once,
/// each round adds those that correlate most with the residuals to the ones that the last round kept.
template <class = void>
class term_selection {
public:
    /// `rows` hold the warped outputs and weights of mean 1. `max_orders` has each input's highest useful order.
    term_selection(const dataset& rows, const legendre_basis& basis, std::vector<std::size_t> max_orders,
                   const sparse_polynomial_options& options, const fit_context& context)
        : basis_(&basis), max_orders_(std::move(max_orders)), values_(basis.size(), rows.rows()), roots_(rows.weights) {
        std::vector<double> row_values(basis.size());
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            basis.evaluate(rows.inputs.row(i), row_values);
            for (std::size_t k = 0; k < row_values.size(); ++k) {
                values_(k, i) = row_values[k];
            }
            roots_[i] = std::sqrt(roots_[i]);
        }
        outputs_ = rows.outputs;
        output_mean_ = center_column(outputs_);
        residuals_ = outputs_;
        add_single_terms();
        constexpr std::size_t max_interacting_count = 40;
        const bool is_wide = max_orders_.size() > max_interacting_count;
        if (is_wide || count_interactions(options) + candidates_.size() > options.max_terms) {
            fit_round(options.max_terms, context);
        }
        add_interactions(rank_inputs(max_interacting_count), options);
        const std::size_t round_count = candidates_.size() > options.max_terms ? 2 : 1;
        for (std::size_t round = 0; round < round_count; ++round) {
            fit_round(options.max_terms, context);
        }
    }

    [[nodiscard]] polynomial_model make_model(polynomial_output output, std::string method) && {
        std::vector<polynomial_term> terms;
        for (const std::size_t index : active_) {
            terms.push_back(candidates_[index].term);
        }
        terms.push_back({});
        coefficients_.push_back(intercept_);
        output.noise_variance = noise_variance_;
        summary_.method = std::move(method);
        summary_.details = {{"terms", terms.size()}, {"noise_share", noise_variance_}};
        return {*basis_, std::move(terms), std::move(coefficients_), output, std::move(summary_)};
    }

private:
    struct candidate {
        polynomial_term term;
        feature_prior prior;
    };
    using factor = std::pair<std::size_t, std::size_t>; ///< An input and its order.

    /// Terms with the same orders form a family. Each order lowers the variance that a term starts from.
    void add_term(std::initializer_list<factor> factors) {
        candidate next{};
        polynomial_term orders{};
        for (const auto& [input, order] : factors) {
            if (order > max_orders_[input]) {
                return;
            }
            next.term[next.prior.inputs.size()] = basis_->get_index(input, order);
            orders[next.prior.inputs.size()] = order;
            next.prior.inputs.push_back(input);
            next.prior.variance *= std::pow(0.15, static_cast<double>(order)) / static_cast<double>(max_orders_.size());
        }
        std::sort(orders.begin(), orders.end());
        next.prior.family = families_.try_emplace(orders, families_.size()).first->second;
        family_sizes_.resize(families_.size());
        ++family_sizes_[next.prior.family];
        candidates_.push_back(std::move(next));
    }

    void add_single_terms() {
        for (std::size_t j = 0; j < max_orders_.size(); ++j) {
            for (std::size_t order = 1; order <= basis_->degree; ++order) {
                add_term({{j, order}});
            }
        }
    }

    /// An upper bound.
    [[nodiscard]] std::size_t count_interactions(const sparse_polynomial_options& options) const {
        const std::size_t degree = options.interaction_degree;
        const std::size_t pair_count = max_orders_.size() * (max_orders_.size() - 1) / 2;
        return (pair_count * degree * (degree - 1) / 2) + (degree >= 3 ? pair_count * (max_orders_.size() - 2) / 3 : 0);
    }

    void add_interactions(std::span<const std::size_t> inputs, const sparse_polynomial_options& options) {
        constexpr std::size_t max_triple_input_count = 16;
        const std::size_t degree = options.interaction_degree;
        for (std::size_t a = 0; a < inputs.size(); ++a) {
            for (std::size_t b = 0; b < a; ++b) {
                for (std::size_t first = 1; first < degree; ++first) {
                    for (std::size_t second = 1; first + second <= degree; ++second) {
                        add_term({{inputs[a], first}, {inputs[b], second}});
                    }
                }
                for (std::size_t c = 0; c < b && degree >= 3 && a < max_triple_input_count; ++c) {
                    add_term({{inputs[a], 1}, {inputs[b], 1}, {inputs[c], 1}});
                }
            }
        }
    }

    /// The indices of the `count` largest scores, the largest first.
    [[nodiscard]] static std::vector<std::size_t> find_largest(std::span<const double> scores, std::size_t count) {
        std::vector<std::size_t> order(scores.size());
        std::iota(order.begin(), order.end(), std::size_t{0});
        std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return scores[a] > scores[b]; });
        order.resize(std::min(count, order.size()));
        return order;
    }

    /// By the variance of their terms so far.
    [[nodiscard]] std::vector<std::size_t> rank_inputs(std::size_t count) const {
        std::vector<double> variances(max_orders_.size());
        for (std::size_t k = 0; k < active_.size(); ++k) {
            variances[candidates_[active_[k]].prior.inputs[0]] += coefficients_[k] * coefficients_[k];
        }
        return find_largest(variances, count);
    }

    /// Subtracts the weighted mean, which it returns, and multiplies by the roots of the weights.
    double center_column(std::span<double> column) const {
        for (std::size_t i = 0; i < column.size(); ++i) {
            column[i] *= roots_[i];
        }
        const double mean = sum_of_products(column, roots_) / static_cast<double>(column.size());
        add_scaled(column, -mean, roots_);
        return mean;
    }

    /// Writes the term's centred column, and returns its mean.
    double fill_column(const polynomial_term& term, std::span<double> column) const {
        for (std::size_t i = 0; i < column.size(); ++i) {
            column[i] = values_(term[0], i) * values_(term[1], i) * values_(term[2], i);
        }
        return center_column(column);
    }

    [[nodiscard]] std::vector<std::size_t> screen_candidates(std::size_t count) const {
        std::vector<double> scores(candidates_.size());
        std::vector<double> column(residuals_.size());
        for (std::size_t c = 0; c < scores.size() && scores.size() > count; ++c) {
            fill_column(candidates_[c].term, column);
            const double variance = sum_of_products(column, residuals_) / (sum_of_products(column, column) + 1e-9);
            scores[c] = variance * sum_of_products(column, residuals_) * std::pow(candidates_[c].prior.variance, 0.1);
        }
        for (const std::size_t index : active_) {
            scores[index] = infinity;
        }
        return find_largest(scores, count);
    }

    void fit_round(std::size_t max_term_count, const fit_context& context) {
        const std::vector<std::size_t> chosen = screen_candidates(max_term_count);
        const std::size_t row_count = outputs_.size();
        padded_matrix columns(chosen.size() + 1, row_count);
        std::vector<feature_prior> priors;
        for (const std::size_t index : chosen) {
            fill_column(candidates_[index].term, columns.row(priors.size()).first(row_count));
            priors.push_back(candidates_[index].prior);
            priors.back().family_size = family_sizes_[priors.back().family];
        }
        std::ranges::copy(outputs_, columns.row(chosen.size()).begin());
        const relevance_regression<> fitted(std::move(columns), std::move(priors), context);
        active_.clear();
        coefficients_.clear();
        intercept_ = output_mean_;
        residuals_ = outputs_;
        std::vector<double> column(row_count);
        for (const std::size_t index : fitted.get_active()) {
            const double coefficient = fitted.get_coefficient(active_.size());
            intercept_ -= coefficient * fill_column(candidates_[active_.emplace_back(chosen[index])].term, column);
            add_scaled(residuals_, -coefficient, column);
            coefficients_.push_back(coefficient);
        }
        noise_variance_ = fitted.get_noise_variance();
        summary_ = fitted.get_summary();
    }

    const legendre_basis* basis_;
    std::vector<std::size_t> max_orders_;
    padded_matrix values_;        ///< A row for each function of the basis.
    std::vector<double> roots_;   ///< Of the weights.
    std::vector<double> outputs_; ///< Centred and weighted, as the residuals are.
    std::vector<double> residuals_;
    double output_mean_ = 0;
    std::vector<candidate> candidates_;
    std::map<polynomial_term, std::size_t> families_; ///< By their sorted orders.
    std::vector<double> family_sizes_;
    std::vector<std::size_t> active_; ///< Indices of candidates.
    std::vector<double> coefficients_;
    double intercept_ = 0;
    double noise_variance_ = 1;
    fit_summary summary_;
};

} // namespace boule::inline BOULE_ARCH::detail
