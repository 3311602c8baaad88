#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/devices/runtime/feed.hpp>
#include <boule/devices/runtime/poller.hpp>
#include <boule/sensing/sampler.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A SampleFeed of one device whose rows carry their own time. Each row is a sample, however fast they come, so the
/// estimates equal those for the same rows in a file. The clock serves only to notice silence.
template <Clock C = monotonic_clock>
class stamped_feed {
public:
    stamped_feed(device source, double period, const std::vector<channel_setup>& setups = {}, C clock = C{})
        : adapter_(std::move(source.adapter)), polling_(validated(source.polling)),
          sampler_(adapter_.channels(), period, setups), row_(adapter_.channels().size()), clock_(std::move(clock)) {
        require(has_own_time(adapter_.timing()), "the device's readings carry no time of their own");
    }

    [[nodiscard]] const std::vector<channel>& channels() const { return sampler_.channels(); }

    /// True if the device starts again from its first row in each run.
    [[nodiscard]] bool is_recorded() const { return adapter_.timing() == read_timing::recorded; }

    /// Recorded rows up to `time` are passed over, as the earlier run has had them.
    void continue_from(double time, double /*elapsed*/) {
        last_time_ = time;
        seen_until_ = adapter_.timing() == read_timing::recorded ? time : -infinity;
    }

    bool next(live_sample& sample, const stop_condition& stop) {
        sample.readings.resize(channels().size());
        sample.after_missed = false;
        notice_due_ = std::isnan(notice_due_) ? clock_.now() + sampler_.all_silent_after() : notice_due_;
        while (!adapter_.finished() && wait_until(clock_, retry_due_, stop)) {
            const double asked = clock_.now();
            if (!try_read(adapter_, asked, row_)) {
                retry_ = next_retry(polling_, retry_);
                retry_due_ = clock_.now() + retry_;
                return notice(sample, row_.back());
            }
            const std::optional<double> time = row_time(row_);
            if (time && std::isnan(*time)) {
                row_lost_ = true;
                return notice(sample, *std::ranges::max_element(
                                          row_, {}, [](const reading& slot) { return is_fault(slot.quality); }));
            }
            if (time && *time > seen_until_) {
                seen_until_ = -infinity;
                retry_ = 0;
                notice_due_ = clock_.now() + sampler_.all_silent_after();
                take_row(*time, sample);
                sample.after_missed = std::exchange(row_lost_, false);
                return true;
            }
            if (asked >= notice_due_) {
                notice_due_ = clock_.now() + sampler_.period();
                const bool waiting = seen_until_ > -infinity;
                return notice(sample,
                              faulty_reading(quality::silent, last_time_,
                                             waiting ? "no row is newer than the log's last" : "no row has arrived"));
            }
        }
        return false;
    }

private:
    bool notice(live_sample& sample, const reading& fault) const {
        sample.time = last_time_;
        sample.notice = true;
        std::ranges::fill(sample.readings, fault);
        return true;
    }

    /// A stamp up to a period early is a message out of order. After one that is earlier still, the source's clock has
    /// been set back, and all later stamps are shifted so that time goes on.
    void take_row(double stamp, live_sample& sample) {
        const double behind = last_time_ - (stamp + shift_);
        const bool jumped = behind > sampler_.period();
        shift_ += jumped ? behind + sampler_.period() : 0;
        last_time_ = std::fmax(last_time_, stamp + shift_);
        for (reading& each : row_) {
            each.time = last_time_;
        }
        sampler_.post(row_);
        sampler_.sample(last_time_, sample.readings, between_readings::leave_empty);
        sample.time = last_time_;
        sample.notice = false;
        if (reading& first = sample.readings.front(); jumped) {
            first.quality = quality::clock_jump;
            first.detail = short_text(concat("the time stamps went back by ", behind, " s"));
        }
    }

    any_adapter adapter_;
    poll_options polling_;
    sampler sampler_;
    std::vector<reading> row_;
    C clock_;
    bool row_lost_ = false;
    double last_time_ = missing;
    double seen_until_ = -infinity;
    double shift_ = 0;
    double notice_due_ = missing;
    double retry_ = 0;
    double retry_due_ = -infinity;
};

} // namespace boule::inline BOULE_ARCH
