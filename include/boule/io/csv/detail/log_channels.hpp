#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/detail/headings.hpp>
#include <boule/io/csv/detail/tag_columns.hpp>
#include <boule/io/csv/detail/typing.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/table/log_columns.hpp>
#include <boule/table/merge_by_time.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Replaces the cells of `rows` by `parts` merged by time.
inline void replace_by_merged(table& rows, const std::vector<table>& parts) {
    table merged = merge_by_time(parts, rows.source_name);
    rows.columns = std::move(merged.columns);
    rows.lines = std::move(merged.lines);
}

/// Whether 8 of 10 changes of `cells` have one sign. Those of a clock do; those of a run book's durations do not.
[[nodiscard]] inline bool is_mostly_monotonic(const column& cells) {
    std::size_t rise_count = 0;
    std::size_t fall_count = 0;
    for (std::size_t i = 1; i < cells.values.size(); ++i) {
        rise_count += cells.values[i] > cells.values[i - 1] ? 1 : 0;
        fall_count += cells.values[i] < cells.values[i - 1] ? 1 : 0;
    }
    return 10 * std::max(rise_count, fall_count) >= 8 * (rise_count + fall_count);
}

/// Whether `cells` is named as the clock of `channel`. Unless that is named as the values, the clock must also step as
/// a logger's: a run book's `start time` and `start weight` are no channel.
[[nodiscard]] inline bool is_channel_clock(const column& cells, const column& channel) {
    const std::string name = normalize_name(cells.name);
    if (cells.kind != column_kind::time || name.size() <= 4 || !name.ends_with("time")) {
        return false;
    }
    const std::string prefix = name.substr(0, name.size() - 4);
    const std::string channel_name = normalize_name(channel.name);
    return channel_name.starts_with(prefix) &&
           (channel_name == prefix || channel_name.starts_with(prefix + "val") || is_logged(table{.columns = {cells}}));
}

/// Gives a log with a time column for each channel one clock. Such columns repeat one name, or are named after the
/// channel that follows them: `T1 Time`, `T1 Value`.
inline void merge_channel_clocks(table& rows) {
    std::vector<std::size_t> starts;
    for (std::size_t j = 0; j + 1 < rows.columns.size(); ++j) {
        const column& cells = rows.columns[j];
        const bool is_repeated = has_clock_name(cells.name.substr(0, cells.name.find_last_not_of("_0123456789") + 1)) &&
                                 (starts.empty() || cells.name.starts_with(rows.columns[starts[0]].name + "_"));
        if ((is_repeated || is_channel_clock(cells, rows.columns[j + 1])) && cells.kind != column_kind::text &&
            rows.columns[j + 1].kind != column_kind::time &&
            (starts.empty() || (j > starts.back() + 1 && cells.kind == rows.columns[starts[0]].kind))) {
            starts.push_back(j);
        }
    }
    if (starts.size() < 2) {
        return;
    }
    std::vector<table> parts;
    const bool are_equal = std::ranges::all_of(
        starts, [&](std::size_t j) { return rows.columns[j].values == rows.columns[starts[0]].values; });
    if (!are_equal &&
        !std::ranges::all_of(starts, [&](std::size_t j) { return is_mostly_monotonic(rows.columns[j]); })) {
        return;
    }
    for (std::size_t s = starts.size(); s-- > (are_equal ? 1 : 0);) {
        const auto first = rows.columns.begin() + static_cast<std::ptrdiff_t>(starts[s]);
        if (are_equal) {
            rows.columns.erase(first);
            continue;
        }
        table part{.columns = {first, rows.columns.end()}, .lines = rows.lines};
        rows.columns.erase(first, rows.columns.end());
        if (s == 0) {
            part.columns.insert(part.columns.end(), rows.columns.begin(), rows.columns.end());
        }
        std::vector<std::size_t> timed_rows;
        for (std::size_t i = 0; i < part.rows(); ++i) {
            if (!part.columns[0].is_missing(i)) {
                timed_rows.push_back(i);
            }
        }
        parts.insert(parts.begin(), select_rows(part, timed_rows));
    }
    if (!are_equal) {
        replace_by_merged(rows, parts);
    }
    rows.notes.push_back(
        make_diagnostic(rows.source_name, ": its ", starts.size(), " time columns are merged into one."));
}

/// The clock and the readings of one tag, which stand in `indices` of `rows`. Text is typed anew, tag by tag.
[[nodiscard]] inline table extract_tag(const table& rows, const tag_columns& roles, std::string_view name,
                                       const std::vector<std::size_t>& indices, const std::vector<bool>& is_bad,
                                       const read_options& options) {
    const column& values = **std::ranges::max_element(roles.values, {}, [&](const column* cells) {
        return std::ranges::count_if(indices, [cells](std::size_t i) { return !cells->is_missing(i); });
    });
    const std::string heading = excerpt(name, SIZE_MAX);
    const named_unit parts = split_unit(heading);
    const bool has_unit = !parts.name.empty() && looks_like_unit(parts.unit);
    table part{.source_name = rows.source_name};
    part.columns = {{.name = roles.clock->name,
                     .unit = roles.clock->unit,
                     .kind = roles.clock->kind,
                     .heading = roles.clock->heading},
                    {.name = has_unit ? std::string(parts.name) : heading,
                     .unit = has_unit ? std::string(parts.unit) : values.unit,
                     .heading = heading}};
    column& channel = part.columns[1];
    std::vector<std::string_view> fields;
    for (const std::size_t i : indices) {
        part.lines.push_back(rows.lines[i]);
        part.columns[0].values.push_back(roles.clock->values[i]);
        if (!roles.clock->texts.empty()) {
            part.columns[0].texts.push_back(roles.clock->texts[i]);
        }
        if (values.kind == column_kind::text) {
            fields.push_back(is_bad[i] ? std::string_view() : values.texts[i]);
        } else {
            channel.values.push_back(is_bad[i] ? missing : values.values[i]);
        }
        if (const std::string unit = roles.unit == nullptr ? "" : roles.unit->text(i); !means_missing(unit)) {
            require<invalid_data>(!units_conflict(channel.unit, unit), rows.format_location(i, roles.unit->name), ": ",
                                  heading, " is in ", unit, " here and in ", channel.unit, " above");
            channel.unit = unit;
        }
    }
    if (!fields.empty()) {
        const mark_evidence evidence = mark_evidence::of(fields);
        column_typer(part, channel, fields, options, true).decide(evidence, evidence, false);
    }
    return part;
}

