#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/metric.hpp>
#include <boule/core/random.hpp>
#include <boule/numerics/nnls.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Learns weights that are non-negative and sum to 1 from members' out-of-fold errors. The best weights for a few
/// dozen rows are mostly noise, so it averages the best weights for many reweightings of the rows or groups (Rubin's
/// Bayesian bootstrap): members that the rows cannot tell apart then share the weight. The best weights are exact for
/// squared error, and for any other metric the best of a fixed set of candidates.
class blend_weights {
public:
    /// `errors` has a row for each row of the data, and a column for each member. `caution` and `is_robust` are as in
    /// blend_options.
    blend_weights(dataset_view data, std::span<const fold> folds, const matrix& errors, const any_metric& metric,
                  double caution, bool is_robust, std::uint64_t seed)
        : member_count_(errors.columns()), seed_(seed), is_squared_(metric.is_squared_error()),
          is_robust_(is_robust && is_squared_) {
        if (!is_squared_) {
            draw_candidates();
        }
        if (is_robust_) {
            huber_threshold_ = 3 * get_min_absolute_error(data, folds, errors);
        }
        constexpr std::size_t max_block_count = 32; // in a fold; units beyond these share a block
        for (std::size_t k = 0; k < folds.size(); ++k) {
            const std::vector<std::size_t>& test = folds[k].test;
            const std::vector<std::vector<std::size_t>> units = holdout_units(select_rows(data, test));
            unit_count_ += static_cast<double>(units.size());
            const std::size_t first = blocks_.size();
            blocks_.resize(first + std::min(units.size(), max_block_count), {k, make_zero_sums()});
            for (std::size_t u = 0; u < units.size(); ++u) {
                for (const std::size_t i : units[u]) {
                    add_row(blocks_[first + (u % max_block_count)].sums, errors.row(test[i]), data.outputs[test[i]],
                            data.weight(test[i]), metric);
                }
            }
        }
        merit_power_ = is_robust_ ? std::max(4.2 * std::pow(unit_count_ / 30, 0.4), 3.0) : is_squared_ ? 3 : 6;
        best_share_ = caution > 0 ? unit_count_ / (unit_count_ + caution) : 1;
    }

    /// From the errors in all folds but one; pass the number of folds to leave none out.
    [[nodiscard]] std::vector<double> get_weights(std::size_t excluded_fold) const {
        constexpr std::size_t draw_count = 100;
        // A member with less is not worth its time in every prediction.
        const double min_share = is_robust_ ? 0.03 : 0.02;
        random_engine random(derive_seed(seed_, excluded_fold));
        std::vector<double> weights(member_count_);
        add_scaled(weights, 1 - best_share_, get_merit_weights(sum_blocks(excluded_fold, [] { return 1.0; })));
        for (std::size_t draw = 0; draw < draw_count; ++draw) {
            add_scaled(weights, best_share_ / draw_count,
                       get_best_weights(sum_blocks(excluded_fold, [&] { return -std::log(1 - random.uniform()); })));
        }
        const double threshold = std::min(min_share, std::ranges::max(weights));
        std::ranges::replace_if(weights, [threshold](double weight) { return weight < threshold; }, 0.0);
        return normalize(std::move(weights));
    }

    /// For squared error: the members that have weight, or whose RMSE is within about three standard errors of the
    /// best.
    [[nodiscard]] std::vector<std::size_t> find_competitive_members() const {
        const std::vector<double> weights = get_weights(SIZE_MAX);
        const std::vector<double> losses = get_member_losses(sum_blocks(SIZE_MAX, [] { return 1.0; }), false);
        const double max_loss = std::ranges::min(losses) * std::exp(5 / std::sqrt(unit_count_));
        return find_indices(member_count_, [&](std::size_t m) { return weights[m] > 0 || losses[m] <= max_loss; });
    }

private:
    struct block {
        std::size_t fold = 0;
        /// Weighted sums over the block's rows: of error error^T and last of |error| for squared error, else of each
        /// candidate's loss.
        matrix sums{};
    };

    /// The least of the members' mean absolute errors; infinite if that is 0.
    [[nodiscard]] static double get_min_absolute_error(dataset_view data, std::span<const fold> folds,
                                                       const matrix& errors) {
        double min_error = infinity;
        for (std::size_t m = 0; m < errors.columns(); ++m) {
            error_sum sum;
            for (const fold& rows : folds) {
                for (const std::size_t i : rows.test) {
                    sum.add(errors(i, m), data.weight(i));
                }
            }
            min_error = std::fmin(min_error, sum.mae());
        }
        return min_error > 0 ? min_error : infinity;
    }

