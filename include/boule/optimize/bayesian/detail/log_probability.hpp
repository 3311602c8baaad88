#pragma once

#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

// Arithmetic on logarithms, for probabilities and improvements that would underflow. The log of 0 is -infinity.

namespace boule::inline BOULE_ARCH::detail {

/// log(exp(first) + exp(second)).
[[nodiscard]] inline double add_logs(double first, double second) {
    const auto [smaller, larger] = std::minmax(first, second);
    return smaller == -infinity ? larger : larger + std::log1p(std::exp(smaller - larger));
}

/// log(max(exp(first) - exp(second), 0)).
[[nodiscard]] inline double subtract_logs(double first, double second) {
    if (second == -infinity) {
        return first;
    }
    return first > second ? first + std::log(-std::expm1(second - first)) : -infinity;
}

[[nodiscard]] inline double get_log_normal_density(double z) {
    return std::log(std::numbers::inv_sqrtpi / std::numbers::sqrt2) - (z * z / 2);
}

/// log Phi(z). In the far tail Phi(z) tends to phi(z) / (-z - 1 / z).
[[nodiscard]] inline double get_log_normal_cdf(double z) {
    return z < -30 ? get_log_normal_density(z) - std::log(-z - (1 / z))
                   : std::log(std::erfc(-z / std::numbers::sqrt2) / 2);
}

/// log P(low <= value <= high) for a normal value. Either end may be infinite, and `variance` may be 0. Equal ends are
/// moved apart by 1e-6 standard deviations, so that the result still ranks means.
[[nodiscard]] inline double get_log_probability_within(double mean, double variance, double low, double high) {
    if (variance <= 0) {
        return mean >= low && mean <= high ? 0 : -infinity;
    }
    const double low_z = (low - mean) / std::sqrt(variance);
    const double high_z = std::max((high - mean) / std::sqrt(variance), low_z + 1e-6);
    return low_z > 0 ? subtract_logs(get_log_normal_cdf(-low_z), get_log_normal_cdf(-high_z))
                     : subtract_logs(get_log_normal_cdf(high_z), get_log_normal_cdf(low_z));
}

} // namespace boule::inline BOULE_ARCH::detail
