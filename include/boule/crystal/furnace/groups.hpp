#pragma once

#include <boule/crystal/furnace/closure.hpp>
#include <boule/crystal/furnace/geometry.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/materials.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <string_view>

namespace boule::inline BOULE_ARCH::furnace {

inline constexpr std::size_t group_count = 26;

inline constexpr std::array<std::string_view, group_count> group_names{
    "log_crystal_radius",     "radius_ratio",      "log_melt_aspect",        "crystal_stubbiness",
    "exposed_wall",           "side_heater_gap",   "side_heater_depth",      "bottom_heater_gap",
    "shield_opening",         "shield_emissivity", "log_shield_conductance", "latent_heat_load",
    "crystal_swirl",          "crucible_swirl",    "side_power_share",       "log_heat_flux",
    "log_melt_conductance",   "log_melt_depth",    "side_heater_reach",      "side_heater_rise",
    "shield_clearance",       "power_above_melt",  "log_wall_flux",          "latent_over_radiated",
    "crystal_rotation_share", "crystal_reynolds"};

/// The groups that need the heaters' total power, and not only their shares.
inline constexpr std::array<std::string_view, 2> total_power_groups{"log_heat_flux", "log_wall_flux"};

/// The logarithm of the size that the deflection grows with.
inline constexpr std::string_view size_group = group_names[0];

/// A furnace in terms that mean the same for any material, in the order of group_names. All but the first are
/// dimensionless; the deflection is a length, so one size has to stay. docs/methods/physics-inputs.md defines them.
[[nodiscard]] inline std::array<double, group_count> groups_of(const parameters& given,
                                                               const crystal_material& material) {
    const charge_shape shape(given, material);
    const melt_transport melt = effective_transport(given, material);
    const double bore = shape.crucible_radius;
    const double radius = shape.crystal_radius;
    const double black_flux = stefan_boltzmann_w_m2_k4 * std::pow(material.melting_point_k, 4);
    // What a long crystal conducts away from its interface when it radiates to cold surroundings.
    const double fin_flux = std::sqrt(0.8 * material.solid_emissivity * black_flux * material.solid_conductivity_w_m_k *
                                      material.melting_point_k / radius);
    const double latent_flux = material.solid_density_kg_m3 * material.latent_heat_j_kg * given.pull_rate_m_s();
    const auto swirl = [&](double speed) { return std::asinh(speed / melt.convective_m_s); };
    const double side_depth = given.side_heater_depth_mm / 1000;
    const double bottom_depth = given.bottom_heater_depth_mm / 1000;
    const double side_height = build::side_heater_base + (build::side_heater_per_bore * bore);
    const double side_rise = side_height - side_depth;
    // Roughly the inside of the insulation, through which most of the power leaves.
    const double wall = bore + build::crucible_wall + build::support_wall + (given.side_heater_gap_mm / 1000) +
                        build::heater_thickness + build::clearance;
    const double deeper = (side_depth + bottom_depth + std::abs(side_depth - bottom_depth)) / 2; // missing if either is
    const double wall_area = 2 * std::numbers::pi * wall * (wall + build::headroom + deeper);
    const double crystal_turning = std::abs(given.crystal_rotation_rad_s());
    const double all_turning = crystal_turning + std::abs(given.crucible_rotation_rad_s());
    return {
        std::log(radius),
        radius / bore,
        std::log(shape.melt_depth / bore),
        radius / (radius + shape.crystal_length),
        (shape.full_depth - shape.melt_depth) / bore,
        given.side_heater_gap_mm / 1000 / bore,
        side_depth / bore,
        (bottom_depth - shape.melt_depth) / bore,
        given.shield_gap_mm / (given.shield_gap_mm + (1000 * radius)),
        given.shield_emissivity,
        std::log(given.shield_conductivity_w_m_k * material.melting_point_k / (black_flux * build::shield_thickness)),
        latent_flux / fin_flux,
        swirl(given.crystal_rotation_rad_s() * radius),
        swirl(given.crucible_rotation_rad_s() * bore),
        given.side_power_share(),
        std::log(1000 * given.total_power_kw() / (black_flux * std::numbers::pi * bore * bore)),
        std::log(melt.conductivity_w_m_k / material.melt_conductivity_w_m_k),
        std::log(shape.melt_depth / radius),
        (side_depth - shape.melt_depth) / bore,
        side_rise / bore,
        (given.shield_gap_mm - material.encapsulant_thickness_mm) / 1000 / bore,
        given.side_power_share() * std::clamp(side_rise / side_height, 0.0, 1.0),
        std::log(1000 * given.total_power_kw() / (black_flux * wall_area)),
        latent_flux / black_flux,
        all_turning == 0 ? 0.5 : crystal_turning / all_turning,
        std::asinh(given.crystal_rotation_rad_s() * radius * radius / melt.viscosity_m2_s)};
}

} // namespace boule::inline BOULE_ARCH::furnace
