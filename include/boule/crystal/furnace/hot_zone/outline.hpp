#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/variable_scope.hpp>
#include <boule/crystal/furnace/mesh/polygon.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

inline constexpr double max_coordinate_mm = 20'000;
/// Of all parts together, with each arc's straight segments counted.
inline constexpr std::size_t max_vertex_count = 10'000;

namespace detail {

[[nodiscard]] inline std::string format_mm(double metres) { return concat((std::round(metres * 1e5) / 100) + 0.0); }

[[nodiscard]] inline std::string format_position(point position) {
    return concat("(", format_mm(position.r), ", ", format_mm(position.z), ")");
}

/// In metres. `description` names the point in errors.
[[nodiscard]] inline point evaluate_point(variable_scope& scope, const std::string& description, const quantity& r,
                                          const quantity& z) {
    const double radius = scope.evaluate(description + ": r", r, bounds{.high = max_coordinate_mm});
    require(radius > -1000 * snap_distance_m, description, ": r is ", radius, "; it must be at least 0");
    return {std::max(radius, 0.0) / 1000,
            scope.evaluate(description + ": z", z, at_least(-max_coordinate_mm).at_most(max_coordinate_mm)) / 1000};
}

/// How finely a hot zone's arcs become straight segments.
class arc_resolution {
public:
    arc_resolution(variable_scope& scope, const hot_zone& zone, std::size_t refinement) : refinement_(refinement) {
        for (const zone_part& part : zone.parts) {
            for (std::size_t i = 0; i < part.polygon.size(); ++i) {
                if (const std::optional<quantity>& radius = part.polygon[i].arc_radius) {
                    radii_.push_back(std::abs(scope.evaluate(concat("part ", part.name, ", vertex ", i + 1, ": radius"),
                                                             *radius, at_least(-1e6).at_most(1e6))) /
                                     1000);
                }
            }
        }
    }

    /// How far a chord may lie from an arc: 0.2 mm, or a quarter of the difference to the next radius, so that the
    /// chords of a thin curved sheet or gap never cross.
    [[nodiscard]] double get_tolerance(double radius) const {
        double tolerance = 2e-4;
        for (const double other : radii_) {
            const double difference = std::abs(other - std::abs(radius));
            tolerance = difference > snap_distance_m ? std::min(tolerance, difference / 4) : tolerance;
        }
        return tolerance;
    }

