#pragma once

#include <boule/crystal/furnace/solver/cell_equations.hpp>
#include <boule/crystal/furnace/solver/enclosure.hpp>
#include <boule/crystal/furnace/solver/equation_set.hpp>
#include <boule/crystal/furnace/solver/radiation_equations.hpp>
#include <boule/crystal/furnace/solver/step_control.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

namespace detail {

/// The derivatives of a cell's equations by the front's shape, as forward differences.
inline void add_shape_slopes(equation_set& equations, std::size_t cell, const cell_state& current,
                             const cell_residual& local, std::size_t field_count) {
    const unknowns& layout = *equations.layout;
    const std::array<std::size_t, nodes_per_cell>& nodes = equations.problem->mesh.cells[cell];
    std::size_t first = no_index;
    std::size_t end = 0;
    for (const std::size_t node : nodes) {
        if (const std::size_t start = layout.get_coupling(node).first; start != no_index) {
            first = std::min(first, start);
            end = std::max(end, start + 3);
        }
    }
    const double step =
        1e-7 * (distance(current.nodes[0], current.nodes[1]) + distance(current.nodes[1], current.nodes[2]));
    for (std::size_t rise = first; rise < std::min(end, layout.get_moving_front_size()); ++rise) {
        cell_state moved = current;
        bool has_moved = false;
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            const unknowns::front_coupling& coupling = layout.get_coupling(nodes[k]);
            if (rise >= coupling.first && rise - coupling.first < 3 && coupling.weights[rise - coupling.first] != 0) {
                moved.nodes[k].z += step * coupling.weights[rise - coupling.first];
                has_moved = true;
            }
        }
        if (!has_moved) {
            continue;
        }
        const cell_residual changed =
            compute_cell_equations(*equations.problem, equations.problem->get_medium(cell), moved,
                                   equations.values[layout.get_power_index()], 0, nullptr);
        for (std::size_t equation = 0; equation < field_count; ++equation) {
            for (std::size_t i = 0; i < nodes_per_cell; ++i) {
                equations.add_slope(layout.get_row(nodes[i], equation), layout.get_rise_index(rise),
                                    (changed.equations[equation][i] - local.equations[equation][i]) / step);
            }
        }
    }
}

inline void add_cell(equation_set& equations, std::size_t cell, double inertia, cell_jacobian& slopes) {
    const field_problem& problem = *equations.problem;
    const unknowns& layout = *equations.layout;
    const medium& filling = problem.get_medium(cell);
    const std::array<std::size_t, nodes_per_cell>& nodes = problem.mesh.cells[cell];
    const std::size_t field_count = problem.has_flow_in(filling) ? field::count : 1;
    const bool needs_slopes = equations.jacobian != nullptr;
    const cell_state current = layout.get_cell_state(cell, equations.values);
    for (std::size_t equation = 0; needs_slopes && equation < field_count; ++equation) {
        std::fill_n(slopes[equation].begin(), field_count, std::array<nodal, nodes_per_cell>{});
    }
    const cell_residual local =
        compute_cell_equations(problem, filling, current, equations.values[layout.get_power_index()], inertia,
                               needs_slopes ? &slopes : nullptr);
    for (std::size_t equation = 0; equation < field_count; ++equation) {
        for (std::size_t i = 0; i < nodes_per_cell; ++i) {
            const std::size_t row = layout.get_row(nodes[i], equation);
            equations.residual[row] += local.equations[equation][i];
            for (std::size_t unknown = 0; needs_slopes && unknown < field_count; ++unknown) {
                for (std::size_t j = 0; field::depends[equation][unknown] && j < nodes_per_cell; ++j) {
                    equations.add_slope(row, unknowns::get_index(nodes[j], unknown), slopes[equation][unknown][i][j]);
                }
            }
            if (equation == field::temperature && filling.controlled_w_m3 != 0) {
                equations.add_slope(row, layout.get_power_index(), local.by_power[i]);
            }
        }
    }
    if (needs_slopes) {
        add_shape_slopes(equations, cell, current, local, field_count);
    }
}

/// Adds the loss heat_transfer (T - transfer_temperature_k) + emissivity sigma (T^4 - T0^4) of one side.
inline void add_ambient_loss(equation_set& equations, const side_nodes& nodes, double heat_transfer,
                             double transfer_temperature_k, const property_curve* emissivity, double fixed_emissivity) {
    const double ambient = get_black_emission(equations.problem->outside.temperature_k).value;
    equations.loss_w += equations.add_heat_loss(nodes, [&](double temperature_k) {
        const auto emission = get_black_emission(temperature_k);
        const auto e = emissivity != nullptr ? emissivity->tangent(temperature_k)
                                             : property_curve::value_and_slope{fixed_emissivity, 0};
        return property_curve::value_and_slope{
            (heat_transfer * (temperature_k - transfer_temperature_k)) + (e.value * (emission.value - ambient)),
            heat_transfer + (e.value * emission.slope) + (e.slope * (emission.value - ambient))};
    });
}

