#pragma once

#include <boule/sensing/forecast/dynamics_tracker.hpp>
#include <boule/sensing/forecast/rate_model.hpp>
#include <boule/sensing/forecast/state_filter.hpp>
#include <boule/sensing/forecast/step_series.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>

namespace boule::inline BOULE_ARCH::detail {

/// Runs `filter` over `series` as a dynamics_tracker would, and calls visit(step, state) at each step with an estimate.
template <std::invocable<std::size_t, const process_state&> Visit>
void replay_series(const step_series& series, const rate_model& model, const state_filter& filter, const Visit& visit) {
    filtered_state filtered{model.make_state()};
    std::size_t run_length = 0;
    for (std::size_t i = 0; i < series.size(); ++i) {
        if (i == series.starts[i]) {
            filtered.restart();
            run_length = 0;
        }
        filter.predict(model, filtered, series.inputs.row(i));
        const double measurement = std::isnan(series.estimates[i]) ? series.last_estimates[i] : series.estimates[i];
        run_length = std::isfinite(measurement) ? run_length + 1 : 0;
        if (run_length > 0) {
            filter.correct(filtered, measurement, {.is_jump = run_length <= dynamics_tracker::jump_step_count});
            visit(i, filtered.process);
        }
    }
}

/// The product of the mean squared errors 4 and 16 steps ahead, with the inputs known, from every third step.
[[nodiscard]] inline double score_filter(const step_series& series, const rate_model& model,
                                         const state_filter& filter) {
    std::array<double, 2> square_sums{1e-12, 1e-12};
    process_state future;
    replay_series(series, model, filter, [&](std::size_t origin, const process_state& process) {
        if (origin % 3 != 0) {
            return;
        }
        future = process;
        for (std::size_t i = origin + 1; i <= origin + 16 && i < series.size() && series.starts[i] <= origin; ++i) {
            model.advance(future, series.inputs.row(i));
            if (const double error = future.output - series.outputs[i]; !std::isnan(error)) {
                square_sums[0] += i <= origin + 4 ? error * error : 0;
                square_sums[1] += error * error;
            }
        }
    });
    return square_sums[0] * square_sums[1];
}

/// Chooses the filter and model.disturbance_decay for the least forecast error, by a coordinate search. The estimates'
/// errors are far from white, so a filter of maximum likelihood would follow them too closely.
[[nodiscard]] inline state_filter tune_filter(const step_series& series, rate_model& model) {
    state_filter filter;
    model.disturbance_decay = 0.85;
    double best_score = score_filter(series, model, filter);
    const auto try_value = [&](double& parameter, double value) {
        const double previous = std::exchange(parameter, value);
        // A few lots may show no lasting change of the rate, but the next lot can.
        const bool is_offset_free = filter.rate_variance >= std::max(1e-3, 0.03 * filter.disturbance_variance);
        const double score = is_offset_free ? score_filter(series, model, filter) : infinity;
        const bool is_better = score < 0.998 * best_score;
        best_score = is_better ? score : best_score;
        parameter = is_better ? value : previous;
        return is_better;
    };
    for (const double factor : {10.0, 3.0}) {
        for (double* variance :
             {&filter.start_variance, &filter.disturbance_variance, &filter.rate_variance, &filter.output_variance}) {
            for (const double change : {factor, 1 / factor}) {
                int move_count = 0;
                while (move_count < 3 && try_value(*variance, *variance * change)) {
                    ++move_count;
                }
                if (move_count > 0) {
                    break;
                }
            }
        }
        if (!try_value(model.disturbance_decay, std::sqrt(model.disturbance_decay))) {
            try_value(model.disturbance_decay, model.disturbance_decay * model.disturbance_decay);
        }
    }
    return filter;
}

} // namespace boule::inline BOULE_ARCH::detail
