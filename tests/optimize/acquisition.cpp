#include <boule/core/random.hpp>
#include <boule/optimize/bayesian/hypervolume_improvement.hpp>
#include <boule/optimize/bayesian/noisy_improvement.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numbers>
#include <vector>

namespace boule::test::acquisition_tests {

/// E function(value) for a normal value, by the midpoint rule over 12 standard deviations to either side.
double integrate_normal(double mean, double deviation, const std::function<double(double)>& function) {
    double sum = 0;
    for (int step = -12000; step < 12000; ++step) {
        const double z = (step + 0.5) * 1e-3;
        sum += function(mean + (deviation * z)) * std::exp(-z * z / 2);
    }
    return sum * 1e-3 / std::sqrt(2 * std::numbers::pi);
}

TEST_CASE("the distance from a target has the expected cost and improvement of its integral") {
    for (const double mean : {0.0, -0.7, 4.0}) {
        const cost_distribution cost{mean, 0.25, true};
        CHECK(cost.get_expected_cost() ==
              doctest::Approx(integrate_normal(mean, 0.5, [](double value) { return std::abs(value); })));
        for (const double level : {0.005, 0.3, 2.0}) {
            const double expected =
                integrate_normal(mean, 0.5, [&](double value) { return std::max(level - std::abs(value), 0.0); });
            CHECK(cost.get_log_improvement(level) == doctest::Approx(std::log(expected)).epsilon(1e-4));
        }
        CHECK(cost.get_log_improvement(0) == -infinity);
    }
    CHECK(std::exp(cost_distribution{-0.25, 0, true}.get_log_improvement(1)) == doctest::Approx(0.75));
}

TEST_CASE("log probabilities and improvements keep their order where they underflow") {
    CHECK(std::exp(detail::get_log_probability_within(1, 4, -1, 3)) == doctest::Approx(0.682689));
    CHECK(std::exp(detail::get_log_probability_within(1, 4, 3, infinity)) == doctest::Approx(0.158655));
    CHECK(detail::get_log_probability_within(1, 0, 1, 2) == 0);
    CHECK(detail::get_log_probability_within(0, 0, 1, 2) == -infinity);
    for (const double distance : {5.0, 29.95, 100.0, 1e4}) {
        CHECK(detail::get_log_probability_within(distance, 1, -1, 0) >
              detail::get_log_probability_within(-1.1 - distance, 1, -1, 0));
        CHECK(cost_distribution{distance, 1, true}.get_log_improvement(0.5) >
              cost_distribution{distance + 0.1, 1, true}.get_log_improvement(0.5));
    }
}

TEST_CASE("noisy improvement is discounted for noise, and a planned run becomes an incumbent") {
    noisy_improvement improvement(matrix{matrix_view(std::vector{3.0, 1.0, 2.0}, 1)}, {infinity});
    const std::vector costs{cost_distribution{1.5, 2}};
    const expected_improvement expected;
    CHECK(improvement.compute_log_score(costs, infinity) == doctest::Approx(expected(1.5, 2, 1)));
    CHECK(improvement.compute_log_score(costs, 3) == doctest::Approx(expected(1.5, 2, 1) + std::log(0.5)));
    improvement.add_planned_run(std::vector{0.25});
    improvement.add_planned_run(std::vector{0.5});
    CHECK(improvement.get_lowest_cost() == 0.25);
    CHECK(improvement.compute_log_score(costs, infinity) == doctest::Approx(expected(1.5, 2, 0.25)));

    // The incumbents (1, 3) and (3, 1) leave to (2, 2) the unit square between them.
    const noisy_improvement front(matrix{matrix_view(std::vector{3.5, 3.5, 1.0, 3.0, 3.0, 1.0, 1.0, 3.0}, 2)}, {4, 4});
    CHECK(front.compute_log_score(std::vector<cost_distribution>{{2, 0}, {2, 0}}, infinity) == doctest::Approx(0));
}

TEST_CASE("hypervolume improvement with one cost is expected improvement") {
    const matrix costs{matrix_view(std::vector{3.0, 1.0, 2.0}, 1)};
    const hypervolume_improvement improvement{costs, std::vector{5.0}};
    CHECK(improvement(std::vector{cost_distribution{1.5, 2}}) == doctest::Approx(expected_improvement{}(1.5, 2, 1)));
    CHECK_THROWS_AS(static_cast<void>(hypervolume_improvement(matrix(2, 2), std::vector{5.0})), invalid_option);
}

TEST_CASE("hypervolume improvement equals a sum over the cells of a grid") {
    constexpr std::size_t side = 6;
    random_engine random(5);
    for (const std::size_t objective_count : {2U, 3U, 3U, 3U}) {
        matrix costs(7, objective_count); // whole numbers, with ties and with some beyond the reference
        for (double& cost : costs.values()) {
            cost = static_cast<double>(random.below(side + 2));
        }
        std::vector<cost_distribution> candidate;
        for (std::size_t k = 0; k < objective_count; ++k) {
            candidate.push_back({random.uniform(1.5, 3), 0.09});
        }
        // The expected length of the part of [cell, cell + 1] that lies above each cost.
        matrix lengths(objective_count, side);
        for (std::size_t index = 0; index < lengths.values().size(); ++index) {
            const auto high = static_cast<double>((index % side) + 1);
            lengths.values()[index] = integrate_normal(
                candidate[index / side].mean, 0.3, [&](double value) { return std::clamp(high - value, 0.0, 1.0); });
        }
        double expected = 0;
        for (std::size_t cell = 0; cell < side * side * (objective_count == 3 ? side : 1); ++cell) {
            std::vector<double> corner;
            double volume = 1;
            for (std::size_t k = 0, rest = cell; k < objective_count; ++k, rest /= side) {
                corner.push_back(static_cast<double>(rest % side));
                volume *= lengths(k, rest % side);
            }
            for (std::size_t i = 0; i < costs.rows(); ++i) {
                volume *= std::ranges::equal(costs.row(i), corner, std::less_equal{}) ? 0 : 1;
            }
            expected += volume;
        }
        const hypervolume_improvement improvement(costs, std::vector<double>(objective_count, side));
        CHECK(std::exp(improvement(candidate)) == doctest::Approx(expected).epsilon(1e-5));
    }
}

} // namespace boule::test::acquisition_tests
