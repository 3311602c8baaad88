#pragma once

#include <boule/core/error.hpp>
#include <boule/sensing/integrity/channel_screen.hpp>
#include <boule/sensing/integrity/detachment_detector.hpp>
#include <boule/sensing/integrity/signal_profile.hpp>
#include <boule/sensing/signal/forward_clock.hpp>
#include <boule/sensing/signal/time_grid.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The checks on a row before it enters the history: its time stamp, whether it starts a lot, each reading, the
/// position against the speed, and the weight for a detached crystal. Only the constructor allocates.
class input_screen {
public:
    input_screen(time_grid grid, signal_profile profile)
        : grid_(std::move(grid)), profile_(std::move(profile)), clock_(grid_.period), values_(grid_.channels.size()),
          rates_(profile_.speed.value_or(speed_relation{}), profile_.get_time_constant(128)) {
        for (std::size_t j = 0; j < grid_.channels.size(); ++j) {
            channels_.emplace_back(grid_.channels[j], profile_.channels[j], grid_.is_slow(j));
        }
        if (const std::optional<std::size_t> weight = find_weight_channel(grid_.channels)) {
            detachment_.emplace(profile_, *weight, grid_.period);
            weight_channel_ = *weight;
        }
    }

    void reset() {
        clock_ = forward_clock(grid_.period);
        reset_lot();
    }

    /// Throws invalid_data, and changes nothing, if `row` has another size or `stamp` is not finite.
    void screen_row(double stamp, std::span<const double> row) {
        require<invalid_data>(row.size() == values_.size(), "the sample has ", row.size(), " channels, not ",
                              values_.size());
        require<invalid_data>(std::isfinite(stamp), "the time is ", stamp);
        const double previous_time = clock_.get_time();
        double tick_count = (clock_.map_stamp(stamp) - previous_time) / grid_.period;
        starts_lot_ = !std::isnan(previous_time) && is_new_lot(row, tick_count);
        has_clock_jump_ = clock_.was_set_back() && !starts_lot_;
        if (starts_lot_ || std::isnan(previous_time)) {
            reset_lot();
            tick_count = 1;
        } else if (any_channel([&](std::size_t j) { return channels_[j].contradicts_gap(row[j], tick_count); })) {
            clock_.remove_interval((tick_count - 1) * grid_.period);
            tick_count = 1;
            has_clock_jump_ = true;
        }
        if (profile_.speed && !std::isnan(row[profile_.speed->speed_channel])) {
            is_stopped_ = is_pull_stopped(*profile_.speed, row[profile_.speed->speed_channel]);
        }
        for (std::size_t j = 0; j < row.size(); ++j) {
            values_[j] = channels_[j].screen_reading(row[j], tick_count, is_stopped_);
            const channel_profile& channel = profile_.channels[j];
            has_left_start_ = has_left_start_ || (!channel.is_position && channel.start_range.get_excess(values_[j]) >
                                                                              0.3 * channel.range.get_width());
        }
        compare_rates();
        replace_contradicted_speed();
        if (detachment_) {
            detachment_->update(channels_[weight_channel_].get_step(), is_stopped_);
        }
    }

    /// The last row's corrected time, which never decreases, and its readings with NaN for those rejected.
    [[nodiscard]] double get_time() const { return clock_.get_time(); }
    [[nodiscard]] std::span<const double> get_values() const { return values_; }
    /// What is added to a stamp to give its corrected time.
    [[nodiscard]] double get_time_shift() const { return clock_.get_shift(); }

    [[nodiscard]] const channel_screen& get_channel(std::size_t index) const { return channels_[index]; }
    [[nodiscard]] bool starts_lot() const { return starts_lot_; }
    [[nodiscard]] bool has_clock_jump() const { return has_clock_jump_; }
    [[nodiscard]] double get_rate_error() const { return rates_.get_error(); }
    [[nodiscard]] std::size_t get_weight_channel() const { return weight_channel_; }
    [[nodiscard]] bool is_stopped() const { return is_stopped_; }
    [[nodiscard]] bool is_detached() const { return detachment_ && detachment_->is_detached(); }
    [[nodiscard]] bool may_be_detached() const { return detachment_ && detachment_->is_undecided(); }

