#include "support/gaussian_process.hpp"
#include "support/promises.hpp"

#include <boule/kernels/polynomial.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::gaussian_process_level_tests {

/// The levels fall into two families, whose outputs rise and fall along the numeric input.
dataset make_families(std::size_t row_count, std::uint64_t seed) {
    return sample_with_levels(row_count, {12, 0}, 0.1, seed, [](auto x) {
        return std::fmod(x[0], 2) == 0 ? 1 + std::sin(5 * x[1]) : -std::sin(5 * x[1]);
    });
}

TEST_CASE_TEMPLATE("the gradient by the levels' hyperparameters matches finite differences", K, matern52, polynomial) {
    gp_rows rows{sample_with_levels(37, {5, 0, 3, 0}, 0.3, 1, [](auto x) { return std::sin(x[0] + x[1]) + x[2]; })};
    rows.data.inputs(3, 0) = rows.data.inputs(20, 0) = 5; // unseen
    detail::gp_setup setup = detail::gp_setup::of(rows.data, {.additive = true});
    setup.prior.deviation.columns[0].levels.assign(5, 0.5);
    gp_hyperparameters point = setup.prior.centre;
    random_engine random(5);
    for (double* value : point.slots()) {
        *value += 0.5 * random.normal();
    }
    point.columns[0].bend = point.columns[2].bend = 0;
    const K kernel;
    const auto evaluate = [&](gp_hyperparameters& gradient) {
        return detail::marginal_likelihood(kernel, rows, setup.warps)(point, gradient) +
               setup.prior.penalty(point, gradient);
    };
    gp_hyperparameters gradient = point.zeros();
    gp_hyperparameters unused = point.zeros();
    REQUIRE(std::isfinite(evaluate(gradient)));
    REQUIRE(point.slots().size() == 5 + (4 * 5) + 5 + 3);
    for (std::size_t i = 0; i < point.slots().size(); ++i) {
        double& slot = *point.slots()[i];
        if (&slot == &point.columns[0].bend || &slot == &point.columns[2].bend) {
            continue; // level indices are never warped
        }
        slot += 1e-5;
        const double higher = evaluate(unused);
        slot -= 2e-5;
        const double lower = evaluate(unused);
        slot += 1e-5;
        CHECK_MESSAGE(gradient.values()[i] == doctest::Approx((higher - lower) / 2e-5).epsilon(1e-4), "slot ", i);
    }
}

TEST_CASE("the covariance of levels matches its formula") {
    const gp_hyperparameters learned{
        .log_signal_variance = std::log(2.0),
        .log_linear_variance = -infinity,
        .columns = {{.log_length = std::log(2.0), .log_additive_variance = std::log(0.3), .levels = {0.4, -0.2}}}};
    const std::vector<double> levels{0, 1, 0, 2, 2};
    const padded_matrix gram = gp_covariance(matern52{}, learned, matrix(matrix_view(levels, 1))).gram();
    CHECK(gram(0, 2) == doctest::Approx(1 + 2 + 0.3));
    CHECK(gram(0, 1) == doctest::Approx(1 + (2 * std::exp(-0.25 - 0.18))));
    CHECK(gram(0, 3) == doctest::Approx(1 + (2 * std::exp(-0.25 - 0.08))));
    CHECK(gram(3, 4) == doctest::Approx(1 + (2 * std::exp(-0.25))));
    CHECK(gram(3, 3) == doctest::Approx(1 + 2 + 0.3));
}

TEST_CASE("levels that behave alike get close coordinates, which lowers the error") {
    const dataset data = make_families(60, 1);
    const dataset test = make_families(300, 2);
    const auto model = gaussian_process{}.fit(data);
    const std::vector<double>& coordinates = model.posterior().function().learned().columns[0].levels;
    for (std::size_t level = 0; level < 12; ++level) {
        CHECK((coordinates[level] > 0) == (level % 2 == 0));
    }
    CHECK(rmse(test.outputs, model.predict(test.inputs)) <
          0.9 * rmse(test.outputs, gaussian_process{{.level_similarity = false}}.fit(data).predict(test.inputs)));
}

TEST_CASE("the order of the levels does not matter") {
    dataset data = make_families(50, 1);
    const std::vector<double> expected = gaussian_process{}.fit(data).predict(data.inputs);
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.inputs(i, 0) = std::fmod(5 * data.inputs(i, 0), 12);
    }
    CHECK(rmse(expected, gaussian_process{}.fit(data).predict(data.inputs)) < 1e-4);
}

TEST_CASE("an unseen level gets a central prediction and a larger variance") {
    dataset data = sample_with_levels(60, {4, 0}, 0.05, 1, [](auto x) { return x[0] + x[1]; });
    data.schema[0].categories.emplace_back("listed without rows");
    const std::vector<double> values{1, 0.5, 4, 0.5, 5, 0.5, 99, 0.5};
    const matrix_view rows(values, 2);
    const auto model = gaussian_process{}.fit(data);
    const std::vector<prediction_moments> predicted = model.predict_with_variance(rows);
    for (std::size_t i = 1; i < predicted.size(); ++i) {
        CHECK(std::abs(predicted[i].mean - 2) < 0.5);
        CHECK(predicted[i].variance > 100 * predicted[0].variance);
    }
    CHECK(rmse(model.predict(rows), model.with_random_basis().predict(rows)) < 0.1);
}

TEST_CASE("a model with hundreds of levels is saved, and predicts a row without allocating") {
    const auto get_output = [](auto x) { return std::sin(x[0] * x[0]) + x[1]; };
    const dataset data = sample_with_levels(400, {200, 0}, 0.05, 1, get_output);
    const auto model = gaussian_process{{.iterations = 15, .tuning_rows = 200}}.fit(data);
    const dataset test = sample_with_levels(200, {200, 0}, 0.05, 2, get_output);
    const std::vector<double> expected = model.predict(test.inputs);
    CHECK(rmse(test.outputs, expected) < 0.4); // about e^-2 of the levels have no row; the outputs' spread is 0.76

    state saved = to_state(model);
    predictor loaded(from_state<gaussian_process_model<>>(state_reader(saved)));
    const std::size_t allocation_count = allocations();
    const double predicted = loaded(test.inputs.row(0));
    CHECK(allocations() == allocation_count);
    CHECK(predicted == expected[0]);

    saved.set("hyperparameters", state(*saved.find("hyperparameters")).set("level_counts", std::vector{199, 0}));
    CHECK_THROWS_AS(void(from_state<gaussian_process_model<>>(state_reader(saved))), invalid_state);
}

TEST_CASE("a fractional level index is refused in training") {
    dataset data = make_families(20, 1);
    data.inputs(4, 0) = 1.5;
    CHECK(contains_keyword(message_of<invalid_data>([&] { return gaussian_process{}.fit(data); }), "1.5"));
}

} // namespace boule::test::gaussian_process_level_tests
