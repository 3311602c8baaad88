#pragma once

#include <boule/core/context.hpp>
#include <boule/core/scaling.hpp>
#include <boule/design/detail/elliptical_slice.hpp>
#include <boule/design/detail/surrogate_posterior.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The results that hyperparameters are learned from.
struct surrogate_likelihood {
    surrogate_points points;
    std::vector<double> values; ///< One for each point.

    /// The log marginal likelihood, less a constant.
    [[nodiscard]] double evaluate(const surrogate_prior& prior) const {
        const std::optional<cholesky> factor = cholesky::of(compute_covariance(prior));
        if (!factor) {
            return -infinity;
        }
        std::vector<double> residuals = compute_residuals(prior);
        factor->forward(residuals);
        double result = -sum_of_products(residuals, residuals) / 2;
        for (std::size_t i = 0; i < values.size(); ++i) {
            result -= std::log((*factor)(i, i));
        }
        return result;
    }

    /// Each value less its prediction from the others (Rasmussen and Williams 2006, eq. 5.12).
    [[nodiscard]] std::vector<double> compute_leave_one_out_errors(const surrogate_prior& prior) const {
        const cholesky factor = cholesky::with_jitter(compute_covariance(prior));
        const padded_matrix inverse = factor.inverse();
        std::vector<double> errors = compute_residuals(prior);
        factor.solve(errors);
        for (std::size_t i = 0; i < errors.size(); ++i) {
            errors[i] /= inverse(i, i);
        }
        return errors;
    }

private:
    [[nodiscard]] padded_matrix compute_covariance(const surrogate_prior& prior) const {
        padded_matrix upper(values.size(), values.size());
        for (std::size_t i = 0; i < values.size(); ++i) {
            prior.compute_covariances(points, i, i, upper.row(i));
            std::fill(upper.at(i, values.size()), upper.at(i, upper.row(i).size()), 0.0);
            upper(i, i) += prior.get_noise_variance();
        }
        return upper;
    }

    [[nodiscard]] std::vector<double> compute_residuals(const surrogate_prior& prior) const {
        std::vector<double> residuals = values;
        for (std::size_t i = 0; i < values.size(); ++i) {
            residuals[i] -= prior.get_mean(points, i);
        }
        return residuals;
    }
};

/// Gaussian processes whose hyperparameters are samples of their posterior. A few dozen runs leave that posterior
/// wide, and its mode alone is overconfident.
struct surrogate_ensemble {
    std::vector<surrogate_posterior> members{};
    /// The leave-one-out RMSE over that of the mean. Missing for fewer than 5 results, or if all are equal.
    double relative_error = missing;
    double source_share = 0; ///< The members' mean share of the variance that a source explains.
};

/// `values` holds the standardised results of the first points, and may hold missing values.
template <class = void>
[[nodiscard]] surrogate_ensemble fit_surrogate_ensemble(surrogate_points all_points, std::span<const double> values,
                                                        std::size_t member_count, const fit_context& context) {
    constexpr std::size_t max_likelihood_rows = 128;
    const auto points = std::make_shared<const surrogate_points>(std::move(all_points));
    const std::vector<std::size_t> rows =
        find_indices(values.size(), [&](std::size_t i) { return !std::isnan(values[i]); });
    // Equal results say nothing of the hyperparameters.
    const bool is_constant = std::ranges::all_of(rows, [&](std::size_t i) { return values[i] == values[rows[0]]; });
    const std::vector<std::size_t> sample = sample_indices(rows, is_constant ? 0 : max_likelihood_rows, context.seed);
    surrogate_likelihood likelihood{points->select_points(sample), {}};
    for (const std::size_t row : sample) {
        likelihood.values.push_back(values[row]);
    }
    elliptical_slice_sampler sampler(
        [&](std::span<const double> z) { return likelihood.evaluate(surrogate_prior(*points, z)); },
        surrogate_prior::get_parameter_count(*points), derive_seed(context.seed, 1));
    sampler.advance(10 + sample.size()); // a narrower posterior takes more steps to reach

    surrogate_ensemble ensemble;
    std::vector<double> errors(sample.size());
    for (std::size_t member = 0; member < member_count; ++member) {
        context.report("surrogate", member, member_count);
        const surrogate_prior prior(*points, sampler.advance(3));
        add_scaled(errors, 1 / static_cast<double>(member_count), likelihood.compute_leave_one_out_errors(prior));
        ensemble.source_share += prior.get_source_share() / static_cast<double>(member_count);
        ensemble.members.emplace_back(points, prior);
    }
    context.for_each(member_count, [&](std::size_t member) {
        for (const std::size_t row : rows) {
            ensemble.members[member].add_result(row, values[row]);
        }
    });
    if (const auto count = static_cast<double>(sample.size()); count >= 5) {
        const double mean_rmse = scale::of(likelihood.values).spread * count / (count - 1);
        ensemble.relative_error = std::sqrt(sum_of_products(errors, errors) / count) / mean_rmse;
    }
    return ensemble;
}

} // namespace boule::inline BOULE_ARCH::detail
