#pragma once

#include <boule/core/config.hpp>

#include <xsimd/xsimd.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <vector>

/// Vectors at the width that the user compiles for, and the spellings that differ between xsimd's versions.
namespace boule::inline BOULE_ARCH::simd {

template <class T>
using batch = xsimd::batch<T>;

template <class T>
inline constexpr std::size_t lanes = batch<T>::size;

template <class T>
using aligned_vector = std::vector<T, xsimd::aligned_allocator<T, 64>>;

/// The least whole number of vectors that holds `count` values, in values.
template <class T>
[[nodiscard]] constexpr std::size_t padded(std::size_t count) {
    return (count + lanes<T> - 1) / lanes<T> * lanes<T>;
}

template <class T>
[[nodiscard]] batch<T> load(const T* first) {
    return batch<T>::load_unaligned(first);
}

template <class T>
void store(T* first, batch<T> values) {
    values.store_unaligned(first);
}

template <class T>
[[nodiscard]] std::array<T, lanes<T>> to_array(batch<T> values) {
    std::array<T, lanes<T>> lane_values{};
    values.store_unaligned(lane_values.data());
    return lane_values;
}

/// 0, 1, 2, ... across the lanes.
template <class T>
[[nodiscard]] batch<T> lane_indices() {
    std::array<T, lanes<T>> indices{};
    std::iota(indices.begin(), indices.end(), T{0});
    return load(indices.data());
}

template <class T>
[[nodiscard]] T sum(batch<T> values) {
#if XSIMD_VERSION_MAJOR >= 9
    return xsimd::reduce_add(values);
#else
    return xsimd::hadd(values);
#endif
}

/// xsimd::select for 16- or 32-bit integers, which xsimd 8 cannot compile for AVX-512 without optimisation.
template <std::signed_integral T>
[[nodiscard]] batch<T> select(xsimd::batch_bool<T> condition, batch<T> if_true, batch<T> if_false) {
#if XSIMD_VERSION_MAJOR < 9 && XSIMD_WITH_AVX512BW
    if constexpr (sizeof(T) == 2) {
        return _mm512_mask_blend_epi16(condition.data, if_false.data, if_true.data);
    } else {
        return _mm512_mask_blend_epi32(condition.data, if_false.data, if_true.data);
    }
#else
    return xsimd::select(condition, if_true, if_false);
#endif
}

/// The same bits as lanes of another type.
template <class To, class From>
[[nodiscard]] batch<To> reinterpret(batch<From> values) {
#if XSIMD_VERSION_MAJOR >= 10
    return xsimd::bitwise_cast<To>(values);
#else
    return xsimd::bitwise_cast<batch<To>>(values);
#endif
}

} // namespace boule::inline BOULE_ARCH::simd
