#include "support/formula_model.hpp"

#include <boule/design/importance.hpp>

#include <doctest/doctest.h>

#include <cmath>

namespace boule::test::importance_tests {

const formula_model model{3, [](std::span<const double> x) { return (3 * x[0]) + (x[1] * x[1]); }};

TEST_CASE("importance: shuffling an additive term costs root 2 of its deviation") {
    const dataset data = model.sample(1500);
    const std::vector<input_importance> found = permutation_importance(model, data);
    CHECK(found[0].name == "x1");
    CHECK(found[0].rmse_increase == doctest::Approx(3 * std::sqrt(2.0 / 12)).epsilon(0.02));
    CHECK(found[1].rmse_increase == doctest::Approx(std::sqrt(2.0 * 4 / 45)).epsilon(0.02));
    CHECK(found[2].rmse_increase == 0);
    CHECK(found[0].spread > 0);

    executor threads(3);
    CHECK(permutation_importance(model, data, {}, {.executor = &threads})[1].rmse_increase == found[1].rmse_increase);
}

TEST_CASE("importance: train-only rows are never scored") {
    dataset data = model.sample(40);
    data.train_only.assign(40, 0);
    data.train_only[7] = 1;
    const double before = permutation_importance(model, data)[0].rmse_increase;
    data.outputs[7] = 1e6;
    CHECK(permutation_importance(model, data)[0].rmse_increase == before);
    data.train_only.assign(40, 1);
    CHECK_THROWS_AS(static_cast<void>(permutation_importance(model, data)), invalid_data);
}

TEST_CASE("partial dependence: recovers an additive term, and repeats no value") {
    dataset data = model.sample(200);
    const dependence_curve curve = partial_dependence(model, data.inputs, 1, 10);
    REQUIRE(curve.values.size() == 10);
    const double rest = 3 * scale::of(data.inputs.column(0)).centre;
    for (std::size_t k = 0; k < 10; ++k) {
        CHECK(curve.predictions[k] == doctest::Approx(rest + (curve.values[k] * curve.values[k])));
    }
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.inputs(i, 2) = i == 0 ? missing : std::round(data.inputs(i, 2));
    }
    CHECK(partial_dependence(model, data.inputs, 2).values == std::vector{0.0, 1.0});
    CHECK_THROWS_AS(static_cast<void>(partial_dependence(model, data.inputs, 3)), invalid_option);
}

} // namespace boule::test::importance_tests
