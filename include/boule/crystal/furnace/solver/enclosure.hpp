#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/solver/element.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>
#include <boule/crystal/furnace/solver/view_factors.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// The radiosities of a cavity's patches form a dense block of twice this order.
inline constexpr std::size_t max_patch_count = 2500;

/// Consecutive, nearly collinear cell sides that face a cavity. The irradiation is linear along them.
struct radiation_patch {
    std::vector<side_nodes> sides{};
    std::size_t medium_index = no_index; ///< no_index for the black wall where a cavity meets the surroundings.
    band chord{};
    double area_m2 = 0;
    double mean_share = 0;
    double share_deviation = 1;

    /// A linear function along the patch, with mean 0 and mean square 1 over its area.
    [[nodiscard]] double get_tilt(point position) const {
        return (project_on_line(position, chord.from, chord.to) - mean_share) / share_deviation;
    }

    void update_geometry(const triangle_mesh& mesh) {
        chord = {mesh.nodes[sides.front()[0]], mesh.nodes[sides.back()[2]]};
        double first_moment = 0;
        double second_moment = 0;
        area_m2 = 0;
        for (const side_nodes& side : sides) {
            integrate_side(mesh.nodes[side[0]], mesh.nodes[side[2]], [&](const auto&, point position, double area) {
                const double share = project_on_line(position, chord.from, chord.to);
                area_m2 += area;
                first_moment += area * share;
                second_moment += area * share * share;
            });
        }
        mean_share = first_moment / area_m2;
        share_deviation = std::sqrt((second_moment / area_m2) - (mean_share * mean_share));
    }
};

/// The surfaces of a problem that exchange radiation.
struct enclosure {
    /// A connected transparent space.
    struct cavity {
        std::size_t first_patch = 0;
        std::size_t patch_count = 0;
        matrix exchange{}; ///< As from compute_exchange_areas, with exact row sums.
    };

    std::vector<radiation_patch> patches{};
    std::vector<cavity> cavities{};

    /// Computes the view factors for the present positions of the mesh's nodes.
    void update_geometry(const triangle_mesh& mesh) {
        for (cavity& space : cavities) {
            std::vector<band> chords;
            std::vector<band> obstacles;
            std::vector<double> areas;
            for (radiation_patch& patch : std::span(patches).subspan(space.first_patch, space.patch_count)) {
                patch.update_geometry(mesh);
                chords.push_back(patch.chord);
                areas.push_back(patch.area_m2);
                if (!obstacles.empty() && obstacles.back().to == patch.chord.from &&
                    distance(obstacles.back().normal(), patch.chord.normal()) < 1e-9) {
                    obstacles.back().to = patch.chord.to;
                } else {
                    obstacles.push_back(patch.chord);
                }
            }
            space.exchange = compute_exchange_areas(chords, obstacles);
            close_enclosure(space.exchange, areas);
        }
    }
};

namespace detail {

/// A cell side with a cavity on its right.
struct cavity_face {
    side_nodes nodes{};
    std::size_t medium_index = no_index;
};

/// The faces around the cavity that holds `first_cell`, whose cells are marked in `is_visited`.
[[nodiscard]] inline std::vector<cavity_face> find_cavity_faces(const field_problem& problem, std::size_t first_cell,
                                                                std::vector<bool>& is_visited) {
    std::vector<cavity_face> faces;
    std::vector<std::size_t> pending{first_cell};
    is_visited[first_cell] = true;
    while (!pending.empty()) {
        const std::size_t cell = pending.back();
        pending.pop_back();
        for (std::size_t side = 0; side < 3; ++side) {
            const std::size_t neighbour = problem.mesh.neighbours[cell][side];
            const auto [start, middle, end] = problem.mesh.get_side_nodes(cell, side);
            if (neighbour != no_index && is_transparent(problem.get_medium(neighbour).kind)) {
                if (!is_visited[neighbour]) {
                    is_visited[neighbour] = true;
                    pending.push_back(neighbour);
                }
            } else if (problem.mesh.nodes[middle].r > 0) {
                faces.push_back(
                    {{end, middle, start}, neighbour == no_index ? no_index : problem.cell_media[neighbour]});
            }
        }
    }
    return faces;
}

/// Whether a patch that is lengthened by `face` stays short and close to its chord.
[[nodiscard]] inline bool can_extend(const field_problem& problem, const radiation_patch& patch,
                                     const cavity_face& face) {
    constexpr double max_turn = 0.1; // radians
    const std::vector<point>& nodes = problem.mesh.nodes;
    const point from = nodes[patch.sides.front()[0]];
    const point to = nodes[face.nodes[2]];
    return problem.patch_size_m && patch.medium_index == face.medium_index && patch.sides.back()[2] == face.nodes[0] &&
           distance(get_normal(from, nodes[patch.sides.front()[2]]), get_normal(nodes[face.nodes[0]], to)) < max_turn &&
           std::ranges::all_of(
               patch.sides,
               [&](const side_nodes& side) {
                   return distance_to_segment(nodes[side[2]], from, to) < problem.patch_deviation_m;
               }) &&
           distance(from, to) <= problem.patch_size_m(interpolate(from, to, 0.5));
}

/// Walks along each chain of faces, starting at its end or at a corner, and joins the faces in patches.
inline void add_patches(const field_problem& problem, std::span<const cavity_face> faces,
                        std::vector<radiation_patch>& patches) {
    const std::vector<point>& nodes = problem.mesh.nodes;
    std::vector<std::size_t> starting_at(nodes.size(), no_index);
    std::vector<point> incoming_normals(nodes.size());
    for (std::size_t i = 0; i < faces.size(); ++i) {
        starting_at[faces[i].nodes[0]] = i;
        incoming_normals[faces[i].nodes[2]] = get_normal(nodes[faces[i].nodes[0]], nodes[faces[i].nodes[2]]);
    }
    std::vector<bool> is_used(faces.size());
    for (const double min_turn : {0.5, -1.0}) {
        for (std::size_t first = 0; first < faces.size(); ++first) {
            const side_nodes& start = faces[first].nodes;
            if (distance(incoming_normals[start[0]], get_normal(nodes[start[0]], nodes[start[2]])) < min_turn) {
                continue;
            }
            for (std::size_t i = first; i != no_index && !is_used[i]; i = starting_at[faces[i].nodes[2]]) {
                is_used[i] = true;
                if (i == first || !can_extend(problem, patches.back(), faces[i])) {
                    patches.push_back({.medium_index = faces[i].medium_index});
                }
                patches.back().sides.push_back(faces[i].nodes);
            }
        }
    }
}

} // namespace detail

/// Throws invalid_option if the problem has more than max_patch_count patches.
[[nodiscard]] inline enclosure find_enclosure(const field_problem& problem) {
    enclosure result;
    std::vector<bool> is_visited(problem.mesh.cells.size());
    for (std::size_t cell = 0; problem.uses_view_factors && cell < is_visited.size(); ++cell) {
        if (!is_visited[cell] && is_transparent(problem.get_medium(cell).kind)) {
            const std::size_t first_patch = result.patches.size();
            detail::add_patches(problem, detail::find_cavity_faces(problem, cell, is_visited), result.patches);
            result.cavities.push_back({first_patch, result.patches.size() - first_patch});
        }
    }
    require(result.patches.size() <= max_patch_count, "the radiating surfaces need ", result.patches.size(),
            " patches; the limit is ", max_patch_count, ". Simplify the outlines or lower refinement");
    result.update_geometry(problem.mesh);
    return result;
}

} // namespace boule::inline BOULE_ARCH::furnace
