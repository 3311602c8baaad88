#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One measured quantity. An empty unit means that it is not known.
struct channel {
    std::string name{};
    std::string unit{};

    bool operator==(const channel&) const = default;
};

enum class quality : std::uint8_t {
    good,
    none,         ///< Nothing new, or nothing yet. Not a fault.
    silent,       ///< No reply or message within the time allowed.
    disconnected, ///< The link could not be opened, or broke.
    garbled,      ///< Bytes arrived that are no valid message.
    refused,      ///< The device understood the query and declined it.
    device_fault, ///< The device reports a fault of its own.
    out_of_range, ///< Beyond the range of the instrument, or of the channel's rules.
    stuck,        ///< The value has not changed for too long.
    spike,        ///< The value jumped further than it physically can.
    clock_jump    ///< The source's own time stamps went backwards.
};

[[nodiscard]] constexpr std::array<std::string_view, 11> names_of(quality /*tag*/) {
    return {"good",         "none",         "silent", "disconnected", "garbled",   "refused",
            "device_fault", "out_of_range", "stuck",  "spike",        "clock_jump"};
}

[[nodiscard]] constexpr bool is_fault(quality state) { return state != quality::good && state != quality::none; }

/// A line of printable ASCII that lives without the heap. Other bytes become '?', and what does not fit is cut.
class short_text {
public:
    short_text() = default;
    explicit short_text(std::string_view text) : size_(static_cast<std::uint8_t>(std::min(text.size(), capacity))) {
        std::ranges::transform(text.substr(0, size_), letters_.begin(),
                               [](char letter) { return letter >= ' ' && letter <= '~' ? letter : '?'; });
    }

    [[nodiscard]] std::string_view view() const { return {letters_.data(), size_}; }

private:
    static constexpr std::size_t capacity = 142;
    std::array<char, capacity> letters_{};
    std::uint8_t size_ = 0;
};

/// `reading{value, now}` is a good one.
struct reading {
    double value = missing;
    double time = missing; ///< In seconds.
    boule::quality quality = quality::good;
    short_text detail{}; ///< For a fault, the device's code or the system's message.
};

[[nodiscard]] inline reading no_reading() { return {.quality = quality::none}; }

[[nodiscard]] inline reading faulty_reading(quality cause, double time, std::string_view detail = {}) {
    return {missing, time, cause, short_text(detail)};
}

/// The time of the row that a read has brought; nothing if it brought none. An empty cell is a slot with a time alone.
[[nodiscard]] inline std::optional<double> row_time(std::span<const reading> readings) {
    const auto at = std::ranges::find_if(
        readings, [](const reading& slot) { return slot.quality != quality::none || !std::isnan(slot.time); });
    return at == readings.end() ? std::nullopt : std::optional(at->time);
}

/// Thrown by an adapter whose device cannot be reached or understood. It is tried again after a pause.
class link_failure : public error {
public:
    link_failure(quality cause, const std::string& message) : error(message), cause_(cause) {}

    [[nodiscard]] quality cause() const { return cause_; }

private:
    quality cause_;
};

/// A source of readings. channels() never changes. read(now, readings) gets one empty slot a channel, fills those that
/// it has news for, and returns within a bounded time. One thread calls it at a time, and again after it has thrown.
template <class A>
concept SensorAdapter = std::move_constructible<A> && requires(A& adapter, double now, std::span<reading> readings) {
    { std::as_const(adapter).channels() } -> std::convertible_to<std::vector<channel>>;
    adapter.read(now, readings);
};

/// What an adapter's optional timing() returns.
enum class read_timing : std::uint8_t {
    polled,   ///< read asks the device, and is called at a set interval. The default.
    streamed, ///< read waits briefly for the next message, and is called again at once.
    stamped,  ///< As streamed, and the readings carry the source's own time in place of `now`.
    recorded  ///< As stamped, and a new adapter starts again from the same first row.
};

/// The longest that a streaming adapter or a clock waits before it looks up, in seconds.
inline constexpr double brief_wait = 0.05;

template <SensorAdapter A>
[[nodiscard]] read_timing timing_of(const A& adapter) {
    if constexpr (requires { adapter.timing(); }) {
        return adapter.timing();
    } else {
        return read_timing::polled;
    }
}

[[nodiscard]] constexpr bool has_own_time(read_timing timing) { return timing >= read_timing::stamped; }

/// Whether an adapter's optional finished() says that nothing more will come.
template <SensorAdapter A>
[[nodiscard]] bool has_finished(const A& adapter) {
    if constexpr (requires { adapter.finished(); }) {
        return adapter.finished();
    } else {
        return false;
    }
}

/// Empties the slots and reads. If the adapter throws, the slots that it left empty get the fault, and the result is
/// false.
template <SensorAdapter A>
bool try_read(A& adapter, double now, std::span<reading> readings) {
    std::ranges::fill(readings, no_reading());
    try {
        adapter.read(now, readings);
        return true;
    } catch (const std::exception& problem) {
        const auto* link = dynamic_cast<const link_failure*>(&problem);
        std::ranges::replace_if(
            readings, [](const reading& slot) { return slot.quality == quality::none; },
            faulty_reading(link != nullptr ? link->cause() : quality::device_fault, now, problem.what()));
        return false;
    }
}

[[nodiscard]] inline std::vector<std::string> channel_names(std::span<const channel> channels) {
    std::vector<std::string> names;
    for (const channel& each : channels) {
        names.push_back(each.name);
    }
    return names;
}

/// Throws invalid_option, listing the channels, if none has this name.
[[nodiscard]] inline std::size_t channel_index(std::span<const channel> channels, std::string_view name) {
    const auto at = std::ranges::find(channels, name, &channel::name);
    if (at == channels.end()) {
        fail<invalid_option>("there is no channel called ", name, "; the channels are ", join(channel_names(channels)));
    }
    return static_cast<std::size_t>(at - channels.begin());
}

} // namespace boule::inline BOULE_ARCH
