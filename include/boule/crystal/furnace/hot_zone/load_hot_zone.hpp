#pragma once

#include <boule/core/state.hpp>
#include <boule/crystal/furnace/hot_zone/expression.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Reads the tree of a hot zone's file. Only its structure is checked here; values are checked when they are evaluated.

namespace boule::inline BOULE_ARCH::furnace {

namespace detail {

/// Refuses any other key, except "comment", so that a misspelt one cannot pass for an absent one.
inline void check_keys(const state_reader& in, std::initializer_list<std::string_view> known) {
    for (const std::string& key : in.keys()) {
        in.check(key == "comment" || std::ranges::contains(known, key), "there is no field called ", key,
                 "; the fields are ", join(known));
    }
}

/// The names of the entries of the record `key`, which may be absent.
[[nodiscard]] inline std::vector<std::string> get_entry_names(const state_reader& in, std::string_view key) {
    std::vector<std::string> names = in.has(key) ? in[key].keys() : std::vector<std::string>();
    std::erase(names, "comment");
    return names;
}

[[nodiscard]] inline quantity load_quantity(const state_reader& in) {
    const bool is_text = in.node().holds() == state::shape::text;
    in.check(is_text ? !in.text().empty() : in.node().holds() == state::shape::number,
             "expected a number or an expression");
    return is_text ? quantity(in.text()) : quantity(in.number());
}

[[nodiscard]] inline std::optional<quantity> load_optional(const state_reader& in, std::string_view key) {
    return in.has(key) ? std::optional(load_quantity(in[key])) : std::nullopt;
}

/// `description` is the expected form, such as "[r, z]".
[[nodiscard]] inline std::array<quantity, 2> load_pair(const state_reader& in, const char* description) {
    const state& node = in.node();
    in.check(node.holds() != state::shape::record && node.numbers().size() + node.items().size() == 2, "expected ",
             description);
    if (node.holds() == state::shape::numbers) {
        return {node.numbers()[0], node.numbers()[1]};
    }
    return {load_quantity(in.items()[0]), load_quantity(in.items()[1])};
}

[[nodiscard]] inline property_table load_property(const state_reader& in) {
    in.check(in.node().holds() != state::shape::numbers, "expected a number or a list of [temperature, value]");
    if (in.node().holds() != state::shape::list) {
        return load_quantity(in);
    }
    property_table table;
    for (const state_reader& item : in.items()) {
        const auto [temperature, value] = load_pair(item, "[temperature, value]");
        item.check(temperature.expression.empty(), "the temperature must be a number");
        table.entries.push_back({temperature.number, value});
    }
    return table;
}

[[nodiscard]] inline property_curve load_curve(const state_reader& in) {
    std::vector<property_curve::point> points;
    for (const property_table::entry& entry : load_property(in).entries) {
        in.check(entry.value.expression.empty() && entry.value.number > 0 &&
                     (points.empty() || entry.temperature_k > points.back().temperature_k),
                 "expected positive numbers, at rising temperatures");
        points.push_back({entry.temperature_k, entry.value.number});
    }
    return property_curve(std::move(points));
}

[[nodiscard]] inline std::optional<elastic_properties> load_elasticity(const state_reader& parent) {
    if (!parent.has("elasticity")) {
        return std::nullopt;
    }
    const state_reader in = parent["elasticity"];
    check_keys(in, {"youngs_modulus_pa", "poisson_ratio", "expansion_per_k"});
    return elastic_properties{load_curve(in["youngs_modulus_pa"]), in["poisson_ratio"].number(),
                              load_curve(in["expansion_per_k"])};
}

[[nodiscard]] inline zone_material load_material(const std::string& name, const state_reader& in) {
    check_keys(in, {"conductivity", "emissivity", "gas", "elasticity"});
    zone_material material{.name = name,
                           .emissivity = in.has("emissivity") ? load_property(in["emissivity"]) : property_table(),
                           .is_gas = in.has("gas") && in["gas"].flag(),
                           .elasticity = load_elasticity(in)};
    const state_reader conductivity = in["conductivity"];
    if (conductivity.node().holds() == state::shape::record) {
        check_keys(conductivity, {"radial", "axial"});
        material.conductivity = load_property(conductivity["radial"]);
        material.axial_conductivity = load_property(conductivity["axial"]);
    } else {
        material.conductivity = load_property(conductivity);
    }
    return material;
}

[[nodiscard]] inline zone_vertex load_vertex(const state_reader& in) {
    const bool is_arc = in.node().holds() == state::shape::record;
    if (is_arc) {
        check_keys(in, {"to", "radius"});
    }
    const auto [r, z] =
        is_arc ? load_pair(in["to"], "[r, z]") : load_pair(in, R"([r, z] or {"to": [r, z], "radius": R})");
    return {r, z, is_arc ? std::optional(load_quantity(in["radius"])) : std::nullopt};
}

[[nodiscard]] inline zone_part load_part(const state_reader& item, std::size_t index) {
    const std::string name = item.has("name") ? item["name"].text() : concat(index + 1);
    const state_reader in(item.node(), nullptr, concat("part ", name));
    check_keys(in, {"name", "material", "polygon", "power_share", "power_kw", "temperature", "heat_transfer",
                    "heat_transfer_temperature", "lifted"});
    zone_part part{.name = name,
                   .material = in["material"].text(),
                   .power_share = load_optional(in, "power_share"),
                   .power_kw = load_optional(in, "power_kw"),
                   .temperature = load_optional(in, "temperature"),
                   .heat_transfer = load_optional(in, "heat_transfer"),
                   .heat_transfer_temperature = load_optional(in, "heat_transfer_temperature"),
                   .is_lifted = in.has("lifted") && in["lifted"].flag()};
    for (const state_reader& vertex : in["polygon"].items()) {
        part.polygon.push_back(load_vertex(
            state_reader(vertex.node(), nullptr, concat("part ", name, ", vertex ", part.polygon.size() + 1))));
    }
    return part;
}

[[nodiscard]] inline zone_probe load_probe(const std::string& name, const state_reader& in) {
    const auto [r, z] = load_pair(in, "[r, z]");
    return {name, r, z};
}

[[nodiscard]] inline zone_control load_control(const state_reader& in) {
    check_keys(in, {"probe", "temperature", "power_kw"});
    in.check(in.has("power_kw") != (in.has("probe") || in.has("temperature")),
             "expected either probe and temperature, or power_kw");
    if (in.has("power_kw")) {
        return {.power_kw = load_quantity(in["power_kw"])};
    }
    return {load_probe("", in["probe"]), load_quantity(in["temperature"])};
}

[[nodiscard]] inline zone_growth load_growth(const state_reader& in, std::string_view material_name) {
    check_keys(in, {"material", "crucible", "charge_kg", "profile", "length", "solid_fraction", "pull_rate_mm_min",
                    "crystal_rotation_rpm", "crucible_rotation_rpm", "melt_level", "crystal_heat_transfer",
                    "melt_heat_transfer", "conductivity_trend", "elasticity"});
    zone_growth growth{.material = material_named(material_name.empty() ? in["material"].text() : material_name),
                       .crucible = in["crucible"].text(),
                       .charge_kg = load_quantity(in["charge_kg"]),
                       .length = load_optional(in, "length"),
                       .solid_fraction = load_optional(in, "solid_fraction"),
                       .pull_rate_mm_min = load_quantity(in["pull_rate_mm_min"]),
                       .crystal_rotation_rpm = load_optional(in, "crystal_rotation_rpm").value_or(0),
                       .crucible_rotation_rpm = load_optional(in, "crucible_rotation_rpm").value_or(0),
                       .melt_level = load_optional(in, "melt_level"),
                       .crystal_heat_transfer = load_optional(in, "crystal_heat_transfer").value_or(0),
                       .melt_heat_transfer = load_optional(in, "melt_heat_transfer").value_or(0),
                       .elasticity = load_elasticity(in)};
    for (const state_reader& item : in["profile"].items()) {
        const auto [length, diameter] = load_pair(item, "[length, diameter]");
        growth.profile.push_back({length, diameter});
    }
    if (in.has("conductivity_trend")) {
        growth.material.conductivity_trend = load_curve(in["conductivity_trend"]);
    }
    return growth;
}

[[nodiscard]] inline zone_prior load_prior(const std::string& name, const state_reader& in) {
    const bool is_relative = in.node().holds() == state::shape::record;
    if (is_relative) {
        check_keys(in, {"relative"});
    }
    return {name, is_relative ? in["relative"].number() : in.number(), is_relative};
}

} // namespace detail

/// Throws invalid_state, naming the field, or the part and the vertex. A `material_name` replaces the growth's.
[[nodiscard]] inline hot_zone load_hot_zone(const state_reader& in, std::string_view material_name = {}) {
    using namespace detail;
    check_keys(in, {"parameters", "materials", "parts", "outside", "control", "growth", "probes", "surface_sources",
                    "view_factors", "priors"});
    hot_zone zone{.control = in.has("control") ? std::optional(load_control(in["control"])) : std::nullopt,
                  .growth = in.has("growth") ? std::optional(load_growth(in["growth"], material_name)) : std::nullopt,
                  .uses_view_factors = !in.has("view_factors") || in["view_factors"].flag()};
    for (const std::string& name : get_entry_names(in, "parameters")) {
        in.check(!name.empty() && (name[0] < '0' || name[0] > '9') && name != "pi" &&
                     std::ranges::all_of(name, is_identifier_character),
                 "a parameter is called ", name,
                 "; expected letters, digits and _, starting with a letter, and not pi");
        zone.parameters.push_back({name, load_quantity(in["parameters"][name])});
    }
    for (const std::string& name : get_entry_names(in, "materials")) {
        zone.materials.push_back(load_material(name, in["materials"][name]));
    }
    for (const state_reader& item : in["parts"].items()) {
        zone.parts.push_back(load_part(item, zone.parts.size()));
    }
    const state_reader outside = in["outside"];
    check_keys(outside, {"temperature", "heat_transfer", "emissivity"});
    zone.outside = {load_quantity(outside["temperature"]), load_optional(outside, "heat_transfer"),
                    load_optional(outside, "emissivity")};
    for (const std::string& name : get_entry_names(in, "probes")) {
        zone.probes.push_back(load_probe(name, in["probes"][name]));
    }
    for (const state_reader& item :
         in.has("surface_sources") ? in["surface_sources"].items() : std::vector<state_reader>()) {
        check_keys(item, {"between", "flux_w_m2"});
        const std::vector<std::string> names = item["between"].texts();
        item.check(names.size() == 2, "between must name 2 parts");
        zone.surface_sources.push_back({names[0], names[1], load_quantity(item["flux_w_m2"])});
    }
    for (const std::string& name : get_entry_names(in, "priors")) {
        zone.priors.push_back(load_prior(name, in["priors"][name]));
    }
    return zone;
}

} // namespace boule::inline BOULE_ARCH::furnace
