#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/sensing/control/target_profile.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

namespace boule::inline BOULE_ARCH {

/// A tail's cone. Diameters and lengths are in one unit, which must be that of the sensor's output and length.
struct cone_options {
    double start_diameter = 0;              ///< Of the body.
    double end_diameter = 0;                ///< Advice ends here.
    std::optional<double> length{};         ///< From the start to the end diameter. Give this or `half_angle_deg`.
    std::optional<double> half_angle_deg{}; ///< Between the cone's side and its axis.
    /// The length channel's reading at which the cone starts. Empty: where the first advice of a lot is given.
    std::optional<double> start_length{};
    /// The length over which the side bends from the body into the cone, as a share of `length`. A meniscus cannot
    /// follow a corner.
    double shoulder_share = 0.2;

    void fields(auto& field) {
        field("start_diameter", start_diameter, above(0));
        field("end_diameter", end_diameter, at_least(0).below(start_diameter));
        field("length", length, above(0));
        field("half_angle_deg", half_angle_deg, above(0).below(90));
        field("start_length", start_length);
        field("shoulder_share", shoulder_share, at_least(0).at_most(1));
    }
};

/// The diameter against the length: a parabolic shoulder, then a straight side. Throws invalid_option for an option
/// outside its bounds, or unless exactly one of `length` and `half_angle_deg` is set.
[[nodiscard]] inline target_profile make_target_cone(cone_options options) {
    options = validated(options);
    require(options.length.has_value() != options.half_angle_deg.has_value(),
            "a cone needs exactly one of length and half_angle_deg");
    const double fall = options.start_diameter - options.end_diameter;
    const double side_share = 1 - (options.shoulder_share / 2); // the shoulder has half the side's mean slope
    const double length = options.length
                              ? *options.length
                              : fall / (2 * std::tan(*options.half_angle_deg * std::numbers::pi / 180) * side_share);
    target_profile cone{.is_relative = !options.start_length};
    const auto add_row = [&](double length_share, double fall_share) {
        cone.positions.push_back(options.start_length.value_or(0) + (length * length_share));
        cone.values.push_back(options.start_diameter - (fall * fall_share));
    };
    add_row(0, 0);
    constexpr int segment_count = 32;
    for (int k = 1; k <= segment_count && options.shoulder_share > 0; ++k) {
        const double share = static_cast<double>(k) / segment_count;
        add_row(options.shoulder_share * share, options.shoulder_share * share * share / (2 * side_share));
    }
    if (options.shoulder_share < 1) {
        add_row(1, 1);
    }
    return cone;
}

} // namespace boule::inline BOULE_ARCH
