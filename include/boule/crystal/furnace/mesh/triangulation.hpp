#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/mesh/point.hpp>
#include <boule/crystal/furnace/mesh/polygon.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// A constrained Delaunay triangulation inside a large box, by Lawson's flips. Half-edge 3 t + k runs from corner k of
/// triangle t to the next corner, anticlockwise. A half-edge with a tag is a constraint, which no flip removes.
class triangulation {
public:
    /// Point i becomes vertex i. The points must be distinct.
    explicit triangulation(std::span<const point> points) : vertices_(points.begin(), points.end()) {
        const bounding_box box(points);
        const double margin = 2 * box.get_diagonal();
        const std::size_t first = vertices_.size();
        vertices_.insert(vertices_.end(), {{box.low.r - margin, box.low.z - margin},
                                           {box.high.r + margin, box.low.z - margin},
                                           {box.high.r + margin, box.high.z + margin},
                                           {box.low.r - margin, box.high.z + margin}});
        outgoing_.resize(vertices_.size());
        outer_vertex_ = first;
        set_triangle(0, {first, first + 1, first + 2}, no_index);
        set_triangle(1, {first, first + 2, first + 3}, no_index);
        link(2, {3});
        for (std::size_t vertex = 0; vertex < first; ++vertex) {
            insert_vertex(locate(vertices_[vertex], vertex == 0 ? 0 : outgoing_[vertex - 1] / 3), vertex);
        }
    }

    [[nodiscard]] static std::size_t next(std::size_t edge) { return edge % 3 == 2 ? edge - 2 : edge + 1; }
    [[nodiscard]] static std::size_t previous(std::size_t edge) { return next(next(edge)); }

    [[nodiscard]] std::size_t get_triangle_count() const { return labels.size(); }
    [[nodiscard]] const std::vector<point>& get_vertices() const { return vertices_; }
    [[nodiscard]] std::size_t get_origin(std::size_t edge) const { return origins_[edge]; }
    [[nodiscard]] point get_start(std::size_t edge) const { return vertices_[origins_[edge]]; }
    [[nodiscard]] point get_end(std::size_t edge) const { return get_start(next(edge)); }
    [[nodiscard]] std::size_t get_twin(std::size_t edge) const { return links_[edge].twin; }
    [[nodiscard]] std::size_t get_tag(std::size_t edge) const { return links_[edge].tag; }
    /// A triangle that touches the box.
    [[nodiscard]] std::size_t get_outer_triangle() const { return outgoing_[outer_vertex_] / 3; }

    [[nodiscard]] point get_centroid(std::size_t triangle) const {
        return (1.0 / 3) * (get_start(3 * triangle) + get_start((3 * triangle) + 1) + get_start((3 * triangle) + 2));
    }

    /// Makes the segment between two vertices a constraint, halving it until its pieces are edges. It must cross no
    /// other constraint.
    void add_constraint(std::size_t from, std::size_t to, std::size_t tag) {
        if (const std::size_t edge = find_edge(from, to); edge != no_index) {
            link(edge, {get_twin(edge), tag});
            return;
        }
        const point middle = interpolate(vertices_[from], vertices_[to], 0.5);
        require<numerical_failure>(distance(vertices_[from], middle) > 1e-4 * snap_distance_m,
                                   "the outlines near r = ", 1000 * middle.r, " mm, z = ", 1000 * middle.z,
                                   " mm are too close to be meshed; make them coincide or move them apart");
        const std::size_t vertex = insert_point(locate(middle, outgoing_[from] / 3), middle);
        add_constraint(from, vertex, tag);
        add_constraint(vertex, to, tag);
    }

    /// `position` must lie in `triangle`, and not on a constraint. Returns the new vertex.
    std::size_t insert_point(std::size_t triangle, point position) {
        const std::size_t vertex = add_vertex(position);
        insert_vertex(triangle, vertex);
        return vertex;
    }

    /// Divides a constraint at the given share of its length.
    void split_constraint(std::size_t edge, double share) {
        const std::size_t from = origins_[edge];
        const std::size_t to = origins_[next(edge)];
        const std::size_t tag = get_tag(edge);
        const std::size_t vertex = add_vertex(interpolate(vertices_[from], vertices_[to], share));
        insert_vertex(edge / 3, vertex, edge % 3);
        add_constraint(from, vertex, tag);
        add_constraint(vertex, to, tag);
    }

    std::vector<std::size_t>
        labels;                    ///< For each triangle. A new triangle inherits the label of the area that it covers.
    std::vector<bool> is_modified; ///< For each triangle. Set whenever its corners change.

private:
    struct edge_link {
        std::size_t twin = no_index;
        std::size_t tag = no_index;
    };

    std::size_t add_vertex(point position) {
        vertices_.push_back(position);
        outgoing_.push_back(no_index);
        return vertices_.size() - 1;
    }

    void set_triangle(std::size_t triangle, std::array<std::size_t, 3> corners, std::size_t label) {
        if (triangle == labels.size()) {
            labels.emplace_back();
            is_modified.push_back(true);
            origins_.resize(origins_.size() + 3);
            links_.resize(links_.size() + 3);
        }
        labels[triangle] = label;
        is_modified[triangle] = true;
        for (std::size_t k = 0; k < 3; ++k) {
            origins_[(3 * triangle) + k] = corners[k];
            outgoing_[corners[k]] = (3 * triangle) + k;
        }
    }

