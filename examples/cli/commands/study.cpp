#include "../command.hpp"
#include "../shared/models.hpp"
#include "../shared/reports.hpp"
#include "../shared/tables.hpp"

#include <boule/report/study_page.hpp>
#include <boule/workflow/study.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::cli::study_command {

state record_of(const study_entry& entry, const std::string& target, const variable& output) {
    const cross_validation& scores = entry.scores;
    std::vector<double> folds;
    for (const fold_score& fold : scores.folds) {
        folds.push_back(fold.test.rmse());
    }
    state record;
    record.set("output", output.name).set("target", target).set("model", entry.model).set("strategy", entry.strategy);
    record.set("train_rmse", scores.train_rmse).set("test_rmse", scores.test_rmse);
    record.set("train_mae", scores.train_mae).set("test_mae", scores.test_mae);
    return record.set("skill", entry.skill).set("fold_rmse", folds);
}

/// The lists of the JSON result.
struct records {
    std::vector<state> results;
    std::vector<state> baselines;
    std::vector<state> source;
    std::vector<state> skipped;
};

void show(invocation& call, const study_result& result, const variable& output, records& out) {
    for (const skipped_pair& pair : result.skipped) {
        call.note(concat("Skipped ", pair.model, " with ", pair.strategy, ": ", pair.reason, "."));
        out.skipped.push_back(state()
                                  .set("output", output.name)
                                  .set("model", pair.model)
                                  .set("strategy", pair.strategy)
                                  .set("reason", pair.reason));
    }
    if (result.source) {
        call.print(concat("\n", output.title(), " in the source\n"));
        call.print(report::error_rows(*result.source));
        for (const study_entry& entry : result.source->entries) {
            out.source.push_back(record_of(entry, result.source->name, output));
        }
    }
    for (const study_table& table : result.targets) {
        call.print(concat("\n", output.title(), " in ", table.name, "\n"));
        call.print(report::error_rows(table));
        call.print(concat("\n", report::finding(table, output)));
        const matrix skills = table.pairwise_skill();
        for (std::size_t i = 0; i < table.entries.size(); ++i) {
            out.results.push_back(record_of(table.entries[i], table.name, output).set("skill_against", skills.row(i)));
        }
        out.baselines.push_back(record_of({"mean", "none", table.mean}, table.name, output));
    }
}

void run(invocation& call) {
    study_choice choice{call.list("--models"), call.list("--strategies"), call.count("--trials", trial_bounds),
                        call.count("--folds", at_least(2).at_most(max_fold_count)), !call.has("--no-source-errors")};
    if (!call.has("--source") && !call.has("--strategies")) {
        choice.strategies = {"none"};
    }
    const task work = read_task(call);
    if (const std::string warning = describe_study_timing(work); !warning.empty()) {
        call.note(warning);
    }
    note_physics(call, work, std::ranges::count(choice.models, "auto") > 0 ? "auto" : "named");
    std::vector<study_result> results;
    records out;
    for (const variable& output : work.columns().outputs) {
        results.push_back(study(work, results.size(), known_models(), choice, call.context()));
        show(call, results.back(), output, out);
    }
    call.result.set("results", out.results).set("baselines", out.baselines).set("source", out.source);
    call.result.set("skipped", out.skipped).set("trials", choice.trials).set("folds", choice.folds);
    if (wants_report(call)) {
        write_report(call, report::study_page(work, results, known_models(), choice, call.context()));
    }
}

const study_choice paper;

const registration entry(
    {.name = "study",
     .help = "Compare models and transfer strategies by nested cross-validation",
     .example = "boule study --source silicon.csv --target germanium.csv --outputs deflection --report study.html",
     .options = with_table_options(
         {{.name = "--source", .value = "FILE", .help = "A table to learn from", .repeats = true},
          {.name = "--target", .value = "FILE", .help = "A table to score on", .required = true, .repeats = true},
          {.name = "--outputs", .value = "A,B", .help = "The columns to predict", .required = true, .repeats = true},
          {.name = "--models",
           .value = "A,B",
           .help = model_names,
           .fallback = join(paper.models, ","),
           .repeats = true},
          {.name = "--strategies",
           .value = "A,B",
           .help = strategy_names,
           .fallback = join(paper.strategies, ","),
           .repeats = true},
          {"--trials", "N", "Trials of each tuning; 0 turns it off", concat(paper.trials)},
          {"--folds", "N", "Folds, for scoring and again for tuning", concat(paper.folds)},
          {"--no-source-errors", "", "Do not cross-validate the models on the source itself"},
          material_option(),
          source_material_option(),
          report_option(),
          plots_option()}),
     .run = run});

} // namespace boule::cli::study_command
