#pragma once

#include "../command.hpp"

#include <boule/io/task.hpp>
#include <boule/workflow/task.hpp>

#include <string_view>
#include <vector>

// The options by which shift, study and fit name their tables, rows and columns.

namespace boule::inline BOULE_ARCH {
struct task_files;
}

namespace boule::cli {

/// --inputs, --exclude, --group and the three --where options, after the command's own.
[[nodiscard]] std::vector<option> with_table_options(std::vector<option> options);

[[nodiscard]] inline option material_option() {
    return {.name = "--material",
            .value = "NAME",
            .help = "Of each target, for physics inputs: si, ge, gaas or none",
            .repeats = true};
}

[[nodiscard]] inline option source_material_option() {
    return {.name = "--source-material", .value = "NAME", .help = "Of each source, in order", .repeats = true};
}

/// Says whether the model learns from physics inputs, where materials are known.
void note_physics(invocation& call, const task& work, std::string_view model);

/// Reads each --target and --source, selects their rows, and says which columns are used and which skipped.
[[nodiscard]] task read_task(invocation& call);

/// The three parts of read_task, for a command that makes its own task.
[[nodiscard]] task_tables read_selected_tables(invocation& call);
[[nodiscard]] column_roles get_column_roles(const invocation& call);
void describe_task(invocation& call, const task& work);

/// The tables and conditions that the options name.
[[nodiscard]] task_files get_task_files(const invocation& call);

} // namespace boule::cli
