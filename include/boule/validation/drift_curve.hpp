#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What time adds to an output. It is 0 at the middle of the next few runs, for which the model itself predicts.
struct drift_curve {
    std::vector<double> offsets{}; ///< At two or more even steps from first_time to last_time.
    double first_time = 0;         ///< Of the training rows.
    double last_time = 0;
    double slope = 0;       ///< Beyond the training rows, per unit of time.
    double slope_error = 0; ///< Its standard error.
    double horizon = 0;     ///< The time that the next few runs will take.

    /// 0 for a missing time.
    [[nodiscard]] double get_offset(double time) const {
        if (std::isnan(time)) {
            return 0;
        }
        const double inside = std::clamp(time, first_time, last_time);
        const double position =
            (inside - first_time) / (last_time - first_time) * static_cast<double>(offsets.size() - 1);
        const std::size_t index = std::min(static_cast<std::size_t>(position), offsets.size() - 2);
        return std::lerp(offsets[index], offsets[index + 1], position - static_cast<double>(index)) +
               (slope * (time - inside));
    }

    /// What the error of the very next run lacks at this time. The trend may not last, so far from the training rows a
    /// third of it counts as error. A missing time is any within the horizon.
    [[nodiscard]] double get_variance(double time) const {
        if (std::isnan(time)) {
            return (std::pow(slope * horizon, 2) / 12) + (std::pow(slope_error * horizon, 2) / 3);
        }
        const double distance = std::max({0.0, time - last_time, first_time - time});
        return std::pow(slope_error * distance, 2) + std::pow(slope * std::max(distance - horizon, 0.0) / 3, 2);
    }

    /// Whether the time is farther from the training rows than half of their span.
    [[nodiscard]] bool is_outside(double time) const {
        return std::abs((2 * time) - first_time - last_time) > 2 * (last_time - first_time);
    }

    [[nodiscard]] state save() const {
        state out = state().set("offsets", offsets).set("first_time", first_time).set("last_time", last_time);
        return out.set("slope", slope).set("slope_error", slope_error).set("horizon", horizon);
    }

    [[nodiscard]] static drift_curve load(const state_reader& in) {
        drift_curve curve{in["offsets"].numbers(), in["first_time"].number(),  in["last_time"].number(),
                          in["slope"].number(),    in["slope_error"].number(), in["horizon"].number()};
        const double span = curve.last_time - curve.first_time;
        in.check(curve.offsets.size() >= 2 && span > 0 && std::isfinite(span),
                 "a drift needs 2 or more offsets, and a finite last_time after first_time");
        return curve;
    }
};

} // namespace boule::inline BOULE_ARCH
