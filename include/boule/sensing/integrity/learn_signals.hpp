#pragma once

#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/integrity/signal_profile.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/signal/fault_removal.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The largest of one figure a segment, or the second largest of four or more, so that one faulty lot sets no limit.
[[nodiscard]] inline double get_robust_maximum(std::vector<double> maxima) {
    if (maxima.size() >= 4) {
        maxima.erase(std::ranges::max_element(maxima));
    }
    return std::ranges::max(maxima);
}

/// Sets all fields but is_position. `start_range` is that of the lots' first samples, without a margin.
[[nodiscard]] inline channel_profile learn_channel_profile(const even_log& log, std::size_t channel) {
    channel_profile profile{.start_range = {}, .max_step = 0};
    for (std::size_t s = 0; s < log.stretches.size(); ++s) {
        const stretch& segment = log.stretches[s];
        if (s == 0 || segment.lot != log.stretches[s - 1].lot) {
            profile.start_range.include(segment.values(0, channel));
        }
        for (std::size_t k = 0; k < segment.outputs.size(); ++k) {
            profile.range.include(segment.values(k, channel));
        }
    }
    std::vector<double> run_lengths;
    for (const stretch& segment : log.stretches) {
        double& max_run_length = run_lengths.emplace_back(0);
        double run_length = 0;
        for (std::size_t k = 1; k < segment.outputs.size(); ++k) {
            const double value = segment.values(k, channel);
            const double previous = segment.values(k - 1, channel);
            const bool is_measured = segment.unbroken[k] > 1;
            run_length = is_measured && is_unchanged(log.grid.channels[channel], profile.range, value, previous)
                             ? run_length + 1
                             : 0;
            max_run_length = std::max(max_run_length, run_length);
            profile.max_step = std::max(profile.max_step, is_measured ? std::abs(value - previous) : 0);
        }
    }
    profile.max_run_length = get_robust_maximum(std::move(run_lengths));
    return profile;
}

/// Calls visit(segment index, change of `position`, `speed`) for each pair of consecutive measured samples.
template <class Visit>
void visit_rates(const even_log& log, std::size_t position, std::size_t speed, const Visit& visit) {
    for (std::size_t s = 0; s < log.stretches.size(); ++s) {
        const stretch& segment = log.stretches[s];
        for (std::size_t k = 1; k < segment.outputs.size(); ++k) {
            if (segment.unbroken[k] > 1) {
                visit(s, segment.values(k, position) - segment.values(k - 1, position), segment.values(k, speed));
            }
        }
    }
}

/// The relation between two channels, with its largest rate_comparison error. That is infinite if a mean is 0.
[[nodiscard]] inline std::pair<speed_relation, double> fit_speed_relation(const even_log& log, std::size_t position,
                                                                          std::size_t speed, double time_constant) {
    speed_relation relation{speed, 0, position, 0};
    double count = 0;
    visit_rates(log, position, speed, [&](std::size_t /*segment*/, double change, double value) {
        ++count;
        relation.mean_rate += (change - relation.mean_rate) / count;
        relation.mean_speed += (value - relation.mean_speed) / count;
    });
    if (relation.mean_rate == 0 || relation.mean_speed == 0) {
        return {relation, infinity};
    }
    std::vector comparisons(log.stretches.size(), rate_comparison(relation, time_constant));
    std::vector<double> max_errors(log.stretches.size());
    visit_rates(log, position, speed, [&](std::size_t segment, double change, double value) {
        comparisons[segment].update(change, value, 1);
        max_errors[segment] = std::max(max_errors[segment], comparisons[segment].get_error());
    });
    return {relation, get_robust_maximum(std::move(max_errors))};
}

/// Takes the pair of `known`, or else the monotonic level and the other level that predicts its rate best. Such a
/// pair must have an error below 0.15, and below a quarter of the speed's relative range, which a constant would give.
inline void learn_speed_relation(const even_log& log, const std::optional<speed_relation>& known,
                                 const std::vector<bool>& monotonic, signal_profile& profile) {
    profile.speed = known;
    double least_error = infinity;
    for (std::size_t position = 0; position < monotonic.size(); ++position) {
        for (std::size_t speed = 0; speed < monotonic.size() && monotonic[position]; ++speed) {
            const bool is_known = known && known->position_channel == position && known->speed_channel == speed;
            if (speed == position || log.grid.channels[speed].kind != channel_kind::level || (known && !is_known)) {
                continue;
            }
            const auto [relation, error] = fit_speed_relation(log, position, speed, profile.get_time_constant(128));
            const double variation = profile.channels[speed].range.get_width() / std::abs(relation.mean_speed);
            if (error < least_error && (is_known || error < std::min(0.15, variation / 4))) {
                least_error = error;
                profile.speed = relation;
            }
        }
    }
    if (profile.speed && least_error == infinity) {
        profile.speed->position_channel.reset();
    } else if (profile.speed && profile.speed->position_channel) {
        profile.max_rate_error = std::max(2 * least_error, 0.02);
        profile.channels[*profile.speed->position_channel].is_position = true;
    }
}

/// Learns the limits of the input checks. `known_speed` is the feature map's relation, if it has one.
[[nodiscard]] inline signal_profile learn_signal_profile(const even_log& log,
                                                         const std::optional<speed_relation>& known_speed) {
    signal_profile profile{.lot_length = static_cast<double>(log.usual_length()), .has_usual_start = false};
    std::vector<bool> monotonic;
    for (std::size_t j = 0; j < log.grid.channels.size(); ++j) {
        lot_series series;
        for (const stretch& segment : log.stretches) {
            series.push_back(segment.values.column(j).to_vector());
        }
        monotonic.push_back(log.grid.channels[j].kind == channel_kind::level && is_monotonic(series));
        profile.channels.push_back(learn_channel_profile(log, j));
        profile.channels[j].is_position = monotonic[j] && !log.grid.channels[j].drives;
    }
    learn_speed_relation(log, known_speed, monotonic, profile);
    for (std::size_t j = 0; j < profile.channels.size(); ++j) {
        channel_profile& channel = profile.channels[j];
        value_range& start = channel.start_range;
        if (log.grid.channels[j].kind != channel_kind::level || start.get_width() > channel.range.get_width() / 2) {
            start = unbounded_range;
            continue;
        }
        const double margin =
            std::max(start.get_width(), (channel.is_position ? 0.03 : 0.1) * channel.range.get_width());
        start = {start.low - margin, start.high + margin};
        profile.has_usual_start = true;
    }
    return profile;
}

} // namespace boule::inline BOULE_ARCH::detail
