#pragma once

#include <boule/devices/runtime/clock.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One reading a channel at one time.
struct live_sample {
    double time = missing; ///< In seconds, never falling.
    std::vector<reading> readings{};
    bool notice = false; ///< It only tells of a fault between two rows of the source, and is no part of the history.
    bool after_missed = false; ///< Samples were missed before it, which its increments may not cover.
};

/// Gives samples one after another. next waits for one, and returns false at the end or once stopped.
/// continue_from(time, elapsed) makes the times follow an earlier run's last one, taken `elapsed` seconds ago.
template <class F>
concept SampleFeed = requires(F& feed, live_sample& sample, const stop_condition& stop, double seconds) {
    { feed.channels() } -> std::convertible_to<std::vector<channel>>;
    { feed.next(sample, stop) } -> std::same_as<bool>;
    feed.continue_from(seconds, seconds);
};

/// Each channel's first value or fault within `most` samples: a check of the wiring.
template <SampleFeed Feed>
[[nodiscard]] std::vector<reading> first_readings(Feed& feed, const stop_condition& stop, std::size_t most = 30) {
    std::vector<reading> first(feed.channels().size(), no_reading());
    const auto empty = [](const reading& slot) { return slot.quality == quality::none; };
    live_sample sample;
    for (; most > 0 && std::ranges::any_of(first, empty) && feed.next(sample, stop); --most) {
        std::ranges::transform(first, sample.readings, first.begin(),
                               [&](const reading& kept, const reading& next) { return empty(kept) ? next : kept; });
    }
    return first;
}

} // namespace boule::inline BOULE_ARCH
