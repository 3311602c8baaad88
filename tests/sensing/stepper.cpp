#include "planted.hpp"

#include <boule/models/ridge.hpp>
#include <boule/sensing/comparison.hpp>
#include <boule/sensing/features/lags.hpp>
#include <boule/sensing/features/memory.hpp>
#include <boule/sensing/fit_sensor.hpp>
#include <boule/sensing/stepper.hpp>

#include <doctest/doctest.h>
#include <support/allocations.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::test::stepper_tests {

using features = joined_features<lag_features, memory_features>;
using linear_sensor = soft_sensor<ridge_model, features>;

const planted_process process{.rows = 400, .lots = 4, .delay_a = 20};

linear_sensor fit(const even_log& log) {
    return fit_sensor(log, features{lag_features({{20}, {7}}), memory_features({{2, 3, 4}})}, ridge{});
}

const linear_sensor& fitted() {
    static const linear_sensor sensor = fit(resample(process.make()));
    return sensor;
}

TEST_CASE("training, batch prediction and stepping see the same features") {
    const process_log log = process.make(2);
    const std::vector<double> trained =
        fitted().model().predict(gather_rows(resample(log), fitted().features(), 10000).data.inputs);
    const lot& run = log.lots[0];
    const std::vector<sensor_estimate> batch = estimate_lot(fitted(), run);
    sensor_stepper stepper(fitted());
    std::size_t differing = 0;
    const std::size_t before = allocations();
    for (std::size_t i = 0; i < batch.size(); ++i) {
        const double live = stepper.step(run.inputs.row(i)).value;
        differing += (i < 20 ? std::isnan(live) : live == batch[i].value && live == trained[i - 20]) ? 0 : 1;
    }
    CHECK(allocations() == before);
    CHECK(differing == 0);
}

TEST_CASE("a sensor's error and intervals hold on new lots") {
    const lot run = planted_process{.rows = 400, .lots = 1, .delay_a = 20}.make(3).lots[0];
    const std::vector<sensor_estimate> estimates = estimate_lot(fitted(), run, 0.9);
    double covered = 0;
    for (std::size_t i = 20; i < 400; ++i) {
        covered += estimates[i].low <= run.outputs[i] && run.outputs[i] <= estimates[i].high ? 1 : 0;
    }
    CHECK(covered / 380 == doctest::Approx(0.9).epsilon(0.03));
    CHECK(fitted().summary().details["held_out_rmse"] / process.noise == doctest::Approx(1).epsilon(0.05));
}

TEST_CASE("the status tells of missing readings, gaps and strange values") {
    using enum estimate_status;
    sensor_stepper stepper(fitted());
    const auto after = [&](std::size_t steps, std::array<double, 3> sample) {
        for (std::size_t i = 1; i < steps; ++i) {
            stepper.step(sample);
        }
        return stepper.step(sample);
    };
    CHECK(after(20, {1, -1, 1}).status == warming_up);
    CHECK(after(1, {1, -1, 1}).status == good);
    CHECK(after(1, {1, -1, 99}).status == outside_range);
    CHECK(after(30, {1, missing, 1}).status == held);
    const sensor_estimate lost = after(1, {1, missing, 1});
    CHECK((lost.status == degraded && lost.channel == 1 && lost.cause == estimate_cause::missing_reading));
    CHECK(after(20, {1, -1, 1}).cause == estimate_cause::recovering);
    CHECK(after(1, {1, -1, 1}).status == good);
    CHECK(std::isnan(after(31, {missing, missing, 1}).value));
    CHECK_THROWS_AS(stepper.step(missing, std::array{1.0, -1.0, 1.0}), invalid_data);
    CHECK(stepper.step(1000, std::array{1.0, -1.0, 1.0}).status == warming_up);
}

TEST_CASE("a saved sensor estimates the same, and an inconsistent one is refused") {
    state saved = to_state(fitted());
    const lot run = process.make(4).lots[0];
    CHECK(estimate_lot(from_state<linear_sensor>(state_reader(saved)), run).back().high ==
          estimate_lot(fitted(), run).back().high);
    saved.set("features", to_state(features{lag_features({{20}, {7}}), memory_features({{9, 3, 4}})}));
    CHECK_THROWS_AS((void)from_state<linear_sensor>(state_reader(saved)), invalid_state);
}

TEST_CASE("a comparison never shows a sensor the lot that it is scored on") {
    process_log log = process.make();
    std::ranges::for_each(log.lots[2].outputs, [](double& value) { value += 10; });
    const auto fit_all = [](const even_log& seen, const fit_context& /*context*/) { return std::vector{fit(seen)}; };
    const sensor_comparison compared = compare_sensors(log, fit_all);
    REQUIRE(compared.lots.size() == 4);
    CHECK(compared.models.back() == "mean");
    CHECK(compared.lots[2].truth.size() == 380);
    CHECK(compared.lots[2].rmse(0) == doctest::Approx(10).epsilon(0.005));
    CHECK(compare_sensors(log, fit_all, {.test_lots = 1}).lots.at(0).name == "lot4");

    log.lots.resize(1);
    const sensor_comparison blocks = compare_sensors(log, fit_all);
    CHECK(blocks.lots.size() == 5);
    CHECK(blocks.pooled_rmse(0) < 0.1);
}

} // namespace boule::test::stepper_tests
