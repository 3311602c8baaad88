#include "../command.hpp"
#include "../shared/reports.hpp"
#include "../shared/simulate_hot_zone.hpp"

#include <boule/crystal/furnace/campaign.hpp>
#include <boule/io/export/campaign_files.hpp>
#include <boule/io/hot_zone_file.hpp>
#include <boule/io/table.hpp>
#include <boule/report/furnace_page.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::cli::simulate_furnace_command {

namespace fs = std::filesystem;

struct physics {
    crystal_material material{};
    furnace::solver_options solver{};
    std::string changes{};

    void fields(auto& field) {
        material.fields(field);
        solver.fields(field);
    }
};

physics physics_of(const invocation& call) {
    settings changes = call.assignments("--set");
    std::vector<std::string> spelled;
    for (const setting& change : changes) {
        spelled.push_back(concat(change.name, "=", change.spelling()));
    }
    std::ranges::sort(spelled);
    const crystal_material base = material_named(call.text("--material"));
    physics model = with_fields(physics{base, {}, join(spelled, " ")}, changes);
    static_cast<void>(take_fields(model.solver, changes));
    model.material.name += changes.empty() ? "" : "-changed";
    return model;
}

furnace::case_plan plan_of(invocation& call, const crystal_material& material, table& case_table) {
    require(call.has("--cases") != call.has("--from"), "give either --cases or --from");
    if (call.has("--cases")) {
        furnace::parameter_ranges ranges = furnace::paper_ranges(call.text("--material"));
        for (const setting& span : call.assignments("--range")) {
            ranges.set(span.name, parse_span(span));
        }
        return {call.count("--cases", at_least(1).at_most(1e6)), ranges, material, call.get_seed()};
    }
    require(!call.has("--range"), "--range goes with --cases, not with --from");
    case_table = call.read(call.text("--from"));
    require<invalid_data>(case_table.rows() > 0, case_table.source_name, ": it has no rows");
    if (const column* labels = case_table.find(furnace::material_column); labels != nullptr) {
        for (std::size_t i = 1; i < case_table.rows(); ++i) {
            require<invalid_data>(labels->is_missing(i) || fold_case(labels->text(i)) == fold_case(labels->text(0)),
                                  case_table.format_location(i, labels->name),
                                  ": the rows are of several materials; solve one material's rows at a time");
        }
        if (fold_case(labels->text(0)) != material.name) {
            call.note(concat(case_table.source_name, " names the material ", excerpt(labels->text(0)),
                             "; it is solved for ", material.name, "."));
        }
    }
    std::vector<diagnostic> conversions;
    furnace::case_plan plan(furnace::read_cases(case_table, &conversions));
    for (const std::string& line : format_notes(conversions)) {
        call.note(line);
    }
    return plan;
}

/// Declares the field files of the pending cases, and of the shard's solved cases that have none. Returns the latter.
std::vector<furnace::case_record> declare_fields(invocation& call, const furnace::campaign_ledger& ledger,
                                                 std::vector<std::size_t> numbers, furnace::shard part) {
    if (!call.has("--fields")) {
        return {};
    }
    std::vector<furnace::case_record> without_fields = ledger.records(true);
    std::erase_if(without_fields, [&](const furnace::case_record& solved) {
        return !part.holds(solved.number) || fs::exists(get_fields_path(call, solved.number, ".vtk"));
    });
    std::ranges::transform(without_fields, std::back_inserter(numbers), &furnace::case_record::number);
    declare_field_files(call, numbers);
    return without_fields;
}

/// Solves again the cases `without_fields`, and those that the report shows.
void write_extras(invocation& call, const physics& model, const furnace::campaign_ledger& ledger,
                  const std::vector<furnace::case_record>& without_fields) {
    const auto solve_again = [&](const furnace::case_record& done) {
        return furnace::solve(done.summary.inputs, model.material, model.solver);
    };
    call.context().for_each("fields", without_fields.size(), [&](std::size_t k) {
        const furnace::case_result solved = solve_again(without_fields[k]);
        write_field_files(call, without_fields[k].number, &solved.fields);
    });
    if (wants_report(call)) {
        const std::vector<furnace::case_record> grown = ledger.records(true);
        report::page document = report::furnace_page(grown, ledger.records(false).size(), model.material.name);
        for (std::size_t k = 0; k < std::min<std::size_t>(grown.size(), 3); ++k) {
            report::add_furnace_case(document, concat("Case ", grown[k].number), solve_again(grown[k]));
        }
        write_report(call, document);
    }
}

