#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/table/log_columns.hpp>
#include <boule/table/table.hpp>
#include <boule/text/local_time.hpp>
#include <boule/text/time_stamp.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Adds a column `time` to a table that has none but has its parts: year, month, day, hour, minute and perhaps second,
/// or the last three alone.
inline void combine_clock_parts(table& rows) {
    constexpr std::array<std::string_view, 6> names{" year yr yyyy jahr ", " month monat ", " day tag ",
                                                    " hour hr hh stunde ", " minute min ",  " second sec ss sekunde "};
    std::array<const column*, 6> parts{};
    for (const column& cells : rows.columns) {
        const std::string name = fold_case(cells.name);
        for (std::size_t k = 0; k < names.size(); ++k) {
            parts[k] = cells.kind == column_kind::number && contains_word(name, names[k]) ? &cells : parts[k];
        }
    }
    const bool has_date = parts[0] != nullptr && parts[1] != nullptr && parts[2] != nullptr;
    if (parts[3] == nullptr || parts[4] == nullptr || (!has_date && parts[5] == nullptr) ||
        rows.find("time") != nullptr || std::ranges::any_of(rows.columns, holds_times_of_day)) {
        return;
    }
    column clock{.name = "time", .kind = column_kind::time, .heading = "time"};
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        std::string text;
        for (std::size_t k = has_date ? 0 : 3; k < parts.size(); ++k) {
            const double value = parts[k] == nullptr ? 0 : parts[k]->values[i];
            text += concat(text.empty() ? "" : std::array{"", "-", "-", " ", ":", ":"}[k], value < 10 ? "0" : "",
                           exact_text(value));
        }
        const std::optional<double> seconds = parse_time_stamp(text, date_order::ymd);
        if (!seconds) {
            return;
        }
        clock.values.push_back(*seconds);
        clock.texts.push_back(std::move(text));
    }
    rows.add(std::move(clock));
    rows.notes.push_back(make_diagnostic(rows.source_name, ": the column time combines the parts of the clock."));
}

/// The seconds in one unit of `part`, if it holds what `clock`, the column before it, leaves out; otherwise 0.
[[nodiscard]] inline double get_fraction_scale(const column& clock, const column& part) {
    const std::string name = normalize_name(part.name);
    const double scale = contains_word(name, " ms msec millis millisecond milliseconds millitm ") ? 1e-3
                         : contains_word(name, " us µs usec microsecond microseconds ")           ? 1e-6
                         : contains_word(name, " sec second seconds ")                            ? 1
                                                                                                  : 0;
    const auto is_multiple = [&clock](double step) {
        return std::ranges::none_of(clock.values, [step](double time) { return std::fmod(time, step) > 0; });
    };
    if (scale == 0 || part.kind != column_kind::number || !is_multiple(1)) {
        return 0;
    }
    const double limit = scale == 1 && is_multiple(60) ? 60 : 1;
    return std::ranges::none_of(part.values, [&](double value) { return value < 0 || value * scale >= limit; }) ? scale
                                                                                                                : 0;
}

/// Applies read_options::time_zone to stamps without an offset. Without it, a log's change of daylight saving is
/// removed, so that the times keep the offset of the first row.
inline void resolve_local_time(table& rows, column& clock, const read_options& options, bool is_log) {
    constexpr option_ref zone_option{"read_options::time_zone"};
    const auto first = std::ranges::find_if(clock.values, [](double time) { return !std::isnan(time); });
    const auto first_row = static_cast<std::size_t>(first - clock.values.begin());
    if (first == clock.values.end() || *first < 10'000 * 3600.0 || has_time_zone(clock.texts[first_row])) {
        return; // a time without a date is below 10,000 hours
    }
    if (!options.time_zone.empty()) {
        convert_to_utc(clock.values, *find_time_zone(options.time_zone, zone_option));
    } else if (const auto change = is_log ? find_daylight_saving_change(clock.values) : std::nullopt) {
        const double local_start = *first;
        convert_to_utc(clock.values, *change->zone);
        std::ranges::transform(clock.values, clock.values.begin(),
                               [offset = local_start - *first](double time) { return time + offset; });
        rows.notes.push_back(make_diagnostic(rows.format_location(change->row, clock.name), ": the step from ",
                                             clock.texts[change->row - 1], " to ", clock.texts[change->row],
                                             " is a change of daylight saving, and is removed; ", zone_option,
                                             " states the zone."));
    }
}

/// Completes each time of day: with the date beside it, the fraction of a second after it, and its zone. The cells'
/// texts stay as written.
inline void complete_clocks(table& rows, const read_options& options, bool is_log) {
    const std::size_t column_count = rows.columns.size();
    combine_clock_parts(rows);
    is_log = is_log || rows.columns.size() > column_count;
    for (std::size_t j = 0; j < rows.columns.size(); ++j) {
        column& clock = rows.columns[j];
        if (!holds_times_of_day(clock)) {
            continue;
        }
        const auto add_column = [&clock](const column& part, double scale) {
            for (std::size_t i = 0; i < clock.values.size(); ++i) {
                clock.values[i] += part.values[i] * scale;
            }
        };
        for (const std::size_t k : {j - 1, j + 1}) {
            if (k < rows.columns.size() && rows.columns[k].kind == column_kind::time &&
                !holds_times_of_day(rows.columns[k]) && (clock.heading.empty() || has_clock_name(clock.name)) &&
                std::ranges::none_of(
                    clock.values, [](double time) { return time > 86400; }) &&
                std::ranges::none_of(rows.columns[k].values, [](double date) { return std::isnan(date); })) {
                add_column(rows.columns[k], 1);
            }
        }
        if (const double scale = j + 1 < rows.columns.size() ? get_fraction_scale(clock, rows.columns[j + 1]) : 0;
            scale > 0) {
            add_column(rows.columns[j + 1], scale);
        }
        resolve_local_time(rows, clock, options, is_log);
    }
}

} // namespace boule::inline BOULE_ARCH::detail
