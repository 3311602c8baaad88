#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/context.hpp>
#include <boule/sensing/forecast/fit_correction.hpp>
#include <boule/sensing/forecast/fit_rate_model.hpp>
#include <boule/sensing/forecast/process_dynamics.hpp>
#include <boule/sensing/forecast/step_series.hpp>
#include <boule/sensing/forecast/tune_filter.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Horizons in steps that grow by a half, up to a third of the longest stretch.
[[nodiscard]] inline std::vector<std::size_t> list_horizons(const step_series& series) {
    const std::size_t limit = std::clamp<std::size_t>(series.get_max_length() / 3, 1, process_dynamics::max_step_count);
    std::vector<std::size_t> horizons;
    for (std::size_t step_count = 1; 5 * step_count < 4 * limit; step_count += (step_count + 1) / 2) {
        horizons.push_back(step_count);
    }
    horizons.push_back(limit);
    return horizons;
}

/// The rows for each of `horizons`, from at most about 1500 origins. The inputs are those of the log if `is_planned`,
/// and otherwise held.
[[nodiscard]] inline std::vector<correction_rows> gather_correction_rows(const step_series& series,
                                                                         const process_dynamics& dynamics,
                                                                         std::span<const std::size_t> horizons,
                                                                         bool is_planned) {
    const rate_model& model = dynamics.model;
    std::vector<correction_rows> result(horizons.size());
    std::vector<double> path(horizons.back() + 3);
    std::vector<double> features(count_correction_features(model));
    process_state future;
    const std::size_t spacing = 1 + (series.size() / 1500);
    replay_series(series, model, dynamics.filter, [&](std::size_t step, const process_state& process) {
        if (step % spacing != 0 || std::isnan(series.last_estimates[step])) {
            return;
        }
        const auto is_in_stretch = [&](std::size_t i) { return i < series.size() && series.starts[i] <= step; };
        future = process;
        path[0] = future.output;
        for (std::size_t k = 1, row = step; k < path.size() && is_in_stretch(step + k - std::min<std::size_t>(k, 2));
             ++k) {
            row += is_planned && is_in_stretch(row + 1) ? 1 : 0;
            model.advance(future, series.inputs.row(row));
            path[k] = future.output;
        }
        const forecast_origin origin{process, series.last_estimates[step], series.last_inputs.row(step)};
        const double present = dynamics.interpolate_path(path, 0);
        for (std::size_t h = 0; h < horizons.size() && is_in_stretch(step + horizons[h]); ++h) {
            const double change = dynamics.interpolate_path(path, static_cast<double>(horizons[h])) - present;
            const double output = series.last_outputs[step + horizons[h]];
            if (std::isfinite(output + change)) {
                fill_correction_features(model, origin, change, present, features);
                result[h].data.inputs.append_row(features);
                result[h].data.outputs.push_back(output - origin.estimate - change);
                result[h].data.groups.push_back(series.lots[step]);
                result[h].estimates.push_back(origin.estimate);
                result[h].present_errors.push_back(series.last_estimates[step + horizons[h]] - output);
            }
        }
    });
    return result;
}

/// How often the scaled `values` pass from below -0.5 to above 0.5, or back.
[[nodiscard]] inline std::size_t count_crossings(std::span<const double> values) {
    std::size_t count = 0;
    double side = 0;
    for (const double value : values) {
        if (std::abs(value) > 0.5) {
            count += std::exchange(side, value) * value < 0 ? 1 : 0;
        }
    }
    return count;
}

/// Numbers the groups, which are consecutive, from 0. Fewer than three are replaced by blocks of time.
inline void renumber_groups(correction_rows& rows) {
    std::vector<int>& groups = rows.data.groups;
    int number = -1;
    int previous = -1;
    for (int& group : groups) {
        number += std::exchange(previous, group) != group ? 1 : 0;
        group = number;
    }
    rows.has_few_runs = number < 2 && count_crossings(rows.estimates) < 6;
    for (std::size_t r = 0; number < 2 && r < groups.size(); ++r) {
        groups[r] = static_cast<int>(correction_regression::fold_count * r / groups.size());
    }
}

/// Empty if fewer than 6 true values follow an estimate in the same stretch.
[[nodiscard]] inline std::optional<process_dynamics> fit_dynamics(const step_series& series,
                                                                  const fit_context& context) {
    rate_model_fitter fitter(series);
    process_dynamics dynamics{
        .stride = series.stride, .output_scaling = series.output_scaling, .model = fitter.fit_model(context)};
    dynamics.filter = tune_filter(series, dynamics.model);
    const std::vector<std::size_t> horizons = list_horizons(series);
    std::array rows{gather_correction_rows(series, dynamics, horizons, false),
                    gather_correction_rows(series, dynamics, horizons, true)};
    for (std::size_t h = 0; h < horizons.size() && std::min(rows[0][h].data.rows(), rows[1][h].data.rows()) >= 6; ++h) {
        conformal_calibration errors;
        renumber_groups(rows[0][h]);
        renumber_groups(rows[1][h]);
        horizon_knot& knot = dynamics.knots.emplace_back(horizon_knot{.step_count = horizons[h]});
        knot.planned = fit_correction(std::move(rows[1][h]), errors);
        knot.unplanned = fit_correction(std::move(rows[0][h]), errors);
        if (horizons[h] <= 12) {
            dynamics.errors = std::move(errors);
        }
    }
    return dynamics.knots.empty() ? std::nullopt : std::optional(std::move(dynamics));
}

/// Learns the dynamics of `log` for the sensor that applies `model` to `features`.
template <FeatureMap Features, Model M>
[[nodiscard]] std::optional<process_dynamics> fit_dynamics(const even_log& log, const Features& features,
                                                           const M& model, const fit_context& context) {
    std::vector<double> scratch(model.scratch_size());
    const auto predict = [&](std::span<const double> row) { return model.predict(row, scratch); };
    return fit_dynamics(make_step_series(log, features, predict), context);
}

} // namespace boule::inline BOULE_ARCH::detail
