#pragma once

#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace boule::inline BOULE_ARCH {

enum class decimal_mark : std::uint8_t { point, comma };

[[nodiscard]] constexpr std::array<std::string_view, 2> names_of(decimal_mark /*tag*/) { return {"point", "comma"}; }

/// Empty, or one of the usual marks of a missing value.
[[nodiscard]] inline bool means_missing(std::string_view text) {
    constexpr std::array<std::string_view, 15> marks{"na",   "n/a",  "#n/a", "#na", "#nv", "<na>", "nan", "-nan",
                                                     "null", "none", "nat",  "-",   "--",  "–",    "—"};
    return text.empty() || (text.size() <= 4 && !is_digit(text[0]) && std::ranges::count(marks, fold_case(text)) > 0);
}

/// Whether the text is what a logger or historian writes in place of a reading: `BURNOUT`, `+++++++`, `I/O Timeout`.
[[nodiscard]] inline bool is_logger_fault_code(std::string_view text) {
    constexpr std::string_view codes =
        "|burnout|over|+over|-over|under|overrange|underrange|overload|overflow|bad|badinput|"
        "i/otimeout|nodata|commfail|shutdown|intfshut|scanoff|calcfailed|ptcreated|notconnect|";
    return text.size() >= 3 && text.size() <= 16 && !is_digit(text.back()) &&
           (text.find_first_not_of("+-*") == std::string_view::npos ||
            codes.contains(concat("|", normalize_name(text), "|")));
}

namespace detail {

[[nodiscard]] inline std::optional<double> parse_plain_number(std::string_view text) {
    double value = 0;
    const char* const end = text.data() + text.size();
    const auto [last, problem] = std::from_chars(std::to_address(text.begin()), end, value);
    return problem == std::errc{} && last == end ? std::optional(value) : std::nullopt;
}

/// Parts "12 mm" or "45%" into the number and what follows it.
[[nodiscard]] inline std::pair<std::string_view, std::string_view> split_measure(std::string_view text) {
    const std::size_t split = text.ends_with('%') ? text.size() - 1 : std::min(text.rfind(' '), text.size());
    return {trimmed(text.substr(0, split)), trimmed(text.substr(split))};
}

[[nodiscard]] constexpr std::size_t leading_digits(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

} // namespace detail

/// A number as people write it: with the given decimal mark, any sign, and thousands set off in groups of three by
/// the other mark, a space or an apostrophe.
[[nodiscard]] inline std::optional<double> parse_number(std::string_view text, decimal_mark mark) {
    const bool comma = mark == decimal_mark::comma;
    const auto take = [&text](std::string_view prefix) {
        const bool found = text.starts_with(prefix);
        text.remove_prefix(found ? prefix.size() : 0);
        return found;
    };
    const bool negative = take("-") || take("−");
    if (!negative) {
        take("+");
    }
    text = trimmed(text);        // loggers pad between the sign and the digits
    std::array<char, 400> plain; // NOLINT: only what is written is read
    if (text.empty() || text.size() > plain.size() || text[0] == '-') {
        return std::nullopt;
    }
    char* out = plain.data();
    const std::size_t lead = detail::leading_digits(text);
    const bool may_group = lead >= 1 && lead <= 3 && text[0] != '0';
    for (std::size_t digits = lead; digits > 0;) {
        out = std::copy_n(text.begin(), digits, out);
        text.remove_prefix(digits);
        const bool grouped =
            may_group && (take(comma ? "." : ",") || take(" ") || take("'") || take("\u00A0") || take("\u202F"));
        digits = grouped ? detail::leading_digits(text) : 0;
        if (grouped && digits != 3) {
            return std::nullopt;
        }
    }
    if (comma && (text.find('.') != std::string_view::npos || text == ",")) {
        return std::nullopt;
    }
    out = std::replace_copy(text.begin(), text.end(), out, comma ? ',' : '.', '.');
    const auto value = detail::parse_plain_number({plain.data(), static_cast<std::size_t>(out - plain.data())});
    return value && negative ? std::optional(-*value) : value;
}

} // namespace boule::inline BOULE_ARCH
