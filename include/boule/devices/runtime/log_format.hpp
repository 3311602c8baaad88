#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/io/table.hpp>
#include <boule/sensing/adapter.hpp>
#include <boule/table/table.hpp>
#include <boule/text/time_stamp.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// time (s),temperature (degC),weight (g),logged_at,faults
// 2,1412,,2027-01-02T16:10:18.250Z,weight spike 9120.5
//
// The numbers read back exactly. No estimate is logged, lest a later fit take it for an input.

namespace boule::inline BOULE_ARCH {

struct logged_row {
    double time = 0;
    std::vector<double> values{}; ///< One a channel; NaN where there was none to use.
    double calendar = 0;          ///< Seconds since 1970.
};

/// With its line ending.
[[nodiscard]] inline std::string log_header(std::span<const channel> channels) {
    std::string header = "time (s),";
    for (const channel& each : channels) {
        require(each.name != "time" && each.name != "logged_at" && each.name != "faults" &&
                    (each.name + each.unit).find_first_of("\r\n") == std::string::npos,
                "a channel that is logged cannot be called ", each.name);
        header += csv_field(column{.name = each.name, .unit = each.unit}.title()) + ',';
    }
    return header + "logged_at,faults\n";
}

[[nodiscard]] inline std::size_t longest_log_row(std::span<const channel> channels) {
    std::size_t bytes = 128;
    for (const channel& each : channels) {
        bytes += each.name.size() + sizeof(reading) + 64;
    }
    return bytes;
}

namespace detail {

/// ISO 8601 in UTC, with milliseconds. gmtime_r would read the time zone's file, and allocate, on its first call.
inline void append_calendar(std::string& text, double calendar) {
    namespace chrono = std::chrono;
    const chrono::sys_time<chrono::milliseconds> time{
        chrono::milliseconds(static_cast<std::int64_t>(std::floor(calendar * 1000)))};
    const auto day = chrono::floor<chrono::days>(time);
    const chrono::year_month_day date(day);
    const chrono::hh_mm_ss clock(time - day);
    // The leading 1 of `padding` keeps the zeros, and becomes the separator.
    const auto append_field = [&text](char separator, std::int64_t padding, std::int64_t value) {
        const std::size_t index = text.size();
        append_text(text, padding + value);
        text[index] = separator;
    };
    append_text(text, static_cast<int>(date.year()));
    append_field('-', 100, static_cast<unsigned>(date.month()));
    append_field('-', 100, static_cast<unsigned>(date.day()));
    append_field('T', 100, clock.hours().count());
    append_field(':', 100, clock.minutes().count());
    append_field(':', 100, clock.seconds().count());
    append_field('.', 1000, clock.subseconds().count());
    text += 'Z';
}

/// Text that needs no quoting, and that no spreadsheet takes for a formula.
inline void append_plain(std::string& text, std::string_view words) {
    for (const char letter : words) {
        text += std::string_view(",;\"\t=@#").find(letter) == std::string_view::npos ? letter : ' ';
    }
}

} // namespace detail

/// Adds at most longest_log_row bytes, and so allocates nothing if `text` has room.
inline void append_log_row(std::string& text, double time, std::span<const reading> readings,
                           std::span<const channel> channels, double calendar) {
    detail::append_text(text, time);
    for (const reading& each : readings) {
        text += ',';
        if (std::isfinite(each.value)) {
            detail::append_text(text, each.value);
        }
    }
    text += ',';
    detail::append_calendar(text, calendar);
    std::string_view before = ",";
    for (std::size_t i = 0; i < readings.size(); ++i) {
        if (is_fault(readings[i].quality)) {
            text += std::exchange(before, " | ");
            detail::append_plain(text, channels[i].name);
            text.append(1, ' ').append(name_of(readings[i].quality)).append(1, ' ');
            detail::append_plain(text, readings[i].detail.view());
        }
    }
    text += before == "," ? ",ok\n" : "\n";
}

/// Reads a line that append_log_row wrote into `row`, whose values give the width. False for any other line.
[[nodiscard]] inline bool parse_log_row(std::string_view line, logged_row& row) {
    const auto take_number = [&line](double& value) {
        const std::size_t comma = line.find(',');
        const std::string_view cell = line.substr(0, comma);
        line.remove_prefix(comma == std::string_view::npos ? 0 : comma + 1);
        value = missing;
        const char* const last = std::to_address(cell.end());
        return comma != std::string_view::npos &&
               (cell.empty() ||
                (std::from_chars(std::to_address(cell.begin()), last, value).ptr == last && std::isfinite(value)));
    };
    if (!take_number(row.time) || std::isnan(row.time) || !std::ranges::all_of(row.values, take_number)) {
        return false;
    }
    const std::string_view stamp = line.substr(0, line.find(','));
    row.calendar = stamp.ends_with('Z') ? parse_time_stamp(stamp, date_order::ymd).value_or(missing) : missing;
    return !std::isnan(row.calendar);
}

} // namespace boule::inline BOULE_ARCH
