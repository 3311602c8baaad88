#pragma once

#include <boule/compose/conformal.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/models/mean.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/features/feature_rows.hpp>
#include <boule/sensing/forecast/fit_dynamics.hpp>
#include <boule/sensing/integrity/fit_drift_model.hpp>
#include <boule/sensing/integrity/fit_fallbacks.hpp>
#include <boule/sensing/integrity/learn_signals.hpp>
#include <boule/sensing/integrity/probe_features.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/soft_sensor.hpp>
#include <boule/stats/baseline.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/stats/out_of_fold.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct sensor_options {
    std::size_t rows = 2000; ///< The most rows to fit on. Neighbouring samples are near copies, so few are lost.
    std::size_t folds = 4;   ///< Further fits, for the error, the intervals and the fallback models. 0: none.
    std::string name = "soft sensor"; ///< The summary's method.
    /// Multiplies the held-out errors, where the held-out rows are more like the fitted ones than a new lot will be.
    /// Above 1, and with fewer than three lots, the monitor also allows for differences between lots.
    double error_factor = 1;

    void fields(auto& field) {
        field("rows", rows, at_least(12));
        field("folds", folds, at_least(folds == 0 ? 0 : 2));
        field("error_factor", error_factor, at_least(1).at_most(100));
    }
};

/// Of each channel, over the samples that have a true value and enough history.
[[nodiscard]] inline std::vector<value_range> fitted_ranges(const even_log& log, std::size_t history) {
    std::vector<value_range> ranges(log.grid.channels.size());
    for (const stretch& part : log.stretches) {
        for (std::size_t k = 0; k < part.outputs.size(); ++k) {
            for (std::size_t j = 0; j < ranges.size() && part.usable(k, history); ++j) {
                ranges[j] = {std::min(ranges[j].low, part.values(k, j)), std::max(ranges[j].high, part.values(k, j))};
            }
        }
    }
    return ranges;
}

namespace detail {

/// A blend has held-out predictions of its own. Any other regressor is fitted again, tuning and all, for each fold.
template <Regressor R>
[[nodiscard]] validated_model<fitted_t<R>> fit_and_hold_out(const R& regressor, dataset_view data, std::size_t folds,
                                                            const fit_context& context) {
    if constexpr (requires { regressor.fit_with_predictions(data, context); }) {
        return regressor.fit_with_predictions(data, context.child(0));
    } else {
        validated_model<fitted_t<R>> result{regressor.fit(data, context.child(0)), {}};
        if (folds > 0) {
            const fit_context nested = context.child(1);
            result.folds = by_group{folds}.split(data, nested.seed);
            result.out_of_fold = predict_out_of_fold(regressor, data, result.folds, "cross-validation", nested);
        }
        return result;
    }
}

/// The parts of the monitor that need no held-out predictions.
template <FeatureMap Features, Model M>
[[nodiscard]] integrity_model learn_integrity(const even_log& log, const Features& features, const M& model,
                                              const std::vector<double>& outputs) {
    integrity_model integrity{.signals = learn_signal_profile(log, find_speed_relation(features, log.grid)),
                              .output_spread = scale::of(outputs).spread};
    probe_sensor(integrity, log, features, model);
    value_range range;
    std::ranges::for_each(outputs, [&](double output) { range.include(output); });
    const double margin = range.get_width() / 4;
    // An output that stays clear of 0, such as a diameter, cannot change its sign.
    integrity.output_range = {range.low > range.get_width() / 50 ? std::max(range.low - margin, 0.0)
                                                                 : range.low - margin,
                              range.high + margin};
    return integrity;
}

} // namespace detail

/// Fits any regressor on any features of a log, and learns the sensor's integrity monitor. The summary's details hold
/// `held_out_rmse`, on lots that were left out of a fit, and `mean_rmse`, that of predicting the mean.
template <FeatureMap Features, Regressor R>
[[nodiscard]] soft_sensor<fitted_t<R>, Features> fit_sensor(const even_log& log, Features features, const R& regressor,
                                                            sensor_options options = {},
                                                            const fit_context& context = {}) {
    options = validated(options);
    feature_rows rows = gather_rows(log, features, options.rows);
    sensor_record record{.grid = log.grid,
                         .output = log.output,
                         .layout = log.layout,
                         .ranges = fitted_ranges(log, features.warm_up()),
                         .training = {.method = options.name,
                                      .details = {{"usable_rows", rows.usable}, {"fitted_rows", rows.data.rows()}},
                                      .notes = std::move(rows.notes)}};
    auto fitted = detail::fit_and_hold_out(regressor, rows.data, options.folds, context);
    if (options.error_factor > 1 && !fitted.out_of_fold.empty()) {
        for (std::size_t i = 0; i < fitted.out_of_fold.size(); ++i) {
            fitted.out_of_fold[i] = std::lerp(rows.data.outputs[i], fitted.out_of_fold[i], options.error_factor);
        }
        record.training.notes.push_back(concat("The held-out errors were multiplied by ", options.error_factor,
                                               " for the differences between lots. The stated error is thus an "
                                               "allowance, not a measurement."));
    }
    detail::integrity_model integrity = detail::learn_integrity(log, features, fitted.model, rows.data.outputs);
    if (const std::vector<double>& held_out = fitted.out_of_fold; !held_out.empty()) {
        const baseline_comparison baseline = compare_with_mean(rows.data, fitted.folds, held_out);
        record.errors = conformal_calibration::of(rows.data, held_out);
        record.training.details.set({"held_out_rmse", baseline.test_rmse});
        record.training.details.set({"mean_rmse", baseline.mean_rmse});
        if (!baseline.beats_mean()) {
            record.training.notes.emplace_back("On held-out rows this sensor does not beat predicting the mean.");
            integrity.beats_mean = false;
        }
        integrity.errors = detail::error_profile::fit(rows.data, held_out);
        const std::size_t lot_count = log.count_measured_lots();
        const bool has_few_lots = options.error_factor > 1 && lot_count < 3;
        if (options.folds > 0 && integrity.beats_mean) {
            integrity.fallbacks = detail::fit_fallbacks(integrity, rows.data, held_out, has_few_lots, context.child(2));
            integrity.drift = detail::fit_drift_model(log, features, fitted.model, integrity, context.child(3));
        }
        if (has_few_lots) {
            detail::allow_for_unseen_lots(integrity, lot_count, detail::find_weight_channel(log.grid.channels));
        }
    }
    if (options.folds > 0) {
        record.dynamics = detail::fit_dynamics(log, features, fitted.model, context.child(4));
    }
    record.integrity = std::move(integrity);
    return {std::move(record), std::move(features), std::move(fitted.model)};
}

} // namespace boule::inline BOULE_ARCH
