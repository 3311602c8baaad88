#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A row-major table padded with zeros to whole tiles, so that vector loops need no remainder. Its sums round the
/// same wherever it lies in memory.
class padded_matrix {
public:
    static constexpr std::size_t tile_rows = 4;
    static constexpr std::size_t tile_columns = 2 * simd::lanes<double>;

    padded_matrix() = default;

    padded_matrix(std::size_t rows, std::size_t columns)
        : rows_(rows), columns_(columns), stride_(stride_for(columns)),
          values_((rows + tile_rows - 1) / tile_rows * tile_rows * stride_) {}

    [[nodiscard]] static padded_matrix transposed(matrix_view source) {
        padded_matrix result(source.columns(), source.rows());
        for (std::size_t j = 0; j < source.columns(); ++j) {
            source.column(j).copy_to(result.row(j));
        }
        return result;
    }

    /// The length of a padded row: a multiple of four vectors.
    [[nodiscard]] static constexpr std::size_t width_for(std::size_t columns) {
        return (columns + (2 * tile_columns) - 1) / (2 * tile_columns) * (2 * tile_columns);
    }

    [[nodiscard]] std::size_t rows() const { return rows_; }
    [[nodiscard]] std::size_t columns() const { return columns_; }
    /// With its padding.
    [[nodiscard]] std::span<double> row(std::size_t i) { return {at(i, 0), width_for(columns_)}; }
    [[nodiscard]] std::span<const double> row(std::size_t i) const { return {at(i, 0), width_for(columns_)}; }
    [[nodiscard]] double* at(std::size_t i, std::size_t j) { return values_.data() + (i * stride_) + j; }
    [[nodiscard]] const double* at(std::size_t i, std::size_t j) const { return values_.data() + (i * stride_) + j; }
    [[nodiscard]] double& operator()(std::size_t i, std::size_t j) { return *at(i, j); }
    [[nodiscard]] double operator()(std::size_t i, std::size_t j) const { return *at(i, j); }

    /// this += factor other, for equal shapes.
    void add(double factor, const padded_matrix& other);

    /// Copies the upper triangle of a square matrix onto the lower.
    void mirror_upper() {
        for (std::size_t i = 0; i < rows_; ++i) {
            for (std::size_t j = 0; j < i; ++j) {
                (*this)(i, j) = (*this)(j, i);
            }
        }
    }

private:
    /// An odd number of cache lines, or a walk down a column would keep evicting itself.
    [[nodiscard]] static constexpr std::size_t stride_for(std::size_t columns) {
        return width_for(columns) % 16 == 0 ? width_for(columns) + 8 : width_for(columns);
    }

    std::size_t rows_ = 0;
    std::size_t columns_ = 0;
    std::size_t stride_ = 0;
    simd::aligned_vector<double> values_;
};

/// to += factor from, over the length of `to`.
inline void add_scaled(std::span<double> to, double factor, std::span<const double> from) {
    constexpr std::size_t lanes = simd::lanes<double>;
    const simd::batch<double> factors(factor);
    std::size_t j = 0;
    for (; j + lanes <= to.size(); j += lanes) {
        simd::store(&to[j], xsimd::fma(factors, simd::load(&from[j]), simd::load(&to[j])));
    }
    for (; j < to.size(); ++j) {
        to[j] += factor * from[j];
    }
}

/// The sum of left[j] right[j], over the length of `left`.
[[nodiscard]] inline double sum_of_products(std::span<const double> left, std::span<const double> right) {
    constexpr std::size_t lanes = simd::lanes<double>;
    simd::batch<double> sums(0.0);
    std::size_t j = 0;
    for (; j + lanes <= left.size(); j += lanes) {
        sums = xsimd::fma(simd::load(&left[j]), simd::load(&right[j]), sums);
    }
    double total = simd::sum(sums);
    for (; j < left.size(); ++j) {
        total += left[j] * right[j];
    }
    return total;
}

inline void padded_matrix::add(double factor, const padded_matrix& other) {
    add_scaled(values_, factor, other.values_);
}

/// The sum of factors[k] times row k.
[[nodiscard]] inline std::vector<double> combine_rows(const padded_matrix& rows, std::span<const double> factors) {
    std::vector<double> sum(rows.columns());
    for (std::size_t k = 0; k < rows.rows(); ++k) {
        add_scaled(sum, factors[k], rows.row(k));
    }
    return sum;
}

namespace detail {

/// out(i + r, j + c) += factor sum of left(k, i + r) right(k, j + c) over first <= k < last, for one tile of r and c.
/// Factorisation, substitution, inversion and Gram matrices all spend their time here.
inline void add_tile(padded_matrix& out, std::size_t i, std::size_t j, double factor, const padded_matrix& left,
                     const padded_matrix& right, std::size_t first, std::size_t last) {
    using batch = simd::batch<double>;
    constexpr std::size_t lanes = simd::lanes<double>;
    std::array<batch, 2 * padded_matrix::tile_rows> sums{0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
    for (std::size_t k = first; k < last; ++k) {
        const batch low = simd::load(right.at(k, j));
        const batch high = simd::load(right.at(k, j + lanes));
#pragma GCC unroll 4
        for (std::size_t r = 0; r < padded_matrix::tile_rows; ++r) {
            const batch value(left(k, i + r));
            sums[2 * r] = xsimd::fma(value, low, sums[2 * r]);
            sums[(2 * r) + 1] = xsimd::fma(value, high, sums[(2 * r) + 1]);
        }
    }
#pragma GCC unroll 8
    for (std::size_t s = 0; s < sums.size(); ++s) {
        double* const to = out.at(i + (s / 2), j + (s % 2 * lanes));
        simd::store(to, xsimd::fma(batch(factor), sums[s], simd::load(to)));
    }
}

[[nodiscard]] constexpr std::size_t tile_start(std::size_t column) {
    return column / padded_matrix::tile_columns * padded_matrix::tile_columns;
}

} // namespace detail

/// Adds factor rows^T rows to the upper triangle of `gram`. What lies below the diagonal means nothing afterwards.
inline void add_gram(padded_matrix& gram, const padded_matrix& rows, double factor = 1) {
    for (std::size_t i = 0; i < gram.rows(); i += padded_matrix::tile_rows) {
        for (std::size_t j = detail::tile_start(i); j < gram.columns(); j += padded_matrix::tile_columns) {
            detail::add_tile(gram, i, j, factor, rows, rows, 0, rows.rows());
        }
    }
}

/// left^T right.
[[nodiscard]] inline padded_matrix transposed_product(const padded_matrix& left, const padded_matrix& right) {
    padded_matrix product(left.columns(), right.columns());
    for (std::size_t i = 0; i < product.rows(); i += padded_matrix::tile_rows) {
        for (std::size_t j = 0; j < product.columns(); j += padded_matrix::tile_columns) {
            detail::add_tile(product, i, j, 1, left, right, 0, left.rows());
        }
    }
    return product;
}

} // namespace boule::inline BOULE_ARCH
