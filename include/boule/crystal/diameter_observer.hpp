#pragma once

#include <boule/core/state.hpp>
#include <boule/sensing/features/feature_map.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace boule::inline BOULE_ARCH {

/// Integrates the weighing equation for the diameter x. With w the weight gained and v the length pulled in a sample,
/// each over its mean in the training lots,
///
///     w = v x² (1 + level_fall x²) + change of (column_mass x² + tension_mass x).
///
/// The first term is the crystal that grew, and the second the meniscus: its column of melt and its surface tension.
/// The diameter is gain x + offset. Unlike a filter in time, this has no lag, at any pull speed and cone angle.
struct diameter_observer {
    static constexpr double min_level_fall = -0.2;
    static constexpr double max_level_fall = 0.5;

    double column_mass = 0;  ///< In mean weight increments, so it is also the time constant in samples.
    double tension_mass = 0; ///< In mean weight increments.
    double level_fall = 0;   ///< The further growth that the falling melt level gives, at x = 1.
    double length_share = 0; ///< v is this share of the length's change, and the rest of the speed.
    double gain = 1;
    double offset = 0;
    double relative_error = 1; ///< The RMS error in the training lots, over the output's standard deviation.

    /// x after sample number `count`, from 0, by an implicit Euler step from `previous`. The meniscus is phased in
    /// over its time constant, so that x starts as a running mean.
    [[nodiscard]] double compute_step(double previous, std::size_t count, double weight, double pull) const {
        constexpr double min_pull = 0.05; // keeps x finite when the pull stops
        const double share = std::min(static_cast<double>(count) / (column_mass + tension_mass + 1e-9), 1.0);
        const double column = share * column_mass;
        const double tension = share * tension_mass;
        const double area = previous * previous;
        const double mass = (column * area) + (tension * previous) + weight;
        const double quadratic = std::max(column + (pull * (1 + (level_fall * std::min(area, 4.0)))), min_pull);
        return mass <= 0 ? 0 : 2 * mass / (tension + std::sqrt((tension * tension) + (4 * quadratic * mass)));
    }

    /// The samples after which x retains under 2 % of its start.
    [[nodiscard]] std::size_t get_memory() const { return static_cast<std::size_t>(5 * (column_mass + tension_mass)); }

    [[nodiscard]] state save() const {
        state out = state().set("column_mass", column_mass).set("tension_mass", tension_mass);
        out.set("level_fall", level_fall).set("length_share", length_share);
        return out.set("gain", gain).set("offset", offset).set("relative_error", relative_error);
    }

    [[nodiscard]] static diameter_observer load(const state_reader& in) {
        const auto read_number = [&](const char* key, double low, double high) {
            const double value = in[key].number();
            in.check(value >= low && value <= high, key, " is ", value, "; it must be ", low, " to ", high);
            return value;
        };
        constexpr auto max_mass = static_cast<double>(longest_lag);
        return {read_number("column_mass", 0, max_mass),
                read_number("tension_mass", 0, max_mass),
                read_number("level_fall", min_level_fall, max_level_fall),
                read_number("length_share", 0, 1),
                in["gain"].number(),
                in["offset"].number(),
                in["relative_error"].number()};
    }
};

} // namespace boule::inline BOULE_ARCH
