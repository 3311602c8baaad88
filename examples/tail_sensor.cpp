// Trains the default soft sensor on simulated lots, then runs it on a new one, a sample at a time.

#include <boule/crystal/mass_balance.hpp>
#include <boule/crystal/tail_run.hpp>
#include <boule/sensing/automatic.hpp>
#include <boule/sensing/delays/joint.hpp>
#include <boule/sensing/stepper.hpp>

#include <array>
#include <cstdio>

int main() {
    using namespace boule;
    const tail_options furnace{.period_s = 10};
    const even_log log = resample(simulate_tail(furnace, 4));
    const auto delays = joint_delays{}.estimate(log);
    const auto balance = mass_balance_features::of(log, {.weight = 3, .length = 2, .speed = 1}, automatic_stages(log));

    sensor_stepper sensor(fit_automatic_sensor(log, delays, balance));
    tail_run run(furnace, 99);
    for (int i = 1; !run.finished(); ++i) {
        const tail_sample now = run.step();
        const sensor_estimate estimate =
            sensor.step(std::array{now.temperature_c, now.pull_speed_mm_min, now.length_mm, now.mass_increment_g});
        if (i % 200 == 0) {
            std::printf("true %5.1f mm, estimate %5.1f (%5.1f to %5.1f)\n", now.diameter_mm, estimate.value,
                        estimate.low, estimate.high);
        }
    }
}
