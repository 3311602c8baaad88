#pragma once

#include <boule/core/context.hpp>
#include <boule/core/summary.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// What is assumed of one feature's coefficient before the rows are seen.
struct feature_prior {
    double variance = 1;
    std::size_t family = 0;            ///< Features of one family start from one variance and one chance of mattering.
    double family_size = 1;            ///< With the features that were screened out.
    std::vector<std::size_t> inputs{}; ///< Each has a factor on the variance of all its features.
};

/// Sparse Bayesian regression (Tipping, 2001) of an output with a variance of about 1. The evidence first learns a
/// variance for each family and a factor for each input, and then a variance for each feature. A feature stays if its
/// squared z-score exceeds a threshold that falls as more of its family matter. It works on the rows' covariance, and
/// compresses the rows whenever they outnumber the features.
template <class = void>
class relevance_regression {
public:
    /// `columns` has a row for each feature and a last row for the output, all centred and weighted.
    relevance_regression(padded_matrix columns, std::vector<feature_prior> priors, const fit_context& context)
        : columns_(std::move(columns)), priors_(std::move(priors)), active_(priors_.size()),
          freedom_(static_cast<double>(columns_.columns()) - 1) {
        std::iota(active_.begin(), active_.end(), std::size_t{0});
        for (const feature_prior& prior : priors_) {
            family_count_ = std::max(family_count_, prior.family + 1);
            for (const std::size_t input : prior.inputs) {
                input_count_ = std::max(input_count_, input + 1);
            }
        }
        constexpr std::size_t tied_iteration_count = 6;
        constexpr std::size_t max_iteration_count = 60;
        for (; summary_.iterations < max_iteration_count && !active_.empty(); ++summary_.iterations) {
            context.report("polynomial", summary_.iterations, max_iteration_count);
            compress_rows();
            update_posterior();
            if (summary_.iterations < tied_iteration_count) {
                update_tied_variances();
            } else if (update_feature_variances(summary_.iterations - tied_iteration_count)) {
                break;
            }
        }
        summary_.stop = summary_.iterations < max_iteration_count ? stop_reason::converged : stop_reason::budget;
        update_posterior();
    }

    /// The indices of the features that stay.
    [[nodiscard]] const std::vector<std::size_t>& get_active() const { return active_; }
    /// Of feature get_active()[k].
    [[nodiscard]] double get_coefficient(std::size_t k) const { return priors_[active_[k]].variance * qualities_[k]; }
    [[nodiscard]] double get_noise_variance() const { return noise_variance_; }
    [[nodiscard]] const fit_summary& get_summary() const { return summary_; }

private:
    [[nodiscard]] std::size_t get_row_count() const { return columns_.columns(); }

    /// The table of the active features and the output, with a row for each observation.
    [[nodiscard]] padded_matrix get_design() const {
        padded_matrix design(get_row_count(), columns_.rows());
        for (std::size_t k = 0; k < columns_.rows(); ++k) {
            for (std::size_t i = 0; i < get_row_count(); ++i) {
                design(i, k) = columns_(k, i);
            }
        }
        return design;
    }

    /// Replaces the rows by the Cholesky factor of their Gram matrix, which gives the same fit.
    void compress_rows() {
        const std::size_t size = columns_.rows();
        if (2 * get_row_count() < 3 * size) {
            return;
        }
        padded_matrix gram(size, size);
        add_gram(gram, get_design());
        for (std::size_t k = 0; k < size; ++k) {
            gram(k, k) += 1e-13 * (gram(k, k) + 1); // for constant and collinear features
        }
        const cholesky factor = cholesky::with_jitter(gram);
        columns_ = padded_matrix(size, size);
        for (std::size_t k = 0; k < size; ++k) {
            for (std::size_t i = 0; i <= k; ++i) {
                columns_(k, i) = factor(i, k);
            }
        }
    }