    template <std::invocable GetBlockWeight>
    [[nodiscard]] matrix sum_blocks(std::size_t excluded_fold, const GetBlockWeight& get_block_weight) const {
        matrix sums = make_zero_sums();
        for (const block& part : blocks_) {
            add_scaled(sums.values(), part.fold == excluded_fold ? 0 : get_block_weight(), part.sums.values());
        }
        return sums;
    }

    /// Each member alone, then points of the simplex that favour its faces. They do not depend on the data.
    void draw_candidates() {
        random_engine random(seed_);
        for (std::size_t c = 0; c < member_count_ + 256; ++c) {
            std::vector<double> weights(member_count_);
            for (std::size_t m = 0; m < member_count_; ++m) {
                weights[m] = c < member_count_ ? static_cast<double>(c == m) : std::pow(random.normal(), 4);
            }
            candidates_.append_row(normalize(std::move(weights)));
        }
    }

    [[nodiscard]] matrix make_zero_sums() const {
        return is_squared_ ? matrix(member_count_ + 1, member_count_) : matrix(1, candidates_.rows());
    }

    void add_row(matrix& sums, std::span<const double> errors, double truth, double weight,
                 const any_metric& metric) const {
        std::vector<double> damped(errors.begin(), errors.end());
        for (double& value : damped) {
            if (std::abs(value) > huber_threshold_) {
                value = std::copysign(std::sqrt(std::abs(value) * huber_threshold_), value);
            }
        }
        for (std::size_t m = 0; is_squared_ && m < member_count_; ++m) {
            add_scaled(sums.row(m), weight * damped[m], damped);
            sums(member_count_, m) += weight * std::abs(errors[m]);
        }
        for (std::size_t c = 0; c < candidates_.rows(); ++c) {
            sums(0, c) += weight * metric.get_loss(truth, truth + sum_of_products(candidates_.row(c), errors));
        }
    }

    [[nodiscard]] static std::vector<double> normalize(std::vector<double> weights) {
        const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
        for (double& weight : weights) {
            weight /= total;
        }
        return weights;
    }

    /// Each member's own loss; the sum of its absolute errors if `is_absolute`.
    [[nodiscard]] std::vector<double> get_member_losses(const matrix& sums, bool is_absolute) const {
        std::vector<double> losses(member_count_);
        for (std::size_t m = 0; m < member_count_; ++m) {
            losses[m] = sums(is_absolute ? member_count_ : is_squared_ ? m : 0, m);
        }
        return losses;
    }

    /// By each member's own RMSE, or other mean loss, to the power of -6: a tenth more nearly halves a weight. A robust
    /// blend takes the absolute error, and a power that grows with the number of rows, as the evidence does.
    [[nodiscard]] std::vector<double> get_merit_weights(const matrix& sums) const {
        std::vector<double> weights = get_member_losses(sums, is_robust_);
        const double min_loss = std::ranges::min(weights);
        for (double& weight : weights) {
            weight = weight == min_loss ? 1 : std::pow(min_loss / weight, merit_power_);
        }
        return normalize(std::move(weights));
    }

    /// For squared error, minimising w^T P w + (1 - sum w)^2 over w >= 0 gives a multiple of the best weights.
    [[nodiscard]] std::vector<double> get_best_weights(const matrix& sums) const {
        const double min_loss = std::ranges::min(get_member_losses(sums, false));
        if (min_loss == 0) {
            return get_merit_weights(sums);
        }
        if (!is_squared_) {
            const auto best = std::ranges::min_element(sums.values()) - sums.values().begin();
            return vector_view(candidates_.row(static_cast<std::size_t>(best))).to_vector();
        }
        matrix products(member_count_, member_count_);
        for (std::size_t m = 0; m < member_count_; ++m) {
            std::ranges::transform(sums.row(m), products.row(m).begin(),
                                   [min_loss](double value) { return (value / min_loss) + 1; });
            products(m, m) += 1e-6; // members that predict alike share their weight
        }
        return normalize(nnls(products, std::vector(member_count_, 1.0)).solution);
    }

    std::size_t member_count_;
    std::uint64_t seed_;
    bool is_squared_;
    bool is_robust_;
    double merit_power_ = 0;
    double huber_threshold_ = infinity; ///< The loss of a larger error grows in proportion to it.
    double unit_count_ = 0;             ///< The tested rows or groups.
    matrix candidates_;                 ///< A row of weights each. Empty for squared error.
    double best_share_ = 1;             ///< The share of the best weights; the rest goes by merit.
    std::vector<block> blocks_;
};

} // namespace boule::inline BOULE_ARCH::detail
