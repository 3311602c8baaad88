#pragma once

#include <boule/core/context.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How late one input acts on the output, in samples.
struct delay_estimate {
    std::size_t channel = 0;
    std::optional<std::size_t> delay{}; ///< Empty where the data cannot tell; `remark` then says why.
    std::size_t low = 0;                ///< With `high`, the delays that fit about as well.
    std::size_t high = 0;
    std::vector<std::size_t> lags{}; ///< What a model should be fed: a guess even without a delay; none for no effect.
    std::string remark{};
    std::vector<double> impact{}; ///< At each lag from 0, how well it explains the output, in the method's own measure.
    std::vector<double> time_constants{}; ///< Of the first-order lags that follow the delay, if the method fits any.
    bool has_direct_path = false;         ///< The input also acts with no delay.

    /// The middle one of `lags`, or 0.
    [[nodiscard]] std::size_t best_guess() const { return delay.value_or(lags.empty() ? 0 : lags[lags.size() / 2]); }
};

/// A lag with those just before and after it, as the tail paper feeds its models.
[[nodiscard]] inline std::vector<std::size_t> with_neighbours(std::size_t lag, std::size_t neighbours = 1) {
    std::vector<std::size_t> lags;
    for (std::size_t next = lag - std::min(lag, neighbours); next <= lag + neighbours; ++next) {
        lags.push_back(next);
    }
    return lags;
}

/// An eighth of a lot, at most 1000 samples: longer lags leave too little of it to compare.
[[nodiscard]] inline std::size_t default_max_lag(const even_log& log) {
    return std::clamp<std::size_t>(log.usual_length() / 8, 1, 1000);
}

/// Settings that give a delay_estimate for each channel that drives the process, in the channels' order.
template <class E>
concept DelayEstimator = requires(const E& estimator, const even_log& log, const fit_context& context) {
    { estimator.estimate(log, context) } -> std::same_as<std::vector<delay_estimate>>;
};

} // namespace boule::inline BOULE_ARCH
