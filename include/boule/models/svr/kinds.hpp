#pragma once

#include <boule/core/state.hpp>
#include <boule/kernels/builtin.hpp>
#include <boule/models/svr/model.hpp>

#include <concepts>

namespace boule::inline BOULE_ARCH {

/// Lets `kinds` load an SVR with any built-in kernel.
template <std::same_as<registry> Registry>
void register_svr_kinds(Registry& kinds) {
    for_each_builtin_kernel([&]<class K>(const K& /*kernel*/) { kinds.template add<svr_model<K>>(); });
}

} // namespace boule::inline BOULE_ARCH
