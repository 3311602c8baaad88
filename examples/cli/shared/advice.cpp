#include "advice.hpp"

#include "models.hpp"
#include "reports.hpp"

#include <boule/io/known_runs.hpp>
#include <boule/report/campaign_page.hpp>
#include <boule/workflow/run_book.hpp>

#include <string>
#include <utility>
#include <vector>

namespace boule::cli {

namespace advice_input {

design_request parse_request(const invocation& call) {
    return {.minimize = call.list("--minimize"),
            .maximize = call.list("--maximize"),
            .targets = call.assignments("--target"),
            .limits = call.assignments("--limit"),
            .fixed = call.assignments("--fix"),
            .ranges = call.assignments("--range"),
            .levels = call.assignments("--levels"),
            .steps = call.assignments("--step"),
            .constraints = call.texts("--constraint"),
            .ignore_sums = call.has("--ignore-sums")};
}

/// A table may have only its header, as a run book has before the first run.
table read_optional_table(invocation& call, std::string_view name) {
    read_options options = call.reading();
    options.allow_no_rows = true;
    return call.has(name) ? call.read(call.text(name), options) : table();
}

design_problem read_model_problem(invocation& call, bool uses_source, std::vector<diagnostic>& notes) {
    for (const char* name : {"--outputs", "--inputs", "--exclude", "--categorical", "--material"}) {
        require(!call.has(name), name, " applies only without MODEL, which has its own columns and material");
    }
    model_set<> models = read_models(call.text("MODEL"));
    const auto read = [&call](const std::string& path, const read_options& options) {
        return call.read(path, options);
    };
    const fit_context context{.seed = call.get_seed()};
    design_problem problem = read_design_problem(models, call.text("--runs"), call.reading(), read, notes, context);
    for (const output_model<>& fitted : models.outputs) {
        if (!fitted.is_yes_no() && fitted.intervals && fitted.intervals->approximate(0.9)) {
            notes.push_back(make_diagnostic("The intervals of ", fitted.output.name,
                                            " are approximate, as few rows or groups were held out."));
        }
    }
    if (uses_source && !call.has("--source")) {
        notes.append_range(read_recorded_source(problem, models, call.reading(), read, context));
    }
    return problem;
}

} // namespace advice_input

std::vector<option> with_advice_options(std::vector<option> options, bool is_model_optional) {
    const auto make_repeated = [](const char* name, const char* value, const char* help) {
        return option{.name = name, .value = value, .help = help, .repeats = true};
    };
    options.insert(
        options.begin(),
        {{.name = "MODEL", .help = "A file that fit wrote", .required = !is_model_optional},
         {"--runs", "FILE", "The runs so far; a row without results is in progress (default the model's table)"},
         make_repeated("--minimize", "COLUMN", "Make an output or input small; two or three goals give a Pareto front"),
         make_repeated("--maximize", "COLUMN", "Make an output or input large"),
         make_repeated("--target", "COLUMN=VALUE", "Bring an output or input to a value"),
         make_repeated("--limit", "COLUMN=LOW:HIGH",
                       "Keep an output or input within bounds; either end may be left out"),
         make_repeated("--fix", "INPUT=VALUE", "Hold an input at a value"),
         make_repeated("--range", "INPUT=LOW:HIGH", "Bound an input (default: its range in the runs)"),
         make_repeated("--levels", "INPUT=A,B,C", "Let an input take only these values"),
         make_repeated("--step", "INPUT=SIZE", "Set an input in steps, from the low end of its --range or else from 0"),
         make_repeated("--constraint", "TEXT",
                       "A linear constraint on inputs, such as \"a + 2*b <= 10\"; also >= and ="),
         {.name = "--ignore-sums", .help = "Do not keep the constant sums and one-hot groups that the runs show"},
         {"--candidates", "FILE", "Choose among the rows of this table, whose columns come back as given"},
         {"--failed", "FILE", "Further runs that gave no result, to keep away from"}});
    options.push_back({.name = "--out",
                       .value = "FILE",
                       .help = "Write the CSV here (default standard output)",
                       .writes = output_kind::table});
    options.insert(options.end(), {report_option(), plots_option()});
    return options;
}

advice_setup read_advice_setup(invocation& call, bool uses_source) {
    using namespace advice_input;
    const design_request request = parse_request(call);
    const fit_context context{.seed = call.get_seed()};
    const table candidates = read_optional_table(call, "--candidates");
    std::vector<diagnostic> notes;
    design_problem problem = call.has("MODEL")
                                 ? read_model_problem(call, uses_source, notes)
                                 : make_campaign_problem(read_optional_table(call, "--runs"), candidates, request,
                                                         {.outputs = call.list("--outputs"),
                                                          .inputs = call.list("--inputs"),
                                                          .exclude = call.list("--exclude"),
                                                          .target_materials = call.list("--material"),
                                                          .categorical = call.list("--categorical")},
                                                         notes, context);
    problem.add_failed_runs(read_optional_table(call, "--failed"));
    if (call.has("--candidates")) {
        problem.set_candidates(candidates);
    }
    if (call.has("--source")) {
        set_source_runs(problem, call.read(call.text("--source")), call.text("--source-material"), context);
    }
    std::optional<design_goal> goal = apply_request(problem, request);
    notes.append_range(describe_structure(problem));
    for (const std::string& line : format_notes(notes)) {
        call.note(line);
    }
    return {std::move(problem), std::move(goal), std::move(notes)};
}

void emit_advice(invocation& call, const advice_setup& setup, const matrix& points, const table& rows,
                 const std::string& key) {
    call.report_notes(rows.notes);
    std::vector<diagnostic> notes = setup.notes;
    notes.append_range(rows.notes);
    std::vector<std::string> constraints;
    for (const linear_constraint& constraint : setup.problem.space.constraints) {
        constraints.push_back(constraint.text);
    }
    call.result.set("notes", format_notes(notes)).set("constraints", constraints);
    call.result.set("pending", setup.problem.space.pending.rows());
    if (wants_report(call)) {
        write_report(call, report::make_campaign_page(key == "runs" ? "Next runs" : "Recipes", setup.problem,
                                                      setup.goal, points, rows, call.context()));
    }
    call.emit(rows, key);
}

} // namespace boule::cli
