#pragma once

#include <boule/core/context.hpp>
#include <boule/core/scaling.hpp>
#include <boule/design/detail/known_outputs.hpp>
#include <boule/design/detail/level_indicators.hpp>
#include <boule/design/detail/output_warp.hpp>
#include <boule/design/run_pool.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/transfer/column_match.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

[[nodiscard]] inline std::vector<double> get_means(std::span<const prediction_moments> predictions) {
    std::vector<double> means;
    for (const prediction_moments& prediction : predictions) {
        means.push_back(prediction.mean);
    }
    return means;
}

/// The source's prediction of the response `response_index` at each of `runs`. Empty if the source has fewer than 3
/// distinct results, or if the prediction varies by less than a tenth of its own error variance. A column in which most
/// runs lie beyond the source's range is scaled by domain. The source's model is kept in `context.cache`, if any.
template <class = void>
[[nodiscard]] std::vector<prediction_moments>
predict_from_source(const run_pool& pool, const matrix& runs, std::size_t response_index, const fit_context& context) {
    if (pool.source.rows() == 0 || count_distinct(pool.source_values.column(response_index)) < 3) {
        return {};
    }
    const level_indicators indicators(pool.source, pool.categorical_columns);
    const dataset source{indicators.encode_runs(pool.source), std::vector<double>(pool.source.rows())};
    const dataset target{indicators.encode_runs(runs), std::vector<double>(runs.rows())};
    using model_map = std::map<std::size_t, gaussian_process_model<>>;
    const std::shared_ptr<model_map> models = context.prepare<model_map>([] { return model_map(); });
    if (!models->contains(response_index)) {
        const std::vector<double> values = pool.source_values.column(response_index).to_vector();
        models->emplace(response_index, fit_known_outputs(source.inputs, values, context.child(response_index)));
    }
    const column_match match = source_columns(source).match(target, std::nullopt);
    const std::vector<prediction_moments> predictions =
        models->at(response_index).predict_with_variance(map_rows(match, target.inputs));
    double error_variance = 0;
    for (const prediction_moments& prediction : predictions) {
        error_variance += (prediction.variance + prediction.noise_variance) / static_cast<double>(predictions.size());
    }
    const bool is_informative = std::pow(scale::of(get_means(predictions)).spread, 2) > 0.1 * error_variance;
    return is_informative ? predictions : std::vector<prediction_moments>();
}

/// The rows of surrogate_points::source. `values` holds the results at the first points, and may hold missing values.
/// The predictions are scaled to those results, so that `warp` bends both alike. They end with a standard deviation
/// of 1 over all points and a mean of 0 over the results. No rows if they are all equal.
[[nodiscard]] inline padded_matrix make_source_trend(std::span<const prediction_moments> predictions,
                                                     std::span<const double> values, const output_warp& warp) {
    std::vector<double> means = get_means(predictions);
    std::vector<double> weights(predictions.size());
    for (std::size_t i = 0; i < predictions.size(); ++i) {
        weights[i] = i < values.size() && !std::isnan(values[i]) ? 1 : 0;
    }
    if (!std::ranges::contains(weights, 1.0)) {
        weights.assign(weights.size(), 1);
    }
    const scale target_scale = scale::of(values);
    const scale source_scale = scale::of(means, weights);
    const bool can_warp = !target_scale.constant() && !source_scale.constant();
    double covariance = 0;
    for (std::size_t i = 0; can_warp && i < values.size(); ++i) {
        covariance += weights[i] > 0 ? source_scale.apply(means[i]) * target_scale.apply(values[i]) : 0;
    }
    const double sign = covariance < 0 ? -1 : 1;
    const auto apply_warp = [&](double mean) {
        return can_warp ? sign * warp.apply(target_scale.invert(sign * source_scale.apply(mean))) : mean;
    };
    for (double& mean : means) {
        mean = apply_warp(mean);
    }
    const scale result_scale{scale::of(means, weights).centre, scale::of(means).spread};
    padded_matrix trend(result_scale.constant() ? 0 : 2, means.size());
    for (std::size_t i = 0; i < means.size() && trend.rows() > 0; ++i) {
        const double mean = predictions[i].mean;
        const double deviation = std::sqrt(predictions[i].variance);
        trend(0, i) = result_scale.apply(means[i]);
        trend(1, i) = (apply_warp(mean + deviation) - apply_warp(mean - deviation)) / (2 * result_scale.spread);
    }
    return trend;
}

} // namespace boule::inline BOULE_ARCH::detail
