#pragma once

#include <boule/core/settings.hpp>
#include <boule/crystal/furnace/fields.hpp>
#include <boule/crystal/furnace/hot_zone/locate_probe.hpp>
#include <boule/crystal/furnace/hot_zone/zone_layout.hpp>
#include <boule/crystal/furnace/status.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>

// From a hot zone's fields to its named outputs and its status.

namespace boule::inline BOULE_ARCH::furnace::detail {

/// The least and the greatest temperature of the cells of one kind.
[[nodiscard]] inline std::pair<double, double> get_temperature_range(const field_solution& fields, medium_kind kind) {
    std::pair range{infinity, -infinity};
    for (std::size_t cell = 0; cell < fields.mesh.cells.size(); ++cell) {
        for (const std::size_t node : fields.mesh.cells[cell]) {
            if (fields.cell_kinds[cell] == kind) {
                range = {std::min(range.first, fields.temperature_k[node]),
                         std::max(range.second, fields.temperature_k[node])};
            }
        }
    }
    return range;
}

/// How fast the temperature falls, in K/m, along the axis just above the interface.
[[nodiscard]] inline double get_axial_gradient(const field_solution& fields, std::size_t front_node) {
    for (std::size_t cell = 0; cell < fields.mesh.cells.size(); ++cell) {
        for (std::size_t side = 0; side < 3 && fields.cell_kinds[cell] == medium_kind::crystal; ++side) {
            const auto [top, middle, bottom] = fields.mesh.get_side_nodes(cell, side);
            if (bottom == front_node && fields.mesh.nodes[top].r == 0) {
                const auto& t = fields.temperature_k;
                const auto& x = fields.mesh.nodes;
                return ((3 * t[bottom]) - (4 * t[middle]) + t[top]) /
                       ((4 * x[middle].z) - (3 * x[bottom].z) - x[top].z);
            }
        }
    }
    return missing;
}

inline void add_growth_outputs(const growth_layout& growth, const field_problem& problem, const field_solution& fields,
                               settings& outputs) {
    const double gradient_k_cm = get_axial_gradient(fields, problem.front->nodes.front()) / 100;
    const auto [coldest, hottest] = get_temperature_range(fields, medium_kind::melt);
    outputs = {{"deflection", 1000 * (fields.front.back().z - fields.front.front().z)},
               {"v_over_g", 6000 * growth.pull_rate_m_s / gradient_k_cm},
               {"axial_gradient_k_cm", gradient_k_cm},
               {"melt_superheat_k", hottest - growth.material.melting_point_k},
               {"melt_undercooling_k", std::max(0.0, growth.material.melting_point_k - coldest)},
               {"eddy_viscosity_ratio", growth.transport.viscosity_ratio},
               {"crystal_length_mm", 1000 * growth.crystal_length_m},
               {"growing_diameter_mm", 2000 * growth.drives.crystal_radius_m},
               {"solidified_fraction", growth.solid_fraction},
               {"melt_depth_mm", 1000 * growth.drives.melt_depth_m},
               {"melt_level_mm", 1000 * growth.level_m}};
}

/// The outputs that follow from the temperatures, the front and the power scale.
[[nodiscard]] inline settings compute_outputs(const zone_layout& layout, const field_problem& problem,
                                              const field_solution& fields) {
    settings outputs;
    if (layout.growth) {
        add_growth_outputs(*layout.growth, problem, fields, outputs);
    }
    const auto accumulate = [&](std::string name, double value) {
        const setting* previous = outputs.find(name);
        outputs.set({std::move(name), value + (previous != nullptr ? previous->value : 0)});
    };
    outputs.set({"total_power_kw", 0});
    for (const part_layout& part : layout.parts) {
        if (part.is_heater) {
            const double power_kw = ((fields.power_scale * part.controlled_w) + part.fixed_w) / 1000;
            accumulate("total_power_kw", power_kw);
            accumulate(concat("power_kw.", part.name), power_kw);
        }
    }
    outputs.set({"max_temperature_k", std::ranges::fold_left(fields.temperature_k, 0.0,
                                                             [](double a, double b) { return std::fmax(a, b); })});
    for (const probe_layout& probe : layout.probes) {
        require(outputs.find(probe.name) == nullptr, "probe ", probe.name, " has the name of another output");
        for (const auto& [node, weight] :
             locate_probe(problem, fields.mesh, probe.position, concat("probe ", probe.name))) {
            accumulate(probe.name, weight * fields.temperature_k[node]);
        }
    }
    return outputs;
}

/// The status, and the reason unless it is `grown` or `solved`. `margin_k` is solver_options::phase_margin_k.
[[nodiscard]] inline std::pair<case_status, std::string>
classify_solution(const zone_layout& layout, const field_solution& fields, double margin_k) {
    if (fields.stop != stop_reason::converged && fields.stop != stop_reason::stalled) {
        return {case_status::not_converged, concat("no steady state was found in ", fields.iterations, " iterations")};
    }
    if (!layout.growth) {
        return fields.power_scale >= 0
                   ? std::pair(case_status::solved, "")
                   : std::pair(case_status::impossible,
                               "the control's probe is above its temperature with no controlled power");
    }
    const point edge = fields.front.back();
    const double rise =
        std::ranges::max(fields.front, {}, [&](point at) { return std::abs(at.z - edge.z); }).z - edge.z;
    if (fields.stop == stop_reason::stalled && rise < 2.5 * edge.r) {
        return rise < 0 ? std::pair(case_status::touches_crucible, "the interface sinks to the crucible's floor")
                        : std::pair(case_status::melts_through, "the interface rises to the crystal's top");
    }
    if (fields.stop == stop_reason::stalled || std::abs(fields.front.front().z - edge.z) > edge.r) {
        return {case_status::too_curved, "the interface is deeper than the crystal's radius"};
    }
    const double melting_point_k = layout.growth->material.melting_point_k;
    const auto round_to_tenths = [](double kelvin) { return std::round(10 * kelvin) / 10; };
    if (const double below = melting_point_k - get_temperature_range(fields, medium_kind::melt).first;
        below > margin_k) {
        return {case_status::melt_freezes,
                concat("the melt lies up to ", round_to_tenths(below), " K below the melting point")};
    }
    if (fields.power_scale <= 0) {
        return {case_status::melt_freezes, "the latent heat alone is more than the furnace loses"};
    }
    if (const double over = get_temperature_range(fields, medium_kind::crystal).second - melting_point_k;
        over > margin_k) {
        return {case_status::crystal_melts,
                concat("the crystal lies up to ", round_to_tenths(over), " K above the melting point")};
    }
    return {case_status::grown, ""};
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
