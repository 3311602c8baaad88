#pragma once

#include <boule/core/random.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/features/memory.hpp>
#include <boule/sensing/fit_sensor.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace boule::test {

/// A first-order plant, sampled every 2 s: y' = (2 heater(t - 6 samples) - cooler + load - y) / 20 samples. Its
/// channels are heater, cooler, idle, which has no effect, and probe, a noisy reading of y.
struct heated_tank {
    random_engine random{1};
    double load = 0;
    double output = 0;
    std::array<double, 7> heater_history{};
    std::size_t sample_count = 0;

    std::array<double, 4> step(double heater, double cooler, double idle) {
        heater_history[sample_count++ % heater_history.size()] = heater;
        output += ((2 * heater_history[sample_count % heater_history.size()]) - cooler + load - output) / 20;
        return {heater + (0.01 * random.normal()), cooler + (0.01 * random.normal()), idle + (0.01 * random.normal()),
                output + (0.02 * random.normal())};
    }

    /// Lots with random steps of the inputs. The cooler follows the heater if `is_coupled`.
    [[nodiscard]] static process_log make_log(std::uint64_t seed, std::size_t lot_count, bool is_coupled = false) {
        process_log log{
            .channels = {{.name = "heater"}, {.name = "cooler"}, {.name = "idle"}, {.name = "probe", .drives = false}},
            .output = {.name = "y"}};
        for (std::size_t index = 0; index < lot_count; ++index) {
            lot& run = log.lots.emplace_back(lot{.name = concat("lot", index + 1)});
            heated_tank tank{random_engine(derive_seed(seed, index))};
            std::array<double, 3> inputs{};
            for (std::size_t i = 0; i < 250; ++i) {
                for (double& input : inputs) {
                    input = i > 10 && tank.random.uniform(0, 1) < 0.05 ? tank.random.uniform(-1, 1) : input;
                }
                run.inputs.append_row(tank.step(inputs[0], inputs[is_coupled ? 0 : 1], inputs[2]));
                run.times.push_back(2 * static_cast<double>(i));
                run.outputs.push_back(tank.output);
            }
        }
        return log;
    }
};

using tank_sensor = soft_sensor<ridge_model, memory_features>;

/// It smooths the probe.
[[nodiscard]] inline tank_sensor fit_tank_sensor(const process_log& log, sensor_options options = {}) {
    return fit_sensor(resample(log), memory_features({{3, 0, 3}}, 4), ridge{}, std::move(options));
}

[[nodiscard]] inline const tank_sensor& get_tank_sensor() {
    static const tank_sensor sensor = fit_tank_sensor(heated_tank::make_log(1, 5));
    return sensor;
}

} // namespace boule::test
