#pragma once

#include <boule/table/detail/name_words.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/table.hpp>
#include <boule/text/unit_names.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Whether the heading names a clock that is finer than days: `Time`, `Date&Time`, `t_stamp`, `X_Value`.
[[nodiscard]] inline bool has_clock_name(std::string_view heading) {
    std::string name(split_unit(heading.substr(0, heading.find(','))).name);
    std::ranges::replace_if(name, [](char c) { return c == '/' || c == '&'; }, ' ');
    const std::string key = normalize_name(name);
    return key == "xvalue" || key == "tstamp" || key == "timestring" ||
           consists_of_words(
               name, " time timestamp datetime elapsed zeit uhrzeit zeitstempel 时间 時間 ",
               " date datum 日付 stamp clock abs rel relative utc local unix epoch s sec seconds ms min h ");
}

[[nodiscard]] inline bool has_flag_name(std::string_view name) {
    return has_numbered_word(name, " alarm alarms alm alarmout alarmpulse alarmlp status flag flags quality validity "
                                   "valid dataintegrity questionable substituted annotated marker warning fault ");
}

[[nodiscard]] inline bool holds_integers(const column& cells) {
    return cells.kind == column_kind::number &&
           std::ranges::none_of(cells.values, [](double value) { return value - std::floor(value) > 0; });
}

/// Whether the column holds time stamps with a time of day.
[[nodiscard]] inline bool holds_times_of_day(const column& cells) {
    return cells.kind == column_kind::time &&
           std::ranges::any_of(cells.texts, [](const std::string& text) { return text.contains(':'); });
}

} // namespace detail

/// Whether the column is named as a part of a log's clock, such as `Year`, `DOY` or `ms`.
[[nodiscard]] inline bool is_clock_part(const column& cells) {
    return detail::has_clock_name(cells.name) ||
           detail::consists_of_words(cells.name,
                                     " year yr yyyy month day doy julian weekday hour hours hr hh hhmm minute minutes "
                                     "second seconds sec ss ms msec millis millisecond milliseconds millitm us µs "
                                     "microsecond microseconds uptime runtime jahr monat stunde sekunde ",
                                     " of the time utc local ");
}

/// Whether the column counts a log's rows: its integers rise in 9 of 10 steps, by 1 or, if it is named as a counter, by
/// any amount. It may start anywhere and wrap. A column with a unit, or named as a measurement, is not one.
[[nodiscard]] inline bool is_counter(const column& cells) {
    if (!detail::holds_integers(cells) || !cells.unit.empty() ||
        detail::has_numbered_word(cells.name, " length len position pos travel height weight mass encoder temperature "
                                              "temp power setpoint sp ")) {
        return false;
    }
    const bool has_counter_name = detail::consists_of_words(
        cells.name,
        " record rec recnbr recno rn scan sweep sample sequence seq counter frame tick ticks heartbeat watchdog ",
        " no nr num number id count index plc ");
    std::size_t step_count = 0;
    std::size_t rise_count = 0;
    double previous = missing;
    for (const double value : cells.values) {
        step_count += std::isnan(value - previous) ? 0 : 1;
        rise_count += value - previous == 1 || (has_counter_name && value > previous) ? 1 : 0;
        previous = std::isnan(value) ? previous : value;
    }
    return step_count >= (has_counter_name ? 1 : 10) && 10 * rise_count >= 9 * step_count;
}

/// Why a column of a log is no measurement: "time", "counter" or "flag". Empty if it may be one.
[[nodiscard]] inline std::string_view get_bookkeeping_role(const column& cells) {
    return is_clock_part(cells)                                                 ? "time"
           : is_counter(cells)                                                  ? "counter"
           : detail::has_flag_name(cells.name) && detail::holds_integers(cells) ? "flag"
                                                                                : "";
}

/// Whether the table is a logger's: it has a clock that advances by under an hour at 8 of 10 rows.
[[nodiscard]] inline bool is_logged(const table& rows) {
    return std::ranges::any_of(rows.columns, [](const column& cells) {
        const bool is_clock_column = cells.kind == column_kind::time || detail::has_clock_name(cells.name);
        std::size_t short_step_count = 0;
        for (std::size_t i = 1; is_clock_column && i < cells.values.size(); ++i) {
            const double step = cells.values[i] - cells.values[i - 1];
            short_step_count += step > 0 && step < 3600 ? 1 : 0;
        }
        return is_clock_column && 10 * short_step_count > 8 * cells.values.size();
    });
}

} // namespace boule::inline BOULE_ARCH
