#pragma once

#include <boule/core/random.hpp>
#include <boule/sensing/signal/lot.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace boule::test {

/// Three trending, strongly autocorrelated inputs. `a` and `b` act after their delays; `c` follows a's trend only.
struct planted_process {
    std::size_t rows = 1500;
    std::size_t lots = 2;
    std::size_t delay_a = 60;
    std::size_t delay_b = 7;
    double lag = 0; ///< A time constant after a's delay.
    double noise = 0.05;
    double direct_gain = 0;        ///< Of a's effect with no delay.
    bool is_direct_lagged = false; ///< That effect passes through `lag` too.

    [[nodiscard]] process_log make(std::uint64_t seed = 1) const {
        random_engine random(seed);
        process_log log{.channels = {{.name = "a"}, {.name = "b"}, {.name = "c"}}, .output = {.name = "y"}};
        for (std::size_t index = 0; index < lots; ++index) {
            lot& run = log.lots.emplace_back(lot{.name = concat("lot", index + 1)});
            std::array<double, 3> swings{};
            double lagged = 0;
            for (std::size_t i = 0; i < rows; ++i) {
                for (double& swing : swings) {
                    swing = (0.99 * swing) + (0.1 * random.normal());
                }
                const double trend = 4 * static_cast<double>(i) / static_cast<double>(rows);
                run.inputs.append_row(std::array{trend + swings[0], swings[1] - trend, trend + swings[2]});
                const double direct = direct_gain * run.inputs(i, 0);
                lagged = std::lerp(lagged, run.inputs(i - std::min(i, delay_a), 0) + (is_direct_lagged ? direct : 0),
                                   1 / (1 + lag));
                run.times.push_back(2 * static_cast<double>(i));
                run.outputs.push_back(lagged + (is_direct_lagged ? 0 : direct) -
                                      (0.7 * run.inputs(i - std::min(i, delay_b), 1)) + (noise * random.normal()));
            }
        }
        return log;
    }
};

} // namespace boule::test
