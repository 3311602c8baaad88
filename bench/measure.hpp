#pragma once

#include <benchmark/benchmark.h>

#include <malloc.h>

#include <fstream>
#include <functional>
#include <string>

namespace boule::bench {

/// A line of /proc/self/status, in MB.
inline double status_mb(const std::string& key) {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != key) {
    }
    double kilobytes = 0;
    status >> kilobytes;
    return kilobytes / 1024;
}

/// Times `work` by the wall clock, and records as `peak_mb` how far it raised the resident memory.
template <class Work>
void measure(benchmark::State& state, const Work& work) {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << "5"; // resets the high-water mark
    const double before = status_mb("VmRSS:");
    for ([[maybe_unused]] auto iteration : state) {
        work();
    }
    state.counters["peak_mb"] = status_mb("VmHWM:") - before;
}

/// The fastest of the repetitions counts.
inline void add_case(const std::string& name, const std::function<void(benchmark::State&)>& body, int repetitions = 1) {
    benchmark::RegisterBenchmark(name.c_str(), body)
        ->Repetitions(repetitions)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
}

} // namespace boule::bench
