#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/closure.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/variable_scope.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// From a hot zone's materials to the solver's media.

namespace boule::inline BOULE_ARCH::furnace::detail {

/// The table times the setting `factor_name`, and at most `limit`.
[[nodiscard]] inline property_curve evaluate_property(variable_scope& scope, const std::string& description,
                                                      const property_table& table, const std::string& factor_name,
                                                      double limit) {
    require(!table.empty(), description, " is not set");
    const double factor = scope.get_value(factor_name);
    above(0).check(factor_name, factor);
    std::vector<property_curve::point> points;
    for (const property_table::entry& entry : table.entries) {
        (points.empty() ? at_least(0) : above(points.back().temperature_k))
            .check(concat(description, ": the temperature of entry ", points.size() + 1), entry.temperature_k);
        points.push_back({entry.temperature_k,
                          std::min(limit, factor * scope.evaluate(description, entry.value, above(0).at_most(limit)))});
    }
    return property_curve(std::move(points));
}

[[nodiscard]] inline std::optional<medium> find_built_in_medium(std::string_view name) {
    if (name == "argon") {
        return medium{medium_kind::gas, {{300, 0.0176}, {600, 0.0301}, {1000, 0.0431}, {1500, 0.0561}, {2000, 0.0689}}};
    }
    if (name == "air") {
        return medium{medium_kind::gas, {{300, 0.0263}, {400, 0.0338}, {600, 0.0469}, {1000, 0.0667}, {1500, 0.1}}};
    }
    return name == "vacuum" ? std::optional(medium{medium_kind::vacuum}) : std::nullopt;
}

[[nodiscard]] inline medium make_medium(variable_scope& scope, const hot_zone& zone, const zone_part& part) {
    const auto material = std::ranges::find(zone.materials, part.material, &zone_material::name);
    if (material == zone.materials.end()) {
        if (std::optional<medium> built_in = find_built_in_medium(part.material)) {
            return std::move(*built_in);
        }
        std::vector<std::string> names;
        std::ranges::transform(zone.materials, std::back_inserter(names), &zone_material::name);
        names.insert(names.end(), {"vacuum", "argon", "air"});
        fail<invalid_option>("part ", part.name, ": material is ", part.material, "; it must be one of ", join(names));
    }
    const std::string prefix = concat("material ", material->name, ": ");
    const auto evaluate_conductivity = [&](const property_table& table) {
        return evaluate_property(scope, prefix + "conductivity", table,
                                 concat(material->name, conductivity_factor_suffix), infinity);
    };
    medium result{.kind = material->is_gas ? medium_kind::gas : medium_kind::solid,
                  .conductivity = evaluate_conductivity(material->conductivity),
                  .elasticity = material->elasticity};
    if (!material->axial_conductivity.empty()) {
        result.axial_conductivity = evaluate_conductivity(material->axial_conductivity);
    }
    if (const std::string name = concat(material->name, axial_factor_suffix);
        !material->is_gas && scope.get_value(name) != 1) {
        above(0).check(name, scope.get_value(name));
        result.axial_conductivity =
            result.axial_conductivity.value_or(result.conductivity).times(scope.get_value(name));
    }
    require(material->is_gas == material->emissivity.empty(), prefix,
            "a solid needs an emissivity, and a gas (\"gas\": true) takes none");
    if (!material->is_gas) {
        result.emissivity = evaluate_property(scope, prefix + "emissivity", material->emissivity,
                                              concat(material->name, emissivity_factor_suffix), 1);
    }
    if (result.elasticity) {
        at_least(1e6).check(prefix + "youngs_modulus_pa", result.elasticity->youngs_modulus_pa(expansion_reference_k));
        above(-1).below(0.5).check(prefix + "poisson_ratio", result.elasticity->poisson_ratio);
    }
    return result;
}

[[nodiscard]] inline medium make_melt_medium(const crystal_material& material, const melt_transport& transport) {
    return {.kind = medium_kind::melt,
            .conductivity = transport.conductivity_w_m_k,
            .emissivity = material.melt_emissivity,
            .heat_capacity_j_m3_k = material.melt_density_kg_m3 * material.melt_heat_capacity_j_kg_k};
}

[[nodiscard]] inline medium make_crystal_medium(const crystal_material& material, double pull_rate_m_s,
                                                const std::optional<elastic_properties>& elasticity) {
    return {.kind = medium_kind::crystal,
            .conductivity = material.solid_conductivity(),
            .emissivity = material.solid_emissivity,
            .heat_capacity_j_m3_k = material.solid_density_kg_m3 * material.solid_heat_capacity_j_kg_k,
            .rise_m_s = pull_rate_m_s,
            .elasticity = elasticity ? elasticity : find_elasticity(material.name)};
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
