#pragma once

#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/variable_scope.hpp>
#include <boule/crystal/furnace/hot_zone_simulator.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>
#include <boule/text/units.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Finds the columns of a table that hold a hot zone's settings and outputs.

namespace boule::inline BOULE_ARCH::furnace {

struct column_match {
    std::string column_name{};
    zone_column binding{};
};

namespace detail {

/// The unit that a hot zone fixes for a name; empty where only the name's suffix can tell it.
[[nodiscard]] inline std::string get_fixed_unit(const hot_zone& zone, const std::string& name) {
    const std::optional<std::size_t> input = input_index(name);
    if (input && name.size() > 3) {
        return std::string(input_units[*input].empty() ? "-" : input_units[*input]);
    }
    const auto output = static_cast<std::size_t>(std::ranges::find(output_columns, name) - output_columns.begin());
    return output < output_columns.size() ? std::string(output_units[output])
           : std::ranges::contains(zone.probes, name, &zone_probe::name) || name.ends_with("_temperature_k") ? "K"
                                                                                                             : "";
}

/// A column with a unit, for a name without one, converts to the hot zone's unit of that kind of quantity.
[[nodiscard]] inline std::string infer_unit(const table& rows, const column& cells, const std::string& name) {
    const auto [from, to] = boule::detail::split_both(cells, {.name = name});
    if (from.unit.empty() || !to.unit.empty()) {
        return {};
    }
    for (const char* unit : {"mm", "K", "kg", "kW", "rpm", "mm/min", "W/(m K)", "W/(m2 K)", "-"}) {
        if (conversion_between(from.unit, unit)) {
            return unit;
        }
    }
    fail<invalid_data>(rows.source_name, ", column ", cells.name, ": its unit is ", from.unit,
                       ", but the unit of the parameter ", name, " is unknown; remove the unit with ",
                       option_ref{"read_options::rename"});
}

} // namespace detail

/// The column for each of `names` that the table has, with its conversion to the hot zone's unit. The paper's inputs
/// are also found under their symbols. Throws invalid_data for a unit that does not convert.
[[nodiscard]] inline std::vector<column_match> match_zone_columns(const table& rows, const hot_zone& zone,
                                                                  std::span<const std::string> names,
                                                                  std::vector<diagnostic>* notes = nullptr) {
    const std::array paper_indices = find_inputs(rows.names());
    std::vector<column_match> matches;
    for (const std::string& name : names) {
        column expected{.name = name, .unit = detail::get_fixed_unit(zone, name)};
        const std::optional<std::size_t> input = input_index(name);
        const column* cells = input && paper_indices[*input] != no_column ? &rows.columns[paper_indices[*input]]
                                                                          : find_matching_column(rows, expected);
        // A looser match gives way to a name that the column has exactly.
        if (cells == nullptr || (cells->name != name && std::ranges::contains(names, cells->name))) {
            continue;
        }
        expected.unit = expected.unit.empty() ? detail::infer_unit(rows, *cells, name) : expected.unit;
        const auto [scale, offset] = find_unit_conversion(rows, *cells, expected, "the hot zone", notes);
        require<invalid_data>(!std::ranges::contains(matches, cells->name, &column_match::column_name),
                              rows.source_name, ", column ", cells->name,
                              ": it fits more than one name of the hot zone; call it ", name, " or rename that");
        matches.push_back({cells->name, {name, scale, offset}});
    }
    return matches;
}

/// The hot zone's parameters, then its implicit settings.
[[nodiscard]] inline std::vector<std::string> get_setting_names(const hot_zone& zone) {
    std::vector<std::string> names;
    std::ranges::transform(zone.parameters, std::back_inserter(names), &zone_parameter::name);
    for (const setting& implicit : get_implicit_settings(zone)) {
        if (!std::ranges::contains(names, implicit.name)) {
            names.push_back(implicit.name);
        }
    }
    return names;
}

} // namespace boule::inline BOULE_ARCH::furnace
