#include "../command.hpp"
#include "../shared/models.hpp"
#include "../shared/reports.hpp"
#include "../shared/tables.hpp"

#include <boule/io/hot_zone_file.hpp>
#include <boule/io/known_runs.hpp>
#include <boule/io/model_file.hpp>
#include <boule/report/calibration_findings.hpp>
#include <boule/report/fit_page.hpp>
#include <boule/workflow/train.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace boule::cli::fit_command {

state record_of(const output_model<>& fitted, const assessment& assessed) {
    state record;
    record.set("output", fitted.output.name).set("unit", fitted.output.unit).set("rows", assessed.rows.rows());
    record.set("train_rmse", assessed.train.rmse()).set("test_rmse", fitted.test_rmse);
    record.set("train_mae", assessed.train.mae())
        .set("test_mae", assessed.test.mae())
        .set("fold_rmse", assessed.fold_rmse);
    record.set("test_rmse_low", fitted.test_rmse_low).set("test_rmse_high", fitted.test_rmse_high);
    record.set("noise_floor", fitted.noise_floor).set("recipes", assessed.findings.recipe_count);
    record.set("duplicates", assessed.findings.duplicate_rows.size()).set("drift", fitted.drift.has_value());
    if (fitted.is_yes_no()) {
        record.set("brier_score", fitted.test_rmse * fitted.test_rmse);
    }
    record.set("mean_rmse", fitted.mean_rmse).set("skill", skill(fitted.test_rmse, fitted.mean_rmse));
    record.set("beats_mean", fitted.intervals ? state(fitted.beats_mean()) : state(nullptr));
    return record.set("summary", fitted.model.summary().save());
}

void report_findings(invocation& call, const task& work, const training& result) {
    std::vector<diagnostic> notes = report::describe_training(result);
    for (const std::string& line : format_notes(notes)) {
        call.note(line);
    }
    notes.insert(notes.begin(), work.notes().begin(), work.notes().end());
    std::vector<state> suspects;
    for (const table_suspect& cell : result.suspects) {
        state record = state().set("row", cell.row).set("column", cell.column).set("value", cell.value);
        suspects.push_back(record.set("reason", cell.reason).set("table", cell.table));
    }
    call.result.set("suspects", suspects).set("notes", format_notes(notes));
}

void save_and_report(invocation& call, const task& work, const model_choice& choice, training& result) {
    task_files files = get_task_files(call);
    read_options reading = call.reading();
    files.targets.at(0) = split_sheet_suffix(files.targets.at(0), reading);
    record_training_table(result.models, files, call.text("--group"), reading,
                          choice.strategy == "none" ? std::span<const domain_rows>() : work.sources());
    if (call.has("--out")) {
        call.write_json(call.text("--out"), make_model_file(call.text("--out"), result.models));
        call.result.set("file", call.text("--out"));
    }
    report_findings(call, work, result);

    call.print();
    call.print(report::error_rows(result));
    std::vector<state> records;
    for (const output_model<>& fitted : result.models.outputs) {
        const std::string finding =
            report::finding(fitted, result.assessments[records.size()], work.targets()[0].group);
        call.print(concat("\n", finding));
        if (call.json() && fitted.intervals && !fitted.beats_mean()) {
            call.note(finding);
        }
        for (const std::string& sentence : report::choices(fitted.model.summary())) {
            call.print(sentence);
        }
        records.push_back(record_of(fitted, result.assessments[records.size()]));
    }
    call.note(concat("Trained in ", rounded_text(result.fit_seconds, 2), " s. ",
                     call.has("--out") ? concat("Wrote the model to ", call.text("--out"), ".")
                                       : "Give --out to save the model."));
    call.result.set("fit_seconds", result.fit_seconds).set("model", choice.model).set("strategy", choice.strategy);
    call.result.set("results", records);
}

void report_calibration(invocation& call, const furnace::simulator_training& result) {
    call.print();
    if (const text_rows rows = report::list_parameters(result); rows.size() > 1) {
        call.print(rows);
        call.print();
    }
    for (const std::string& sentence : report::describe_calibration(result)) {
        call.print(sentence);
    }
    std::vector<state> parameters;
    for (const parameter_estimate& next : result.parameters) {
        state record =
            state().set("name", next.prior.name).set("nominal", next.prior.nominal).set("value", next.get_value());
        record.set("low", next.get_value(-report::z_score_90)).set("high", next.get_value(report::z_score_90));
        record.set("offset", next.offset).set("deviation", next.deviation).set("prior_deviation", next.prior.deviation);
        parameters.push_back(record.set("relative", next.prior.is_relative).set("determined", next.is_determined));
    }
    std::vector<state> comparisons;
    for (const furnace::simulator_comparison& next : result.comparisons) {
        comparisons.push_back(state()
                                  .set("output", next.output)
                                  .set("test_rmse", next.test_rmse)
                                  .set("uncalibrated_rmse", next.uncalibrated_rmse)
                                  .set("data_only_rmse", next.data_only_rmse));
    }
    call.result.set("simulator", call.text("--simulator")).set("evidence", result.evidence);
    call.result.set("parameters", parameters).set("comparisons", comparisons);
}

