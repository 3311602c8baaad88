#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/random.hpp>
#include <boule/core/simd.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

// Products of the small matrices of a network. At these sizes, packing them for a general routine would cost as much as
// the product. Rows are padded to whole vectors.
namespace boule::inline BOULE_ARCH::detail {

/// A left factor of any strides, so that its transpose costs nothing.
template <Scalar T>
struct left_factor {
    const T* first = nullptr;
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::size_t row_stride = 0;
    std::size_t column_stride = 1;

    [[nodiscard]] left_factor transposed() const { return {first, columns, rows, column_stride, row_stride}; }
};

/// Rows x Vectors of the product, summed in registers.
template <std::size_t Rows, std::size_t Vectors, Scalar T>
[[gnu::always_inline]] inline void multiply_tile(const left_factor<T>& a, std::size_t row, const T* b,
                                                 std::size_t width, const T* bias, T* out) {
    constexpr std::size_t lanes = simd::lanes<T>;
    std::array<simd::batch<T>, Rows * Vectors> sums; // all set in the next loop
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        sums[i] = bias == nullptr ? simd::batch<T>(T{0}) : simd::load(bias + (i % Vectors * lanes));
    }
    const T* left = a.first + (row * a.row_stride);
    for (std::size_t k = 0; k < a.columns; ++k) {
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Rows * Vectors; ++i) {
            const simd::batch<T> factor(left[(i / Vectors * a.row_stride) + (k * a.column_stride)]);
            sums[i] = xsimd::fma(factor, simd::load(b + (k * width) + (i % Vectors * lanes)), sums[i]);
        }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        simd::store(out + ((row + (i / Vectors)) * width) + (i % Vectors * lanes), sums[i]);
    }
}

/// All rows of a strip of the product. The last tile overlaps the one before it rather than run short.
template <std::size_t Rows, std::size_t Vectors, Scalar T>
void multiply_strip(left_factor<T> a, const T* b, std::size_t width, const T* bias, T* out) {
    if (a.rows < Rows) {
        for (std::size_t row = 0; row < a.rows; ++row) {
            multiply_tile<1, Vectors>(a, row, b, width, bias, out);
        }
        return;
    }
    for (std::size_t row = 0; row < a.rows; row += Rows) {
        multiply_tile<Rows, Vectors>(a, std::min(row, a.rows - Rows), b, width, bias, out);
    }
}

/// out = a b, plus `bias` in each row unless it is null. Rows of b and out hold `width` values, in whole vectors.
template <Scalar T>
void multiply(left_factor<T> a, const T* b, std::size_t width, T* out, const T* bias = nullptr) {
    for (std::size_t first = 0; first < width; first += 2 * simd::lanes<T>) {
        const T* strip_bias = bias == nullptr ? nullptr : bias + first;
        if (first + simd::lanes<T> < width) {
            multiply_strip<4, 2>(a, b + first, width, strip_bias, out + first);
        } else {
            multiply_strip<8, 1>(a, b + first, width, strip_bias, out + first);
        }
    }
}

/// Sums the rows of b into `out`.
template <Scalar T>
void sum_rows(const T* b, std::size_t rows, std::size_t width, T* out) {
    const T one = 1;
    multiply<T>({&one, 1, rows, 0, 0}, b, width, out);
}

/// Writes a's transpose into rows of `width` values, leaving their padding alone.
template <Scalar T>
void transpose(left_factor<T> a, T* out, std::size_t width) {
    for (std::size_t j = 0; j < a.columns; ++j) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < a.rows; ++i) {
            out[(j * width) + i] = a.first[(i * a.row_stride) + (j * a.column_stride)];
        }
    }
}

/// Runs of uniform numbers in [0, 1), each from a random place in one pool: a single draw serves a whole row of units.
template <Scalar T>
class uniform_runs {
public:
    uniform_runs(std::size_t longest, random_engine& random) : pool_(places + longest) {
        for (T& value : pool_) {
            value = static_cast<T>(random.uniform());
        }
    }

    [[nodiscard]] const T* next(random_engine& random) const { return pool_.data() + (random.bits() % places); }

private:
    static constexpr std::size_t places = 2048;
    simd::aligned_vector<T> pool_;
};

/// Calls visit(first, count) for runs of at most `most` of `total` items, as equal in length as they can be.
template <class Visit>
void for_each_batch(std::size_t total, std::size_t most, Visit visit) {
    const std::size_t batches = (total + most - 1) / most;
    for (std::size_t i = 0; i < batches; ++i) {
        const std::size_t first = i * total / batches;
        visit(first, ((i + 1) * total / batches) - first);
    }
}

} // namespace boule::inline BOULE_ARCH::detail
