#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/mesh/point.hpp>
#include <boule/crystal/furnace/mesh/polygon.hpp>
#include <boule/crystal/furnace/mesh/segment_graph.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// What is visible of outlines that are drawn in order, each replacing the earlier ones.
struct overlay {
    /// The guide lines and the borders between different regions. The areas of its edges are regions.
    segment_graph visible{};
    /// All faces that the outlines and the axis enclose. Their areas are outlines.
    std::vector<segment_graph::face> faces{};
};

/// Outline i belongs to region `region_indices[i]`. `guides` are open lines, or single points on an outline, which the
/// mesh must follow.
[[nodiscard]] inline overlay overlay_outlines(std::span<const polygon> outlines,
                                              std::span<const std::size_t> region_indices,
                                              std::span<const std::vector<point>> guides) {
    segment_graph graph;
    for (std::size_t i = 0; i < outlines.size(); ++i) {
        graph.add_path(outlines[i], i);
    }
    const bounding_box box(graph.vertices);
    graph.edges.push_back({graph.add_vertex({0, box.low.z}), graph.add_vertex({0, box.high.z})});
    for (const std::vector<point>& guide : guides) {
        graph.add_path(guide, no_index);
    }
    graph.resolve_intersections();

    overlay result;
    const triangulation triangles = graph.triangulate(result.faces);
    const auto get_region = [&](std::size_t half_edge) {
        const std::vector<std::size_t>& covering = result.faces[triangles.labels[half_edge / 3]].areas;
        return covering.empty() ? no_index : region_indices[covering.back()];
    };
    std::vector<bool> is_done(graph.edges.size());
    for (std::size_t half_edge = 0; half_edge < 3 * triangles.get_triangle_count(); ++half_edge) {
        const std::size_t tag = triangles.get_tag(half_edge);
        if (tag == no_index || is_done[tag]) {
            continue;
        }
        is_done[tag] = true;
        segment_graph::edge edge = graph.edges[tag];
        edge.areas.clear();
        for (const std::size_t region : {get_region(half_edge), get_region(triangles.get_twin(half_edge))}) {
            if (region != no_index) {
                toggle_index(edge.areas, region);
            }
        }
        if (edge.is_guide || !edge.areas.empty()) {
            edge.from = result.visible.add_vertex(graph.vertices[edge.from]);
            edge.to = result.visible.add_vertex(graph.vertices[edge.to]);
            result.visible.edges.push_back(std::move(edge));
        }
    }
    result.faces.erase(result.faces.begin());
    return result;
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
