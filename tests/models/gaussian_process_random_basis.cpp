#include "support/gaussian_process.hpp"
#include "support/promises.hpp"

#include <boule/models/gaussian_process/gaussian_process.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace boule::test::gaussian_process_random_basis_tests {

gp_function<matern52> load_function(const gaussian_process_model<>& model) {
    return gp_function<matern52>::load(state_reader(model.save()));
}

/// Five inputs near a curved surface of two dimensions.
dataset make_correlated(std::size_t row_count, std::uint64_t seed) {
    return sampled(row_count, 5, 0.01, seed, [](auto x) {
        x[2] = x[0] + x[1] + (0.01 * x[2]);
        x[3] = (x[0] * x[1]) + (0.01 * x[3]);
        x[4] = std::exp(2 * x[0]);
        return std::sin(5 * x[0]) * std::cos(3 * x[1]);
    });
}

dataset make_grid(std::size_t row_count, std::uint64_t seed) {
    return sampled(row_count, 4, 0.05, seed, [](auto x) {
        std::ranges::transform(x, x.begin(), [](double value) { return 1 + std::floor(4 * value); });
        return std::sin(x[0] * x[1] / 4) + (x[2] / x[3]);
    });
}

dataset make_noise_free(std::size_t row_count, std::uint64_t seed) { return friedman(row_count, 5, 0, seed); }

TEST_CASE("a Gaussian process on a random basis keeps the contract of a regressor") {
    check_regressor_contract(gaussian_process{{.random_basis = true}});
}

TEST_CASE("a random basis keeps the error, and holds no training row" * doctest::test_suite("slow")) {
    for (const auto make_table : {make_correlated, make_grid, make_noise_free}) {
        double mean_ratio = 0;
        for (std::uint64_t seed = 1; seed <= 3; ++seed) {
            const dataset data = make_table(40 * seed, seed);
            const dataset test = make_table(500, 9);
            const auto exact = gaussian_process{}.fit(data);
            const auto projected = exact.with_random_basis();
            mean_ratio +=
                rmse(test.outputs, projected.predict(test.inputs)) / rmse(test.outputs, exact.predict(test.inputs)) / 3;
            CHECK(count_saved_rows<matern52>(exact.save(), data.inputs) >= data.rows());
            CHECK(count_saved_rows<matern52>(projected.save(), data.inputs) == 0);
        }
        CHECK(mean_ratio < 1.02);
    }
}

TEST_CASE("basis points are no closer to the training rows than to fresh rows") {
    const dataset data = friedman(100);
    const gp_function<matern52> function = load_function(gaussian_process{{.random_basis = true}}.fit(data));
    const auto sum_distances = [&](const dataset& table) {
        const matrix rows = function.warps().apply(table.inputs);
        double total = 0;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            double nearest = infinity;
            for (std::size_t k = 0; k < function.covariance().size(); ++k) {
                nearest = std::min(nearest, squared_distance(rows.row(i), function.covariance().points().row(k)));
            }
            total += std::sqrt(nearest);
        }
        return total;
    };
    CHECK(sum_distances(data) > 0.9 * sum_distances(friedman(100, 5, 1, 2)));
}

TEST_CASE("the basis of a categorical table does not depend on which cells were run") {
    dataset data =
        sample_with_levels(60, {8, 6, 5}, 0.1, 1, [](auto x) { return std::sin(x[0]) + (x[1] * x[2] / 10); });
    const gp_hyperparameters learned = gaussian_process{}.fit(data).posterior().function().learned();
    const matrix expected = detail::random_basis::fit(data.inputs, learned, 120, 1).generate_points();
    for (std::size_t i = 1; i < data.rows(); ++i) { // other cells, with the same frequency of each level
        std::swap(data.inputs(i, 0), data.inputs(i - 1, 0));
    }
    CHECK(std::ranges::equal(detail::random_basis::fit(data.inputs, learned, 120, 1).generate_points().values(),
                             expected.values()));
}

TEST_CASE("a random basis fits a table with more rows than basis_rows") {
    const dataset data = make_correlated(1000, 1);
    const dataset test = make_correlated(500, 2);
    const auto exact = gaussian_process{{.tuning_rows = 100, .basis_rows = 100}}.fit(data);
    CHECK(rmse(test.outputs, exact.with_random_basis(data.inputs).predict(test.inputs)) <
          1.02 * rmse(test.outputs, exact.predict(test.inputs)));
}

TEST_CASE("refit_coefficients learns from more rows on the same basis") {
    const dataset data = make_correlated(300, 1);
    const dataset test = make_correlated(200, 2);
    const gaussian_process regressor{{.tuning_rows = 30, .basis_rows = 30, .random_basis = true}};
    const auto start = regressor.fit(sample_rows(data, 40, 0));
    const auto refitted = start.refit_coefficients(data);
    CHECK(load_function(refitted).learned().values() == load_function(start).learned().values());
    CHECK(std::ranges::equal(load_function(refitted).covariance().points().values(),
                             load_function(start).covariance().points().values()));
    CHECK(rmse(test.outputs, refitted.predict(test.inputs)) < 0.9 * rmse(test.outputs, start.predict(test.inputs)));
    CHECK_THROWS_AS(static_cast<void>(start.refit_coefficients(make_smooth_dataset(20))), invalid_data);
    const dataset few_rows = make_smooth_dataset(10);
    CHECK_THROWS_AS(static_cast<void>(gaussian_process{}.fit(few_rows).refit_coefficients(few_rows)), invalid_option);
}

TEST_CASE("a model on a random basis refuses variances and damaged state") {
    const gaussian_process regressor{{.random_basis = true}};
    const dataset data = make_smooth_dataset(20);
    const auto model = regressor.fit(data);
    CHECK_FALSE(supports(regressor, refinement::variances));
    CHECK_FALSE(supports(model, refinement::variances));
    CHECK(contains_keyword(message_of<invalid_option>([&] { return model.predict_with_variance(data.inputs); }),
                           "random_basis is true"));
    const state saved = model.save().set("coefficients", std::vector{1.0, 2.0});
    CHECK(contains_keyword(
        message_of<invalid_state>([&] { return gaussian_process_model<>::load(state_reader(saved)); }), "expected 2"));
}

} // namespace boule::test::gaussian_process_random_basis_tests
