#include <boule/numerics/detail/lbfgs.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace boule::test::lbfgs_tests {

double rosenbrock(std::span<const double> x, std::span<double> gradient) {
    std::ranges::fill(gradient, 0.0);
    double value = 0;
    for (std::size_t i = 0; i + 1 < x.size(); ++i) {
        const double valley = x[i + 1] - (x[i] * x[i]);
        value += (100 * valley * valley) + std::pow(1 - x[i], 2);
        gradient[i] += (-400 * valley * x[i]) - (2 * (1 - x[i]));
        gradient[i + 1] += 200 * valley;
    }
    return value;
}

TEST_CASE("L-BFGS finds the minimum of Rosenbrock's function") {
    const detail::lbfgs_result found = detail::lbfgs(rosenbrock, {-1.2, 1, -1.2, 1, -1.2, 1});
    CHECK(found.stop == stop_reason::converged);
    CHECK(found.history.size() < 100);
    CHECK(std::ranges::is_sorted(found.history, std::greater{}));
    for (const double x : found.point) {
        CHECK(x == doctest::Approx(1).epsilon(1e-6));
    }
    CHECK(detail::lbfgs(rosenbrock, {-1.2, 1}, {.iterations = 3}).stop == stop_reason::budget);
}

TEST_CASE("L-BFGS backs away from points where the function is not defined") {
    const auto barrier = [](std::span<const double> x, std::span<double> gradient) {
        gradient[0] = 100 - (1 / x[0]);
        return (100 * x[0]) - std::log(x[0]);
    };
    CHECK(detail::lbfgs(barrier, {0.5}).point[0] == doctest::Approx(0.01));
    CHECK(detail::lbfgs(barrier, {-1}).stop == stop_reason::diverged);
}

} // namespace boule::test::lbfgs_tests
