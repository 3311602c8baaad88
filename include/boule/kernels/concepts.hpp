#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/error.hpp>
#include <boule/core/simd.hpp>

#include <concepts>
#include <cstddef>
#include <span>

namespace boule::inline BOULE_ARCH {

/// A kernel that is a function of s = |x - y|^2, given for whole vectors of s.
template <class K>
concept StationaryKernel = Kernel<K> && requires(const K& kernel, simd::batch<float> low, simd::batch<double> high) {
    { kernel.of_squared_distance(low) } -> std::same_as<simd::batch<float>>;
    { kernel.of_squared_distance(high) } -> std::same_as<simd::batch<double>>;
};

/// A kernel that is a function of x . y, given for whole vectors of products.
template <class K>
concept DotProductKernel = Kernel<K> && requires(const K& kernel, simd::batch<float> low, simd::batch<double> high) {
    { kernel.of_dot_product(low) } -> std::same_as<simd::batch<float>>;
    { kernel.of_dot_product(high) } -> std::same_as<simd::batch<double>>;
};

/// A kernel that is evaluated against many points at once, in vector registers.
template <class K>
concept BlockKernel = StationaryKernel<K> || DotProductKernel<K>;

/// A stationary kernel's value k(s) and derivative dk/ds.
template <Scalar T>
struct kernel_slope {
    simd::batch<T> value{};
    simd::batch<T> slope{};
};

/// A stationary kernel with an analytic derivative, which replaces finite differences when length scales are fitted.
template <class K>
concept DifferentiableKernel = StationaryKernel<K> && requires(const K& kernel, simd::batch<double> squared) {
    { kernel.with_slope(squared) } -> std::same_as<kernel_slope<double>>;
};

/// Throws invalid_data if the lengths differ.
[[nodiscard]] inline double squared_distance(std::span<const double> x, std::span<const double> y) {
    require<invalid_data>(x.size() == y.size(), "rows of ", x.size(), " and ", y.size(), " values have no distance");
    double total = 0;
    for (std::size_t j = 0; j < x.size(); ++j) {
        total += (x[j] - y[j]) * (x[j] - y[j]);
    }
    return total;
}

/// Throws invalid_data if the lengths differ.
[[nodiscard]] inline double dot_product(std::span<const double> x, std::span<const double> y) {
    require<invalid_data>(x.size() == y.size(), "rows of ", x.size(), " and ", y.size(), " values have no product");
    double total = 0;
    for (std::size_t j = 0; j < x.size(); ++j) {
        total += x[j] * y[j];
    }
    return total;
}

} // namespace boule::inline BOULE_ARCH