    /// True if the valid readings are those with which the training lots start.
    [[nodiscard]] bool is_at_usual_start() const {
        return profile_.has_usual_start && !any_channel([&](std::size_t j) {
                   return profile_.channels[j].start_range.get_excess(channels_[j].get_valid_reading()) > 0;
               });
    }

private:
    template <class Predicate>
    [[nodiscard]] bool any_channel(const Predicate& predicate) const {
        for (std::size_t j = 0; j < channels_.size(); ++j) {
            if (predicate(j)) {
                return true;
            }
        }
        return false;
    }

    void reset_lot() {
        std::ranges::for_each(channels_, &channel_screen::reset);
        if (detachment_) {
            detachment_->reset();
        }
        rates_.reset();
        is_stopped_ = false;
        has_left_start_ = false;
    }

    /// A position that goes back alone is a new zero. It is a new lot if the clock or another level jumps with it,
    /// or if all levels have returned to the start. So is any gap that is longer than a lot.
    [[nodiscard]] bool is_new_lot(std::span<const double> row, double tick_count) const {
        if (tick_count > std::max(profile_.lot_length, static_cast<double>(grid_.get_longest_bridge()))) {
            return true;
        }
        if (any_channel([&](std::size_t j) { return channels_[j].is_invalid(row[j]); })) {
            return false;
        }
        const bool has_time_jump = clock_.was_set_back() || tick_count > static_cast<double>(grid_.max_gap) + 1.5;
        if (any_channel([&](std::size_t j) { return channels_[j].is_reversal(row[j]); }) &&
            (has_time_jump || any_channel([&](std::size_t j) { return channels_[j].is_new_level(row[j]); }))) {
            return true;
        }
        const auto has_start = [&](std::size_t j) {
            return std::isfinite(profile_.channels[j].start_range.get_width());
        };
        const auto differs_from_start = [&](std::size_t j) {
            return has_start(j) && !profile_.channels[j].start_range.admits(row[j], 0);
        };
        return has_left_start_ && !any_channel(differs_from_start) && any_channel([&](std::size_t j) {
                   const channel_profile& channel = profile_.channels[j];
                   return channel.is_position && channel.start_range.get_excess(channels_[j].get_valid_reading()) >
                                                     0.1 * channel.range.get_width();
               });
    }

    void compare_rates() {
        if (!profile_.speed || !profile_.speed->position_channel) {
            return;
        }
        const channel_screen& position = channels_[*profile_.speed->position_channel];
        const channel_screen& speed = channels_[profile_.speed->speed_channel];
        const counter_step& step = position.get_step();
        if (position.has_failed() || speed.has_failed()) {
            rates_.reset();
        } else if (!position.is_rejected() && !step.is_jump && !std::isnan(step.amount + speed.get_valid_reading()) &&
                   step.tick_count < static_cast<double>(grid_.max_gap) + 1.5) {
            rates_.update(step.amount, speed.get_valid_reading(), step.tick_count);
        }
    }

    /// A speed that has jumped out of its range while the position's rate has not is a fault code, such as 0. The
    /// position's rate enters the history instead.
    void replace_contradicted_speed() {
        const std::optional<speed_relation>& relation = profile_.speed;
        if (!relation || !relation->position_channel || rates_.get_error() <= profile_.max_rate_error) {
            return;
        }
        const std::size_t channel = relation->speed_channel;
        const double speed =
            channels_[*relation->position_channel].get_rate() * relation->mean_speed / relation->mean_rate;
        if (channels_[channel].is_in_excursion() && profile_.channels[channel].range.admits(speed)) {
            values_[channel] = speed;
        }
    }

    time_grid grid_;
    signal_profile profile_;
    forward_clock clock_;
    std::vector<channel_screen> channels_;
    std::vector<double> values_;
    rate_comparison rates_;
    std::optional<detachment_detector> detachment_;
    std::size_t weight_channel_ = 0;
    bool starts_lot_ = false;
    bool has_clock_jump_ = false;
    bool is_stopped_ = false;
    bool has_left_start_ = false; ///< A level other than a position has been far from its start in this lot.
};

} // namespace boule::inline BOULE_ARCH::detail
