#pragma once

#include <boule/crystal/furnace/solver/element.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>

#include <array>
#include <cstddef>

// The Galerkin equations of one cell. The flow's variables are even in r, so the axis needs no condition:
//
//     stream = psi / r^2,   vorticity = omega_theta / r,   swirl = u_theta / r,
//     u_r = r d(stream)/dz,   u_z = -2 stream - r d(stream)/dr.
//
// With L = d2/dr2 + (3/r) d/dr + d2/dz2, which is symmetric under the weight r^3, they obey
//
//     L stream = vorticity,
//     u.grad vorticity = nu L vorticity + d(swirl^2)/dz - (g beta / r) dT/dr,
//     u.grad swirl + 2 swirl d(stream)/dz = nu L swirl,
//
// and the temperature obeys rho c u.grad T = div(k grad T) + heating.

namespace boule::inline BOULE_ARCH::furnace {

/// The unknowns of a node. Outside the melt only the first is used.
namespace field {
inline constexpr std::size_t temperature = 0;
inline constexpr std::size_t stream = 1;
inline constexpr std::size_t vorticity = 2;
inline constexpr std::size_t swirl = 3;
inline constexpr std::size_t count = 4;

/// Whether the equation of the first field holds the second.
inline constexpr std::array<std::array<bool, count>, count> depends{
    {{true, true, false, false}, {false, true, true, false}, {true, true, true, true}, {false, true, false, true}}};
} // namespace field

struct cell_state {
    std::array<point, nodes_per_cell> nodes{};
    std::array<nodal, field::count> fields{};
};

struct cell_residual {
    std::array<nodal, field::count> equations{};
    nodal by_power{}; ///< The derivative of the heat equation by the power scale.
};

/// Indexed by equation, unknown, the equation's node and the unknown's node.
using cell_jacobian = std::array<std::array<std::array<nodal, nodes_per_cell>, field::count>, field::count>;

/// Radial and axial velocity.
[[nodiscard]] inline point get_velocity(const local_field& stream, double radius) {
    return {radius * stream.by_z, (-2 * stream.value) - (radius * stream.by_r)};
}

/// In W/m3.
[[nodiscard]] inline double get_heating(const field_problem& problem, const medium& filling, point position,
                                        double power_scale) {
    return (power_scale * filling.controlled_w_m3) + filling.heating_w_m3 +
           (problem.source_w_m3 ? problem.source_w_m3(position) : 0);
}

namespace detail {

/// Adds the terms of one Gauss point to one equation.
struct weak_form {
    const cell_point& at;
    double weight;
    nodal& residual;
    std::array<std::array<nodal, nodes_per_cell>, field::count>* jacobian;

    /// The term `source` - div(D grad(field)), whose radial and axial diffusivities D may change with the field.
    void balance(double source, std::size_t unknown, const local_field& values, property_curve::value_and_slope radial,
                 property_curve::value_and_slope axial) const {
        for (std::size_t i = 0; i < nodes_per_cell; ++i) {
            const double by_r = weight * at.by_r[i];
            const double by_z = weight * at.by_z[i];
            residual[i] += (weight * source * at.shape[i]) + (radial.value * by_r * values.by_r) +
                           (axial.value * by_z * values.by_z);
            if (jacobian == nullptr) {
                continue;
            }
            const double by_value = (radial.slope * by_r * values.by_r) + (axial.slope * by_z * values.by_z);
            nodal& row = (*jacobian)[unknown][i];
            for (std::size_t j = 0; j < nodes_per_cell; ++j) {
                row[j] +=
                    (radial.value * by_r * at.by_r[j]) + (axial.value * by_z * at.by_z[j]) + (by_value * at.shape[j]);
            }
        }
    }

