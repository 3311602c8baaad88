#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/matrix.hpp>
#include <boule/kernels/concepts.hpp>
#include <boule/models/gaussian_process/covariance.hpp>
#include <boule/models/gaussian_process/hyperparameters.hpp>
#include <boule/models/gaussian_process/rows.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/numerics/warp.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Minus the log density of the scored outputs, given the train-only ones, less a constant (Rasmussen and Williams,
/// 2006, eqs. 5.8 and 5.9, with the output warp's Jacobian). It borrows its arguments.
template <Kernel K>
class marginal_likelihood {
public:
    marginal_likelihood(const K& kernel, const gp_rows& rows, const gp_warps& warps)
        : kernel_(&kernel), rows_(&rows), warps_(&warps),
          given_(rows.data.train_only.size() - static_cast<std::size_t>(std::ranges::count(rows.data.train_only, 0))) {}

    /// Adds the derivatives to `gradient`. Infinite where the covariance cannot be factorised.
    [[nodiscard]] double operator()(const gp_hyperparameters& at, gp_hyperparameters& gradient) const {
        const gp_warps warps = warps_->bent(at);
        const gp_covariance<K> covariance(*kernel_, at, warps.apply(rows_->data.inputs));
        const std::optional<cholesky> factor = cholesky::of(rows_->total_covariance(covariance.gram(), at));
        if (!factor) {
            return infinity;
        }
        std::vector<double> all = rows_->residuals(warps.output, at);
        factor->forward(all);
        double value = 0;
        for (std::size_t i = given_; i < all.size(); ++i) {
            value += (all[i] * all[i] / 2) + std::log((*factor)(i, i));
        }
        std::vector<double> given(all.size());
        std::copy_n(all.begin(), given_, given.begin());
        factor->backward(all);
        factor->backward(given);

        const padded_matrix by_covariance = by_upper_triangle(*factor, all, given);
        add_noise_slopes(by_covariance, at, gradient);
        add_bend_slopes(covariance.differentiate(by_covariance, gradient), warps, covariance.points(), at, gradient);
        add_scaled(all, -1, given); // now the derivative by each residual
        add_loading_slopes(by_covariance, all, at, gradient);
        return value - log_jacobian(warps.output, all, at, gradient);
    }

private:
    /// (K^-1 - a a^T) / 2 for all rows less the same for the given ones, with a = K^-1 y, folded onto one triangle.
    [[nodiscard]] padded_matrix by_upper_triangle(const cholesky& factor, std::span<const double> all,
                                                  std::span<const double> given) const {
        padded_matrix slopes = factor.inverse(given_);
        for (std::size_t i = 0; i < all.size(); ++i) {
            const std::span<double> row = slopes.row(i).subspan(i, all.size() - i);
            add_scaled(row, -all[i], all.subspan(i));
            if (i < given_) {
                add_scaled(row, given[i], given.subspan(i));
            }
            row[0] /= 2;
        }
        return slopes;
    }

    void add_noise_slopes(const padded_matrix& by_covariance, const gp_hyperparameters& at,
                          gp_hyperparameters& gradient) const {
        const dataset_view data = rows_->data;
        double by_noise = 0;
        double by_group = 0;
        for (std::size_t i = 0; i < data.rows(); ++i) {
            by_noise += by_covariance(i, i) / data.weight(i);
        }
        rows_->for_each_pair_in_a_group([&](std::size_t i, std::size_t j) { by_group += by_covariance(i, j); });
        gradient.log_noise_variance += by_noise * std::exp(at.log_noise_variance);
        gradient.log_group_variance += by_group * std::exp(at.log_group_variance);
    }

    void add_bend_slopes(const padded_matrix& by_input, const gp_warps& warps, const matrix& points,
                         const gp_hyperparameters& at, gp_hyperparameters& gradient) const {
        for (std::size_t j = 0; j < points.columns(); ++j) {
            double total = 0;
            for (std::size_t i = 0; i < points.rows(); ++i) {
                total += by_input(j, i) * warps.inputs[j].by_bend(rows_->data.inputs(i, j), points(i, j));
            }
            gradient.columns[j].bend += total * bounded_bend_slope(at.columns[j].bend);
        }
    }

    void add_loading_slopes(const padded_matrix& by_covariance, std::span<const double> by_residual,
                            const gp_hyperparameters& at, gp_hyperparameters& gradient) const {
        for (std::size_t s = 0; s < rows_->related.size(); ++s) {
            const related_function& related = rows_->related[s];
            gradient.loadings[s] -= sum_of_products(by_residual, related.mean);
            for (std::size_t i = 0; i < related.covariance.rows(); ++i) {
                gradient.loadings[s] +=
                    2 * at.loadings[s] * sum_of_products(by_covariance.row(i), related.covariance.row(i));
            }
        }
    }

    /// Also adds the whole derivative by the output's bend.
    [[nodiscard]] double log_jacobian(const warp& output, std::span<const double> by_residual,
                                      const gp_hyperparameters& at, gp_hyperparameters& gradient) const {
        double value = 0;
        double by_bend = 0;
        for (std::size_t i = 0; i < by_residual.size(); ++i) {
            const double y = rows_->data.outputs[i];
            const double warped = output.apply(y);
            by_bend += by_residual[i] * output.by_bend(y, warped);
            if (i >= given_) {
                const warp::steepness steepness = output.steepness_at(y);
                value += steepness.log_slope;
                by_bend -= steepness.by_bend;
            }
        }
        gradient.output_bend += by_bend * bounded_bend_slope(at.output_bend);
        return value;
    }

    const K* kernel_;
    const gp_rows* rows_;
    const gp_warps* warps_;
    std::size_t given_;
};

} // namespace boule::inline BOULE_ARCH::detail
