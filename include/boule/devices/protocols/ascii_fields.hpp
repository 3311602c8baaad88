#pragma once

#include <boule/core/config.hpp>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string_view>

// Instruments' ASCII protocols carry no checksum, so a strict grammar is the only defence against noise.

namespace boule::inline BOULE_ARCH::detail {

[[nodiscard]] inline bool all_digits(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char letter) { return letter >= '0' && letter <= '9'; });
}

[[nodiscard]] inline bool all_printable(std::string_view text) {
    return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

/// Removes and returns the first run of anything but spaces; empty at the end.
inline std::string_view take_word(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(word.size());
    return word;
}

/// Reads `digits` or `digits.digits`, and nothing else. A `width` above 0 fixes the count before the point.
[[nodiscard]] inline std::optional<double> plain_decimal(std::string_view text, std::size_t width = 0) {
    const std::string_view whole = text.substr(0, text.find('.'));
    if (!all_digits(whole) || (width > 0 && whole.size() != width) ||
        (whole.size() < text.size() && !all_digits(text.substr(whole.size() + 1)))) {
        return std::nullopt;
    }
    double value = 0;
    const bool fits = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
    return fits ? std::optional(value) : std::nullopt;
}

} // namespace boule::inline BOULE_ARCH::detail
