#pragma once

#include <boule/core/diagnostic.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/io/task.hpp>
#include <boule/table/row_filter.hpp>
#include <boule/workflow/known_runs.hpp>
#include <boule/workflow/model_set.hpp>
#include <boule/workflow/run_book.hpp>

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Calls visit(key, field) for each field of read_options that a model file keeps.
void visit_reading(auto& options, const auto& visit) {
    visit("encoding", options.encoding);
    visit("separator", options.separator);
    visit("decimal", options.decimal);
    visit("dates", options.dates);
    visit("header_line", options.header_line);
    visit("names", options.names);
    visit("missing", options.missing);
    visit("text", options.text);
    visit("rename", options.rename);
    visit("time_zone", options.time_zone);
    visit("sheet", options.sheet);
}

[[nodiscard]] inline state save_reading(const read_options& options) {
    state out;
    visit_reading(options, [&]<class Field>(const char* key, const Field& field) {
        if constexpr (!requires { field.has_value(); }) {
            out.set(key, field);
        } else if (field) {
            out.set(key, static_cast<std::size_t>(*field));
        }
    });
    return out;
}

/// `options` with the fields that were saved.
[[nodiscard]] inline read_options load_reading(const state_reader& in, read_options options) {
    visit_reading(options, [&]<class Field>(const char* key, Field& field) {
        if (!in.has(key)) {
            return;
        }
        if constexpr (std::same_as<Field, std::string>) {
            field = in[key].text();
        } else if constexpr (std::same_as<Field, std::vector<std::string>>) {
            field = in[key].texts();
        } else if constexpr (std::is_enum_v<typename Field::value_type>) {
            using choice = Field::value_type;
            field = static_cast<choice>(in[key].count(names_of(choice{}).size() - 1));
        } else {
            field = static_cast<Field::value_type>(in[key].count());
        }
    });
    return options;
}

} // namespace detail

/// Completes the record that train() made with how its target was read and selected. `group` is column_roles::group.
/// `sources` are those that the models learned from; the first is recorded for advice.
inline void record_training_table(model_set<>& models, const task_files& files, const std::string& group,
                                  const read_options& options, std::span<const domain_rows> sources = {}) {
    require(models.runs.has_value() && files.targets.size() == 1, "the models must come from train() on one target");
    if (models.runs) {
        models.runs->path = files.targets[0];
        models.runs->conditions = files.where;
        models.runs->conditions.append_range(files.target_where);
        models.runs->group = group;
        models.runs->reading = detail::save_reading(options);
        if (!sources.empty() && !files.sources.empty()) {
            models.runs->source_path = files.sources[0];
            models.runs->source_conditions = files.where;
            models.runs->source_conditions.append_range(files.source_where);
            models.runs->source_material = sources[0].material.empty() ? "none" : sources[0].material;
        }
    }
}

