#include "support/promises.hpp"

#include <boule/compose/blend.hpp>
#include <boule/models/mean.hpp>
#include <boule/models/ridge.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace boule::test::blend_tests {

/// Predicts one of the inputs, and fails on fewer rows than `least_rows`.
struct one_input {
    std::size_t column = 0;
    std::size_t least_rows = 0;

    [[nodiscard]] ridge_model fit(dataset_view data, const fit_context& /*context*/) const {
        require<numerical_failure>(data.rows() >= least_rows, "too few rows");
        std::vector<double> coefficients(data.columns());
        coefficients[column] = 1;
        return {0, std::vector<double>(data.columns()), coefficients, {}};
    }
};

TEST_CASE("a blend keeps the promises of a regressor") {
    const registry kinds = registry{}.add<ridge_model>().add<constant_model>();
    check_regressor_contract(blend{{{"ridge", ridge{}}, {"mean", mean_regressor{}}}}, {}, &kinds);
}

TEST_CASE("a blend recovers planted weights, and drops useless and failing members") {
    const dataset data = sampled(200, 3, 0.01, 1, [](auto x) { return (0.3 * x[0]) + (0.7 * x[1]); });
    const blend regressor{{{"a", one_input{0}}, {"b", one_input{1}}, {"c", one_input{2}}, {"d", one_input{1, 200}}}};
    const blend_model model = regressor.fit(data);
    REQUIRE(model.weights().size() == 2);
    CHECK(model.weights()[0] == doctest::Approx(0.3).epsilon(0.01));
    CHECK(model.summary().details["expected_rmse"] == doctest::Approx(0.01).epsilon(0.002));
    CHECK(model.summary().notes == std::vector<std::string>{"d failed in a fold and was left out."});
}

TEST_CASE("a blend's out-of-fold predictions owe nothing to their own group") {
    dataset data = sampled(40, 2, 0.1, 1, [](auto x) { return (x[0] + x[1]) / 2; });
    for (int i = 0; i < 40; ++i) {
        data.groups.push_back(i / 10);
        data.train_only.push_back(i == 39 ? 1 : 0);
    }
    const blend regressor{{{"a", one_input{0}}, {"b", one_input{1}}}, by_group{}};
    const std::vector<double> before = regressor.fit_with_predictions(data).out_of_fold;
    std::fill_n(data.outputs.begin(), 10, 5.0);
    const std::vector<double> after = regressor.fit_with_predictions(data).out_of_fold;
    CHECK(after[3] == doctest::Approx(before[3]).epsilon(1e-12));
    CHECK(after[13] != doctest::Approx(before[13]).epsilon(1e-6));
    CHECK(std::isnan(after[39]));

    data.groups.assign(40, 0);
    CHECK(regressor.fit(data).weights() == std::vector{0.5, 0.5});
    CHECK_FALSE(regressor.fit(data).summary().notes.empty());
}

} // namespace boule::test::blend_tests
