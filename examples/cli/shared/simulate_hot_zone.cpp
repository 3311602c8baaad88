#include "simulate_hot_zone.hpp"

#include "reports.hpp"

#include <boule/crystal/furnace/hot_zone/run_series.hpp>
#include <boule/io/export/output_files.hpp>
#include <boule/io/furnace_vtk.hpp>
#include <boule/io/hot_zone_file.hpp>
#include <boule/io/table.hpp>
#include <boule/report/hot_zone_page.hpp>
#include <boule/workflow/hot_zone/zone_cases.hpp>

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace boule::cli {

namespace hot_zone_command {

constexpr std::array field_suffixes{"_interface.csv", ".vtk"};

/// Sets `rows` to the columns that go before the results.
std::vector<settings> read_cases(invocation& call, const furnace::hot_zone& zone, const settings& values, table& rows,
                                 std::vector<diagnostic>& notes) {
    require(!call.has("--from") || !call.has("--series"), "give either --from or --series");
    if (call.has("--from")) {
        rows = call.read(call.text("--from"));
        return furnace::read_zone_cases(rows, zone, values, notes);
    }
    std::vector<settings> cases =
        call.has("--series") ? furnace::plan_run_series(zone, call.count("--series", at_least(1).at_most(1e4)), values)
                             : std::vector{values};
    rows = furnace::tabulate_settings(cases);
    return cases;
}

/// Shows the first, the middle and the last case that has a result, each solved again for its fields.
void write_page(invocation& call, const furnace::hot_zone& zone, std::span<const settings> cases,
                const furnace::solver_options& options, std::span<const furnace::zone_result> results) {
    report::page document = report::make_hot_zone_page(
        std::filesystem::path(call.text("--hot-zone")).filename().string(), results, call.has("--series"));
    const std::vector<std::size_t> valid =
        find_indices(results.size(), [&](std::size_t i) { return results[i].is_valid(); });
    for (const std::size_t index :
         valid.empty() ? std::set<std::size_t>() : std::set{valid.front(), valid[valid.size() / 2], valid.back()}) {
        report::add_zone_case(document, concat("Case ", index + 1),
                              furnace::solve_hot_zone(zone, cases[index], options));
    }
    write_report(call, document);
}

void report_results(invocation& call, table rows, std::span<const furnace::zone_result> results,
                    std::vector<diagnostic> notes) {
    std::vector<state> failures;
    for (std::size_t i = 0; i < results.size(); ++i) {
        for (const std::string& note : results[i].notes) {
            if (!std::ranges::contains(notes, diagnostic(note))) {
                notes.emplace_back(note);
            }
        }
        if (!results[i].is_valid()) {
            failures.push_back(
                state().set("case", i + 1).set("status", name_of(results[i].status)).set("reason", results[i].reason));
            if (results.size() > 1 && failures.size() <= 20) {
                notes.push_back(make_diagnostic("Case ", i + 1, " gave no result: ", results[i].reason, "."));
            }
        }
    }
    const bool is_single = !call.has("--from") && !call.has("--series");
    if (is_single && results[0].is_valid()) {
        call.result = results[0].outputs.save().set("status", name_of(results[0].status));
        call.print(report::list_outputs(results[0]));
    }
    call.report_notes(notes);
    call.result.set("cases", results.size() - failures.size()).set("failures", failures);
    if (!is_single || call.has("--out")) {
        call.emit(furnace::tabulate_results(std::move(rows), results));
    }
}

} // namespace hot_zone_command

std::filesystem::path get_fields_path(const invocation& call, std::size_t number, std::string_view suffix) {
    return std::filesystem::path(call.text("--fields")) / concat("case_", number, suffix);
}

void declare_field_files(invocation& call, std::span<const std::size_t> numbers) {
    std::set<std::string, std::less<>> names;
    for (const std::size_t number : numbers) {
        for (const char* suffix : hot_zone_command::field_suffixes) {
            names.insert(get_fields_path(call, number, suffix).filename().string());
        }
    }
    call.get_outputs().add_directory(
        call.text("--fields"), output_kind::table,
        [names = std::move(names)](std::string_view name) { return names.contains(name); });
}

void write_field_files(invocation& call, std::size_t number, const furnace::field_solution* fields) {
    const std::filesystem::path interface_path = get_fields_path(call, number, hot_zone_command::field_suffixes[0]);
    const std::filesystem::path vtk_path = get_fields_path(call, number, hot_zone_command::field_suffixes[1]);
    if (fields != nullptr && !fields->front.empty()) {
        call.write_file(interface_path.string(), to_csv(furnace::interface_table(*fields)));
    } else {
        call.get_outputs().remove(interface_path);
    }
    if (fields != nullptr) {
        call.write_file(vtk_path.string(), furnace::to_vtk(*fields));
    } else {
        call.get_outputs().remove(vtk_path);
    }
}

void simulate_hot_zone(invocation& call) {
    using namespace hot_zone_command;
    for (const char* name : {"--cases", "--range", "--shard", "--write-hot-zone"}) {
        require(!call.has(name), name,
                " applies only to the paper's furnace; vary a hot zone's parameters with --from or --series");
    }
    const furnace::hot_zone zone = furnace::read_hot_zone(call.text("--hot-zone"), call.text("--material"));
    settings values = call.assignments("--set");
    const furnace::solver_options options = take_fields(furnace::solver_options{}, values);
    static_cast<void>(furnace::variable_scope(zone, values));
    table rows;
    std::vector<diagnostic> notes;
    const std::vector<settings> cases = read_cases(call, zone, values, rows, notes);
    if (call.has("--fields")) {
        std::vector<std::size_t> numbers =
            find_indices(cases.size() + 1, [](std::size_t number) { return number > 0; });
        declare_field_files(call, numbers);
    }
    const std::vector<furnace::zone_result> results = furnace::solve_zone_cases(
        zone, cases, options,
        [&](std::size_t index, const furnace::zone_result& result) {
            if (call.has("--fields")) {
                write_field_files(call, index + 1, result.is_valid() ? &result.fields : nullptr);
            }
        },
        call.context());
    require<invalid_data>(std::ranges::any_of(results, &furnace::zone_result::is_valid), call.text("--hot-zone"),
                          results.size() == 1 ? ": " : ": no case gave a result. For the first: ", results[0].reason);
    if (wants_report(call)) {
        write_page(call, zone, cases, options, results);
    }
    report_results(call, std::move(rows), results, std::move(notes));
    const auto impossible_count =
        std::ranges::count(results, furnace::case_status::impossible, &furnace::zone_result::status);
    require<invalid_data>(impossible_count == 0, format_count(static_cast<std::size_t>(impossible_count), "case"),
                          " cannot be built; the others were solved");
}

} // namespace boule::cli
