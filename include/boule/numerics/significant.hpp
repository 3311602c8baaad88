#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <charconv>

namespace boule::inline BOULE_ARCH {

/// The nearest number that is written with at most `digits` significant decimal digits, for 1 to 17 digits.
[[nodiscard]] inline double significant(double value, int digits) {
    std::array<char, 32> text{};
    const char* const end =
        std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, digits).ptr;
    std::from_chars(text.data(), end, value);
    return value;
}

} // namespace boule::inline BOULE_ARCH
