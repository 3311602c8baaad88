#pragma once

#include <boule/core/context.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>
#include <boule/workflow/model_set.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct prediction_options {
    std::optional<double> coverage{}; ///< Adds NAME_low and NAME_high, meant to hold this share of true values.
    std::vector<std::string> keep{};  ///< Columns to pass through, beside the labels.
};

namespace detail {

/// The time of each row, for outputs that drift; missing where the table does not tell. A run number counts only if it
/// continues the training rows', as a table of plans may be numbered from 1.
template <Model M>
[[nodiscard]] std::vector<double> get_prediction_times(const run_order& order, const output_model<M>& fitted,
                                                       const table& rows) {
    const column* cells = order.column.empty() || !fitted.drift ? nullptr : rows.find(order.column);
    if (cells == nullptr || !fitted.drift) {
        return std::vector(rows.rows(), missing);
    }
    require<invalid_data>(cells->fault.empty() || !order.is_date, cells->fault);
    std::vector<double> times =
        order.is_date && cells->kind == column_kind::text ? std::vector(rows.rows(), missing) : parse_run_times(*cells);
    for (double& time : times) {
        time = order.is_date || (time > fitted.drift->last_time && !fitted.drift->is_outside(time)) ? time : missing;
    }
    return times;
}

/// What one output's prediction, interval and flags need for each row.
struct row_estimates {
    std::vector<double> values{}; ///< Without drift.
    std::vector<double> times{};
    std::vector<double> leverages{}; ///< Empty without an error_shape.
};

/// Adds to `names`, for each row, the inputs that make the output's interval fail. Without an error_shape, that is any
/// input beyond its training range.
template <Model M>
void add_unreliable_inputs(std::vector<std::vector<std::string>>& names, const model_set<M>& models,
                           const output_model<M>& fitted, const matrix& inputs, const row_estimates& estimates) {
    for (std::size_t i = 0; i < inputs.rows(); ++i) {
        const auto add = [&](std::string name) {
            if (!std::ranges::contains(names[i], name)) {
                names[i].push_back(std::move(name));
            }
        };
        const auto flag = [&](std::size_t j, input_status status) {
            add(concat(models.inputs[j].name, status == input_status::blank       ? " (blank)"
                                              : status == input_status::new_level ? " (new level)"
                                                                                  : ""));
        };
        const calibrated_model* simulated = find_calibrated_model(fitted.model);
        if (simulated != nullptr) {
            if (const std::string problem = simulated->get_calibration()->find_problem(inputs.row(i));
                !problem.empty()) {
                add(concat("simulator (", problem, ")"));
            }
            for (const std::size_t j : simulated->get_calibration()->find_outside_inputs(inputs.row(i))) {
                flag(j, input_status::outside);
            }
        } else if (fitted.shape) {
            fitted.shape->visit_unreliable_inputs(inputs.row(i), estimates.leverages[i], flag);
        }
        for (std::size_t j = 0; j < models.inputs.size() && !fitted.shape && simulated == nullptr; ++j) {
            if (std::isnan(inputs(i, j))) {
                flag(j, input_status::blank);
            } else if (models.inputs[j].outside(inputs(i, j))) {
                flag(j, models.inputs[j].is_categorical() ? input_status::new_level : input_status::outside);
            }
        }
        if (fitted.drift && fitted.drift->is_outside(estimates.times[i])) {
            add(models.order.column);
        }
    }
}

/// Solves a calibrated simulator's rows on all threads, with progress. The predictions then come from its cache.
template <Model M>
void simulate_rows(const M& model, const matrix& rows, bool needs_variance, const fit_context& context) {
    if (const calibrated_model* simulated = find_calibrated_model(model)) {
        require<invalid_data>(rows.rows() <= calibrated_simulator::max_cached_count, "there are ", rows.rows(),
                              " rows; a simulator's model solves each, and takes at most ",
                              calibrated_simulator::max_cached_count);
        context.for_each("simulated rows", rows.rows(), [&](std::size_t i) {
            static_cast<void>(
                simulated->get_calibration()->predict(rows.row(i), simulated->get_output_index(), needs_variance));
        });
    }
}

template <Model M>
[[nodiscard]] std::vector<double> predict_in_blocks(const M& model, const matrix& rows, const fit_context& context) {
    constexpr std::size_t block = 4096;
    std::vector<double> values(rows.rows());
    context.for_each("predict", (rows.rows() + block - 1) / block, [&](std::size_t k) {
        const std::size_t first = k * block;
        const auto part =
            rows.values().subspan(first * rows.columns(), std::min(block, rows.rows() - first) * rows.columns());
        try {
            std::ranges::copy(model.predict(matrix_view(part, rows.columns())), &values[first]);
        } catch (const invalid_data&) {
            // Predicting again from the first row makes the error give the row's number in the table.
            static_cast<void>(model.predict(
                matrix_view(rows.values().first((first * rows.columns()) + part.size()), rows.columns())));
            throw;
        }
    });
    return values;
}

/// From the set's own calibration where it has one, and otherwise from a model that was saved with intervals inside.
template <Model M>
[[nodiscard]] std::vector<prediction_interval> predict_intervals(const model_set<M>& models,
                                                                 const output_model<M>& fitted, const matrix& rows,
                                                                 const row_estimates& estimates, double coverage) {
    if constexpr (IntervalModel<M>) {
        if (find_calibrated_model(fitted.model) != nullptr ||
            (!fitted.intervals && supports(fitted.model, refinement::intervals))) {
            return fitted.model.predict_interval(rows, coverage);
        }
    }
    if (!fitted.shape || !fitted.intervals) {
        return models.get_interval_model(fitted.output.name).get_intervals(rows, estimates.values, coverage);
    }
    const double half_width = fitted.intervals->half_width(coverage);
    std::vector<prediction_interval> intervals;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        const double time = estimates.times[i];
        intervals.push_back(
            fitted.shape->make_interval(rows.row(i), estimates.values[i], half_width,
                                        fitted.drift ? fitted.drift->get_variance(time) : fitted.shape->drift_variance,
                                        fitted.drift ? fitted.drift->get_offset(time) : 0, estimates.leverages[i]));
    }
    return intervals;
}

