#pragma once

#include <boule/core/options.hpp>
#include <boule/devices/any_adapter.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/sensing/sampler.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <future>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// When a device is read. Times are in seconds.
struct poll_options {
    std::optional<double> interval{}; ///< Between polls. Default: a quarter of the sampling period.
    double first_retry = 0.5;         ///< The pause after a failure. It doubles with each further one ...
    double longest_retry = 10;        ///< ... up to this.

    void fields(auto& field) {
        field("interval", interval, above(0));
        field("first_retry", first_retry, above(0));
        field("longest_retry", longest_retry, above(0));
    }
};

/// The pause after a failure that followed a pause of `last`, which is 0 after a success.
[[nodiscard]] inline double next_retry(const poll_options& polling, double last) {
    return std::min(std::max(2 * last, polling.first_retry), polling.longest_retry);
}

struct device {
    any_adapter adapter;
    poll_options polling{};
};

/// Reads one device on a thread of its own, and posts to the sampler's channels from `first` on.
class poller {
public:
    template <Clock C>
    poller(device source, std::shared_ptr<sampler> target, std::size_t first, const C& clock) {
        source.polling = validated(source.polling);
        std::packaged_task<void(device)> task([target = std::move(target), first, clock, stop = stop_](device owned) {
            run(owned, *target, first, clock, [&] { return stop->load(); });
        });
        ended_ = task.get_future();
        thread_ = std::thread(std::move(task), std::move(source));
    }

    poller(poller&&) = default;
    poller& operator=(poller&&) = delete;

    /// A read that is still blocked after two seconds is left behind; its thread owns all that it touches.
    ~poller() {
        if (!thread_.joinable()) {
            return;
        }
        request_stop();
        if (ended_.wait_for(std::chrono::seconds(2)) == std::future_status::ready) {
            thread_.join();
        } else {
            thread_.detach();
        }
    }

    void request_stop() { *stop_ = true; }
    [[nodiscard]] bool finished() const {
        return ended_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }

private:
    template <Clock C>
    static void run(device& source, sampler& target, std::size_t first, const C& clock, const stop_condition& stop) {
        const bool polled = source.adapter.timing() == read_timing::polled;
        const double interval = polled ? source.polling.interval.value_or(target.period() / 4) : 0;
        std::vector<reading> readings(source.adapter.channels().size());
        double retry = 0;
        for (double due = clock.now(); !source.adapter.finished() && wait_until(clock, due, stop);) {
            const double asked = clock.now();
            const bool answered = try_read(source.adapter, asked, readings);
            const double now = clock.now();
            const bool news = row_time(readings).has_value();
            for (reading& each : readings) {
                each.time = polled && std::isfinite(each.time) ? each.time : now;
            }
            if (answered) {
                retry = news ? 0 : retry;
                due = std::max(due + interval, now);
            } else {
                retry = next_retry(source.polling, retry);
                due = std::max(now + retry, asked + interval);
            }
            target.post(readings, first);
        }
    }

    std::shared_ptr<std::atomic<bool>> stop_ = std::make_shared<std::atomic<bool>>(false);
    std::future<void> ended_;
    std::thread thread_;
};

} // namespace boule::inline BOULE_ARCH
