#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/predictor.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/integrity/drift_model.hpp>
#include <boule/sensing/integrity/drift_regressors.hpp>
#include <boule/sensing/integrity/error_profile.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/integrity/probe_features.hpp>
#include <boule/sensing/integrity/rate_step_detector.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/stats/folds.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The rows of a drift_model's two regressions, one for each block. Each lot is a group.
struct drift_rows {
    dataset rates{};
    dataset trends{};
    std::vector<double> rate_estimates{}; ///< The estimate at the start of the block, for each row of `rates`.
    std::vector<double> trend_estimates{};
};

/// One level_offset for each level whose start is alike in the training lots, other than the position and the speed,
/// which check each other. `feature_indices` are as in drift_model.
template <FeatureMap Features>
[[nodiscard]] std::vector<level_offset> measure_level_offsets(const even_log& log, const Features& features,
                                                              const signal_profile& signals,
                                                              std::span<const std::size_t> feature_indices) {
    const stretch& longest = find_longest_segment(log);
    feature_stream<Features> stream(features);
    feature_stream<Features> shifted_stream(features);
    std::vector<double> sample(signals.channels.size());
    std::vector<level_offset> offsets;
    for (std::size_t j = 0; j < sample.size(); ++j) {
        const channel_profile& profile = signals.channels[j];
        const double shift = profile.range.get_width() / 100;
        if (profile.is_position || (signals.speed && signals.speed->speed_channel == j) ||
            !std::isfinite(profile.start_range.get_width()) || shift == 0) {
            continue;
        }
        for (std::size_t k = 0; k < longest.outputs.size(); ++k) {
            std::ranges::copy(longest.values.row(k), sample.begin());
            stream.advance(sample, k == 0);
            sample[j] += shift;
            shifted_stream.advance(sample, k == 0);
        }
        const std::span<const double> row = stream.read();
        const std::span<const double> shifted_row = shifted_stream.read();
        level_offset& offset =
            offsets.emplace_back(j, std::midpoint(profile.start_range.low, profile.start_range.high));
        for (const std::size_t index : feature_indices) {
            const double gain = (shifted_row[index] - row[index]) / shift;
            offset.gains.push_back(std::isfinite(gain) ? gain : 0);
        }
    }
    return offsets;
}

/// Runs the sensor over at most 24 evenly spaced segments of `log`.
template <FeatureMap Features, Model M>
[[nodiscard]] drift_rows gather_drift_rows(const even_log& log, const Features& features, const M& model,
                                           drift_regressors regressors) {
    const auto append_row = [](dataset& data, std::span<const double> row, double output, std::size_t lot_index) {
        data.inputs.append_row(row);
        data.outputs.push_back(output);
        data.groups.push_back(static_cast<int>(lot_index));
    };
    drift_rows rows;
    feature_stream<Features> stream(features);
    predictor<M> predict(model);
    const std::size_t stride = (log.stretches.size() + 23) / 24;
    for (std::size_t s = 0; s < log.stretches.size(); s += stride) {
        const stretch& segment = log.stretches[s];
        if (s > 0 && segment.lot != log.stretches[s - stride].lot) {
            regressors.reset();
        }
        double estimate = missing;
        for (std::size_t k = 0; k < segment.outputs.size(); ++k) {
            stream.advance(segment.values.row(k), k == 0);
            if (segment.unbroken[k] == 0) {
                regressors.interrupt();
            }
            if (!regressors.add_sample(segment.values.row(k), k == 0)) {
                continue;
            }
            const std::span<const double> row = stream.read();
            const double previous = std::exchange(
                estimate, segment.unbroken[k] > features.warm_up() ? predict_if_finite(predict, row) : missing);
            regressors.compute_rows(row, previous);
            if (std::isfinite(estimate - previous)) {
                if (regressors.has_offsets()) {
                    append_row(rows.trends, regressors.get_trend_row(), estimate - previous, segment.lot);
                    rows.trend_estimates.push_back(previous);
                }
                if (regressors.has_full_history()) {
                    append_row(rows.rates, regressors.get_rate_row(), regressors.get_rate_change(), segment.lot);
                    rows.rate_estimates.push_back(previous);
                }
            }
        }
    }
    return rows;
}

