#include "tables.hpp"

#include <boule/io/task.hpp>
#include <boule/workflow/learning_rows.hpp>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace boule::cli {

namespace table_options {

/// The paths of an option. A value that names no file is a comma-separated list.
std::vector<std::string> list_paths(const invocation& call, std::string_view name) {
    std::vector<std::string> paths;
    for (const std::string& value : call.texts(name)) {
        std::error_code ignored;
        const std::vector<std::string> items =
            std::filesystem::exists(value, ignored) ? std::vector{value} : split_list(value);
        paths.insert(paths.end(), items.begin(), items.end());
    }
    return paths;
}

} // namespace table_options

std::vector<option> with_table_options(std::vector<option> options) {
    const auto add = [&options](const char* name, const char* value, const char* help) {
        options.push_back({.name = name, .value = value, .help = help, .repeats = true});
    };
    add("--inputs", "A,B",
        "Input columns (default the other numbers and text settings, less ids, row numbers and time)");
    add("--categorical", "A,B", "Inputs whose numbers are codes for levels");
    add("--exclude", "A,B", "Columns that are not inputs");
    options.push_back(
        {"--group", "COLUMN", "Hold out whole groups of this column (default a run label and repeats; none for rows)"});
    add("--where", "COLUMN=VALUE", "Use only these rows of every table; also != < <= > >=");
    add("--source-where", "COLUMN=VALUE", "Use only these rows of the source");
    add("--target-where", "COLUMN=VALUE", "Use only these rows of the target");
    return options;
}

void note_physics(invocation& call, const task& work, std::string_view model) {
    const bool used = uses_physics(work, model);
    call.result.set("physics_inputs", used);
    if (used) {
        call.note(
            concat("Physics inputs: ", work.materials_given() ? "each model" : "auto",
                   " learns from the ratios and groups of each table's material; --material none turns this off."));
    } else if (work.materials_given() && call.text("--material") != "none") {
        call.note("Physics inputs are not used: they need the material of every table, and columns named as the "
                  "furnace model's.");
    }
}

task_files get_task_files(const invocation& call) {
    return {.targets = table_options::list_paths(call, "--target"),
            .sources = table_options::list_paths(call, "--source"),
            .where = call.texts("--where"),
            .target_where = call.texts("--target-where"),
            .source_where = call.texts("--source-where")};
}

task_tables read_selected_tables(invocation& call) {
    task_tables tables = read_task_tables(get_task_files(call), call.text("--group"),
                                          [&call](const std::string& path) { return call.read(path); });
    for (const std::string& line : format_notes(tables.notes)) {
        call.note(line);
    }
    return tables;
}

column_roles get_column_roles(const invocation& call) {
    return {call.list("--outputs"),  call.list("--inputs"),          call.list("--exclude"),    call.text("--group"),
            call.list("--material"), call.list("--source-material"), call.list("--categorical")};
}

task read_task(invocation& call) {
    const task_tables tables = read_selected_tables(call);
    task work(tables.targets, tables.sources, get_column_roles(call));
    describe_task(call, work);
    return work;
}

void describe_task(invocation& call, const task& work) {

    const std::vector<std::string> inputs = names_of(work.columns().inputs);
    std::vector<std::string> descriptions;
    state levels;
    for (const variable& input : work.columns().inputs) {
        descriptions.push_back(input.name);
        if (input.is_categorical()) {
            descriptions.back() += concat(" (", format_count(input.categories.size(), "level"), ")");
            levels.set(input.name, input.categories);
        }
    }
    call.note(concat("Inputs: ", join(descriptions), "."));
    std::vector<std::string> reasons;
    std::vector<state> skipped;
    for (const auto& [name, reason] : work.columns().skipped) {
        reasons.push_back(concat(name, " (", reason, ")"));
        skipped.push_back(state().set("name", name).set("reason", reason));
    }
    if (!reasons.empty()) {
        call.note(concat("Skipped: ", join(reasons), "."));
    }
    call.report_notes(work.notes());
    const std::string& group = work.targets()[0].group;
    call.result.set("inputs", inputs).set("categorical", levels).set("skipped_columns", skipped);
    call.result.set("group", group.empty() ? state(nullptr) : state(group));
}

} // namespace boule::cli
