// Furnace cases on one core, with mesh, view factors and stress, and a calibration. There is no peer.

#include "measure.hpp"

#include <boule/crystal/furnace/hot_zone/run_series.hpp>
#include <boule/crystal/furnace/plan.hpp>
#include <boule/crystal/furnace/solve.hpp>
#include <boule/io/hot_zone_file.hpp>
#include <boule/io/read_table.hpp>
#include <boule/workflow/hot_zone/train_simulator.hpp>
#include <boule/workflow/standard_catalogue.hpp>

namespace boule::bench::furnace_cases {

/// The first ten cases of a design, in turn, so that the time is a mean over the ranges.
void solve_cases(benchmark::State& state, const crystal_material& material) {
    constexpr std::size_t cases = 10;
    furnace::case_plan plan(cases, furnace::paper_ranges(material.name), material, 0);
    std::size_t solved = 0;
    double iterations = 0;
    measure(state, [&] {
        iterations +=
            static_cast<double>(furnace::solve(*plan.at(1 + (solved++ % cases), 0), material).summary.iterations);
    });
    state.counters["newton_steps"] = iterations / static_cast<double>(solved);
}

void solve_puller(benchmark::State& state) {
    const furnace::hot_zone zone = furnace::read_hot_zone("examples/data/puller_200mm.json");
    const std::vector<settings> series = furnace::plan_run_series(zone, 10);
    std::size_t solved_count = 0;
    measure(state,
            [&] { benchmark::DoNotOptimize(furnace::solve_hot_zone(zone, series[solved_count++ % series.size()])); });
}

/// Thirty germanium runs, changed so that the parameters must move and the calibration needs several passes.
void calibrate_runs(benchmark::State& state) {
    const table all_runs = read_table("examples/data/ge.csv");
    table runs = select_rows(all_runs, find_indices(30, [](std::size_t) { return true; }));
    runs.columns.resize(furnace::input_count + furnace::output_columns.size());
    for (std::size_t j = furnace::side_power_input; j < runs.columns.size(); ++j) {
        for (double& value : runs.columns[j].values) {
            value *= 1.25;
        }
    }
    const furnace::simulator_task bound =
        furnace::bind_simulator(runs, {.outputs = {"deflection", "v_over_g"}, .target_materials = {"ge"}}, {});
    measure(state, [&] {
        const furnace::simulator_training result = furnace::train_simulator(bound, standard_catalogue());
        state.counters["passes"] = static_cast<double>(result.trained.models.outputs[0].model.summary().iterations);
    });
}

const bool registered = [] {
    for (const crystal_material& material : materials::built_in()) {
        benchmark::RegisterBenchmark(concat("furnace_case/", material.name, "/boule").c_str(), solve_cases, material)
            ->UseRealTime()
            ->Unit(benchmark::kMillisecond)
            ->Iterations(10);
    }
    benchmark::RegisterBenchmark("furnace_case/puller/boule", solve_puller)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond)
        ->Iterations(10);
    add_case("furnace_calibration/30/boule", calibrate_runs);
    return true;
}();

} // namespace boule::bench::furnace_cases
