#pragma once

#include <boule/core/columns.hpp>
#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/core/state.hpp>
#include <boule/table/levels.hpp>
#include <boule/table/table.hpp>
#include <boule/table/unit_matching.hpp>
#include <boule/text/unit_names.hpp>

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An input or output of a model, with the range of its training rows.
struct variable : column_info {
    double low = -infinity;
    double high = infinity;

    variable() = default;
    /// A column of numbers. An empty `column_unit` is not stated.
    variable(std::string column_name, std::string column_unit = {})
        : column_info{std::move(column_name), std::move(column_unit)} {}

    /// A column without cells that has this name and unit.
    [[nodiscard]] column to_column() const { return {.name = name, .unit = unit}; }
    [[nodiscard]] std::string title() const { return to_column().title(); }

    /// False for a missing value.
    [[nodiscard]] bool outside(double value) const { return value < low || value > high; }

    /// With the range of these values.
    [[nodiscard]] variable spanning(vector_view values) const {
        variable ranged = *this;
        ranged.low = ranged.high = missing;
        for (std::size_t i = 0; i < values.size(); ++i) {
            ranged.low = std::fmin(ranged.low, values[i]);
            ranged.high = std::fmax(ranged.high, values[i]);
        }
        return ranged;
    }

    /// `kind` and `categories` are saved only where they differ from their defaults.
    [[nodiscard]] state save() const {
        state saved = state().set("name", name).set("unit", unit).set("low", low).set("high", high);
        if (kind != column_kind::number) {
            saved.set("column_kind", name_of(kind));
        }
        if (!categories.empty()) {
            saved.set("categories", categories);
        }
        return saved;
    }
    [[nodiscard]] static variable load(const state_reader& in) {
        variable loaded{in["name"].text(), in["unit"].text()};
        loaded.low = in["low"].number();
        loaded.high = in["high"].number();
        if (in.has("column_kind")) {
            loaded.kind = enum_named<column_kind>("column_kind", in["column_kind"].text());
        }
        if (in.has("categories")) {
            loaded.categories = in["categories"].texts();
        }
        in.check(!loaded.name.empty() && !(loaded.low > loaded.high), "the name is empty or the range is reversed");
        return loaded;
    }
};

[[nodiscard]] inline std::vector<std::string> names_of(std::span<const variable> variables) {
    std::vector<std::string> names;
    for (const variable& next : variables) {
        names.push_back(next.name);
    }
    return names;
}

/// The table's column for a variable, found by find_matching_column, or null. Throws invalid_data if it states a unit
/// that does not convert to the variable's. `owner` says whose variable it is: "the model", or a file's name.
[[nodiscard]] inline const column* find_variable(const table& rows, const variable& expected, std::string_view owner) {
    const column* found = find_matching_column(rows, expected.to_column());
    if (found != nullptr) {
        static_cast<void>(find_unit_conversion(rows, *found, expected.to_column(), owner));
    }
    return found;
}

/// A column's values. Throws invalid_data, naming the cell, for text or a value whose square overflows.
[[nodiscard]] inline const std::vector<double>& finite_numbers(const table& rows, const column& cells) {
    const std::vector<double>& values = rows.numbers(cells.name);
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::abs(values[i]) > 1e150) {
            fail<invalid_data>(rows.format_location(i, cells.name), ": the value ", values[i],
                               " is too large to compute with; correct it, or give ",
                               option_ref{"read_options::missing", concat(values[i])});
        }
    }
    return values;
}

/// Where a variable stands in a caller's row, and how its value converts to the variable's unit.
struct column_binding {
    std::size_t index = 0;
    unit_conversion convert{};
};

/// The binding of each variable to a column of `rows`. Throws invalid_data if one is absent or its unit does not
/// convert.
[[nodiscard]] inline std::vector<column_binding> bind_columns(const table& rows, std::span<const variable> variables,
                                                              std::string_view owner) {
    std::vector<column_binding> bindings;
    for (const variable& next : variables) {
        const column expected = next.to_column();
        const column& cells = get_matching_column(rows, expected);
        bindings.push_back(
            {static_cast<std::size_t>(&cells - rows.columns.data()),
             next.is_categorical() ? unit_conversion{} : find_unit_conversion(rows, cells, expected, owner)});
    }
    return bindings;
}

/// The variables' columns side by side, in the variables' units. `notes`, if not null, receives what was converted. A
/// categorical column holds the indices of its levels.
[[nodiscard]] inline matrix gather(const table& rows, std::span<const variable> variables, std::string_view owner,
                                   std::vector<diagnostic>* notes = nullptr) {
    matrix values(rows.rows(), variables.size());
    for (std::size_t j = 0; j < variables.size(); ++j) {
        const column expected = variables[j].to_column();
        const column& cells = get_matching_column(rows, expected);
        const bool has_levels = variables[j].is_categorical();
        const unit_conversion convert =
            has_levels ? unit_conversion{} : find_unit_conversion(rows, cells, expected, owner, notes);
        const std::vector<double> numbers =
            has_levels ? encode_levels(cells, variables[j].categories) : finite_numbers(rows, cells);
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            values(i, j) = convert(numbers[i]);
        }
    }
    return values;
}

/// The same for outputs, after resolve_outcomes: the categories of an output are only its words for 0 and 1.
[[nodiscard]] inline matrix gather_outputs(const table& rows, std::vector<variable> outputs, std::string_view owner,
                                           std::vector<diagnostic>* notes = nullptr) {
    for (variable& output : outputs) {
        output.categories.clear();
    }
    return gather(rows, outputs, owner, notes);
}

} // namespace boule::inline BOULE_ARCH
