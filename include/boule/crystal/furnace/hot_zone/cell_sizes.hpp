#pragma once

#include <boule/crystal/furnace/hot_zone/zone_layout.hpp>
#include <boule/crystal/furnace/mesh/graded_lines.hpp>
#include <boule/crystal/furnace/mesh/overlay.hpp>
#include <boule/crystal/furnace/mesh/polygon.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// Sizes grow by this share of the distance from a feature.
inline constexpr double size_growth = 0.5;

/// Vertical lines through the melt and the crystal above the interface. Every cell there lies between two of them, so
/// none is inverted when the interface moves. They are closest at the three-phase line and at the crucible's wall, and
/// their points at the interface and the floor, where the boundary layers are.
[[nodiscard]] inline std::vector<std::vector<point>> make_growth_guides(const growth_layout& growth,
                                                                        std::size_t refinement) {
    const double radius = growth.drives.crystal_radius_m;
    const double bore = growth.drives.melt_radius_m;
    const double finest = std::max(0.012 * radius, 5 * snap_distance_m * static_cast<double>(refinement));
    const double at_wall = 0.02 * bore;
    const auto get_width = [&](double r) {
        return std::min({r < radius ? radius / 4 : bore / 6, finest + (size_growth * std::abs(r - radius)),
                         at_wall + (size_growth * (bore - r))});
    };
    const auto make_depths = [&](double depth) {
        return make_graded_lines(
            0, depth,
            [&](double d) {
                return std::min({bore / 5, finest + (size_growth * d), at_wall + (size_growth * (depth - d))});
            },
            refinement);
    };
    const auto make_heights = [&](double height) {
        return make_graded_lines(
            0, height, [&](double z) { return std::min(finest + (0.4 * z), (0.3 * radius) + (0.1 * z)); }, refinement);
    };
    std::vector<double> radii = make_graded_lines(0, radius, get_width, refinement);
    const std::vector<double> outer_radii = make_graded_lines(radius, bore, get_width, refinement);
    radii.insert(radii.end(), outer_radii.begin() + 1, outer_radii.end() - 1);

    std::vector<std::vector<point>> guides;
    const auto add_guide = [&](double r, std::span<const double> offsets, double sign) {
        guides.emplace_back();
        for (const double offset : offsets) {
            guides.back().push_back({r, growth.level_m + (sign * offset)});
        }
    };
    for (const double r : radii) {
        add_guide(r, make_depths(growth.get_room_below(r)), -1);
        if (r < radius) {
            add_guide(r, make_heights(growth.get_room_above(r)), 1);
        }
    }
    // Steep parts of the crucible's wall and of the crystal's side need points of their own.
    const auto add_wall_points = [&](const polygon& outline, double last_radius, double room, double sign) {
        for (const double offset : sign < 0 ? make_depths(room) : make_heights(room)) {
            const double z = growth.level_m + (sign * offset);
            const double r = bounding_box(find_crossings(outline, &point::z, z)).high.r;
            if (r > last_radius) {
                guides.push_back({{r, z}});
            }
        }
    };
    const double last_inner = *(std::ranges::find(radii, radius) - 1);
    add_wall_points(growth.melt, radii.back(), growth.get_room_below(radii.back()), -1);
    const double room = growth.get_room_above(last_inner);
    if (growth.crystal[2].r > radius + snap_distance_m) {
        add_guide(radius, make_heights(std::min(room, growth.get_room_above(radius))), 1);
    } else {
        add_wall_points(growth.crystal, last_inner, room, 1);
    }
    return guides;
}

