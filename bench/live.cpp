// One live step of the default sensor on the virtual furnace: posting the readings, sampling them, the estimate, and
// the row of the log with its system call. Printing the estimate is not included. The case with advice is a step, a
// forecast and the advice, in a closed loop whose simulation is not timed.

#include "measure.hpp"

#include <boule/crystal/train_sensor.hpp>
#include <boule/devices/live_sensor.hpp>
#include <boule/devices/virtual_furnace.hpp>
#include <boule/sensing/sampler.hpp>

#include <support/cone_control.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <numeric>
#include <vector>

namespace boule::bench::live {

thread_local std::size_t allocations = 0;

/// Trained on three lots, with the simulation's own delays.
const any_sensor& trained() {
    static const any_sensor sensor = [] {
        const std::array delays{delay_estimate{.channel = 0, .delay = 346, .lags = with_neighbours(346)},
                                delay_estimate{.channel = 1, .delay = 12, .lags = with_neighbours(12)}};
        return train_sensor(resample(simulate_tail({}, 3)), {.weight = 3, .length = 2, .speed = 1}, delays);
    }();
    return sensor;
}

std::vector<std::vector<reading>> unseen_lot() {
    std::vector<std::vector<reading>> rows;
    for (virtual_furnace furnace({}, 99); !furnace.finished();) {
        furnace.read(0, rows.emplace_back(virtual_furnace::channels().size()));
    }
    return rows;
}

/// The time below which a share of the steps ended, from their counts in bins of 0.1 microseconds.
double percentile_us(const std::vector<std::size_t>& running_counts, double share) {
    const auto rank = static_cast<std::size_t>(share * static_cast<double>(running_counts.back()));
    return static_cast<double>(std::ranges::lower_bound(running_counts, rank) - running_counts.begin() + 1) / 10;
}

/// Plays the lot over and over. Memory is compared between the end of the first lot and the end of the last.
void steps(benchmark::State& state, std::size_t count, const std::filesystem::path& log) {
    std::vector<std::vector<reading>> rows = unseen_lot();
    sampler grid(virtual_furnace::channels(), trained().period());
    live_sensor sensor(trained(), grid.channels(), {.log = log});
    live_sample sample{0, rows.front()};
    std::vector<std::size_t> bins(10000);
    double early_mb = 0;
    std::size_t allocated = 0;
    for ([[maybe_unused]] auto iteration : state) {
        for (std::size_t i = 0; i < count; ++i) {
            early_mb = i == rows.size() ? status_mb("VmRSS:") : early_mb;
            std::vector<reading>& row = rows[i % rows.size()];
            sample.time += grid.period();
            std::ranges::for_each(row, [&](reading& each) { each.time = sample.time; });
            const std::size_t before = allocations;
            const auto began = std::chrono::steady_clock::now();
            grid.post(row);
            grid.sample(sample.time, sample.readings);
            benchmark::DoNotOptimize(sensor.step(sample, 1.8e9 + sample.time).value);
            const auto bin =
                static_cast<std::size_t>((std::chrono::steady_clock::now() - began) / std::chrono::nanoseconds(100));
            allocated += allocations - before;
            ++bins[std::min(bin, bins.size() - 1)];
        }
    }
    state.counters["growth_mb"] = status_mb("VmRSS:") - early_mb;
    state.counters["allocations"] = static_cast<double>(allocated);
    std::partial_sum(bins.begin(), bins.end(), bins.begin());
    state.counters["median_us"] = percentile_us(bins, 0.5);
    state.counters["p99.9_us"] = percentile_us(bins, 0.999);
}

void logged_steps(benchmark::State& state) {
    const std::filesystem::path directory = std::filesystem::temp_directory_path() / concat("boule-live-", ::getpid());
    std::filesystem::create_directory(directory); // each repetition of the lot gets its own log
    steps(state, 100'000, directory / "lot.csv");
    std::filesystem::remove_all(directory);
}

/// One step in about 25 solves the controller's optimisation, so the 99.9th percentile is that of such steps.
void advised_steps(benchmark::State& state) {
    const test::cone_task task;
    test::advice_follower follower(trained(), task);
    std::vector<std::size_t> bins(100'000);
    std::size_t allocation_count = 0;
    const auto time_step = [&](const tail_sample& sample, tail_controls last) {
        const std::size_t before = allocations;
        const auto began = std::chrono::steady_clock::now();
        const tail_controls controls = follower(sample, last);
        benchmark::DoNotOptimize(follower.stepper.compute_forecast(600).value);
        const auto bin =
            static_cast<std::size_t>((std::chrono::steady_clock::now() - began) / std::chrono::nanoseconds(100));
        allocation_count += allocations - before;
        ++bins[std::min(bin, bins.size() - 1)];
        return controls;
    };
    for ([[maybe_unused]] auto iteration : state) {
        for (std::uint64_t seed = 100; seed < 110; ++seed) {
            follower.stepper.reset();
            test::grow_cone(task, tail_model({}, seed), time_step);
        }
    }
    state.counters["allocations"] = static_cast<double>(allocation_count);
    state.counters["advised_share"] =
        static_cast<double>(follower.advice_count) / static_cast<double>(follower.sample_count);
    std::partial_sum(bins.begin(), bins.end(), bins.begin());
    state.counters["median_us"] = percentile_us(bins, 0.5);
    state.counters["p99.9_us"] = percentile_us(bins, 0.999);
}

BENCHMARK(advised_steps)
    ->Name("live_step/10_lots_with_advice/boule")
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(logged_steps)
    ->Name("live_step/100000_logged/boule")
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(steps, long_run, 10'000'000, "")
    ->Name("live_step/10000000/boule")
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

} // namespace boule::bench::live

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t size) {
    ++boule::bench::live::allocations;
    void* const memory = std::malloc(std::max<std::size_t>(size, 1));
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
