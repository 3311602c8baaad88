#include "support/promises.hpp"

#include <boule/models/ridge.hpp>
#include <boule/stats/cross_validation.hpp>

#include <doctest/doctest.h>

#include <vector>

namespace boule::test::ridge_tests {

TEST_CASE("ridge keeps the promises of a regressor") { check_regressor_contract(ridge{}); }

TEST_CASE("ridge zeroes the gradient of its loss, on tall and on wide data") {
    for (const std::size_t columns : {7U, 90U}) {
        dataset data = friedman(40, columns);
        for (std::size_t i = 0; i < data.rows(); ++i) {
            data.weights.push_back(i % 2 == 0 ? 0.5 : 1.5);
        }
        const ridge_model model = ridge{{.penalty = 3}}.fit(data);
        const std::vector<double> predicted = model.predict(data.inputs);
        for (std::size_t j = 0; j < columns; ++j) {
            const scale column = scale::of(data.inputs.column(j), data.weights);
            double pull = 0;
            for (std::size_t i = 0; i < data.rows(); ++i) {
                pull += data.weights[i] * (data.outputs[i] - predicted[i]) * column.apply(data.inputs(i, j));
            }
            CHECK(pull == doctest::Approx(3 * model.coefficients()[j] * column.spread));
        }
        CHECK(model.predict(matrix(1, columns))[0] == doctest::Approx(model.intercept()));
    }
}

TEST_CASE("ridge chooses its penalty on whole groups, and never on train-only rows") {
    const dataset runs = sampled(30, 25, 1, 3, [](auto) { return 0.0; });
    std::vector<std::size_t> repeats(120);
    for (std::size_t i = 0; i < repeats.size(); ++i) {
        repeats[i] = i / 4;
    }
    dataset data = select_rows(runs, repeats);
    const auto penalty = [&] { return ridge{}.fit(data).summary().details["penalty"]; };
    const double by_row = penalty();
    data.groups.assign(repeats.begin(), repeats.end());
    CHECK(penalty() > 10 * by_row);
    const auto error = [&](double value) { return cross_validate(ridge{{.penalty = value}}, data).test_rmse; };
    CHECK(error(penalty()) < 0.8 * error(by_row));

    data = make_smooth_dataset(200);
    data.train_only.assign(200, 1);
    for (std::size_t i = 0; i < 20; ++i) {
        data.train_only[i] = 0;
        data.outputs[i] = 3 - data.outputs[i];
    }
    CHECK(penalty() > 1e4);
}

TEST_CASE("ridge recovers an exact plane, and fits one row") {
    const dataset plane = sampled(50, 3, 0, 1, [](auto x) { return 1 + (2 * x[0]) - x[2]; });
    CHECK(cross_validate(ridge{}, plane).test_rmse < 1e-6);
    CHECK(ridge{}.fit(make_smooth_dataset(1)).predict(plane.inputs)[0] == make_smooth_dataset(1).outputs[0]);
}

} // namespace boule::test::ridge_tests
