#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>
#include <boule/kernels/concepts.hpp>
#include <boule/kernels/detail/point_block.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// A kernel bound to a set of points: k(row, point) for all of them at once, computed in T. A BlockKernel runs in
/// vector registers; any other Kernel is called once a point. No call allocates.
template <Kernel K, Scalar T = double>
class kernel_block {
public:
    kernel_block(K kernel, matrix_view points)
        : kernel_(std::move(kernel)), points_(points), block_(BlockKernel<K> ? points : matrix_view{}) {}

    [[nodiscard]] const K& kernel() const { return kernel_; }
    [[nodiscard]] const matrix& points() const { return points_; }
    [[nodiscard]] std::size_t size() const { return points_.rows(); }
    [[nodiscard]] std::size_t padded_size() const { return (size() + tile - 1) / tile * tile; }

    /// Calls visit(i, values) with the kernel's values for the vector of points that starts at i, for every tile that
    /// holds one of the points first .. last - 1. Lanes beyond size() mean nothing.
    template <class Visit>
    void for_each_vector(std::span<const double> row, std::size_t first, std::size_t last, Visit visit) const {
        require<invalid_data>(size() == 0 || row.size() == points_.columns(), "the row has ", row.size(),
                              " values, not ", points_.columns());
        last = std::min(last, size());
        if constexpr (StationaryKernel<K>) {
            block_.squared_distances(row, first, last, [&visit, kernel = kernel_](std::size_t i, simd::batch<T> s) {
                visit(i, kernel.of_squared_distance(s));
            });
        } else if constexpr (DotProductKernel<K>) {
            block_.dot_products(row, first, last, [&visit, kernel = kernel_](std::size_t i, simd::batch<T> p) {
                visit(i, kernel.of_dot_product(p));
            });
        } else {
            for (std::size_t i = first / tile * tile; i < (last + tile - 1) / tile * tile; i += simd::lanes<T>) {
                std::array<T, simd::lanes<T>> values{};
                for (std::size_t lane = 0; lane < values.size() && i + lane < size(); ++lane) {
                    values[lane] = static_cast<T>(kernel_(row, points_.row(i + lane)));
                }
                visit(i, simd::load(values.data()));
            }
        }
    }

    /// out[i] = k(row, point i). `out` holds padded_size() values.
    void evaluate(std::span<const double> row, std::span<T> out) const {
        require(out.size() >= padded_size(), "out holds ", out.size(), " values; it needs ", padded_size());
        for_each_vector(row, 0, size(), [to = out.data()](std::size_t i, simd::batch<T> k) { simd::store(to + i, k); });
    }

    /// The sum of weights[i] k(row, point i). `weights` holds padded_size() values, with zeros beyond size().
    [[nodiscard]] double weighted_sum(std::span<const double> row, std::span<const T> weights) const {
        require(weights.size() >= padded_size(), weights.size(), " weights where ", padded_size(), " are needed");
        constexpr std::size_t run = 16 * tile; // short sums in T, added up in double, keep rounding from growing
        double total = 0;
        for (std::size_t first = 0; first < size(); first += run) {
            simd::batch<T> sums(T{0});
            for_each_vector(row, first, first + run, [&sums, weights](std::size_t i, simd::batch<T> k) {
                sums = xsimd::fma(k, simd::load(weights.data() + i), sums);
            });
            total += simd::sum(sums);
        }
        return total;
    }

private:
    static constexpr std::size_t tile = detail::point_block<T>::tile;

    K kernel_;
    matrix points_;
    detail::point_block<T> block_;
};

} // namespace boule::inline BOULE_ARCH
