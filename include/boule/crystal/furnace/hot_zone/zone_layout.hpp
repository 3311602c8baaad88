#pragma once

#include <boule/core/error.hpp>
#include <boule/core/settings.hpp>
#include <boule/crystal/furnace/hot_zone/growth_layout.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/outline.hpp>
#include <boule/crystal/furnace/hot_zone/variable_scope.hpp>
#include <boule/crystal/furnace/hot_zone/zone_media.hpp>
#include <boule/crystal/furnace/options.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// A part with its quantities evaluated, in SI units.
struct part_layout {
    std::string name{};
    medium filling{}; ///< Without its heating, which needs the volume that stays visible.
    bool is_heater = false;
    bool is_lifted = false;
    double controlled_w = 0; ///< At a power scale of 1, as the heater's meter reads it.
    double fixed_w = 0;
    double power_factor = 1; ///< The heat that it gives, over the meter's reading.
    std::optional<double> temperature_k{};
};

struct probe_layout {
    std::string name{};
    point position{};
};

/// A hot zone at one set of values. The user's parts are followed by the melt, any encapsulant and the crystal.
struct zone_layout {
    std::vector<part_layout> parts{};
    std::vector<polygon> outlines{};
    std::vector<std::size_t> region_indices{}; ///< Parts of one gas, or of vacuum, share the first one's index.
    std::size_t user_part_count = 0;
    double chord_tolerance_m = infinity; ///< The least of its arcs.
    surroundings outside{};
    bool is_outside_fixed = true;
    bool uses_view_factors = true;
    std::vector<surface_source> surface_sources{};
    std::optional<point> control_position{};
    double control_temperature_k = 0;
    std::vector<probe_layout> probes{};
    std::optional<growth_layout> growth{};
    std::vector<std::string> notes{}; ///< On values that have no effect, or seem to be in another unit.

    [[nodiscard]] std::size_t get_melt_index() const { return user_part_count; }
    [[nodiscard]] std::size_t get_crystal_index() const { return parts.size() - 1; }
};

[[nodiscard]] inline std::vector<std::size_t> find_parts(const hot_zone& zone, const std::string& name,
                                                         std::string_view description) {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < zone.parts.size(); ++i) {
        if (zone.parts[i].name == name) {
            indices.push_back(i);
        }
    }
    require(!indices.empty(), description, " is ", name, ", but no part has that name");
    return indices;
}

[[nodiscard]] inline part_layout lay_out_part(variable_scope& scope, const hot_zone& zone, const zone_part& part,
                                              double outside_k) {
    const auto evaluate = [&](std::string_view key, const std::optional<quantity>& amount, bounds limits) {
        return amount.transform([&](const quantity& value) {
            return scope.evaluate(concat("part ", part.name, ": ", key), value, limits);
        });
    };
    part_layout result{.name = part.name,
                       .filling = make_medium(scope, zone, part),
                       .is_heater = part.power_share || part.power_kw,
                       .is_lifted = part.is_lifted,
                       .controlled_w = evaluate("power_share", part.power_share, at_least(0)).value_or(0),
                       .fixed_w = 1000 * evaluate("power_kw", part.power_kw, at_least(0)).value_or(0),
                       .temperature_k = evaluate("temperature", part.temperature, above(0))};
    result.filling.heat_transfer_w_m2_k = evaluate("heat_transfer", part.heat_transfer, at_least(0)).value_or(0);
    result.filling.heat_transfer_temperature_k =
        evaluate("heat_transfer_temperature", part.heat_transfer_temperature, above(0)).value_or(outside_k);
    require(!is_transparent(result.filling.kind) || !(result.is_heater || part.temperature || part.heat_transfer),
            "part ", part.name, " is of ", part.material,
            "; only a solid can have a power, a temperature or heat_transfer");
    require(part.heat_transfer || !part.heat_transfer_temperature, "part ", part.name,
            " has a heat_transfer_temperature but no heat_transfer");
    require(!(result.is_heater && part.temperature), "part ", part.name, " has both a power and a temperature");
    require(!part.is_lifted || (zone.growth && zone.growth->melt_level), "part ", part.name,
            " is lifted, which needs a growth with a melt_level");
    if (result.is_heater) {
        const std::string name = concat(part.name, power_factor_suffix);
        result.power_factor = scope.get_value(name);
        above(0).check(name, result.power_factor);
    }
    return result;
}

