#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/core/state.hpp>
#include <boule/kernels/builtin.hpp>
#include <boule/transfer/column_match.hpp>
#include <boule/transfer/domains.hpp>
#include <boule/transfer/joint_gp_model.hpp>
#include <boule/transfer/source_predictions.hpp>

#include <concepts>

namespace boule::inline BOULE_ARCH {

/// Lets `kinds` load what the transfer strategies add around other kinds.
template <std::same_as<registry> Registry>
void register_transfer_kinds(Registry& kinds) {
    kinds.template add<domain_model<any_model>, column_match, source_predictions>();
    for_each_builtin_kernel([&]<class K>(const K& /*kernel*/) {
        if constexpr (requires { typename joint_gp_model<K>; }) {
            kinds.template add<joint_gp_model<K>>();
        }
    });
}

} // namespace boule::inline BOULE_ARCH
