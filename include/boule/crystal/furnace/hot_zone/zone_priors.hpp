#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/variable_scope.hpp>

#include <algorithm>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// What calibration may change: each material's conductivity and emissivity, each heater's efficiency, the melt's and
/// the crystal's properties and the turbulence, by relative amounts, and the cooling by gas; then the hot zone's own
/// priors, which replace those of the same name. The default deviations are judgements of how well such values are
/// usually known.
[[nodiscard]] inline std::vector<zone_prior> get_calibration_priors(const hot_zone& zone) {
    std::vector<zone_prior> priors;
    for (const setting& implicit : get_implicit_settings(zone)) {
        const double deviation = implicit.name.ends_with(conductivity_factor_suffix) ? 0.3
                                 : implicit.name.ends_with(emissivity_factor_suffix) ? 0.12
                                 : implicit.name.ends_with(power_factor_suffix)      ? 0.12
                                                                                     : 0;
        priors.push_back({implicit.name, deviation, true});
    }
    for (const zone_material& material : zone.materials) {
        const quantity first = material.conductivity.empty() ? 0 : material.conductivity.entries.front().value;
        const auto axial = std::ranges::find(priors, concat(material.name, axial_factor_suffix), &zone_prior::name);
        if (axial != priors.end() && first.expression.empty() && first.number < 1) { // insulation is seldom isotropic
            axial->deviation = 0.45;
        }
    }
    std::vector<zone_prior> stated;
    if (zone.growth) {
        const double covered = zone.growth->material.encapsulant_thickness_mm > 0 ? 1 : 0;
        stated = {{"solid_conductivity_w_m_k", 0.15, true},
                  {"melt_conductivity_w_m_k", 0.2, true},
                  {"solid_emissivity", 0.2, true},
                  {"melt_emissivity", 0.25, true},
                  {"latent_heat_j_kg", 0.06, true},
                  {"melt_expansion_per_k", 0.2, true},
                  {"encapsulant_conductivity_w_m_k", 0.4 * covered, true},
                  {"encapsulant_emissivity", 0.12 * covered, true},
                  {"buoyant_reynolds", 0.45, true},
                  {"crystal_reynolds", 0.45, true},
                  {"crucible_reynolds", 0.45, true},
                  {"crystal_heat_transfer_offset", 5},
                  {"melt_heat_transfer_offset", 3}};
    }
    stated.append_range(zone.priors);
    for (const zone_prior& prior : stated) {
        at_least(0).check(concat("the prior of ", prior.name), prior.deviation);
        std::erase_if(priors, [&](const zone_prior& other) { return other.name == prior.name; });
        priors.push_back(prior);
    }
    std::erase_if(priors, [](const zone_prior& prior) { return prior.deviation == 0; });
    return priors;
}

} // namespace boule::inline BOULE_ARCH::furnace
