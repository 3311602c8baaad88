#include "../command.hpp"
#include "../shared/reports.hpp"
#include "../shared/tables.hpp"

#include <boule/report/transfer_sections.hpp>
#include <boule/workflow/shift.hpp>

#include <vector>

namespace boule::cli::shift_command {

void run(invocation& call) {
    const shift_options options{.permutations = call.count("--permutations", at_least(0).at_most(1e5))};
    const task work = read_task(call);
    const std::vector<table_shift> shifts = measure_shift(work, options, call.context());
    report::page document("Shift between tables");
    std::vector<state> records;
    for (const table_shift& shift : shifts) {
        call.print(concat(records.empty() ? "" : "\n", "From ", shift.source, " to ", shift.target, "\n"));
        call.print(shift.rows());
        if (shift.measured.sampled) {
            call.note(concat("MMD is measured on ", options.most_rows, " random rows of a longer table."));
        }
        records.push_back(shift.record());
        report::add_shift(document.finding(report::finding(shift)), shift);
    }
    for (const char* key : {"total", "p_value", "features"}) {
        call.result.set(key, *records[0].find(key));
    }
    call.result.set("shifts", records);
    write_report(call, document);
}

const registration entry(
    {.name = "shift",
     .help = "Measure how a target's inputs differ from a source's",
     .example = "boule shift --source silicon.csv --target germanium.csv --outputs deflection",
     .options = with_table_options(
         {{.name = "--source", .value = "FILE", .help = "The table to learn from", .required = true, .repeats = true},
          {.name = "--target",
           .value = "FILE",
           .help = "A table to compare with it",
           .required = true,
           .repeats = true},
          {.name = "--outputs", .value = "A,B", .help = "Outputs, which are left out", .repeats = true},
          {"--permutations", "N", "Relabellings behind each p-value", "199"},
          report_option(),
          plots_option()}),
     .run = run});

} // namespace boule::cli::shift_command
