#pragma once

#include <boule/core/scaling.hpp>
#include <boule/stats/quantile.hpp>

#include <cmath>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// An increasing map that standardises a response. It can compress the worse half of the results logarithmically, so
/// that a few very bad runs do not hide the differences among the good ones.
class output_warp {
public:
    /// `values` may hold missing values. `better_sign` is 1 if more is better, -1 if less is, and 0 for a linear map.
    /// `expected` is the scale that a source predicts, or a constant one. Unless `values` contradict it, it counts as
    /// two more of them in the spread of a linear map.
    template <class = void>
    output_warp(std::span<const double> values, double better_sign, scale expected = {0, 0}) {
        const std::vector<double> sorted = sort_present(values);
        before_ = sorted.empty() ? expected : scale::of(sorted);
        if (better_sign != 0 && !before_.constant() && !sorted.empty()) {
            fit_compression(sorted, better_sign);
        } else if (has_same_units(before_, expected)) {
            const double weight = before_.constant() ? 1 : 2 / static_cast<double>(sorted.size() + 1);
            before_.spread = expected.spread * std::pow(before_.spread / expected.spread, 1 - weight);
        } else if (before_.constant()) {
            before_.spread = before_.centre == 0 ? 1 : std::abs(before_.centre);
        }
    }

    [[nodiscard]] double apply(double value) const {
        const double z = before_.apply(value);
        return after_.apply(better_sign_ * z < 0 ? std::copysign(std::log1p(std::abs(z)), z) : z);
    }

    [[nodiscard]] std::vector<double> apply(std::vector<double> values) const {
        for (double& value : values) {
            value = apply(value);
        }
        return values;
    }

private:
    [[nodiscard]] static bool has_same_units(scale observed, scale expected) {
        return !expected.constant() &&
               std::hypot(observed.centre - expected.centre, observed.spread) < 4 * expected.spread &&
               std::hypot(observed.centre, observed.spread) > 0.05 * std::hypot(expected.centre, expected.spread);
    }

    /// The compression starts at the median, in units of 2.5 times the better half's root mean square distance from it.
    void fit_compression(const std::vector<double>& sorted, double better_sign) {
        better_sign_ = better_sign;
        before_.centre = get_sorted_quantile(sorted, 0.5);
        double squared_sum = 0;
        double better_count = 0;
        for (const double value : sorted) {
            if (const double gain = better_sign * before_.apply(value); gain > 1e-9) {
                squared_sum += gain * gain;
                better_count += 1;
            }
        }
        before_.spread *= 2.5 * (better_count > 0 ? std::sqrt(squared_sum / better_count) : 1);
        after_ = scale::of(apply(sorted));
    }

    double better_sign_ = 0;
    scale before_;
    scale after_;
};

} // namespace boule::inline BOULE_ARCH::detail
