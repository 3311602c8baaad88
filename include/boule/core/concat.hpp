#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

namespace boule::inline BOULE_ARCH {

namespace detail {

inline void append_text(std::string& text, std::string_view part) { text += part; }

template <class Number>
    requires std::is_arithmetic_v<Number>
void append_text(std::string& text, Number number) {
    if constexpr (std::same_as<Number, char>) {
        text += number;
    } else {
        std::array<char, 32> digits{};
        text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
    }
}

} // namespace detail

/// Joins text and numbers, whatever the locale. Numbers take the shortest form that reads back exactly.
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
    std::string text;
    (detail::append_text(text, parts), ...);
    return text;
}

/// Joins a range of text or numbers with a separator.
template <class Range>
[[nodiscard]] std::string join(const Range& parts, std::string_view separator = ", ") {
    std::string text;
    std::string_view before;
    for (const auto& part : parts) {
        text += before;
        detail::append_text(text, part);
        before = separator;
    }
    return text;
}

} // namespace boule::inline BOULE_ARCH
