#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/sensing/adapter.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Several polled adapters as one, read in turn on one thread, as devices on one bus must be. One that fails marks its
/// own channels; the whole fails only if all do. Devices that must not wait for each other belong in a station.
template <SensorAdapter... Parts>
    requires(sizeof...(Parts) > 0)
class combined {
public:
    explicit combined(Parts... parts) : parts_(std::move(parts)...) {
        each_part([&](const auto& part, std::size_t index) {
            require(timing_of(part) == read_timing::polled, "adapter ", index + 1,
                    " sends at its own pace, so it cannot be read in turn with others");
            const std::vector<channel> own = part.channels();
            channels_.insert(channels_.end(), own.begin(), own.end());
            starts_[index + 1] = channels_.size();
        });
    }

    [[nodiscard]] const std::vector<channel>& channels() const { return channels_; }

    /// Each adapter gets the time at which its own read starts, which may follow another's timeout.
    void read(double now, std::span<reading> readings) {
        const detail::read_timer timer(monotonic_clock(), now);
        bool any_answered = false;
        each_part([&](auto& part, std::size_t index) {
            any_answered |= try_read(part, now, readings.subspan(starts_[index], starts_[index + 1] - starts_[index]));
            now = timer.get_time();
        });
        if (!any_answered) {
            throw link_failure(quality::disconnected, "no device answers");
        }
    }

private:
    template <class Visit>
    void each_part(const Visit& visit) {
        std::size_t index = 0;
        std::apply([&](auto&... part) { (visit(part, index++), ...); }, parts_);
    }

    std::tuple<Parts...> parts_;
    std::vector<channel> channels_;
    std::array<std::size_t, sizeof...(Parts) + 1> starts_{};
};

} // namespace boule::inline BOULE_ARCH