/// For each row of `data`, the residual of a ridge regression on the other groups of `training_rows`, with `penalty`.
/// The groups are dealt to at most 8 folds.
template <Regressor Ridge>
[[nodiscard]] std::vector<double> compute_held_out_residuals(const dataset& training_rows, const dataset& data,
                                                             std::optional<double> penalty,
                                                             const fit_context& context) {
    std::vector<double> residuals(data.rows(), 0.0);
    const std::vector<fold> folds = by_group{8}.split(training_rows, context.seed);
    context.for_each("drift model", folds.size(), [&](std::size_t k) {
        const ridge_model model = Ridge({.penalty = penalty}).fit(select_rows(training_rows, folds[k].train), {});
        std::set<int> test_groups;
        for (const std::size_t i : folds[k].test) {
            test_groups.insert(training_rows.groups[i]);
        }
        std::vector<double> scratch(model.scratch_size());
        for (std::size_t i = 0; i < data.rows(); ++i) {
            if (test_groups.contains(data.groups[i])) {
                residuals[i] = data.outputs[i] - model.predict(data.inputs.row(i), scratch);
            }
        }
    });
    return residuals;
}

/// A multiple of the 95th percentile of the detector's highest score in clean lots: about 3.5 standard deviations of a
/// step's size. A false step of that size makes only the end of a tail degraded.
[[nodiscard]] inline piecewise_linear learn_min_step(const drift_model& model, const drift_rows& rows,
                                                     std::span<const double> residuals) {
    std::vector<double> limits(residuals.size());
    rate_step_detector detector(model);
    for (std::size_t i = 0; i < residuals.size(); ++i) {
        if (i > 0 && rows.rates.groups[i] != rows.rates.groups[i - 1]) {
            detector.reset();
        }
        detector.add_residual(residuals[i], infinity);
        limits[i] = 1.2 * detector.get_max_score();
    }
    return fit_error_scale(rows.rate_estimates, limits, 0.95, 20);
}

/// The range of each lot's first estimate.
[[nodiscard]] inline value_range measure_start_range(const drift_rows& rows) {
    value_range range;
    const std::vector<int>& groups = rows.trends.groups;
    for (std::size_t i = 0; i < groups.size(); ++i) {
        if (i == 0 || groups[i] != groups[i - 1]) {
            range.include(rows.trend_estimates[i]);
        }
    }
    return range;
}

/// For each row, the sum of `values` over the last `horizon` rows; missing unless they are all in its group.
[[nodiscard]] inline std::vector<double> sum_windows(std::span<const double> values, std::span<const int> groups,
                                                     std::size_t horizon) {
    std::vector<double> sums(values.size(), missing);
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        sum += values[i] - (i >= horizon ? values[i - horizon] : 0);
        sums[i] = i + 1 >= horizon && groups[i + 1 - horizon] == groups[i] ? sum : missing;
    }
    return sums;
}

/// The means of each 4 consecutive rows of a group. Most of the noise in the estimate's changes cancels in them, so
/// that the penalty is chosen for the slow errors, which add up.
[[nodiscard]] inline dataset average_rows(const dataset& data) {
    constexpr std::size_t count = 4;
    dataset means;
    std::vector<double> row(data.columns());
    for (std::size_t first = 0; first + count <= data.rows(); first += count) {
        if (data.groups[first] != data.groups[first + count - 1]) {
            continue;
        }
        std::ranges::fill(row, 0.0);
        double& output = means.outputs.emplace_back(0);
        for (std::size_t i = first; i < first + count; ++i) {
            add_scaled(row, 1.0 / count, data.inputs.row(i));
            output += data.outputs[i] / count;
        }
        means.inputs.append_row(row);
        means.groups.push_back(data.groups[first]);
    }
    return means;
}

