#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>

#include <concepts>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

namespace boule::inline BOULE_ARCH::simd {

namespace detail {

/// exp(r) by its Taylor series up to r^Degree, in Horner's form.
template <int Degree, int Power = 0, Scalar T>
[[nodiscard, gnu::always_inline]] inline batch<T> exp_series(batch<T> r, double coefficient = 1) {
    const batch<T> term(static_cast<T>(coefficient));
    if constexpr (Power == Degree) {
        return term;
    } else {
        return xsimd::fma(exp_series<Degree, Power + 1>(r, coefficient / (Power + 1)), r, term);
    }
}

} // namespace detail

/// exp(-x) for x >= 0, to a few units in the last place, in half the steps of a general exponential. Results stop
/// falling at exp(-40) for float and exp(-300) for double, so that their products stay clear of slow subnormal numbers.
template <Scalar T>
[[nodiscard, gnu::always_inline]] inline batch<T> decay(batch<T> x) {
    constexpr bool single = std::same_as<T, float>;
    using integer = std::conditional_t<single, std::int32_t, std::int64_t>;
    constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
    // Adding 1.5 * 2^fraction_bits rounds to a whole number n and leaves it in the lowest bits.
    const batch<T> rounder(static_cast<T>(integer{3} << (fraction_bits - 1)));
    // ln 2 in two parts; the first is short enough for n times it to be exact.
    constexpr T ln2_high = 0.693359375;
    constexpr auto ln2_low = static_cast<T>(-2.121944400546905827679e-4);

    x = xsimd::min(x, batch<T>(single ? 40 : 300));
    const batch<T> shifted = xsimd::fma(x, batch<T>(-std::numbers::log2e_v<T>), rounder);
    const batch<T> n = shifted - rounder;
    const batch<T> r = xsimd::fma(n, batch<T>(-ln2_low), xsimd::fms(n, batch<T>(-ln2_high), x)); // -x = n ln 2 + r
    const batch<T> series = detail::exp_series<(single ? 6 : 12)>(r);
    return reinterpret<T>(reinterpret<integer>(series) + (reinterpret<integer>(shifted) << fraction_bits));
}

} // namespace boule::inline BOULE_ARCH::simd
