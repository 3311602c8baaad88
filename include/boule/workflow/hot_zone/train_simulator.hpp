#pragma once

#include <boule/calibration/calibrate.hpp>
#include <boule/calibration/calibrated_model.hpp>
#include <boule/validation/calibrate.hpp>
#include <boule/validation/repeats.hpp>
#include <boule/workflow/hot_zone/bind_simulator.hpp>
#include <boule/workflow/train.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// Three errors of one simulated output, on the same runs.
struct simulator_comparison {
    std::string output{};
    double test_rmse = missing;         ///< Of the calibrated simulator, held out.
    double uncalibrated_rmse = missing; ///< Of the simulator at its nominal parameters.
    double data_only_rmse = missing;    ///< Of the default model without the simulator, held out.
};

struct simulator_training {
    training trained{}; ///< An output that the simulator does not compute keeps the default model.
    std::vector<parameter_estimate> parameters{};
    std::vector<simulator_comparison> comparisons{};
    std::vector<std::string> evidence{}; ///< The simulator's outputs that had measurements.
};

namespace detail {

/// The runs that have a result, grouped so that repeats of a recipe are held out together. `indices` receives their
/// rows.
[[nodiscard]] inline dataset select_calibration_runs(const simulator_task& bound, std::vector<std::size_t>& indices) {
    const domain_rows& target = bound.work.targets()[0];
    indices = find_finished_runs(bound.measured);
    dataset runs = select_rows(
        {.inputs = target.inputs, .outputs = std::vector<double>(target.inputs.rows()), .groups = target.groups},
        indices);
    if (bound.work.groups_repeats()) {
        // The logged total differs between repeats, so recipes are compared by the heaters' shares.
        dataset recipes = runs;
        for (std::size_t i = 0; i < runs.rows(); ++i) {
            for (const std::size_t j : bound.simulator.get_logged_inputs()) {
                recipes.inputs(i, j) =
                    significant(runs.inputs(i, j) / bound.simulator.sum_powers(runs.inputs.row(i)), 2);
            }
        }
        if (const recipe_numbers merged = merge_groups(runs.groups, number_recipes(recipes)); merged.count >= 2) {
            runs.groups = merged.numbers;
        }
    }
    return runs;
}

/// Replaces the model of the task's output `output` by output `index` of the simulator. `indices` are the runs' rows.
template <class = void>
[[nodiscard]] simulator_comparison adopt_output(const simulator_task& bound, const dataset& runs,
                                                std::span<const std::size_t> indices, const calibration_result& result,
                                                std::size_t index, std::size_t output, training& trained) {
    const std::vector<std::size_t> kept =
        find_indices(runs.rows(), [&](std::size_t i) { return !std::isnan(result.measured(i, index)); });
    require<invalid_data>(!kept.empty(), "the simulator solves none of the runs that have ", bound.column_names[index]);
    assessment assessed{.findings = {.recipe_count = trained.assessments[output].findings.recipe_count}};
    error_sum uncalibrated;
    error_sum mean;
    dataset scored = runs;
    scored.outputs = result.measured.column(index).to_vector();
    for (const fold& rows : result.folds) {
        const double training_mean = scale::of(select_rows(scored, rows.train).outputs).centre;
        error_sum fold_error;
        for (const std::size_t i : rows.test) {
            if (!std::isnan(result.held_out(i, index) - scored.outputs[i])) {
                fold_error.add(result.held_out(i, index) - scored.outputs[i]);
                mean.add(training_mean - scored.outputs[i]);
            }
        }
        assessed.test += fold_error;
        if (fold_error.weight > 0) {
            assessed.fold_rmse.push_back(fold_error.rmse());
        }
    }
    const domain_rows& target = bound.work.targets()[0];
    for (const std::size_t i : kept) {
        assessed.indices.push_back(indices[i]);
        assessed.times.push_back(target.times.empty() ? static_cast<double>(indices[i]) : target.times[indices[i]]);
        assessed.out_of_fold.push_back(result.held_out(i, index));
        assessed.train.add(result.fitted(i, index) - scored.outputs[i]);
        if (!std::isnan(result.uncalibrated(i, index))) {
            uncalibrated.add(result.uncalibrated(i, index) - scored.outputs[i]);
        }
    }
    scored = select_rows(scored, kept);
    assessed.rows = target.select(output, assessed.indices);
    assessed.findings.holds_out_recipes = target.group.empty() && holdout_units(scored).size() < scored.rows();

    output_model<>& fitted = trained.models.outputs[output];
    const simulator_comparison comparison{fitted.output.name, assessed.test.rmse(), uncalibrated.rmse(),
                                          result.folds.empty() ? missing : fitted.test_rmse};
    fitted = {.output = fitted.output,
              .model = calibrated_model(result.calibration, index),
              .noise_floor = fitted.noise_floor};
    if (assessed.test.weight > 0) {
        const double factor = std::exp(1.645 * boule::detail::get_log_rmse_error(scored, assessed.out_of_fold, 1));
        fitted.test_rmse = assessed.test.rmse();
        fitted.mean_rmse = mean.rmse();
        fitted.test_rmse_low = fitted.test_rmse / factor;
        fitted.test_rmse_high = fitted.test_rmse * factor;
        fitted.intervals = conformal_calibration::of(scored, assessed.out_of_fold);
    }
    trained.assessments[output] = std::move(assessed);
    return comparison;
}

/// Replaces the default models' findings on the simulated outputs by the calibration's.
inline void adopt_findings(const simulator_task& bound, std::span<const std::size_t> indices,
                           const calibration_result& result, bool are_all_simulated, training& trained) {
    const domain_rows& target = bound.work.targets()[0];
    std::erase_if(trained.suspects, [&](const table_suspect& cell) {
        return are_all_simulated || std::ranges::contains(bound.column_names, cell.column);
    });
    std::erase_if(trained.notes, [&](const diagnostic& note) {
        return are_all_simulated || std::ranges::any_of(bound.column_names, [&](const std::string& name) {
                   return !name.empty() && note.text().starts_with(name + " ");
               });
    });
    for (std::size_t index = 0; index < bound.column_names.size(); ++index) {
        constexpr double max_plausible_ratio = 5;
        const double ratio =
            scale::of(result.measured.column(index)).centre / scale::of(result.uncalibrated.column(index)).centre;
        if (const simulator_output output = bound.simulator.get_outputs()[index];
            output.is_positive && ratio > 0 && std::max(ratio, 1 / ratio) > max_plausible_ratio) {
            trained.notes.push_back(make_diagnostic(
                "The measured ", output.name, " is about ", significant(ratio, 2),
                " times the simulated one; check its unit. Only its changes from run to run inform the parameters."));
        }
    }
    if (!bound.simulator.get_logged_inputs().empty()) {
        trained.notes.emplace_back(
            "Predictions use only the ratio of the heater powers; their logged sum is evidence for the calibration.");
    }
    for (const auto& [row, output, value, expected] : result.suspects) {
        const std::string& name = bound.column_names[output];
        trained.suspects.push_back({target.name, target.row_numbers[indices[row]],
                                    name.empty() ? "the sum of the heater powers" : name, significant(value, 12),
                                    std::isnan(expected) ? "it must be above 0"
                                                         : concat("the calibrated simulator expects about ",
                                                                  significant(expected, 3), " for this row's inputs")});
    }
    for (const auto& [row, reason] : result.failures) {
        trained.notes.push_back(make_diagnostic(target.name, ", row ", target.row_numbers[indices[row]],
                                                " cannot be simulated, so it has no part in the calibration: ", reason,
                                                "."));
    }
    trained.notes.append_range(bound.notes);
    trained.notes.emplace_back(
        "A file of this model holds the runs' inputs and results, as the Gaussian process predicts from them.");
}

} // namespace detail

