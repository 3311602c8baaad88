#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/features/lags.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One channel after a dead time and first-order lags in series, as a delay estimator fitted them. Its three features
/// are the response of a process that starts at rest, the response from a zero state, and the decay of the initial
/// state. The last two span the responses of a process that starts every lot in one state.
struct response_filter {
    static constexpr std::size_t feature_count = 3;

    std::size_t channel = 0;
    std::size_t delay = 0;                ///< In samples.
    std::vector<double> time_constants{}; ///< In samples. A lag with time constant t has the gain 1 / (1 + t).

    /// The first value, then the response and the decay after each lag and before the first, then the ring.
    [[nodiscard]] std::size_t get_state_size() const { return 3 + (2 * time_constants.size()) + delay + 1; }

    /// The samples after which under 2 % of the initial state remains.
    [[nodiscard]] std::size_t get_memory() const {
        return delay + static_cast<std::size_t>(4 * std::accumulate(time_constants.begin(), time_constants.end(), 0.0));
    }

    /// Takes sample number `count`, from 0. `values` has get_state_size() elements.
    void advance(std::span<const double> sample, std::size_t count, std::span<double> values) const {
        const std::span<double> ring = values.last(delay + 1);
        write_ring(ring, count, sample[channel]);
        values[0] = count == 0 ? sample[channel] : values[0];
        values[1] = read_ring(ring, count, delay);
        for (std::size_t k = 0; k < time_constants.size(); ++k) {
            const std::span<double> stage = values.subspan(1 + (2 * k), 4); // its two inputs, then its two outputs
            const double gain = 1 / (1 + time_constants[k]);
            stage[2] = count == 0 ? stage[0] : stage[2] + (gain * (stage[0] - stage[2]));
            stage[3] = count == 0 ? 1 : stage[3] + (gain * (stage[1] - stage[3]));
            stage[3] = stage[3] < 1e-12 ? 0 : stage[3]; // subnormal numbers are slow
        }
    }

    /// Writes feature_count values to `out`.
    void read(std::span<const double> values, std::span<double> out) const {
        const double response = values[1 + (2 * time_constants.size())];
        const double decay = values[2 + (2 * time_constants.size())];
        out[0] = response;
        out[1] = response - (values[0] * decay);
        out[2] = decay;
    }

    /// Throws invalid_option unless the delay and each time constant are within 0 to longest_lag.
    void check() const {
        require(delay <= longest_lag, "a delay is ", delay, "; it must be at most ", longest_lag);
        for (const double value : time_constants) {
            require(value >= 0 && value <= static_cast<double>(longest_lag), "a time constant is ", value,
                    "; it must be 0 to ", longest_lag);
        }
    }

    [[nodiscard]] state save() const {
        return state().set("channel", channel).set("delay", delay).set("time_constants", time_constants);
    }
    [[nodiscard]] static response_filter load(const state_reader& in) {
        return {in["channel"].count(), in["delay"].count(longest_lag), in["time_constants"].numbers()};
    }
};

} // namespace boule::inline BOULE_ARCH