    /// With C the rows' covariance, finds x' C^-1 x and x' C^-1 y for each feature x, and moves the noise by MacKay's
    /// fixed point.
    void update_posterior() {
        const std::size_t count = active_.size();
        padded_matrix scaled(count, get_row_count());
        for (std::size_t k = 0; k < count; ++k) {
            add_scaled(scaled.row(k), std::sqrt(priors_[active_[k]].variance), columns_.row(k));
        }
        padded_matrix covariance(get_row_count(), get_row_count());
        add_gram(covariance, scaled);
        for (std::size_t i = 0; i < get_row_count(); ++i) {
            covariance(i, i) += noise_variance_;
        }
        const cholesky factor = cholesky::with_jitter(covariance);
        padded_matrix whitened = get_design();
        factor.forward(whitened);
        std::vector<double> residuals(get_row_count());
        sparsities_.assign(count, 1e-300);
        qualities_.assign(count, 0);
        for (std::size_t i = 0; i < get_row_count(); ++i) {
            residuals[i] = whitened(i, count);
            add_scaled(qualities_, residuals[i], whitened.row(i));
            for (std::size_t k = 0; k < count; ++k) {
                sparsities_[k] += whitened(i, k) * whitened(i, k);
            }
        }
        factor.backward(residuals);
        double unused_freedom = freedom_;
        for (std::size_t k = 0; k < count; ++k) {
            unused_freedom -= priors_[active_[k]].variance * sparsities_[k];
        }
        const double squared_error = sum_of_products(residuals, residuals) * noise_variance_ * noise_variance_;
        noise_variance_ =
            std::clamp(squared_error / std::max(unused_freedom, 1e-3), std::max(1e-10, noise_variance_ / 8), 2.0);
    }

    /// Multiplies the variances by MacKay's ratio for each family, and by a root of that for each input.
    void update_tied_variances() {
        constexpr double damping = 0.3; // keeps a group without evidence where it is
        std::vector<std::pair<double, double>> sums(family_count_ + input_count_, {damping, damping});
        for (std::size_t k = 0; k < active_.size(); ++k) {
            const feature_prior& prior = priors_[active_[k]];
            const auto add = [&](std::size_t group) {
                sums[group].first += prior.variance * qualities_[k] * qualities_[k];
                sums[group].second += prior.variance * sparsities_[k];
            };
            add(prior.family);
            for (const std::size_t input : prior.inputs) {
                add(family_count_ + input);
            }
        }
        for (feature_prior& prior : priors_) {
            prior.variance *= sums[prior.family].first / sums[prior.family].second;
            for (const std::size_t input : prior.inputs) {
                prior.variance *= std::sqrt(sums[family_count_ + input].first / sums[family_count_ + input].second);
            }
        }
    }

    /// Moves each variance towards its fixed point, and prunes. The thresholds rise over the first steps, so that the
    /// noise can fall first. Returns whether the fit has converged.
    bool update_feature_variances(std::size_t step) {
        std::vector<double> significant_counts(family_count_, 0.3);
        for (std::size_t k = 0; k < active_.size(); ++k) {
            const feature_prior& prior = priors_[active_[k]];
            const double z_squared =
                qualities_[k] * qualities_[k] / sparsities_[k] / std::max(1 - (prior.variance * sparsities_[k]), 1e-12);
            significant_counts[prior.family] += z_squared > 6 ? 1 : 0;
        }
        const double ramp = std::min(static_cast<double>(step) / 6, 1.0);
        double max_change = 0;
        std::vector<std::size_t> kept;
        for (std::size_t k = 0; k < active_.size(); ++k) {
            feature_prior& prior = priors_[active_[k]];
            const double odds = prior.family_size / significant_counts[prior.family];
            const double threshold = 1 + (ramp * 1.5 * std::log(std::max(odds, 1.0)));
            const double determination = std::min(prior.variance * sparsities_[k], 1.0);
            const double ratio = qualities_[k] * qualities_[k] / sparsities_[k] / threshold;
            prior.variance = std::min(prior.variance * ratio, 1e4);
            max_change = std::max(max_change, determination * (1 - determination) * std::abs(ratio - 1));
            if (ratio > 1 || determination * ratio > 0.003) {
                kept.push_back(k);
            }
        }
        const bool has_pruned = kept.size() < active_.size();
        if (has_pruned) {
            keep_features(kept);
        }
        return ramp == 1 && !has_pruned && max_change < 0.01;
    }

    void keep_features(std::span<const std::size_t> kept) {
        padded_matrix remaining(kept.size() + 1, get_row_count());
        std::ranges::copy(columns_.row(active_.size()), remaining.row(kept.size()).begin());
        for (std::size_t k = 0; k < kept.size(); ++k) {
            std::ranges::copy(columns_.row(kept[k]), remaining.row(k).begin());
            active_[k] = active_[kept[k]];
        }
        active_.resize(kept.size());
        columns_ = std::move(remaining);
    }

    padded_matrix columns_;
    std::vector<feature_prior> priors_;
    std::vector<std::size_t> active_;
    double freedom_; ///< The rows before any compression, less one for the mean.
    std::size_t family_count_ = 0;
    std::size_t input_count_ = 0;
    double noise_variance_ = 0.1;
    std::vector<double> sparsities_; ///< x' C^-1 x, for each active feature.
    std::vector<double> qualities_;  ///< x' C^-1 y.
    fit_summary summary_;
};

} // namespace boule::inline BOULE_ARCH::detail
