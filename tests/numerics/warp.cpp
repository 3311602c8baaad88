#include <boule/core/random.hpp>
#include <boule/numerics/warp.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::warp_tests {

TEST_CASE("a warp whose bend is log(max / min) is the standardised logarithm") {
    const std::vector<double> values{2, 5, 11, 40};
    const std::vector<double> logs{std::log(2), std::log(5), std::log(11), std::log(40)};
    const warp bent = warp::of(values, std::log(20));
    for (std::size_t i = 0; i < values.size(); ++i) {
        CHECK(bent.apply(values[i]) == doctest::Approx(scale::of(logs).apply(logs[i])));
    }
}

TEST_CASE("a warp rises and inverts on the whole line") {
    for (const double bend : {-4.0, 0.0, 1e-9, 0.5, 6.0}) {
        const warp bent = warp::of(std::vector<double>{1, 2, 4}, bend);
        for (int step = -40; step < 40; ++step) {
            const double x = step / 4.0;
            CHECK(bent.apply(x) < bent.apply(x + 0.25));
            CHECK(bent.invert(bent.apply(x)) == doctest::Approx(x));
        }
    }
}

TEST_CASE("the symmetrising warp finds the logarithm of a log-uniform variable, and its mirror image") {
    std::vector<double> values;
    std::vector<double> mirrored;
    for (int i = 0; i <= 30; ++i) {
        values.push_back(std::exp(i / 10.0));
        mirrored.push_back(-values.back());
    }
    values.push_back(missing);
    CHECK(warp::symmetrising(values).bend() == doctest::Approx(3).epsilon(0.01));
    CHECK(warp::symmetrising(mirrored).bend() == doctest::Approx(-3).epsilon(0.01));
}

} // namespace boule::test::warp_tests
