#include "support/promises.hpp"

#include <boule/kernels/rbf.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::gaussian_process_tests {

TEST_CASE("a Gaussian process keeps the promises of a regressor") {
    check_regressor_contract(gaussian_process{});
    check_regressor_contract(gaussian_process{{.additive = true, .basis_rows = 16}});
}

TEST_CASE("the marginal likelihood's gradient matches finite differences") {
    gp_rows rows{friedman(37)};
    random_engine random(5);
    for (std::size_t i = 0; i < 37; ++i) {
        rows.data.weights.push_back(random.uniform(0.5, 2));
        rows.data.groups.push_back(static_cast<int>(i % 9));
        rows.data.train_only.push_back(i < 11 ? 1 : 0);
    }
    rows.related = {gaussian_process{}.fit(friedman(15, 5, 1, 7)).posterior().jointly_at(rows.data.inputs)};
    detail::gp_setup setup = detail::gp_setup::of(rows.data, {.additive = true});
    setup.prior.centre.loadings = setup.prior.deviation.loadings = {0.5};
    gp_hyperparameters at = setup.prior.centre;
    for (double* value : at.slots()) {
        *value += 0.5 * random.normal();
    }
    at.columns[0].bend = 0;
    const matern52 kernel;
    const auto value = [&](gp_hyperparameters& gradient) {
        return detail::marginal_likelihood(kernel, rows, setup.warps)(at, gradient) + setup.prior.penalty(at, gradient);
    };
    gp_hyperparameters gradient = at.zeros();
    gp_hyperparameters unused = at.zeros();
    REQUIRE(std::isfinite(value(gradient)));
    for (std::size_t i = 0; i < at.slots().size(); ++i) {
        double& slot = *at.slots()[i];
        slot += 1e-5;
        const double higher = value(unused);
        slot -= 2e-5;
        const double lower = value(unused);
        slot += 1e-5;
        CHECK_MESSAGE(gradient.values()[i] == doctest::Approx((higher - lower) / 2e-5).epsilon(1e-5), "slot ", i);
    }
}

TEST_CASE("the posterior of two rows matches its closed form") {
    const std::vector<double> x{-1, 1};
    const auto model = gaussian_process{{.linear = false, .iterations = 0}, rbf{0.5}}.fit({{x, 1}, x});
    const gp_hyperparameters& learned = model.posterior().function().learned();
    const auto k = [&](double distance) {
        return 1 + std::exp(learned.log_signal_variance -
                            (std::pow(distance / std::exp(learned.columns[0].log_length), 2) / 2));
    };
    const double own = k(0) + learned.noise_variance();
    const double left = k(1.5);
    const double right = k(0.5);
    const prediction_moments found = model.predict_with_variance(matrix(1, 1, 0.5))[0];
    CHECK(found.mean == doctest::Approx((right - left) / (own - k(2))));
    const double explained = (own * (left * left + right * right)) - (2 * k(2) * left * right);
    CHECK(found.variance == doctest::Approx(k(0) - (explained / ((own * own) - (k(2) * k(2))))));
    CHECK(model.posterior().at(matrix(1, 1, 0.5))[0].variance == doctest::Approx(found.variance));
}

TEST_CASE("a Gaussian process finds the inputs that matter, and knows its error") {
    const auto model = gaussian_process{}.fit(friedman(120, 8, 0.5));
    const settings learned = model.summary().details;
    CHECK(learned["length x7"] > 4 * learned["length x1"]);
    const dataset test = friedman(500, 8, 0.5, 2);
    CHECK(rmse(test.outputs, model.predict(test.inputs)) < 0.9);
    const std::vector<prediction_moments> predicted = model.predict_with_variance(test.inputs);
    double ratio = 0;
    for (std::size_t i = 0; i < test.rows(); ++i) {
        ratio += std::pow(test.outputs[i] - predicted[i].mean, 2) /
                 (predicted[i].variance + predicted[i].noise_variance) / 500;
    }
    CHECK(ratio > 0.6);
    CHECK(ratio < 1.6);
}

TEST_CASE("learned warps straighten a power law") {
    const auto table = [](std::size_t rows, std::uint64_t seed) {
        dataset data = sampled(rows, 3, 0, seed, [](auto x) { return std::exp((2 * x[0]) - x[1] + x[2]); });
        for (double& value : data.inputs.values()) {
            value = std::exp(3 * value);
        }
        return data;
    };
    const dataset test = table(200, 2);
    const auto error = [&](bool warped) {
        const gaussian_process regressor{{.warp_inputs = warped, .warp_output = warped}};
        return rmse(test.outputs, regressor.fit(table(50, 1)).predict(test.inputs));
    };
    CHECK(error(true) < 0.5 * error(false));
}

TEST_CASE("equal rows and a single row give finite predictions") {
    const dataset repeated =
        select_rows(make_smooth_dataset(3), std::vector<std::size_t>{0, 0, 0, 0, 1, 1, 1, 2, 2, 2});
    CHECK(rmse(repeated.outputs, gaussian_process{}.fit(repeated).predict(repeated.inputs)) < 0.01);
    CHECK(gaussian_process{}.fit(make_smooth_dataset(1)).predict(repeated.inputs)[0] ==
          make_smooth_dataset(1).outputs[0]);
}

TEST_CASE("rows beyond the basis still count") {
    const dataset data = friedman(1500);
    const dataset test = friedman(300, 5, 0, 2);
    const gaussian_process regressor{{.tuning_rows = 100, .basis_rows = 150}};
    const auto model = regressor.fit(data);
    CHECK(model.summary().notes.size() == 2);
    CHECK(rmse(test.outputs, model.predict(test.inputs)) <
          0.7 * rmse(test.outputs, regressor.fit(friedman(150)).predict(test.inputs)));
}

} // namespace boule::test::gaussian_process_tests
