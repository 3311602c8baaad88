#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/mesh/graded_lines.hpp>
#include <boule/crystal/furnace/mesh/segment_graph.hpp>
#include <boule/crystal/furnace/mesh/triangle_mesh.hpp>
#include <boule/crystal/furnace/mesh/triangulation.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

// Delaunay refinement under a bound on the circumradius alone. That bound is enough for finite elements to converge
// (Kobayashi and Tsuchiya, 2015), and it admits long cells in a thin sheet, which a bound on angles would fill with
// thousands of small ones.

namespace boule::inline BOULE_ARCH::furnace {

inline constexpr std::size_t max_cell_count = 400'000;

struct region_mesh {
    triangle_mesh mesh{};
    std::vector<std::size_t> cell_regions{};
};

/// get_size(position, region) is the length of a cell's side, in metres; infinite where guide lines alone set the
/// cells. needs_cells(region) is false where only the region's border matters.
template <class T>
concept SizeField = requires(const T& field, point position, std::size_t region) {
    { field.get_size(position, region) } -> std::convertible_to<double>;
    { field.needs_cells(region) } -> std::convertible_to<bool>;
};

namespace detail {

/// Divides each border by the smaller size of its two sides, unless guide lines set the cells on one of them.
template <SizeField Sizes>
void divide_borders(segment_graph& graph, const Sizes& sizes) {
    for (std::size_t i = 0, count = graph.edges.size(); i < count; ++i) {
        const segment_graph::edge edge = graph.edges[i];
        const point from = graph.vertices[edge.from];
        const point to = graph.vertices[edge.to];
        const double length = distance(from, to);
        if (edge.areas.empty() || std::ranges::any_of(edge.areas, [&](std::size_t region) {
                return std::isinf(sizes.get_size(interpolate(from, to, 0.5), region));
            })) {
            continue;
        }
        const std::vector<double> stops = make_graded_lines(0, length, [&](double offset) {
            const point position = interpolate(from, to, offset / length);
            return std::min({sizes.get_size(position, edge.areas.front()), sizes.get_size(position, edge.areas.back()),
                             2 * length});
        });
        for (std::size_t k = 1, last = i; k + 1 < stops.size(); ++k) {
            graph.edges[last].to = graph.vertices.size();
            last = graph.edges.size();
            graph.edges.push_back({graph.vertices.size(), edge.to, edge.areas});
            graph.vertices.push_back(interpolate(from, to, stops[k] / length));
        }
    }
}

/// Inserts the circumcentre of a triangle, or divides the constraint that hides it or lies next to it.
inline void refine_triangle(triangulation& triangles, std::size_t triangle, point circumcentre) {
    const point start = triangles.get_centroid(triangle);
    const std::size_t refined = triangle;
    for (std::size_t entry = no_index;;) {
        std::size_t exit = no_index;
        std::size_t encroached = no_index;
        for (std::size_t edge = 3 * triangle; edge < 3 * (triangle + 1); ++edge) {
            const point from = triangles.get_start(edge) - circumcentre;
            const point to = triangles.get_end(edge) - circumcentre;
            if (edge != entry && cross(from, to) < 0 &&
                (exit == no_index || cross(start - circumcentre, from) * cross(start - circumcentre, to) <= 0)) {
                exit = edge;
            }
            if (triangles.get_tag(edge) != no_index && dot(from, to) < -0.3 * norm(from) * norm(to)) {
                encroached = edge;
            }
        }
        if (exit != no_index && triangles.get_tag(exit) == no_index) {
            entry = triangles.get_twin(exit);
            triangle = entry / 3;
            continue;
        }
        const std::size_t blocking = exit != no_index ? exit : encroached;
        if (blocking == no_index) {
            triangles.insert_point(triangle, circumcentre);
            return;
        }
        // In a thin sheet, a vertex opposite the apex makes right-angled cells at once.
        const point from = triangles.get_start(blocking);
        const point to = triangles.get_end(blocking);
        const point apex = triangles.get_start(triangulation::previous(blocking));
        const double length = distance(from, to);
        const double share = project_on_line(apex, from, to);
        const double height = std::max(distance_to_segment(apex, from, to), snap_distance_m);
        if (length > 4 * snap_distance_m) {
            triangles.is_modified[refined] = true;
            triangles.split_constraint(blocking, std::min(share, 1 - share) * length > height ? share : 0.5);
        }
        return;
    }
}

/// The triangles of all regions. `face_regions` maps a triangle's label to its region.
[[nodiscard]] inline region_mesh extract_mesh(const triangulation& triangles,
                                              const std::vector<std::size_t>& face_regions) {
    std::vector<std::size_t> corner_indices(triangles.get_vertices().size(), no_index);
    std::vector<point> corners;
    std::vector<std::array<std::size_t, 3>> cells;
    std::vector<std::size_t> cell_regions;
    for (std::size_t triangle = 0; triangle < triangles.get_triangle_count(); ++triangle) {
        const std::size_t region = face_regions[triangles.labels[triangle]];
        if (region == no_index) {
            continue;
        }
        cell_regions.push_back(region);
        cells.emplace_back();
        for (std::size_t k = 0; k < 3; ++k) {
            std::size_t& index = corner_indices[triangles.get_origin((3 * triangle) + k)];
            if (index == no_index) {
                index = corners.size();
                corners.push_back(triangles.get_start((3 * triangle) + k));
            }
            cells.back()[k] = index;
        }
    }
    return {triangle_mesh::from_triangles(std::move(corners), cells), std::move(cell_regions)};
}

/// Meshes the regions of a graph in which no two areas overlap. Throws invalid_option beyond max_cell_count.
template <SizeField Sizes>
[[nodiscard]] region_mesh generate_mesh(segment_graph graph, const Sizes& sizes) {
    constexpr double circumradius_per_size = 0.75; // a right isosceles triangle has 0.707
    divide_borders(graph, sizes);
    std::vector<segment_graph::face> faces;
    triangulation triangles = graph.triangulate(faces);
    std::vector<std::size_t> face_regions;
    for (const segment_graph::face& face : faces) {
        face_regions.push_back(face.areas.empty() ? no_index : face.areas.back());
    }
    for (bool is_finished = false; !std::exchange(is_finished, true);) {
        for (std::size_t triangle = 0; triangle < triangles.get_triangle_count(); ++triangle) {
            const std::size_t region = face_regions[triangles.labels[triangle]];
            if (!triangles.is_modified[triangle] || region == no_index || !sizes.needs_cells(region)) {
                continue;
            }
            triangles.is_modified[triangle] = false;
            const point corner = triangles.get_start(3 * triangle);
            const point a = triangles.get_end(3 * triangle) - corner;
            const point b = triangles.get_end((3 * triangle) + 1) - corner;
            const point offset = (0.5 / cross(a, b)) *
                                 point{(b.z * dot(a, a)) - (a.z * dot(b, b)), (a.r * dot(b, b)) - (b.r * dot(a, a))};
            if (norm(offset) > circumradius_per_size * sizes.get_size(triangles.get_centroid(triangle), region)) {
                refine_triangle(triangles, triangle, corner + offset);
                is_finished = false;
            }
            require(triangles.get_triangle_count() <= max_cell_count, "the mesh needs more than ", max_cell_count,
                    " cells; simplify the outlines or lower refinement");
        }
    }
    return extract_mesh(triangles, face_regions);
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH::furnace
