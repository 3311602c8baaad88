#pragma once

#include <boule/compose/output_limits.hpp>
#include <boule/stats/out_of_fold.hpp>
#include <boule/table/named_limits.hpp>
#include <boule/validation/calibrate.hpp>
#include <boule/validation/fit_candidates.hpp>
#include <boule/validation/notes.hpp>
#include <boule/validation/screening.hpp>
#include <boule/validation/validation_plan.hpp>
#include <boule/workflow/catalogue.hpp>
#include <boule/workflow/detail/related_outputs.hpp>
#include <boule/workflow/known_runs.hpp>
#include <boule/workflow/learning_rows.hpp>
#include <boule/workflow/model_set.hpp>
#include <boule/workflow/task.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How one output's model did on rows that it had not seen.
struct assessment {
    dataset rows{};                    ///< The target's rows that have this output, less suspects and duplicates.
    std::vector<double> out_of_fold{}; ///< Missing where a row was never held out.
    error_sum test{};
    error_sum train{}; ///< Of the final model, on all the rows.
    std::vector<double> fold_rmse{};
    std::vector<std::size_t> indices{}; ///< Of those rows, in the task's target.
    std::vector<double> times{};        ///< Of those rows: from the target's run_order, or else rising with them.
    run_findings findings{};
    std::vector<std::string> notes{}; ///< The findings in words.
};

/// A cell of a table that is very probably a gross error, and was left out.
struct table_suspect {
    std::string table{}; ///< Its name.
    std::size_t row = 0; ///< From 1, below the header.
    std::string column{};
    double value = 0;
    std::string reason{};
};

struct training {
    model_set<> models{};
    std::vector<assessment> assessments{}; ///< One for each output.
    double fit_seconds = 0;                ///< Source work and the final fits, without folds run only for the error.
    std::vector<table_suspect> suspects{}; ///< Of the target and the sources, each once.
    std::vector<diagnostic> notes{};       ///< On the inputs, and on what a file of the models holds.
};

namespace detail {

/// The steps of train(). It borrows its arguments.
template <class = void>
class trainer {
public:
    trainer(const task& work, const catalogue& known, const model_choice& choice, const fit_context& context)
        : work_(&work), known_(&known), choice_(&choice), context_(&context), screened_target_(work.targets()[0]),
          end_(deadline::after(choice.time_limit)) {}

    [[nodiscard]] training run() && {
        const domain_rows& target = work_->targets()[0];
        model_set<>& models = result_.models;
        models = {.inputs = work_->columns().inputs, .material = target.material, .order = target.order};
        for (std::size_t output = 0; output < work_->columns().outputs.size(); ++output) {
            train_output(output);
        }
        const std::vector<std::size_t> finished = find_finished_runs(target.outputs);
        const dataset runs = screened_target_.select(0, finished);
        for (std::size_t j = 0; j < models.inputs.size(); ++j) {
            models.inputs[j] = models.inputs[j].spanning(runs.inputs.column(j));
        }
        set_known_rows(models, screened_target_);
        run_table_record record{
            .path = target.name, .row_count = finished.size(), .keep_all_cells = choice_->keep_all_cells};
        record.checksum = record.compute_checksum(target.inputs, target.outputs);
        models.runs = std::move(record);
        for (const std::string& name : {choice_->model, choice_->strategy}) {
            if (std::ranges::contains(known_->row_keepers, name)) {
                add_note(make_diagnostic("A file of this model holds training rows, as ", name,
                                         " predicts from them; a file of the model auto holds none."));
                break;
            }
        }
        return std::move(result_);
    }

private:
    /// The sources' rows without suspects: as a plan compares them with the target's, and as models learn from them.
    struct source_rows {
        std::vector<dataset> planned;
        std::vector<dataset> features;
    };

    void add_note(const diagnostic& note) {
        if (!std::ranges::contains(result_.notes, note)) {
            result_.notes.push_back(note);
        }
    }

    [[nodiscard]] screened_rows screen_table(const domain_rows& domain, std::size_t output,
                                             std::span<const std::size_t> indices, screening depth) {
        screened_rows screened =
            screen_rows(domain.select(output, indices), choice_->keep_all_cells ? screening::none : depth, *context_);
        for (const suspect_cell& cell : screened.suspects) {
            table_suspect next{domain.name, domain.row_numbers[indices[cell.row]],
                               cell.input ? domain.input_names[*cell.input] : work_->columns().outputs[output].name,
                               cell.value, cell.reason};
            if (std::ranges::none_of(result_.suspects, [&](const table_suspect& other) {
                    return other.table == next.table && other.row == next.row && other.column == next.column;
                })) {
                result_.suspects.push_back(std::move(next));
            }
        }
        return screened;
    }

