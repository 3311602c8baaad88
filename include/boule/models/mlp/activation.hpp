#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>
#include <boule/numerics/vector_exp.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH {

enum class activation : std::uint8_t { relu, tanh, sigmoid, leaky_relu, identity, silu };

[[nodiscard]] constexpr std::array<std::string_view, 6> names_of(activation /*tag*/) {
    return {"relu", "tanh", "sigmoid", "leaky_relu", "identity", "silu"};
}

namespace detail {

/// Calls visit(i, f(z), f'(z)) for each vector of the `count` values z, a whole number of vectors.
template <Scalar T, class Visit>
[[gnu::flatten]] void visit_activations(activation function, const T* sums, std::size_t count, Visit visit) {
    using batch = simd::batch<T>;
    const batch zero(T{0});
    const batch one(T{1});
    const auto for_each = [&](auto apply) {
        for (std::size_t i = 0; i < count; i += simd::lanes<T>) {
            apply(i, simd::load(sums + i));
        }
    };
    switch (function) {
    case activation::tanh:
        return for_each([&](std::size_t i, batch z) {
            const batch fall = simd::decay(xsimd::abs(z + z));
            const batch size = (one - fall) / (one + fall);
            visit(i, xsimd::select(z < zero, -size, size), xsimd::fnma(size, size, one));
        });
    case activation::sigmoid:
    case activation::silu:
        return for_each([&](std::size_t i, batch z) {
            const batch fall = simd::decay(xsimd::abs(z));
            const batch upper = one / (one + fall);
            const batch lower = fall * upper;
            const batch gate = xsimd::select(z < zero, lower, upper);
            if (function == activation::sigmoid) {
                visit(i, gate, lower * upper);
            } else {
                visit(i, z * gate, xsimd::fma(z, lower * upper, gate));
            }
        });
    default:
        const batch leak(static_cast<T>(function == activation::relu       ? 0
                                        : function == activation::identity ? 1
                                                                           : 0.01));
        return for_each([&](std::size_t i, batch z) {
            const batch slope = xsimd::select(z > zero, one, leak);
            visit(i, z * slope, slope);
        });
    }
}

/// Replaces z by f(z).
template <Scalar T>
void activate(activation function, T* values, std::size_t count) {
    if (function != activation::identity) {
        visit_activations(function, values, count,
                          [values](std::size_t i, auto value, auto /*slope*/) { simd::store(values + i, value); });
    }
}

} // namespace detail
} // namespace boule::inline BOULE_ARCH
