#pragma once

#include <boule/core/matrix.hpp>
#include <boule/optimize/bayesian/detail/log_probability.hpp>
#include <boule/optimize/bayesian/expected_improvement.hpp>

#include <cmath>
#include <numbers>

namespace boule::inline BOULE_ARCH {

/// An uncertain cost, in units of order 1: a normal value or its absolute value.
struct cost_distribution {
    double mean = 0;
    double variance = 0;
    bool is_absolute = false; ///< The cost is the distance from a target, and `mean` is the signed difference.

    [[nodiscard]] double get_expected_cost() const {
        return is_absolute ? std::abs(mean) + (2 * std::exp(expected_improvement{}(std::abs(mean), variance, 0)))
                           : mean;
    }

    /// log E max(level - cost, 0). `level` may be -infinity.
    [[nodiscard]] double get_log_improvement(double level) const {
        if (level <= (is_absolute ? 0 : -infinity)) {
            return -infinity;
        }
        const expected_improvement ramp;
        if (!is_absolute) {
            return ramp(mean, variance, level);
        }
        // The improvement is a triangle, which is the sum of three ramps. They cancel if the triangle is narrow.
        const double distance = std::abs(mean);
        const double deviation = std::sqrt(variance);
        if (level * (deviation + distance) < 0.02 * variance) {
            return std::log(level * level / deviation) + detail::get_log_normal_density(distance / deviation);
        }
        return detail::subtract_logs(
            detail::add_logs(ramp(distance, variance, level), ramp(distance, variance, -level)),
            std::numbers::ln2 + ramp(distance, variance, 0));
    }
};

} // namespace boule::inline BOULE_ARCH
