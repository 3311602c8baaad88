#pragma once

#include <boule/core/error.hpp>
#include <boule/io/lots/roles.hpp>
#include <boule/table/log_columns.hpp>
#include <boule/table/table.hpp>
#include <boule/text/units.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// As is_clock, and also a name such as `process time` or `t` if its values rise and never fall.
[[nodiscard]] inline bool tells_time(const column& cells) {
    const bool perhaps =
        contains_keyword(cells.name, "time,seconds,minutes,hours,t s,t sec,t min,t h") || cells.name == "t";
    return is_clock(cells) || detail::has_clock_name(cells.name) ||
           (perhaps && !cells.values.empty() && std::ranges::is_sorted(cells.values) &&
            cells.values.front() < cells.values.back());
}

namespace detail {

inline constexpr double seconds_a_day = 86400;

[[nodiscard]] inline bool holds_whole_days(const column& cells) {
    return cells.kind == column_kind::time &&
           std::ranges::all_of(cells.values, [](double value) { return std::fmod(value, seconds_a_day) == 0; });
}

/// From the column's unit, or else from the last word of its name, as in `time_min`. Without either, values of about
/// 1e12 are milliseconds since 1970.
[[nodiscard]] inline double seconds_a_unit(const table& rows, const column& clock) {
    if (clock.kind == column_kind::time) {
        return 1;
    }
    const std::string words(trimmed(spaced_words(clock.name)));
    const std::string unit = clock.unit.empty() ? words.substr(words.rfind(' ') + 1) : fold_case(clock.unit);
    const std::optional<unit_conversion> conversion = conversion_between(unit, "s");
    require<invalid_data>(conversion || clock.unit.empty(), rows.source_name, ": column ", clock.name, " is in ",
                          clock.unit, ", which is not ms, s, min, h or d; ", option_ref{"lot_columns::time"},
                          " names another clock");
    const bool is_epoch_milliseconds = !clock.values.empty() && clock.values[0] > 5e11 && clock.values[0] < 5e12;
    return conversion ? conversion->scale : is_epoch_milliseconds ? 1e-3 : 1;
}

} // namespace detail

/// The name of the table's first clock, preferring one finer than days. Empty if it has none.
[[nodiscard]] inline std::string find_clock(const table& rows) {
    std::string found;
    for (const column& cells : rows.columns) {
        if (tells_time(cells) && !detail::holds_whole_days(cells)) {
            return cells.name;
        }
        found = found.empty() && tells_time(cells) ? cells.name : found;
    }
    return found;
}

/// Whether a clock may go back. A sensor corrects that when it estimates, but training does not.
enum class clock_order : std::uint8_t { ascending, any };

/// A clock's readings in seconds. A time of day gets its date from a column of dates, if there is one, and otherwise
/// continues past midnight.
/// Throws invalid_data, naming the line, for a missing time or a clock that goes back against `order`.
[[nodiscard]] inline std::vector<double> clock_seconds(const table& rows, std::string_view name,
                                                       clock_order order = clock_order::ascending) {
    const column& clock = rows.at(name);
    std::vector<double> seconds = rows.numbers(name);
    const double factor = detail::seconds_a_unit(rows, clock);
    const auto dates = std::ranges::find_if(rows.columns, detail::holds_whole_days);
    const bool dated = clock.kind == column_kind::time && dates != rows.columns.end() && &*dates != &clock;
    double day_offset = 0;
    for (std::size_t i = 0; i < seconds.size(); ++i) {
        const bool passes_midnight = clock.kind == column_kind::time && !dated && i > 0 &&
                                     clock.values[i - 1] < detail::seconds_a_day &&
                                     clock.values[i] < clock.values[i - 1] - (0.75 * detail::seconds_a_day);
        day_offset += passes_midnight ? detail::seconds_a_day : 0;
        seconds[i] =
            (seconds[i] * factor) + day_offset + (dated && seconds[i] < detail::seconds_a_day ? dates->values[i] : 0);
        if (!std::isfinite(seconds[i])) {
            fail<invalid_data>(rows.format_location(i, clock.name), ": the time is missing");
        }
        if (order == clock_order::ascending && i > 0 && seconds[i] < seconds[i - 1]) {
            fail<invalid_data>(rows.format_location(i, clock.name), ": the clock goes back from ", clock.text(i - 1),
                               " to ", clock.text(i),
                               "; sort the rows by time or, if a new lot starts there, split the file there or name a "
                               "column of lots with ",
                               option_ref{"lot_columns::lot"});
        }
    }
    return seconds;
}

} // namespace boule::inline BOULE_ARCH