/// Calibrates the simulator to the task's runs, and measures its error on held-out recipes beside that of the default
/// model. `choice` gives keep_all_cells, and with folds of 0 no error is measured.
template <class = void>
[[nodiscard]] simulator_training train_simulator(const simulator_task& bound, const catalogue& known,
                                                 const model_choice& choice = {}, const fit_context& context = {}) {
    const auto start = std::chrono::steady_clock::now();
    const std::size_t fold_count = choice.folds == 0 ? 0 : std::max(choice.folds, calibration_options{}.folds);
    simulator_training result{.trained = train(bound.work, known, {.keep_all_cells = choice.keep_all_cells}, context)};
    std::vector<std::size_t> indices;
    const dataset runs = detail::select_calibration_runs(bound, indices);
    matrix measured;
    for (const std::size_t index : indices) {
        measured.append_row(bound.measured.row(index));
    }
    const calibration_result calibration = calibrate(
        bound.simulator, runs, measured, {.folds = fold_count, .keep_all_cells = choice.keep_all_cells}, context);
    for (std::size_t index = 0; index < bound.column_names.size(); ++index) {
        const std::vector<variable>& outputs = bound.work.columns().outputs;
        if (const auto match = std::ranges::find(outputs, bound.column_names[index], &column_info::name);
            match != outputs.end()) {
            result.comparisons.push_back(detail::adopt_output(bound, runs, indices, calibration, index,
                                                              static_cast<std::size_t>(match - outputs.begin()),
                                                              result.trained));
        }
        if (!sort_present(calibration.measured.column(index)).empty()) {
            result.evidence.push_back(bound.simulator.get_outputs()[index].name);
        }
    }
    detail::adopt_findings(bound, indices, calibration,
                           result.comparisons.size() == result.trained.models.outputs.size(), result.trained);
    result.parameters = calibration.calibration->get_parameter_estimates();
    result.trained.fit_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
}

} // namespace boule::inline BOULE_ARCH::furnace
