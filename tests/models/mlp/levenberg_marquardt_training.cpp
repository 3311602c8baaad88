#include "support/promises.hpp"

#include <boule/models/mlp/levenberg_marquardt_training.hpp>
#include <boule/models/mlp/mlp.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::levenberg_marquardt_training_tests {

TEST_CASE("an MLP trained by Levenberg-Marquardt keeps the promises") {
    check_regressor_contract(mlp{{.layers = {5}, .activations = {activation::tanh}}, levenberg_marquardt_training{}});
}

TEST_CASE("Levenberg-Marquardt fits a smooth function closely in few epochs" * doctest::test_suite("slow")) {
    const mlp regressor{{.layers = {30}, .activations = {activation::tanh}, .epochs = 60, .weight_decay = 1e-4},
                        levenberg_marquardt_training{}};
    const dataset test = friedman(200, 5, 0, 2);
    CHECK(rmse(test.outputs, regressor.fit(friedman(600, 5, 0)).predict(test.inputs)) < 0.1);
    CHECK_THROWS_AS(void(regressor.with({{"dropout", 0.1}}).fit(test)), invalid_option);
}

TEST_CASE("a network's linearised cost matches finite differences") {
    random_engine random(1);
    network<double> net(3);
    net.add_layer(5, activation::tanh, random);
    net.add_layer(3, activation::sigmoid, random);
    net.add_layer(1, activation::identity, random);
    dataset data = make_smooth_dataset(6);
    data.weights = {1, 2, 3, 4, 5, 6};
    const auto rows = training_rows<double>::of(data);
    const mlp_options options{.weight_decay = 0};
    const fit_context context;
    const training_task<double> task{rows, net, options, context};
    detail::network_least_squares<double> problem(net, task);
    const std::vector<double> x = problem.parameters();

    const auto size = static_cast<Eigen::Index>(x.size());
    linearized_cost claimed{Eigen::MatrixXd::Zero(size, size), Eigen::VectorXd::Zero(size)};
    linearized_cost expected = claimed;
    problem.linearize(x, claimed);
    residual_problem(rows.size(), [&](std::span<const double> at, std::span<double> out) {
        rows.for_each_output(problem.at(at), [&](std::size_t i, const double* output) {
            out[i] = std::sqrt(rows.weights[i]) * (*output - rows.outputs[i]);
        });
    }).linearize(x, expected);
    CHECK((claimed.gradient - expected.gradient).norm() < 1e-6);
    CHECK(Eigen::MatrixXd((claimed.curvature - expected.curvature).triangularView<Eigen::Lower>()).norm() < 1e-6);
}

} // namespace boule::test::levenberg_marquardt_training_tests