    [[nodiscard]] source_rows prepare_sources(std::size_t output) {
        source_rows rows;
        const auto add_source = [&](const domain_rows& table, std::size_t column,
                                    std::span<const std::size_t> indices) {
            dataset screened = screen_table(table, column, indices, screening::extremes).rows;
            const input_maps maps(*work_, table, screened, choice_->model, input_timing::before_run);
            rows.planned.push_back(maps.to_planned(std::move(screened)));
            rows.features.push_back(maps.to_features(rows.planned.back()));
        };
        for (std::size_t s = 0; s < work_->sources().size(); ++s) {
            add_source(work_->sources()[s], output, work_->find_source_rows(s, output));
        }
        if (choice_->model == "auto" && choice_->strategy == "auto") {
            const domain_rows& target = work_->targets()[0];
            const std::vector<variable>& outputs = work_->columns().outputs;
            for (const related_output& related :
                 find_related_outputs(target, output, rows.planned.empty() && work_->groups_repeats())) {
                add_source(target, related.output, related.rows);
                add_note(make_diagnostic(outputs[output].name, " also learns from ", related.rows.size(), " runs of ",
                                         outputs[related.output].name, ", as source ", rows.planned.size(), "."));
            }
        }
        return rows;
    }

    /// Without a date or run number, the rows are taken to be in run order, unless some output is sorted.
    [[nodiscard]] bool may_drift() const {
        const domain_rows& target = work_->targets()[0];
        return !target.times.empty() || find_indices(target.outputs.columns(), [&](std::size_t k) {
                                            return is_sorted_column(target.outputs.column(k));
                                        }).empty();
    }

    [[nodiscard]] validation_plan make_plan(std::size_t output, screened_rows screened,
                                            std::span<const std::size_t> indices, std::span<const dataset> sources,
                                            const candidate_set& candidates) const {
        const domain_rows& target = work_->targets()[0];
        std::vector<double> times;
        for (std::size_t k = 0; k < indices.size() && !target.times.empty(); ++k) {
            times.push_back(target.times[indices[k]]);
        }
        const validation_options options{candidates.fold_count,
                                         work_->groups_repeats(),
                                         may_drift(),
                                         times,
                                         infer_output_limits(work_->columns().outputs[output], screened.rows.outputs),
                                         candidates.enough_tested_count};
        validation_plan plan =
            plan_validation(std::move(screened), choice_->strategy == "none" ? std::span<const dataset>() : sources,
                            options, *context_);
        // With so many rows, one split tells a single model's error well enough.
        if (!candidates.blending && !plan.findings.drift && !plan.folds.empty() &&
            holdout_units(plan.rows).size() > 5000) {
            plan.folds = {holdout(plan.rows, 0.2, context_->seed)};
        }
        return plan;
    }

    void train_output(std::size_t output) {
        using clock = std::chrono::steady_clock;
        const deadline end = end_.take_share(1 / static_cast<double>(work_->columns().outputs.size() - output));
        const domain_rows& target = work_->targets()[0];
        const std::vector<std::size_t> indices = target.find_rows_with(output);
        screened_rows screened =
            screen_table(target, output, indices, choice_->folds == 0 ? screening::extremes : screening::all);
        blank_suspects(screened_target_, output, indices, screened.suspects);
        const input_maps maps(*work_, target, screened.rows, choice_->model, input_timing::before_run);
        screened.rows = maps.to_planned(std::move(screened.rows));
        const source_rows sources = prepare_sources(output);

        dataset features = maps.to_features(screened.rows);
        const auto make = [&](const std::vector<dataset>& rows, std::size_t part_count, const fit_context& context) {
            model_choice choice = *choice_;
            choice.time_limit = end.get_time_limit(1 / static_cast<double>(part_count));
            if (rows.empty() && !sources.features.empty()) { // a fold has left the sources no rows
                choice.strategy = "none";
            }
            return make_learner(*work_, output, *known_, choice, {&features, 1}, rows, context);
        };
        clock::time_point start = clock::now();
        const learner chosen = make(sources.features, 1, *context_);
        candidate_set candidates = chosen.make_candidates(features);
        std::chrono::duration<double> elapsed = clock::now() - start;
        const validation_plan plan = make_plan(output, std::move(screened), indices, sources.planned, candidates);
        if (!plan.findings.duplicate_rows.empty()) { // the plan has fewer rows
            features = maps.to_features(plan.rows);
            candidates = chosen.make_candidates(features);
        }
        features.groups = plan.rows.groups;
        const auto remake = [&](const std::vector<dataset>& rows, const fit_context& context) {
            return make(rows, plan.folds.size(), context).make_candidates(features);
        };
        start = clock::now();
        candidates.end = end;
        candidate_fit fitted = fit_candidates(plan, features, candidates, sources.features, remake, *context_);
        elapsed += clock::now() - start;
        result_.fit_seconds += elapsed.count() - fitted.validation_seconds;

        if (is_yes_no(plan.rows.outputs) && !fitted.model.supports(refinement::probabilities)) {
            fitted.model = limited_model(std::move(fitted.model), plan.limits, true);
        }
        fitted.model = maps.wrap_model(std::move(fitted.model), plan.rows);
        add_model(output, plan, fitted, maps.get_planning_map());
        add_assessment(output, plan, std::move(fitted), indices);
    }

