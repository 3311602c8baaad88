#pragma once

#include <boule/core/settings.hpp>
#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/geometry.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/materials.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// The paper's x1 to x15 as settings of its hot zone, each named without its symbol.
[[nodiscard]] inline settings to_settings(const parameters& inputs) {
    settings values;
    for (std::size_t j = 0; j < input_count; ++j) {
        values.set({std::string(input_columns[j].substr(input_columns[j].find('_') + 1)), inputs.row()[j]});
    }
    return values;
}

namespace detail {

[[nodiscard]] inline std::vector<zone_vertex> make_rectangle(const quantity& inner, const quantity& outer,
                                                             const quantity& bottom, const quantity& top) {
    return {{inner, bottom}, {outer, bottom}, {outer, top}, {inner, top}};
}

/// A floor from `inner` to `outer`, with a wall outside `wall` that rises to `rim`.
[[nodiscard]] inline std::vector<zone_vertex> make_cup(const quantity& inner, const quantity& wall,
                                                       const quantity& outer, const quantity& bottom,
                                                       const quantity& floor, const quantity& rim) {
    return {{inner, bottom}, {outer, bottom}, {outer, rim}, {wall, rim}, {wall, floor}, {inner, floor}};
}

/// In mm. The crucible is drawn with its floor at 0, and lifted so that the melt's surface is at 0.
[[nodiscard]] inline std::vector<zone_parameter> get_paper_dimensions() {
    return {
        {"crucible_wall", 1000 * build::crucible_wall},
        {"support_wall", 1000 * build::support_wall},
        {"heater_thickness", 1000 * build::heater_thickness},
        {"shield_thickness", 1000 * build::shield_thickness},
        {"insulation_thickness", 1000 * build::insulation_thickness},
        {"casing_thickness", 1000 * build::casing_thickness},
        {"clearance", 1000 * build::clearance},
        {"headroom", 1000 * build::headroom},
        {"rim_allowance", 0.3},
        {"shield_position", 0.25},
        {"bore", "12.7 * crucible_diameter_in"},
        {"crystal_radius", "12.7 * crystal_diameter_in"},
        {"rim",
         "1e9 * charge_kg / (melt_density_kg_m3 * pi * bore^2) + encapsulant_thickness_mm + rim_allowance * bore"},
        {"support_radius", "bore + crucible_wall + support_wall"},
        {"heater_radius", "support_radius + side_heater_gap_mm"},
        {"side_heater_height", concat(1000 * build::side_heater_base, " + ", build::side_heater_per_bore, " * bore")},
        {"heater_top", "side_heater_height - side_heater_depth_mm"},
        {"shield_inner", "crystal_radius + shield_position * (bore - crystal_radius)"},
        {"shield_outer", "bore - 0.2 * (bore - crystal_radius)"},
        {"wall", "heater_radius + heater_thickness + clearance"},
        {"floor", "-max(side_heater_depth_mm, bottom_heater_depth_mm + heater_thickness) - clearance"},
        {"lid", "max(rim + lift, heater_top, shield_gap_mm + shield_thickness) + clearance"},
        {"chamber", "wall + insulation_thickness"},
        {"ground", "floor - insulation_thickness"},
        {"roof", "lid + insulation_thickness"},
        {"ceiling", "max(roof, crystal_length) + headroom"}};
}

[[nodiscard]] inline std::vector<zone_part> get_paper_parts() {
    return {
        {"casing", "steel",
         make_rectangle(0, "chamber + casing_thickness", "ground - casing_thickness", "ceiling + casing_thickness")},
        {"insulation", "felt", make_rectangle(0, "chamber", "ground", "roof")},
        {"argon",
         "argon",
         {{0, "floor"},
          {"wall", "floor"},
          {"wall", "lid"},
          {"shield_outer", "lid"},
          {"shield_outer", "roof"},
          {"chamber", "roof"},
          {"chamber", "ceiling"},
          {0, "ceiling"}}},
        {"side heater", "heater_graphite",
         make_rectangle("heater_radius", "heater_radius + heater_thickness", "-side_heater_depth_mm", "heater_top"),
         "side_power_kw"},
        {"bottom heater", "heater_graphite",
         make_rectangle(0, "support_radius", "-bottom_heater_depth_mm - heater_thickness", "-bottom_heater_depth_mm"),
         "bottom_power_kw"},
        {.name = "support",
         .material = "graphite",
         .polygon = make_cup(0, "bore + crucible_wall", "support_radius", "-crucible_wall - support_wall",
                             "-crucible_wall", "rim"),
         .is_lifted = true},
        {.name = "crucible",
         .material = "crucible",
         .polygon = make_cup(0, "bore", "bore + crucible_wall", "-crucible_wall", 0, "rim"),
         .is_lifted = true},
        {"shield", "shield",
         make_cup("shield_inner", "shield_outer - min(shield_thickness, 0.2 * (bore - crystal_radius))", "shield_outer",
                  "shield_gap_mm", "shield_gap_mm + shield_thickness", "roof")}};
}

} // namespace detail

