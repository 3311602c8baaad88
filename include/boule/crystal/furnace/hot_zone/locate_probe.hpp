#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/hot_zone/outline.hpp>
#include <boule/crystal/furnace/solver/element.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// The weights that interpolate at `position` in `mesh`, which is the problem's or its moved copy. A probe up to 0.5 mm
/// off a surface, as on an arc between its vertices, reads the nearest point. `description` names it in errors.
[[nodiscard]] inline node_weights locate_probe(const field_problem& problem, const triangle_mesh& mesh, point position,
                                               std::string_view description) {
    double smallest_gap = 5e-4;
    node_weights weights;
    for (std::size_t cell = 0; cell < mesh.cells.size() && smallest_gap > 0; ++cell) {
        if (problem.get_medium(cell).kind == medium_kind::vacuum) {
            continue;
        }
        const std::array<point, nodes_per_cell> nodes = mesh.get_positions(cell);
        point nearest = position;
        double gap = infinity;
        bool is_inside = true;
        for (std::size_t side = 0; side < 3; ++side) {
            const point from = nodes[side];
            const point to = nodes[(side + 1) % 3];
            const point foot = interpolate(from, to, std::clamp(project_on_line(position, from, to), 0.0, 1.0));
            is_inside = is_inside && cross(to - from, position - from) >= 0;
            if (distance(foot, position) < gap) {
                gap = distance(foot, position);
                nearest = foot;
            }
        }
        if (!is_inside && gap >= smallest_gap) {
            continue;
        }
        smallest_gap = is_inside ? 0 : gap;
        const point offset = (is_inside ? position : nearest) - nodes[0];
        const double area = cross(nodes[1] - nodes[0], nodes[2] - nodes[0]);
        const cell_point at(nodes, cross(offset, nodes[2] - nodes[0]) / area,
                            cross(nodes[1] - nodes[0], offset) / area);
        weights.clear();
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            if (std::abs(at.shape[k]) > 1e-12) {
                weights.emplace_back(mesh.cells[cell][k], at.shape[k]);
            }
        }
    }
    require(!weights.empty(), description, ", at ", format_position(position),
            ", lies in vacuum or outside all parts, where there is no temperature");
    return weights;
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