    void add_model(std::size_t output, const validation_plan& plan, const candidate_fit& fitted,
                   const std::optional<planning_map>& planning) {
        output_model<> model{.output = work_->columns().outputs[output].spanning(plan.rows.outputs),
                             .model = fitted.model,
                             .test_rmse = fitted.errors.test_rmse,
                             .mean_rmse = fitted.errors.mean_rmse,
                             .limits = plan.limits,
                             .drift = plan.findings.drift,
                             .noise_floor = plan.findings.noise_floor};
        if (planning) {
            add_note(planning->note);
        }
        if (!plan.folds.empty()) {
            error_calibration calibration = calibrate_errors(
                plan, fitted.model, fitted.out_of_fold,
                planning ? std::span<const std::size_t>(planning->changed_inputs) : std::span<const std::size_t>());
            model.intervals = std::move(calibration.errors);
            model.shape = std::move(calibration.shape);
            model.test_rmse_low = calibration.rmse_low;
            model.test_rmse_high = calibration.rmse_high;
        }
        result_.models.outputs.push_back(std::move(model));
    }

    void add_assessment(std::size_t output, const validation_plan& plan, candidate_fit fitted,
                        std::span<const std::size_t> indices) {
        assessment assessed{.out_of_fold = std::move(fitted.out_of_fold),
                            .times = plan.times,
                            .findings = plan.findings,
                            .notes = describe_findings(plan)};
        for (const std::size_t i : plan.indices) {
            assessed.indices.push_back(indices[i]);
        }
        assessed.rows = screened_target_.select(output, assessed.indices);
        for (const fold& rows : plan.folds) {
            assessed.fold_rmse.push_back(get_held_out_error(plan.rows, {&rows, 1}, assessed.out_of_fold).rmse());
        }
        assessed.test = get_held_out_error(plan.rows, plan.folds, assessed.out_of_fold);
        std::vector<double> predictions = fitted.model.predict(plan.rows.inputs);
        for (double& value : predictions) {
            value = plan.limits.clamp(value);
        }
        assessed.train = error_sum::of(plan.get_adjusted_outputs(), predictions);
        result_.assessments.push_back(std::move(assessed));
    }

    const task* work_;
    const catalogue* known_;
    const model_choice* choice_;
    const fit_context* context_;
    domain_rows screened_target_; ///< Its suspects are missing.
    deadline end_;
    training result_;
};

} // namespace detail

/// Fits each output of the task's one target, and measures the error that it will have on the next new recipe, beside
/// the mean's: all tuning is repeated inside each fold. With 0 folds, a named model's error is not measured.
template <class = void>
[[nodiscard]] training train(const task& work, const catalogue& known, const model_choice& choice = {},
                             const fit_context& context = {}) {
    require(work.targets().size() == 1 && !work.columns().outputs.empty(), "training needs one target and an output");
    require(choice.folds != 1, "folds is 1; it must be 0 or at least 2");
    if (choice.time_limit) {
        above(0).check("time_limit", *choice.time_limit);
        require(choice.is_automatic(), option_ref{"model_choice::time_limit"},
                " applies to the model auto, with the "
                "strategy auto or none; shorten any other fit with ",
                option_ref{"model_choice::trials"});
    }
    return detail::trainer<>(work, known, choice, context).run();
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template training train<>(const task&, const catalogue&, const model_choice&, const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH
