#include "../command.hpp"

#include <boule/table/describe.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::cli::inspect_command {

/// A time as the file wrote it; a number rounded.
std::string shown(const column& cells, double value) {
    if (cells.kind == column_kind::time && !std::isnan(value)) {
        return cells.text(static_cast<std::size_t>(std::ranges::find(cells.values, value) - cells.values.begin()));
    }
    return rounded_text(value, 6);
}

void run(invocation& call) {
    const table rows = call.read(call.text("FILE"));
    text_rows lines{{"column", "unit", "kind", "missing", "mean", "min", "max"}};
    std::vector<state> columns;
    std::vector<diagnostic> faults;
    for (const column& next : rows.columns) {
        const column_figures figures = describe(next);
        lines.push_back({next.name, next.unit, std::string(name_of(next.kind)), concat(figures.missing_cells),
                         rounded_text(next.kind == column_kind::number ? figures.mean : missing, 6),
                         shown(next, figures.min), shown(next, figures.max)});
        state& record = columns.emplace_back();
        record.set("name", next.name).set("unit", next.unit).set("kind", name_of(next.kind));
        record.set("missing", figures.missing_cells).set("mean", figures.mean);
        record.set("min", figures.min).set("max", figures.max);
        if (!next.fault.empty()) {
            faults.push_back(next.fault);
        }
    }
    call.print(concat(format_count(rows.rows(), "row"), ", ", format_count(rows.columns.size(), "column"), "\n"));
    call.print(lines);
    for (std::size_t i = 1; i < faults.size(); ++i) {
        call.note(faults[i].format(format_option_as_flag));
    }
    if (!faults.empty()) {
        fail<invalid_data>(faults[0]);
    }
    call.result.set("rows", rows.rows()).set("columns", columns).set("notes", format_notes(rows.notes));
}

const registration entry({.name = "inspect",
                          .help = "Show how a table is read",
                          .example = "boule inspect runs.csv",
                          .options = {{.name = "FILE", .help = "The table; - is standard input", .required = true}},
                          .run = run});

} // namespace boule::cli::inspect_command
