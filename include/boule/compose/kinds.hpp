#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/compose/blend_model.hpp>
#include <boule/compose/intervals.hpp>
#include <boule/compose/level_encoding.hpp>
#include <boule/compose/mapped_model.hpp>
#include <boule/compose/output_limits.hpp>
#include <boule/compose/per_size.hpp>
#include <boule/compose/regional_model.hpp>
#include <boule/compose/transforms.hpp>
#include <boule/core/state.hpp>
#include <boule/optimize/tuned_model.hpp>

#include <concepts>

namespace boule::inline BOULE_ARCH {

/// Lets `kinds` load the wrappers and maps of compose/, and tuned models, around any other kinds that it has.
template <std::same_as<registry> Registry>
void register_wrapper_kinds(Registry& kinds) {
    kinds.template add<blend_model, regional_model, limited_model, interval_model<any_model>,
                       mapped_model<any_map, any_model>, sized_model<any_model>, tuned_model<any_model>, column_scaling,
                       imputation, level_encoding>();
}

} // namespace boule::inline BOULE_ARCH
