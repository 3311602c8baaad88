#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Planned set points of some of a sensor's channels. Each value holds from its time until the next one's.
///
/// A reading may differ from its set point by an offset, as a pyrometer's does. So where the plan covers the recent
/// past, a forecast applies the plan's changes to the present reading. A plan that starts now or later is taken as it
/// is.
class input_plan {
public:
    /// Appends a set point `value` for the sensor's channel with index `channel`, from `time` on. `time` is in seconds
    /// on the clock of the samples. Throws invalid_data if either is not finite, or `time` is before the channel's
    /// last.
    input_plan& add_set_point(std::size_t channel, double time, double value) {
        require<invalid_data>(channel < max_channel_count, "channel is ", channel, "; expected below ",
                              max_channel_count);
        require<invalid_data>(std::isfinite(time) && std::isfinite(value), "a planned set point is ", value, " at ",
                              time, " s; both must be finite");
        times_.include(time);
        channels_.resize(std::max(channels_.size(), channel + 1));
        std::vector<set_point>& points = channels_[channel];
        if (points.empty()) {
            points.push_back({time, value, 0});
            return *this;
        }
        const set_point last = points.back();
        require<invalid_data>(time >= last.time, "the plan's time goes back from ", last.time, " s to ", time, " s");
        if (value != last.value) {
            points.push_back({time, value, last.integral + (last.value * (time - last.time))});
        }
        return *this;
    }

    /// 1 more than the highest index of a planned channel.
    [[nodiscard]] std::size_t get_channel_count() const { return channels_.size(); }

    /// From the first set point to the last, in seconds.
    [[nodiscard]] value_range get_time_range() const { return times_; }

    /// The time of the first set point of `channel`; infinity if it has none.
    [[nodiscard]] double get_start_time(std::size_t channel) const {
        return channel < channels_.size() && !channels_[channel].empty() ? channels_[channel].front().time : infinity;
    }

    /// The mean of `channel` between the times `from` < `to`. Before its first set point it is `initial_value`.
    [[nodiscard]] double get_mean(std::size_t channel, double from, double to, double initial_value) const {
        const double start = get_start_time(channel);
        if (to <= start) {
            return initial_value;
        }
        const double first = std::max(from, start);
        return ((initial_value * (first - from)) + (integrate(channel, to) - integrate(channel, first))) / (to - from);
    }

private:
    static constexpr std::size_t max_channel_count = std::size_t{1} << 16U;

    struct set_point {
        double time = 0;
        double value = 0;
        double integral = 0; ///< Of the values, from the first set point to `time`.
    };

    [[nodiscard]] double integrate(std::size_t channel, double time) const {
        const set_point& point = *(std::ranges::upper_bound(channels_[channel], time, {}, &set_point::time) - 1);
        return point.integral + (point.value * (time - point.time));
    }

    std::vector<std::vector<set_point>> channels_;
    value_range times_;
};

} // namespace boule::inline BOULE_ARCH
