#pragma once

#include <boule/core/error.hpp>
#include <boule/table/detail/name_words.hpp>
#include <boule/table/table.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/unit_names.hpp>
#include <boule/text/unit_suffix.hpp>
#include <boule/text/units.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The name without its unit suffix, and the stated unit or else the suffix's. `other_unit` is as for
/// split_unit_suffix.
[[nodiscard]] inline suffixed_name split_name_and_unit(std::string_view name, std::string_view unit,
                                                       std::string_view other_unit) {
    return unit.empty() ? split_unit_suffix(name, other_unit) : suffixed_name{name, std::string(unit)};
}

/// split_name_and_unit of `cells` and of `expected`. Each one's unit decides whether the other ends in a unit.
[[nodiscard]] inline std::pair<suffixed_name, suffixed_name> split_both(const column& cells, const column& expected) {
    const std::string expected_unit = split_name_and_unit(expected.name, expected.unit, {}).unit;
    suffixed_name first = split_name_and_unit(cells.name, cells.unit, expected_unit);
    suffixed_name second = split_name_and_unit(expected.name, expected.unit, first.unit);
    // `temp_C` and `temp_K` end in units, although neither suffix counts as one alone.
    if (first.unit.empty() && second.unit.empty() && cells.name != expected.name) {
        const std::string_view unit = has_numbered_word(expected.name, " temp temperature ") ? "K"
                                      : has_numbered_word(expected.name, " time duration ")  ? "s"
                                                                                             : "";
        suffixed_name from = split_unit_suffix(cells.name, unit);
        suffixed_name to = split_unit_suffix(expected.name, unit);
        if (!from.unit.empty() && !to.unit.empty() && normalize_name(from.name) == normalize_name(to.name)) {
            return {std::move(from), std::move(to)};
        }
    }
    return {std::move(first), std::move(second)};
}

/// A temperature difference converts without an offset: a superheat of 10 K is 10 °C.
[[nodiscard]] inline bool has_difference_name(std::string_view name) {
    return name.contains("Δ") || name.contains("∆") || name.starts_with("dT") || name.contains("_dT") ||
           name.contains(" dT") ||
           has_numbered_word(name, " delta deltat dt diff difference superheat superheating overheat overheating "
                                   "undercooling supercooling subcooling rise drop offset increment step amplitude "
                                   "deviation error fluctuation ");
}

} // namespace detail

/// The column with the name of `expected`, or null. Failing table::find, it is the one column whose name differs only
/// in a unit suffix that converts: `weight_kg` for `weight_g` or for `weight (g)`.
[[nodiscard]] inline const column* find_matching_column(const table& rows, const column& expected) {
    for (const std::string& name : {expected.title(), expected.name}) {
        if (const column* found = rows.find(name)) {
            return found;
        }
    }
    std::vector<const column*> matches;
    for (const column& cells : rows.columns) {
        const auto [from, to] = detail::split_both(cells, expected);
        if (normalize_name(from.name) == normalize_name(to.name) &&
            (from.unit.empty() || to.unit.empty() || conversion_between(from.unit, to.unit))) {
            matches.push_back(&cells);
        }
    }
    return matches.size() == 1 ? matches.front() : nullptr;
}

/// How the values of `cells`, a column of `rows`, convert to the unit of `expected`. Throws invalid_data if both state
/// a unit and they do not convert. `owner` says whose column `expected` is: "the model", or a file's name. `notes`, if
/// not null, receives what is converted, once.
[[nodiscard]] inline unit_conversion find_unit_conversion(const table& rows, const column& cells,
                                                          const column& expected, std::string_view owner,
                                                          std::vector<diagnostic>* notes = nullptr) {
    const auto [from, to] = detail::split_both(cells, expected);
    std::optional<unit_conversion> conversion;
    std::string note;
    if (units_conflict(from.unit, to.unit)) {
        conversion = conversion_between(from.unit, to.unit);
        require<invalid_data>(conversion || cells.unit.empty() || expected.unit.empty(), rows.source_name, ", column ",
                              cells.name, ": its unit is ", from.unit, ", which cannot be converted to ", to.unit,
                              " of ", owner, "; convert the column, or correct its unit with ",
                              option_ref{"read_options::rename", concat('"', cells.name, "=", expected.title(), '"')});
    }
    if (conversion) {
        conversion->offset = detail::has_difference_name(expected.name) ? 0 : conversion->offset;
        note = concat(rows.source_name, ": converted ", cells.name, " from ", from.unit, " to ", to.unit, ".");
    } else if (from.unit.empty() != to.unit.empty() && (from.name != cells.name) != (to.name != expected.name) &&
               normalize_name(from.name) == normalize_name(to.name)) {
        note = concat(rows.source_name, ": ", cells.name, " is taken as ", expected.name, " of ", owner,
                      " without conversion, as only one of them has a unit.");
    }
    if (notes != nullptr && !note.empty() && !std::ranges::contains(*notes, diagnostic(note))) {
        notes->emplace_back(note);
    }
    return conversion.value_or(unit_conversion{});
}

/// As find_matching_column, but throws invalid_data, listing the columns, if there is none.
[[nodiscard]] inline const column& get_matching_column(const table& rows, const column& expected) {
    const column* found = find_matching_column(rows, expected);
    if (found == nullptr) {
        fail<invalid_data>(rows.source_name, ": no column is called ", expected.name, "; the columns are ",
                           excerpt(join(rows.names()), 600), "; if it has another name, give ",
                           option_ref{"read_options::rename", concat("OLD=", expected.name)});
    }
    return *found;
}

} // namespace boule::inline BOULE_ARCH
