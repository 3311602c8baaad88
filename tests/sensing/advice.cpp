#include "heated_tank.hpp"

#include <boule/sensing/control/predictive_advisor.hpp>

#include <doctest/doctest.h>
#include <support/allocations.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <tuple>
#include <vector>

namespace boule::test::advice_tests {

using doctest::Contains;

/// Against the time: 0, a ramp, then 0.8.
const target_profile target{{0, 100, 300, 900}, {0, 0, 0.8, 0.8}};

/// A tank whose heater follows the advice.
struct tank_loop {
    advised_input input{.name = "heater", .low = -0.8, .high = 0.8, .max_rate = 0.01};
    heated_tank tank{};
    sensor_stepper<ridge_model, memory_features> stepper{get_tank_sensor()};
    predictive_advisor advisor{get_tank_sensor(), target, {.inputs = {input}}};
    double set_point = 0;
    double reading_offset = 0;
    bool has_probe = true;

    control_advice step() {
        std::array<double, 4> readings = tank.step(set_point, 0, 0);
        readings[0] += reading_offset;
        readings[3] = has_probe ? readings[3] : missing;
        stepper.step(readings);
        const control_advice advice = advisor.compute_advice(stepper);
        set_point = advice.has_set_points() ? advice.set_points[0] : set_point;
        return advice;
    }
};

TEST_CASE("advice follows the target within its limits, despite a load and a reading's offset" *
          doctest::test_suite("slow")) {
    for (const double reading_offset : {0.0, 0.2}) {
        tank_loop loop{.reading_offset = reading_offset};
        double previous = missing;
        double max_change = 0;
        double max_deviation = 0;
        const std::size_t allocation_count = allocations();
        for (int i = 0; i < 440; ++i) {
            loop.tank.load = i > 200 ? 0.3 : 0;
            const control_advice advice = loop.step();
            max_change = std::fmax(max_change, std::abs(advice.set_points[0] - previous));
            previous = advice.set_points[0];
            if ((i > 90 && i < 200) || i > 340) {
                max_deviation = std::max(max_deviation, std::abs(loop.tank.output - advice.target));
            }
        }
        CHECK(allocations() == allocation_count);
        CHECK(max_change <= 0.02 + 1e-12);
        CHECK(max_deviation < 0.08);
        CHECK(std::abs(loop.set_point - 0.25) < 0.03); // (0.8 - 0.3) / 2
        for (int i = 0; i < 30; ++i) {
            loop.step();
        }
        CHECK(loop.step().status == advice_status::finished);
        loop.stepper.reset();
        loop.tank = {};
        loop.set_point = 0;
        CHECK(loop.step().status == advice_status::suspended);
    }
}

TEST_CASE("advice stays at a limit that keeps the target out of reach" * doctest::test_suite("slow")) {
    tank_loop loop{.input = {.name = "heater", .low = -0.1, .high = 0.2}};
    double highest = 0;
    for (int i = 0; i < 250; ++i) {
        highest = std::fmax(highest, loop.step().set_points[0]);
    }
    CHECK(highest <= 0.2);
    CHECK(loop.set_point > 0.199);
    CHECK(loop.step().status == advice_status::limited);
}

TEST_CASE("there is advice only while the status is good, and it resumes without a jump" *
          doctest::test_suite("slow")) {
    tank_loop loop;
    std::size_t suspended_count = 0;
    for (int i = 0; i < 300; ++i) {
        loop.has_probe = i < 100 || i > 103;
        const double previous = loop.set_point;
        const control_advice advice = loop.step();
        const bool is_good = loop.stepper.get_estimate().status == estimate_status::good;
        CHECK(advice.has_set_points() == is_good);
        CHECK(std::isnan(advice.set_points[0]) == !is_good);
        CHECK(std::abs(loop.set_point - previous) < 0.04);
        suspended_count += i >= 100 && !is_good ? 1 : 0;
    }
    CHECK(suspended_count >= 4);
    CHECK(loop.step().has_set_points());
}

TEST_CASE("advice refuses inputs whose effect the lots do not determine, and bad options" *
          doctest::test_suite("slow")) {
    const auto make_advisor = [](const tank_sensor& sensor, advisor_options options, target_profile profile = target) {
        std::ignore = predictive_advisor(sensor, std::move(profile), std::move(options));
    };
    const auto check_refusal = [&](advisor_options options, const char* message) {
        CHECK_THROWS_WITH_AS(make_advisor(get_tank_sensor(), std::move(options)), Contains(message), invalid_option);
    };
    check_refusal({}, "cannot advise on idle");
    check_refusal({.inputs = {{"probe"}}}, "a result of the process");
    check_refusal({.inputs = {{"valve"}}}, "no channel valve");
    check_refusal({.inputs = {{"heater"}, {"heater"}}}, "named twice");
    check_refusal({.inputs = {{"heater", 0.5, 0.4}}}, "high of heater is 0.4");
    check_refusal({.inputs = {{"heater", 50, 60}}}, "must overlap the training range");
    check_refusal({.inputs = {{.name = "heater", .max_rate = 0}}}, "max_rate of heater is 0");
    check_refusal({.inputs = {{"heater"}}, .move_cost = 0}, "move_cost is 0");
    const advisor_options heater{.inputs = {{"heater"}}};
    CHECK_THROWS_WITH(make_advisor(get_tank_sensor(), heater, {{0, 0}, {0, 1}}), Contains("row 2 of the target"));
    CHECK_THROWS_WITH(make_advisor(get_tank_sensor(), heater, {{0, 1}, {0, 300}}), Contains("the value 300"));
    CHECK_THROWS_WITH(make_advisor(fit_tank_sensor(heated_tank::make_log(1, 3, true)), heater),
                      Contains("only together with the other inputs"));
}

TEST_CASE("the quadratic program finds the minimum that a grid search finds") {
    random_engine random(3);
    for (int trial = 0; trial < 5; ++trial) {
        detail::quadratic_program program(2, 4);
        program.hessian(0, 0) = 2;
        program.hessian(1, 1) = 1;
        program.hessian(1, 0) = random.uniform(-1, 1);
        program.gradient = {random.uniform(-3, 3), random.uniform(-3, 3)};
        program.constraints = {{.index = 0, .factor = 1, .bound = 0.5},
                               {.index = 0, .factor = -1, .bound = 0.5},
                               {1, 0, 1, 0.25},
                               {1, 0, -1, 0.25}};
        const auto compute_cost = [&](double a, double b) {
            return (a * a) + (b * b / 2) + (program.hessian(1, 0) * a * b) + (program.gradient[0] * a) +
                   (program.gradient[1] * b);
        };
        double expected = infinity;
        for (int i = -40; i <= 40; ++i) {
            for (int j = -20; j <= 20; ++j) {
                expected = std::min(expected, compute_cost(i / 80.0, (i + j) / 80.0));
            }
        }
        std::array x{3.0, -3.0};
        CHECK(program.solve(x));
        CHECK(std::abs(x[0]) < 0.5 + 1e-8);
        CHECK(std::abs(x[1] - x[0]) < 0.25 + 1e-8);
        CHECK(compute_cost(x[0], x[1]) < expected + 1e-8);
    }
}

} // namespace boule::test::advice_tests
