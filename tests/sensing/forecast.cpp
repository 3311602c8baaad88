#include "heated_tank.hpp"

#include <boule/sensing/stepper.hpp>

#include <doctest/doctest.h>
#include <support/allocations.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::test::forecast_tests {

using doctest::Contains;

struct forecast_score {
    double rmse = 0;
    double coverage = 0;
};

/// Of the forecasts `sample_count` ahead on 4 new lots. The inputs' future is in the plan if `is_planned`; the plan
/// then differs from the readings by `plan_offset`.
forecast_score score_forecasts(const tank_sensor& sensor, std::size_t sample_count, bool is_planned,
                               double plan_offset = 0) {
    forecast_score score;
    double count = 0;
    for (const lot& run : heated_tank::make_log(2, 4).lots) {
        input_plan plan;
        for (std::size_t i = 0; is_planned && i < run.times.size(); ++i) {
            plan.add_set_point(0, run.times[i], run.inputs(i, 0) + plan_offset);
            plan.add_set_point(1, run.times[i], run.inputs(i, 1));
        }
        const std::vector<sensor_forecast> forecasts =
            forecast_lot(sensor, run, 2 * static_cast<double>(sample_count), plan);
        for (std::size_t i = 10; i + sample_count < forecasts.size(); ++i, ++count) {
            const double expected = run.outputs[i + sample_count];
            score.rmse += std::pow(forecasts[i].value - expected, 2);
            score.coverage += forecasts[i].low <= expected && expected <= forecasts[i].high ? 1 : 0;
        }
    }
    return {std::sqrt(score.rmse / count), score.coverage / count};
}

TEST_CASE("the dynamics recover a plant's step responses" * doctest::test_suite("slow")) {
    const detail::process_dynamics& dynamics = get_tank_sensor().record().get_dynamics();
    REQUIRE(dynamics.stride == 1);
    REQUIRE(dynamics.model.inputs.size() == 3);
    const std::array gains{2.0, -1.0, 0.0};
    for (std::size_t j = 0; j < gains.size(); ++j) {
        detail::process_state process = dynamics.model.make_state();
        std::array<double, 3> values{};
        dynamics.model.advance(process, values);
        values[j] = 0.1 / dynamics.model.inputs[j].scaling.spread;
        for (int k = 1; k <= 40; ++k) {
            dynamics.model.advance(process, values);
            const double expected = 0.1 * gains[j] * (1 - std::pow(0.95, std::max(k - (j == 0 ? 6 : 0), 0)));
            CHECK(std::abs((process.output * dynamics.output_scaling.spread) - expected) < 0.01);
        }
    }
}

TEST_CASE("noise in the true values does not hide a slow input" * doctest::test_suite("slow")) {
    constexpr std::size_t delay = 17;
    constexpr double gain = -0.03; // on the output's rate, beside a drift and the noise
    random_engine random(1);
    detail::step_series series{.channels = {0}, .input_scalings = {scale{}}};
    for (int lot_index = 0; lot_index < 8; ++lot_index) {
        const std::size_t start = series.size();
        double input = 0;
        double response = 0;
        double drift = 0;
        double output = 0;
        for (std::size_t k = 0; k < 350; ++k) {
            input = random.uniform() < 0.045 ? 0.8 * random.normal() : input;
            series.inputs.append_row(std::array{input});
            response += ((k < delay ? 0 : series.inputs(start + k - delay, 0)) - response) / 6;
            drift += (0.12 * random.normal()) - (0.06 * drift);
            output += gain * (response + drift);
            series.outputs.push_back(output + (0.06 * random.normal()));
            series.starts.push_back(start);
        }
    }
    const detail::input_response input = detail::rate_model_fitter(series).fit_model({}).inputs.at(0);
    CHECK(input.effect == doctest::Approx(gain * (detail::input_response::effect_steps - 5)).epsilon(0.15));
    CHECK(std::abs(input.effect) > 4 * input.effect_error);
}

TEST_CASE("forecasts are accurate within the dead time or with a plan, and cover" * doctest::test_suite("slow")) {
    const forecast_score near = score_forecasts(get_tank_sensor(), 2, false);
    const forecast_score far = score_forecasts(get_tank_sensor(), 20, false);
    const forecast_score planned = score_forecasts(get_tank_sensor(), 20, true);
    CHECK(near.rmse < 0.035);
    CHECK(far.rmse < 0.52); // the unknown steps of the inputs alone cause about 0.47
    CHECK(planned.rmse < 0.035);
    for (const forecast_score& score : {near, far, planned}) {
        CHECK(score.coverage > 0.87);
    }
    CHECK(far.coverage < 0.995);
    // A constant difference between a set point and its reading cancels.
    CHECK(score_forecasts(get_tank_sensor(), 20, true, 0.5).rmse == doctest::Approx(planned.rmse).epsilon(1e-6));
}

TEST_CASE("a plan that starts later is taken as it is" * doctest::test_suite("slow")) {
    sensor_stepper stepper(get_tank_sensor());
    heated_tank tank;
    for (int i = 0; i < 60; ++i) {
        stepper.step(2.0 * i, tank.step(0, 0, 0));
    }
    input_plan plan;
    plan.add_set_point(0, 130, 0.5).add_set_point(1, 120, 0);
    for (int i = 60; i < 90; ++i) {
        tank.step(i < 65 ? 0 : 0.5, 0, 0);
    }
    CHECK(std::abs(stepper.compute_forecast(60, plan).value - tank.output) < 0.05);
}