/// Gives `models` the known rows that advice needs: from the table `runs` if that is not empty, or else from the one
/// that they were fitted on, unless their file held the rows itself. `read(path, options)` returns a table. Returns
/// notes for the user. Throws invalid_data if the training table is gone, or no longer begins with the same runs.
/// `book`, if not null, receives the selected rows, those without results too.
template <std::invocable<const std::string&, const read_options&> Read>
std::vector<diagnostic> read_known_runs(model_set<>& models, const std::string& runs, const read_options& options,
                                        const Read& read, const fit_context& context = {}, table* book = nullptr) {
    if (runs.empty() && !models.runs) {
        return {};
    }
    const run_table_record record = models.runs.value_or(run_table_record());
    const option_ref runs_option{"read_known_runs::runs", "FILE"};
    std::error_code is_absent;
    if (runs.empty()) {
        require<invalid_data>(!record.path.empty(),
                              "the model holds no runs, and was not fitted on a file; give a table of them with ",
                              runs_option);
        require<invalid_data>(std::filesystem::is_regular_file(record.path, is_absent),
                              "the model holds no runs, and its training table ", record.path,
                              " is not there; name it with ", runs_option);
    }
    const bool is_recorded = runs.empty() || std::filesystem::equivalent(runs, record.path, is_absent);
    const table rows = read(runs.empty() ? record.path : runs,
                            is_recorded ? detail::load_reading(state_reader(record.reading), options) : options);
    // Another table may hold the selected rows alone, without the columns that selected them.
    std::vector<std::string> conditions = record.conditions;
    std::erase_if(conditions, [&](const std::string& condition) {
        return !is_recorded && rows.find(condition.substr(0, condition.find_first_of("=!<>"))) == nullptr;
    });
    std::vector<diagnostic> notes;
    const table selected = rows_where(rows, conditions, record.group);
    const bool is_unchanged = attach_runs(models, selected, context, &notes);
    if (book != nullptr) {
        *book = selected;
    }
    require<invalid_data>(is_unchanged || !runs.empty(), record.path,
                          " has changed since the model was fitted on it: the checksum of its first ",
                          format_count(record.row_count, "run"), " differs; fit again, or use it as it is with ",
                          runs_option);
    if (models.runs && (!is_unchanged || models.known_inputs.rows() > record.row_count)) {
        notes.push_back(make_diagnostic(rows.source_name,
                                        ": the model has not learned from all of these runs; fit again to use them."));
    }
    return notes;
}

/// Gives `models` the known inputs that export_model samples around: those of the table `runs`, which needs no outputs,
/// or else as read_known_runs does. A training table that cannot be used gives a note, not an error.
template <std::invocable<const std::string&, const read_options&> Read>
std::vector<diagnostic> read_sample_anchors(model_set<>& models, const std::string& runs, const read_options& options,
                                            const Read& read, const fit_context& context = {}) {
    std::vector<diagnostic> notes;
    if (!runs.empty()) {
        models.known_inputs = gather(read(runs, options), models.inputs, "the model", &notes);
        const std::size_t row_count = models.known_inputs.rows();
        require<invalid_data>(row_count >= 2, runs, " has ", format_count(row_count, "row"), "; at least 2 are needed");
        models.known_outputs = matrix(row_count, models.outputs.size(), missing);
        return notes;
    }
    try {
        return read_known_runs(models, runs, options, read, context);
    } catch (const invalid_data& cause) {
        return {make_diagnostic("Without the training rows, a distilled model may lose more: ", cause, ".")};
    }
}

/// The design problem of `models`, with the finished, failed and pending runs that read_known_runs finds for the same
/// arguments. `notes` receives its notes.
template <std::invocable<const std::string&, const read_options&> Read>
[[nodiscard]] design_problem read_design_problem(model_set<>& models, const std::string& runs,
                                                 const read_options& options, const Read& read,
                                                 std::vector<diagnostic>& notes, const fit_context& context = {}) {
    table book;
    notes.append_range(read_known_runs(models, runs, options, read, context, &book));
    design_problem problem(models, context);
    if (book.rows() > 0) {
        problem.add_unfinished_runs(std::move(book));
    }
    return problem;
}

/// Gives `problem` the source that `models` were fitted with, if they have one. Returns a note for the user, which says
/// so if that table cannot be used.
template <std::invocable<const std::string&, const read_options&> Read>
std::vector<diagnostic> read_recorded_source(design_problem& problem, const model_set<>& models,
                                             const read_options& options, const Read& read,
                                             const fit_context& context = {}) {
    if (!models.runs || models.runs->source_path.empty()) {
        return {};
    }
    const run_table_record& record = *models.runs;
    try {
        const table rows = read(record.source_path, detail::load_reading(state_reader(record.reading), options));
        set_source_runs(problem, rows_where(rows, record.source_conditions, record.group), record.source_material,
                        context);
        return {make_diagnostic("The search also learns from the model's source, ", record.source_path, ".")};
    } catch (const error& cause) {
        return {make_diagnostic("The search does not use the model's source (", cause, "); name it with ",
                                option_ref{"task_files::sources", "FILE"}, ".")};
    }
}

} // namespace boule::inline BOULE_ARCH
