#pragma once

#include <boule/core/error.hpp>
#include <boule/io/read_table.hpp>
#include <boule/table/row_filter.hpp>
#include <boule/text/number_format.hpp>
#include <boule/workflow/task.hpp>

#include <concepts>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The files of a task and the rows to take from them. A condition is written as for row_condition: "material=ge".
struct task_files {
    std::vector<std::string> targets{};      ///< Paths.
    std::vector<std::string> sources{};      ///< Paths. A target's file may be named again, with other conditions.
    std::vector<std::string> where{};        ///< Conditions on the rows of every table.
    std::vector<std::string> target_where{}; ///< Further conditions on the targets.
    std::vector<std::string> source_where{}; ///< Further conditions on the sources.
};

struct task_tables {
    std::vector<table> targets{};
    std::vector<table> sources{};
    std::vector<diagnostic> notes{}; ///< How many rows of each file met the conditions.
};

/// The selected rows of each file. `read(path)` returns a table, and is called once for each distinct path. `group` is
/// column_roles::group. Throws invalid_data if no row of a file meets the conditions.
template <std::invocable<const std::string&> Read>
[[nodiscard]] task_tables read_task_tables(const task_files& files, std::string_view group, const Read& read) {
    require(files.source_where.empty() || !files.sources.empty(), option_ref{"task_files::source_where"}, " needs ",
            option_ref{"task_files::sources"});
    task_tables result;
    std::map<std::string, table> cache;
    const auto select = [&](const std::string& path, const std::vector<std::string>& role_conditions) {
        if (!cache.contains(path)) {
            cache.emplace(path, read(path));
        }
        std::vector<std::string> conditions = files.where;
        conditions.insert(conditions.end(), role_conditions.begin(), role_conditions.end());
        table rows = rows_where(cache.at(path), conditions, group);
        if (!conditions.empty()) {
            result.notes.push_back(make_diagnostic(path, ": ", rows.rows(), " of ",
                                                   format_count(cache.at(path).rows(), "row"), " have ",
                                                   join(conditions, " and "), "."));
        }
        if (!role_conditions.empty()) {
            rows.source_name += concat(" [", join(role_conditions), "]");
        }
        return rows;
    };
    for (const std::string& path : files.targets) {
        result.targets.push_back(select(path, files.target_where));
    }
    for (const std::string& path : files.sources) {
        result.sources.push_back(select(path, files.source_where));
    }
    return result;
}

/// Reads `files` with `options`, selects their rows, and makes the task that `roles` and `process` describe. The task's
/// notes begin with those of reading and selecting.
template <class = void>
[[nodiscard]] task read_task(const task_files& files, const column_roles& roles, const read_options& options = {},
                             std::shared_ptr<const process_knowledge> process = make_default_process()) {
    std::vector<diagnostic> reader_notes;
    const task_tables tables = read_task_tables(files, roles.group, [&](const std::string& path) {
        table rows = read_table(path, options);
        reader_notes.insert(reader_notes.end(), rows.notes.begin(), rows.notes.end());
        return rows;
    });
    task result(tables.targets, tables.sources, roles, std::move(process));
    result.prepend_notes(tables.notes);
    result.prepend_notes(reader_notes);
    return result;
}

} // namespace boule::inline BOULE_ARCH