TEST_CASE("a forecast reads no later row, allocates nothing and survives saving" * doctest::test_suite("slow")) {
    const lot run = heated_tank::make_log(3, 1).lots[0];
    const std::vector<sensor_forecast> expected = forecast_lot(get_tank_sensor(), run, 25);
    const state saved = to_state(get_tank_sensor());
    sensor_stepper stepper(from_state<tank_sensor>(state_reader(saved)));
    for (int repetition = 0; repetition < 2; ++repetition, stepper.reset()) {
        CHECK(std::isnan(stepper.compute_forecast(25).value));
        std::size_t mismatch_count = 0;
        const std::size_t allocation_count = allocations();
        for (std::size_t i = 0; i < 120; ++i) {
            const sensor_estimate now = stepper.step(run.times[i], run.inputs.row(i));
            const sensor_forecast present = stepper.compute_forecast(0);
            const sensor_forecast forecast = stepper.compute_forecast(25);
            const bool matches =
                forecast.value == expected[i].value && forecast.high == expected[i].high && present.value == now.value;
            mismatch_count += (std::isnan(now.value) ? std::isnan(forecast.value) : matches) ? 0 : 1;
        }
        CHECK(allocations() == allocation_count);
        CHECK(mismatch_count == 0);
    }
}

TEST_CASE("a forecast's interval is never narrower than the estimate's" * doctest::test_suite("slow")) {
    lot run = heated_tank::make_log(4, 1).lots[0];
    for (std::size_t i = 100; i < run.times.size(); ++i) {
        run.times[i] += 400;
        run.inputs(i, 3) = i > 150 && i < 160 ? missing : run.inputs(i, 3);
    }
    std::size_t faulty_count = 0;
    replay_lot(get_tank_sensor(), run, 0.9, [&](auto& stepper) {
        const sensor_estimate now = stepper.get_estimate();
        for (const double seconds : {1.0, 30.0, get_tank_sensor().get_max_horizon()}) {
            const sensor_forecast forecast = stepper.compute_forecast(seconds);
            CHECK(std::isnan(forecast.value) == std::isnan(now.value));
            CHECK_FALSE(forecast.high - forecast.low < (now.high - now.low) * (1 - 1e-12));
        }
        faulty_count += now.status != estimate_status::good && !std::isnan(now.value) ? 1 : 0;
    });
    CHECK(faulty_count > 0);
}

TEST_CASE("forecasts do not depend on units, and learn from sparse true values" * doctest::test_suite("slow")) {
    process_log log = heated_tank::make_log(1, 5);
    lot run = heated_tank::make_log(2, 1).lots[0];
    const double expected = forecast_lot(get_tank_sensor(), run, 20).back().value;
    process_log scaled = log;
    scaled.lots.push_back(run);
    for (lot& next : scaled.lots) {
        for (std::size_t i = 0; i < next.times.size(); ++i) {
            next.inputs(i, 0) *= 1e9;
            next.outputs[i] *= 1e-9;
        }
    }
    run = scaled.lots.back();
    scaled.lots.pop_back();
    CHECK(1e9 * forecast_lot(fit_tank_sensor(scaled), run, 20).back().value == doctest::Approx(expected).epsilon(1e-4));

    for (lot& next : log.lots) {
        for (std::size_t i = 0; i < next.times.size(); ++i) {
            next.outputs[i] = i % 10 == 0 ? next.outputs[i] : missing;
        }
    }
    CHECK(score_forecasts(fit_tank_sensor(log), 20, true).rmse < 0.1);
}

TEST_CASE("a forecast refuses a sensor without dynamics, a horizon beyond the limit and a bad plan" *
          doctest::test_suite("slow")) {
    sensor_record record = get_tank_sensor().record();
    record.dynamics.reset();
    sensor_stepper older(tank_sensor(record, get_tank_sensor().features(), get_tank_sensor().model()));
    CHECK_THROWS_WITH_AS(std::ignore = older.compute_forecast(10), Contains("fit it again"), invalid_option);

    sensor_stepper stepper(get_tank_sensor());
    CHECK(get_tank_sensor().get_max_horizon() == 166);
    for (const double seconds : {-1.0, 167.0, missing}) {
        CHECK_THROWS_WITH_AS(std::ignore = stepper.compute_forecast(seconds), Contains("0 to 166 s"), invalid_option);
    }
    input_plan plan;
    plan.add_set_point(4, 10, 1);
    CHECK_THROWS_WITH_AS(std::ignore = stepper.compute_forecast(10, plan), Contains("channel 4"), invalid_option);
    CHECK_THROWS_WITH_AS(plan.add_set_point(4, 9, 2), Contains("goes back"), invalid_data);
    CHECK_THROWS_AS(plan.add_set_point(0, 9, missing), invalid_data);

    record = get_tank_sensor().record();
    record.dynamics->model.inputs[0].channel = 9;
    CHECK_THROWS_AS(tank_sensor(record, get_tank_sensor().features(), get_tank_sensor().model()), invalid_state);
}

TEST_CASE("a plan's mean weights each set point by its duration") {
    input_plan plan;
    plan.add_set_point(1, 1.8e9 + 10, 2).add_set_point(1, 1.8e9 + 20, 2).add_set_point(1, 1.8e9 + 30, 5);
    CHECK(plan.get_mean(1, 1.8e9, 1.8e9 + 40, -1) == doctest::Approx((-1 + 2 + 2 + 5) / 4.0));
    CHECK(plan.get_mean(1, 1.8e9 + 50, 1.8e9 + 60, -1) == doctest::Approx(5));
    CHECK(plan.get_mean(0, 1.8e9, 1.8e9 + 40, -1) == -1);
}

} // namespace boule::test::forecast_tests
