// Soft sensors on eight simulated lots of about 10,000 samples, on two threads. `rmse` is on a ninth lot, in mm.

#include "measure.hpp"

#include <boule/core/executor.hpp>
#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/train_sensor.hpp>
#include <boule/sensing/delays/joint.hpp>
#include <boule/stats/metrics.hpp>

#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

namespace boule::bench::sensor {

const even_log& lots() {
    static const even_log log = resample(simulate_tail({}, 8));
    return log;
}

const std::vector<delay_estimate>& delays() {
    static const std::vector<delay_estimate> found = joint_delays{}.estimate(lots());
    return found;
}

any_sensor train(sensor_method method, const fit_context& context = {}) {
    return train_sensor(lots(), {.weight = 3, .length = 2, .speed = 1}, delays(), {.method = method}, context);
}

lot new_lot() { return simulate_tail({}, 1, {.seed = 1}).lots[0]; }

void find_delays(benchmark::State& state) {
    executor threads(2);
    const even_log& log = lots();
    measure(state, [&] { benchmark::DoNotOptimize(joint_delays{}.estimate(log, {.executor = &threads})); });
}

void fit(benchmark::State& state, sensor_method method) {
    executor threads(2);
    benchmark::DoNotOptimize(delays().size());
    std::optional<any_sensor> fitted;
    measure(state, [&] { fitted = train(method, {.executor = &threads}); });

    const lot run = new_lot();
    const std::vector<sensor_estimate> estimates = estimate_lot(*fitted, run);
    error_sum errors;
    for (std::size_t i = 0; i < estimates.size(); ++i) {
        if (!std::isnan(estimates[i].value)) {
            errors.add(estimates[i].value - run.outputs[i], 1);
        }
    }
    state.counters["rmse"] = errors.rmse();
}

void predict(benchmark::State& state) {
    static const any_sensor fitted = train(sensor_method::automatic);
    const lot run = new_lot();
    measure(state, [&] { benchmark::DoNotOptimize(estimate_lot(fitted, run)); });
    state.counters["rows"] = static_cast<double>(run.times.size());
}

const bool registered = [] {
    add_case("sensor_delays/8_lots/boule", find_delays);
    for (const sensor_method method : sensor_methods_for({.weight = 3, .speed = 1})) {
        add_case(concat("sensor_fit_", name_of(method), "/8_lots/boule"),
                 [method](benchmark::State& state) { fit(state, method); });
    }
    add_case("sensor_predict_auto/1_lot/boule", predict);
    return true;
}();

} // namespace boule::bench::sensor