    void link(std::size_t edge, edge_link other) {
        links_[edge] = other;
        if (other.twin != no_index) {
            links_[other.twin] = {edge, other.tag};
        }
    }

    [[nodiscard]] std::size_t find_edge(std::size_t from, std::size_t to) const {
        std::size_t edge = outgoing_[from];
        do {
            if (origins_[next(edge)] == to) {
                return edge;
            }
            edge = get_twin(previous(edge));
        } while (edge != outgoing_[from]);
        return no_index;
    }

    /// A visibility walk. The first edge tested varies, since a fixed order can cycle among constraints.
    [[nodiscard]] std::size_t locate(point position, std::size_t triangle) const {
        std::size_t entry = no_index;
        for (std::uint64_t sequence = 1;;) {
            sequence = (sequence * 6364136223846793005U) + 1442695040888963407U;
            std::size_t exit = no_index;
            for (std::size_t k = 0; k < 3 && exit == no_index; ++k) {
                const std::size_t edge = (3 * triangle) + (((sequence >> 33U) + k) % 3);
                if (edge != entry && cross(get_end(edge) - get_start(edge), position - get_start(edge)) < 0) {
                    exit = edge;
                }
            }
            if (exit == no_index) {
                return triangle;
            }
            entry = get_twin(exit);
            triangle = entry / 3;
        }
    }

    /// Divides the triangle in three. If the vertex lies on a side, one of the three has no area, and a flip removes
    /// it; on `constrained_side` that flip is forced.
    void insert_vertex(std::size_t triangle, std::size_t vertex, std::size_t constrained_side = no_index) {
        const std::array<std::size_t, 3> pieces{triangle, labels.size(), labels.size() + 1};
        const std::array corners{origins_[3 * triangle], origins_[(3 * triangle) + 1], origins_[(3 * triangle) + 2]};
        const std::array outer{links_[3 * triangle], links_[(3 * triangle) + 1], links_[(3 * triangle) + 2]};
        for (std::size_t k = 0; k < 3; ++k) {
            set_triangle(pieces[k], {corners[k], corners[(k + 1) % 3], vertex}, labels[triangle]);
        }
        std::vector<std::size_t> pending;
        for (std::size_t k = 0; k < 3; ++k) {
            link(3 * pieces[k], outer[k]);
            link((3 * pieces[k]) + 1, {(3 * pieces[(k + 1) % 3]) + 2});
            pending.push_back(3 * pieces[k]);
        }
        if (constrained_side != no_index) {
            pending.push_back(flip_edge(3 * pieces[constrained_side]));
        }
        while (!pending.empty()) {
            const std::size_t edge = pending.back();
            pending.pop_back();
            if (should_flip(edge)) {
                pending.insert(pending.end(), {edge, flip_edge(edge)});
            }
        }
    }

    /// Whether the two angles that face the edge sum to more than pi. Ties, as in a rectangle, keep the edge.
    [[nodiscard]] bool should_flip(std::size_t edge) const {
        if (get_twin(edge) == no_index || get_tag(edge) != no_index) {
            return false;
        }
        const point apex = get_start(previous(edge));
        const point opposite = get_start(previous(get_twin(edge)));
        const std::array<point, 4> legs{get_start(edge) - apex, get_end(edge) - apex, get_end(edge) - opposite,
                                        get_start(edge) - opposite};
        const double sine =
            (cross(legs[0], legs[1]) * dot(legs[2], legs[3])) + (dot(legs[0], legs[1]) * cross(legs[2], legs[3]));
        return sine < 0 && sine < -1e-10 * norm(legs[0]) * norm(legs[1]) * norm(legs[2]) * norm(legs[3]);
    }

    /// `edge` is side 0 of its triangle. Afterwards it and the returned edge face that triangle's apex.
    std::size_t flip_edge(std::size_t edge) {
        const std::size_t twin = get_twin(edge);
        const std::size_t other = twin - (twin % 3);
        const std::size_t from = origins_[edge];
        const std::size_t to = origins_[twin];
        const std::size_t apex = origins_[previous(edge)];
        const std::size_t opposite = origins_[previous(twin)];
        const std::array outer{links_[next(twin)], links_[previous(edge)], links_[previous(twin)], links_[next(edge)]};
        set_triangle(edge / 3, {from, opposite, apex}, labels[twin / 3]);
        set_triangle(twin / 3, {opposite, to, apex}, labels[twin / 3]);
        link(edge, outer[0]);
        link(edge + 2, outer[1]);
        link(other, outer[2]);
        link(other + 1, outer[3]);
        link(edge + 1, {other + 2});
        return other;
    }

    std::vector<point> vertices_;
    std::vector<std::size_t> outgoing_;
    std::vector<std::size_t> origins_;
    std::vector<edge_link> links_;
    std::size_t outer_vertex_ = 0;
};

} // namespace boule::inline BOULE_ARCH::furnace::detail
