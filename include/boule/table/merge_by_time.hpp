#pragma once

#include <boule/core/error.hpp>
#include <boule/table/limits.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Merges tables whose first column is a clock into one with a row for each time, in rising order. A number stands
/// only at its own time and is missing elsewhere; text carries on until it changes. A time that a table repeats gets a
/// row for each repeat. The clock is named as in the first table. No time may be missing, and `parts` is not empty.
[[nodiscard]] inline table merge_by_time(std::span<const table> parts, std::string source_name) {
    using row_key = std::pair<double, std::size_t>; // the time, and how often the part had it before
    std::vector<std::vector<row_key>> part_keys;
    std::vector<row_key> keys;
    std::size_t column_count = 1;
    for (const table& part : parts) {
        std::map<double, std::size_t> repeat_counts;
        part_keys.emplace_back();
        for (const double time : part.columns[0].values) {
            keys.push_back(part_keys.back().emplace_back(time, repeat_counts[time]++));
        }
        column_count += part.columns.size() - 1;
    }
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    require<invalid_data>(column_count <= limits::table_columns && keys.size() * column_count <= limits::table_cells,
                          source_name, ": its ", column_count, " channels at ", keys.size(),
                          " times exceed the limit of ", limits::table_columns, " columns or ", limits::table_cells,
                          " cells");

    const column& clock = parts[0].columns[0];
    table merged{.source_name = std::move(source_name)};
    merged.add({clock.name, clock.unit, clock.kind, std::vector<double>(keys.size()),
                std::vector<std::string>(clock.texts.empty() ? 0 : keys.size()), clock.heading});
    merged.lines.resize(parts[0].lines.empty() ? 0 : keys.size());
    for (std::size_t p = 0; p < parts.size(); ++p) {
        const table& part = parts[p];
        const std::size_t absent = part.rows();
        std::vector<std::size_t> source_rows(keys.size(), absent);
        for (std::size_t i = 0; i < part.rows(); ++i) {
            const auto row = static_cast<std::size_t>(std::ranges::lower_bound(keys, part_keys[p][i]) - keys.begin());
            source_rows[row] = i;
            merged.columns[0].values[row] = keys[row].first;
            if (!clock.texts.empty()) {
                merged.columns[0].texts[row] = part.columns[0].text(i);
            }
            if (!merged.lines.empty() && !part.lines.empty() && merged.lines[row] == 0) {
                merged.lines[row] = part.lines[i];
            }
        }
        for (const column& from : std::span(part.columns).subspan(1)) {
            column spread{
                .name = from.name, .unit = from.unit, .kind = from.kind, .heading = from.heading, .fault = from.fault};
            for (const std::size_t i : source_rows) {
                if (from.kind != column_kind::text) {
                    spread.values.push_back(i == absent ? missing : from.values[i]);
                } else {
                    spread.texts.push_back(i != absent            ? from.texts[i]
                                           : spread.texts.empty() ? ""
                                                                  : spread.texts.back());
                }
            }
            merged.add(std::move(spread));
        }
    }
    return merged;
}

} // namespace boule::inline BOULE_ARCH
