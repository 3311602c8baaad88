#include <boule/stats/grey_relational.hpp>

#include <doctest/doctest.h>

#include <vector>

namespace boule::test::grey_relational_tests {

const std::vector<double> inputs{10, 4, 20, 2, 30, 0};
const std::vector<double> outputs{1, 2, 3};

TEST_CASE("grey relational coefficients match a hand calculation") {
    // Distances are 0, 0, 0 and 1, 0, 1, so the coefficients are 0.5 / (d + 0.5).
    const grey_relation found = grey_relational_analysis({matrix_view(inputs, 2), outputs});
    CHECK(found.grades[0] == doctest::Approx(1));
    CHECK(found.coefficients(0, 1) == doctest::Approx(1.0 / 3));
    CHECK(found.coefficients(1, 1) == doctest::Approx(1));
    CHECK(found.grades[1] == doctest::Approx(5.0 / 9));

    // Divided by their first values: 1, 2, 3 against 1, 0.5, 0, at distances 0, 1.5 and 3.
    const grey_relation initial =
        grey_relational_analysis({matrix_view(inputs, 2), outputs}, {.normalisation = grey_normalisation::initial});
    CHECK(initial.grades[1] == doctest::Approx((1 + 0.5 + (1.0 / 3)) / 3));
}

TEST_CASE("grey relational analysis refuses what it cannot normalise") {
    const std::vector<double> centred{-1, 0, 1};
    CHECK_THROWS_AS(
        (void)grey_relational_analysis({matrix_view(inputs, 2), centred}, {.normalisation = grey_normalisation::mean}),
        invalid_data);
    CHECK_THROWS_AS((void)grey_relational_analysis({matrix_view(inputs, 2), outputs}, {.resolution = 0}),
                    invalid_option);
}

} // namespace boule::test::grey_relational_tests