    /// The source's derivatives by a field's value and gradient.
    void source_slope(std::size_t unknown, local_field slope) const {
        if (jacobian == nullptr) {
            return;
        }
        for (std::size_t j = 0; j < nodes_per_cell; ++j) {
            const double trial =
                weight * ((slope.value * at.shape[j]) + (slope.by_r * at.by_r[j]) + (slope.by_z * at.by_z[j]));
            for (std::size_t i = 0; i < nodes_per_cell; ++i) {
                (*jacobian)[unknown][i][j] += at.shape[i] * trial;
            }
        }
    }
};

} // namespace detail

/// `jacobian` may be null. `inertia`, in 1/s, is the inverse of a step in pseudo-time, and enters the Jacobian alone.
[[nodiscard]] inline cell_residual compute_cell_equations(const field_problem& problem, const medium& filling,
                                                          const cell_state& cell, double power_scale, double inertia,
                                                          cell_jacobian* jacobian) {
    cell_residual residual;
    const bool has_flow = problem.has_flow_in(filling);
    integrate_cell(cell.nodes, [&](const cell_point& at, double volume) {
        const double r = at.position.r;
        const auto equation = [&](std::size_t which, double weight) {
            return detail::weak_form{at, weight, residual.equations[which],
                                     jacobian == nullptr ? nullptr : &(*jacobian)[which]};
        };
        const local_field temperature = at.evaluate(cell.fields[field::temperature]);
        const local_field stream = has_flow ? at.evaluate(cell.fields[field::stream]) : local_field{};
        const point u = has_flow ? get_velocity(stream, r) : point{0, filling.rise_m_s};
        const auto carried = [&](const local_field& of) { return (u.r * of.by_r) + (u.z * of.by_z); };
        const auto carried_by_stream = [&](const local_field& of, double factor) {
            return local_field{-2 * of.by_z * factor, -r * of.by_z * factor, r * of.by_r * factor};
        };

        const double capacity = filling.heat_capacity_j_m3_k;
        const auto conductivity = filling.conductivity.tangent(temperature.value);
        const double heating = get_heating(problem, filling, at.position, power_scale);
        const detail::weak_form heat = equation(field::temperature, volume);
        heat.balance((capacity * carried(temperature)) - heating, field::temperature, temperature, conductivity,
                     filling.axial_conductivity ? filling.axial_conductivity->tangent(temperature.value)
                                                : conductivity);
        for (std::size_t i = 0; i < nodes_per_cell; ++i) {
            residual.by_power[i] -= volume * filling.controlled_w_m3 * at.shape[i];
        }
        if (capacity > 0) {
            heat.source_slope(field::temperature, {0, capacity * u.r, capacity * u.z});
        }
        if (!has_flow) {
            return;
        }
        heat.source_slope(field::stream, carried_by_stream(temperature, capacity));

        const local_field vorticity = at.evaluate(cell.fields[field::vorticity]);
        const local_field swirl = at.evaluate(cell.fields[field::swirl]);
        const property_curve::value_and_slope viscosity{problem.flow->viscosity_m2_s};
        const double buoyancy = problem.flow->buoyancy_m_s2_k / r;

        const detail::weak_form curl = equation(field::stream, volume * r * r);
        curl.balance(vorticity.value, field::stream, stream, {1}, {1});
        curl.source_slope(field::vorticity, {1, 0, 0});

        const detail::weak_form meridional = equation(field::vorticity, volume * r * r);
        meridional.balance(carried(vorticity) - (2 * swirl.value * swirl.by_z) + (buoyancy * temperature.by_r),
                           field::vorticity, vorticity, viscosity, viscosity);
        meridional.source_slope(field::temperature, {0, buoyancy, 0});
        meridional.source_slope(field::stream, carried_by_stream(vorticity, 1));
        meridional.source_slope(field::vorticity, {inertia, u.r, u.z});
        meridional.source_slope(field::swirl, {-2 * swirl.by_z, 0, -2 * swirl.value});

        const detail::weak_form azimuthal = equation(field::swirl, volume * r * r);
        local_field by_stream = carried_by_stream(swirl, 1);
        by_stream.by_z += 2 * swirl.value;
        azimuthal.balance(carried(swirl) + (2 * swirl.value * stream.by_z), field::swirl, swirl, viscosity, viscosity);
        azimuthal.source_slope(field::stream, by_stream);
        azimuthal.source_slope(field::swirl, {inertia + (2 * stream.by_z), u.r, u.z});
    });
    return residual;
}

} // namespace boule::inline BOULE_ARCH::furnace
