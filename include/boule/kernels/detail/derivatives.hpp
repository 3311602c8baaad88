#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/simd.hpp>
#include <boule/kernels/concepts.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The relative step of central differences: the cube root of epsilon balances truncation and rounding.
inline constexpr double kernel_difference_step = 6e-6;

/// k(s) and dk/ds at squared distances s. Without with_slope, dk/ds is a central difference whose step is proportional
/// to s, so k is never evaluated at s < 0. At s = 0, where it multiplies a zero coordinate difference, it is then 0.
template <StationaryKernel K>
[[nodiscard, gnu::always_inline]] inline kernel_slope<double> evaluate_with_slope(const K& kernel,
                                                                                  simd::batch<double> squared) {
    if constexpr (DifferentiableKernel<K>) {
        return kernel.with_slope(squared);
    } else {
        const simd::batch<double> step = squared * kernel_difference_step;
        const simd::batch<double> change =
            kernel.of_squared_distance(squared + step) - kernel.of_squared_distance(squared - step);
        return {kernel.of_squared_distance(squared),
                change / xsimd::max(step + step, simd::batch<double>(std::numeric_limits<double>::min()))};
    }
}

/// Returns S = sum over i <= j of weights(i, j) kernel(point i, point j), and sets gradient(c, i) to dS / d points(i,
/// c) by central differences. It calls the kernel about 2 rows^2 columns times.
template <Kernel K>
[[nodiscard]] double differentiate_kernel_sum(const K& kernel, const matrix& points, const padded_matrix& weights,
                                              padded_matrix& gradient) {
    double sum = 0;
    std::vector<double> symmetric_weights(points.rows());
    std::vector<double> shifted(points.columns());
    for (std::size_t i = 0; i < points.rows(); ++i) {
        // The kernel is symmetric, so point i's terms can all take it as their first argument.
        for (std::size_t j = 0; j < points.rows(); ++j) {
            symmetric_weights[j] = i == j ? 2 * weights(i, i) : weights(std::min(i, j), std::max(i, j));
            sum += j >= i ? weights(i, j) * kernel(points.row(i), points.row(j)) : 0;
        }
        for (std::size_t c = 0; c < points.columns(); ++c) {
            const auto sum_terms = [&](double shift) {
                std::ranges::copy(points.row(i), shifted.begin());
                shifted[c] += shift;
                double total = 0;
                for (std::size_t j = 0; j < points.rows(); ++j) {
                    total += symmetric_weights[j] * kernel(std::span<const double>(shifted), points.row(j));
                }
                return total;
            };
            const double step = kernel_difference_step * std::max(1.0, std::abs(points(i, c)));
            gradient(c, i) = (sum_terms(step) - sum_terms(-step)) / (2 * step);
        }
    }
    return sum;
}

} // namespace boule::inline BOULE_ARCH::detail
