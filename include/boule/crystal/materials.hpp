#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Properties are data: copy a material, change its fields, and it is a new one. docs/methods/furnace.md gives the
// sources, and lists the values that are unverified.

namespace boule::inline BOULE_ARCH {

/// A positive property against temperature: linear between its points, constant beyond them.
class property_curve {
public:
    struct point {
        double temperature_k = 0;
        double value = 0;

        bool operator==(const point&) const = default;
    };

    property_curve(double constant = 1) : property_curve({point{0, constant}}) {}

    /// Throws invalid_option unless the temperatures rise and the values are positive.
    explicit property_curve(std::vector<point> points) : points_(std::move(points)) {
        require(!points_.empty(), "a property curve needs at least 1 point");
        for (std::size_t i = 0; i < points_.size(); ++i) {
            above(0).check("a property curve's value", points_[i].value);
            (i == 0 ? at_least(0) : above(points_[i - 1].temperature_k))
                .check("a property curve's next temperature", points_[i].temperature_k);
        }
    }

    property_curve(std::initializer_list<point> points) : property_curve(std::vector(points)) {}

    [[nodiscard]] const std::vector<point>& get_points() const { return points_; }
    bool operator==(const property_curve&) const = default;

    [[nodiscard]] double operator()(double temperature_k) const { return tangent(temperature_k).value; }

    struct value_and_slope {
        double value = 0;
        double slope = 0; ///< Per kelvin.
    };

    [[nodiscard]] value_and_slope tangent(double temperature_k) const {
        const auto high = std::ranges::upper_bound(points_, temperature_k, {}, &point::temperature_k);
        if (high == points_.begin() || high == points_.end()) {
            return {high == points_.begin() ? high->value : points_.back().value, 0};
        }
        const point& low = *(high - 1);
        const double slope = (high->value - low.value) / (high->temperature_k - low.temperature_k);
        return {low.value + (slope * (temperature_k - low.temperature_k)), slope};
    }

    [[nodiscard]] property_curve times(double factor) const {
        property_curve scaled = *this;
        for (point& next : scaled.points_) {
            next.value *= factor;
        }
        return scaled;
    }

private:
    std::vector<point> points_;
};

/// A semiconductor, its melt and what holds it. Values are at the melting point; the defaults are silicon's.
struct crystal_material {
    std::string name = "si";
    double melting_point_k = 1685;
    double latent_heat_j_kg = 1.8e6;
    double solid_density_kg_m3 = 2330;
    double melt_density_kg_m3 = 2560;
    double solid_conductivity_w_m_k = 22.8;
    double melt_conductivity_w_m_k = 62;
    double solid_heat_capacity_j_kg_k = 1041;
    double melt_heat_capacity_j_kg_k = 1004;
    double melt_viscosity_pa_s = 0.57e-3;
    double melt_expansion_per_k = 1.03e-4;
    double solid_emissivity = 0.46;
    double melt_emissivity = 0.2;
    double surface_tension_n_m = 0.83;
    double growth_angle_deg = 11;

    double crucible_conductivity_w_m_k = 2; ///< Quartz.
    double crucible_emissivity = 0.8;
    double encapsulant_thickness_mm = 0;         ///< 0 for a bare melt.
    double encapsulant_conductivity_w_m_k = 2.0; ///< Boron oxide.
    double encapsulant_emissivity = 0.75;

    /// How the solid's conductivity changes as it cools. Only the ratio to its value at the melting point is used.
    property_curve conductivity_trend{{300, 152.5}, {400, 110.3}, {500, 81.8},  {600, 62.5},  {700, 49.4}, {800, 40.6},
                                      {900, 34.6},  {1000, 30.6}, {1200, 26.0}, {1400, 24.0}, {1685, 22.8}};

    /// In W/(m K).
    [[nodiscard]] property_curve solid_conductivity() const {
        return conductivity_trend.times(solid_conductivity_w_m_k / conductivity_trend(melting_point_k));
    }

