#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The behaviour of one channel in the training lots. Times are in samples.
struct channel_profile {
    value_range range{};                       ///< Of all samples; for a total, of its increments.
    value_range start_range = unbounded_range; ///< The readings with which a lot may start.
    double max_step = missing;                 ///< Between two samples. Missing: estimated during the run.
    double max_run_length = missing;           ///< Of unchanged samples. Missing: estimated during the run.
    double invalid_margin = 5;                 ///< A reading this many widths outside `range` is never used.
    bool is_position = false;                  ///< A level that moves one way, such as the length pulled.
    double min_range_margin = 0.1;             ///< Higher for one or two lots, which understate the range.

    /// The distance beyond a training range that is no extrapolation, in widths: `min_range_margin`, or a quarter of
    /// `max_step`. A set point that moves in large steps has few independent levels in training, and those understate
    /// its range.
    [[nodiscard]] double get_range_margin() const {
        return std::fmax(min_range_margin, max_step / (4 * range.get_width()));
    }

    [[nodiscard]] state save() const {
        state out = state().set("range", range.save()).set("start_range", start_range.save());
        out.set("min_range_margin", min_range_margin);
        return out.set("max_step", max_step).set("max_run_length", max_run_length).set("is_position", is_position);
    }

    [[nodiscard]] static channel_profile load(const state_reader& in) {
        return {.range = value_range::load(in["range"]),
                .start_range = value_range::load(in["start_range"]),
                .max_step = in["max_step"].number(),
                .max_run_length = in["max_run_length"].number(),
                .is_position = in["is_position"].flag(),
                .min_range_margin = in.has("min_range_margin") ? in["min_range_margin"].number() : 0.1};
    }
};

/// An increment or a total that is a result of the process, such as the crystal's weight.
[[nodiscard]] inline bool is_growth_channel(const log_channel& channel) {
    return channel.kind != channel_kind::level && !channel.drives;
}

/// The index of the first growth channel, which is taken as the weight.
[[nodiscard]] inline std::optional<std::size_t> find_weight_channel(const std::vector<log_channel>& channels) {
    const auto found = std::ranges::find_if(channels, is_growth_channel);
    return found == channels.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - channels.begin()));
}

/// True if `value` repeats `previous`, or is a growth rate below 0.2 % of the largest, as a unit 1000 times too large
/// gives. A total is given as its increment.
[[nodiscard]] inline bool is_unchanged(const log_channel& channel, const value_range& range, double value,
                                       double previous) {
    return std::abs(value - previous) <= 1e-9 * range.get_width() ||
           (is_growth_channel(channel) && std::abs(value) < 0.002 * range.get_magnitude());
}

/// True if `speed` is under a tenth of its mean in the training lots.
[[nodiscard]] inline bool is_pull_stopped(const speed_relation& relation, double speed) {
    return std::abs(speed / relation.mean_speed) < 0.1;
}

/// The behaviour of all channels in the training lots.
struct signal_profile {
    std::vector<channel_profile> channels{};
    std::optional<speed_relation> speed{};
    double max_rate_error = 0.1;  ///< The limit on rate_comparison::get_error.
    double lot_length = infinity; ///< The usual number of samples in a lot.
    bool has_usual_start = true;  ///< False if lots start in any state, so that every start is one in mid-run.

    /// The index of the first channel that is a position.
    [[nodiscard]] std::optional<std::size_t> find_position_channel() const {
        const auto found = std::ranges::find_if(channels, &channel_profile::is_position);
        return found == channels.end() ? std::nullopt
                                       : std::optional(static_cast<std::size_t>(found - channels.begin()));
    }

    /// The time constant in samples that is 1 / `divisor` of a lot, within 4 to 4096.
    [[nodiscard]] double get_time_constant(double divisor) const {
        return std::clamp(lot_length / divisor, 4.0, 4096.0);
    }

    [[nodiscard]] state save() const {
        std::vector<state> saved_channels;
        for (const channel_profile& channel : channels) {
            saved_channels.push_back(channel.save());
        }
        state out = state().set("channels", saved_channels).set("max_rate_error", max_rate_error);
        if (speed) {
            state relation = state().set("channel", speed->speed_channel).set("mean", speed->mean_speed);
            if (speed->position_channel) {
                relation.set("position_channel", *speed->position_channel).set("mean_rate", speed->mean_rate);
            }
            out.set("speed", relation);
        }
        return out.set("lot_length", lot_length).set("has_usual_start", has_usual_start);
    }

    [[nodiscard]] static signal_profile load(const state_reader& in) {
        signal_profile profile{.max_rate_error = in["max_rate_error"].number(),
                               .lot_length = in["lot_length"].number(),
                               .has_usual_start = in["has_usual_start"].flag()};
        for (const state_reader& item : in["channels"].items()) {
            profile.channels.push_back(channel_profile::load(item));
        }
        in.check(!profile.channels.empty(), "there are no channels");
        in.check(profile.lot_length >= 1, "lot_length is ", profile.lot_length, "; it must be at least 1");
        if (in.has("speed")) {
            const state_reader relation = in["speed"];
            const std::size_t last_channel = profile.channels.size() - 1;
            profile.speed = {relation["channel"].count(last_channel), relation["mean"].number()};
            if (relation.has("position_channel")) {
                profile.speed->position_channel = relation["position_channel"].count(last_channel);
                profile.speed->mean_rate = relation["mean_rate"].number();
            }
        }
        return profile;
    }
};

/// Compares a position with the integral of its speed.
class rate_comparison {
public:
    /// `time_constant` is in samples.
    rate_comparison(const speed_relation& relation, double time_constant)
        : relation_(relation), time_constant_(time_constant) {}

    /// The position changed by `change` in `tick_count` samples at `speed`.
    void update(double change, double speed, double tick_count) {
        const double difference = (change / relation_.mean_rate) - (tick_count * speed / relation_.mean_speed);
        // The bound lets the error decay within a few time constants after any fault.
        error_ = std::clamp(error_ + ((difference - (tick_count * error_)) / std::max(time_constant_, tick_count)),
                            -1.0, 1.0);
    }

    void reset() { error_ = 0; }

    /// The absolute value of the smoothed difference between the two rates, as a fraction of the mean rate.
    [[nodiscard]] double get_error() const { return std::abs(error_); }

private:
    speed_relation relation_;
    double time_constant_;
    double error_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
