#pragma once

#include <boule/crystal/furnace/hot_zone/locate_probe.hpp>
#include <boule/crystal/furnace/hot_zone/zone_layout.hpp>
#include <boule/crystal/furnace/mesh/generate_mesh.hpp>
#include <boule/crystal/furnace/options.hpp>
#include <boule/crystal/furnace/solver/element.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

// From a hot zone's layout and mesh to the solver's problem. Its media are numbered as the layout's parts are.

namespace boule::inline BOULE_ARCH::furnace::detail {

/// Spreads each heater's power over its volume in the mesh.
inline void add_media(const zone_layout& layout, field_problem& problem) {
    std::vector<double> volumes(layout.parts.size());
    for (std::size_t cell = 0; cell < problem.mesh.cells.size(); ++cell) {
        volumes[problem.cell_media[cell]] +=
            compute_swept_volume(std::span<const point>(problem.mesh.get_positions(cell)).first(3));
    }
    for (std::size_t index = 0; index < layout.parts.size(); ++index) {
        const part_layout& part = layout.parts[index];
        medium& filling = problem.media.emplace_back(part.filling);
        if (part.is_heater) {
            filling.controlled_w_m3 = part.power_factor * part.controlled_w / volumes[index];
            filling.heating_w_m3 = part.power_factor * part.fixed_w / volumes[index];
        }
    }
}

inline void set_temperatures(const zone_layout& layout, field_problem& problem) {
    constexpr double default_guess_k = 1000;
    for (const point position : problem.mesh.nodes) {
        const double cooling = layout.growth ? std::exp(-std::max(position.z - layout.growth->level_m, 0.0) /
                                                        (4 * layout.growth->drives.crystal_radius_m))
                                             : 1;
        problem.initial_temperature_k.push_back(
            layout.control_position ? layout.control_temperature_k * (0.7 + (0.3 * cooling)) : default_guess_k);
    }
    const auto fix_nodes = [&](std::span<const std::size_t> nodes, double temperature_k) {
        for (const std::size_t node : nodes) {
            problem.fixed_nodes.push_back(node);
            problem.initial_temperature_k[node] = temperature_k;
        }
    };
    problem.mesh.for_each_side([&](std::size_t cell, std::size_t neighbour, const side_nodes& nodes) {
        const medium_kind kind = problem.get_medium(cell).kind;
        if (neighbour == no_index && kind != medium_kind::vacuum &&
            (layout.is_outside_fixed || kind == medium_kind::gas)) {
            fix_nodes(nodes, layout.outside.temperature_k);
        }
    });
    for (std::size_t cell = 0; cell < problem.mesh.cells.size(); ++cell) {
        if (const std::optional<double>& temperature_k = layout.parts[problem.cell_media[cell]].temperature_k) {
            fix_nodes(problem.mesh.cells[cell], *temperature_k);
        }
    }
}

/// An encapsulant is a hundred times as viscous as the stirred melt. It is a wall that turns as Couette flow does.
[[nodiscard]] inline melt_flow make_melt_flow(const zone_layout& layout, const field_problem& problem) {
    const growth_layout& growth = *layout.growth;
    const melt_drives& drives = growth.drives;
    melt_flow flow{.viscosity_m2_s = growth.transport.viscosity_m2_s,
                   .buoyancy_m_s2_k = gravity_m_s2 * growth.material.melt_expansion_per_k,
                   .length_m = drives.melt_radius_m,
                   .turnover_s =
                       drives.melt_radius_m / std::hypot(growth.transport.convective_m_s,
                                                         0.2 * drives.crystal_rotation_rad_s * drives.crystal_radius_m),
                   .wall_rotation = std::vector(problem.mesh.nodes.size(), missing)};
    const auto get_couette_profile = [&](double r) { return std::pow(drives.melt_radius_m / r, 2) - 1; };
    problem.mesh.for_each_side([&](std::size_t cell, std::size_t neighbour, const side_nodes& nodes) {
        if (problem.cell_media[cell] != layout.get_melt_index() || neighbour == no_index ||
            problem.cell_media[neighbour] == layout.get_melt_index() ||
            is_transparent(problem.get_medium(neighbour).kind)) {
            return;
        }
        const std::size_t wall = problem.cell_media[neighbour];
        for (const std::size_t node : nodes) {
            const double crystal_share =
                wall < layout.user_part_count ? 0
                : wall == layout.get_crystal_index()
                    ? 1
                    : get_couette_profile(problem.mesh.nodes[node].r) / get_couette_profile(drives.crystal_radius_m);
            flow.wall_rotation[node] =
                std::lerp(drives.crucible_rotation_rad_s, drives.crystal_rotation_rad_s, crystal_share);
        }
    });
    return flow;
}

[[nodiscard]] inline growth_front make_growth_front(const zone_layout& layout, const field_problem& problem,
                                                    const solver_options& options) {
    const growth_layout& growth = *layout.growth;
    const triangle_mesh& mesh = problem.mesh;
    growth_front front{.melting_point_k = growth.material.melting_point_k,
                       .stiffness_k_m = options.front_stiffness_k_mm / 1000,
                       .follow = std::vector<double>(mesh.nodes.size())};
    mesh.for_each_side([&](std::size_t cell, std::size_t neighbour, const side_nodes& nodes) {
        if (problem.cell_media[cell] == layout.get_crystal_index() && neighbour != no_index &&
            problem.cell_media[neighbour] == layout.get_melt_index()) {
            front.nodes.append_range(nodes);
        }
    });
    std::ranges::sort(front.nodes, {}, [&](std::size_t node) { return mesh.nodes[node].r; });
    front.nodes.erase(std::ranges::unique(front.nodes).begin(), front.nodes.end());
    for (const std::size_t node : front.nodes) {
        front.room_below_m.push_back(growth.get_room_below(mesh.nodes[node].r));
        front.room_above_m.push_back(growth.get_room_above(mesh.nodes[node].r));
    }
    const double edge_radius = mesh.nodes[front.nodes.back()].r;
    for (std::size_t cell = 0; cell < mesh.cells.size(); ++cell) {
        const bool is_melt = problem.cell_media[cell] == layout.get_melt_index();
        for (const std::size_t node : mesh.cells[cell]) {
            const auto [r, z] = mesh.nodes[node];
            if ((is_melt || problem.cell_media[cell] == layout.get_crystal_index()) && r < edge_radius - 1e-9) {
                const double room = is_melt ? growth.get_room_below(r) : growth.get_room_above(r);
                const double offset = std::abs(z - growth.level_m);
                front.follow[node] = offset < room - snap_distance_m ? 1 - (offset / room) : 0;
            }
        }
    }
    for (const std::size_t node : front.nodes) {
        front.follow[node] = 1;
    }
    return front;
}

/// Throws invalid_option for a heat transfer coefficient or a surface source that has no face to act on.
inline void check_surfaces(const zone_layout& layout, const field_problem& problem) {
    std::set<std::pair<std::size_t, std::size_t>> contacts; // no_index stands for gas or vacuum
    problem.mesh.for_each_side([&](std::size_t cell, std::size_t neighbour, const side_nodes& /*nodes*/) {
        if (neighbour != no_index && problem.cell_media[neighbour] != problem.cell_media[cell]) {
            contacts.emplace(problem.cell_media[cell], is_transparent(problem.get_medium(neighbour).kind)
                                                           ? no_index
                                                           : problem.cell_media[neighbour]);
        }
    });
    for (std::size_t index = 0; index < layout.user_part_count; ++index) {
        require(layout.parts[index].filling.heat_transfer_w_m2_k == 0 || contacts.contains({index, no_index}), "part ",
                layout.parts[index].name,
                " has a heat_transfer but no face in gas or vacuum; draw its channel, give it a temperature, or use "
                "the outside's heat_transfer");
    }
    const auto get_names = [&](const surface_source& source) {
        return std::tie(layout.parts[source.first_medium].name, layout.parts[source.second_medium].name);
    };
    for (const surface_source& source : layout.surface_sources) {
        require(std::ranges::any_of(layout.surface_sources,
                                    [&](const surface_source& other) {
                                        return get_names(other) == get_names(source) &&
                                               contacts.contains({other.first_medium, other.second_medium});
                                    }),
                "a surface source lies between parts ", std::get<0>(get_names(source)), " and ",
                std::get<1>(get_names(source)), ", which must be solids that touch");
    }
}

[[nodiscard]] inline field_problem discretize(const zone_layout& layout, region_mesh cells,
                                              const solver_options& options) {
    field_problem problem{.mesh = std::move(cells.mesh),
                          .cell_media = std::move(cells.cell_regions),
                          .outside = layout.outside,
                          .uses_view_factors = layout.uses_view_factors,
                          .surface_sources = layout.surface_sources};
    add_media(layout, problem);
    set_temperatures(layout, problem);
    require(layout.is_outside_fixed || layout.outside.heat_transfer_w_m2_k > 0 || layout.outside.emissivity > 0 ||
                !problem.fixed_nodes.empty() || !layout.uses_view_factors ||
                std::ranges::any_of(problem.media, [](const medium& next) { return next.heat_transfer_w_m2_k > 0; }),
            "no heat can leave the hot zone: the outside's heat_transfer and emissivity are 0, and no part is cooled");
    if (layout.growth) {
        problem.flow = make_melt_flow(layout, problem);
        problem.front = make_growth_front(layout, problem, options);
        problem.control = {{{problem.front->nodes.back(), 1}}, layout.control_temperature_k};
    } else if (layout.control_position) {
        problem.control = {locate_probe(problem, problem.mesh, *layout.control_position, "the control's probe"),
                           layout.control_temperature_k};
        require(std::ranges::any_of(
                    problem.control->weights,
                    [&](const auto& term) { return !std::ranges::contains(problem.fixed_nodes, term.first); }),
                "the control's probe, at ", format_position(*layout.control_position),
                ", lies where the temperature is fixed, so no power can change it");
    }
    for (const probe_layout& probe : layout.probes) {
        static_cast<void>(locate_probe(problem, problem.mesh, probe.position, concat("probe ", probe.name)));
    }
    return problem;
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
