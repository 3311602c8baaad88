#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/elasticity.hpp>
#include <boule/crystal/furnace/fields.hpp>
#include <boule/crystal/furnace/solver/element.hpp>
#include <boule/crystal/furnace/solver/sparse_lu.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

// Axisymmetric thermoelasticity of a body with free surfaces. With displacements u and w, the strains are du/dr, u/r,
// dw/dz and the shear du/dz + dw/dr. Node n has the unknowns 2 n (u) and 2 n + 1 (w).

namespace boule::inline BOULE_ARCH::furnace {

namespace detail {

/// Radial, azimuthal and axial components, and the shear.
using symmetric_tensor = std::array<double, 4>;

/// The elastic law at one point of a cell.
struct elastic_point {
    double lambda = 0;
    double mu = 0;
    double thermal_strain = 0;
    std::array<symmetric_tensor, 2 * nodes_per_cell> strains{}; ///< For a unit of each of the cell's unknowns.

    elastic_point(const elastic_properties& material, const cell_point& at, const nodal& temperatures) {
        const double temperature_k = at.evaluate(temperatures).value;
        const double nu = material.poisson_ratio;
        mu = material.youngs_modulus_pa(temperature_k) / (2 * (1 + nu));
        lambda = 2 * mu * nu / (1 - (2 * nu));
        thermal_strain = material.expansion_per_k(temperature_k) * (temperature_k - expansion_reference_k);
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            const double hoop = at.position.r > snap_distance_m / 100 ? at.shape[k] / at.position.r : at.by_r[k];
            strains[2 * k] = {at.by_r[k], hoop, 0, at.by_z[k]};
            strains[(2 * k) + 1] = {0, 0, at.by_z[k], at.by_r[k]};
        }
    }

    [[nodiscard]] symmetric_tensor get_stress(const symmetric_tensor& strain) const {
        const double pressure = lambda * (strain[0] + strain[1] + strain[2]);
        return {pressure + (2 * mu * strain[0]), pressure + (2 * mu * strain[1]), pressure + (2 * mu * strain[2]),
                mu * strain[3]};
    }
};

[[nodiscard]] inline double contract(const symmetric_tensor& stress, const symmetric_tensor& strain) {
    return (stress[0] * strain[0]) + (stress[1] * strain[1]) + (stress[2] * strain[2]) + (stress[3] * strain[3]);
}

[[nodiscard]] inline nodal get_cell_temperatures(const field_solution& fields, std::size_t cell) {
    nodal temperatures{};
    std::ranges::transform(fields.mesh.cells[cell], temperatures.begin(),
                           [&](std::size_t node) { return fields.temperature_k[node]; });
    return temperatures;
}

template <std::floating_point Scalar>
[[nodiscard]] std::vector<double> solve_displacements(const field_solution& fields, std::span<const std::size_t> cells,
                                                      const elastic_properties& material) {
    constexpr std::size_t size = 2 * nodes_per_cell;
    constexpr double spring = 1e-11; // removes the rigid axial motion of each connected piece
    std::vector<unknown_role> roles(2 * fields.mesh.nodes.size(), unknown_role::fixed);
    std::vector<double> load(roles.size());
    sparse_entries stiffness;
    for (const std::size_t cell : cells) {
        const auto get_row = [&](std::size_t i) { return (2 * fields.mesh.cells[cell][i / 2]) + (i % 2); };
        const nodal temperatures = get_cell_temperatures(fields, cell);
        std::array<std::array<double, size>, size> local{};
        integrate_cell(fields.mesh.get_positions(cell), [&](const cell_point& at, double volume) {
            const elastic_point law(material, at, temperatures);
            for (std::size_t i = 0; i < size; ++i) {
                const symmetric_tensor stress = law.get_stress(law.strains[i]);
                load[get_row(i)] += volume * law.thermal_strain * (stress[0] + stress[1] + stress[2]);
                for (std::size_t j = 0; j < size; ++j) {
                    local[i][j] += volume * contract(stress, law.strains[j]);
                }
            }
        });
        for (std::size_t i = 0; i < size; ++i) {
            const bool is_fixed = i % 2 == 0 && fields.mesh.nodes[get_row(i) / 2].r == 0;
            roles[get_row(i)] = is_fixed ? unknown_role::fixed : unknown_role::free;
            for (std::size_t j = 0; j < size; ++j) {
                stiffness.add(get_row(i), get_row(j), local[i][j] * (i == j ? 1 + spring : 1));
            }
        }
    }
    sparse_lu<Scalar> factors(roles);
    require<numerical_failure>(factors.factorize(stiffness), "the stiffness matrix is singular");
    return factors.solve(load);
}

} // namespace detail

/// The von Mises stress, in Pa, at each node of the medium `medium_index`; missing at other nodes. The body is free:
/// neighbouring parts and gravity exert no force. A node's stress is the mean over the cells that share it.
template <std::floating_point Scalar = double>
[[nodiscard]] std::vector<double> compute_von_mises_stress(const field_solution& fields, std::size_t medium_index,
                                                           const elastic_properties& material) {
    std::vector<std::size_t> cells;
    for (std::size_t cell = 0; cell < fields.cell_media.size(); ++cell) {
        if (fields.cell_media[cell] == medium_index) {
            cells.push_back(cell);
        }
    }
    std::vector<double> von_mises(fields.mesh.nodes.size(), missing);
    if (cells.empty()) {
        return von_mises;
    }
    const std::vector<double> displacements = detail::solve_displacements<Scalar>(fields, cells, material);
    std::vector<detail::symmetric_tensor> sums(von_mises.size());
    std::vector<double> cell_counts(von_mises.size());
    for (const std::size_t cell : cells) {
        const std::array<std::size_t, nodes_per_cell>& nodes = fields.mesh.cells[cell];
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            const cell_point at(fields.mesh.get_positions(cell), reference_nodes[k][0], reference_nodes[k][1]);
            const detail::elastic_point law(material, at, detail::get_cell_temperatures(fields, cell));
            cell_counts[nodes[k]] += 1;
            // The thermal strain is isotropic, so it has no part in the von Mises stress.
            for (std::size_t i = 0; i < law.strains.size(); ++i) {
                const detail::symmetric_tensor stress = law.get_stress(law.strains[i]);
                for (std::size_t component = 0; component < stress.size(); ++component) {
                    sums[nodes[k]][component] += stress[component] * displacements[(2 * nodes[i / 2]) + (i % 2)];
                }
            }
        }
    }
    for (std::size_t node = 0; node < von_mises.size(); ++node) {
        const auto [radial, hoop, axial, shear] = sums[node];
        const double squares = std::pow(radial - hoop, 2) + std::pow(hoop - axial, 2) + std::pow(axial - radial, 2);
        von_mises[node] =
            cell_counts[node] == 0 ? missing : std::sqrt((squares / 2) + (3 * shear * shear)) / cell_counts[node];
    }
    return von_mises;
}

} // namespace boule::inline BOULE_ARCH::furnace
