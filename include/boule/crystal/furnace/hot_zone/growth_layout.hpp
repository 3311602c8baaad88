#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/closure.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/outline.hpp>
#include <boule/crystal/furnace/hot_zone/variable_scope.hpp>
#include <boule/crystal/furnace/mesh/polygon.hpp>

#include <boost/math/tools/toms748_solve.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// The x from `low` to `high` at which an increasing function equals `target`.
template <std::invocable<double> Function>
[[nodiscard]] double invert_increasing(const Function& function, double target, double low, double high) {
    std::uintmax_t max_iteration_count = 100;
    const auto [first, last] =
        boost::math::tools::toms748_solve([&](double x) { return function(x) - target; }, low, high,
                                          [](double a, double b) { return b - a < 1e-13; }, max_iteration_count);
    return (first + last) / 2;
}

/// A crystal's radius (r) against the distance from its top (z), in metres.
class crystal_profile {
public:
    crystal_profile(variable_scope& scope, const zone_growth& growth) {
        require(!growth.profile.empty(), "the crystal's profile is empty");
        for (const profile_point& next : growth.profile) {
            const std::string description = concat("the crystal's profile, point ", points_.size() + 1);
            const bounds lengths = points_.empty() ? at_least(0).at_most(0) : above(1000 * points_.back().z);
            points_.push_back(
                {scope.evaluate(description + ": diameter", next.diameter, at_least(0).at_most(max_coordinate_mm)) /
                     2000,
                 scope.evaluate(description + ": length", next.length, lengths) / 1000});
        }
    }

    [[nodiscard]] const std::vector<point>& get_points() const { return points_; }

    /// The first `length` of the crystal, with its lower face at the height `level`.
    [[nodiscard]] polygon get_outline(double length, double level) const {
        const auto beyond = std::ranges::find_if(points_, [&](point next) { return next.z >= length; });
        const point last = beyond == points_.begin() ? *beyond : *(beyond - 1);
        const double radius = beyond == points_.begin() || beyond == points_.end()
                                  ? last.r
                                  : std::lerp(last.r, beyond->r, (length - last.z) / (beyond->z - last.z));
        polygon outline{{0, level}, {radius, level}};
        for (auto next = beyond; next-- != points_.begin();) {
            outline.push_back({next->r, level + length - next->z});
        }
        outline.push_back({0, level + length});
        return outline;
    }

    [[nodiscard]] double get_volume(double length) const { return compute_swept_volume(get_outline(length, 0)); }

    [[nodiscard]] double find_length(double volume) const {
        constexpr double longest = max_coordinate_mm / 1000;
        require(get_volume(longest) > volume, "the crystal would be more than ", max_coordinate_mm, " mm long");
        return invert_increasing([&](double length) { return get_volume(length); }, volume, 0, longest);
    }

private:
    std::vector<point> points_;
};

/// The hollow of a crucible's anticlockwise outline, from its floor on the axis to the height of its rim.
[[nodiscard]] inline polygon find_hollow(const polygon& crucible, const std::string& name) {
    const auto floor =
        std::ranges::max_element(crucible, {}, [](point at) { return at.r < snap_distance_m ? at.z : -infinity; });
    const double rim = bounding_box(crucible).high.z;
    require(floor->r < snap_distance_m && rim > floor->z + 1e-3, "the crucible, part ", name,
            ", must be drawn as a vessel: a floor that reaches the axis, and a wall that rises above it");
    polygon hollow{*floor};
    for (auto index = static_cast<std::size_t>(floor - crucible.begin()); hollow.back().z < rim;) {
        index = (index + crucible.size() - 1) % crucible.size();
        hollow.push_back(crucible[index]);
    }
    hollow.push_back({0, rim});
    return hollow;
}

/// The melt and the crystal at one moment of a run, in SI units.
struct growth_layout {
    crystal_material material{};
    polygon melt{};
    polygon encapsulant{}; ///< Empty for a bare melt.
    polygon crystal{};
    double level_m = 0;
    double lift_m = 0; ///< Of the lifted parts.
    double crystal_length_m = 0;
    double solid_fraction = 0;
    double pull_rate_m_s = 0;
    melt_drives drives{};
    melt_transport transport{};

    /// How far the interface can sink at a radius.
    [[nodiscard]] double get_room_below(double radius) const {
        return level_m - bounding_box(find_crossings(melt, &point::r, radius)).low.z;
    }

