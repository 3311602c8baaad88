#pragma once

#include <boule/core/context.hpp>
#include <boule/design/detail/known_outputs.hpp>
#include <boule/design/detail/level_indicators.hpp>
#include <boule/design/detail/posterior_covariance.hpp>
#include <boule/design/detail/surrogate_factory.hpp>
#include <boule/design/goal.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The share of one posterior's weighted variance at reference points that a run would remove (Cohn 1996).
class variance_reduction {
public:
    /// `weights` has a value for each of `references`, which are indices of points.
    variance_reduction(surrogate_posterior posterior, std::vector<std::size_t> references, std::vector<double> weights)
        : posterior_(std::move(posterior)), references_(std::move(references)), weights_(std::move(weights)) {
        for (std::size_t k = 0; k < references_.size(); ++k) {
            covariances_.push_back(posterior_.compute_covariances(references_[k]));
            total_variance_ += weights_[k] * posterior_.get_variance(references_[k]);
        }
    }

    /// The point's own variance does not count, or the reference points would be preferred.
    [[nodiscard]] double compute_share(std::size_t point) const {
        double sum = 0;
        for (std::size_t k = 0; k < references_.size(); ++k) {
            sum += references_[k] == point ? 0 : weights_[k] * covariances_[k][point] * covariances_[k][point];
        }
        return sum > 0 ? sum / (posterior_.get_variance(point) + posterior_.get_noise_variance()) / total_variance_ : 0;
    }

    void add_planned_run(std::size_t point) {
        const std::span<const double> factor = posterior_.add_planned_run(point);
        for (std::size_t k = 0; k < references_.size(); ++k) {
            add_scaled(covariances_[k], -factor[references_[k]], factor);
        }
    }

private:
    surrogate_posterior posterior_;
    std::vector<std::size_t> references_;
    std::vector<double> weights_;
    std::vector<std::vector<double>> covariances_; ///< Of each reference point with all points.
    double total_variance_ = 0;
};

/// The log of the share of the candidates' variance that a run would remove, summed over the responses. Two models
/// estimate it: the surrogate, which needs no results and knows the source, and the library's gaussian_process, whose
/// warps and linear trend are those of the model that will be fitted.
template <class = void>
class variance_acquisition {
public:
    /// `weights` has a value for each of `pool.candidates`. If all `responses` are exact, the score is that of a
    /// response of which nothing is known, which fills the space.
    variance_acquisition(const surrogate_factory<>& factory, const run_pool& pool, std::span<const response> responses,
                         std::span<const double> weights, const fit_context& context)
        : layout_(pool), weights_(layout_.first_candidate - layout_.first_failed) {
        weights_.insert(weights_.end(), weights.begin(), weights.end());
        for (std::size_t k = 0; k < responses.size(); ++k) {
            if (responses[k].is_exact) {
                continue;
            }
            response_surrogate surrogate = factory.fit_response(responses[k], k, 0, context);
            const bool can_fit = !std::isnan(surrogate.ensemble.relative_error) && weights_.size() <= max_dense_size;
            const double model_weight = can_fit ? max_model_weight * (1 - surrogate.ensemble.source_share) : 0;
            if (can_fit) {
                add_model(pool, responses[k], model_weight, context.child(k));
            }
            add_surrogate(std::move(surrogate), 1 - model_weight, context.child(k));
        }
        if (reductions_.empty()) {
            add_surrogate(factory.make_uninformed_surrogate(context), 1, context);
        }
    }

    [[nodiscard]] bool is_exploring() const { return is_exploring_; }
    [[nodiscard]] bool uses_source() const { return uses_source_; }

    [[nodiscard]] double compute_log_score(std::size_t point) const {
        double sum = 0;
        for (const auto& [weight, reduction] : reductions_) {
            sum += weight * reduction.compute_share(point);
        }
        for (const auto& [weight, covariance] : covariances_) {
            sum += weight * covariance.variance_removed(point - layout_.first_failed, weights_);
        }
        return std::log(sum);
    }

    void add_planned_run(std::size_t point) {
        for (auto& [weight, reduction] : reductions_) {
            reduction.add_planned_run(point);
        }
        for (auto& [weight, covariance] : covariances_) {
            covariance.plan_run(point - layout_.first_failed);
        }
    }

private:
    static constexpr std::size_t max_dense_size = 2500; ///< Of a posterior_covariance, which holds its square.
    static constexpr double max_model_weight = 0.75;

    void add_surrogate(response_surrogate surrogate, double weight, const fit_context& context) {
        is_exploring_ = is_exploring_ || !surrogate.beats_mean;
        uses_source_ = uses_source_ || surrogate.ensemble.source_share > 0;
        std::vector<surrogate_posterior>& members = surrogate.ensemble.members;
        const std::size_t candidate_count = weights_.size() + layout_.first_failed - layout_.first_candidate;
        // Each member has its own sample of the candidates, with about 1e7 covariances at most for all members.
        const auto reference_count = std::clamp<std::size_t>(10'000'000 / (candidate_count * members.size()), 16, 128);
        random_engine random(context.seed);
        for (surrogate_posterior& member : members) {
            std::vector<std::size_t> references = random.permutation(candidate_count);
            references.resize(std::min(reference_count, candidate_count));
            std::vector<double> reference_weights;
            for (std::size_t& reference : references) {
                reference += layout_.first_candidate;
                reference_weights.push_back(weights_[reference - layout_.first_failed]);
            }
            reductions_.emplace_back(
                weight / static_cast<double>(members.size()),
                variance_reduction(std::move(member), std::move(references), std::move(reference_weights)));
        }
    }

    void add_model(const run_pool& pool, const response& output, double weight, const fit_context& context) {
        const level_indicators indicators(pool.known, pool.categorical_columns);
        posterior_covariance covariance(
            fit_known_outputs(indicators.encode_runs(pool.known), output.known, context),
            indicators.encode_runs(stack_runs({&pool.failed, &pool.pending, &pool.candidates})));
        for (std::size_t i = 0; i < pool.failed.rows(); ++i) {
            covariance.plan_run(i);
        }
        double total_variance = 0;
        for (std::size_t i = 0; i < weights_.size(); ++i) {
            total_variance += weights_[i] * covariance.variance(i);
        }
        covariances_.emplace_back(total_variance > 0 ? weight / total_variance : 0, std::move(covariance));
    }

    point_layout layout_;
    std::vector<double> weights_; ///< Of the points from the first failed run on; 0 unless it is a candidate.
    std::vector<std::pair<double, variance_reduction>> reductions_;    ///< Each with its weight in the score.
    std::vector<std::pair<double, posterior_covariance>> covariances_; ///< Likewise, over the points of weights_.
    bool is_exploring_ = false;
    bool uses_source_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
