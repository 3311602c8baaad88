#pragma once

#include <boule/core/error.hpp>
#include <boule/core/settings.hpp>
#include <boule/crystal/furnace/hot_zone/growth_layout.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/variable_scope.hpp>
#include <boule/numerics/significant.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// The settings of `count` moments of one run, each a copy of `values` with the parameter that the growth's length or
/// solid_fraction names. They are evenly spaced along the crystal's outline with radii stretched eightfold, so shoulder
/// and tail get their share. A profile of one point ends when 85 % of the charge has grown.
[[nodiscard]] inline std::vector<settings> plan_run_series(const hot_zone& zone, std::size_t count,
                                                           const settings& values = {}) {
    constexpr double radial_stretch = 8;
    at_least(1).at_most(10'000).check("the number of moments", static_cast<double>(count));
    require(zone.growth && (zone.growth->length || zone.growth->solid_fraction),
            "a series needs a hot zone with a growth");
    const zone_growth& growth = *zone.growth;
    const std::string& name = growth.length ? growth.length->expression : growth.solid_fraction->expression;
    require(std::ranges::contains(zone.parameters, name, &zone_parameter::name),
            "a series varies the growth's length or solid_fraction, which must be the name of a parameter");
    require(values.find(name) == nullptr, "a series varies ", name, ", so it cannot be set");
    variable_scope scope(zone, values);
    const detail::crystal_profile profile(scope, growth);
    const double charge_volume =
        scope.evaluate("charge_kg", growth.charge_kg, above(0)) / scope.get_value("solid_density_kg_m3");
    std::vector<point> corners = profile.get_points();
    if (corners.size() == 1) {
        corners.push_back({corners[0].r, profile.find_length(0.85 * charge_volume)});
    }
    require(profile.get_volume(corners.back().z) < charge_volume, "the finished crystal takes ",
            std::round(100 * profile.get_volume(corners.back().z) / charge_volume),
            " % of the charge; shorten the profile or raise charge_kg");
    std::vector<double> distances{0};
    for (std::size_t k = 1; k < corners.size(); ++k) {
        distances.push_back(distances.back() + std::hypot(radial_stretch * (corners[k].r - corners[k - 1].r),
                                                          corners[k].z - corners[k - 1].z));
    }
    std::vector<settings> series(count, values);
    for (std::size_t i = 0, k = 1; i < count; ++i) {
        const double target = distances.back() * (static_cast<double>(i) + 0.5) / static_cast<double>(count);
        while (distances[k] < target) {
            ++k;
        }
        const double length =
            std::lerp(corners[k - 1].z, corners[k].z, (target - distances[k - 1]) / (distances[k] - distances[k - 1]));
        series[i].set(
            {name, significant(growth.length ? 1000 * length : profile.get_volume(length) / charge_volume, 5)});
    }
    return series;
}

} // namespace boule::inline BOULE_ARCH::furnace
