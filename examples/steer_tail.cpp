// Trains the default soft sensor on simulated lots, then steers a new tail along a cone by its advice.

#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/target_cone.hpp>
#include <boule/crystal/train_sensor.hpp>
#include <boule/sensing/control/predictive_advisor.hpp>
#include <boule/sensing/delays/joint.hpp>

#include <array>
#include <cstdio>

int main() {
    using namespace boule;
    const tail_options furnace{.period_s = 20};
    const even_log log = resample(simulate_tail(furnace, 5));
    const any_sensor sensor = train_sensor(log, {.weight = 3, .length = 2, .speed = 1}, joint_delays{}.estimate(log));

    sensor_stepper stepper(sensor);
    predictive_advisor advisor(
        sensor, make_target_cone({.start_diameter = 308, .end_diameter = 40, .length = 190, .start_length = 16}),
        {.inputs = {{.name = "temperature", .low = 1475, .high = 1505, .max_rate = 1.0 / 60},
                    {.name = "pull_speed", .low = 0.45, .high = 1.1, .max_rate = 0.05 / 60}}});

    tail_model puller(furnace, 99);
    tail_controls controls;
    for (int i = 1; i < 1500; ++i) {
        const tail_sample now = puller.step(controls);
        const std::array readings{now.temperature_c, now.pull_speed_mm_min, now.length_mm, now.mass_increment_g};
        const sensor_estimate estimate = stepper.step(now.time_s, readings);
        const sensor_forecast forecast = stepper.compute_forecast(600);
        const control_advice advice = advisor.compute_advice(stepper);
        if (advice.has_set_points()) {
            controls = {advice.set_points[0], advice.set_points[1]};
        } else if (advice.status == advice_status::finished) {
            return 0;
        }
        if (i % 60 == 0) {
            std::printf("target %5.1f mm, true %5.1f, estimate %5.1f, in 10 min %5.1f; set %6.1f C, %.3f mm/min\n",
                        advice.target, now.diameter_mm, estimate.value, forecast.value, controls.temperature_c,
                        controls.pull_speed_mm_min);
        }
    }
    return 1;
}
