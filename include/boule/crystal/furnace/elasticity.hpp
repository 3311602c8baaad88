#pragma once

#include <boule/crystal/materials.hpp>

#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// The thermal strain at T is expansion_per_k(T) (T - expansion_reference_k).
inline constexpr double expansion_reference_k = 280;

/// An isotropic, linearly elastic solid.
struct elastic_properties {
    property_curve youngs_modulus_pa{};
    double poisson_ratio = 0.25;
    property_curve expansion_per_k{}; ///< The mean linear expansion from expansion_reference_k.
};

/// The properties of si and ge (MACPLAS's fits) and of gaas (at 300 K), also under a name such as ge-changed. Nothing
/// for another material.
[[nodiscard]] inline std::optional<elastic_properties> find_elasticity(std::string_view material_name) {
    const auto tabulate = [](const auto& formula) {
        std::vector<property_curve::point> points;
        for (int temperature_k = 275; temperature_k <= 1800; temperature_k += 25) {
            points.push_back({static_cast<double>(temperature_k), formula(temperature_k)});
        }
        return property_curve(std::move(points));
    };
    const auto tabulate_expansion = [&](double plateau, double rate, double shift, double slope) {
        return tabulate([=](double t) { return (-plateau * std::expm1(-rate * (t + shift))) + (slope * t); });
    };
    const std::string_view name = material_name.substr(0, material_name.find('-'));
    if (name == "si") {
        return elastic_properties{tabulate([](double t) { return 1.7e11 - (2.771e4 * t * t); }), 0.25,
                                  tabulate_expansion(3.479503e-6, 3.264259e-3, 57.2677, 3.691665e-10)};
    }
    if (name == "ge") {
        return elastic_properties{1.03e11, 0.26, tabulate_expansion(6.68706e-6, 2.36063e-3, 509.324, 3.12223e-10)};
    }
    return name == "gaas" ? std::optional(elastic_properties{8.53e10, 0.31, 5.73e-6}) : std::nullopt;
}

} // namespace boule::inline BOULE_ARCH::furnace
