#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/model_refinements.hpp>
#include <boule/core/options.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/refinements.hpp>
#include <boule/kernels/matern.hpp>
#include <boule/models/gaussian_process/detail/fitted_process.hpp>
#include <boule/models/gaussian_process/detail/projection.hpp>
#include <boule/models/gaussian_process/function.hpp>
#include <boule/models/gaussian_process/options.hpp>
#include <boule/models/gaussian_process/training.hpp>
#include <boule/models/has_fields.hpp>

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

template <Kernel K = matern52>
class gaussian_process_model {
public:
    gaussian_process_model(detail::fitted_process<K> process, fit_summary summary)
        : process_(std::move(process)), summary_(std::move(summary)) {}

    /// Throws invalid_option for a model on a random basis, as predict_with_variance does.
    [[nodiscard]] const gp_posterior<K>& posterior() const { return process_.get_posterior(); }
    [[nodiscard]] bool supports(refinement feature) const {
        return feature != refinement::variances || process_.has_posterior();
    }

    /// The model as the option random_basis gives it. `table` holds the training inputs; it may be empty unless they
    /// were more than basis_rows. `context` has the seed of the basis.
    [[nodiscard]] gaussian_process_model with_random_basis(matrix_view table = {},
                                                           const fit_context& context = {}) const {
        if (!process_.has_posterior()) {
            return *this;
        }
        return {detail::project_mean(posterior(), 1, function().scatter(), table, context), summary_};
    }

    [[nodiscard]] std::size_t inputs() const { return function().inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return function().scratch_size(); }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        return function().expected_output(function()(row, scratch));
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }

    /// Allocates nothing, and takes time in the square of the rows fitted. Under an output warp, each variance is the
    /// square of half the width that one standard deviation to either side spans.
    [[nodiscard]] prediction_moments predict_with_variance(std::span<const double> row,
                                                           std::span<double> scratch) const {
        check_row(*this, row, scratch);
        const moments latent = posterior().at(row, scratch);
        const auto unwarped = [&](double variance) {
            const warp& output = function().warps().output;
            const double reach = std::sqrt(variance);
            return std::pow((output.invert(latent.mean + reach) - output.invert(latent.mean - reach)) / 2, 2);
        };
        return {function().expected_output(latent.mean), unwarped(latent.variance), unwarped(function().scatter())};
    }

    [[nodiscard]] std::vector<prediction_moments> predict_with_variance(matrix_view rows) const {
        std::vector<prediction_moments> all(rows.rows());
        visit_rows(*this, rows,
                   [&](std::size_t i, auto row, auto scratch) { all[i] = predict_with_variance(row, scratch); });
        return all;
    }

    [[nodiscard]] fit_summary summary() const { return summary_; }

    /// The model with its hyperparameters, warps and random basis unchanged, conditioned on `data` instead of its
    /// training rows. Throws invalid_option unless it is on a random basis.
    template <class = void>
    [[nodiscard]] gaussian_process_model refit_coefficients(dataset_view data, const fit_context& context = {}) const {
        const gp_function<K>& start = function();
        require(start.has_random_basis(), "random_basis is false; refit_coefficients needs a random basis");
        require<invalid_data>(data.columns() == inputs(), "data has ", data.columns(), " inputs; expected ", inputs());
        fit_summary summary = summary_;
        summary.notes.push_back(concat("The coefficients were then fitted again, on ", data.rows(), " rows."));
        return {detail::condition_through_basis({detail::prepare_gp_rows(data, data.rows(), context.seed)},
                                                start.covariance().points(), start.covariance().kernel(), start.warps(),
                                                start.learned(), context, start.get_random_basis()),
                std::move(summary)};
    }

    [[nodiscard]] static std::string kind()
        requires Saveable<K>
    {
        return concat("gp/", K::kind());
    }
    [[nodiscard]] state save() const
        requires Saveable<K>
    {
        return process_.save().set("summary", summary_.save());
    }
    [[nodiscard]] static gaussian_process_model load(const state_reader& in)
        requires Saveable<K>
    {
        return {detail::fitted_process<K>::load(in), fit_summary::load(in["summary"])};
    }

private:
    [[nodiscard]] const gp_function<K>& function() const { return process_.get_function(); }

    detail::fitted_process<K> process_;
    fit_summary summary_;
};

/// Gaussian process regression with a length scale for each input, tuned by marginal likelihood inside fit.
template <Kernel K = matern52>
class gaussian_process {
public:
    /// Throws invalid_option for a field of `options` or `kernel` outside its bounds.
    explicit gaussian_process(gaussian_process_options options = {}, K kernel = {})
        : options_(validated(options)), kernel_(std::move(kernel)) {
        if constexpr (HasFields<K>) {
            kernel_ = validated(kernel_);
        }
    }

    [[nodiscard]] gaussian_process_model<K> fit(dataset_view data, const fit_context& context = {}) const {
        const gp_solution<K> solution = train_gaussian_process(kernel_, options_, data, {}, context);
        if (solution.function.has_random_basis()) {
            return {solution.function, solution.summary};
        }
        const gaussian_process_model<K> model(solution.posterior(), solution.summary);
        return options_.random_basis ? model.with_random_basis(data.inputs, context) : model;
    }

    [[nodiscard]] bool supports(refinement feature) const {
        return feature != refinement::variances || !options_.random_basis;
    }

    /// Empty: fit learns all that a search would.
    [[nodiscard]] static search_space space() { return {}; }
    [[nodiscard]] gaussian_process with(const settings& changes) const {
        return gaussian_process(with_fields(options_, changes), kernel_);
    }

    [[nodiscard]] const gaussian_process_options& options() const { return options_; }
    [[nodiscard]] const K& kernel() const { return kernel_; }

private:
    gaussian_process_options options_;
    K kernel_;
};

} // namespace boule::inline BOULE_ARCH