/// Sets `model.trend_scale` from the sums of `residuals` over a 16th of a lot, and `model.trend_error` for horizons
/// that double from 1 block to about half a lot. Beyond that the error grows in proportion, up to 1.5 lots.
inline void learn_trend_error(drift_model& model, const drift_rows& rows, std::span<const double> residuals,
                              double lot_block_count) {
    const std::vector<int>& groups = rows.trends.groups;
    model.trend_scale =
        fit_error_scale(rows.trend_estimates,
                        sum_windows(residuals, groups, static_cast<std::size_t>(lot_block_count / 16) + 1), 0.9, 20);
    std::vector<double> scales(residuals.size());
    std::ranges::transform(rows.trend_estimates, scales.begin(), model.trend_scale);
    piecewise_linear error{{0}, {0}};
    for (std::size_t horizon = 1; static_cast<double>(horizon) <= 0.7 * lot_block_count; horizon *= 2) {
        const std::vector<double> sums = sum_windows(residuals, groups, horizon);
        const std::vector<double> scale_sums = sum_windows(scales, groups, horizon);
        double square_sum = 0;
        double count = 0;
        for (std::size_t i = 0; i < sums.size(); ++i) {
            if (scale_sums[i] > 0) {
                square_sum += std::pow(sums[i] * static_cast<double>(horizon) / scale_sums[i], 2);
                ++count;
            }
        }
        if (count > 0) {
            error.knots.push_back(static_cast<double>(horizon));
            error.values.push_back(std::max(std::sqrt(square_sum / count), error.values.back()));
        }
    }
    const double last_horizon = std::ceil(std::max(1.5 * lot_block_count, 2 * error.knots.back()));
    error.values.push_back(error.values.back() * last_horizon / std::max(error.knots.back(), 1.0));
    error.knots.push_back(last_horizon);
    model.trend_error = std::move(error);
}

/// See drift_model::steep_change.
[[nodiscard]] inline piecewise_linear measure_steep_change(const ridge_model& estimate_change, const drift_rows& rows) {
    std::vector<double> changes(rows.trends.rows());
    std::vector<double> scratch(estimate_change.scratch_size());
    for (std::size_t i = 0; i < changes.size(); ++i) {
        changes[i] = estimate_change.predict(rows.trends.inputs.row(i), scratch);
    }
    return fit_error_scale(rows.trend_estimates, changes, 0.8, 20);
}

/// Adds `rate_error` of either sign to the weight's rate in 3 segments. Returns the mean change of the estimate over
/// `rate_error`, as a function of the changed estimate, on up to 25 knots.
template <FeatureMap Features, Model M>
[[nodiscard]] piecewise_linear measure_sensitivity(const even_log& log, const Features& features, const M& model,
                                                   const drift_model& drift, const value_range& output_range,
                                                   double rate_error) {
    constexpr std::size_t knot_count = 25;
    const double spacing = output_range.get_width() / knot_count;
    std::vector<double> sums(knot_count);
    std::vector<double> counts(knot_count);
    feature_stream<Features> stream(features);
    feature_stream<Features> drifting_stream(features);
    predictor<M> predict(model);
    std::vector<double> sample(log.grid.channels.size());
    for (std::size_t trial = 0; trial < 6; ++trial) {
        const stretch& segment = log.stretches[trial * log.stretches.size() / 6];
        for (std::size_t k = 0; k < segment.outputs.size(); ++k) {
            std::ranges::copy(segment.values.row(k), sample.begin());
            stream.advance(sample, k == 0);
            sample[drift.channel] +=
                (trial % 2 == 0 ? rate_error : -rate_error) / static_cast<double>(drift.block_length);
            drifting_stream.advance(sample, k == 0);
            if (k <= features.warm_up() || k % drift.block_length != 0) {
                continue;
            }
            const double estimate = predict_if_finite(predict, drifting_stream.read());
            if (const double error = std::abs(estimate - predict_if_finite(predict, stream.read()));
                std::isfinite(error)) {
                const auto index = static_cast<std::size_t>(
                    std::clamp((estimate - output_range.low) / spacing, 0.0, knot_count - 1.0));
                sums[index] += error / rate_error;
                ++counts[index];
            }
        }
    }
    piecewise_linear sensitivity;
    for (std::size_t index = 0; index < knot_count; ++index) {
        if (counts[index] > 0) {
            sensitivity.knots.push_back(output_range.low + ((static_cast<double>(index) + 0.5) * spacing));
            sensitivity.values.push_back(sums[index] / counts[index]);
        }
    }
    return sensitivity;
}