    /// 5 degrees, halved until the tolerance holds. Arcs of one circle thus share their points.
    [[nodiscard]] double get_angle_step(double radius) const {
        const double max_step = std::sqrt(8 * get_tolerance(radius) / std::abs(radius));
        double step = std::numbers::pi / 36;
        while (step > max_step) {
            step /= 2;
        }
        return step / static_cast<double>(refinement_);
    }

private:
    std::size_t refinement_;
    std::vector<double> radii_;
};

/// The inner points of an arc, at multiples of its angle step about its centre.
[[nodiscard]] inline std::vector<point> sample_arc(const std::string& description, point from, point to, double radius,
                                                   const arc_resolution& resolution) {
    const double half_chord = distance(from, to) / 2;
    require(half_chord > snap_distance_m, description, ": the arc ends where it starts; draw a circle as two arcs");
    require(std::abs(radius) > half_chord - snap_distance_m, description, ": the arc's radius is ",
            format_mm(std::abs(radius)), "; it must be at least half the distance from the previous vertex, ",
            format_mm(half_chord));
    const double half_angle = std::copysign(std::asin(std::min(1.0, half_chord / std::abs(radius))), radius);
    const point centre = interpolate(from, to, 0.5) - ((half_chord / std::tan(half_angle)) * get_normal(from, to));
    const double step = std::copysign(resolution.get_angle_step(radius), radius);
    const double start = std::atan2(from.z - centre.z, from.r - centre.r) / step;
    constexpr double margin = 0.05; // of a step; a point nearer to an end is left out
    std::vector<point> points;
    for (auto k = std::lround(std::ceil(start + margin));
         static_cast<double>(k) < start + (2 * half_angle / step) - margin; ++k) {
        const double angle = static_cast<double>(k) * step;
        points.push_back(centre + (distance(from, centre) * point{std::cos(angle), std::sin(angle)}));
        require(points.back().r > -snap_distance_m, description,
                ": the arc crosses the axis; a negative radius bends it the other way");
    }
    return points;
}

/// Edge i ends at `outline[i]`, and is part of the user's edge that ends at vertex `vertex_indices[i]`.
inline void check_simple(const std::string& description, const polygon& outline,
                         const std::vector<std::size_t>& vertex_indices, std::size_t vertex_count) {
    const std::size_t count = outline.size();
    require(count >= 3, description, " has ", count, " distinct vertices; expected at least 3. Lengths are in mm");
    const auto format_edge = [&](std::size_t i) {
        return concat("the edge from vertex ", vertex_indices[i] == 0 ? vertex_count : vertex_indices[i], " to vertex ",
                      vertex_indices[i] + 1);
    };
    for (std::size_t i = 0; i < count; ++i) {
        const point a = outline[(i + count - 1) % count];
        const point b = outline[i];
        for (std::size_t j = 0; j < count; ++j) {
            const std::size_t before = (j + count - 1) % count;
            if (j > i + 1 && before != (i + count - 1) % count && (j + 1) % count != i &&
                segments_cross(a, b, outline[before], outline[j])) {
                fail<invalid_option>(description, ": ", format_edge(i), " crosses ", format_edge(j));
            }
            if (j != i && (j + 1) % count != i && std::abs(cross(b - a, outline[j] - a)) < 1e-8 * distance(a, b) &&
                distance_to_segment(outline[j], a, b) < 1e-8) {
                fail<invalid_option>(description, ": vertex ", vertex_indices[j] + 1, ", at ",
                                     format_position(outline[j]), ", lies on ", format_edge(i));
            }
        }
    }
}

/// A part's outline in metres, anticlockwise, with arcs as straight segments. A repeated vertex counts once. Throws
/// invalid_option, naming the part and the vertex, unless the outline is simple.
[[nodiscard]] inline polygon evaluate_outline(variable_scope& scope, const zone_part& part,
                                              const arc_resolution& resolution) {
    const std::string description = concat("part ", part.name);
    const auto describe_vertex = [&](std::size_t i) { return concat(description, ", vertex ", i + 1); };
    std::vector<point> vertices;
    for (const zone_vertex& vertex : part.polygon) {
        vertices.push_back(evaluate_point(scope, describe_vertex(vertices.size()), vertex.r, vertex.z));
    }
    polygon outline;
    std::vector<std::size_t> vertex_indices;
    for (std::size_t i = 0; i < vertices.size(); ++i) {
        const point previous = vertices[(i + vertices.size() - 1) % vertices.size()];
        if (const std::optional<quantity>& radius = part.polygon[i].arc_radius) {
            const double radius_m = scope.evaluate(describe_vertex(i) + ": radius", *radius) / 1000;
            outline.append_range(sample_arc(describe_vertex(i), previous, vertices[i], radius_m, resolution));
        }
        if (distance(previous, vertices[i]) > 1e-8) {
            outline.push_back(vertices[i]);
        }
        vertex_indices.resize(outline.size(), i);
        require(outline.size() <= max_vertex_count, description, " has more than ", max_vertex_count, " vertices");
    }
    check_simple(description, outline, vertex_indices, vertices.size());
    const double area = compute_signed_area(outline);
    const double mean_width = std::abs(area) / bounding_box(outline).get_diagonal();
    require(mean_width > 2 * snap_distance_m, description, " is ", std::round(1e6 * mean_width) / 1e3,
            " mm thick on average; expected at least ", format_mm(2 * snap_distance_m), ". Lengths are in mm");
    if (area < 0) {
        std::ranges::reverse(outline);
    }
    return outline;
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH::furnace
