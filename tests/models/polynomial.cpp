#include "support/promises.hpp"

#include <boule/models/polynomial/single_index.hpp>
#include <boule/stats/metrics.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

namespace boule::test::polynomial_tests {

/// The RMSE on fresh rows without noise, over their standard deviation.
template <Regressor R, class Function>
double get_relative_error(const R& regressor, std::size_t row_count, std::size_t input_count, double noise,
                          const Function& function) {
    const dataset test = sampled(300, input_count, 0, 2, function);
    const auto model = regressor.fit(sampled(row_count, input_count, noise, 1, function));
    return rmse(test.outputs, model.predict(test.inputs)) / scale::of(test.outputs).spread;
}

TEST_CASE("sparse_polynomial and single_index keep the contract of a regressor") {
    check_regressor_contract(sparse_polynomial{});
    check_regressor_contract(single_index{});
}

TEST_CASE("the Legendre basis equals the closed forms, and continues along their tangents") {
    const detail::legendre_basis basis{{warp()}, {scale()}, 3, 1};
    std::array<double, 4> values{};
    basis.evaluate(std::array{0.4}, values);
    CHECK(values[1] == doctest::Approx(std::numbers::sqrt3 * 0.4));
    CHECK(values[2] == doctest::Approx(std::sqrt(5.0) * ((3 * 0.16) - 1) / 2));
    CHECK(values[3] == doctest::Approx(std::sqrt(7.0) * ((5 * 0.064) - (3 * 0.4)) / 2));
    basis.evaluate(std::array{1.5}, values); // P_k(1) = 1 and P_k'(1) = k (k + 1) / 2
    CHECK(values[3] == doctest::Approx(std::sqrt(7.0) * (1 + (0.5 * 6))));
}

TEST_CASE("sparse_polynomial finds a few terms among more than it has rows" * doctest::test_suite("slow")) {
    const auto function = [](auto x) { return std::pow(x[0], 4) + (2 * x[1] * x[1] * x[7]) - (x[2] * x[3] * x[4]); };
    CHECK(get_relative_error(sparse_polynomial{}, 90, 10, 1e-4, function) < 0.01);
    CHECK(sparse_polynomial{}.fit(sampled(90, 10, 1e-4, 1, function)).get_term_count() < 45);
    // 60 inputs have too many products to fit at once, so they are screened.
    CHECK(get_relative_error(sparse_polynomial{}, 400, 60, 1e-4, function) < 0.01);
}

TEST_CASE("sparse_polynomial learns little from noise" * doctest::test_suite("slow")) {
    const dataset test = sampled(300, 8, 0, 2, [](auto) { return 0.0; });
    const polynomial_model model = sparse_polynomial{}.fit(sampled(200, 8, 1, 1, [](auto) { return 0.0; }));
    CHECK(rmse(test.outputs, model.predict(test.inputs)) < 0.45);
}

TEST_CASE("in logarithms, sparse_polynomial learns a power law from 15 rows") {
    const auto make_rows = [](std::size_t row_count, std::uint64_t seed) {
        dataset rows = sampled(row_count, 3, 0, seed, [](auto x) {
            return 7 * std::pow(1 + x[0], 2.5) * std::pow(1 + x[1], -1.5) * std::sqrt(1 + x[2]);
        });
        for (double& value : rows.inputs.values()) {
            value = 1e-6 * (1 + value);
        }
        return rows;
    };
    const dataset test = make_rows(100, 2);
    const auto get_error = [&](bool logarithms) {
        return rmse(test.outputs,
                    sparse_polynomial{{.logarithms = logarithms}}.fit(make_rows(15, 1)).predict(test.inputs));
    };
    CHECK(get_error(true) < 0.3 * get_error(false));
}

TEST_CASE("a polynomial stays near its outputs' range, however far a row is") {
    const dataset rows = sampled(60, 2, 0.01, 1, [](auto x) { return std::pow(x[0], 4) * x[1]; });
    CHECK(std::abs(sparse_polynomial{}.fit(rows).predict(matrix(1, 2, 1e6))[0]) < 1.5);
}

TEST_CASE("single_index learns a steep curve through a sum of ten inputs" * doctest::test_suite("slow")) {
    const auto function = [](auto x) {
        double index = 0;
        for (std::size_t j = 0; j < x.size(); ++j) {
            index += x[j] * std::cos(static_cast<double>(j) / 5);
        }
        return std::pow(index, 4);
    };
    const double error = get_relative_error(single_index{}, 80, 10, 0.1, function);
    CHECK(error < 0.02);
    CHECK(error < 0.2 * get_relative_error(sparse_polynomial{}, 80, 10, 0.1, function));
}

TEST_CASE("a damaged polynomial is refused") {
    state saved = sparse_polynomial{}.fit(make_smooth_dataset(30)).save();
    saved.set("degree", 0);
    CHECK_THROWS_AS(static_cast<void>(polynomial_model::load(state_reader(saved))), invalid_state);
}

} // namespace boule::test::polynomial_tests
