#pragma once

#include <boule/crystal/furnace/geometry.hpp>
#include <boule/crystal/furnace/hot_zone/solve_hot_zone.hpp>
#include <boule/crystal/furnace/options.hpp>
#include <boule/crystal/furnace/paper_hot_zone.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/furnace/result.hpp>
#include <boule/crystal/materials.hpp>

#include <cstddef>
#include <utility>

namespace boule::inline BOULE_ARCH::furnace {

/// Solves one case of the paper's furnace. Throws invalid_option, naming the parameters, if it cannot be built.
[[nodiscard]] inline case_result solve(const parameters& inputs, const crystal_material& material,
                                       const solver_options& options = {}) {
    check_buildable(inputs, validated(material));
    zone_result solved = solve_hot_zone(make_paper_hot_zone(material, inputs), {}, options);
    case_result result{
        .summary = {.status = solved.status,
                    .reason = solved.reason,
                    .inputs = inputs,
                    .eddy_viscosity_ratio = effective_transport(inputs, material, options.closure).viscosity_ratio,
                    .iterations = solved.fields.iterations},
        .fields = std::move(solved.fields)};
    for (std::size_t& index : result.fields.cell_media) {
        index = static_cast<std::size_t>(enum_named<part>("part", solved.part_names[index]));
    }
    const settings& outputs = solved.outputs;
    case_summary& summary = result.summary;
    if (!outputs.empty()) {
        summary.melt_superheat_k = outputs["melt_superheat_k"];
        summary.melt_undercooling_k = outputs["melt_undercooling_k"];
        summary.axial_gradient_k_cm = outputs["axial_gradient_k_cm"];
        summary.energy_imbalance = outputs["energy_imbalance"];
    }
    if (summary.grown()) {
        summary.deflection_mm = outputs["deflection"];
        summary.v_over_g_cm2_k_min = outputs["v_over_g"];
        summary.inputs.side_power_kw = outputs["power_kw.side heater"];
        summary.inputs.bottom_power_kw = outputs["power_kw.bottom heater"];
    }
    return result;
}

} // namespace boule::inline BOULE_ARCH::furnace
