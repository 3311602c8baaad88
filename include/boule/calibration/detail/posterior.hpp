#pragma once

#include <boule/calibration/detail/discrepancy.hpp>
#include <boule/core/model_refinements.hpp>
#include <boule/numerics/cholesky.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The joint normal posterior of theta and of each output's discrepancy, with the simulator linearised.
///
/// Its hyperparameters are standard normal scores: those of each output's kernel, and last one that scales the prior of
/// theta, so that runs which agree with the nominal simulator leave it nearly unchanged.
class calibration_posterior {
public:
    /// `data` has at least one run, and none that failed. Without `scores`, the most probable ones are searched for.
    explicit calibration_posterior(const calibration_runs& data, std::vector<double> scores = {})
        : encoder_(data.runs), scores_(std::move(scores)) {
        matrix points;
        for (const linearized_run& run : data.runs) {
            points.append_row(encoder_.encode(run));
        }
        const bool should_search = scores_.empty();
        scores_.resize(get_score_count(data.measured.columns()));
        for (std::size_t output = 0; output < data.measured.columns(); ++output) {
            evidence_.emplace_back(data, points, output);
            update_kernel(output);
        }
        if (should_search) {
            search_scores();
        }
        static_cast<void>(solve_theta(get_prior_scale()));
    }

    [[nodiscard]] static std::size_t get_score_count(std::size_t output_count) {
        return (discrepancy_kernel::hyperparameter_count * output_count) + 1;
    }
    [[nodiscard]] const std::vector<double>& get_scores() const { return scores_; }
    [[nodiscard]] const std::vector<double>& get_theta() const { return theta_; }

    /// Of theta, over those of its prior. Agreement with the nominal simulator does not narrow the prior here, as it
    /// says nothing about a parameter that the outputs do not depend on.
    [[nodiscard]] std::vector<double> get_relative_deviations() const {
        calibration_posterior widened = *this;
        static_cast<void>(widened.solve_theta(get_reported_prior_scale()));
        std::vector<double> deviations;
        for (std::size_t j = 0; j < theta_.size(); ++j) {
            std::vector<double> unit(theta_.size());
            unit[j] = 1;
            deviations.push_back(std::sqrt(widened.get_variance_along(unit)) / get_reported_prior_scale());
        }
        return deviations;
    }
    [[nodiscard]] double get_reported_prior_scale() const { return std::max(get_prior_scale(), 1.0); }

    /// In transformed units. The variance needs the run's derivatives; without them it lacks the part of theta.
    [[nodiscard]] prediction_moments predict(const linearized_run& run, std::size_t output) const {
        output_evidence::conditional discrepancy = evidence_[output].predict(run, encoder_.encode(run), theta_);
        for (std::size_t j = 0; j < run.derivatives.columns(); ++j) {
            discrepancy.slopes[j] += run.derivatives(output, j);
        }
        return {run.get_value(output, theta_) + discrepancy.mean,
                std::max(discrepancy.variance, 0.0) + get_variance_along(std::move(discrepancy.slopes)),
                discrepancy.noise_variance};
    }

private:
    [[nodiscard]] double get_prior_scale() const { return std::exp(0.5 * scores_.back()); }

    [[nodiscard]] double get_variance_along(std::vector<double> direction) const {
        precision_.forward(direction);
        return sum_of_products(direction, direction);
    }

    void update_kernel(std::size_t output) {
        if (output < evidence_.size()) {
            evidence_[output].set_kernel(
                discrepancy_kernel(std::span(scores_).subspan(output * discrepancy_kernel::hyperparameter_count)));
        }
    }

    /// Sets theta and its precision. Returns -2 log of the marginal likelihood, less a constant.
    [[nodiscard]] double solve_theta(double prior_scale) {
        const std::size_t count = evidence_.front().get_gram().rows() - 1;
        padded_matrix precision(count, count);
        theta_.assign(count, 0);
        double deviance = 2 * static_cast<double>(count) * std::log(prior_scale);
        for (const output_evidence& next : evidence_) {
            const matrix& gram = next.get_gram();
            deviance += gram(count, count) + next.get_log_determinant();
            for (std::size_t i = 0; i < count; ++i) {
                add_scaled(precision.row(i).subspan(i, count - i), 1, gram.row(i).subspan(i));
                theta_[i] += gram(i, count);
            }
        }
        for (std::size_t i = 0; i < count; ++i) {
            precision(i, i) += 1 / (prior_scale * prior_scale);
        }
        precision_ = cholesky::with_jitter(precision);
        precision_.forward(theta_);
        for (std::size_t i = 0; i < count; ++i) {
            deviance += (2 * std::log(precision_(i, i))) - (theta_[i] * theta_[i]);
        }
        precision_.backward(theta_);
        return deviance;
    }

    /// A pattern search along each score, with shrinking steps.
    void search_scores() {
        constexpr double max_score = 8;
        const auto get_cost = [this] { return solve_theta(get_prior_scale()) + sum_of_products(scores_, scores_); };
        double best = get_cost();
        for (const double step : {1.0, 1.0, 0.5, 0.25}) {
            for (std::size_t j = 0; j < scores_.size(); ++j) {
                const std::size_t output = j / discrepancy_kernel::hyperparameter_count;
                if (output < evidence_.size() && evidence_[output].get_count() == 0) {
                    continue;
                }
                const double start = scores_[j];
                double kept = start;
                for (double signed_step : {step, -step}) {
                    for (bool has_improved = kept == start;
                         has_improved && std::abs(kept + signed_step) <= max_score;) {
                        scores_[j] = kept + signed_step;
                        update_kernel(output);
                        const double cost = get_cost();
                        has_improved = cost < best;
                        kept = has_improved ? scores_[j] : kept;
                        best = std::min(best, cost);
                    }
                }
                scores_[j] = kept;
                update_kernel(output);
            }
        }
    }

    run_encoder encoder_;
    std::vector<double> scores_;
    std::vector<output_evidence> evidence_;
    std::vector<double> theta_;
    cholesky precision_;
};

} // namespace boule::inline BOULE_ARCH::detail
