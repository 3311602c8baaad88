#pragma once

#include <boule/crystal/furnace/solver/enclosure.hpp>
#include <boule/crystal/furnace/solver/equation_set.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

// A surface loses e (E - G), with E = sigma T^4 and the irradiation G linear along a patch. The unknowns are the two
// modes of the radiosity J = e E + (1 - e) G. Then G follows from the patch's own values, and only the radiosities
// couple densely: A J = e A E + (1 - e) sum(A F J). A patch's emissivity e is that of its mean temperature.

namespace boule::inline BOULE_ARCH::furnace::detail {

/// The integrals over a patch of one node's shape function.
struct patch_node {
    std::size_t row = 0;
    double emission_w = 0;                  ///< Of E.
    std::array<double, 2> area_m2{};        ///< Of each mode's function.
    std::array<double, 2> emission_slope{}; ///< Of each mode's function times dE/dT.
};

struct patch_integrals {
    std::vector<patch_node> nodes{};
    std::array<double, 2> emission_w_m2{}; ///< The modes of E.
    double mean_temperature_k = 0;

    patch_integrals(const equation_set& equations, const radiation_patch& patch) : nodes((2 * patch.sides.size()) + 1) {
        for (std::size_t side = 0; side < patch.sides.size(); ++side) {
            equations.integrate(patch.sides[side], [&](const side_point& at) {
                const auto emission = get_black_emission(at.temperature_k);
                const std::array<double, 2> weights{at.area_m2, at.area_m2 * patch.get_tilt(at.position)};
                mean_temperature_k += at.temperature_k * at.area_m2 / patch.area_m2;
                for (std::size_t i = 0; i < 3; ++i) {
                    patch_node& node = nodes[(2 * side) + i];
                    node.row = unknowns::get_index(patch.sides[side][i]);
                    node.emission_w += at.shapes[i] * at.area_m2 * emission.value;
                    for (std::size_t mode = 0; mode < 2; ++mode) {
                        node.area_m2[mode] += at.shapes[i] * weights[mode];
                        node.emission_slope[mode] += at.shapes[i] * weights[mode] * emission.slope;
                        emission_w_m2[mode] += at.shapes[i] * weights[mode] * emission.value / patch.area_m2;
                    }
                }
            });
        }
    }
};

/// sum(A F J) for one mode of a cavity, in W.
[[nodiscard]] inline double sum_incident_power(const equation_set& equations, const enclosure::cavity& cavity,
                                               std::size_t mode) {
    const double* const radiosities = &equations.values[equations.layout->get_radiosity_index(2 * cavity.first_patch)];
    const std::span<const double> areas = cavity.exchange.row(mode);
    double sum = 0;
    for (std::size_t other = 0; other < areas.size(); ++other) {
        sum += areas[other] * radiosities[other];
    }
    return sum;
}

/// Adds the two radiosity equations of patch `index` of a cavity, and its terms in the heat equations.
inline void add_patch(equation_set& equations, const enclosure::cavity& cavity, std::size_t index,
                      const radiation_patch& patch) {
    constexpr double max_emissivity = 0.9999; // G cannot be recovered from J at e = 1
    const patch_integrals integrals(equations, patch);
    const property_curve& curve = equations.problem->media[patch.medium_index].emissivity;
    const auto tangent = curve.tangent(integrals.mean_temperature_k);
    const double e = std::min(tangent.value, max_emissivity);
    const double emissivity_slope = e < max_emissivity ? tangent.slope / patch.area_m2 : 0;
    const double absorbed_per_reflected = e / (1 - e);
    const std::size_t first_row = equations.layout->get_radiosity_index(2 * cavity.first_patch);

    for (const side_nodes& side : patch.sides) {
        equations.add_heat_loss(side, [e](double temperature_k) {
            const auto emission = get_black_emission(temperature_k);
            return property_curve::value_and_slope{e * emission.value, e * emission.slope};
        });
    }
    std::array<double, 2> absorbed_by_emissivity{};
    for (std::size_t mode = 0; mode < 2; ++mode) {
        const std::size_t row = first_row + (2 * index) + mode;
        const double emission = integrals.emission_w_m2[mode];
        const double reflected = equations.values[row] - (e * emission);
        const double incident_w = sum_incident_power(equations, cavity, (2 * index) + mode);
        const double irradiation = reflected / (1 - e);
        absorbed_by_emissivity[mode] = irradiation + (absorbed_per_reflected * (irradiation - emission));
        equations.residual[row] = (patch.area_m2 * reflected) - ((1 - e) * incident_w);
        equations.add_slope(row, row, patch.area_m2);
        for (std::size_t other = 0; equations.jacobian != nullptr && other < cavity.exchange.columns(); ++other) {
            if (const double area = cavity.exchange((2 * index) + mode, other); area != 0) {
                equations.add_slope(row, first_row + other, -(1 - e) * area);
            }
        }
        for (const patch_node& node : integrals.nodes) {
            equations.residual[node.row] -= e * irradiation * node.area_m2[mode];
            equations.add_slope(node.row, row, -absorbed_per_reflected * node.area_m2[mode]);
            equations.add_slope(row, node.row,
                                ((incident_w - (patch.area_m2 * emission)) * emissivity_slope * node.area_m2[0]) -
                                    (e * node.emission_slope[mode]));
        }
    }
    for (std::size_t i = 0; equations.jacobian != nullptr && i < integrals.nodes.size(); ++i) {
        const patch_node& node = integrals.nodes[i];
        const double by_emissivity = node.emission_w - (node.area_m2[0] * absorbed_by_emissivity[0]) -
                                     (node.area_m2[1] * absorbed_by_emissivity[1]);
        for (const patch_node& other : integrals.nodes) {
            const double through_modes =
                (node.area_m2[0] * other.emission_slope[0]) + (node.area_m2[1] * other.emission_slope[1]);
            equations.add_slope(node.row, other.row,
                                (e * absorbed_per_reflected * through_modes / patch.area_m2) +
                                    (by_emissivity * emissivity_slope * other.area_m2[0]));
        }
    }
}

inline void add_radiation(equation_set& equations, const enclosure& surfaces) {
    for (const enclosure::cavity& cavity : surfaces.cavities) {
        for (std::size_t index = 0; index < cavity.patch_count; ++index) {
            const radiation_patch& patch = surfaces.patches[cavity.first_patch + index];
            if (patch.medium_index != no_index) {
                add_patch(equations, cavity, index, patch);
            } else {
                equations.loss_w +=
                    sum_incident_power(equations, cavity, 2 * index) -
                    (patch.area_m2 * get_black_emission(equations.problem->outside.temperature_k).value);
            }
        }
    }
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
