#pragma once

#include <boule/core/error.hpp>
#include <boule/core/simd.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// A = U^T U, with U upper triangular, of a symmetric positive definite matrix given by its upper triangle.
class cholesky {
public:
    cholesky() = default;

    /// Nothing if a pivot is lost in rounding, negative or not finite.
    [[nodiscard]] static std::optional<cholesky> of(padded_matrix upper) {
        const std::size_t size = upper.rows();
        for (std::size_t top = 0; top < size; top += padded_matrix::tile_rows) {
            const std::size_t left = detail::tile_start(top);
            std::array<double, padded_matrix::tile_rows> diagonal{};
            const std::size_t bottom = std::min(top + diagonal.size(), size);
            for (std::size_t i = top; i < bottom; ++i) {
                diagonal[i - top] = upper(i, i);
            }
            subtract_rows_above(upper, upper, top, left, size, false);
            for (std::size_t i = top; i < bottom; ++i) {
                const std::span<double> row = subtract_panel(upper, upper, top, i, left, size);
                if (!(upper(i, i) > 1e-15 * diagonal[i - top]) || !std::isfinite(upper(i, i))) {
                    return std::nullopt;
                }
                divide(row, std::sqrt(upper(i, i)));
            }
        }
        return cholesky(std::move(upper));
    }

    /// Raises the diagonal by 0, then by 1e-12 to 1e-4 of itself, until it factorises. Throws numerical_failure.
    [[nodiscard]] static cholesky with_jitter(const padded_matrix& upper) {
        for (const double jitter : {0.0, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4}) {
            padded_matrix raised = upper;
            for (std::size_t i = 0; i < raised.rows(); ++i) {
                raised(i, i) *= 1 + jitter;
            }
            if (std::optional<cholesky> factor = of(std::move(raised))) {
                return std::move(*factor);
            }
        }
        fail<numerical_failure>("a matrix of ", upper.rows(), " rows is not positive definite");
    }

    [[nodiscard]] std::size_t size() const { return upper_.rows(); }
    /// U(i, j), for i <= j.
    [[nodiscard]] double operator()(std::size_t i, std::size_t j) const { return upper_(i, j); }

    /// values = U^-T values. Allocates nothing.
    void forward(std::span<double> values) const {
        for (std::size_t i = 0; i < size(); ++i) {
            values[i] /= upper_(i, i);
            add_scaled(values.subspan(i + 1, size() - i - 1), -values[i], upper_.row(i).subspan(i + 1));
        }
    }

    /// values = U^-1 values. Allocates nothing.
    void backward(std::span<double> values) const {
        for (std::size_t i = size(); i-- > 0;) {
            values[i] -= sum_of_products(values.subspan(i + 1, size() - i - 1), upper_.row(i).subspan(i + 1));
            values[i] /= upper_(i, i);
        }
    }

    /// values = A^-1 values.
    void solve(std::span<double> values) const {
        forward(values);
        backward(values);
    }

    /// columns = U^-T columns, for a table of size() rows.
    void forward(padded_matrix& columns) const { substitute(columns, false); }

    /// The upper triangle of A^-1, less the inverse of A's leading `given` rows and columns. Below it lie zeros.
    [[nodiscard]] padded_matrix inverse(std::size_t given = 0) const {
        padded_matrix lower(size(), size());
        for (std::size_t i = 0; i < size(); ++i) {
            lower(i, i) = 1;
        }
        substitute(lower, true);
        padded_matrix result(size(), size());
        for (std::size_t j = 0; j < size(); j += padded_matrix::tile_columns) {
            for (std::size_t i = 0; i < std::min(j + padded_matrix::tile_columns, size());
                 i += padded_matrix::tile_rows) {
                detail::add_tile(result, i, j, 1, lower, lower, std::max({i, j, given}), size());
            }
        }
        for (std::size_t i = 0; i < size(); ++i) {
            std::fill(result.at(i, detail::tile_start(i)), result.at(i, i), 0.0);
        }
        return result;
    }

private:
    explicit cholesky(padded_matrix upper) : upper_(std::move(upper)) {}

    /// Takes the finished rows above `top` out of the panel of rows that starts there.
    static void subtract_rows_above(const padded_matrix& upper, padded_matrix& rows, std::size_t top, std::size_t left,
                                    std::size_t right, bool lower_triangular) {
        for (std::size_t j = left; j < right; j += padded_matrix::tile_columns) {
            detail::add_tile(rows, top, j, -1, upper, rows, lower_triangular ? j : 0, top);
        }
    }

    /// Takes the panel's finished rows out of its row i, and returns that row's columns left .. right - 1.
    static std::span<double> subtract_panel(const padded_matrix& upper, padded_matrix& rows, std::size_t top,
                                            std::size_t i, std::size_t left, std::size_t right) {
        const std::span<double> row = rows.row(i).subspan(left, simd::padded<double>(right) - left);
        for (std::size_t k = top; k < i; ++k) {
            add_scaled(row, -upper(k, i), rows.row(k).subspan(left));
        }
        return row;
    }

    static void divide(std::span<double> whole_vectors, double divisor) {
        const double factor = 1 / divisor;
        for (std::size_t j = 0; j < whole_vectors.size(); j += simd::lanes<double>) {
            simd::store(&whole_vectors[j], simd::load(&whole_vectors[j]) * factor);
        }
    }

    void substitute(padded_matrix& columns, bool lower_triangular) const {
        for (std::size_t top = 0; top < size(); top += padded_matrix::tile_rows) {
            const std::size_t bottom = std::min(top + padded_matrix::tile_rows, size());
            const std::size_t right = lower_triangular ? bottom : columns.columns();
            subtract_rows_above(upper_, columns, top, 0, right, lower_triangular);
            for (std::size_t i = top; i < bottom; ++i) {
                divide(subtract_panel(upper_, columns, top, i, 0, right), upper_(i, i));
            }
        }
    }

    padded_matrix upper_;
};

} // namespace boule::inline BOULE_ARCH
