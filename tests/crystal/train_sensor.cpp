#include <boule/core/executor.hpp>
#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/train_sensor.hpp>
#include <boule/io/sensor_file.hpp>

#include <doctest/doctest.h>
#include <support/allocations.hpp>

#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::test::train_sensor_tests {

constexpr growth_roles roles{.weight = 3, .length = 2, .speed = 1};
constexpr tail_options coarse{.period_s = 30, .noise = 5};

any_sensor trained(sensor_method method, const process_log& log, const fit_context& context = {}) {
    const std::vector<delay_estimate> delays{{.channel = 0, .delay = 23, .lags = with_neighbours(23)},
                                             {.channel = 1, .delay = 1, .lags = with_neighbours(1)}};
    return train_sensor(resample(log), roles, delays, {.method = method, .rows = 240, .folds = 0, .iterations = 2},
                        context);
}

double error_on(const any_sensor& sensor, const lot& run) {
    const std::vector<sensor_estimate> estimates = estimate_lot(sensor, run);
    error_sum errors;
    for (std::size_t i = 32; i < estimates.size(); ++i) {
        errors.add(estimates[i].value - run.outputs[i], 1);
    }
    return errors.rmse();
}

TEST_CASE("every built-in sensor learns, reloads exactly and steps without allocating" * doctest::test_suite("slow")) {
    const process_log log = simulate_tail(coarse, 4);
    const lot unseen = simulate_tail(coarse, 1, {.seed = 9}).lots[0];
    const registry kinds = sensor_kinds();
    for (const sensor_method method : sensor_methods_for(roles)) {
        CAPTURE(name_of(method));
        const any_sensor sensor = trained(method, log);
        CHECK(error_on(sensor, unseen) < (method == sensor_method::automatic ? 3 : 45)); // the mean errs by 90

        const state saved = to_state(sensor);
        sensor_stepper stepper(from_state<any_sensor>(state_reader(saved, &kinds)));
        const std::size_t before = allocations();
        double last = 0;
        for (std::size_t i = 0; i < unseen.times.size(); ++i) {
            last = stepper.step(unseen.inputs.row(i)).value;
        }
        CHECK(allocations() == before);
        CHECK(last == estimate_lot(sensor, unseen).back().value);
    }
    CHECK(trained(sensor_method::svr, log).model().inputs() == 8);
}

TEST_CASE("the default sensor does not depend on units or threads" * doctest::test_suite("slow")) {
    process_log log = simulate_tail(coarse, 3);
    const double plain = error_on(trained(sensor_method::automatic, log), log.lots[0]);
    for (lot& run : log.lots) {
        for (std::size_t i = 0; i < run.outputs.size(); ++i) {
            run.inputs(i, 0) = (1.8 * run.inputs(i, 0)) + 32;
            run.inputs(i, 1) *= 1e6;
            run.inputs(i, 3) *= -1e-9;
            run.outputs[i] /= 1000;
        }
    }
    executor pool(3);
    const any_sensor converted = trained(sensor_method::automatic, log, {.executor = &pool});
    CHECK(1000 * error_on(converted, log.lots[0]) == doctest::Approx(plain).epsilon(1e-4));
}

} // namespace boule::test::train_sensor_tests
