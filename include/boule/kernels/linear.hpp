#pragma once

#include <boule/core/simd.hpp>
#include <boule/core/state.hpp>
#include <boule/kernels/concepts.hpp>

#include <span>
#include <string>

namespace boule::inline BOULE_ARCH {

/// x . y.
struct linear {
    [[nodiscard]] double operator()(std::span<const double> x, std::span<const double> y) const {
        return dot_product(x, y);
    }

    template <Scalar T>
    [[nodiscard]] simd::batch<T> of_dot_product(simd::batch<T> product) const {
        return product;
    }

    [[nodiscard]] static std::string kind() { return "linear"; }
    [[nodiscard]] static state save() { return {}; }
    [[nodiscard]] static linear load(const state_reader& /*in*/) { return {}; }
};

} // namespace boule::inline BOULE_ARCH