    void fields(auto& field) {
        field("melting_point_k", melting_point_k, above(400));
        field("latent_heat_j_kg", latent_heat_j_kg, above(0));
        field("solid_density_kg_m3", solid_density_kg_m3, above(0));
        field("melt_density_kg_m3", melt_density_kg_m3, above(0));
        field("solid_conductivity_w_m_k", solid_conductivity_w_m_k, above(0));
        field("melt_conductivity_w_m_k", melt_conductivity_w_m_k, above(0));
        field("solid_heat_capacity_j_kg_k", solid_heat_capacity_j_kg_k, above(0));
        field("melt_heat_capacity_j_kg_k", melt_heat_capacity_j_kg_k, above(0));
        field("melt_viscosity_pa_s", melt_viscosity_pa_s, above(0));
        field("melt_expansion_per_k", melt_expansion_per_k, above(0));
        field("solid_emissivity", solid_emissivity, above(0).at_most(1));
        field("melt_emissivity", melt_emissivity, above(0).at_most(1));
        field("surface_tension_n_m", surface_tension_n_m, above(0));
        field("growth_angle_deg", growth_angle_deg, at_least(0).below(90));
        field("crucible_conductivity_w_m_k", crucible_conductivity_w_m_k, above(0));
        field("crucible_emissivity", crucible_emissivity, above(0).at_most(1));
        field("encapsulant_thickness_mm", encapsulant_thickness_mm, at_least(0));
        field("encapsulant_conductivity_w_m_k", encapsulant_conductivity_w_m_k, above(0));
        field("encapsulant_emissivity", encapsulant_emissivity, above(0).at_most(1));
    }
};

inline constexpr double gravity_m_s2 = 9.81;
inline constexpr double stefan_boltzmann_w_m2_k4 = 5.670374419e-8;

namespace materials {

/// In a quartz crucible.
[[nodiscard]] inline crystal_material silicon() { return {}; }

/// In a graphite crucible.
[[nodiscard]] inline crystal_material germanium() {
    return {.name = "ge",
            .melting_point_k = 1211.4,
            .latent_heat_j_kg = 508.5e3,
            .solid_density_kg_m3 = 5370,
            .melt_density_kg_m3 = 5534,
            .solid_conductivity_w_m_k = 17,
            .melt_conductivity_w_m_k = 39,
            .solid_heat_capacity_j_kg_k = 418,
            .melt_heat_capacity_j_kg_k = 390,
            .melt_viscosity_pa_s = 0.74e-3,
            .melt_expansion_per_k = 0.98e-4,
            .solid_emissivity = 0.55,
            .melt_emissivity = 0.2,
            .surface_tension_n_m = 0.59,
            .growth_angle_deg = 13,
            .crucible_conductivity_w_m_k = 55,
            .crucible_emissivity = 0.7,
            .conductivity_trend = {{300, 60}, {400, 43}, {600, 27}, {800, 20}, {1000, 17.4}, {1211.4, 17}}};
}

/// Under boron oxide in a crucible of pyrolytic boron nitride. The solid's conductivity goes as T^-1.09.
[[nodiscard]] inline crystal_material gallium_arsenide() {
    return {
        .name = "gaas",
        .melting_point_k = 1511,
        .latent_heat_j_kg = 726e3,
        .solid_density_kg_m3 = 5170,
        .melt_density_kg_m3 = 5720,
        .solid_conductivity_w_m_k = 7.12,
        .melt_conductivity_w_m_k = 17.8,
        .solid_heat_capacity_j_kg_k = 424,
        .melt_heat_capacity_j_kg_k = 434,
        .melt_viscosity_pa_s = 2.79e-3,
        .melt_expansion_per_k = 1.87e-4,
        .solid_emissivity = 0.55,
        .melt_emissivity = 0.55,
        .surface_tension_n_m = 0.45,
        .growth_angle_deg = 17,
        .crucible_conductivity_w_m_k = 2.8,
        .crucible_emissivity = 0.5,
        .encapsulant_thickness_mm = 10,
        .conductivity_trend = {
            {300, 41.5}, {400, 30.3}, {550, 21.4}, {700, 16.5}, {900, 12.5}, {1100, 10.1}, {1300, 8.39}, {1511, 7.12}}};
}

[[nodiscard]] inline std::vector<crystal_material> built_in() { return {silicon(), germanium(), gallium_arsenide()}; }

} // namespace materials

/// The material called si, ge or gaas, in any case. Throws invalid_option, listing the names, for another.
[[nodiscard]] inline crystal_material material_named(std::string_view name) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    std::vector<std::string> names;
    for (const crystal_material& material : materials::built_in()) {
        if (std::ranges::equal(material.name, name, {}, lower, lower)) {
            return material;
        }
        names.push_back(material.name);
    }
    fail<invalid_option>("material is ", name, "; it must be one of ", join(names));
}

} // namespace boule::inline BOULE_ARCH
