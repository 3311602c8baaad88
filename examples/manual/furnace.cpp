// The listings of the pages on the furnace and on simulators.

#include "manual.hpp"

#include <boule/calibration/calibrated.hpp>
#include <boule/crystal/furnace/hot_zone/solve_hot_zone.hpp>
#include <boule/crystal/furnace/solve.hpp>

#include <cmath>
#include <iostream>
#include <span>
#include <vector>

namespace manual::furnaces {

void furnace_page() {
    using namespace boule;
    const furnace::case_result result =
        furnace::solve({.crystal_diameter_in = 6, .pull_rate_mm_min = 0.5}, materials::silicon());
    if (result.summary.grown()) {
        std::cout << result.summary.deflection_mm << " mm\n";
        // also result.summary.v_over_g_cm2_k_min, .inputs.side_power_kw
        // result.fields.temperature_k, .stream_m3_s, .front, .energy
    }
    check(result.summary.grown(), "the crystal grows");
}

void hot_zone_page() {
    using namespace boule;
    const furnace::hot_zone oven{
        .parameters = {{"wall", 20}},
        .materials = {{.name = "felt", .conductivity = 0.9, .axial_conductivity = 0.2, .emissivity = 0.7},
                      {.name = "graphite", .conductivity = {{300, 115}, {1700, 46}}, .emissivity = 0.7}},
        .parts = {{"case", "felt", {{0, 0}, {"70 + wall", 0}, {"70 + wall", 200}, {0, 200}}},
                  {"cavity", "vacuum", {{0, 20}, {70, 20}, {70, 180}, {0, 180}}},
                  {"heater", "graphite", {{0, 20}, {40, 20}, {40, 60}, {0, 60}}, /*power_share=*/1}},
        .control = furnace::zone_control{.probe = furnace::zone_probe{.r = 10, .z = 50}, .temperature = 1400}};

    const furnace::zone_result result = furnace::solve_hot_zone(oven, {{"wall", 30}});
    const double power_kw = result.outputs["total_power_kw"];
    check(result.is_valid() && power_kw > 1, "the oven needs power");
}

/// The heat that a wall loses: row[0] is its thickness and row[1] the temperature across it.
struct wall_simulator {
    static std::vector<boule::uncertain_parameter> get_parameters() {
        return {{.name = "conductivity", .deviation = 0.3, .is_relative = true, .nominal = 0.2}};
    }
    static std::vector<boule::simulator_output> get_outputs() { return {{.name = "flux", .is_positive = true}}; }
    static boule::simulation simulate(std::span<const double> row, std::span<const double> offsets) {
        return {.outputs = {0.2 * std::exp(offsets[0]) * row[1] / row[0]}};
    }
};

void simulator_page() {
    boule::dataset runs;
    for (const double thickness : {0.02, 0.03, 0.05, 0.08}) {
        runs.inputs.append_row(std::vector{thickness, 900.0});
        runs.outputs.push_back(0.26 * 900 / thickness);
    }
    const boule::calibrated_model model = boule::calibrated(wall_simulator(), "flux").fit(runs);
    const boule::parameter_estimate conductivity = model.get_calibration()->get_parameter_estimates()[0];
    check(std::abs(conductivity.get_value() - 0.26) < 0.01, "the conductivity is found");
}

void run() {
    furnace_page();
    hot_zone_page();
    simulator_page();
}

} // namespace manual::furnaces
