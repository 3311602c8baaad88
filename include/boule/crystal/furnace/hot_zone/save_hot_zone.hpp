#pragma once

#include <boule/core/settings.hpp>
#include <boule/core/state.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A hot zone as the tree of its file. load_hot_zone, in load_hot_zone.hpp, is the inverse.

namespace boule::inline BOULE_ARCH::furnace {

namespace detail {

[[nodiscard]] inline state save_quantity(const quantity& amount) {
    return amount.expression.empty() ? state(amount.number) : state(amount.expression);
}

[[nodiscard]] inline state save_pair(const quantity& first, const quantity& second) {
    return std::vector{save_quantity(first), save_quantity(second)};
}

inline void set_optional(state& record, std::string_view key, const std::optional<quantity>& amount) {
    if (amount) {
        record.set(key, save_quantity(*amount));
    }
}

[[nodiscard]] inline state save_property(const property_table& table) {
    std::vector<state> entries;
    for (const property_table::entry& entry : table.entries) {
        entries.push_back(save_pair(entry.temperature_k, entry.value));
    }
    return entries.size() == 1 ? save_quantity(table.entries[0].value) : state(entries);
}

inline void set_elasticity(state& record, const std::optional<elastic_properties>& elasticity) {
    if (elasticity) {
        record.set("elasticity", state()
                                     .set("youngs_modulus_pa", save_property(elasticity->youngs_modulus_pa))
                                     .set("poisson_ratio", elasticity->poisson_ratio)
                                     .set("expansion_per_k", save_property(elasticity->expansion_per_k)));
    }
}

[[nodiscard]] inline state save_material(const zone_material& material) {
    state out;
    out.set("conductivity", material.axial_conductivity.empty()
                                ? save_property(material.conductivity)
                                : state()
                                      .set("radial", save_property(material.conductivity))
                                      .set("axial", save_property(material.axial_conductivity)));
    out.set(material.is_gas ? "gas" : "emissivity", material.is_gas ? state(true) : save_property(material.emissivity));
    set_elasticity(out, material.elasticity);
    return out;
}

[[nodiscard]] inline state save_part(const zone_part& part) {
    std::vector<state> vertices;
    for (const zone_vertex& vertex : part.polygon) {
        const state position = save_pair(vertex.r, vertex.z);
        vertices.push_back(vertex.arc_radius
                               ? state().set("to", position).set("radius", save_quantity(*vertex.arc_radius))
                               : position);
    }
    state out = state().set("name", part.name).set("material", part.material).set("polygon", vertices);
    set_optional(out, "power_share", part.power_share);
    set_optional(out, "power_kw", part.power_kw);
    set_optional(out, "temperature", part.temperature);
    set_optional(out, "heat_transfer", part.heat_transfer);
    set_optional(out, "heat_transfer_temperature", part.heat_transfer_temperature);
    return part.is_lifted ? out.set("lifted", true) : out;
}

/// The built-in material that `name` or its part before a hyphen names; silicon for any other.
[[nodiscard]] inline crystal_material get_base_material(std::string_view name) {
    const std::vector<crystal_material> known = materials::built_in();
    const auto match = std::ranges::find(known, name.substr(0, name.find('-')), &crystal_material::name);
    return match == known.end() ? known.front() : *match;
}

/// Fields in which the material differs from the built-in one become `parameters`, unless those have them.
[[nodiscard]] inline state save_growth(const zone_growth& growth, state& parameters) {
    crystal_material base = get_base_material(growth.material.name);
    settings base_values;
    auto record = [&](std::string_view name, double value, bounds /*limits*/) {
        base_values.set({std::string(name), value});
    };
    auto compare = [&](std::string_view name, double value, bounds /*limits*/) {
        if (value != base_values[name] && parameters.find(name) == nullptr) {
            parameters.set(name, value);
        }
    };
    base.fields(record);
    crystal_material(growth.material).fields(compare);
    std::vector<state> profile;
    for (const profile_point& next : growth.profile) {
        profile.push_back(save_pair(next.length, next.diameter));
    }
    state out = state().set("material", base.name).set("crucible", growth.crucible);
    out.set("charge_kg", save_quantity(growth.charge_kg)).set("profile", profile);
    set_optional(out, "length", growth.length);
    set_optional(out, "solid_fraction", growth.solid_fraction);
    set_optional(out, "pull_rate_mm_min", growth.pull_rate_mm_min);
    set_optional(out, "crystal_rotation_rpm", growth.crystal_rotation_rpm);
    set_optional(out, "crucible_rotation_rpm", growth.crucible_rotation_rpm);
    set_optional(out, "melt_level", growth.melt_level);
    set_optional(out, "crystal_heat_transfer", growth.crystal_heat_transfer);
    set_optional(out, "melt_heat_transfer", growth.melt_heat_transfer);
    if (growth.material.conductivity_trend != base.conductivity_trend) {
        out.set("conductivity_trend", save_property(growth.material.conductivity_trend));
    }
    set_elasticity(out, growth.elasticity);
    return out;
}

} // namespace detail

[[nodiscard]] inline state save_hot_zone(const hot_zone& zone) {
    using namespace detail;
    state parameters;
    for (const zone_parameter& parameter : zone.parameters) {
        parameters.set(parameter.name, save_quantity(parameter.value));
    }
    const state growth = zone.growth ? save_growth(*zone.growth, parameters) : state();
    state materials;
    for (const zone_material& material : zone.materials) {
        materials.set(material.name, save_material(material));
    }
    std::vector<state> parts;
    std::ranges::transform(zone.parts, std::back_inserter(parts), save_part);
    state outside = state().set("temperature", save_quantity(zone.outside.temperature));
    set_optional(outside, "heat_transfer", zone.outside.heat_transfer);
    set_optional(outside, "emissivity", zone.outside.emissivity);
    state out =
        state().set("parameters", parameters).set("materials", materials).set("parts", parts).set("outside", outside);
    if (zone.growth) {
        out.set("growth", growth);
    }
    if (const std::optional<zone_control>& control = zone.control) {
        out.set("control", control->probe ? state()
                                                .set("probe", save_pair(control->probe->r, control->probe->z))
                                                .set("temperature", save_quantity(control->temperature))
                                          : state().set("power_kw", save_quantity(control->power_kw)));
    }
    state probes;
    for (const zone_probe& probe : zone.probes) {
        probes.set(probe.name, save_pair(probe.r, probe.z));
    }
    std::vector<state> sources;
    for (const zone_surface_source& source : zone.surface_sources) {
        sources.push_back(state()
                              .set("between", std::vector{source.first_part, source.second_part})
                              .set("flux_w_m2", save_quantity(source.flux_w_m2)));
    }
    state priors;
    for (const zone_prior& prior : zone.priors) {
        priors.set(prior.name, prior.is_relative ? state().set("relative", prior.deviation) : state(prior.deviation));
    }
    return out.set("probes", probes)
        .set("surface_sources", sources)
        .set("view_factors", zone.uses_view_factors)
        .set("priors", priors);
}

} // namespace boule::inline BOULE_ARCH::furnace
