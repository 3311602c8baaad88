#pragma once

#include <boule/crystal/furnace/mesh/triangle_mesh.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <numbers>

// The isoparametric quadratic triangle on x, y >= 0, x + y <= 1, and its quadrature rules.

namespace boule::inline BOULE_ARCH::furnace {

/// A value at each node of a cell.
using nodal = std::array<double, nodes_per_cell>;

/// The reference coordinates x and y of each node.
inline constexpr std::array<std::array<double, 2>, nodes_per_cell> reference_nodes{
    {{0, 0}, {1, 0}, {0, 1}, {0.5, 0}, {0.5, 0.5}, {0, 0.5}}};

/// The shape functions of a side's start, middle and end, for x from -1 to 1.
[[nodiscard]] constexpr std::array<double, 3> get_side_shapes(double x) {
    return {x * (x - 1) / 2, 1 - (x * x), x * (x + 1) / 2};
}

/// A field and its derivatives in r and z at one point.
struct local_field {
    double value = 0;
    double by_r = 0;
    double by_z = 0;
};

/// The shape functions of a cell at one point.
struct cell_point {
    point position{};
    double jacobian = 0; ///< Area in the half-plane for a unit of reference area.
    nodal shape{};
    nodal by_r{};
    nodal by_z{};

    cell_point(const std::array<point, nodes_per_cell>& nodes, double x, double y) {
        const double w = 1 - x - y;
        shape = {w * ((2 * w) - 1), x * ((2 * x) - 1), y * ((2 * y) - 1), 4 * w * x, 4 * x * y, 4 * y * w};
        const nodal by_x{1 - (4 * w), (4 * x) - 1, 0, 4 * (w - x), 4 * y, -4 * y};
        const nodal by_y{1 - (4 * w), 0, (4 * y) - 1, -4 * x, 4 * x, 4 * (w - y)};
        point along_x;
        point along_y;
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            position = position + (shape[k] * nodes[k]);
            along_x = along_x + (by_x[k] * nodes[k]);
            along_y = along_y + (by_y[k] * nodes[k]);
        }
        jacobian = cross(along_x, along_y);
        const double inverse = 1 / jacobian;
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            by_r[k] = ((by_x[k] * along_y.z) - (by_y[k] * along_x.z)) * inverse;
            by_z[k] = ((by_y[k] * along_x.r) - (by_x[k] * along_y.r)) * inverse;
        }
    }

    [[nodiscard]] local_field evaluate(const nodal& values) const {
        local_field field;
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            field.value += shape[k] * values[k];
            field.by_r += by_r[k] * values[k];
            field.by_z += by_z[k] * values[k];
        }
        return field;
    }
};

/// Calls visit(cell_point, volume) at each point of the six-point rule of degree 4. The volumes, in m3, sum to that of
/// the ring that the cell sweeps.
template <std::invocable<const cell_point&, double> Visit>
void integrate_cell(const std::array<point, nodes_per_cell>& nodes, const Visit& visit) {
    constexpr std::array<std::array<double, 2>, 2> orbits{
        {{0.44594849091596489, 0.22338158967801147}, {0.091576213509770743, 0.10995174365532187}}};
    for (const auto [near, weight] : orbits) {
        for (std::size_t k = 0; k < 3; ++k) {
            const cell_point at(nodes, k == 1 ? 1 - (2 * near) : near, k == 2 ? 1 - (2 * near) : near);
            visit(at, std::numbers::pi * at.position.r * at.jacobian * weight);
        }
    }
}

/// Calls visit(shapes, position, area) at each Gauss point of a straight side. The areas, in m2, sum to that of the
/// band that it sweeps.
template <std::invocable<const std::array<double, 3>&, point, double> Visit>
void integrate_side(point from, point to, const Visit& visit) {
    constexpr std::array<std::array<double, 2>, 3> rule{
        {{-0.7745966692414834, 5.0 / 9}, {0, 8.0 / 9}, {0.7745966692414834, 5.0 / 9}}};
    const double length = distance(from, to);
    for (const auto [x, weight] : rule) {
        const point position = interpolate(from, to, (1 + x) / 2);
        visit(get_side_shapes(x), position, std::numbers::pi * position.r * length * weight);
    }
}

} // namespace boule::inline BOULE_ARCH::furnace
