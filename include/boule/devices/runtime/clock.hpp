#pragma once

#include <boule/core/options.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <functional>
#include <thread>

namespace boule::inline BOULE_ARCH {

/// Asked between brief waits whether a loop should end.
using stop_condition = std::function<bool()>;

/// Time in seconds. now() never goes back; calendar() counts from 1970 and may jump. wait(seconds) may return early,
/// and returns within brief_wait of real time. Copies share one time, and any thread may call them.
template <class C>
concept Clock = std::copy_constructible<C> && requires(const C& clock, double seconds) {
    { clock.now() } -> std::same_as<double>;
    { clock.calendar() } -> std::same_as<double>;
    clock.wait(seconds);
};

/// Seconds since construction, by the system's steady clock. A simulation may run `speed` times as fast.
class monotonic_clock {
public:
    explicit monotonic_clock(double speed = 1) : speed_(speed) { above(0).check("speed", speed); }

    [[nodiscard]] double now() const { return speed_ * duration(std::chrono::steady_clock::now() - start_).count(); }
    [[nodiscard]] static double calendar() {
        return duration(std::chrono::system_clock::now().time_since_epoch()).count();
    }
    void wait(double seconds) const { std::this_thread::sleep_for(duration(std::min(seconds / speed_, brief_wait))); }

private:
    using duration = std::chrono::duration<double>;

    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    double speed_;
};

namespace detail {

/// The time during one read of an adapter that makes several requests, on the scale of that read's `now`.
template <Clock C>
class read_timer {
public:
    read_timer(const C& clock, double now) : clock_(clock), start_(clock.now()), now_(now) {}

    [[nodiscard]] double get_time() const { return now_ + (clock_.now() - start_); }

private:
    C clock_;
    double start_;
    double now_;
};

} // namespace detail

/// False if it was stopped first.
template <Clock C>
bool wait_until(const C& clock, double time, const stop_condition& stop) {
    double now = clock.now();
    while (now < time && !stop()) {
        clock.wait(time - now);
        now = clock.now();
    }
    return !stop();
}

} // namespace boule::inline BOULE_ARCH
