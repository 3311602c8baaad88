// An adapter for your own hardware, sampled on a time grid beside another one.

#include <boule/devices/station.hpp>

#include <cmath>
#include <iostream>
#include <span>
#include <vector>

/// Stands in for a maker's driver.
double loop_current_ma(double seconds) { return 12 + std::sin(seconds); }

/// A transmitter that sends 1000 to 1800 degrees as 4 to 20 mA.
struct current_loop {
    const char* name;

    [[nodiscard]] std::vector<boule::channel> channels() const { return {{name, "degC"}}; }

    static void read(double now, std::span<boule::reading> readings) {
        const double current = loop_current_ma(now);
        if (current < 3.6) {
            readings[0] = boule::faulty_reading(boule::quality::device_fault, now, "open loop");
        } else {
            readings[0] = {1000 + (50 * (current - 4)), now};
        }
    }
};
static_assert(boule::SensorAdapter<current_loop>);

int main() {
    boule::station feed(boule::devices_of(current_loop{"melt"}, current_loop{"heater"}), 0.1);
    boule::live_sample sample;
    for (int count = 0; count < 3 && feed.next(sample, [] { return false; }); ++count) {
        std::cout << sample.time << " s: melt " << sample.readings[0].value << ", "
                  << name_of(sample.readings[0].quality) << '\n';
    }
}
