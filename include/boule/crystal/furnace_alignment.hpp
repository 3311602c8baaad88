#pragma once

#include <boule/crystal/sensor_data.hpp>
#include <boule/sensing/transfer/log_operations.hpp>
#include <boule/sensing/transfer/source_alignment.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The estimate for `channel`, if it has a delay.
[[nodiscard]] inline const delay_estimate* find_delay(std::span<const delay_estimate> delays, std::size_t channel) {
    const auto found = std::ranges::find(delays, channel, &delay_estimate::channel);
    return found != delays.end() && found->delay ? &*found : nullptr;
}

/// The mean amount per sample of a weight, a length or a speed.
[[nodiscard]] inline double measure_mean_rate(const sensor_data& data, std::size_t channel) {
    const channel_statistics statistics = channel_statistics::measure(data.log, channel);
    return channel == data.roles.length && data.log.grid.channels[channel].kind == channel_kind::level
               ? statistics.mean_step
               : statistics.values.centre;
}

/// A source's lots at the target's period, with its channels matched by role and then by name.
class furnace_alignment {
public:
    /// Borrows `target`. Throws invalid_data if no channel matches.
    furnace_alignment(sensor_data source, const sensor_data& target)
        : source_(std::move(source)), target_(&target), matches_(target.log.grid.channels.size()),
          period_ratio_(get_period_ratio(source_.log.grid, target.log.grid)) {
        source_.log = change_period(std::move(source_.log), target.log.grid);
        const auto is_level = [](const sensor_data& data, std::size_t channel) {
            return data.log.grid.channels.at(channel).kind == channel_kind::level;
        };
        for (const auto& [key, role] : sensor_data::role_members) {
            const std::optional<std::size_t> channel = target.roles.*role;
            const std::optional<std::size_t> source_channel = source_.roles.*role;
            if (channel && source_channel && is_level(target, *channel) == is_level(source_, *source_channel)) {
                matches_[*channel] = source_channel;
            }
        }
        matches_ = match_channels(source_.log.grid, target.log.grid, std::move(matches_));
        require<invalid_data>(list_missing_channels().size() < matches_.size(), "the source ", source_.name,
                              " has none of the inputs ", join(list_missing_channels()));
    }

    /// The names of the target's channels that the source lacks.
    [[nodiscard]] std::vector<std::string> list_missing_channels() const {
        std::vector<std::string> names;
        for (std::size_t j = 0; j < matches_.size(); ++j) {
            if (!matches_[j]) {
                names.push_back(target_->log.grid.channels[j].name);
            }
        }
        return names;
    }

    /// The source with the target's channels, roles and scales. A channel whose two delay intervals do not overlap is
    /// shifted in time to have the target's delay. The delays are the target's, or else the source's.
    [[nodiscard]] sensor_data align(input_scaling rule) const {
        source_alignment alignment = source_alignment::fit(source_.log, target_->log, matches_, rule);
        link_growth_channels(alignment, rule);
        std::vector<delay_estimate> delays = target_->delays;
        for (delay_estimate& found : delays) {
            const std::optional<std::size_t> channel = matches_.at(found.channel);
            const delay_estimate* other = channel ? find_delay(source_.delays, *channel) : nullptr;
            if (other == nullptr) {
                continue;
            }
            const auto convert = [&](std::size_t samples) {
                return static_cast<std::size_t>(std::round(static_cast<double>(samples) / period_ratio_));
            };
            const std::size_t delay = convert(other->best_guess());
            if (!found.delay && 4 * delay < target_->log.usual_length()) {
                found = {found.channel, delay, convert(other->low), convert(other->high), with_neighbours(delay)};
            } else if (found.delay && (convert(other->high) < found.low || convert(other->low) > found.high)) {
                alignment.channels[found.channel].shift =
                    static_cast<double>(delay) - static_cast<double>(found.best_guess());
            }
        }
        return {alignment.apply(source_.log, target_->log), target_->roles, std::move(delays), source_.name};
    }

private:
    /// Rates and the diameter have a true zero, so they get no offset. The factors of the length and the weight keep
    /// the target's ratios of length to speed, and of weight to volume.
    void link_growth_channels(source_alignment& alignment, input_scaling rule) const {
        const growth_roles& roles = target_->roles;
        const std::optional<std::size_t> pull = roles.speed && matches_[*roles.speed] ? roles.speed : roles.length;
        if (!roles.weight || !pull || !matches_[*roles.weight] || !matches_[*pull]) {
            return;
        }
        const auto get_rate_ratio = [&](std::size_t channel) {
            return measure_mean_rate(*target_, channel) / measure_mean_rate(source_, matches_[channel].value_or(0));
        };
        const auto set_factor = [&](std::size_t channel, double factor, double tolerance) {
            constexpr double minutes_per_hour = 60;
            channel_link& link = alignment.channels[channel];
            link.factor = get_scale_factor(factor, rule, tolerance, channel == roles.speed ? minutes_per_hour : 1);
            link.offset = 0;
            if (channel == roles.length && target_->log.grid.channels[channel].kind == channel_kind::level) {
                link.offset = channel_statistics::measure(target_->log, channel).starts.centre -
                              (link.factor * channel_statistics::measure(source_.log, matches_[channel]).starts.centre);
            }
        };
        const scale expected = channel_statistics::measure(target_->log, {}).values;
        const scale actual = channel_statistics::measure(source_.log, {}).values;
        alignment.output = {.factor = get_scale_factor(expected.centre / actual.centre, rule, 3)};

        set_factor(*pull, get_rate_ratio(*pull), 3);
        const double pull_ratio = get_rate_ratio(*pull) / alignment.channels[*pull].factor;
        if (roles.length && roles.length != pull && matches_[*roles.length]) {
            set_factor(*roles.length, get_rate_ratio(*roles.length) / pull_ratio, 1.05);
        }
        const double area_ratio = std::pow(std::hypot(expected.centre, expected.spread) /
                                               (alignment.output.factor * std::hypot(actual.centre, actual.spread)),
                                           2);
        set_factor(*roles.weight, get_rate_ratio(*roles.weight) / (pull_ratio * area_ratio), 1.25);
    }

    sensor_data source_;
    const sensor_data* target_;
    column_indices matches_;
    double period_ratio_;
};

} // namespace boule::inline BOULE_ARCH::detail