/// The SizeField of a hot zone. Cells are a fixed share of their part, and smaller near corners.
class cell_sizes {
public:
    /// `drawn` is the overlay of the layout's outlines.
    cell_sizes(const zone_layout& layout, const overlay& drawn, std::size_t refinement)
        : growth_(layout.growth), scale_((layout.growth ? 1 : scale_without_growth) / static_cast<double>(refinement)) {
        const segment_graph& visible = drawn.visible;
        std::vector<std::vector<point>> vertices(layout.parts.size());
        std::vector<double> perimeters(layout.parts.size());
        std::vector<double> areas(layout.parts.size());
        for (const segment_graph::edge& edge : visible.edges) {
            for (const std::size_t region : edge.areas) {
                vertices[region].insert(vertices[region].end(),
                                        {visible.vertices[edge.from], visible.vertices[edge.to]});
                perimeters[region] += distance(visible.vertices[edge.from], visible.vertices[edge.to]);
            }
        }
        for (const segment_graph::face& face : drawn.faces) {
            areas[layout.region_indices[face.areas.back()]] += face.area_m2;
        }
        for (std::size_t region = 0; region < layout.parts.size(); ++region) {
            kinds_.push_back(layout.parts[region].filling.kind);
            extents_.push_back(bounding_box(vertices[region]).get_diagonal());
            const double thickness = 2 * areas[region] / perimeters[region];
            least_thickness_ = std::fmin(least_thickness_, thickness);
            max_sizes_.push_back(get_max_size(layout.parts[region].filling, extents_.back(), thickness));
        }
        add_corners(visible);
        if (growth_) {
            features_.push_back({growth_->crystal[1], 0.03 * growth_->drives.crystal_radius_m});
        }
    }

    [[nodiscard]] bool needs_cells(std::size_t region) const { return kinds_[region] != medium_kind::vacuum; }

    /// The least mean thickness of a region.
    [[nodiscard]] double get_least_thickness() const { return least_thickness_; }

    /// The size that the features ask for, whatever the part.
    [[nodiscard]] double get_size(point position) const {
        double size = infinity;
        for (const feature& next : features_) {
            size = std::min(size, next.size + (size_growth * distance(next.position, position)));
        }
        return scale_ * size;
    }

    [[nodiscard]] double get_size(point position, std::size_t region) const {
        const bool is_guided = kinds_[region] == medium_kind::melt ||
                               (kinds_[region] == medium_kind::crystal &&
                                position.r < growth_->drives.crystal_radius_m + snap_distance_m &&
                                position.z < growth_->level_m + growth_->get_room_above(position.r) + snap_distance_m);
        return is_guided ? infinity : std::min(get_size(position), scale_ * max_sizes_[region]);
    }

private:
    static constexpr double cells_per_extent = 6;
    static constexpr double corner_cells_per_extent = 18;
    static constexpr double scale_without_growth = 0.6; ///< Without a melt, a solve is cheap.

    struct feature {
        point position{};
        double size = 0;
    };

    /// A solid gets two cells across its mean thickness, unless it is a sheet or there is a melt, which takes most of
    /// the time. Stress converges more slowly than temperature, so an elastic solid gets a dozen.
    [[nodiscard]] double get_max_size(const medium& filling, double extent, double thickness) const {
        const double largest = extent / cells_per_extent;
        if (filling.kind == medium_kind::solid && filling.elasticity) {
            return std::clamp(thickness / 8, extent / 150, largest);
        }
        const bool is_sheet = thickness < extent / 60;
        return filling.kind != medium_kind::solid || growth_ || is_sheet
                   ? largest
                   : std::clamp(0.8 * thickness, extent / 30, largest);
    }

    /// A corner is where borders meet or turn by more than 25 degrees, off the axis. Its cells are a share of
    /// its smallest part's extent, not of its thickness: the end of a thin sheet needs no fine mesh.
    void add_corners(const segment_graph& visible) {
        std::vector<point> direction_sums(visible.vertices.size());
        std::vector<double> extents(visible.vertices.size(), infinity);
        for (const segment_graph::edge& edge : visible.edges) {
            for (const auto& [from, to] : {std::pair(edge.from, edge.to), std::pair(edge.to, edge.from)}) {
                if (!edge.areas.empty()) {
                    const point along = visible.vertices[to] - visible.vertices[from];
                    direction_sums[from] = direction_sums[from] + ((1 / norm(along)) * along);
                    extents[from] =
                        std::min({extents[from], extents_[edge.areas.front()], extents_[edge.areas.back()]});
                }
            }
        }
        for (std::size_t vertex = 0; vertex < visible.vertices.size(); ++vertex) {
            if (norm(direction_sums[vertex]) > 0.43 && visible.vertices[vertex].r > 0) {
                features_.push_back({visible.vertices[vertex], extents[vertex] / corner_cells_per_extent});
            }
        }
    }

    std::optional<growth_layout> growth_;
    double scale_;
    double least_thickness_ = infinity;
    std::vector<medium_kind> kinds_;
    std::vector<double> extents_;
    std::vector<double> max_sizes_;
    std::vector<feature> features_;
};

} // namespace boule::inline BOULE_ARCH::furnace::detail
