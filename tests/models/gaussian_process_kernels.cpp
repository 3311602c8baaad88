#include "support/allocations.hpp"
#include "support/synthetic.hpp"

#include <boule/core/eigen.hpp>
#include <boule/kernels/linear.hpp>
#include <boule/kernels/polynomial.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>
#include <boule/optimize/bayesian.hpp>
#include <boule/optimize/minimize.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/transfer/joint_gp.hpp>

#include <Eigen/Cholesky>
#include <doctest/doctest.h>

#include <cmath>
#include <span>
#include <vector>

namespace boule::test::gaussian_process_kernel_tests {

struct cauchy {
    double width = 1.5;

    double operator()(std::span<const double> x, std::span<const double> y) const {
        return 1 / (1 + (squared_distance(x, y) / (width * width)));
    }
};

struct stationary_cauchy : cauchy {
    template <Scalar T>
    [[nodiscard]] simd::batch<T> of_squared_distance(simd::batch<T> squared) const {
        return T{1} / (T{1} + (squared / static_cast<T>(width * width)));
    }
};

/// The documented covariance of two warped rows.
template <Kernel K>
double compute_covariance(const gp_hyperparameters& learned, std::span<const double> x, std::span<const double> y) {
    std::vector<double> scaled_x;
    std::vector<double> scaled_y;
    double total = 1;
    for (std::size_t j = 0; j < x.size(); ++j) {
        const gp_column& column = learned.columns[j];
        scaled_x.push_back(x[j] / std::exp(column.log_length));
        scaled_y.push_back(y[j] / std::exp(column.log_length));
        total += std::exp(learned.log_linear_variance + column.log_linear_factor) * x[j] * y[j];
        const double length = std::exp(column.log_additive_length);
        total += std::exp(column.log_additive_variance) * K{}(std::vector{x[j] / length}, std::vector{y[j] / length});
    }
    return total + (std::exp(learned.log_signal_variance) * K{}(scaled_x, scaled_y));
}

TEST_CASE_TEMPLATE("a Gaussian process on a kernel without with_slope matches a dense solve", K, cauchy,
                   stationary_cauchy, linear, polynomial) {
    const dataset data = friedman(21, 5, 0.5);
    const auto model = gaussian_process({.additive = true, .warp_output = false, .iterations = 5}, K{}).fit(data);
    const gp_hyperparameters& learned = model.posterior().function().learned();
    const gp_warps& warps = model.posterior().function().warps();
    const matrix points = warps.apply(data.inputs);
    const auto compute_covariances = [&](std::span<const double> point) {
        Eigen::VectorXd values(21);
        for (int i = 0; i < 21; ++i) {
            values[i] = compute_covariance<K>(learned, point, points.row(i));
        }
        return values;
    };
    Eigen::MatrixXd gram(21, 21);
    Eigen::VectorXd outputs(21);
    for (int i = 0; i < 21; ++i) {
        gram.col(i) = compute_covariances(points.row(i));
        gram(i, i) += learned.noise_variance();
        outputs[i] = warps.output.apply(data.outputs[i]);
    }
    const Eigen::LDLT<Eigen::MatrixXd> factor(gram);
    const double output_variance = std::pow(scale::of(data.outputs).spread, 2);

    const matrix rows = friedman(4, 5, 0, 2).inputs;
    const matrix warped_rows = warps.apply(rows);
    std::vector<double> scratch(model.scratch_size());
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        const Eigen::VectorXd cross = compute_covariances(warped_rows.row(i));
        const Eigen::VectorXd weights = factor.solve(cross);
        const double expected_variance =
            compute_covariance<K>(learned, warped_rows.row(i), warped_rows.row(i)) - cross.dot(weights);
        const std::size_t allocations_before = allocations();
        const double mean = model.predict(rows.row(i), scratch);
        const auto prediction = model.predict_with_variance(rows.row(i), scratch);
        const std::size_t allocations_after = allocations();
        CHECK(allocations_after == allocations_before);
        CHECK(mean == doctest::Approx(warps.output.invert(weights.dot(outputs))).epsilon(1e-8));
        CHECK(prediction.variance == doctest::Approx(expected_variance * output_variance).epsilon(1e-8));
        CHECK(model.posterior().at(rows)[i].variance == doctest::Approx(expected_variance).epsilon(1e-8));
    }
}

TEST_CASE_TEMPLATE("the likelihood gradient of a kernel without with_slope matches finite differences", K, cauchy,
                   stationary_cauchy, polynomial) {
    gp_rows rows{friedman(13)};
    rows.data.inputs.append_row(friedman(13).inputs.row(0)); // a pair at distance 0
    rows.data.outputs.push_back(10);
    const detail::gp_setup setup = detail::gp_setup::of(rows.data, {.additive = true});
    gp_hyperparameters point = setup.prior.centre;
    const K kernel{};
    const detail::marginal_likelihood likelihood(kernel, rows, setup.warps);
    gp_hyperparameters gradient = point.zeros();
    gp_hyperparameters unused = point.zeros();
    REQUIRE(std::isfinite(likelihood(point, gradient)));
    for (std::size_t i = 0; i < point.slots().size(); ++i) {
        double& value = *point.slots()[i];
        value += 1e-5;
        const double upper = likelihood(point, unused);
        value -= 2e-5;
        const double lower = likelihood(point, unused);
        value += 1e-5;
        CHECK_MESSAGE(gradient.values()[i] == doctest::Approx((upper - lower) / 2e-5).epsilon(1e-4), "slot ", i);
    }
}

TEST_CASE("a plain kernel gets a fitted length scale for each input") {
    const dataset data = sampled(30, 2, 0.02, 1, [](auto x) { return std::sin(6 * x[0]); });
    const auto plain = gaussian_process({}, cauchy{}).fit(data);
    const auto& columns = plain.posterior().function().learned().columns;
    CHECK(columns[1].log_length > columns[0].log_length + std::log(4));
    const auto vectorized = gaussian_process({}, stationary_cauchy{}).fit(data);
    CHECK(rmse(plain.predict(data.inputs), vectorized.predict(data.inputs)) < 1e-4);
}

TEST_CASE("a Gaussian process validates its kernel's fields") {
    CHECK_THROWS_WITH_AS(gaussian_process({}, polynomial{.offset = -1}), "offset is -1; it must be at least 0",
                         invalid_option);
}

TEST_CASE("joint_gp takes a plain kernel") {
    const auto wave = [](auto x) { return std::sin(9 * x[0]); };
    const dataset source = sampled(30, 1, 0.01, 1, wave);
    const dataset target = sampled(5, 1, 0.01, 2, wave);
    const dataset test = sampled(50, 1, 0, 3, wave);
    const gaussian_process regressor({}, cauchy{});
    const auto model = joint_gp{}.bind(regressor, source, {}).fit(target);
    CHECK(rmse(test.outputs, model.predict(test.inputs)) <
          0.5 * rmse(test.outputs, regressor.fit(target).predict(test.inputs)));
}

TEST_CASE("gp_surrogate takes a plain kernel") {
    const basic_bayesian optimizer({.trials = 15}, gp_surrogate(cauchy{}));
    const auto objective = [](const settings& point) {
        return std::abs(point["x"] - 0.3) * std::abs(point["x"] - 0.3);
    };
    CHECK(minimize(optimizer, search_space{real_axis("x", -1, 1)}, objective).value < 1e-4);
}

} // namespace boule::test::gaussian_process_kernel_tests
