#pragma once

#include <boule/crystal/tail_model.hpp>
#include <boule/crystal/tail_run.hpp>
#include <boule/sensing/adapter.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The tail-growth model as a device: one simulated lot, a row a read. `diameter` is the model's true value, which no
/// real furnace gives during the tail; with it, the run's log can be used for fitting.
class virtual_furnace {
public:
    explicit virtual_furnace(const tail_options& options = {}, std::uint64_t seed = 0) : run_(options, seed) {}

    [[nodiscard]] static std::vector<channel> channels() {
        return {{"temperature", "degC"}, {"pull_speed", "mm/min"}, {"length", "mm"},
                {"mass_increment", "g"}, {"weight", "g"},          {"diameter", "mm"}};
    }
    [[nodiscard]] static read_timing timing() { return read_timing::recorded; }
    [[nodiscard]] bool finished() const { return run_.finished(); }

    void read(double /*now*/, std::span<reading> readings) {
        const tail_sample row = run_.step();
        std::size_t next = 0;
        for (const double value : {row.temperature_c, row.pull_speed_mm_min, row.length_mm, row.mass_increment_g,
                                   row.weight_g, row.diameter_mm}) {
            readings[next++] = {value, row.time_s};
        }
    }

private:
    tail_run run_;
};

} // namespace boule::inline BOULE_ARCH
