#pragma once

#include <boule/calibration/calibrated_model.hpp>
#include <boule/compose/kinds.hpp>
#include <boule/compose/registry.hpp>
#include <boule/crystal/furnace/hot_zone_simulator.hpp>
#include <boule/crystal/furnace/power_shares.hpp>
#include <boule/crystal/physics_inputs.hpp>
#include <boule/models/kinds.hpp>
#include <boule/transfer/kinds.hpp>

namespace boule::inline BOULE_ARCH {

/// Every kind of model and map that the library trains, backends apart. Add your own:
/// `standard_kinds().add<my_model>()`.
template <class = void>
[[nodiscard]] registry standard_kinds() {
    registry kinds;
    register_model_kinds(kinds);
    register_wrapper_kinds(kinds);
    register_transfer_kinds(kinds);
    register_simulator<furnace::hot_zone_simulator>(kinds);
    return kinds.add<physics_map, furnace::power_shares>();
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template registry standard_kinds<>();
#endif

} // namespace boule::inline BOULE_ARCH
