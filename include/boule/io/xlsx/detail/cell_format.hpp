#pragma once

#include <boule/core/concat.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/parse_number.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace boule::inline BOULE_ARCH::detail {

/// What a cell's number format says about the meaning of its number. Rounding for display is not applied.
struct cell_format {
    enum class category : std::uint8_t { number, percent, date, time };
    category kind = category::number;
    std::size_t digit_count = 0; ///< To which a format such as 000 pads an integer.

    /// From the id of a built-in format (ECMA-376, 18.8.30).
    [[nodiscard]] static cell_format from_id(unsigned id) {
        const auto is_in_range = [id](unsigned low, unsigned high) { return id >= low && id <= high; };
        if (is_in_range(18, 21) || is_in_range(32, 33) || is_in_range(45, 47)) {
            return {category::time};
        }
        if (is_in_range(14, 22) || is_in_range(27, 36) || is_in_range(50, 58)) {
            return {category::date};
        }
        return {is_in_range(9, 10) ? category::percent : category::number};
    }

    /// From a format code such as `dd.mm.yyyy`, `[h]:mm` or `0.0%`.
    [[nodiscard]] static cell_format from_code(std::string_view code) {
        const std::string lower = fold_case(code);
        std::string symbols; // of the first section, without literals, colours and locales
        for (std::size_t i = 0; i < lower.size() && lower[i] != ';'; ++i) {
            if (lower[i] == '"' || lower[i] == '[') {
                const std::size_t end = std::min(lower.find(lower[i] == '"' ? '"' : ']', i + 1), lower.size());
                symbols += lower[i] == '[' && lower.find_first_not_of("hms", i + 1) == end ? "h" : "";
                i = end;
            } else if (lower[i] == '\\' || lower[i] == '_' || lower[i] == '*') {
                ++i;
            } else {
                symbols += lower[i];
            }
        }
        const auto has_any = [&symbols](std::string_view marks) {
            return symbols.find_first_of(marks) != std::string::npos;
        };
        // Beside a digit placeholder, letters are an unquoted unit, as in `0.0 mm`. Only seconds have decimals.
        const bool has_digits =
            has_any("#?") || symbols.contains("standard") || symbols.contains("general") ||
            (has_any("0") && !symbols.contains("s.0") && !symbols.contains("s,0") && !symbols.contains("h.0"));
        if (has_any("ydhms") && !has_digits) {
            return {has_any("yd") || !has_any("hs") ? category::date : category::time};
        }
        return {has_any("%") ? category::percent : category::number,
                symbols.find_first_not_of('0') == std::string::npos ? std::min<std::size_t>(symbols.size(), 30) : 0};
    }
};

[[nodiscard]] inline std::string pad_with_zeros(long long value, std::size_t digit_count) {
    const std::string digits = concat(value);
    return std::string(digit_count - std::min(digit_count, digits.size()), '0') + digits;
}

/// A serial date in ISO 8601, to the millisecond. Without `has_date`, it is a time of day or a duration.
[[nodiscard]] inline std::string format_serial_date(double days, bool has_date, bool is_1904) {
    namespace chrono = std::chrono;
    constexpr long long milliseconds_per_day = 86'400'000;
    long long milliseconds = std::llround(days * milliseconds_per_day);
    std::string text;
    if (has_date) {
        // The 1900 system counts 29 February 1900, which did not exist, as day 60.
        const chrono::sys_days epoch =
            is_1904 ? chrono::year(1904) / 1 / 1 : chrono::year(1899) / 12 / (days < 60 ? 31 : 30);
        const chrono::year_month_day date = epoch + chrono::days(milliseconds / milliseconds_per_day);
        milliseconds %= milliseconds_per_day;
        text = concat(static_cast<int>(date.year()), "-", pad_with_zeros(static_cast<unsigned>(date.month()), 2), "-",
                      pad_with_zeros(static_cast<unsigned>(date.day()), 2));
        if (milliseconds == 0) {
            return text;
        }
        text += ' ';
    }
    return concat(text, pad_with_zeros(milliseconds / 3'600'000, 2), ":", pad_with_zeros(milliseconds / 60'000 % 60, 2),
                  ":", pad_with_zeros(milliseconds / 1000 % 60, 2),
                  milliseconds % 1000 == 0 ? "" : "." + pad_with_zeros(milliseconds % 1000, 3));
}

/// A cell's number as text that the reader of delimited text takes for the same value, with the decimal mark `mark`.
[[nodiscard]] inline std::string format_cell_number(double value, cell_format format, bool is_1904, decimal_mark mark) {
    using enum cell_format::category;
    constexpr double last_day = 2'958'465; // 31 December 9999
    if ((format.kind == date || format.kind == time) && value >= 0 && value <= last_day) {
        // A time format also hides the date of a full time stamp. No duration lasts as long as 400 days.
        return format_serial_date(value, value >= (format.kind == date ? 1 : 400), is_1904);
    }
    if (format.digit_count > 1 && value >= 0 && value < 1e15 && value == std::floor(value)) {
        return pad_with_zeros(static_cast<long long>(value), format.digit_count);
    }
    std::string text = format.kind == percent ? rounded_text(value * 100, 15) : exact_text(value);
    if (text.contains('.') && parse_number(text, decimal_mark::comma)) {
        text += '0'; // as 1.234 could be read with a thousands separator
    }
    std::ranges::replace(text, '.', mark == decimal_mark::comma ? ',' : '.');
    return format.kind == percent ? text + '%' : text;
}

} // namespace boule::inline BOULE_ARCH::detail