/// Replaces `times` by their ranks in the order of lot, then time, so that lots whose clocks overlap share no row when
/// they are merged. Lots are in the order of their first times. Returns the time of each rank.
[[nodiscard]] inline std::vector<double> replace_times_by_ranks(std::vector<double>& times, const column& lots) {
    using lot_start = std::pair<double, std::size_t>; // the earliest time, and the first row
    std::map<std::string, lot_start> starts;
    for (std::size_t i = 0; i < times.size(); ++i) {
        lot_start& start = starts.try_emplace(lots.text(i), times[i], i).first->second;
        start.first = std::min(start.first, times[i]);
    }
    std::map<std::pair<lot_start, double>, std::vector<std::size_t>> rows_by_key;
    for (std::size_t i = 0; i < times.size(); ++i) {
        rows_by_key[{starts.at(lots.text(i)), times[i]}].push_back(i);
    }
    std::vector<double> times_by_rank;
    for (const auto& [key, indices] : rows_by_key) {
        for (const std::size_t i : indices) {
            times[i] = static_cast<double>(times_by_rank.size());
        }
        times_by_rank.push_back(key.second);
    }
    return times_by_rank;
}

/// Turns a historian's export into a column for each tag, unless read_options::text names its column of tags.
inline void pivot_tags(table& rows, const read_options& options) {
    std::optional<tag_columns> roles = tag_columns::find_in(rows);
    if (!roles ||
        std::ranges::any_of(options.text, [&](const std::string& name) { return rows.find(name) == roles->tag; })) {
        return;
    }
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        if (roles->clock->is_missing(i) || roles->tag->is_missing(i)) {
            return;
        }
    }
    const std::vector<std::string> names = roles->get_channel_names();
    std::map<std::string, std::size_t> tag_indices;
    std::vector<std::vector<std::size_t>> tag_rows;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        const std::size_t index = tag_indices.emplace(fold_case(names[i]), tag_rows.size()).first->second;
        tag_rows.resize(tag_indices.size());
        tag_rows[index].push_back(i);
    }
    const auto has_ordered_times = [&](const std::vector<std::size_t>& indices) {
        column times;
        for (const std::size_t i : indices) {
            times.values.push_back(roles->clock->values[i]);
        }
        return times.values[0] > 1e8 || is_mostly_monotonic(times);
    };
    // Numbers in no order are a run book's durations, unless they are large enough to count from an epoch.
    if (2 * tag_rows.size() > rows.rows() || (roles->clock->kind == column_kind::number && roles->lot == nullptr &&
                                              !std::ranges::all_of(tag_rows, has_ordered_times))) {
        return;
    }
    column ranked_clock;
    std::vector<double> times_by_rank;
    if (roles->lot != nullptr) {
        ranked_clock = *roles->clock;
        times_by_rank = replace_times_by_ranks(ranked_clock.values, *roles->lot);
        roles->clock = &ranked_clock;
    }
    for (const column* values : roles->values) { // the notes on typing all tags together no longer apply
        std::erase_if(rows.notes, [&](const diagnostic& note) {
            return values->kind == column_kind::text && note.text().contains(concat(", column ", values->name, ": "));
        });
    }
    const std::vector<bool> is_bad = roles->find_bad_rows();
    std::vector<table> parts;
    for (const std::vector<std::size_t>& indices : tag_rows) {
        parts.push_back(extract_tag(rows, *roles, names[indices[0]], indices, is_bad, options));
        rows.notes.insert(rows.notes.end(), parts.back().notes.begin(), parts.back().notes.end());
    }
    if (roles->lot != nullptr) {
        table& lots = parts.emplace_back(
            table{.columns = {{.kind = roles->clock->kind}, {.name = roles->lot->name, .kind = column_kind::text}}});
        std::set<std::pair<std::string, double>> seen;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            if (seen.emplace(roles->lot->text(i), roles->clock->values[i]).second) {
                lots.columns[0].values.push_back(roles->clock->values[i]);
                lots.columns[0].texts.push_back(roles->clock->text(i));
                lots.columns[1].texts.push_back(roles->lot->text(i));
            }
        }
    }
    const auto bad_count = static_cast<std::size_t>(std::ranges::count(is_bad, true));
    rows.notes.push_back(make_diagnostic(
        rows.source_name, ": a row is one reading, so the ", format_count(tag_rows.size(), "tag"), " in ",
        roles->tag->name, " become the columns",
        bad_count > 0 ? concat(", and ", format_count(bad_count, "reading"), " of bad ", roles->quality->name,
                               " count as missing")
                      : "",
        "; ", option_ref{"read_options::text", roles->tag->name}, " keeps the rows and columns as they are."));
    replace_by_merged(rows, parts);
    if (!times_by_rank.empty()) {
        for (double& time : rows.columns[0].values) {
            time = times_by_rank[static_cast<std::size_t>(time)];
        }
    }
    rename_columns(rows, options, 1);
}

} // namespace boule::inline BOULE_ARCH::detail
