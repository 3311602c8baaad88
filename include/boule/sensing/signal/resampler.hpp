#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/signal/time_grid.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One sample on the even clock.
struct grid_sample {
    std::span<const double> values{}; ///< All finite. A total is given as its increment.
    bool first = false;               ///< Nothing earlier belongs to its history.
    std::size_t unbroken = 0;         ///< Samples since the start or the last long gap, itself included; 0 in a gap.
    bool is_in_gap = false;           ///< It lies in, or ends, an interval of more than max_gap samples without rows.
};

/// Puts stamped rows on an even clock as they arrive, using no later row, and allocating nothing.
///
/// The first row to reach a tick completes it. Further rows before the next tick count towards that one. Ticks that
/// no row reached are interpolated once the row that ends the gap is there. A missing level is held, and a missing
/// amount goes on at its recent rate. After a gap beyond time_grid::get_longest_bridge the history begins again.
class resampler {
public:
    explicit resampler(time_grid grid)
        : grid_(std::move(grid)), tracks_(grid_.channels.size()), values_(grid_.channels.size()) {}

    void reset() {
        std::ranges::fill(tracks_, track{});
        origin_ = time_ = missing;
        tick_ = 0;
        unbroken_ = 0;
        started_ = false;
    }

    /// The time of the tick after the last one.
    [[nodiscard]] double next_time() const { return std::isnan(origin_) ? 0 : origin_ + ((tick_ + 1) * grid_.period); }

    /// Calls emit(grid_sample) for each tick that the row completes, once every channel has been read.
    /// Throws invalid_data, and changes nothing, if the row has another size or its time lies before the last.
    template <std::invocable<const grid_sample&> Emit>
    void push(double time, std::span<const double> row, const Emit& emit) {
        require<invalid_data>(row.size() == tracks_.size(), "the sample has ", row.size(), " channels, not ",
                              tracks_.size());
        require<invalid_data>(std::isfinite(time), "the time is ", time);
        require<invalid_data>(!(time < time_), "the clock goes back from ", time_, " s to ", time, " s");
        const std::size_t ticks = advance_clock(time);
        for (std::size_t j = 0; j < row.size(); ++j) {
            tracks_[j].read(row[j], grid_.channels[j].kind);
        }
        if (ticks == 0) {
            return;
        }
        const bool long_gap = ticks > grid_.max_gap + 1;
        for (std::size_t j = 0; j < row.size(); ++j) {
            tracks_[j].close(ticks, long_gap, grid_.channels[j]);
        }
        if (std::ranges::any_of(tracks_, [](const track& next) { return std::isnan(next.to); })) {
            return;
        }
        const bool broken = long_gap || lost_channel().has_value();
        for (std::size_t k = started_ ? 1 : ticks; k <= ticks; ++k) {
            const double share = static_cast<double>(k) / static_cast<double>(ticks);
            for (std::size_t j = 0; j < row.size(); ++j) {
                values_[j] = k == ticks ? tracks_[j].to : std::lerp(tracks_[j].from, tracks_[j].to, share);
            }
            unbroken_ = broken ? 0 : unbroken_ + 1;
            emit(grid_sample{values_, !std::exchange(started_, true), unbroken_, long_gap});
        }
    }

    [[nodiscard]] bool has_started() const { return started_; }
    /// Of the last tick.
    [[nodiscard]] std::size_t unbroken() const { return unbroken_; }
    [[nodiscard]] std::span<const double> values() const { return values_; }
    [[nodiscard]] const time_grid& grid() const { return grid_; }

    /// The first channel that had no usable reading at the last tick.
    [[nodiscard]] std::optional<std::size_t> held_channel() const {
        return first_channel([&](std::size_t j) { return tracks_[j].age > 0; });
    }

    /// The first channel that has had no reading for more than its max_hold.
    [[nodiscard]] std::optional<std::size_t> lost_channel() const {
        return first_channel([&](std::size_t j) { return tracks_[j].age > grid_.channels[j].max_hold; });
    }

private:
    struct track {
        double pending = missing; ///< Read since the last tick.
        double from = missing;    ///< The ticks now due run from here ...
        double to = missing;      ///< ... to here.
        double total = missing;   ///< A total's last reading.
        double advanced = 0;      ///< Handed out since that reading.
        double rate = missing;    ///< The recent amount a tick.
        double rated_ticks = 0;
        std::size_t age = 0; ///< Ticks since the last reading.

        void read(double value, channel_kind kind) {
            if (std::isfinite(value)) {
                pending = kind == channel_kind::increment && !std::isnan(pending) ? pending + value : value;
            }
        }

        void close(std::size_t ticks, bool long_gap, const log_channel& channel) {
            const double reading = std::exchange(pending, missing);
            const auto count = static_cast<double>(ticks);
            if (channel.kind == channel_kind::level) {
                from = to;
                to = std::isnan(reading) ? to : reading;
            } else if (channel.kind == channel_kind::increment) {
                // Whether the increment that ends a long gap covers all of it cannot be known.
                const bool usable = !std::isnan(reading) && !long_gap;
                from = to = usable ? reading / count : rate;
                learn_rate(usable ? reading : missing, count);
            } else {
                const double gained = reading - total;
                const bool usable = !std::isnan(gained) && age <= channel.max_hold;
                from = to = usable ? (gained - advanced) / count : rate;
                learn_rate(gained, count + static_cast<double>(age));
                advanced = std::isnan(reading) ? advanced + (std::isnan(rate) ? 0 : rate * count) : 0;
                total = std::isnan(reading) ? total : reading;
            }
            age = std::isnan(reading) ? age + ticks : 0;
        }

        /// A mean over about 64 ticks.
        void learn_rate(double amount, double ticks) {
            if (!std::isnan(amount)) {
                rated_ticks = std::max(std::min(rated_ticks + ticks, 64.0), ticks);
                rate = std::isnan(rate) ? amount / ticks : std::lerp(rate, amount / ticks, ticks / rated_ticks);
            }
        }
    };

    /// Returns the number of ticks that the time completes. A stamp may be early by just under half a period.
    std::size_t advance_clock(double time) {
        const double ticks = std::floor(((time - origin_) / grid_.period) + 0.46) - tick_;
        if (!(ticks <= static_cast<double>(grid_.get_longest_bridge()))) {
            reset();
            origin_ = time_ = time;
            return 1;
        }
        time_ = time;
        tick_ += ticks;
        return static_cast<std::size_t>(ticks);
    }

    template <std::predicate<std::size_t> Test>
    [[nodiscard]] std::optional<std::size_t> first_channel(const Test& test) const {
        for (std::size_t j = 0; j < tracks_.size(); ++j) {
            if (test(j)) {
                return j;
            }
        }
        return std::nullopt;
    }

    time_grid grid_;
    std::vector<track> tracks_;
    std::vector<double> values_;
    double origin_ = missing;
    double time_ = missing;
    double tick_ = 0;
    std::size_t unbroken_ = 0;
    bool started_ = false;
};

} // namespace boule::inline BOULE_ARCH