void summarise(invocation& call, const furnace::case_plan& plan, const furnace::campaign_ledger& ledger,
               const std::string& failures_path) {
    const table results = ledger.to_table(true);
    std::map<std::string, std::size_t> counts;
    std::vector<state> failures;
    for (const auto& [number, summary] : ledger.records(false)) {
        ++counts[std::string(name_of(summary.status))];
        failures.push_back(
            state().set("case", number).set("status", name_of(summary.status)).set("reason", summary.reason));
        if (!plan.sampled() && failures.size() <= 20) {
            call.note(concat("Row ", number, " gave no result: ", summary.reason, "."));
        }
    }
    text_rows shown{{"column", "min", "max"}};
    std::vector<state> ranges;
    for (std::size_t j = 0; j <= furnace::input_count + furnace::output_columns.size() && results.rows() > 0; ++j) {
        const auto [low, high] = std::ranges::minmax(results.columns[j].values);
        shown.push_back({results.columns[j].name, rounded_text(low), rounded_text(high)});
        ranges.push_back(state().set("name", results.columns[j].name).set("min", low).set("max", high));
    }
    call.print(concat("Wrote ", format_count(results.rows(), "simulated case"), " to ", call.text("--out"), "."));
    if (plan.sampled()) {
        call.print(concat(rounded_text(100 * plan.rejected_share(), 3),
                          " % of the points drawn could not be built and were not solved."));
    }
    if (!failures.empty()) {
        std::vector<std::string> kinds;
        for (const auto& [status, count] : counts) {
            kinds.push_back(concat(count, " ", status));
        }
        call.print(concat(format_count(failures.size(), "other"), " gave no result (", join(kinds), ") and ",
                          failures.size() == 1 ? "is" : "are", " listed in ", failures_path, "."));
    }
    if (results.rows() > 0) {
        call.print(shown);
    }
    call.result.set("cases", results.rows())
        .set("out", call.text("--out"))
        .set("rejected_share", plan.rejected_share());
    call.result.set("failures", failures).set("ranges", ranges);
}

void write_paper_hot_zone(invocation& call) {
    for (const char* name : {"--cases", "--from", "--out", "--range", "--shard", "--fields", "--report", "--plots"}) {
        require(!call.has(name), name, " does not go with --write-hot-zone");
    }
    const crystal_material material = with_fields(material_named(call.text("--material")), call.assignments("--set"));
    call.check_outputs();
    call.write_file(call.text("--write-hot-zone"), furnace::format_hot_zone(furnace::make_paper_hot_zone(
                                                       material, furnace::get_typical_case(material.name))));
    call.note(concat("Wrote the paper's furnace to ", call.text("--write-hot-zone"), "; solve it with --hot-zone."));
    call.result.set("file", call.text("--write-hot-zone"));
}

