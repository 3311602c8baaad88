#pragma once

#include <boule/sensing/integrity/signal_profile.hpp>
#include <boule/sensing/signal/resampler.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Keeps the samples of a pull hold out of the history. Growth resumes from about the state in which it stopped,
/// whereas a speed of 0 would leave the slow features far outside their training range for hours. The filter is
/// inactive without a speed, and if the pull also stopped in the training lots. Only the constructor allocates.
class pull_hold_filter {
public:
    /// `period` is in seconds.
    pull_hold_filter(const signal_profile& profile, double period)
        : max_dead_time_(std::ceil(60 / period)), values_(profile.channels.size()) {
        if (const std::optional<speed_relation>& speed = profile.speed;
            speed && !is_pull_stopped(*speed, profile.channels[speed->speed_channel].range.get_excess(0))) {
            relation_ = speed;
        }
    }

    /// Empty for a sample of a hold. Otherwise `sample`, with the travel during holds subtracted from its position;
    /// its values are valid until the next call. `is_stopped` is the state of the logged speed.
    [[nodiscard]] std::optional<grid_sample> filter_sample(grid_sample sample, bool is_stopped) {
        if (!relation_) {
            return sample;
        }
        const std::optional<std::size_t> channel = relation_->position_channel;
        const double position = channel ? sample.values[*channel] : 0;
        if (sample.first) {
            run_ = {.position = position};
        }
        const double change = position - std::exchange(run_.position, position);
        const double travel = change / relation_->mean_rate; // in samples at the mean rate
        run_.stopped_travel = is_stopped ? run_.stopped_travel + travel : 0;
        if (is_stopped) { // a position that keeps advancing shows that the speed's reading is at fault
            run_.remaining_count = run_.stopped_travel > 1.5 * max_dead_time_ || sample.first ? 0 : max_dead_time_;
        } else {
            run_.remaining_count = !channel || travel > 0.5 ? 0 : run_.remaining_count - 1;
        }
        if (run_.remaining_count > 0) {
            run_.offset += change;
            return std::nullopt;
        }
        if (channel && run_.offset != 0) {
            std::ranges::copy(sample.values, values_.begin());
            values_[*channel] -= run_.offset;
            sample.values = values_;
        }
        return sample;
    }

private:
    struct run_state {
        double position = 0;
        double offset = 0;          ///< The position's change during holds.
        double stopped_travel = 0;  ///< Since the speed stopped, in samples at the mean rate.
        double remaining_count = 0; ///< The samples for which the hold lasts unless the position advances.
    };

    std::optional<speed_relation> relation_;
    double max_dead_time_; ///< From the logged speed to the position, in samples.
    std::vector<double> values_;
    run_state run_;
};

} // namespace boule::inline BOULE_ARCH::detail
