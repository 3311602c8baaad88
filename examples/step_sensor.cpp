// Loads a sensor that the tool has trained, and steps it from a loop of your own. A simulated lot stands in for the
// controller's signals.

#include <boule/crystal/tail_run.hpp>
#include <boule/devices/live_sensor.hpp>
#include <boule/io/sensor_file.hpp>

#include <iostream>

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cout << "boule simulate tail --lots 4 --out lots\n"
                     "boule sensor fit lots/*.csv --output diameter --out sensor.json\n"
                  << argv[0] << " sensor.json\n";
        return 0;
    }
    // The model's inputs are bound to these by name, once.
    boule::live_sensor sensor(
        boule::load_sensor(argv[1]),
        {{"temperature", "degC"}, {"pull_speed", "mm/min"}, {"length", "mm"}, {"mass_increment", "g"}});

    boule::live_sample sample;
    int count = 0;
    for (boule::tail_run furnace({}, 99); !furnace.finished(); ++count) {
        const boule::tail_sample now = furnace.step();
        sample.time = now.time_s;
        sample.readings = {{now.temperature_c}, {now.pull_speed_mm_min}, {now.length_mm}, {now.mass_increment_g}};
        const boule::live_estimate estimate = sensor.step(sample);
        if (count % 1000 == 0) {
            std::cout << now.time_s << " s: " << name_of(estimate.status) << ", " << estimate.value
                      << " mm (simulated: " << now.diameter_mm << ")\n";
        }
    }
} catch (const boule::error& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
}