/// Divides the power shares by their sum, and evaluates what sets the power.
inline void lay_out_control(variable_scope& scope, const hot_zone& zone, zone_layout& layout) {
    double share_sum = 0;
    for (const part_layout& part : layout.parts) {
        share_sum += part.controlled_w;
    }
    require(!(zone.control && zone.growth),
            "a hot zone with a growth takes no control: the power holds the three-phase line at the melting point");
    if (!zone.control && !zone.growth) {
        require(std::ranges::none_of(zone.parts, [](const zone_part& part) { return part.power_share.has_value(); }),
                "a part has a power_share, so the hot zone needs a control or a growth");
        return;
    }
    require(share_sum > 0, "at least one part needs a power_share above 0");
    double power_w = 1000;
    if (layout.growth) {
        layout.control_position = layout.growth->crystal[1];
        layout.control_temperature_k = layout.growth->material.melting_point_k;
    } else if (const std::optional<zone_probe>& probe = zone.control->probe) {
        layout.control_position = evaluate_point(scope, "the control's probe", probe->r, probe->z);
        layout.control_temperature_k = scope.evaluate("the control's temperature", zone.control->temperature, above(0));
    } else {
        power_w = 1000 * scope.evaluate("the control's power_kw", zone.control->power_kw, at_least(0));
    }
    for (part_layout& part : layout.parts) {
        part.controlled_w *= power_w / share_sum;
    }
}

inline void add_growth_parts(variable_scope& scope, const zone_growth& description, zone_layout& layout) {
    const growth_layout& growth = *layout.growth;
    const crystal_material& material = growth.material;
    const auto add_part = [&](std::string name, const polygon& outline, medium filling) {
        const bool is_crystal = filling.kind == medium_kind::crystal;
        const std::string key = is_crystal ? "crystal_heat_transfer" : "melt_heat_transfer";
        filling.heat_transfer_w_m2_k =
            scope.evaluate(key, is_crystal ? description.crystal_heat_transfer : description.melt_heat_transfer,
                           at_least(0)) +
            scope.get_value(key + "_offset");
        filling.heat_transfer_temperature_k = layout.outside.temperature_k;
        layout.region_indices.push_back(layout.parts.size());
        layout.parts.push_back({std::move(name), std::move(filling)});
        layout.outlines.push_back(outline);
    };
    add_part("melt", growth.melt, make_melt_medium(material, growth.transport));
    if (!growth.encapsulant.empty()) {
        add_part(
            "encapsulant", growth.encapsulant,
            {.conductivity = material.encapsulant_conductivity_w_m_k, .emissivity = material.encapsulant_emissivity});
    }
    add_part("crystal", growth.crystal, make_crystal_medium(material, growth.pull_rate_m_s, description.elasticity));
    layout.surface_sources.push_back({layout.get_melt_index(), layout.get_crystal_index(),
                                      material.solid_density_kg_m3 * material.latent_heat_j_kg * growth.pull_rate_m_s});
}

