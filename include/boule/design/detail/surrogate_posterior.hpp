#pragma once

#include <boule/design/detail/surrogate_points.hpp>
#include <boule/design/detail/surrogate_prior.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A surrogate_prior at a fixed set of points, conditioned on one run at a time. Memory and the time of an update
/// grow with the number of runs times the number of points.
class surrogate_posterior {
public:
    surrogate_posterior(std::shared_ptr<const surrogate_points> points, surrogate_prior prior)
        : points_(std::move(points)), prior_(std::move(prior)) {
        for (std::size_t i = 0; i < points_->size(); ++i) {
            means_.push_back(prior_.get_mean(*points_, i));
            variances_.push_back(prior_.get_variance(*points_, i));
        }
    }

    [[nodiscard]] double get_mean(std::size_t index) const { return means_[index]; }
    /// Without the noise.
    [[nodiscard]] double get_variance(std::size_t index) const { return std::max(variances_[index], 1e-12); }
    [[nodiscard]] double get_noise_variance() const { return prior_.get_noise_variance(); }

    /// Replaces the mean at one point by a better estimate.
    void set_mean(std::size_t index, double mean) { means_[index] = mean; }

    /// The covariance of the point `index` with each point.
    [[nodiscard]] std::vector<double> compute_covariances(std::size_t index) const {
        std::vector<double> covariances(simd::padded<double>(points_->size()));
        prior_.compute_covariances(*points_, index, 0, covariances);
        covariances.resize(points_->size());
        for (const std::vector<double>& factor : factors_) {
            add_scaled(covariances, -factor[index], factor);
        }
        return covariances;
    }

    /// Conditions on a run whose result is not known: the variances fall and the means stay. Returns the vector v
    /// such that the covariance matrix has fallen by v v^T; it is valid until the next update.
    std::span<const double> add_planned_run(std::size_t index) {
        const double inverse_deviation = 1 / std::sqrt(get_variance(index) + get_noise_variance());
        std::vector<double> factor = compute_covariances(index);
        for (std::size_t i = 0; i < factor.size(); ++i) {
            factor[i] *= inverse_deviation;
            variances_[i] -= factor[i] * factor[i];
        }
        return factors_.emplace_back(std::move(factor));
    }

    void add_result(std::size_t index, double value) {
        const double residual = (value - means_[index]) / std::sqrt(get_variance(index) + get_noise_variance());
        add_scaled(means_, residual, add_planned_run(index));
    }

private:
    std::shared_ptr<const surrogate_points> points_;
    surrogate_prior prior_;
    std::vector<double> means_;
    std::vector<double> variances_;
    std::vector<std::vector<double>> factors_;
};

} // namespace boule::inline BOULE_ARCH::detail
