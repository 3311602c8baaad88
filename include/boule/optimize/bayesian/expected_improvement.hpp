#pragma once

#include <boule/core/config.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace boule::inline BOULE_ARCH {

/// An acquisition function: the log of E max(best - value, 0) for a normal value. The log still ranks candidates
/// where the improvement itself underflows.
struct expected_improvement {
    [[nodiscard]] double operator()(double mean, double variance, double best) const {
        const double deviation = std::sqrt(std::max(variance, 1e-24));
        const double z = (best - mean) / deviation;
        const double peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
        if (z < -30) { // z Phi(z) + phi(z) tends to phi(z) / (z^2 + 3)
            return std::log(deviation * peak / ((z * z) + 3)) - (z * z / 2);
        }
        return std::log(deviation * ((z * std::erfc(-z / std::numbers::sqrt2) / 2) + (peak * std::exp(-z * z / 2))));
    }
};

} // namespace boule::inline BOULE_ARCH
