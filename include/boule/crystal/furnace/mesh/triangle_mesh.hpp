#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/mesh/point.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

inline constexpr std::size_t nodes_per_cell = 6;

/// The start, middle and end node of a cell's side, anticlockwise around the cell.
using side_nodes = std::array<std::size_t, 3>;

/// Six-node triangles. A cell lists its corners anticlockwise, then the middles of the sides that start at them.
struct triangle_mesh {
    std::vector<point> nodes{}; ///< The corners, then the middles.
    std::size_t corner_count = 0;
    std::vector<std::array<std::size_t, nodes_per_cell>> cells{};
    std::vector<std::array<std::size_t, 3>> neighbours{}; ///< Across each side; no_index on the boundary.

    /// Straight-sided cells from anticlockwise triangles of indices into `corners`.
    [[nodiscard]] static triangle_mesh from_triangles(std::vector<point> corners,
                                                      std::span<const std::array<std::size_t, 3>> triangles) {
        triangle_mesh mesh{.corner_count = corners.size(),
                           .cells = decltype(cells)(triangles.size()),
                           .neighbours = decltype(neighbours)(triangles.size(), {no_index, no_index, no_index})};
        mesh.nodes = std::move(corners);
        std::unordered_map<std::size_t, std::size_t> first_sides;
        for (std::size_t cell = 0; cell < triangles.size(); ++cell) {
            for (std::size_t side = 0; side < 3; ++side) {
                const auto [low, high] = std::minmax(triangles[cell][side], triangles[cell][(side + 1) % 3]);
                const auto [entry, is_new] =
                    first_sides.try_emplace((low * mesh.corner_count) + high, (3 * cell) + side);
                const std::size_t other_cell = entry->second / 3;
                const std::size_t other_side = entry->second % 3;
                mesh.cells[cell][side] = triangles[cell][side];
                mesh.cells[cell][3 + side] = is_new ? mesh.nodes.size() : mesh.cells[other_cell][3 + other_side];
                if (is_new) {
                    mesh.nodes.push_back(interpolate(mesh.nodes[low], mesh.nodes[high], 0.5));
                } else {
                    mesh.neighbours[cell][side] = other_cell;
                    mesh.neighbours[other_cell][other_side] = cell;
                }
            }
        }
        return mesh;
    }

    [[nodiscard]] side_nodes get_side_nodes(std::size_t cell, std::size_t side) const {
        return {cells[cell][side], cells[cell][3 + side], cells[cell][(side + 1) % 3]};
    }

    [[nodiscard]] std::array<point, nodes_per_cell> get_positions(std::size_t cell) const {
        std::array<point, nodes_per_cell> positions{};
        std::ranges::transform(cells[cell], positions.begin(), [&](std::size_t node) { return nodes[node]; });
        return positions;
    }

    [[nodiscard]] point get_centroid(std::size_t cell) const {
        return (1.0 / 3) * (nodes[cells[cell][0]] + nodes[cells[cell][1]] + nodes[cells[cell][2]]);
    }

    /// Calls visit(cell, neighbour, nodes) for each side of each cell, except those on the axis.
    template <std::invocable<std::size_t, std::size_t, const side_nodes&> Visit>
    void for_each_side(const Visit& visit) const {
        for (std::size_t cell = 0; cell < cells.size(); ++cell) {
            for (std::size_t side = 0; side < 3; ++side) {
                if (const side_nodes indices = get_side_nodes(cell, side); nodes[indices[1]].r > 0) {
                    visit(cell, neighbours[cell][side], indices);
                }
            }
        }
    }
};

} // namespace boule::inline BOULE_ARCH::furnace
