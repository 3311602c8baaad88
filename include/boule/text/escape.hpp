#pragma once

#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Whether a terminal would obey the code point, or an XML parser refuse it: C0 other than tab and line feed, DEL, C1,
/// line separators, bidirectional overrides and isolates, U+FFFE and U+FFFF.
[[nodiscard]] constexpr bool is_control_character(char32_t code) {
    return (code < 0x20 && code != '\t' && code != '\n') || (code >= 0x7F && code < 0xA0) ||
           (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

/// Whether `bytes`, which take_code_point decoded as `code`, are well-formed UTF-8.
[[nodiscard]] constexpr bool is_well_formed(std::string_view bytes, char32_t code) {
    const std::size_t expected_size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    const unsigned lead = static_cast<unsigned char>(bytes[0]);
    const auto is_continuation = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; };
    const bool has_matching_lead =
        expected_size == 1 ? lead < 0x80 : lead >> (7 - expected_size) == (2U << expected_size) - 2;
    return bytes.size() == expected_size && has_matching_lead &&
           std::ranges::all_of(bytes.substr(1), is_continuation) && code <= 0x10FFFF &&
           (code < 0xD800 || code > 0xDFFF);
}

inline void append_hex_escape(std::string& text, std::string_view prefix, char32_t code, unsigned digit_count) {
    text += prefix;
    for (unsigned digit = digit_count; digit-- > 0;) {
        text += "0123456789abcdef"[(code >> (4 * digit)) & 0xFU];
    }
}

} // namespace detail

/// Makes `text` safe for a terminal and for XML. A control character becomes its JSON escape, such as \u001b, and a
/// byte that is not UTF-8 becomes \xff. Tabs and line endings are kept.
[[nodiscard]] inline std::string escape_controls(std::string_view text) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        std::string_view rest = text;
        const char32_t code = take_code_point(rest);
        const std::string_view bytes = text.substr(0, text.size() - rest.size());
        if (!detail::is_well_formed(bytes, code)) {
            detail::append_hex_escape(result, "\\x", static_cast<unsigned char>(text[0]), 2);
            rest = text.substr(1);
        } else if (detail::is_control_character(code) && !text.starts_with("\r\n")) {
            detail::append_hex_escape(result, "\\u", code, 4);
        } else {
            result += bytes;
        }
        text = rest;
    }
    return result;
}

/// As escape_controls, but on one line, and cut to `max_length` characters with an ellipsis.
[[nodiscard]] inline std::string escape_line(std::string_view text, std::size_t max_length = std::string_view::npos) {
    return excerpt(escape_controls(text), max_length);
}

} // namespace boule::inline BOULE_ARCH
