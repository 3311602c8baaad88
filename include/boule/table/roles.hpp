#pragma once

#include <boule/core/error.hpp>
#include <boule/table/describe.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/levels.hpp>
#include <boule/table/log_columns.hpp>
#include <boule/table/outcomes.hpp>
#include <boule/table/process_knowledge.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What the user says about the columns. Only `outputs` is needed.
struct column_roles {
    std::vector<std::string> outputs{};
    std::vector<std::string> inputs{};  ///< Empty: every other column that describes a row.
    std::vector<std::string> exclude{}; ///< Never inputs.
    std::string group{};                ///< Empty: a run label if there is one. "none": hold out single rows.

    /// The material of each target and source, or one name for all. Empty: as a column called material says.
    std::vector<std::string> target_materials{};
    std::vector<std::string> source_materials{};
    std::vector<std::string> categorical{}; ///< Inputs whose numbers or text name levels, whatever they look like.
};

struct skipped_column {
    std::string name{};
    std::string reason{};
};

struct column_choice {
    std::vector<variable> inputs{};
    std::vector<variable> outputs{};
    std::vector<skipped_column> skipped{};
};

namespace detail {

/// Whether prediction or advice wrote the column, as it does NAME_low and NAME_high beside NAME.
[[nodiscard]] inline bool is_prediction_column(const table& rows, std::string_view name) {
    const std::string_view stem = name.substr(0, name.rfind('_'));
    return name == "support_distance" || name == "outside_range" || name == "success_probability" ||
           ((name.ends_with("_low") || name.ends_with("_high")) && rows.find(stem) != nullptr &&
            rows.find(concat(stem, "_low")) != nullptr && rows.find(concat(stem, "_high")) != nullptr) ||
           (name.ends_with("_probability") && rows.find(stem) != nullptr);
}

/// Why a column is no input by default; empty if it is one.
[[nodiscard]] inline std::string get_skip_reason(const table& rows, const column& cells,
                                                 std::span<const variable> outputs, const process_knowledge& process) {
    if (is_clock(cells)) {
        return "time";
    }
    if (is_id(cells)) {
        return "id";
    }
    if (const std::string_view role = get_bookkeeping_role(cells); !role.empty() && is_logged(rows)) {
        return std::string(role);
    }
    if (std::string reason = process.get_exclusion_reason(cells.name, outputs); !reason.empty()) {
        return reason;
    }
    if (is_prediction_column(rows, cells.name)) {
        return "prediction";
    }
    if (is_outcome_column(cells)) {
        return "outcome";
    }
    if (cells.kind == column_kind::text && cells.fault.empty() && !is_category(rows, cells)) {
        return "text";
    }
    return describe(cells).missing_cells == rows.rows() ? "empty" : is_row_number(rows, cells) ? "row number" : "";
}

/// The column as an input: categorical if it is declared so, or is text that is not meant as numbers.
[[nodiscard]] inline variable describe_input(const table& rows, const column& cells, bool is_declared_categorical) {
    variable input{cells.name, cells.unit};
    if (is_declared_categorical || (cells.kind == column_kind::text && cells.fault.empty())) {
        input.categories = collect_levels(cells);
        require<invalid_data>(input.categories.size() <= max_level_count, rows.source_name, ", column ", cells.name,
                              ": it has ", input.categories.size(), " levels; the limit is ", max_level_count);
    }
    return input.spanning(input.is_categorical() ? encode_levels(cells, input.categories)
                                                 : finite_numbers(rows, cells));
}

} // namespace detail

/// Settles which columns of a table are inputs and outputs. Default inputs come in the order of their names, so that
/// the order of a file's columns changes no result. `process` excludes further columns and supplies units.
[[nodiscard]] inline column_choice choose_columns(const table& rows, const column_roles& roles,
                                                  const process_knowledge& process) {
    const auto look_up = [&rows](const std::vector<std::string>& names) {
        std::vector<const column*> found;
        for (const std::string& name : names) {
            require(std::ranges::count(found, &rows.at(name)) == 0, "the column ", name, " is named twice");
            found.push_back(&rows.at(name));
        }
        return found;
    };
    const std::vector<const column*> outputs = look_up(roles.outputs);
    const std::vector<const column*> excluded = look_up(roles.exclude);
    const std::vector<const column*> named = look_up(roles.inputs);
    const std::vector<const column*> categorical = look_up(roles.categorical);
    const column* group = roles.group.empty() ? nullptr : rows.find(roles.group);

    column_choice choice;
    for (const column* cells : outputs) {
        choice.outputs.emplace_back(cells->name,
                                    cells->unit.empty() ? process.get_output_unit(rows, cells->name) : cells->unit);
    }
    std::vector<const column*> inputs = named;
    for (const column& cells : rows.columns) {
        const bool is_named = std::ranges::count(named, &cells) > 0;
        const bool is_declared = std::ranges::contains(categorical, &cells);
        if (std::ranges::count(outputs, &cells) > 0) {
            require(!is_named && !is_declared, cells.name, " cannot be both an input and an output");
            continue;
        }
        const std::string reason = std::ranges::count(excluded, &cells) > 0 ? "excluded"
                                   : is_named                               ? ""
                                   : !named.empty()                         ? "not among the inputs given"
                                   : is_declared                            ? ""
                                   : &cells == group ? "group"
                                                     : detail::get_skip_reason(rows, cells, choice.outputs, process);
        if (!reason.empty()) {
            choice.skipped.push_back({cells.name, reason});
            std::erase(inputs, &cells);
        } else if (!is_named) {
            inputs.push_back(&cells);
        }
    }
    // What counts up by one is a sweep after all, if there is nothing else.
    const auto counter = std::ranges::find(choice.skipped, "row number", &skipped_column::reason);
    if (inputs.empty() && counter != choice.skipped.end()) {
        inputs.push_back(&rows.at(counter->name));
        choice.skipped.erase(counter);
    }
    require<invalid_data>(!inputs.empty(), rows.source_name, ": no column is left as an input; name some with ",
                          option_ref{"column_roles::inputs"});
    if (named.empty()) {
        std::ranges::sort(inputs, name_precedes, &column::name);
    }
    for (const column* cells : inputs) {
        choice.inputs.push_back(detail::describe_input(rows, *cells, std::ranges::contains(categorical, cells)));
    }
    for (variable& output : choice.outputs) {
        output = output.spanning(finite_numbers(rows, rows.at(output.name)));
        output.categories = get_yes_no_labels(rows.at(output.name));
    }
    return choice;
}

} // namespace boule::inline BOULE_ARCH