/// A case that grows a crystal of si, ge or gaas.
[[nodiscard]] inline parameters get_typical_case(std::string_view material_name) {
    return material_name == "si" ? parameters{}
                                 : parameters{.charge_kg = 7,
                                              .crucible_diameter_in = 7,
                                              .crystal_diameter_in = 3,
                                              .pull_rate_mm_min = material_name == "ge" ? 0.35 : 0.1};
}

/// The transfer paper's furnace as a hot zone, whose first 15 parameters are x1 to x15 at the values of `inputs`.
[[nodiscard]] inline hot_zone make_paper_hot_zone(const crystal_material& material, const parameters& inputs = {}) {
    const property_table graphite{{300, 114.6}, {500, 94.1},  {700, 78.4},  {900, 66.9},
                                  {1100, 58.6}, {1300, 52.9}, {1500, 48.8}, {1700, 45.6}};
    const property_table felt{{300, 0.084}, {900, 0.209}, {1200, 0.279}, {1500, 0.406}, {1700, 0.504}};
    hot_zone zone{
        .materials =
            {{.name = "steel", .conductivity = 15, .emissivity = 0.2},
             {.name = "felt", .conductivity = felt, .emissivity = 0.8},
             {.name = "heater_graphite", .conductivity = graphite, .emissivity = 0.8},
             {.name = "graphite", .conductivity = graphite, .emissivity = 0.7},
             {.name = "crucible", .conductivity = "crucible_conductivity_w_m_k", .emissivity = "crucible_emissivity"},
             {.name = "shield", .conductivity = "shield_conductivity_w_m_k", .emissivity = "shield_emissivity"}},
        .parts = detail::get_paper_parts(),
        .outside = {.heat_transfer = 2000},
        .growth = zone_growth{.material = material,
                              .crucible = "crucible",
                              .charge_kg = "charge_kg",
                              .profile = {{0, "2 * crystal_radius"}},
                              .solid_fraction = "solid_fraction",
                              .pull_rate_mm_min = "pull_rate_mm_min",
                              .crystal_rotation_rpm = "crystal_rotation_rpm",
                              .crucible_rotation_rpm = "crucible_rotation_rpm",
                              .melt_level = 0},
        .priors = {{"side_heater_gap_mm", 3},
                   {"side_heater_depth_mm", 8},
                   {"shield_gap_mm", 3},
                   {"insulation_thickness", 0.2, true},
                   {"side_heater_height", 0.12, true},
                   {"crucible_wall", 0.25, true},
                   {"shield_thickness", 0.25, true},
                   {"shield_position", 0.07},
                   {"rim_allowance", 0.25, true}}};
    for (const setting& value : to_settings(inputs)) {
        zone.parameters.push_back({value.name, value.value});
    }
    zone.parameters.append_range(detail::get_paper_dimensions());
    return zone;
}

} // namespace boule::inline BOULE_ARCH::furnace
