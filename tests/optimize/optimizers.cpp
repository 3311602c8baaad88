#include "support/test_functions.hpp"

#include <boule/optimize/ant_colony.hpp>
#include <boule/optimize/bayesian.hpp>
#include <boule/optimize/minimize.hpp>
#include <boule/optimize/random_search.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <set>
#include <vector>

namespace boule::test::optimizer_tests {

/// By chance, 16 or more wins in 20 have a probability of 0.6 %.
template <Optimizer O>
void check_beats_random_search(const O& optimizer) {
    for (const test_function& function : test_functions()) {
        int wins = 0;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            const minimum found = minimize(optimizer, function.space, function.regret, {.seed = seed});
            const random_search chance{{.trials = found.trials.size()}};
            wins += found.value < minimize(chance, function.space, function.regret, {.seed = seed}).value ? 1 : 0;
        }
        CHECK_MESSAGE(wins >= 16, doctest::String(function.name));
    }
}

TEST_CASE("Bayesian optimisation beats random search over 20 seeds" * doctest::test_suite("slow")) {
    check_beats_random_search(bayesian{{.trials = 50}});
}

TEST_CASE("the ant colony beats random search over 20 seeds" * doctest::test_suite("slow")) {
    check_beats_random_search(ant_colony{{.iterations = 200}});
}

template <Optimizer O>
void check_search_rules(const O& optimizer) {
    const search_space finite{integer_axis("n", 1, 4), categorical_axis("c", {"a", "b", "c"}),
                              integer_axis("m", 0, 1).when("c", {"b"}), real_axis("fixed", 2, 2)};
    const minimum all = minimize(optimizer, finite, [](const settings& at) { return at["n"]; });
    std::set<std::vector<double>> distinct;
    for (const trial& tried : all.trials) {
        distinct.insert(finite.encode(tried.point));
    }
    CHECK(all.stop == stop_reason::exhausted);
    CHECK(all.trials.size() == 16);
    CHECK(distinct.size() == 16);

    const auto half_fails = [](const settings& at) { return at["x0"] < 0 ? missing : std::abs(at["x0"] - 0.4); };
    const minimum found = minimize(optimizer, cube(2, -1, 1), half_fails);
    CHECK(found.value < 0.05);
    CHECK(found.history == minimize(optimizer, cube(2, -1, 1), half_fails).history);
    for (const double flat : {missing, 1.0}) {
        CHECK(minimize(optimizer, cube(2, 0, 1), [flat](const settings&) { return flat; }).stop == stop_reason::budget);
    }
}

TEST_CASE("searches repeat no point, know when a space is exhausted, and survive failures") {
    check_search_rules(bayesian{{.trials = 25}});
    check_search_rules(ant_colony{{.iterations = 30}});
    CHECK_THROWS_AS(bayesian({.trials = 0}), invalid_option);
    CHECK_THROWS_AS(ant_colony({.archive = 1}), invalid_option);
}

TEST_CASE("Bayesian optimisation takes earlier results, and spreads trials that are pending together") {
    auto search = bayesian{}.start(cube(1, 0, 1), 0);
    for (int i = 0; i < 10; ++i) {
        search.tell({{"x0", i / 9.0}}, std::pow((i / 9.0) - 0.5, 2));
    }
    const double first = search.ask().value()["x0"];
    CHECK(std::abs(first - 0.5) < 0.05);
    CHECK(std::abs(search.ask().value()["x0"] - first) > 0.005);
}

TEST_CASE("a planned run lowers the surrogate's variance around it, and keeps its mean") {
    gp_surrogate<> surrogate;
    surrogate.fit(cube(1, 0, 1), matrix{matrix_view(std::vector{0.0, 0.1, 0.2, 1.0}, 1)},
                  std::vector{1.0, 0.4, 0.9, 2.0});
    const matrix points{matrix_view(std::vector{0.6, 0.62}, 1)};
    const std::vector<moments> before = surrogate.predict(points);
    surrogate.add_planned_runs(matrix(1, 1, 0.6));
    const std::vector<moments> after = surrogate.predict(points);
    for (std::size_t i = 0; i < points.rows(); ++i) {
        CHECK(after[i].mean == doctest::Approx(before[i].mean));
        CHECK(after[i].variance < 0.2 * before[i].variance);
    }
}

TEST_CASE("expected improvement matches its integral, and keeps falling far from the best") {
    const expected_improvement rate;
    for (const double mean : {-1.0, 0.5, 4.0, 17.0}) {
        double integral = 0;
        for (int step = 0; step < 20000; ++step) {
            const double gain = (step + 0.5) * 1e-3;
            integral += gain * std::exp(-std::pow(gain + mean, 2) / 8) / std::sqrt(8 * std::numbers::pi) * 1e-3;
        }
        CHECK(rate(mean, 4, 0) == doctest::Approx(std::log(integral)).epsilon(1e-4));
    }
    CHECK(rate(100, 1, 0) > rate(101, 1, 0));
}

} // namespace boule::test::optimizer_tests
