#pragma once

#include <boule/core/state.hpp>
#include <boule/kernels/builtin.hpp>
#include <boule/models/gaussian_process/classifier.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>

#include <concepts>

namespace boule::inline BOULE_ARCH {

/// Lets `kinds` load a Gaussian process or classifier with any built-in kernel.
template <std::same_as<registry> Registry>
void register_gaussian_process_kinds(Registry& kinds) {
    for_each_builtin_kernel([&]<class K>(const K& /*kernel*/) {
        if constexpr (requires { typename gaussian_process_model<K>; }) {
            kinds.template add<gaussian_process_model<K>, gaussian_process_classifier_model<K>>();
        }
    });
}

} // namespace boule::inline BOULE_ARCH
