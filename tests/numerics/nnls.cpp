#include <boule/core/random.hpp>
#include <boule/numerics/nnls.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::nnls_tests {

TEST_CASE("non-negative least squares meets the optimality conditions, also with fewer rows than columns") {
    constexpr std::size_t size = 8;
    std::size_t zeros = 0;
    for (std::size_t rows = 3; rows < 30; ++rows) {
        random_engine random(rows);
        matrix gram(size, size);
        std::vector<double> products(size);
        std::vector<double> row(size);
        for (std::size_t i = 0; i < rows; ++i) {
            std::ranges::generate(row, [&] { return random.normal(); });
            add_scaled(products, random.normal(), row);
            for (std::size_t j = 0; j < size; ++j) {
                add_scaled(gram.row(j), row[j], row);
            }
        }
        const nnls_result found = nnls(gram, products);
        CHECK(found.stop == stop_reason::converged);
        for (std::size_t j = 0; j < size; ++j) {
            const double slope = sum_of_products(gram.row(j), found.solution) - products[j];
            CHECK((found.solution[j] > 0 ? std::abs(slope) < 1e-8 : found.solution[j] == 0 && slope > -1e-8));
            zeros += found.solution[j] == 0 ? 1 : 0;
        }
    }
    CHECK(zeros > 50);
}

} // namespace boule::test::nnls_tests
