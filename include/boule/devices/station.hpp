#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/devices/runtime/feed.hpp>
#include <boule/devices/runtime/poller.hpp>
#include <boule/sensing/sampler.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The adapters as devices with default polling.
template <SensorAdapter... Adapters>
[[nodiscard]] std::vector<device> devices_of(Adapters... adapters) {
    std::vector<device> all;
    (all.push_back({std::move(adapters)}), ...);
    return all;
}

/// A SampleFeed of devices that are each read on their own thread and sampled on one clock, so that a slow or dead one
/// holds up neither the others nor the samples. No device is touched before the first call of next.
template <Clock C = monotonic_clock>
class station {
public:
    /// `period` is in seconds.
    station(std::vector<device> devices, double period, const std::vector<channel_setup>& setups = {}, C clock = C{})
        : devices_(std::move(devices)), sampler_(std::make_shared<sampler>(channels_of(devices_), period, setups)),
          clock_(std::move(clock)), continued_at_(clock_.now()) {}

    station(const station&) = delete;
    station& operator=(const station&) = delete;
    ~station() { std::ranges::for_each(pollers_, &poller::request_stop); }

    [[nodiscard]] const std::vector<channel>& channels() const { return sampler_->channels(); }

    void continue_from(double time, double elapsed) {
        earlier_time_ = time;
        elapsed_ = elapsed;
        continued_at_ = clock_.now();
    }

    /// A caller that comes late gets the sample of the present: missed ones are never made up.
    bool next(live_sample& sample, const stop_condition& stop) {
        const double period = sampler_->period();
        if (pollers_.empty()) {
            start();
        }
        if (ended_ || !wait_until(clock_, first_tick_ + ((tick_ + 1) * period), stop)) {
            return false;
        }
        ended_ = std::ranges::all_of(pollers_, &poller::finished);
        const double tick = std::max(tick_ + 1, std::floor((clock_.now() - first_tick_) / period));
        sample.after_missed = tick > tick_ + 1 || (tick_ < 0 && first_time_ > earlier_time_ + (1.5 * period));
        tick_ = tick;
        sample.time = first_time_ + (tick * period);
        sample.notice = false;
        sample.readings.resize(channels().size());
        sampler_->sample(first_tick_ + (tick * period), sample.readings);
        return true;
    }

private:
    static std::vector<channel> channels_of(const std::vector<device>& devices) {
        require(!devices.empty(), "there are no devices");
        std::vector<channel> all;
        for (const device& each : devices) {
            std::ranges::copy(each.adapter.channels(), std::back_inserter(all));
        }
        return all;
    }

    /// The devices get a period, or two seconds, to answer before the first sample.
    void start() {
        const double period = sampler_->period();
        first_tick_ = clock_.now() + std::min(period, 2.0);
        if (!std::isnan(earlier_time_)) {
            const double gap = elapsed_ + (first_tick_ - continued_at_);
            first_time_ = earlier_time_ + (std::max(std::round(gap / period), 1.0) * period);
        }
        std::size_t first = 0;
        for (device& each : devices_) {
            const std::size_t count = each.adapter.channels().size();
            pollers_.emplace_back(std::move(each), sampler_, std::exchange(first, first + count), clock_);
        }
    }

    std::vector<device> devices_; ///< Until they are handed to the pollers.
    std::shared_ptr<sampler> sampler_;
    C clock_;
    std::vector<poller> pollers_;
    double continued_at_;
    double earlier_time_ = missing;
    double elapsed_ = 0;
    double first_tick_ = 0; ///< On the clock.
    double first_time_ = 0; ///< The same instant in the samples' time.
    double tick_ = -1;
    bool ended_ = false;
};

} // namespace boule::inline BOULE_ARCH
