#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/integrity/error_profile.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

// Measures a FeatureMap by running it, so that a user's map needs to declare nothing.

namespace boule::inline BOULE_ARCH::detail {

[[nodiscard]] inline const stretch& find_longest_segment(const even_log& log) {
    return *std::ranges::max_element(log.stretches, {}, [](const stretch& segment) { return segment.outputs.size(); });
}

/// The sensor's estimate from `features`; missing if one of them is not finite.
template <Model M>
[[nodiscard]] double predict_if_finite(predictor<M>& predict, std::span<const double> features) {
    return std::ranges::all_of(features, [](double value) { return std::isfinite(value); }) ? predict(features)
                                                                                            : missing;
}

/// Each feature's range over the usable samples, and the channels whose perturbation changes it in the longest segment.
template <FeatureMap Features>
[[nodiscard]] std::vector<feature_profile> probe_features(const even_log& log, const Features& features,
                                                          const signal_profile& signals) {
    std::vector<feature_profile> profiles(features.outputs());
    feature_stream<Features> stream(features);
    for (const stretch& segment : log.stretches) {
        for (std::size_t k = 0; k < segment.outputs.size(); ++k) {
            stream.advance(segment.values.row(k), k == 0);
            if (segment.usable(k, features.warm_up())) {
                const std::span<const double> row = stream.read();
                for (std::size_t f = 0; f < row.size(); ++f) {
                    profiles[f].range.include(row[f]);
                }
            }
        }
    }
    const stretch& longest = find_longest_segment(log);
    const std::size_t stride = (longest.outputs.size() / 256) + 1;
    feature_stream<Features> perturbed_stream(features);
    std::vector<double> sample(signals.channels.size());
    for (std::size_t j = 0; j < sample.size(); ++j) {
        const value_range& range = signals.channels[j].range;
        const double amplitude = (range.get_width() > 0 ? range.get_width() : range.get_magnitude()) / 4;
        for (std::size_t k = 0; k < longest.outputs.size(); ++k) {
            std::ranges::copy(longest.values.row(k), sample.begin());
            stream.advance(sample, k == 0);
            sample[j] += amplitude * std::sin(std::sqrt(static_cast<double>(k + 1)));
            perturbed_stream.advance(sample, k == 0);
            if (k % stride != 0) {
                continue;
            }
            const std::span<const double> row = stream.read();
            const std::span<const double> perturbed_row = perturbed_stream.read();
            for (std::size_t f = 0; f < row.size(); ++f) {
                if (std::isfinite(row[f]) && row[f] != perturbed_row[f] &&
                    std::ranges::count(profiles[f].channels, j) == 0) {
                    profiles[f].channels.push_back(j);
                }
            }
        }
    }
    return profiles;
}

/// Sets each feature's slope. At 8 samples of the longest segment, the feature is moved from each end of its range to
/// half a width beyond it.
template <FeatureMap Features, Model M>
void measure_feature_slopes(std::span<feature_profile> profiles, const even_log& log, const Features& features,
                            const M& model) {
    const stretch& longest = find_longest_segment(log);
    feature_stream<Features> stream(features);
    predictor<M> predict(model);
    std::vector<double> squares(profiles.size());
    double count = 0;
    const std::size_t stride =
        ((longest.outputs.size() - std::min(longest.outputs.size(), features.warm_up())) / 8) + 1;
    for (std::size_t k = 0; k < longest.outputs.size(); ++k) {
        stream.advance(longest.values.row(k), k == 0);
        if (k < features.warm_up() || (longest.outputs.size() - 1 - k) % stride != 0) {
            continue;
        }
        const std::span<const double> original_row = stream.read();
        std::vector<double> row(original_row.begin(), original_row.end());
        for (std::size_t f = 0; f < row.size(); ++f) {
            const value_range& range = profiles[f].range;
            for (const auto& [end, distance] :
                 {std::pair(range.low, -range.get_width() / 2), std::pair(range.high, range.get_width() / 2)}) {
                row[f] = end;
                const double estimate = predict_if_finite(predict, row);
                row[f] = end + distance;
                squares[f] += distance == 0 ? 0 : std::pow((predict_if_finite(predict, row) - estimate) / distance, 2);
            }
            row[f] = original_row[f];
        }
        count += 2;
    }
    for (std::size_t f = 0; f < profiles.size(); ++f) {
        profiles[f].slope = std::fmin(std::sqrt(squares[f] / count), infinity); // infinite if it was not measured
    }
}

/// Restarts the features at 48 points of the training segments. Sets `integrity.cold_start_error`, which never rises
/// and is 0 after the map's memory, and `integrity.cold_start_scale`, since the thin end of a tail forgets more slowly.
template <FeatureMap Features, Model M>
void measure_cold_start_error(integrity_model& integrity, const even_log& log, const Features& features,
                              const M& model) {
    constexpr std::size_t trial_count = 48;
    const std::size_t memory = std::min(features.memory(), longest_lag);
    std::vector<std::size_t> ages;
    for (std::size_t extra = 0; features.warm_up() + extra < memory;
         extra += (extra / 2) + 1 + (features.warm_up() / 8)) {
        ages.push_back(features.warm_up() + extra + 1);
    }
    std::vector<double> squares(ages.size());
    std::vector<double> counts(ages.size());
    feature_stream<Features> full_stream(features);
    feature_stream<Features> cold_stream(features);
    predictor<M> predict(model);
    std::vector<double> estimates;
    std::vector<double> changes;
    std::vector<std::size_t> age_indices;
    for (std::size_t trial = 0; trial < trial_count && !ages.empty(); ++trial) {
        const stretch& segment = log.stretches[trial % log.stretches.size()];
        const std::size_t start = segment.outputs.size() * ((2 * trial) + 1) / (2 * trial_count);
        for (std::size_t k = 0, next = 0; k < segment.outputs.size() && next < ages.size(); ++k) {
            full_stream.advance(segment.values.row(k), k == 0);
            if (k >= start) {
                cold_stream.advance(segment.values.row(k), k == start);
            }
            if (k + 1 != start + ages[next]) {
                continue;
            }
            const double estimate = predict_if_finite(predict, cold_stream.read());
            if (const double change = estimate - predict_if_finite(predict, full_stream.read());
                std::isfinite(change)) {
                squares[next] += change * change;
                ++counts[next];
                estimates.push_back(estimate);
                changes.push_back(change);
                age_indices.push_back(next);
            }
            ++next;
        }
    }
    piecewise_linear error{.knots = {ages.begin(), ages.end()}};
    for (std::size_t a = 0; a < ages.size(); ++a) {
        error.values.push_back(counts[a] > 0 || a == 0 ? std::sqrt(squares[a] / std::max(counts[a], 1.0))
                                                       : error.values.back());
    }
    error.knots.push_back(static_cast<double>(memory) + 1);
    error.values.push_back(0);
    for (std::size_t a = ages.size(); a > 0; --a) {
        error.values[a - 1] = std::max(error.values[a - 1], error.values[a]);
    }
    // The scale is the 90th percentile of |change| / error, over that of a normal distribution.
    for (std::size_t i = 0; i < changes.size(); ++i) {
        changes[i] /= 1.645 * error.values[age_indices[i]];
    }
    integrity.cold_start_scale = changes.empty() ? piecewise_linear{} : fit_error_scale(estimates, changes, 0.9, 10);
    integrity.cold_start_error = std::move(error);
}

/// Sets the parts of `integrity` that come from running `features` and `model`. `integrity.signals` must be set.
template <FeatureMap Features, Model M>
void probe_sensor(integrity_model& integrity, const even_log& log, const Features& features, const M& model) {
    integrity.features = probe_features(log, features, integrity.signals);
    measure_feature_slopes(integrity.features, log, features, model);
    measure_cold_start_error(integrity, log, features, model);
}

} // namespace boule::inline BOULE_ARCH::detail