void run_paper_campaign(invocation& call) {
    require(call.has("--out"), "--out is required without --hot-zone");
    const physics model = physics_of(call);
    const furnace::shard part = furnace::shard::parse(call.text("--shard"));
    table case_table;
    furnace::case_plan plan = plan_of(call, model.material, case_table);
    const std::string out = call.text("--out");
    furnace::campaign_ledger ledger(model.material.name, model.changes, case_table);
    furnace::campaign_files files(call.get_outputs(), out, ledger, plan);
    const bool to_file = !files.get_failures_path().empty();
    const std::string failures_path = to_file ? files.get_failures_path().string() : "no file";
    if (!call.has("--overwrite")) {
        files.resume();
    }
    const std::size_t resumed = ledger.records(true).size();
    const std::vector<std::size_t> pending = ledger.pending(plan, part);
    const std::vector<furnace::case_record> without_fields = declare_fields(call, ledger, pending, part);
    const fit_context context = call.context();
    call.report_notes(ledger.get_notes());
    if (resumed > 0) {
        call.note(concat("Resuming: ", out, " already holds ", format_count(resumed, "case"), "."));
    }

    // The files are replaced whole, so that no interruption tears them, and at most a twentieth of the time.
    auto next_save = std::chrono::steady_clock::now();
    const auto finished = [&](std::span<const furnace::case_record> attempts, const furnace::field_solution& fields) {
        if (call.has("--fields")) {
            write_field_files(call, attempts.back().number, attempts.back().summary.grown() ? &fields : nullptr);
        }
        ledger.add(attempts);
        if (const auto start = std::chrono::steady_clock::now(); to_file && start >= next_save) {
            files.save();
            next_save = start + (20 * (std::chrono::steady_clock::now() - start));
        }
    };
    try {
        furnace::run_campaign(plan, pending, model.material, model.solver, finished, context);
    } catch (const cancelled&) {
        files.save();
        if (to_file) {
            call.note(concat(out, " holds the cases that are done; to go on, run the same command again",
                             call.has("--overwrite") ? " without --overwrite." : "."));
        }
        throw;
    }
    files.save();

    write_extras(call, model, ledger, without_fields);
    summarise(call, plan, ledger, failures_path);
    call.result.set("resumed", resumed);
    const auto impossible = std::ranges::count_if(ledger.records(false), [&](const furnace::case_record& next) {
        return part.holds(next.number) && next.summary.status == furnace::case_status::impossible;
    });
    require<invalid_data>(impossible == 0, case_table.source_name, ": ",
                          format_count(static_cast<std::size_t>(impossible), "row"),
                          " cannot be built; any others were solved");
    require<numerical_failure>(!ledger.records(true).empty() || pending.empty(), "no case grew a crystal",
                               to_file ? concat("; ", failures_path, " gives the reasons") : "");
    require<numerical_failure>(!plan.sampled() || ledger.pending(plan, part).empty(), "some cases did not grow in ",
                               furnace::case_plan::most_attempts,
                               " attempts; give a narrower --range and another --out");
}

void run(invocation& call) {
    if (call.has("--hot-zone")) {
        simulate_hot_zone(call);
        return;
    }
    require(call.has("--material"), "--material is required without --hot-zone");
    require(!call.has("--series"), "--series needs --hot-zone; --write-hot-zone writes the paper's furnace as one");
    if (call.has("--write-hot-zone")) {
        write_paper_hot_zone(call);
    } else {
        run_paper_campaign(call);
    }
}

const registration entry(
    {.name = "simulate furnace",
     .help = "Solve simulated Czochralski furnaces for the interface's deflection and v/G",
     .example = "boule simulate furnace --material ge --cases 120 --out ge.csv",
     .options = {{"--material", "NAME", "si, ge or gaas"},
                 {"--hot-zone", "FILE", "Solve this furnace in place of the paper's"},
                 {"--series", "N", "With --hot-zone: solve this many moments of one run, from shoulder to tail"},
                 {.name = "--write-hot-zone",
                  .value = "FILE",
                  .help = "Write the paper's furnace as a hot zone to edit",
                  .writes = output_kind::table},
                 {"--cases", "N", "Sample a space-filling design until this many cases have grown"},
                 {"--from", "FILE", "Solve the rows of a table with the columns x1 to x15, or a hot zone's parameters"},
                 {.name = "--out",
                  .value = "FILE",
                  .help = "The table of results; the paper's furnace resumes it, unless --overwrite is given",
                  .writes = output_kind::table},
                 {"--shard", "I/N", "Solve only this part of the cases, for a job array", "1/1"},
                 {.name = "--range",
                  .value = "INPUT=LOW:HIGH",
                  .help = "Sample an input from another range, or fix it with one value",
                  .repeats = true},
                 {.name = "--set",
                  .value = "KEY=VALUE",
                  .help = "A property of the material, a hot zone's parameter, or a solver option such as refinement",
                  .repeats = true},
                 {"--fields", "FOLDER", "Write each case's fields as VTK, and its interface as CSV"},
                 report_option(),
                 plots_option()},
     .run = run});

} // namespace boule::cli::simulate_furnace_command
