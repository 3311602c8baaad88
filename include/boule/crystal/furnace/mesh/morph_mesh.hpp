#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/mesh/generate_mesh.hpp>
#include <boule/crystal/furnace/mesh/polygon.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// dot(normal, displacement) = offset keeps a node on an edge that has moved.
struct sliding_constraint {
    point normal{};
    double offset = 0;
};

/// The constraints of each corner node: one on a straight border, more where borders meet. A border follows the last
/// outline that runs along it.
[[nodiscard]] inline std::vector<std::vector<sliding_constraint>>
find_sliding_constraints(const region_mesh& meshed, std::span<const polygon> before, std::span<const polygon> after) {
    const triangle_mesh& mesh = meshed.mesh;
    std::vector<std::vector<sliding_constraint>> constraints(mesh.corner_count);
    const auto constrain_side = [&](const std::array<std::size_t, 2>& ends) {
        for (std::size_t outline = before.size(); outline-- > 0;) {
            for (std::size_t k = 0; k < before[outline].size(); ++k) {
                const point from = before[outline][k];
                const point to = get_next_vertex(before[outline], k);
                if (distance(from, to) < snap_distance_m || std::ranges::any_of(ends, [&](std::size_t node) {
                        return distance_to_segment(mesh.nodes[node], from, to) > 3 * snap_distance_m;
                    })) {
                    continue;
                }
                const point normal = get_normal(after[outline][k], get_next_vertex(after[outline], k));
                for (const std::size_t node : ends) {
                    constraints[node].push_back({normal, dot(get_normal(from, to), mesh.nodes[node] - from) -
                                                             dot(normal, mesh.nodes[node] - after[outline][k])});
                }
                return;
            }
        }
    };
    for (std::size_t cell = 0; cell < mesh.cells.size(); ++cell) {
        for (std::size_t side = 0; side < 3; ++side) {
            const std::size_t neighbour = mesh.neighbours[cell][side];
            if (neighbour == no_index || meshed.cell_regions[neighbour] < meshed.cell_regions[cell]) {
                constrain_side({mesh.cells[cell][side], mesh.cells[cell][(side + 1) % 3]});
            }
        }
    }
    return constraints;
}

/// The displacement that satisfies the two least parallel constraints; nothing if all are parallel.
[[nodiscard]] inline std::optional<point> solve_constraints(std::span<const sliding_constraint> constraints) {
    std::optional<point> displacement;
    double largest = 1e-3;
    for (const sliding_constraint& b : constraints) {
        const sliding_constraint& a = constraints.front();
        if (const double determinant = cross(a.normal, b.normal); std::abs(determinant) > largest) {
            largest = std::abs(determinant);
            displacement = (1 / determinant) * point{(a.offset * b.normal.z) - (b.offset * a.normal.z),
                                                     (b.offset * a.normal.r) - (a.offset * b.normal.r)};
        }
    }
    return displacement;
}

/// The same cells, moved to fit outlines that have changed slightly. Junctions follow their edges, and other nodes
/// follow by inverse-distance weighting. Nothing if an outline has another vertex count, or a cell loses half its area.
[[nodiscard]] inline std::optional<region_mesh> morph_mesh(region_mesh meshed, std::span<const polygon> before,
                                                           std::span<const polygon> after) {
    if (!std::ranges::equal(before, after, {}, &polygon::size, &polygon::size)) {
        return std::nullopt;
    }
    triangle_mesh& mesh = meshed.mesh;
    const auto constraints = find_sliding_constraints(meshed, before, after);
    std::vector<std::optional<point>> displacements(mesh.corner_count);
    std::ranges::transform(constraints, displacements.begin(), solve_constraints);
    for (const bool is_border : {true, false}) {
        std::vector<std::pair<point, point>> anchors;
        for (std::size_t node = 0; node < mesh.corner_count; ++node) {
            if (displacements[node]) {
                anchors.emplace_back(mesh.nodes[node], *displacements[node]);
            }
        }
        for (std::size_t node = 0; node < mesh.corner_count; ++node) {
            if (displacements[node] || constraints[node].empty() == is_border) {
                continue;
            }
            point sum;
            double total_weight = 0;
            for (const auto& [position, displacement] : anchors) {
                const double squared = dot(position - mesh.nodes[node], position - mesh.nodes[node]);
                sum = sum + ((1 / squared) * displacement);
                total_weight += 1 / squared;
            }
            const point mean = (1 / total_weight) * sum;
            const sliding_constraint edge = is_border ? constraints[node].front() : sliding_constraint{};
            displacements[node] = mean + ((edge.offset - dot(edge.normal, mean)) * edge.normal);
        }
    }
    const std::vector<point> original = mesh.nodes;
    for (std::size_t node = 0; node < mesh.corner_count; ++node) {
        mesh.nodes[node] = mesh.nodes[node] + *displacements[node];
        mesh.nodes[node].r = original[node].r == 0 ? 0 : mesh.nodes[node].r;
    }
    for (const std::array<std::size_t, nodes_per_cell>& cell : mesh.cells) {
        const auto get_area = [&](const std::vector<point>& nodes) {
            return cross(nodes[cell[1]] - nodes[cell[0]], nodes[cell[2]] - nodes[cell[0]]);
        };
        if (!(get_area(mesh.nodes) > get_area(original) / 2)) {
            return std::nullopt;
        }
        for (std::size_t side = 0; side < 3; ++side) {
            mesh.nodes[cell[3 + side]] = interpolate(mesh.nodes[cell[side]], mesh.nodes[cell[(side + 1) % 3]], 0.5);
        }
    }
    return meshed;
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