/// The surroundings, heat transfer coefficients, radiation without view factors, and surface sources.
inline void add_surfaces(equation_set& equations) {
    const field_problem& problem = *equations.problem;
    problem.mesh.for_each_side([&](std::size_t cell, std::size_t neighbour, const side_nodes& nodes) {
        const medium& filling = problem.get_medium(cell);
        if (is_transparent(filling.kind) ||
            (neighbour != no_index && problem.cell_media[neighbour] == problem.cell_media[cell])) {
            return;
        }
        if (neighbour == no_index) {
            const surroundings& outside = problem.outside;
            add_ambient_loss(equations, nodes, outside.heat_transfer_w_m2_k, outside.temperature_k, nullptr,
                             outside.emissivity);
            return;
        }
        if (is_transparent(problem.get_medium(neighbour).kind) &&
            (filling.heat_transfer_w_m2_k != 0 || !problem.uses_view_factors)) {
            add_ambient_loss(equations, nodes, filling.heat_transfer_w_m2_k, filling.heat_transfer_temperature_k,
                             problem.uses_view_factors ? nullptr : &filling.emissivity, 0);
        }
        for (const surface_source& source : problem.surface_sources) {
            if (source.first_medium == problem.cell_media[cell] &&
                source.second_medium == problem.cell_media[neighbour]) {
                equations.latent_w -= equations.add_heat_loss(nodes, [&](double /*temperature_k*/) {
                    return property_curve::value_and_slope{-source.flux_w_m2, 0};
                });
            }
        }
    });
}

/// Each moving node of the front obeys T + stiffness (r h')' / r = melting point, as the balance of a ring around it.
inline void add_front(equation_set& equations, double drag_k_m) {
    const unknowns& layout = *equations.layout;
    for (std::size_t k = 0; k < layout.get_moving_front_size(); ++k) {
        const growth_front& front = *equations.problem->front;
        const std::size_t row = layout.get_rise_index(k);
        equations.residual[row] = equations.values[unknowns::get_index(front.nodes[k])] - front.melting_point_k;
        equations.add_slope(row, row, -drag_k_m);
        equations.add_slope(row, unknowns::get_index(front.nodes[k]), 1);

        const auto get_radius = [&](std::size_t index) { return equations.problem->mesh.nodes[front.nodes[index]].r; };
        const auto get_halfway = [&](std::size_t other) { return (get_radius(k) + get_radius(other)) / 2; };
        const std::size_t inner = k == 0 ? 0 : k - 1;
        const std::size_t outer = std::min(k + 1, front.nodes.size() - 1);
        const double ring = ((get_halfway(outer) * get_halfway(outer)) - (get_halfway(inner) * get_halfway(inner))) / 2;
        for (const std::size_t other : {inner, outer}) {
            if (other != k) {
                const double slope =
                    front.stiffness_k_m * get_halfway(other) / (std::abs(get_radius(other) - get_radius(k)) * ring);
                equations.residual[row] +=
                    slope * (equations.values[layout.get_rise_index(other)] - equations.values[row]);
                equations.add_slope(row, layout.get_rise_index(other), slope);
                equations.add_slope(row, row, -slope);
            }
        }
    }
}

inline void add_control(equation_set& equations, const temperature_control& control) {
    const std::size_t row = equations.layout->get_power_index();
    equations.residual[row] = -control.temperature_k;
    equations.add_slope(row, row, 0);
    for (const auto& [node, weight] : control.weights) {
        equations.residual[row] += weight * equations.values[unknowns::get_index(node)];
        equations.add_slope(row, unknowns::get_index(node), weight);
    }
}

} // namespace detail

/// The residual of all a problem's equations at `values`. Fills `jacobian` unless it is null.
[[nodiscard]] inline equation_set assemble_equations(const field_problem& problem, const enclosure& surfaces,
                                                     const unknowns& layout, std::span<const double> values,
                                                     easing eased = {}, sparse_entries* jacobian = nullptr) {
    equation_set equations{&problem, &layout, values, jacobian, std::vector<double>(layout.size())};
    if (jacobian != nullptr) {
        jacobian->restart();
    }
    cell_jacobian slopes{};
    for (std::size_t cell = 0; cell < problem.mesh.cells.size(); ++cell) {
        if (problem.get_medium(cell).kind != medium_kind::vacuum) {
            detail::add_cell(equations, cell, eased.inertia, slopes);
        }
    }
    detail::add_radiation(equations, surfaces);
    detail::add_surfaces(equations);
    detail::add_front(equations, eased.drag_k_m);
    if (problem.control) {
        detail::add_control(equations, *problem.control);
    }
    return equations;
}

} // namespace boule::inline BOULE_ARCH::furnace
