#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>

#include <array>
#include <cstddef>
#include <span>

namespace boule::inline BOULE_ARCH::detail {

/// Points laid out so that one row meets a vector of them at a time: tiles of four vectors, column by column.
template <Scalar T>
class point_block {
public:
    static constexpr std::size_t tile = 4 * simd::lanes<T>;

    point_block() = default;

    explicit point_block(matrix_view points)
        : size_(points.rows()), columns_(points.columns()), values_(padded_size() * columns_) {
        for (std::size_t i = 0; i < size_; ++i) {
            const vector_view point = points.row(i);
            for (std::size_t j = 0; j < columns_; ++j) {
                values_[get_offset(i, j)] = static_cast<T>(point[j]);
            }
        }
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t columns() const { return columns_; }
    /// A whole number of tiles. The points beyond size() lie at the origin.
    [[nodiscard]] std::size_t padded_size() const { return (size_ + tile - 1) / tile * tile; }
    [[nodiscard]] T operator()(std::size_t point, std::size_t column) const {
        return values_[get_offset(point, column)];
    }

    /// Calls visit(i, values) with |row - point|^2 for the vector of points that starts at i, for every tile that
    /// holds one of the points first .. last - 1. `row` holds columns() values.
    template <class Visit>
    void squared_distances(std::span<const double> row, std::size_t first, std::size_t last, Visit visit) const {
        accumulate(row, first, last, visit, [](auto x, auto y, auto sum) { return xsimd::fma(x - y, x - y, sum); });
    }

    /// As squared_distances, with row . point.
    template <class Visit>
    void dot_products(std::span<const double> row, std::size_t first, std::size_t last, Visit visit) const {
        accumulate(row, first, last, visit, [](auto x, auto y, auto sum) { return xsimd::fma(x, y, sum); });
    }

private:
    [[nodiscard]] std::size_t get_offset(std::size_t point, std::size_t column) const {
        return (((point / tile * columns_) + column) * tile) + (point % tile);
    }

    template <class Visit, class Term>
    [[gnu::flatten]] void accumulate(std::span<const double> row, std::size_t first, std::size_t last, Visit& visit,
                                     Term add_term) const {
        constexpr std::size_t lanes = simd::lanes<T>;
        const T* next = values_.data() + get_offset(first / tile * tile, 0);
        for (std::size_t i = first / tile * tile; i < last; i += tile) {
            std::array<simd::batch<T>, 4> sums{T{0}, T{0}, T{0}, T{0}};
            for (const double value : row) {
                const simd::batch<T> x(static_cast<T>(value));
#pragma GCC unroll 4
                for (std::size_t v = 0; v < 4; ++v) {
                    sums[v] = add_term(x, simd::load(next + (v * lanes)), sums[v]);
                }
                next += tile;
            }
#pragma GCC unroll 4
            for (std::size_t v = 0; v < 4; ++v) {
                visit(i + (v * lanes), sums[v]);
            }
        }
    }

    std::size_t size_ = 0;
    std::size_t columns_ = 0;
    simd::aligned_vector<T> values_;
};

} // namespace boule::inline BOULE_ARCH::detail
