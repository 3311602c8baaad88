// How often the delay intervals hold planted delays, and the temperature's delay in simulated tails.
// Usage: delay_intervals [TRIALS]

#include "../../tests/sensing/planted.hpp"

#include <boule/crystal/tail_run.hpp>
#include <boule/sensing/delays/joint.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

namespace {

void report_planted(const char* name, boule::test::planted_process process, std::size_t trial_count) {
    std::size_t hit_count = 0;
    std::size_t direct_count = 0;
    std::size_t width_sum = 0;
    for (std::size_t trial = 0; trial < trial_count; ++trial) {
        process.delay_a = 10 + (trial * 37 % 70);
        const boule::delay_estimate found =
            boule::joint_delays({.max_lag = 100}).estimate(boule::resample(process.make(100 + trial)))[0];
        hit_count += found.delay && found.low <= process.delay_a && process.delay_a <= found.high ? 1 : 0;
        direct_count += found.has_direct_path ? 1 : 0;
        width_sum += found.high - found.low;
    }
    std::printf("%-34s held %zu of %zu, mean width %.1f, direct path found in %zu\n", name, hit_count, trial_count,
                static_cast<double>(width_sum) / static_cast<double>(trial_count), direct_count);
}

void report_tail(std::size_t lot_count, std::uint64_t seed) {
    const boule::even_log log = boule::resample(boule::simulate_tail({}, lot_count, {.seed = seed}));
    std::printf("%zu tails, seed %zu (planted: 346 and 12):", lot_count, static_cast<std::size_t>(seed));
    for (const boule::delay_estimate& found : boule::joint_delays{}.estimate(log)) {
        std::printf("  %zu (%zu to %zu) %s", found.best_guess(), found.low, found.high, found.remark.c_str());
    }
    std::printf("\n");
}

} // namespace

int main(int argc, char** argv) {
    const std::size_t trial_count = argc > 1 ? std::stoul(argv[1]) : 20;
    report_planted("pure delay", {.rows = 800}, trial_count);
    report_planted("lag of 10", {.rows = 800, .lag = 10}, trial_count);
    report_planted("lag of 40, noise 0.2", {.rows = 800, .lag = 40, .noise = 0.2}, trial_count);
    report_planted("direct path", {.rows = 800, .direct_gain = 1.5}, trial_count);
    report_planted("direct path, lag of 10", {.rows = 800, .lag = 10, .direct_gain = 0.5}, trial_count);
    report_planted("weak inverse path, lag of 30", {.rows = 800, .lag = 30, .direct_gain = -0.1}, trial_count);
    report_planted("both paths through a lag of 15",
                   {.rows = 800, .lag = 15, .direct_gain = 1, .is_direct_lagged = true}, trial_count);
    for (const auto& [lot_count, seed] : {std::pair(8U, 1U), {8U, 2U}, {16U, 3U}, {24U, 4U}, {48U, 77U}}) {
        report_tail(lot_count, seed);
    }
}
