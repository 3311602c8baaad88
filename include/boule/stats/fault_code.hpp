#pragma once

#include <boule/core/config.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace boule::inline BOULE_ARCH {

/// Whether loggers and people write this value for "no reading": all nines from -99 down or from 999 up, -999.25, the
/// ends of a 16-bit integer, or an overload such as 9.9e37.
[[nodiscard]] inline bool is_fault_code(double value) {
    const double size = std::abs(value);
    if (size >= 1e30 || value == -999.25 || size == 32767 || size == 32768 || size == 65535) {
        return true;
    }
    if (!(size >= (value < 0 ? 99 : 999))) {
        return false;
    }
    const double shortfall = std::pow(10.0, std::round(std::log10(size))) - size;
    return std::ranges::any_of(std::array{1.0, 0.1, 0.01, 0.001},
                               [=](double last_digit) { return std::abs(shortfall - last_digit) < 1e-3 * last_digit; });
}

} // namespace boule::inline BOULE_ARCH
