#pragma once

#include <boule/core/context.hpp>
#include <boule/core/options.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/delays/detail/joint_solver.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct joint_delay_options {
    std::optional<std::size_t> max_lag{}; ///< In samples; see default_max_lag.
    /// More true values than this are averaged in blocks, but a lot keeps 320 blocks if it has 4 values for each. Lots
    /// that give over 3 times this many blocks are thinned evenly.
    std::size_t rows = 3000;
    std::size_t sweeps = 4; ///< The most passes over the inputs.

    void fields(auto& field) {
        field("max_lag", max_lag, at_least(1).at_most(longest_lag));
        field("rows", rows, at_least(100));
        field("sweeps", sweeps, at_least(1));
    }
};

/// Dead times from a Box-Jenkins model of all inputs at once: the output is the sum of the inputs' responses, each
/// lot's own trend, and autoregressive noise. Whitening that noise removes the slow swings that make hundreds of lags
/// look alike. Each input's response is fitted in turn, given the others, until none moves.
///
/// `impact` is the share of the unexplained variance that the input removes at each lag.
class joint_delays {
public:
    explicit joint_delays(joint_delay_options options = {}) : options_(validated(options)) {}

    template <class = void>
    [[nodiscard]] std::vector<delay_estimate> estimate(const even_log& log, const fit_context& context = {}) const {
        const std::size_t max_lag = options_.max_lag.value_or(default_max_lag(log));
        // Blocks that grew with the number of lots would average away the fast changes that reveal a delay.
        const std::size_t segment_count = std::max<std::size_t>(log.stretches.size(), 1);
        const std::size_t sample_count = log.usable_samples(max_lag);
        const std::size_t max_block_size = std::max<std::size_t>(sample_count / segment_count / 320, 4);
        const std::size_t row_count = std::max(options_.rows, (sample_count + max_block_size - 1) / max_block_size);
        const std::size_t kept_count = ((segment_count * 3 * options_.rows) + row_count - 1) / row_count;
        if (kept_count >= segment_count) {
            return detail::joint_delay_solver<>::estimate(log, max_lag, row_count, options_.sweeps, context);
        }
        even_log subset{.grid = log.grid, .output = log.output};
        for (std::size_t k = 0; k < kept_count; ++k) {
            subset.stretches.push_back(log.stretches[k * segment_count / kept_count]);
        }
        return detail::joint_delay_solver<>::estimate(subset, max_lag, 3 * options_.rows, options_.sweeps, context);
    }

private:
    joint_delay_options options_;
};

} // namespace boule::inline BOULE_ARCH
