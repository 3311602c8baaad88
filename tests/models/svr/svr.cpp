#include "support/promises.hpp"
#include "support/shared_data.hpp"

#include <boule/kernels/linear.hpp>
#include <boule/kernels/polynomial.hpp>
#include <boule/models/svr/svr.hpp>

#include <doctest/doctest.h>

#include <any>
#include <array>
#include <cmath>
#include <fstream>
#include <numeric>
#include <vector>

namespace boule::test::svr_tests {

static_assert(Tunable<svr<>> && !WarmStartable<svr<>> && Saveable<svr_model<rbf>>);

/// The RBF kernel as a user would write it, without block evaluation.
struct plain_rbf {
    double operator()(std::span<const double> x, std::span<const double> y) const {
        return std::exp(-squared_distance(x, y));
    }
};

/// The primal objective less the dual one, over the primal: 0 at the optimum and only there.
template <Kernel K>
double duality_gap(const svr_model<K>& model, const K& kernel, const svr_options& options, const dataset& data) {
    const dataset scaled = model.scaling().apply(data);
    const matrix& points = model.support_vectors();
    const std::vector<double> weights = relative_weights(data);
    double norm = 0;
    double loss = 0;
    double linear_part = 0;
    std::size_t next = 0;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        double sum = 0;
        for (std::size_t s = 0; s < points.rows(); ++s) {
            sum += model.coefficients()[s] * kernel(scaled.inputs.row(i), points.row(s));
        }
        loss += weights[i] * std::max(0.0, std::abs(sum + model.intercept() - scaled.outputs[i]) - options.epsilon);
        if (next < points.rows() && std::ranges::equal(points.row(next), scaled.inputs.row(i))) {
            const double coefficient = model.coefficients()[next++];
            REQUIRE(std::abs(coefficient) <= options.c * weights[i] * (1 + 1e-12));
            norm += coefficient * sum;
            linear_part += (coefficient * scaled.outputs[i]) - (options.epsilon * std::abs(coefficient));
        }
    }
    REQUIRE(std::abs(std::accumulate(model.coefficients().begin(), model.coefficients().end(), 0.0)) < 1e-8);
    const double primal = (norm / 2) + (options.c * loss);
    return (primal - (linear_part - (norm / 2))) / primal;
}

TEST_CASE("the SVR keeps the promises") { check_regressor_contract(svr{}); }

TEST_CASE_TEMPLATE("the SVR closes the duality gap on weighted rows", K, rbf, linear, polynomial, plain_rbf) {
    dataset data = friedman(200);
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.weights.push_back(1.0 + static_cast<double>(i % 3));
    }
    const svr_options options{.c = 3, .gamma = 0.1, .tolerance = 1e-4};
    const svr_model<K> model = svr(options, K{}).fit(data);
    CHECK(model.summary().stop == stop_reason::converged);
    CHECK(std::abs(duality_gap(model, K{}, options, data)) < 2e-4);
}

TEST_CASE("the SVR finds the flattest line in the tube") {
    const std::array inputs{0.0, 1.0, 2.0};
    const std::array outputs{0.0, 2.0, 4.0};
    const svr<linear, double> line({.c = 100, .epsilon = 0.5, .tolerance = 1e-10, .standardize = false}, {});
    const std::vector<double> predicted = line.fit({{inputs, 1}, outputs}).predict({inputs, 1});
    CHECK(predicted[0] == doctest::Approx(0.5));
    CHECK(predicted[2] == doctest::Approx(3.5));
}

TEST_CASE("the cache's size and threads leave the SVR as it is, and shrinking changes it within the tolerance" *
          doctest::test_suite("slow")) {
    const dataset data = friedman(1200);
    const svr regressor{{.c = 10, .gamma = 0.05}};
    const std::vector<double> expected = regressor.fit(data).predict(data.inputs);
    executor pool(3);
    CHECK(regressor.with({{"cache_megabytes", 0}}).fit(data, {.executor = &pool}).predict(data.inputs) == expected);
    CHECK(rmse(regressor.with({{"shrinking", false}}).fit(data).predict(data.inputs), expected) < 5e-3);
}

TEST_CASE("a tuner's cache saves the SVR iterations and leads to the same solution") {
    const dataset data = friedman(300);
    std::any slot;
    CHECK(svr{{.c = 10}}.fit(data, {.cache = &slot}).summary().iterations > 0);
    const svr next{{.c = 11, .gamma = 0.21}};
    const auto warm = next.fit(data, {.cache = &slot});
    const auto cold = next.fit(data);
    CHECK(warm.summary().iterations < cold.summary().iterations);
    CHECK(rmse(warm.predict(data.inputs), cold.predict(data.inputs)) < 5e-3);

    const svr unscaled = next.with({{"standardize", false}});
    CHECK(rmse(unscaled.fit(data, {.cache = &slot}).predict(data.inputs), unscaled.fit(data).predict(data.inputs)) <
          5e-3);
}

TEST_CASE("the SVR copes with equal rows, one row and a small budget") {
    const dataset equal{.inputs = matrix(5, 2, 1.0), .outputs = {1, 2, 3, 4, 50}};
    CHECK(svr{{.epsilon = 0}}.fit(equal).predict(equal.inputs)[0] == doctest::Approx(3)); // the median
    const dataset one = friedman(1);
    CHECK(svr{}.fit(one).predict(one.inputs) == one.outputs);
    const fit_summary cut = svr{{.max_iterations = 5}}.fit(friedman(50)).summary();
    CHECK(cut.stop == stop_reason::budget);
    CHECK(cut.iterations == 5);
    CHECK(cut.notes.size() == 1);
}

TEST_CASE("an SVR without support vectors survives saving") {
    const dataset data = make_smooth_dataset(10);
    const auto model = svr{{.epsilon = 10}}.fit(data);
    REQUIRE(model.coefficients().empty());
    const state saved = to_state(model);
    CHECK(from_state<svr_model<rbf>>(state_reader(saved)).predict(data.inputs) == model.predict(data.inputs));
}

TEST_CASE("the SVR refuses bad settings and kernels that overflow") {
    CHECK_THROWS_AS(svr{{.c = 0}}, invalid_option);
    CHECK_THROWS_AS(svr({}, rbf{-1}), invalid_option);
    CHECK_THROWS_AS(void(svr<polynomial>{}.with({{"degree", 0}})), invalid_option);
    CHECK_THROWS_AS(void(svr({.gamma = 1e20}, polynomial{}).fit(make_smooth_dataset(10))), numerical_failure);
}

TEST_CASE("without scaling the SVR predicts as LIBSVM does on the Mackey-Glass series" * requires_shared_data{}) {
    const auto directory = get_shared_data_path("reference/libsvm_mg");
    dataset data;
    std::ifstream rows(directory / "mg.libsvm");
    for (double output = 0; rows >> output;) {
        std::array<double, 6> row{};
        for (double& value : row) {
            rows.ignore(8, ':') >> value;
        }
        data.inputs.append_row(row);
        data.outputs.push_back(output);
    }
    REQUIRE(data.rows() == 1385);
    std::ifstream results(directory / "mg.result");
    double worst = 0;
    for (const double predicted : svr{{.gamma = 1.0 / 6, .standardize = false}}.fit(data).predict(data.inputs)) {
        double expected = 0;
        results >> expected;
        worst = std::max(worst, std::abs(predicted - expected));
    }
    CHECK(worst < 2e-3);
}

} // namespace boule::test::svr_tests
