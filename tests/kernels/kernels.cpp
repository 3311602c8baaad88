#include <boule/core/random.hpp>
#include <boule/kernels/block.hpp>
#include <boule/kernels/linear.hpp>
#include <boule/kernels/matern.hpp>
#include <boule/kernels/polynomial.hpp>
#include <boule/kernels/rbf.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <vector>

namespace boule::test::kernel_tests {

struct cauchy {
    double operator()(std::span<const double> x, std::span<const double> y) const {
        return 1 / (1 + squared_distance(x, y));
    }
};

static_assert(DifferentiableKernel<rbf> && DifferentiableKernel<matern32> && DifferentiableKernel<matern52>);
static_assert(DotProductKernel<linear> && DotProductKernel<polynomial> && Kernel<cauchy> && !BlockKernel<cauchy>);
static_assert(Saveable<rbf> && Saveable<matern> && Saveable<linear> && Saveable<polynomial>);

template <Scalar T, Kernel K>
void check_block(const K& kernel, double tolerance) {
    random_engine random(1);
    matrix points(601, 3);
    for (double& value : points.values()) {
        value = random.normal();
    }
    const std::array row{0.3, -1.0, 0.5};
    const kernel_block<K, T> block(kernel, points);
    std::vector<T> values(block.padded_size());
    std::vector<T> weights(block.padded_size());
    block.evaluate(row, values);
    double worst = 0;
    double total = 0;
    for (std::size_t i = 0; i < points.rows(); ++i) {
        const double wanted = kernel(row, points.row(i));
        worst = std::max(worst, std::abs(values[i] - wanted) / (1 + std::abs(wanted)));
        weights[i] = static_cast<T>(random.uniform());
        total += weights[i] * wanted;
    }
    CHECK(worst < tolerance);
    CHECK(block.weighted_sum(row, weights) == doctest::Approx(total).epsilon(10 * tolerance));
}

TEST_CASE("kernels give their closed forms") {
    const std::array x{1.0, 2.0};
    const std::array y{4.0, 6.0}; // distance 5, product 16
    CHECK(rbf{0.1}(x, y) == doctest::Approx(std::exp(-2.5)));
    CHECK(matern32{5}(x, y) == doctest::Approx(0.4833577246));
    CHECK(matern52{5}(x, y) == doctest::Approx(0.5239941088));
    CHECK(polynomial{2, 1}(x, y) == 289);
    CHECK(linear{}(x, y) == 16);
    CHECK_THROWS_AS((void)rbf{}(x, std::array{1.0}), invalid_data);
}

TEST_CASE_TEMPLATE("block evaluation equals one point at a time", K, rbf, matern32, matern52, polynomial, linear,
                   cauchy) {
    check_block<double>(K{}, 1e-14);
    check_block<float>(K{}, 2e-6);
}

TEST_CASE_TEMPLATE("a kernel's slope matches finite differences", K, rbf, matern32, matern52) {
    const K kernel{0.7};
    const auto at = [&](double squared) { return kernel(std::array{0.0}, std::array{std::sqrt(squared)}); };
    for (const double squared : {0.01, 0.5, 4.0}) {
        const auto [value, slope] = kernel.with_slope(simd::batch<double>(squared));
        CHECK(simd::to_array(value)[0] == doctest::Approx(at(squared)));
        CHECK(simd::to_array(slope)[0] == doctest::Approx((at(squared + 1e-6) - at(squared - 1e-6)) / 2e-6));
    }
    CHECK(simd::to_array(kernel.of_squared_distance(simd::batch<double>(infinity)))[0] < 1e-100);
}

TEST_CASE_TEMPLATE("the vector exponential is good to a few units in the last place", T, float, double) {
    double worst = 0;
    for (int step = 0; step < 4000; ++step) {
        const T x = static_cast<T>(step) / 100;
        worst = std::max(worst, std::abs((simd::to_array(simd::decay(simd::batch<T>(x)))[0] * std::exp(1.0 * x)) - 1));
    }
    CHECK(worst < 4 * std::numeric_limits<T>::epsilon());
}

TEST_CASE("a saved kernel loads, and a damaged one is refused") {
    const state saved = to_state(polynomial{2, 0.5});
    CHECK(from_state<polynomial>(state_reader(saved)).offset == 0.5);
    const state damaged = to_state(rbf{-1});
    CHECK_THROWS_AS((void)from_state<rbf>(state_reader(damaged)), invalid_state);
}

} // namespace boule::test::kernel_tests