/// Adds NAME, the likelier of the output's two words, and NAME_probability.
inline void add_probabilities(table& out, const variable& output, const std::vector<double>& probabilities) {
    const bool is_numeric = parse_plain_number(output.categories[1]).has_value();
    column answers{.name = output.name, .kind = is_numeric ? column_kind::number : column_kind::text};
    for (const double probability : probabilities) {
        if (is_numeric) {
            answers.values.push_back(probability > 0.5 ? 1 : 0);
        } else {
            answers.texts.push_back(output.categories[probability > 0.5 ? 1 : 0]);
        }
    }
    out.add(std::move(answers)).add({.name = output.name + "_probability", .values = probabilities});
}

template <Model M>
void add_predictions(table& out, const model_set<M>& models, const output_model<M>& fitted, const matrix& rows,
                     const row_estimates& estimates, std::optional<double> coverage) {
    const std::vector<double>& values = estimates.values;
    const std::vector<double>& times = estimates.times;
    const std::string& name = fitted.output.name;
    if (fails_to_beat(fitted.test_rmse, fitted.mean_rmse)) {
        out.notes.push_back(
            make_diagnostic("The model of ", name, " did not beat the mean on held-out rows; do not rely on it."));
    }
    if (fitted.is_yes_no()) {
        add_probabilities(out, fitted.output, values);
        return;
    }
    column predictions{.name = name};
    for (std::size_t i = 0; i < values.size(); ++i) {
        predictions.values.push_back(
            fitted.limits.clamp(values[i] + (fitted.drift ? fitted.drift->get_offset(times[i]) : 0)));
    }
    out.add(std::move(predictions));
    if (fitted.drift && std::ranges::any_of(times, [](double time) { return std::isnan(time); })) {
        out.notes.push_back(make_diagnostic(
            name, " drifts; rows that do not say when they are run are taken to be among the next few runs."));
    }
    if (!coverage) {
        return;
    }
    column lows{.name = name + "_low"};
    column highs{.name = name + "_high"};
    for (const prediction_interval& interval : predict_intervals(models, fitted, rows, estimates, *coverage)) {
        lows.values.push_back(interval.low);
        highs.values.push_back(interval.high);
    }
    out.add(std::move(lows)).add(std::move(highs));
    if (fitted.intervals && fitted.intervals->approximate(*coverage)) {
        out.notes.push_back(
            make_diagnostic("The coverage for ", name, " is approximate, as few rows or groups were held out."));
    }
}

} // namespace detail

/// One row for each row given: its labels, each output under its bare name, and `outside_range`, which names the
/// inputs that are blank, new levels, or far beyond the training rows. Inputs are found by name. Warnings are in the
/// result's notes.
template <Model M>
[[nodiscard]] table predict_table(const model_set<M>& models, const table& rows, const prediction_options& options = {},
                                  const fit_context& context = {}) {
    table results{.source_name = "the predictions"};
    const matrix inputs = gather(rows, models.inputs, "the model", &results.notes);
    std::vector<std::vector<std::string>> unreliable_names(inputs.rows());
    for (const output_model<M>& fitted : models.outputs) {
        detail::simulate_rows(fitted.model, inputs, options.coverage.has_value(), context);
        detail::row_estimates estimates{detail::predict_in_blocks(fitted.model, inputs, context),
                                        detail::get_prediction_times(models.order, fitted, rows)};
        for (std::size_t i = 0; i < inputs.rows() && fitted.shape; ++i) {
            estimates.leverages.push_back(fitted.shape->leverage.get_leverage(inputs.row(i)));
        }
        detail::add_predictions(results, models, fitted, inputs, estimates, options.coverage);
        detail::add_unreliable_inputs(unreliable_names, models, fitted, inputs, estimates);
    }
    column flags{.name = "outside_range", .kind = column_kind::text};
    for (const std::vector<std::string>& names : unreliable_names) {
        flags.texts.push_back(join(names, " | "));
    }
    results.add(flags);
    if (const auto inside = static_cast<std::size_t>(std::ranges::count(flags.texts, "")); inside < rows.rows()) {
        results.notes.push_back(make_diagnostic(rows.source_name, ": ", rows.rows() - inside, " of ",
                                                format_count(rows.rows(), "row"),
                                                " lie outside the training ranges or have blank inputs, so their "
                                                "errors may be larger; see outside_range."));
    }

    std::vector<const column*> kept;
    for (const std::string& name : options.keep) {
        kept.push_back(&rows.at(name));
    }
    std::vector<const column*> used;
    for (const variable& input : models.inputs) {
        used.push_back(find_variable(rows, input, "the model"));
    }
    table out{.source_name = results.source_name, .notes = results.notes};
    for (const column& cells : rows.columns) {
        const bool taken = results.find(cells.name) != nullptr;
        if (std::ranges::count(kept, &cells) > 0 ||
            (!taken && std::ranges::count(used, &cells) == 0 && is_label(rows, cells))) {
            column copy = cells;
            copy.name += taken ? "_given" : "";
            out.add(std::move(copy));
        }
    }
    for (column& next : results.columns) {
        out.add(std::move(next));
    }
    return out;
}

} // namespace boule::inline BOULE_ARCH