/// Empty without a weight and a pull, with fewer than 3 lots, or with fewer than 200 blocks.
template <FeatureMap Features, Model M, Regressor Ridge = ridge>
[[nodiscard]] std::optional<drift_model> fit_drift_model(const even_log& log, const Features& features, const M& model,
                                                         const integrity_model& integrity, const fit_context& context) {
    const signal_profile& signals = integrity.signals;
    const std::optional<std::size_t> channel = find_weight_channel(log.grid.channels);
    if (!channel || !(signals.speed || signals.find_position_channel())) {
        return std::nullopt;
    }
    const auto block_length = static_cast<std::size_t>(
        std::clamp(std::round(30 / log.grid.period), std::ceil(signals.lot_length / 2048), signals.lot_length));
    std::vector<std::size_t> indices = integrity.select_independent_features(*channel);
    // A position's zero differs between lots, and a few lots cannot show that it has no effect.
    std::erase_if(indices, [&](std::size_t index) {
        return std::ranges::all_of(integrity.features[index].channels,
                                   [&](std::size_t j) { return signals.channels[j].is_position; });
    });
    std::vector<level_offset> offsets = measure_level_offsets(log, features, signals, indices);
    const drift_rows rows =
        gather_drift_rows(log, features, model, drift_regressors(integrity, *channel, block_length, indices, offsets));
    const auto count_lots = [](const dataset& data) { return std::set(data.groups.begin(), data.groups.end()).size(); };
    const auto lot_count = static_cast<double>(std::min(count_lots(rows.rates), count_lots(rows.trends)));
    if (lot_count < 3 || std::min(rows.rates.rows(), rows.trends.rows()) < 200) {
        return std::nullopt;
    }
    const double lot_block_count = signals.lot_length / static_cast<double>(block_length);
    const dataset trend_means = average_rows(rows.trends);
    drift_model drift{.channel = *channel,
                      .block_length = block_length,
                      .feature_indices = std::move(indices),
                      .rate_change =
                          Ridge({.penalty = 1e-4 * static_cast<double>(rows.rates.rows())}).fit(rows.rates, context),
                      .estimate_change = Ridge({.folds = 8}).fit(trend_means, context)};
    drift.offsets = std::move(offsets);
    drift.start_range = measure_start_range(rows);
    drift.steep_change = measure_steep_change(drift.estimate_change, rows);
    drift.min_step = learn_min_step(
        drift, rows,
        compute_held_out_residuals<Ridge>(rows.rates, rows.rates, drift.rate_change.get_penalty(), context));
    learn_trend_error(
        drift, rows,
        compute_held_out_residuals<Ridge>(trend_means, rows.trends, drift.estimate_change.get_penalty(), context),
        lot_block_count);
    // A limit that is far above get_max_drift_error protects little, and is widened against false alarms.
    const double quantile = get_t_quantile(2.576, lot_count);
    const double half_lot_limit =
        quantile * get_quantile(drift.trend_scale.values, 0.5) * drift.trend_error(lot_block_count / 2);
    drift.trend_limit_factor = quantile * std::clamp(half_lot_limit / (2 * integrity.get_max_drift_error()), 1.0, 2.5);
    if (const double rate_error = std::ranges::min(drift.min_step.values); rate_error > 0) {
        drift.sensitivity = measure_sensitivity(log, features, model, drift, integrity.output_range, rate_error);
    }
    return drift;
}

} // namespace boule::inline BOULE_ARCH::detail
