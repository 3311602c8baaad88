#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/detail/layout.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/table/log_columns.hpp>
#include <boule/table/table.hpp>
#include <boule/text/unit_names.hpp>
#include <boule/text/unit_suffix.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The name and unit of a heading, as in `speed (mm/h)`. In a log, also `Temp, °F (S/N: 1)` and `101 <Temp> (C)`.
[[nodiscard]] inline named_unit split_heading(std::string_view heading, bool is_log) {
    named_unit parts = split_unit(heading);
    if (parts.name.empty()) {
        return {heading};
    }
    if (!is_log) {
        return parts;
    }
    parts.unit = parts.unit.contains(':') ? std::string_view() : parts.unit;
    const std::size_t comma = parts.name.rfind(", ");
    if (comma != std::string_view::npos && comma > 0 && parts.unit.empty() &&
        looks_like_unit(parts.name.substr(comma + 2))) {
        parts = {parts.name.substr(0, comma), parts.name.substr(comma + 2)};
    }
    const std::size_t open = parts.name.find('<');
    if (open != std::string_view::npos && parts.name.ends_with('>') && open + 2 < parts.name.size()) {
        parts.name = parts.name.substr(open + 1, parts.name.size() - open - 2);
    }
    return parts;
}

/// The cell of the best qualifier above column `index`. With `is_merged`, a cell also covers the empty ones after it.
[[nodiscard]] inline std::string find_qualifier(const layout& shape, std::size_t index, bool is_merged) {
    for (const record& row : shape.qualifiers) {
        std::size_t j = index;
        while (is_merged && j > 0 && row.get_cell(j).empty()) {
            --j;
        }
        if (!row.get_cell(j).empty() && (j > 0 || !shape.has_channel_rows)) {
            return unescaped(row.fields[j]);
        }
    }
    return {};
}

/// Each column's heading as written. A repeated one gets its qualifier in front: `heater top`, `crystal top`.
[[nodiscard]] inline std::vector<std::string> collect_headings(const layout& shape, const read_options& options) {
    std::vector<std::string> headings = options.names;
    std::map<std::string, std::size_t> use_counts;
    for (std::size_t j = headings.size(); j < shape.width; ++j) {
        const std::string written = shape.names ? unescaped(shape.names->fields[j]) : "";
        ++use_counts[headings.emplace_back(written.empty() && shape.has_channel_rows ? find_qualifier(shape, j, false)
                                                                                     : written)];
    }
    for (std::size_t j = options.names.size(); j < shape.width; ++j) {
        if (!headings[j].empty() && use_counts[headings[j]] > 1 && !has_clock_name(headings[j])) {
            const std::string qualifier = find_qualifier(shape, j, false);
            headings[j] =
                trimmed(concat(qualifier.empty() ? find_qualifier(shape, j, true) : qualifier, " ", headings[j]));
        }
    }
    return headings;
}

/// The unit that the row of units gives column `index`; empty for a label, and for codes of the clock and the counter.
[[nodiscard]] inline std::string get_row_unit(const layout& shape, std::size_t index) {
    if (!shape.units || index >= shape.units->fields.size() ||
        (index == 0 && log_header::has_unit_label(*shape.units))) {
        return {};
    }
    const std::string unit = excerpt(bare_unit(unescaped(shape.units->fields[index])));
    return shape.is_log && contains_word(fold_case(unit), " ts rn no. time date ") ? std::string() : unit;
}

