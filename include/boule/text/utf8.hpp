#pragma once

#include <boule/core/config.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

// Operations on UTF-8 code points. None depends on the process's locale.

namespace boule::inline BOULE_ARCH {

/// Without outer white space, no-break and ideographic spaces included.
[[nodiscard]] constexpr std::string_view trimmed(std::string_view text) {
    constexpr std::array<std::string_view, 6> spaces{" ", "\t", "\r", "\n", "\u00A0", "\u3000"};
    const auto plain = [](char c) { return c > ' ' && c < '\x7f'; };
    for (std::size_t before = 0; !text.empty() && before != text.size() && !(plain(text[0]) && plain(text.back()));) {
        before = text.size();
        for (const std::string_view space : spaces) {
            text.remove_prefix(text.starts_with(space) ? space.size() : 0);
            text.remove_suffix(text.ends_with(space) ? space.size() : 0);
        }
    }
    return text;
}

/// Removes and returns the first code point. `text` is not empty.
constexpr char32_t take_code_point(std::string_view& text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::size_t expected_size = lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    const std::size_t size = std::min(expected_size, text.size());
    char32_t code = expected_size == 1 ? lead : lead & (0x7FU >> expected_size);
    for (std::size_t i = 1; i < size; ++i) {
        code = (code << 6U) | (static_cast<unsigned char>(text[i]) & 0x3FU);
    }
    text.remove_prefix(size);
    return code;
}

/// Trimmed and in lower case (Latin, Greek and Cyrillic): the form in which names are compared.
[[nodiscard]] inline std::string fold_case(std::string_view text) {
    std::string lower;
    lower.reserve(text.size());
    for (text = trimmed(text); !text.empty();) {
        if (const char c = text[0]; static_cast<unsigned char>(c) < 0x80) {
            lower += c >= 'A' && c <= 'Z' ? static_cast<char>(c + 0x20) : c;
            text.remove_prefix(1);
            continue;
        }
        const std::string_view from = text;
        const char32_t code = take_code_point(text);
        const auto is_in_range = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
        const bool paired = code % 2 == 0 ? is_in_range(0x100, 0x136) || is_in_range(0x14A, 0x176)
                                          : is_in_range(0x139, 0x147) || is_in_range(0x179, 0x17D);
        const bool shifted =
            (is_in_range(0xC0, 0xDE) && code != 0xD7) || is_in_range(0x391, 0x3AB) || is_in_range(0x410, 0x42F);
        const char32_t case_offset = paired ? 1 : shifted ? 0x20 : is_in_range(0x400, 0x40F) ? 0x50 : 0;
        if (case_offset != 0) {
            lower += static_cast<char>(0xC0U | ((code + case_offset) >> 6U));
            lower += static_cast<char>(0x80U | ((code + case_offset) & 0x3FU));
        } else {
            lower += from.substr(0, from.size() - text.size());
        }
    }
    return lower;
}

/// Terminal cells that the text takes: East Asian characters take two, combining marks none.
[[nodiscard]] constexpr std::size_t display_width(std::string_view text) {
    std::size_t width = 0;
    while (!text.empty()) {
        const char32_t code = take_code_point(text);
        const bool wide = (code >= 0x2E80 && code <= 0xD7A3) || (code >= 0xFF01 && code <= 0xFF60) || code >= 0x1F300;
        width += code >= 0x300 && code <= 0x36F ? 0 : wide ? 2 : 1;
    }
    return width;
}

/// On one line and free of control characters, cut to `max_length` characters with an ellipsis.
[[nodiscard]] inline std::string excerpt(std::string_view text, std::size_t max_length = 60) {
    std::string result;
    for (std::size_t count = 0; !text.empty() && count < max_length; ++count) {
        const std::string_view from = text;
        const char32_t code = take_code_point(text);
        result += code < ' ' || (code >= 0x7F && code < 0xA0) ? " " : from.substr(0, from.size() - text.size());
    }
    return text.empty() ? result : result + "…";
}

} // namespace boule::inline BOULE_ARCH
