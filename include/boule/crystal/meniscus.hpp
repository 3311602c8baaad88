#pragma once

#include <boule/core/options.hpp>
#include <boule/crystal/materials.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace boule::inline BOULE_ARCH {

/// A density in kg/m³ times this is in g/mm³.
inline constexpr double g_mm3_per_kg_m3 = 1e-6;

/// The melt that hangs from a growing crystal, by Boucher's approximation: within 1.5 % of the Young-Laplace height
/// for radii of 5 mm and more. The cone angle is in radians from the vertical, negative where the crystal narrows.
class meniscus {
public:
    explicit meniscus(const crystal_material& material)
        : density_g_mm3_(validated(material).melt_density_kg_m3 * g_mm3_per_kg_m3),
          growth_angle_(material.growth_angle_deg * std::numbers::pi / 180),
          capillary_mm_(1e3 *
                        std::sqrt(2 * material.surface_tension_n_m / (material.melt_density_kg_m3 * gravity_m_s2))) {}

    /// h = a sqrt((1 - sin alpha) / (1 + a / (sqrt(2) r))), with alpha = growth angle + cone angle.
    [[nodiscard]] double height_mm(double radius_mm, double cone_angle) const {
        return capillary_mm_ * std::sqrt((1 - std::sin(growth_angle_ + cone_angle)) / curvature_factor(radius_mm));
    }

    /// The inverse of height_mm. A meniscus too tall to hold gives the angle at which it would tear.
    [[nodiscard]] double cone_angle(double radius_mm, double height_mm) const {
        const double relative = height_mm / capillary_mm_;
        return std::asin(std::max(1 - (relative * relative * curvature_factor(radius_mm)), -1.0)) - growth_angle_;
    }

    /// What the meniscus adds to the crystal's weight: the lifted column, rho pi r² h, and the pull of surface
    /// tension, 2 pi r gamma cos(alpha) / g.
    [[nodiscard]] double mass_g(double radius_mm, double cone_angle) const {
        const double column = radius_mm * height_mm(radius_mm, cone_angle);
        const double tension = capillary_mm_ * capillary_mm_ * std::cos(growth_angle_ + cone_angle);
        return density_g_mm3_ * std::numbers::pi * radius_mm * (column + tension);
    }

private:
    [[nodiscard]] double curvature_factor(double radius_mm) const {
        return 1 + (capillary_mm_ / (std::numbers::sqrt2 * radius_mm));
    }

    double density_g_mm3_;
    double growth_angle_;
    double capillary_mm_; ///< a = sqrt(2 gamma / (rho g)).
};

} // namespace boule::inline BOULE_ARCH
