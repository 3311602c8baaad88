#pragma once

#include <boule/core/matrix.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// How uncertain one output is at a set of candidate runs, and how that changes as runs are planned. The covariance of
/// a Gaussian process depends on where runs are made and not on their results, so a whole batch can be planned at once.
class posterior_covariance {
public:
    template <class = void>
    posterior_covariance(const gaussian_process_model<>& model, const matrix& candidates)
        : covariance_(candidates.rows(), candidates.rows()) {
        const related_function joint = model.posterior().jointly_at(candidates);
        const std::vector<prediction_moments> each = model.predict_with_variance(candidates);
        // From the warped output's units to the output's own, along the warp's slope at each candidate.
        std::vector<double> slopes;
        for (std::size_t i = 0; i < each.size(); ++i) {
            slopes.push_back(joint.covariance(i, i) > 0 ? std::sqrt(each[i].variance / joint.covariance(i, i)) : 0);
            noise_.push_back(each[i].noise_variance);
        }
        for (std::size_t i = 0; i < each.size(); ++i) {
            for (std::size_t j = i; j < each.size(); ++j) {
                covariance_(i, j) = covariance_(j, i) = slopes[i] * slopes[j] * joint.covariance(i, j);
            }
        }
    }

    [[nodiscard]] double variance(std::size_t candidate) const {
        return std::max(covariance_(candidate, candidate), 0.0);
    }

    /// By how much a run at this candidate would lower the weighted sum of all the candidates' variances.
    [[nodiscard]] double variance_removed(std::size_t candidate, std::span<const double> weights) const {
        double sum = 0;
        for (std::size_t j = 0; j < weights.size(); ++j) {
            sum += j == candidate ? 0 : weights[j] * covariance_(candidate, j) * covariance_(candidate, j);
        }
        return sum > 0 ? sum / observed_variance(candidate) : 0;
    }

    void plan_run(std::size_t candidate) {
        const std::vector<double> shared(covariance_.row(candidate).begin(), covariance_.row(candidate).end());
        const double observed = observed_variance(candidate);
        for (std::size_t i = 0; i < shared.size() && observed > 0; ++i) {
            const double gain = shared[i] / observed;
            for (std::size_t j = 0; j < shared.size(); ++j) {
                covariance_(i, j) -= gain * shared[j];
            }
        }
    }

private:
    [[nodiscard]] double observed_variance(std::size_t candidate) const {
        return variance(candidate) + noise_[candidate];
    }

    matrix covariance_;
    std::vector<double> noise_;
};

} // namespace boule::inline BOULE_ARCH::detail
