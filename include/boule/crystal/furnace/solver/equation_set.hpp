#pragma once

#include <boule/crystal/furnace/solver/element.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>
#include <boule/crystal/furnace/solver/sparse_entries.hpp>
#include <boule/crystal/furnace/solver/unknowns.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// A Gauss point on a cell side, as it lies with the front flat.
struct side_point {
    std::array<double, 3> shapes{};
    point position{};
    double area_m2 = 0;
    double temperature_k = 0;
};

/// The residual of a problem's equations at given values of the unknowns, and their Jacobian, while terms are added.
struct equation_set {
    const field_problem* problem = nullptr;
    const unknowns* layout = nullptr;
    std::span<const double> values{};
    sparse_entries* jacobian = nullptr; ///< Null if only the residual is needed.
    std::vector<double> residual{};
    double loss_w = 0;   ///< The heat that leaves through surfaces.
    double latent_w = 0; ///< The heat that surface sources give.

    void add_slope(std::size_t row, std::size_t column, double value) const {
        if (jacobian != nullptr) {
            jacobian->add(row, column, value);
        }
    }

    template <std::invocable<const side_point&> Visit>
    void integrate(const side_nodes& nodes, const Visit& visit) const {
        integrate_side(problem->mesh.nodes[nodes[0]], problem->mesh.nodes[nodes[2]],
                       [&](const std::array<double, 3>& shapes, point position, double area) {
                           side_point at{shapes, position, area};
                           for (std::size_t i = 0; i < 3; ++i) {
                               at.temperature_k += shapes[i] * values[unknowns::get_index(nodes[i])];
                           }
                           visit(at);
                       });
    }

    /// get_flux(temperature) gives the flux that leaves a side, in W/m2, and its slope. Returns the heat lost, in W.
    template <std::invocable<double> Flux>
    double add_heat_loss(const side_nodes& nodes, const Flux& get_flux) {
        double total_w = 0;
        std::array<std::array<double, 3>, 3> slopes{};
        integrate(nodes, [&](const side_point& at) {
            const property_curve::value_and_slope flux = get_flux(at.temperature_k);
            total_w += at.area_m2 * flux.value;
            for (std::size_t i = 0; i < 3; ++i) {
                residual[unknowns::get_index(nodes[i])] += at.shapes[i] * at.area_m2 * flux.value;
                for (std::size_t j = 0; j < 3; ++j) {
                    slopes[i][j] += at.shapes[i] * at.shapes[j] * at.area_m2 * flux.slope;
                }
            }
        });
        for (std::size_t k = 0; k < 9; ++k) {
            add_slope(unknowns::get_index(nodes[k / 3]), unknowns::get_index(nodes[k % 3]), slopes[k / 3][k % 3]);
        }
        return total_w;
    }
};

/// sigma T^4, in W/m2, and its slope.
[[nodiscard]] inline property_curve::value_and_slope get_black_emission(double temperature_k) {
    const double cubic = stefan_boltzmann_w_m2_k4 * temperature_k * temperature_k * temperature_k;
    return {cubic * temperature_k, 4 * cubic};
}

} // namespace boule::inline BOULE_ARCH::furnace