void fit_simulator(invocation& call, model_choice choice) {
    for (const char* name : {"--source", "--source-material", "--model", "--strategy", "--trials", "--time-limit"}) {
        require(!call.has(name), name, " does not go with --simulator");
    }
    furnace::simulator_choice simulator{.values = std::exchange(choice.changes, {})};
    if (const std::string path = call.text("--simulator"); path != "built-in") {
        simulator.zone = furnace::read_hot_zone(path, call.text("--material"));
    }
    const task_tables tables = read_selected_tables(call);
    require(tables.targets.size() == 1, "--simulator takes one --target");
    const furnace::simulator_task bound =
        furnace::bind_simulator(tables.targets[0], get_column_roles(call), std::move(simulator));
    describe_task(call, bound.work);
    furnace::simulator_training result = furnace::train_simulator(bound, known_models(), choice, call.context());
    save_and_report(call, bound.work, choice, result.trained);
    report_calibration(call, result);
    if (wants_report(call)) {
        report::page document = report::fit_page(bound.work, result.trained, call.context());
        report::add_calibration(document, result);
        write_report(call, document);
    }
}

void run(invocation& call) {
    model_choice choice{call.text("--model"), call.text("--strategy"), call.assignments("--set"),
                        call.count("--trials", trial_bounds),
                        call.count("--folds", at_least(0).at_most(max_fold_count))};
    choice.keep_all_cells = call.has("--keep-all-cells");
    if (call.has("--simulator")) {
        fit_simulator(call, std::move(choice));
        return;
    }
    require(call.has("--out"), "--out is required");
    const deadline end =
        deadline::after(call.has("--time-limit") ? std::optional(call.number("--time-limit", above(0))) : std::nullopt);
    const task work = read_task(call);
    choice.time_limit = end.get_time_limit();
    note_physics(call, work, choice.model);
    training result = train(work, known_models(), choice, call.context());
    save_and_report(call, work, choice, result);
    if (furnace::can_simulate(work)) {
        call.note("This table describes a furnace; --simulator built-in calibrates the furnace model to it, which is "
                  "usually more accurate from few runs.");
    }
    if (wants_report(call)) {
        write_report(call, report::fit_page(work, result, call.context()));
    }
}

const model_choice defaults;

const registration entry(
    {.name = "fit",
     .help = "Train a model, measure its error on held-out rows, and save it",
     .example = "boule fit --target germanium.csv --source silicon.csv --outputs deflection --out model.json",
     .options = with_table_options(
         {{.name = "--target", .value = "FILE", .help = "The table to model", .required = true},
          {.name = "--source", .value = "FILE", .help = "A related table to learn from", .repeats = true},
          {.name = "--outputs", .value = "A,B", .help = "The columns to predict", .required = true, .repeats = true},
          {.name = "--out",
           .value = "MODEL",
           .help = "The model file to write; required without --simulator",
           .writes = output_kind::model},
          {"--simulator", "FILE", "Calibrate a furnace to the runs: built-in for the paper's, or a hot zone's file"},
          {"--model", "NAME", model_names, defaults.model},
          {"--strategy", "NAME", strategy_names, defaults.strategy},
          {"--trials", "N", "Trials of each tuning; 0 turns it off", concat(defaults.trials)},
          {"--folds", "N", "Folds for the error and for tuning; 0 measures no error", concat(defaults.folds)},
          {.name = "--time-limit",
           .value = "SECONDS",
           .help = "Leave out the candidates of auto that would take longer"},
          {.name = "--set", .value = "KEY=VALUE", .help = "Fix a setting, such as trees=300", .repeats = true},
          {.name = "--keep-all-cells", .help = "Do not look for gross errors, such as a slipped decimal point"},
          material_option(),
          source_material_option(),
          report_option(),
          plots_option()}),
     .run = run});

} // namespace boule::cli::fit_command
