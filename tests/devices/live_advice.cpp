#include "fakes.hpp"
#include "sensing/heated_tank.hpp"
#include "support/allocations.hpp"

#include <boule/devices/live_sensor.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <vector>

namespace boule::test::live_advice_tests {

/// The tank's channels, then two that the model does not use.
const std::vector<channel> channels{{"heater"}, {"cooler"}, {"idle"}, {"probe"}, {"step"}, {"heater_set_point"}};
constexpr std::size_t phase_index = 4;
constexpr std::size_t set_point_index = 5;

live_options make_options() {
    return {.phase = phase_signal{"step", 1},
            .ahead = 20,
            .advice = live_advice_options{
                .target = {{0, 300, 900}, {0, 0.8, 0.8}},
                .advisor = {.inputs = {{.name = "heater", .low = -0.8, .high = 0.8, .max_rate = 0.01}}}}};
}

/// A tank whose heater follows the advice.
struct live_loop {
    heated_tank tank{};
    double set_point = 0;
    live_sample sample{-2, std::vector<reading>(channels.size())};

    live_sample& read_sample() {
        const std::array<double, 4> values = tank.step(set_point, 0, 0);
        sample.time += 2;
        for (std::size_t i = 0; i < values.size(); ++i) {
            sample.readings[i] = {values[i], sample.time};
        }
        sample.readings[phase_index] = {1, sample.time};
        sample.readings[set_point_index] = {set_point, sample.time};
        return sample;
    }

    live_estimate run_steps(live_sensor<ridge_model, memory_features>& live, int step_count) {
        live_estimate estimate;
        for (int i = 0; i < step_count; ++i) {
            estimate = live.step(read_sample(), 0);
            set_point = estimate.advice.has_value() ? estimate.advice.set_points[0] : set_point;
        }
        return estimate;
    }
};

TEST_CASE("live forecasts equal those of the whole lot" * doctest::test_suite("slow")) {
    const lot run = heated_tank::make_log(7, 1).lots[0];
    live_options options{.coverage = 0.8, .ahead = 30};
    options.plan.add_set_point(0, 200, 0.5);
    const std::vector<sensor_forecast> expected = forecast_lot(get_tank_sensor(), run, 30, options.plan, 0.8);
    live_sensor live(get_tank_sensor(), {channels.begin(), channels.begin() + 4}, options);
    for (std::size_t i = 0; i < expected.size(); ++i) {
        live_sample sample{run.times[i],
                           {{run.inputs(i, 0)}, {run.inputs(i, 1)}, {run.inputs(i, 2)}, {run.inputs(i, 3)}}};
        const live_forecast forecast = live.step(sample, 0).forecast;
        REQUIRE(std::isnan(forecast.value) == std::isnan(expected[i].value));
        CHECK_FALSE(std::abs(forecast.value - expected[i].value) + std::abs(forecast.low - expected[i].low) > 1e-9);
    }
    CHECK(std::isfinite(expected.back().low));
}

TEST_CASE("live advice reaches its target, and a step with it allocates nothing" * doctest::test_suite("slow")) {
    const scratch_file file("advice.csv");
    live_options options = make_options();
    options.log = file.path;
    live_sensor live(get_tank_sensor(), channels, options);
    live_loop loop;
    const std::size_t allocation_count = allocations();
    const live_estimate estimate = loop.run_steps(live, 300);
    CHECK(allocations() == allocation_count);
    CHECK(std::abs(loop.tank.output - 0.8) < 0.08);
    CHECK(estimate.advice.temperature == loop.set_point);
    CHECK(std::isnan(estimate.advice.pull_speed));
    CHECK(live.notes().back() == "Advice on heater (in the role of temperature) stays within -0.8 to 0.8, and changes "
                                 "by at most 0.01 per second.");
    const state line = estimate.save();
    CHECK(line.find("advice")->find("heater")->number() == loop.set_point);
    CHECK(std::abs(line.find("y_ahead")->number() - 0.8) < 0.1);
}

TEST_CASE("advice stops for faults that only the live sensor sees" * doctest::test_suite("slow")) {
    live_sensor live(get_tank_sensor(), channels, make_options());
    live_loop loop;
    const auto check_suspended = [&](live_sample sample, live_status expected_status) {
        const live_estimate estimate = live.step(sample, 0);
        CHECK(estimate.status == expected_status);
        CHECK(estimate.advice.status == advice_status::suspended);
        CHECK(std::isnan(estimate.advice.set_points[0]));
        CHECK(estimate.save().find("advice")->holds() == state::shape::null);
        CHECK(std::isnan(estimate.forecast.value) == sample.notice);
        CHECK(loop.run_steps(live, 2).advice.has_value());
    };
    REQUIRE(loop.run_steps(live, 100).advice.has_value());
    loop.read_sample().readings[phase_index].value = 2;
    check_suspended(loop.sample, live_status::outside_phase);
    loop.read_sample().readings[set_point_index] = faulty_reading(quality::garbled, 0, "");
    check_suspended(loop.sample, live_status::degraded);
    check_suspended({loop.sample.time, std::vector(channels.size(), faulty_reading(quality::silent, 0, "")), true},
                    live_status::degraded);
}

TEST_CASE("advice starts from the set point channel" * doctest::test_suite("slow")) {
    live_options options = make_options();
    options.advice->set_point_channels = {{"heater", "heater_set_point"}};
    live_sensor live(get_tank_sensor(), channels, options);
    live_loop loop;
    live_estimate estimate;
    for (int i = 0; i < 100 && !estimate.advice.has_value(); ++i) {
        loop.read_sample().readings[set_point_index].value = 0.25;
        estimate = live.step(loop.sample, 0);
    }
    CHECK(estimate.advice.set_points[0] == 0.25);
}

TEST_CASE("a restart keeps the target's origin" * doctest::test_suite("slow")) {
    const scratch_file file("advice_restart.csv");
    live_options options = make_options();
    options.log = file.path;
    live_loop loop;
    {
        live_sensor live(get_tank_sensor(), channels, options);
        loop.run_steps(live, 100);
    }
    live_sensor restarted(get_tank_sensor(), channels, options);
    live_sensor uninterrupted(get_tank_sensor(), channels, make_options());
    const live_advice expected = live_loop().run_steps(uninterrupted, 110).advice;
    const live_advice advice = loop.run_steps(restarted, 10).advice;
    CHECK(expected.target > 0.3);
    CHECK(advice.target == doctest::Approx(expected.target));
    CHECK(advice.set_points[0] == doctest::Approx(expected.set_points[0]));
}

TEST_CASE("a forecast or advice that is impossible is refused before the log is opened" * doctest::test_suite("slow")) {
    const scratch_file file("refused.csv");
    std::array<live_options, 4> cases{make_options(), make_options(), make_options(), make_options()};
    cases[0].ahead = 1e6;
    cases[1].ahead.reset();
    cases[1].plan.add_set_point(0, 0, 0);
    cases[2].advice->set_point_channels = {{"heater", "absent"}};
    cases[3].advice->set_point_channels = {{"cooler", "step"}};
    for (live_options& options : cases) {
        options.log = file.path;
        CHECK_THROWS_AS(live_sensor(get_tank_sensor(), channels, options), invalid_option);
    }
    CHECK_FALSE(std::filesystem::exists(file.path));
}

} // namespace boule::test::live_advice_tests
