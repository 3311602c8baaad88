#include <boule/core/random.hpp>
#include <boule/sensing/prewhitened_ridge.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cmath>

namespace boule::test::prewhitened_ridge_tests {

TEST_CASE("prewhitening does not credit a drift to an input that merely wanders") {
    random_engine random(1);
    double plain = 0;
    double prewhitened = 0;
    for (int trial = 0; trial < 10; ++trial) {
        dataset data;
        std::array<double, 2> inputs{};
        double drift = 0;
        for (int i = 0; i < 400; ++i) {
            inputs = {random.normal(), inputs[1] + (0.1 * random.normal())};
            drift += 0.1 * random.normal();
            data.inputs.append_row(inputs);
            data.outputs.push_back((2 * inputs[0]) + drift);
        }
        const ridge_model model = prewhitened_ridge({.penalty = 0}).fit(data);
        CHECK(model.coefficients()[0] == doctest::Approx(2).epsilon(0.01));
        prewhitened += std::abs(model.coefficients()[1]);
        plain += std::abs(ridge({.penalty = 0}).fit(data).coefficients()[1]);
    }
    CHECK(prewhitened < plain / 4);
}

} // namespace boule::test::prewhitened_ridge_tests
