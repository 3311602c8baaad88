#pragma once

#include <boule/compose/pipeline.hpp>
#include <boule/core/context.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/features/column_view.hpp>
#include <boule/sensing/features/gain_schedule.hpp>
#include <boule/sensing/integrity/error_profile.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/stats/cross_validation.hpp>
#include <boule/stats/folds.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The limit on the difference from the sensor's estimate. It is a multiple of the 75th percentile, since the upper
/// tail comes from the few held-out lots on which a model extrapolated. A narrow limit has room for a factor of 6. At
/// get_max_drift_error, where it matters most, it is the 99.5th percentile of Student's t distribution. A much wider
/// limit protects little, and has a factor of up to 4 against false alarms.
[[nodiscard]] inline piecewise_linear learn_max_difference(const integrity_model& integrity,
                                                           std::span<const double> estimates,
                                                           std::span<const double> differences,
                                                           std::span<const int> groups) {
    piecewise_linear limits = fit_error_scale(estimates, differences, 0.75, static_cast<double>(estimates.size()) / 4);
    const double target = integrity.get_max_drift_error();
    const double factor = get_t_quantile(2.576, group_offsets::measure(differences, groups).degrees_of_freedom) / 1.15;
    for (std::size_t k = 0; k < limits.knots.size(); ++k) {
        const double quantile = limits.values[k];
        limits.values[k] = std::max({std::min(target, 6 * quantile), factor * quantile, (4 * quantile) - target,
                                     1.5 * integrity.get_tolerance(limits.knots[k])});
    }
    return limits;
}

template <Regressor Ridge = ridge>
[[nodiscard]] auto make_fallback_regressor(const column_view& view, ridge_options first, ridge_options second,
                                           ridge_options third) {
    return pipeline(view, pipeline(gain_schedule(pipeline(gain_schedule(Ridge(first)), Ridge(second))), Ridge(third)));
}

[[nodiscard]] inline ridge_options reuse_penalty(const ridge_model& model) { return {.penalty = model.get_penalty()}; }

/// Fits the fallback for one channel. Empty if the other channels leave more than 90 % of the mean's error. Without a
/// `penalty`, each ridge regression chooses its own.
template <Regressor Ridge = ridge>
[[nodiscard]] std::optional<fallback_model> fit_fallback(const integrity_model& integrity, std::size_t channel,
                                                         dataset_view data, std::span<const double> held_out,
                                                         std::optional<double> penalty, const fit_context& context) {
    column_view view(integrity.features.size());
    for (const std::size_t index : integrity.select_independent_features(channel)) {
        view.add(index);
    }
    if (view.outputs() == 0) {
        return std::nullopt;
    }
    const ridge_options searched{.penalty = penalty, .folds = 4};
    fallback_model fallback{channel,
                            make_fallback_regressor<Ridge>(view, searched, searched, searched).fit(data, context)};

    // The folds reuse the three penalties, whose search is most of the work.
    const auto& third = fallback.model.inner();
    const auto& second = third.map().get_pilot();
    const cross_validation validation =
        cross_validate(make_fallback_regressor<Ridge>(view, reuse_penalty(second.map().get_pilot()),
                                                      reuse_penalty(second.inner()), reuse_penalty(third.inner())),
                       data, by_group{5}, context);
    if (!(validation.test_rmse < 0.9 * integrity.output_spread)) {
        return std::nullopt;
    }
    fallback.errors = error_profile::fit(data, validation.predictions);
    if (validation.test_rmse < 0.5 * integrity.output_spread) { // a poor estimate is no redundant signal
        std::vector<double> differences(data.rows());
        std::ranges::transform(held_out, validation.predictions, differences.begin(), std::minus{});
        fallback.max_difference = learn_max_difference(integrity, validation.predictions, differences, data.groups);
    }
    return fallback;
}

/// Fits a fallback for each channel that the others can replace. `held_out` holds the sensor's predictions.
/// `has_few_lots` is true if the groups of `data` are blocks of one or two lots that differ from later lots.
template <Regressor Ridge = ridge>
[[nodiscard]] std::vector<fallback_model> fit_fallbacks(const integrity_model& integrity, dataset_view data,
                                                        std::span<const double> held_out, bool has_few_lots,
                                                        const fit_context& context) {
    // Blocks of one or two lots favour a penalty with which a fallback extrapolates wildly on the next lot.
    const std::optional<double> penalty =
        has_few_lots ? std::optional(0.003 * static_cast<double>(data.rows())) : std::nullopt;
    std::vector<std::optional<fallback_model>> fitted(integrity.signals.channels.size());
    context.for_each("fallback models", fitted.size(), [&](std::size_t channel) {
        fitted[channel] = fit_fallback<Ridge>(integrity, channel, data, held_out, penalty, context.child(channel));
    });
    std::vector<fallback_model> fallbacks;
    for (std::optional<fallback_model>& fallback : fitted) {
        if (fallback) {
            fallbacks.push_back(std::move(*fallback));
        }
    }
    return fallbacks;
}

/// Allows for the differences between lots, which blocks of `lot_count` lots, 1 or 2, cannot show. The shares of the
/// output's spread are typical RMS errors on new lots of simulated tails. `weight_channel` is that of the weight.
inline void allow_for_unseen_lots(integrity_model& integrity, std::size_t lot_count,
                                  std::optional<std::size_t> weight_channel) {
    const double unit_error = integrity.output_spread / static_cast<double>(lot_count);
    integrity.errors.add_error(0.03 * unit_error);
    for (fallback_model& fallback : integrity.fallbacks) {
        const double error = (fallback.channel == weight_channel ? 0.3 : 0.15) * unit_error;
        fallback.errors.add_error(error);
        for (double& limit : fallback.max_difference.values) {
            limit = std::hypot(limit, 3 * error);
        }
    }
    for (channel_profile& channel : integrity.signals.channels) {
        channel.min_range_margin = 0.4 / static_cast<double>(lot_count);
    }
}

} // namespace boule::inline BOULE_ARCH::detail
