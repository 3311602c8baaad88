#include <boule/core/random.hpp>
#include <boule/numerics/cholesky.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::cholesky_tests {

padded_matrix positive_definite(std::size_t size) {
    random_engine random(size);
    padded_matrix rows(size + 3, size);
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        for (std::size_t j = 0; j < size; ++j) {
            rows(i, j) = random.normal();
        }
    }
    return transposed_product(rows, rows);
}

TEST_CASE("a Cholesky factor solves and inverts at sizes around the tiles") {
    for (const std::size_t size : {1U, 2U, 3U, 4U, 5U, 8U, 9U, 15U, 16U, 17U, 33U, 70U}) {
        const padded_matrix a = positive_definite(size);
        const cholesky factor = cholesky::of(a).value();
        padded_matrix inverse = factor.inverse();
        inverse.mirror_upper();
        padded_matrix whitened = a;
        factor.forward(whitened); // U^-T A = U
        double worst = 0;
        for (std::size_t i = 0; i < size; ++i) {
            std::vector<double> column(a.at(i, 0), a.at(i, size));
            factor.solve(column);
            for (std::size_t j = 0; j < size; ++j) {
                double product = 0;
                for (std::size_t k = 0; k < size; ++k) {
                    product += a(i, k) * inverse(k, j);
                }
                const double unit = i == j ? 1 : 0;
                worst += std::abs(product - unit) + std::abs(column[j] - unit) +
                         std::abs(whitened(i, j) - (i <= j ? factor(i, j) : 0));
            }
        }
        CHECK_MESSAGE(worst < 1e-8, "size ", size);
    }
}

TEST_CASE("a singular matrix gets bounded jitter, and an indefinite one is refused") {
    padded_matrix ones(2, 2);
    ones(0, 0) = ones(0, 1) = ones(1, 1) = 1;
    CHECK_FALSE(cholesky::of(ones).has_value());
    CHECK(cholesky::with_jitter(ones)(0, 1) == doctest::Approx(1));
    for (const double bad : {2.0, missing, infinity}) {
        ones(0, 1) = bad;
        CHECK_THROWS_AS(void(cholesky::with_jitter(ones)), numerical_failure);
    }
}

} // namespace boule::test::cholesky_tests
