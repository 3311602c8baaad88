#pragma once

#include <boule/core/simd.hpp>
#include <boule/design/detail/surrogate_points.hpp>
#include <boule/kernels/matern.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A Gaussian process for a standardised output, at one value of its hyperparameters:
///
///     offset + amplitude (sqrt(1 - r) f(x) + sqrt(r) loading source(x)) + noise.
///
/// f is a Matern 5/2 process on all inputs plus one on each input alone. r is the share of the variance that the
/// source explains. The offset and the loading are normal, and are integrated out.
class surrogate_prior {
public:
    [[nodiscard]] static std::size_t get_parameter_count(const surrogate_points& points) {
        return first_length_index + points.coordinates.rows();
    }

    /// `z` holds get_parameter_count(points) values, whose prior is standard normal. The constants below are the
    /// hyperparameters' priors; docs/methods/acquisition.md says how they were chosen.
    surrogate_prior(const surrogate_points& points, std::span<const double> z)
        : noise_variance_(std::exp(-3.6 + (1.2 * z[noise_index])) + 1e-6),
          additive_share_(get_logistic(z[additive_index])) {
        // With a source, the runs are chosen for similar outputs, so their spread says less about the amplitude.
        const double signal_variance = std::exp((points.has_source() ? 0.8 : 0.5) * z[signal_index]);
        // Most of this prior's mass is near 0, unrelated, and near 1, related.
        const double source_share = points.has_source() ? 0.98 * get_logistic(1.5 + (3 * z[source_index])) : 0;
        own_variance_ = signal_variance * (1 - source_share);
        source_variance_ = signal_variance * source_share;
        const double median_length = 0.3 * std::sqrt(static_cast<double>(points.coordinates.rows()));
        for (const double deviation : z.subspan(first_length_index)) {
            const double length = median_length * std::exp(0.4 * (deviation + z[common_length_index]));
            inverse_squared_lengths_.push_back(1 / (length * length));
        }
    }

    [[nodiscard]] double get_noise_variance() const { return noise_variance_; }

    /// r, or 0 without a source.
    [[nodiscard]] double get_source_share() const { return source_variance_ / (source_variance_ + own_variance_); }

    [[nodiscard]] double get_mean(const surrogate_points& points, std::size_t index) const {
        return points.has_source() ? std::sqrt(source_variance_) * loading_mean * points.source(0, index) : 0;
    }

    [[nodiscard]] double get_variance(const surrogate_points& points, std::size_t index) const {
        const double mean = points.has_source() ? points.source(0, index) : 0;
        const double deviation = points.has_source() ? points.source(1, index) : 0;
        return offset_variance + own_variance_ +
               (source_variance_ * ((loading_variance * mean * mean) + (deviation * deviation)));
    }

    /// Writes the covariance of the point `index` with each point from `first` on. `covariances` is padded to whole
    /// vectors. The errors of the source's prediction are taken to be correlated as f is.
    void compute_covariances(const surrogate_points& points, std::size_t index, std::size_t first,
                             std::span<double> covariances) const {
        constexpr std::size_t lanes = simd::lanes<double>;
        for (std::size_t i = first / lanes * lanes; i < points.size(); i += lanes) {
            const batch correlation = compute_correlation(points, index, i);
            batch covariance = (correlation * own_variance_) + offset_variance;
            if (points.has_source()) {
                const batch trend = simd::load(points.source.at(0, i)) * (loading_variance * points.source(0, index));
                const batch error = simd::load(points.source.at(1, i)) * points.source(1, index) * correlation;
                covariance += (trend + error) * source_variance_;
            }
            simd::store(&covariances[i], covariance);
        }
    }

private:
    using batch = simd::batch<double>;
    enum parameter_index : std::size_t {
        noise_index,
        signal_index,
        additive_index,
        source_index,
        common_length_index,
        first_length_index
    };
    static constexpr double offset_variance = 1;
    static constexpr double loading_mean = 0.9;
    static constexpr double loading_variance = 0.25;

    [[nodiscard]] static double get_logistic(double value) { return 1 / (1 + std::exp(-value)); }

    /// Of f, between the point `index` and a vector of points that starts at `first`.
    [[nodiscard]] batch compute_correlation(const surrogate_points& points, std::size_t index,
                                            std::size_t first) const {
        const matern52 kernel;
        const auto input_count = static_cast<double>(inverse_squared_lengths_.size());
        batch squared_distance(0.0);
        batch additive_sum(0.0);
        for (std::size_t j = 0; j < inverse_squared_lengths_.size(); ++j) {
            const batch difference = simd::load(points.coordinates.at(j, first)) - points.coordinates(j, index);
            const batch term = xsimd::min(difference * difference, batch(points.max_squared_distances[j])) *
                               inverse_squared_lengths_[j];
            squared_distance += term;
            additive_sum += kernel.of_squared_distance<double>(term * (0.6 * input_count));
        }
        const batch joint = kernel.of_squared_distance<double>(squared_distance);
        return input_count == 0 ? joint
                                : (joint * (1 - additive_share_)) + (additive_sum * (additive_share_ / input_count));
    }

    double noise_variance_;
    double additive_share_;
    double own_variance_ = 0;
    double source_variance_ = 0;
    std::vector<double> inverse_squared_lengths_;
};

} // namespace boule::inline BOULE_ARCH::detail
