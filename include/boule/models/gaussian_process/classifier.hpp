#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/model_refinements.hpp>
#include <boule/core/options.hpp>
#include <boule/core/predictor.hpp>
#include <boule/kernels/matern.hpp>
#include <boule/models/gaussian_process/detail/expectation_propagation.hpp>
#include <boule/models/gaussian_process/detail/fitted_process.hpp>
#include <boule/models/gaussian_process/detail/projection.hpp>
#include <boule/models/gaussian_process/options.hpp>
#include <boule/models/has_fields.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The probability of yes: Phi(mean / sqrt(variance + 1)), which averages Phi over the latent posterior.
template <Kernel K = matern52>
class gaussian_process_classifier_model {
public:
    /// `process` is the latent posterior, or on a random basis the whole argument of Phi.
    gaussian_process_classifier_model(detail::fitted_process<K> process, fit_summary summary)
        : process_(std::move(process)), summary_(std::move(summary)) {}

    [[nodiscard]] std::size_t inputs() const { return process_.get_function().inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return process_.get_function().scratch_size(); }

    /// Allocates nothing. Takes time in the square of the rows fitted, or linear in them on a random basis.
    [[nodiscard]] double predict_probability(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        return detail::get_normal_probability(process_.has_posterior()
                                                  ? get_probit(process_.get_posterior().at(row, scratch))
                                                  : process_.get_function()(row, scratch));
    }
    [[nodiscard]] std::vector<double> predict_probability(matrix_view rows) const { return predict(rows); }

    /// The same as predict_probability.
    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        return predict_probability(row, scratch);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }

    /// As gaussian_process_model::with_random_basis.
    [[nodiscard]] gaussian_process_classifier_model with_random_basis(matrix_view table = {},
                                                                      const fit_context& context = {}) const {
        if (!process_.has_posterior()) {
            return *this;
        }
        const auto get_target = [this](const matrix& rows) { return get_projection_targets(rows); };
        return {detail::project_on_random_basis(process_.get_function(), get_target, table, context), summary_};
    }

    [[nodiscard]] fit_summary summary() const { return summary_; }

    [[nodiscard]] static std::string kind()
        requires Saveable<K>
    {
        return concat("gp_classifier/", K::kind());
    }
    [[nodiscard]] state save() const
        requires Saveable<K>
    {
        return process_.save().set("summary", summary_.save());
    }
    [[nodiscard]] static gaussian_process_classifier_model load(const state_reader& in)
        requires Saveable<K>
    {
        return {detail::fitted_process<K>::load(in), fit_summary::load(in["summary"])};
    }

private:
    /// The argument of Phi.
    [[nodiscard]] double get_probit(moments latent) const {
        return latent.mean / std::sqrt(latent.variance + process_.get_function().scatter());
    }

    /// The probit at each warped row. An error counts less where Phi is flat, and far from the training rows, where
    /// the latent variance exceeds its lower quartile.
    [[nodiscard]] std::vector<moments> get_projection_targets(const matrix& rows) const {
        std::vector<moments> targets = process_.get_posterior().at_warped(rows);
        std::vector<moments> ranked = targets;
        const auto quartile = ranked.begin() + (std::ssize(ranked) / 4);
        std::ranges::nth_element(ranked, quartile, {}, &moments::variance);
        for (moments& target : targets) {
            const double probit = get_probit(target);
            target = {probit,
                      (1 + (probit * probit)) * std::max(1.0, (1 + target.variance) / (1 + quartile->variance))};
        }
        return targets;
    }

    detail::fitted_process<K> process_;
    fit_summary summary_;
};

/// Gaussian process classification of outputs that are 0 or 1, by expectation propagation with a probit likelihood.
/// Hyperparameters are tuned by the approximate marginal likelihood inside fit.
template <Kernel K = matern52>
class gaussian_process_classifier {
public:
    /// `options.warp_output` has no effect. Throws invalid_option for a field of `options` or `kernel` outside its
    /// bounds.
    explicit gaussian_process_classifier(gaussian_process_options options = {}, K kernel = {})
        : options_(validated(options)), kernel_(std::move(kernel)) {
        if constexpr (HasFields<K>) {
            kernel_ = validated(kernel_);
        }
    }

    /// Throws invalid_data for an output other than 0 and 1. One of the two may be absent.
    [[nodiscard]] gaussian_process_classifier_model<K> fit(dataset_view data, const fit_context& context = {}) const {
        const gp_solution<K> solution = detail::train_probit(kernel_, options_, data, context);
        const gaussian_process_classifier_model<K> model(solution.posterior(), solution.summary);
        return options_.random_basis ? model.with_random_basis(data.inputs, context) : model;
    }

    /// Empty: fit learns all that a search would.
    [[nodiscard]] static search_space space() { return {}; }
    [[nodiscard]] gaussian_process_classifier with(const settings& changes) const {
        return gaussian_process_classifier(with_fields(options_, changes), kernel_);
    }

    [[nodiscard]] const gaussian_process_options& options() const { return options_; }
    [[nodiscard]] const K& kernel() const { return kernel_; }

private:
    gaussian_process_options options_;
    K kernel_;
};

} // namespace boule::inline BOULE_ARCH