/// Sets the empty columns of `result`, with the names and units that the layout's rows give. A column without a name
/// has no heading.
inline void name_columns(table& result, const layout& shape, const read_options& options) {
    const std::size_t name_count = options.names.size();
    require<invalid_data>(name_count == 0 || (name_count >= shape.least_width && name_count <= shape.width),
                          result.source_name, ": ", option_ref{"read_options::names"}, " gives ",
                          format_count(name_count, "name"), " for ", format_count(shape.least_width, "column"));
    std::vector<column>& columns = result.columns;
    std::map<std::string, std::size_t> use_counts;
    for (const std::string& heading : collect_headings(shape, options)) {
        const std::string row_unit = get_row_unit(shape, columns.size());
        column& next = columns.emplace_back(column{.heading = excerpt(heading, heading.size())});
        const named_unit parts = split_heading(next.heading, shape.is_log);
        const bool prefers_row =
            parts.unit.empty() || (shape.is_log && !row_unit.empty() && !looks_like_unit(parts.unit));
        next.name = parts.name;
        next.unit = prefers_row ? row_unit : std::string(parts.unit);
        next.unit = means_missing(next.unit) || next.unit == "1" ? "" : next.unit;
        ++use_counts[next.name];
    }

    // Where names alone do not differ, their units stay part of them: rate (g/mm) and rate (g/s).
    std::map<std::string, std::size_t> indices;
    std::map<std::string, std::size_t> repeat_counts;
    for (std::size_t j = 0; j < columns.size(); ++j) {
        column& next = columns[j];
        const bool is_time = has_clock_name(next.name);
        if (next.heading.empty()) {
            const std::string default_name = j == 0 && shape.names ? "index" : concat("column", j + 1);
            next.name = use_counts.contains(default_name) ? concat("unnamed", j + 1) : default_name;
        } else if (use_counts[next.name] > 1 && !(is_time && next.heading == columns[0].heading)) {
            next.name = next.name == next.heading ? next.title() : next.heading;
        }
        // A logger's export repeats names that its user cannot change.
        const bool is_export = shape.preamble + shape.header_row_count > 0 || is_time || has_flag_name(next.name);
        if (const std::size_t number = ++repeat_counts[next.name]; number > 1 && shape.is_log && is_export) {
            const std::string name = concat(split_unit(next.name).name, "_", number);
            if (!is_time) {
                result.notes.push_back(make_diagnostic(result.source_name, ": column ", j + 1, " repeats the name ",
                                                       next.name, ", and is called ", name, "."));
            }
            next.heading = next.name = name;
        }
        const auto [first, is_new] = indices.emplace(next.name, j);
        require<invalid_data>(is_new, result.source_name, ", line ", shape.names ? shape.names->line : shape.body_line,
                              ": columns ", first->second + 1, " and ", j + 1, " have the duplicate name ", next.name,
                              "; change one in the file, or name all the columns with ",
                              option_ref{"read_options::names"});
    }
}

/// Applies read_options::rename to the columns from index `first` on. All old names are looked up first, so two columns
/// can exchange their names. A column keeps its unit, also that of a suffix (`mass_kg=weight`), unless NEW states one
/// or only the suffix changes.
inline void rename_columns(table& rows, const read_options& options, std::size_t first = 0) {
    std::map<std::size_t, std::string_view> headings;
    for (const std::string_view entry : options.rename) {
        const std::size_t sign = entry.rfind('=');
        require(sign != std::string_view::npos && sign > 0 && !split_unit(entry.substr(sign + 1)).name.empty(),
                option_ref{"read_options::rename"}, " is \"", entry, "\"; expected OLD=NEW");
        if (const column* found = rows.find(entry.substr(0, sign)); found != nullptr && found >= &rows.columns[first]) {
            headings[static_cast<std::size_t>(found - rows.columns.data())] = trimmed(entry.substr(sign + 1));
        }
    }
    for (const auto& [index, heading] : headings) {
        column& renamed = rows.columns[index];
        const named_unit parts = split_unit(heading);
        if (const suffixed_name previous = split_unit_suffix(renamed.name);
            renamed.unit.empty() &&
            normalize_name(previous.name) != normalize_name(split_unit_suffix(parts.name, previous.unit).name)) {
            renamed.unit = previous.unit;
        }
        renamed.heading = heading;
        renamed.name = parts.name;
        renamed.unit = parts.unit.empty() ? renamed.unit : std::string(parts.unit);
    }
    // `NEW=NEW (unit)` corrects the unit of a column that another entry has named NEW.
    for (const std::string_view entry : options.rename) {
        const std::size_t sign = entry.rfind('=');
        const named_unit parts = split_unit(entry.substr(sign + 1));
        for (const auto& renamed : headings) {
            if (column& cells = rows.columns[renamed.first];
                cells.name == parts.name && entry.substr(0, sign) == parts.name && !parts.unit.empty()) {
                cells.unit = parts.unit;
            }
        }
    }
    for (const auto& entry : headings) {
        const std::string& name = rows.columns[entry.first].name;
        require<invalid_data>(std::ranges::count(rows.columns, name, &column::name) == 1, rows.source_name, ": ",
                              option_ref{"read_options::rename"}, " gives two columns the name ", name,
                              "; rename the other one too");
    }
}

} // namespace boule::inline BOULE_ARCH::detail
