#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/summary.hpp>
#include <boule/models/gaussian_process/detail/basis_regression.hpp>
#include <boule/models/gaussian_process/detail/tuning.hpp>
#include <boule/models/gaussian_process/function.hpp>
#include <boule/models/gaussian_process/options.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What a process can borrow from other domains.
struct gp_source_functions {
    /// The related functions at some rows, with their covariances if asked.
    std::function<std::vector<related_function>(matrix_view rows, bool with_covariance)> at{};
    /// Adds a loading for each to the prior, and may move the rest of it.
    std::function<void(gp_prior&)> inform{};
};

template <Kernel K>
struct gp_solution {
    gp_function<K> function;
    dataset basis;     ///< The rows that are the function's points; none for a random basis.
    bool exact = true; ///< False if they are only some of the rows.
    fit_summary summary;

    [[nodiscard]] gp_posterior<K> posterior() const {
        const gp_hyperparameters& learned = function.learned();
        std::vector<double> noise(basis.rows(), std::exp(learned.log_group_variance));
        for (std::size_t i = 0; i < noise.size(); ++i) {
            noise[i] += learned.noise_variance() / basis.view().weight(i);
        }
        return {function, std::move(noise)};
    }
};

namespace detail {

/// Up to `max_row_count` rows of positive weight, the train-only ones first, with weights of mean 1. Throws
/// invalid_data for bad data.
template <class = void>
[[nodiscard]] dataset prepare_gp_rows(dataset_view data, std::size_t max_row_count, std::uint64_t seed) {
    check_dataset(data);
    const std::vector<std::uint8_t> train_only = get_independent_train_only(data);
    data.train_only = train_only;
    dataset rows = sample_rows(data, max_row_count, seed);
    rows.weights = relative_weights(rows);
    for (std::size_t j = 0; j < data.columns(); ++j) {
        for (std::size_t i = 0; i < rows.rows() && data.get_level_count(j) > 0; ++i) {
            rows.inputs(i, j) = static_cast<double>(to_level_index(rows.inputs(i, j), data.get_level_count(j), j));
        }
    }
    return rows;
}

/// Adds each input's length to the summary's details, and notes where only some of the rows were used.
template <class = void>
void describe_gp_fit(fit_summary& summary, dataset_view data, const gp_hyperparameters& learned,
                     const gaussian_process_options& options) {
    for (std::size_t j = 0; j < data.columns(); ++j) {
        summary.details.set({concat("length ", data.name(j)), std::exp(learned.columns[j].log_length)});
    }
    if (options.tuning_rows < data.rows()) {
        summary.notes.push_back(
            concat("The hyperparameters were learned on ", options.tuning_rows, " of the ", data.rows(), " rows."));
    }
    if (options.basis_rows < data.rows()) {
        summary.notes.push_back(
            concat("All ", data.rows(), " rows were fitted through a basis of ", options.basis_rows, "."));
    }
}

/// The posterior mean given all the rows, restricted to the span of the covariances with the warped `points`. `basis`
/// is set if they were generated from it.
template <Kernel K>
[[nodiscard]] gp_function<K> condition_through_basis(const gp_rows& rows, matrix points, const K& kernel,
                                                     gp_warps warps, const gp_hyperparameters& learned,
                                                     const fit_context& context,
                                                     std::optional<random_basis> basis = {}) {
    std::vector<moments> observations;
    for (const double residual : rows.residuals(warps.output, learned)) {
        const double weight = rows.data.view().weight(observations.size());
        observations.push_back({residual, (learned.noise_variance() / weight) + std::exp(learned.log_group_variance)});
    }
    gp_covariance<K> covariance(kernel, learned, std::move(points));
    std::vector<double> coefficients =
        regress_on_basis(covariance, warps.apply(rows.data.inputs), observations, basis ? 1e-13 : 0, context);
    return {std::move(warps), learned, std::move(covariance), std::move(coefficients), std::move(basis)};
}

/// The posterior mean given all the rows, at fixed hyperparameters.
template <Kernel K>
[[nodiscard]] gp_function<K> condition_on(const gp_rows& rows, const K& kernel, gp_warps warps,
                                          const gp_hyperparameters& learned) {
    gp_covariance<K> covariance(kernel, learned, warps.apply(rows.data.inputs));
    std::vector<double> coefficients = rows.residuals(warps.output, learned);
    cholesky::with_jitter(rows.total_covariance(covariance.gram(), learned)).solve(coefficients);
    return {std::move(warps), learned, std::move(covariance), std::move(coefficients)};
}

} // namespace detail

/// Learns the hyperparameters and solves for the posterior mean. With options.random_basis, a table of more than
/// basis_rows is fitted through random points; a smaller one gets its exact mean, for the caller to project.
template <Kernel K>
[[nodiscard]] gp_solution<K> train_gaussian_process(const K& kernel, const gaussian_process_options& options,
                                                    dataset_view data, const gp_source_functions& relatives,
                                                    const fit_context& context) {
    dataset all = detail::prepare_gp_rows(data, options.max_rows.value_or(data.rows()), context.seed);
    const bool exact = all.rows() <= options.basis_rows;
    const auto with_relatives = [&](dataset part) {
        gp_rows rows{std::move(part)};
        if (relatives.at) {
            rows.related = relatives.at(rows.data.inputs, exact);
        }
        return rows;
    };

    gp_rows rows = with_relatives(sample_rows(all, options.tuning_rows, context.seed));
    detail::gp_setup setup = detail::gp_setup::of(rows.data, options, all);
    if (relatives.inform) {
        relatives.inform(setup.prior);
    }
    gp_hyperparameters learned = setup.prior.centre;
    fit_summary summary = detail::tune_hyperparameters(learned, kernel, rows, setup, options.iterations, context);
    detail::tune_level_coordinates(learned, kernel, rows, setup.warps, options, context);
    gp_warps warps = setup.warps.bent(learned);
    summary.details = {{"noise_share", learned.noise_variance()}, {"output_bend", warps.output.bend()}};
    detail::describe_gp_fit(summary, all, learned, options);
    if (rows.data.rows() < all.rows()) {
        rows = with_relatives(std::move(all));
    }
    if (exact) {
        return {detail::condition_on(rows, kernel, std::move(warps), learned), rows.data, true, std::move(summary)};
    }
    if (options.random_basis) {
        constexpr std::size_t sample_size = 4000;
        const detail::random_basis basis =
            detail::random_basis::fit(warps.apply(sample_rows(rows.data, sample_size, context.seed).inputs), learned,
                                      3 * options.basis_rows / 2, context.seed);
        return {detail::condition_through_basis(rows, basis.generate_points(), kernel, warps, learned, context, basis),
                {},
                false,
                std::move(summary)};
    }
    dataset basis = sample_rows(rows.data, options.basis_rows, context.seed);
    return {detail::condition_through_basis(rows, warps.apply(basis.inputs), kernel, warps, learned, context),
            std::move(basis), false, std::move(summary)};
}

} // namespace boule::inline BOULE_ARCH
