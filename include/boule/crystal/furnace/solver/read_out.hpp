#pragma once

#include <boule/crystal/furnace/fields.hpp>
#include <boule/crystal/furnace/solver/assembly.hpp>

#include <cstddef>
#include <span>
#include <vector>

// From the solver's unknowns to physical fields.

namespace boule::inline BOULE_ARCH::furnace::detail {

/// The moved mesh, the temperature, the front and the power scale.
[[nodiscard]] inline field_solution read_temperatures(const field_problem& problem, const unknowns& layout,
                                                      std::span<const double> values) {
    field_solution solution{.mesh = problem.mesh,
                            .cell_media = problem.cell_media,
                            .temperature_k = std::vector(problem.mesh.nodes.size(), missing),
                            .power_scale = values[layout.get_power_index()]};
    for (std::size_t cell = 0; cell < problem.mesh.cells.size(); ++cell) {
        solution.cell_kinds.push_back(problem.get_medium(cell).kind);
        for (const std::size_t node : problem.mesh.cells[cell]) {
            if (solution.cell_kinds.back() != medium_kind::vacuum) {
                solution.mesh.nodes[node] = layout.get_position(node, values);
                solution.temperature_k[node] = values[unknowns::get_index(node)];
            }
        }
    }
    for (std::size_t k = 0; k < layout.get_front_size(); ++k) {
        solution.front.push_back(solution.mesh.nodes[problem.front->nodes[k]]);
    }
    return solution;
}

/// A node's velocity is the mean over the cells that share it.
inline void read_flow(const field_problem& problem, const unknowns& layout, std::span<const double> values,
                      field_solution& solution) {
    std::vector<double> cell_counts(problem.mesh.nodes.size());
    solution.radial_m_s = solution.axial_m_s = solution.azimuthal_m_s = solution.stream_m3_s = cell_counts;
    for (std::size_t cell = 0; cell < problem.mesh.cells.size(); ++cell) {
        if (!problem.has_flow_in(problem.get_medium(cell))) {
            continue;
        }
        const cell_state current = layout.get_cell_state(cell, values);
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            const cell_point at(current.nodes, reference_nodes[k][0], reference_nodes[k][1]);
            const double radius = current.nodes[k].r;
            const point velocity = get_velocity(at.evaluate(current.fields[field::stream]), radius);
            const std::size_t node = problem.mesh.cells[cell][k];
            cell_counts[node] += 1;
            solution.radial_m_s[node] += (velocity.r - solution.radial_m_s[node]) / cell_counts[node];
            solution.axial_m_s[node] += (velocity.z - solution.axial_m_s[node]) / cell_counts[node];
            solution.azimuthal_m_s[node] = radius * current.fields[field::swirl][k];
            solution.stream_m3_s[node] = radius * radius * current.fields[field::stream][k];
        }
    }
}

[[nodiscard]] inline energy_balance read_energy(const field_problem& problem, const enclosure& surfaces,
                                                const unknowns& layout, std::span<const double> values) {
    const equation_set equations = assemble_equations(problem, surfaces, layout, values);
    energy_balance energy{.latent_w = equations.latent_w, .loss_w = equations.loss_w};
    for (std::size_t node = 0; node < problem.mesh.nodes.size(); ++node) {
        // At a fixed temperature the residual is the heat that flows in.
        if (layout.get_roles()[unknowns::get_index(node)] == unknown_role::fixed) {
            energy.loss_w -= equations.residual[unknowns::get_index(node)];
        }
    }
    for (std::size_t cell = 0; cell < problem.mesh.cells.size(); ++cell) {
        const medium& filling = problem.get_medium(cell);
        const cell_state current = layout.get_cell_state(cell, values);
        integrate_cell(current.nodes, [&](const cell_point& at, double volume) {
            energy.heating_w += volume * get_heating(problem, filling, at.position, values[layout.get_power_index()]);
            energy.carried_w -= volume * filling.heat_capacity_j_m3_k * filling.rise_m_s *
                                at.evaluate(current.fields[field::temperature]).by_z;
        });
    }
    return energy;
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
