#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/elasticity.hpp>
#include <boule/crystal/furnace/fields.hpp>
#include <boule/crystal/furnace/mesh/triangle_mesh.hpp>
#include <boule/crystal/materials.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

// A steady axisymmetric problem of heat, radiation, flow and freezing, as the solver takes it. SI units throughout.

namespace boule::inline BOULE_ARCH::furnace {

/// What fills a cell.
struct medium {
    medium_kind kind = medium_kind::solid;
    property_curve conductivity{};
    std::optional<property_curve> axial_conductivity{}; ///< If it differs from `conductivity`, which is then radial.
    property_curve emissivity{};
    double heat_capacity_j_m3_k = 0; ///< Matters only where the medium moves.
    double rise_m_s = 0;             ///< Of a solid that is pulled upwards.
    double controlled_w_m3 = 0;      ///< Heating that is multiplied by the power scale.
    double heating_w_m3 = 0;         ///< Heating that is not.
    double heat_transfer_w_m2_k = 0; ///< From its faces in gas or vacuum, to `heat_transfer_temperature_k`.
    double heat_transfer_temperature_k = 0;
    std::optional<elastic_properties> elasticity{};
};

/// An opaque medium on the mesh's boundary loses heat_transfer (T - T0) + emissivity sigma (T^4 - T0^4). A transparent
/// one ends at a black wall at T0.
struct surroundings {
    double temperature_k = 300; ///< T0.
    double heat_transfer_w_m2_k = 0;
    double emissivity = 0;
};

/// Heat that is released on the faces between two media, as they lie with the front flat.
struct surface_source {
    std::size_t first_medium = 0;
    std::size_t second_medium = 0;
    double flux_w_m2 = 0;
};

/// Boussinesq flow with swirl in the media of kind `melt`.
struct melt_flow {
    double viscosity_m2_s = 1;
    double buoyancy_m_s2_k = 0; ///< Gravity times the thermal expansion.
    double length_m = 1;        ///< The melt's radius.
    double turnover_s = 1;      ///< A rough time for one circuit, which is the first step in pseudo-time.
    /// For each node on the melt's boundary, the wall's rotation in rad/s; missing on a flat surface free of stress.
    std::vector<double> wall_rotation{};
};

/// The isotherm at the melting point. It starts as a horizontal line of cell sides, whose nodes move up and down.
struct growth_front {
    std::vector<std::size_t> nodes{}; ///< From the axis outwards.
    double melting_point_k = 0;
    double stiffness_k_m = 0;           ///< The front lies this far from the melting point for each 1/m of curvature.
    std::vector<double> room_below_m{}; ///< How far each of `nodes` can sink before cells collapse.
    std::vector<double> room_above_m{}; ///< And how far it can rise.
    std::vector<double> follow{};       ///< For each node of the mesh, its share of the front's rise at its radius.
    bool is_pinned = true;              ///< The last node stays; a temperature_control holds it at the melting point.
};

/// The temperature at a point, as a weighted sum over nodes.
using node_weights = std::vector<std::pair<std::size_t, double>>;

/// The power scale is the unknown that holds one point at a temperature.
struct temperature_control {
    node_weights weights{};
    double temperature_k = 0;
};

struct field_problem {
    triangle_mesh mesh{};
    std::vector<medium> media{};
    std::vector<std::size_t> cell_media{};
    std::vector<double> initial_temperature_k{}; ///< At each node; above 0.
    std::vector<std::size_t> fixed_nodes{};      ///< These keep their initial temperature.
    surroundings outside{};
    bool uses_view_factors = true; ///< If false, each face in gas or vacuum radiates to the surroundings alone.
    std::vector<surface_source> surface_sources{};
    std::optional<temperature_control> control{}; ///< Without it the power scale is 1.
    std::optional<melt_flow> flow{};
    std::optional<growth_front> front{};
    std::function<double(point)> source_w_m3{};  ///< Further heating, which is not scaled.
    std::function<double(point)> patch_size_m{}; ///< Cell sides are joined in radiating patches up to this length.
    double patch_deviation_m = 2e-4;             ///< From its chord. The chords of a thin part's faces must not cross.

    [[nodiscard]] const medium& get_medium(std::size_t cell) const { return media[cell_media[cell]]; }
    [[nodiscard]] bool has_flow_in(const medium& filling) const { return flow && filling.kind == medium_kind::melt; }
};

} // namespace boule::inline BOULE_ARCH::furnace
