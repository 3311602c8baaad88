#pragma once

#include <boule/core/matrix.hpp>
#include <boule/text/number_format.hpp>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

struct plot_axis {
    std::string label{}; ///< With its unit: "Diameter (mm)".
    bool logarithmic = false;
    double low = missing; ///< An end left missing follows the data.
    double high = missing;
};

/// Maps an axis's values to shares from 0 to 1 of its length, and gives round values for its ticks.
class axis_scale {
public:
    /// Ends that follow the data leave a `margin`, as a share of its range.
    axis_scale(const plot_axis& axis, std::span<const double> values, double margin = 0.04)
        : logarithmic_(axis.logarithmic) {
        for (const double value : values) {
            if (std::isfinite(warp(value))) {
                low_ = std::fmin(low_, warp(value));
                high_ = std::fmax(high_, warp(value));
            }
        }
        const double spare = margin * (high_ - low_);
        low_ = std::isfinite(warp(axis.low)) ? warp(axis.low) : low_ - spare;
        high_ = std::isfinite(warp(axis.high)) ? warp(axis.high) : high_ + spare;
        if (!std::isfinite(high_ - low_) || high_ - low_ <= 1e-12 * std::abs(high_) + 1e-300) {
            const double centre = std::abs(low_) < 1e300 ? low_ : 0;
            const double half = std::abs(centre) < 1e-290 ? 1 : std::abs(centre) / 10;
            low_ = centre - half;
            high_ = centre + half;
        }
    }

    [[nodiscard]] double share(double value) const { return (warp(value) - low_) / (high_ - low_); }
    [[nodiscard]] double length() const { return high_ - low_; }

    /// Powers of ten, or at most about `count` multiples of 1, 2 or 5 times a power of ten.
    [[nodiscard]] std::vector<double> ticks(double count = 7) const {
        const bool decades = logarithmic_ && length() >= 2;
        const double first = logarithmic_ && !decades ? std::pow(10.0, low_) : low_;
        const double last = logarithmic_ && !decades ? std::pow(10.0, high_) : high_;
        const double rough = (last - first) / std::max(count, 2.0);
        const double power = std::pow(10.0, std::floor(std::log10(rough)));
        const double round = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
        const double step = decades ? std::max(round, 1.0) : round;
        std::vector<double> values;
        for (int i = 0; i < 50; ++i) {
            const double value = (std::ceil((first / step) - 1e-9) + i) * step;
            if (value <= last + (1e-9 * step)) {
                values.push_back(decades ? std::pow(10.0, value) : value);
            }
        }
        return values;
    }

    [[nodiscard]] static std::string tick_text(double value) {
        return rounded_text(value, std::abs(value) < 1e7 ? 9 : 6);
    }

private:
    [[nodiscard]] double warp(double value) const { return logarithmic_ ? std::log10(value) : value; }

    bool logarithmic_;
    double low_ = missing;
    double high_ = missing;
};

} // namespace boule::inline BOULE_ARCH::report
