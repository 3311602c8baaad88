#pragma once

#include <boule/crystal/furnace/mesh/point.hpp>
#include <boule/crystal/furnace/mesh/triangulation.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// Adds `index` to a sorted list, or removes it if it is there.
inline void toggle_index(std::vector<std::size_t>& indices, std::size_t index) {
    const auto position = std::ranges::lower_bound(indices, index);
    if (position != indices.end() && *position == index) {
        indices.erase(position);
    } else {
        indices.insert(position, index);
    }
}

/// A planar straight-line graph. Which areas cover a face follows from the edges crossed on the way to it, so snapping
/// cannot make the faces inconsistent.
struct segment_graph {
    struct edge {
        std::size_t from = 0;
        std::size_t to = 0;
        std::vector<std::size_t> areas{}; ///< Those whose boundary runs along it. Empty for a guide line.
        bool is_guide = false;
    };

    struct face {
        std::vector<std::size_t> areas{}; ///< Those that cover it, ascending.
        point location{};                 ///< The centroid of its largest triangle.
        double area_m2 = 0;
    };

    std::vector<point> vertices{};
    std::vector<edge> edges{};

    /// Returns an existing vertex within snap_distance_m, if there is one.
    std::size_t add_vertex(point position) {
        position.r = position.r < snap_distance_m ? 0 : position.r;
        const auto match = std::ranges::find_if(vertices, [&](point other) {
            return dot(other - position, other - position) < snap_distance_m * snap_distance_m;
        });
        const auto index = static_cast<std::size_t>(match - vertices.begin());
        if (index == vertices.size()) {
            vertices.push_back(position);
        }
        return index;
    }

    /// Adds the closed outline of `area`, or an open guide line if `area` is no_index.
    void add_path(std::span<const point> path, std::size_t area) {
        const bool is_guide = area == no_index;
        for (std::size_t i = 0, from = add_vertex(is_guide ? path.front() : path.back()); i < path.size(); ++i) {
            const std::size_t to = add_vertex(path[i]);
            if (to != from) {
                edges.push_back({from, to, is_guide ? std::vector<std::size_t>() : std::vector{area}, is_guide});
            }
            from = to;
        }
    }

    /// Divides the edges wherever they cross or touch, and merges those that coincide.
    void resolve_intersections() {
        constexpr int max_pass_count = 10; // snapping bends an edge, which can make a new crossing
        for (int pass = 0; pass < max_pass_count; ++pass) {
            add_crossing_vertices();
            if (!split_edges_at_vertices()) {
                return;
            }
        }
    }

    /// Edge i becomes constraint i, and each triangle is labelled with its index in `faces`. Face 0 is the outside.
    [[nodiscard]] triangulation triangulate(std::vector<face>& faces) const {
        triangulation result(vertices);
        for (std::size_t i = 0; i < edges.size(); ++i) {
            result.add_constraint(edges[i].from, edges[i].to, i);
        }
        faces.clear();
        std::vector<std::pair<std::size_t, std::vector<std::size_t>>> seeds{{result.get_outer_triangle(), {}}};
        for (std::size_t next = 0; next < seeds.size(); ++next) {
            if (result.labels[seeds[next].first] != no_index) {
                continue;
            }
            face& current = faces.emplace_back(std::move(seeds[next].second));
            std::vector<std::size_t> pending{seeds[next].first};
            result.labels[pending.back()] = faces.size() - 1;
            for (double largest = -1; !pending.empty();) {
                const std::size_t first = 3 * pending.back();
                pending.pop_back();
                const point corner = result.get_start(first);
                const double triangle_area =
                    cross(result.get_end(first) - corner, result.get_end(first + 1) - corner) / 2;
                current.area_m2 += triangle_area;
                if (triangle_area > largest) {
                    largest = triangle_area;
                    current.location = result.get_centroid(first / 3);
                }
                for (std::size_t side = first; side < first + 3; ++side) {
                    const std::size_t twin = result.get_twin(side);
                    if (twin == no_index || result.labels[twin / 3] != no_index) {
                        continue;
                    }
                    if (result.get_tag(side) == no_index) {
                        result.labels[twin / 3] = faces.size() - 1;
                        pending.push_back(twin / 3);
                        continue;
                    }
                    seeds.emplace_back(twin / 3, current.areas);
                    for (const std::size_t area : edges[result.get_tag(side)].areas) {
                        toggle_index(seeds.back().second, area);
                    }
                }
            }
        }
        return result;
    }

private:
    void add_crossing_vertices() {
        for (std::size_t i = 0; i < edges.size(); ++i) {
            const point a = vertices[edges[i].from];
            const point b = vertices[edges[i].to];
            for (std::size_t j = 0; j < i; ++j) {
                const point c = vertices[edges[j].from];
                const point d = vertices[edges[j].to];
                if (segments_cross(a, b, c, d) &&
                    std::min({distance_to_segment(a, c, d), distance_to_segment(b, c, d), distance_to_segment(c, a, b),
                              distance_to_segment(d, a, b)}) >= snap_distance_m) {
                    add_vertex(interpolate(a, b, cross(c - a, d - c) / cross(b - a, d - c)));
                }
            }
        }
    }

    /// Returns whether any edge was divided.
    bool split_edges_at_vertices() {
        bool has_split = false;
        std::map<std::pair<std::size_t, std::size_t>, edge> pieces;
        for (const edge& current : edges) {
            const point from = vertices[current.from];
            const point to = vertices[current.to];
            const point normal = get_normal(from, to);
            std::multimap<double, std::size_t> stops{{1, current.to}};
            for (std::size_t vertex = 0; vertex < vertices.size(); ++vertex) {
                if (std::abs(dot(vertices[vertex] - from, normal)) <= snap_distance_m && vertex != current.from &&
                    vertex != current.to) {
                    if (const double share = project_on_line(vertices[vertex], from, to); share > 0 && share < 1) {
                        stops.emplace(share, vertex);
                        has_split = true;
                    }
                }
            }
            std::size_t start = current.from;
            for (const auto& [share, end] : stops) {
                edge& piece = pieces.try_emplace(std::minmax(start, end), start, end).first->second;
                piece.is_guide = piece.is_guide || current.is_guide;
                for (const std::size_t area : current.areas) {
                    toggle_index(piece.areas, area);
                }
                start = end;
            }
        }
        edges.clear();
        for (auto& [ends, piece] : pieces) {
            edges.push_back(std::move(piece));
        }
        return has_split;
    }
};

} // namespace boule::inline BOULE_ARCH::furnace::detail