inline void lay_out_parts(variable_scope& scope, const hot_zone& zone, const arc_resolution& arcs,
                          zone_layout& layout) {
    std::size_t vertex_count = 0;
    for (const zone_part& part : zone.parts) {
        layout.parts.push_back(lay_out_part(scope, zone, part, layout.outside.temperature_k));
        polygon& outline = layout.outlines.emplace_back(evaluate_outline(scope, part, arcs));
        for (point& vertex : outline) {
            vertex.z += part.is_lifted ? layout.growth->lift_m : 0;
        }
        for (const zone_vertex& vertex : part.polygon) {
            if (vertex.arc_radius) {
                layout.chord_tolerance_m = std::min(
                    layout.chord_tolerance_m, arcs.get_tolerance(scope.evaluate("radius", *vertex.arc_radius) / 1000));
            }
        }
        vertex_count += outline.size();
        require(vertex_count <= max_vertex_count, "the parts have more than ", max_vertex_count, " vertices");
        const auto first_of_material = std::ranges::find(zone.parts, part.material, &zone_part::material);
        layout.region_indices.push_back(is_transparent(layout.parts.back().filling.kind)
                                            ? static_cast<std::size_t>(first_of_material - zone.parts.begin())
                                            : layout.parts.size() - 1);
    }
}

/// Throws invalid_option, naming the part, parameter or setting at fault.
[[nodiscard]] inline zone_layout lay_out_zone(const hot_zone& zone, const settings& values,
                                              const solver_options& options) {
    require(!zone.parts.empty(), "the hot zone has no parts");
    variable_scope scope(zone, values, options.closure);
    zone_layout layout{
        .user_part_count = zone.parts.size(),
        .outside = {scope.evaluate("the outside's temperature", zone.outside.temperature, above(0)),
                    scope.evaluate("the outside's heat_transfer", zone.outside.heat_transfer.value_or(0), at_least(0)),
                    scope.evaluate("the outside's emissivity", zone.outside.emissivity.value_or(0),
                                   at_least(0).at_most(1))},
        .is_outside_fixed = !zone.outside.heat_transfer && !zone.outside.emissivity,
        .uses_view_factors = zone.uses_view_factors};
    const arc_resolution arcs(scope, zone, options.refinement);
    if (zone.growth) {
        const std::vector<std::size_t> crucibles = find_parts(zone, zone.growth->crucible, "the growth's crucible");
        const zone_part& crucible = zone.parts[crucibles.front()];
        require(crucibles.size() == 1, crucibles.size(), " parts have the crucible's name, ", crucible.name);
        require(crucible.is_lifted || !zone.growth->melt_level, "the growth has a melt_level, so part ", crucible.name,
                " must be lifted");
        layout.growth = lay_out_growth(scope, *zone.growth, evaluate_outline(scope, crucible, arcs));
    }
    lay_out_parts(scope, zone, arcs, layout);
    lay_out_control(scope, zone, layout);
    if (zone.growth) {
        add_growth_parts(scope, *zone.growth, layout);
    }
    for (const zone_surface_source& source : zone.surface_sources) {
        const double flux = scope.evaluate("a surface source's flux", source.flux_w_m2);
        for (const std::size_t first : find_parts(zone, source.first_part, "a surface source's part")) {
            for (const std::size_t second : find_parts(zone, source.second_part, "a surface source's part")) {
                layout.surface_sources.push_back({first, second, flux});
            }
        }
    }
    for (const zone_probe& probe : zone.probes) {
        constexpr std::array<std::string_view, 9> reserved{
            "status",           "reason",           "cases", "failures", "notes", "results", "report",
            "energy_imbalance", "max_von_mises_mpa"};
        require(!std::ranges::contains(reserved, probe.name), "probe ", probe.name, " has the name of another output");
        layout.probes.push_back({probe.name, evaluate_point(scope, concat("probe ", probe.name), probe.r, probe.z)});
    }
    for (const zone_parameter& parameter : zone.parameters) {
        if (!scope.is_used(parameter.name)) {
            layout.notes.push_back(concat("Nothing uses the parameter ", parameter.name, "."));
        }
    }
    if (constexpr double min_plausible_k = 150;
        layout.outside.temperature_k < min_plausible_k ||
        std::ranges::any_of(
            layout.parts,
            [](const part_layout& part) { return part.temperature_k.value_or(infinity) < min_plausible_k; })) {
        layout.notes.push_back(
            concat("A temperature is below ", min_plausible_k, " K; temperatures are in K, not in degrees Celsius."));
    }
    return layout;
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
