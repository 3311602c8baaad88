// The listings of the pages on soft sensors and crystal growth.

#include "manual.hpp"

#include <boule/boule.hpp>
#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/weighed_diameter.hpp>
#include <boule/devices/live_sensor.hpp>
#include <boule/devices/station.hpp>
#include <boule/sensing/automatic.hpp>
#include <boule/sensing/delays/joint.hpp>
#include <boule/sensing/stepper.hpp>

#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <span>
#include <vector>

namespace manual::sensing {

/// Electrical power, from the voltage and current in channels 0 and 1.
struct power_feature {
    static std::size_t inputs() { return 2; }
    static std::size_t outputs() { return 1; }
    static std::size_t state_size() { return 1; }
    static std::size_t warm_up() { return 0; }
    static std::size_t memory() { return 0; }
    static void advance(std::span<const double> sample, std::span<double> kept) { kept[0] = sample[0] * sample[1]; }
    static void read(std::span<const double> kept, std::span<double> out) { out[0] = kept[0]; }
};
static_assert(boule::FeatureMap<power_feature>);

/// Lots in which the heat is the voltage times the current, sampled every 50 ms.
boule::process_log heater_log() {
    boule::process_log log{.channels = {{.name = "voltage", .unit = "V"}, {.name = "current", .unit = "A"}},
                           .output = {.name = "heat", .unit = "W"}};
    boule::random_engine random(1);
    for (const char* name : {"a", "b", "c"}) {
        boule::lot& logged = log.lots.emplace_back();
        logged.name = name;
        for (int i = 0; i < 100; ++i) {
            const std::array sample{random.uniform(10, 30), random.uniform(2, 8)};
            logged.times.push_back(0.05 * i);
            logged.inputs.append_row(sample);
            logged.outputs.push_back((sample[0] * sample[1]) + random.uniform(-1, 1));
        }
    }
    return log;
}

struct steady_meter {
    boule::channel measured;
    double value;

    [[nodiscard]] std::vector<boule::channel> channels() const { return {measured}; }
    void read(double now, std::span<boule::reading> readings) const { readings[0] = {value, now}; }
};

void delays_page(const boule::process_log& lots) {
    const boule::even_log log = boule::resample(lots);
    for (const boule::delay_estimate& found : boule::joint_delays{{.max_lag = 20}}.estimate(log)) {
        // found.delay is empty if the data cannot tell
        std::cout << found.low << " to " << found.high << ' ' << found.remark << '\n';
    }
}

void soft_sensor_page(const boule::process_log& lots) {
    const double time = lots.lots[0].times[0];
    const auto readings = lots.lots[0].inputs.row(0);
    const boule::even_log log = boule::resample(lots);
    boule::sensor_stepper sensor(boule::fit_automatic_sensor(log, boule::joint_delays{}.estimate(log)));
    boule::sensor_estimate now = sensor.step(time, readings); // value, low, high, status; no allocation
    check(std::isnan(now.value) || now.value > 0, "a diameter is positive once there is one");
}

void feature_map_page() {
    const boule::even_log log = boule::resample(heater_log());
    const auto delays = boule::joint_delays{{.max_lag = 5}}.estimate(log);
    auto with_auto = boule::fit_automatic_sensor(log, delays, power_feature{}); // beside auto's own features
    auto alone = boule::fit_sensor(log, power_feature{}, boule::ridge{});       // or with any Regressor
    const std::array sample{20.0, 5.0};
    check(std::abs(boule::sensor_stepper(alone).step(sample).value - 100) < 1, "the heat is voltage times current");
    boule::sensor_stepper stepper(with_auto);
    double heat = 0;
    for (int i = 0; i < 100; ++i) {
        heat = stepper.step(sample).value;
    }
    check(std::abs(heat - 100) < 5, "auto uses the power too");
}

void sensor_adapter_page() {
    using namespace boule;
    const auto sensor = fit_sensor(resample(heater_log()), power_feature{}, ridge{});
    const steady_meter voltmeter{{"voltage", "V"}, 20};
    const steady_meter ammeter{{"current", "A"}, 5};
    const std::filesystem::path path = scratch_path("lot.csv");
    std::atomic<bool> stopping = false;
    const auto display = [&](const live_estimate& estimate) {
        if (estimate.status == live_status::good) {
            show("live heat", estimate.value);
            stopping = true;
        }
    };
    station feed(devices_of(voltmeter, ammeter), sensor.period());
    live_sensor live(sensor, feed.channels(), {.log = path});
    live.run(feed, [&] { return stopping.load(); }, [&](const live_estimate& estimate) { display(estimate); });
    std::filesystem::remove(path);
}

void tail_model_page() {
    boule::process_log lots = boule::simulate_tail({.variation = 1}, 8, {.seed = 1});

    boule::tail_model furnace; // or drive it yourself, a sample at a time
    boule::tail_sample now = furnace.step({.temperature_c = 1485, .pull_speed_mm_min = 0.6});
    check(lots.lots.size() == 8, "each lot is simulated");
    show("tail diameter", now.diameter_mm);
}

void weighed_diameter_page() {
    std::vector<double> length_mm;
    std::vector<double> weight_g;
    for (int i = 0; i < 100; ++i) {
        length_mm.push_back(i);
        weight_g.push_back(10.0 * i);
    }
    boule::weighed_profile profile =
        boule::diameter_from_weight(length_mm, weight_g, boule::materials::germanium(), {.crucible_diameter_mm = 200});
    show("weighed diameter", profile.diameter_mm[50]);
}

void run() {
    const boule::process_log lots = boule::simulate_tail({.period_s = 60}, 3);
    delays_page(lots);
    soft_sensor_page(lots);
    feature_map_page();
    sensor_adapter_page();
    tail_model_page();
    weighed_diameter_page();
}

} // namespace manual::sensing
