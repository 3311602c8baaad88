#pragma once

#include <boule/core/options.hpp>
#include <boule/crystal/furnace/geometry.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/materials.hpp>

#include <array>
#include <cmath>
#include <numeric>

namespace boule::inline BOULE_ARCH::furnace {

/// A real melt is turbulent. It gets one eddy viscosity throughout, just large enough to keep the Reynolds number of
/// each of its three drives at or below these values. Raise them, on a finer mesh, for a melt that is nearly laminar.
struct closure_options {
    double buoyant_reynolds = 100;   ///< Of the convective velocity and the crucible's radius.
    double crystal_reynolds = 400;   ///< Omega r^2 / nu of the crystal.
    double crucible_reynolds = 1000; ///< Omega r^2 / nu of the crucible.

    void fields(auto& field) {
        field("buoyant_reynolds", buoyant_reynolds, above(0));
        field("crystal_reynolds", crystal_reynolds, above(0));
        field("crucible_reynolds", crucible_reynolds, above(0));
    }
};

/// The melt's transport, molecular and turbulent together. It follows from the inputs, not from the solution.
struct melt_transport {
    double convective_m_s = 0; ///< (g beta q H / (rho c))^(1/3), where q is what the melt's surface emits.
    double viscosity_m2_s = 0;
    double viscosity_ratio = 0; ///< Eddy over molecular.
    double conductivity_w_m_k = 0;
};

/// What drives the melt's flow.
struct melt_drives {
    double melt_radius_m = 0; ///< At its surface.
    double melt_depth_m = 0;  ///< On the axis.
    double crystal_radius_m = 0;
    double crystal_rotation_rad_s = 0;
    double crucible_rotation_rad_s = 0;
};

[[nodiscard]] inline melt_transport compute_melt_transport(const melt_drives& melt, const crystal_material& material,
                                                           const closure_options& closure) {
    const double capacity = material.melt_density_kg_m3 * material.melt_heat_capacity_j_kg_k;
    const double emitted = material.melt_emissivity * stefan_boltzmann_w_m2_k4 * std::pow(material.melting_point_k, 4);
    const double convective =
        std::cbrt(gravity_m_s2 * material.melt_expansion_per_k * emitted * melt.melt_depth_m / capacity);
    const std::array drives{
        convective * melt.melt_radius_m / closure.buoyant_reynolds,
        melt.crystal_rotation_rad_s * melt.crystal_radius_m * melt.crystal_radius_m / closure.crystal_reynolds,
        melt.crucible_rotation_rad_s * melt.melt_radius_m * melt.melt_radius_m / closure.crucible_reynolds};
    const double eddy = std::sqrt(std::inner_product(drives.begin(), drives.end(), drives.begin(), 0.0));
    // Eddies carry heat poorly in a liquid metal: Pr_t = 0.85 + 0.7 / Pe_t, with Pe_t = eddy viscosity / diffusivity.
    const double prandtl = 0.85 + (0.7 * material.melt_conductivity_w_m_k / (capacity * eddy));
    const double molecular = material.melt_viscosity_pa_s / material.melt_density_kg_m3;
    return {convective, molecular + eddy, eddy / molecular,
            material.melt_conductivity_w_m_k + (capacity * eddy / prandtl)};
}

/// In the paper's furnace.
[[nodiscard]] inline melt_transport effective_transport(const parameters& inputs, const crystal_material& material,
                                                        const closure_options& closure = {}) {
    const charge_shape shape(inputs, material);
    return compute_melt_transport({shape.crucible_radius, shape.melt_depth, shape.crystal_radius,
                                   inputs.crystal_rotation_rad_s(), inputs.crucible_rotation_rad_s()},
                                  material, closure);
}

} // namespace boule::inline BOULE_ARCH::furnace