    /// How far the interface can rise at a radius: to the crystal's surface, or by three of its radii. A neck is
    /// ignored.
    [[nodiscard]] double get_room_above(double radius) const {
        double room = 3 * drives.crystal_radius_m;
        for (const point crossing :
             find_crossings(crystal, &point::r, std::max(radius, 0.3 * drives.crystal_radius_m))) {
            room = crossing.z > level_m ? std::min(room, crossing.z - level_m) : room;
        }
        return room;
    }
};

/// `crucible` is its outline before any lift. Defines crystal_length, melt_level and lift in `scope`, in mm.
[[nodiscard]] inline growth_layout lay_out_growth(variable_scope& scope, const zone_growth& growth,
                                                  const polygon& crucible) {
    growth_layout result{.material = scope.read_fields(growth.material)};
    const crystal_material& material = result.material;
    const crystal_profile profile(scope, growth);
    const double charge_kg = scope.evaluate("charge_kg", growth.charge_kg, above(0));
    require(growth.length.has_value() != growth.solid_fraction.has_value(),
            "the growth needs either length or solid_fraction");
    result.crystal_length_m =
        growth.length
            ? scope.evaluate("the crystal's length", *growth.length, at_least(1)) / 1000
            : profile.find_length(scope.evaluate("solid_fraction", *growth.solid_fraction, above(0).below(1)) *
                                  charge_kg / material.solid_density_kg_m3);
    result.solid_fraction = profile.get_volume(result.crystal_length_m) * material.solid_density_kg_m3 / charge_kg;
    require(result.solid_fraction < 1, "a crystal of length ", format_mm(result.crystal_length_m), " mm weighs ",
            std::round(10 * result.solid_fraction * charge_kg) / 10, " kg; charge_kg is ", charge_kg);
    scope.set_default("crystal_length", 1000 * result.crystal_length_m);

    polygon hollow = find_hollow(crucible, growth.crucible);
    const bounding_box box(hollow);
    const double melt_volume = charge_kg * (1 - result.solid_fraction) / material.melt_density_kg_m3;
    const double cover = material.encapsulant_thickness_mm / 1000;
    const auto get_volume_below = [&](double z) { return compute_swept_volume(clip_at_height(hollow, z, -1)); };
    require(get_volume_below(box.high.z - cover) > melt_volume, "the melt weighs ",
            std::round(10 * melt_volume * material.melt_density_kg_m3) / 10, " kg; the crucible holds ",
            std::round(10 * get_volume_below(box.high.z - cover) * material.melt_density_kg_m3) / 10, " kg");
    const double filled_to = invert_increasing(get_volume_below, melt_volume, box.low.z, box.high.z);
    const double depth = filled_to - hollow.front().z;
    require(depth >= 1e-3, "the melt is ", format_mm(depth), " mm deep on the axis; expected at least 1");
    result.level_m = growth.melt_level ? scope.evaluate("melt_level", *growth.melt_level) / 1000 : filled_to;
    result.lift_m = result.level_m - filled_to;
    scope.set_default("melt_level", 1000 * result.level_m);
    scope.set_default("lift", 1000 * result.lift_m);
    for (point& vertex : hollow) {
        vertex.z += result.lift_m;
    }
    result.melt = clip_at_height(hollow, result.level_m, -1);
    if (cover > 0) {
        result.encapsulant = clip_at_height(clip_at_height(hollow, result.level_m, 1), result.level_m + cover, -1);
    }
    result.crystal = profile.get_outline(result.crystal_length_m, result.level_m);

    const auto evaluate_rotation = [&](std::string_view name, const quantity& rpm) {
        return scope.evaluate(name, rpm) * std::numbers::pi / 30;
    };
    result.pull_rate_m_s = scope.evaluate("pull_rate_mm_min", growth.pull_rate_mm_min, at_least(0)) / 60e3;
    result.drives = {.melt_radius_m = bounding_box(find_crossings(hollow, &point::z, result.level_m)).high.r,
                     .melt_depth_m = depth,
                     .crystal_radius_m = result.crystal[1].r,
                     .crystal_rotation_rad_s = evaluate_rotation("crystal_rotation_rpm", growth.crystal_rotation_rpm),
                     .crucible_rotation_rad_s =
                         evaluate_rotation("crucible_rotation_rpm", growth.crucible_rotation_rpm)};
    require(result.drives.crystal_radius_m >= 1e-3 &&
                result.drives.crystal_radius_m <= result.drives.melt_radius_m - 1e-3,
            "the crystal is ", format_mm(2 * result.drives.crystal_radius_m),
            " mm wide at the melt; expected from 2 to ", format_mm((2 * result.drives.melt_radius_m) - 2e-3));
    result.transport = compute_melt_transport(result.drives, material, scope.read_fields(closure_options{}));
    return result;
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
