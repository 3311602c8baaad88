#pragma once

#include <boule/core/concat.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>

// Numbers as text. None of these depends on the process's locale.

namespace boule::inline BOULE_ARCH {

/// The shortest spelling that reads back exactly, with integers below 1e15 written without an exponent. Empty for a
/// missing value.
[[nodiscard]] inline std::string exact_text(double value) {
    if (value != 0 && std::abs(value) < 1e15 && value == std::floor(value)) {
        return concat(static_cast<long long>(value));
    }
    return std::isnan(value) ? std::string() : concat(value);
}

/// For people: `digits` significant digits, and the entire integer part below 1e7. A dash for a missing value.
[[nodiscard]] inline std::string rounded_text(double value, int digits = 4) {
    if (std::isnan(value)) {
        return "-";
    }
    if (std::abs(value) >= std::pow(10.0, digits) - 0.5 && std::abs(value) < 1e7) {
        return exact_text(std::round(value));
    }
    std::array<char, 40> text{};
    const int precision = std::clamp(digits, 1, 17);
    return {text.data(),
            std::to_chars(text.data(), &text.back(), value + 0.0, std::chars_format::general, precision).ptr};
}

/// "1 row", "2 rows".
[[nodiscard]] inline std::string format_count(std::size_t count, std::string_view noun) {
    return concat(count, " ", noun, count == 1 ? "" : "s");
}

} // namespace boule::inline BOULE_ARCH
