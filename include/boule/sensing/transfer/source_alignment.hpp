#pragma once

#include <boule/core/columns.hpp>
#include <boule/core/scaling.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/transfer/log_operations.hpp>
#include <boule/transfer/domains.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How a source's channel becomes a target's: factor * (its value `shift` samples earlier) + offset.
struct channel_link {
    std::optional<std::size_t> source_channel{}; ///< Empty: the source lacks the channel, which then holds `offset`.
    double factor = 1;
    double offset = 0;
    double shift = 0;
};

namespace detail {

/// Statistics of one channel of a log.
struct channel_statistics {
    scale values{};
    scale starts{};       ///< Of the mean of each segment's first 8 values.
    double mean_step = 0; ///< The mean change between two samples.

    /// The output's, if `channel` is empty.
    [[nodiscard]] static channel_statistics measure(const even_log& log, std::optional<std::size_t> channel) {
        std::vector<double> all_values;
        std::vector<double> start_values;
        double change = 0;
        for (const stretch& segment : log.stretches) {
            const std::vector<double> series = channel ? segment.values.column(*channel).to_vector() : segment.outputs;
            all_values.insert(all_values.end(), series.begin(), series.end());
            start_values.push_back(scale::of({series.data(), std::min<std::size_t>(series.size(), 8)}).centre);
            change += series.back() - series.front();
        }
        return {scale::of(all_values), scale::of(start_values),
                change / static_cast<double>(std::max<std::size_t>(all_values.size() - start_values.size(), 1))};
    }
};

/// The conversion between common units that is nearest to `ratio`, if it is within a factor of `tolerance`: a power of
/// ten, 1 included, or `other_factor` or its reciprocal.
[[nodiscard]] inline std::optional<double> find_unit_factor(double ratio, double tolerance, double other_factor) {
    std::optional<double> nearest;
    for (const double factor :
         {std::pow(10.0, std::round(std::log10(std::abs(ratio)))), other_factor, 1 / other_factor}) {
        if (const double distance = std::max(std::abs(ratio) / factor, factor / std::abs(ratio));
            distance <= tolerance) {
            nearest = std::copysign(factor, ratio);
            tolerance = distance;
        }
    }
    return nearest;
}

/// `ratio`, or 1 if that is 0 or not finite. With input_scaling::shared, lots may differ by a factor of `tolerance`, so
/// a ratio that close to a unit conversion is replaced by it; see find_unit_factor.
[[nodiscard]] inline double get_scale_factor(double ratio, input_scaling rule, double tolerance = 1.3,
                                             double other_factor = 1) {
    if (!std::isfinite(ratio) || ratio == 0) {
        return 1;
    }
    return rule == input_scaling::shared ? find_unit_factor(ratio, tolerance, other_factor).value_or(ratio) : ratio;
}

/// Matches the standard deviations, and the values at which lots start if those repeat, or else the means.
[[nodiscard]] inline channel_link link_levels(const channel_statistics& source, const channel_statistics& target,
                                              input_scaling rule, bool may_use_starts) {
    constexpr double fahrenheit_per_kelvin = 1.8;
    channel_link link{
        .factor = get_scale_factor(target.values.spread / source.values.spread, rule, 1.3, fahrenheit_per_kelvin)};
    const bool uses_starts = may_use_starts && source.starts.spread > 0 &&
                             source.starts.spread < 0.5 * source.values.spread &&
                             target.starts.spread < 0.5 * target.values.spread;
    link.offset = uses_starts ? target.starts.centre - (link.factor * source.starts.centre)
                              : target.values.centre - (link.factor * source.values.centre);
    if (rule == input_scaling::shared && link.factor == 1 && std::abs(link.offset) < target.values.spread) {
        link.offset = 0;
    }
    return link;
}

} // namespace detail

/// For each channel of `target`, the channel of `source` with its name. `known_matches`, if not empty, has the matches
/// that the caller knows. If one driving level is then left on each side, those two match.
[[nodiscard]] inline column_indices match_channels(const time_grid& source, const time_grid& target,
                                                   column_indices known_matches = {}) {
    column_indices& matches = known_matches;
    matches.resize(target.channels.size());
    const auto is_free = [&](std::size_t k) { return std::ranges::count(matches, std::optional(k)) == 0; };
    const auto is_level = [](const log_channel& channel) { return channel.kind == channel_kind::level; };
    std::vector<std::size_t> target_drives;
    for (std::size_t j = 0; j < matches.size(); ++j) {
        for (std::size_t k = 0; k < source.channels.size() && !matches[j]; ++k) {
            if (is_free(k) && source.channels[k].name == target.channels[j].name &&
                is_level(source.channels[k]) == is_level(target.channels[j])) {
                matches[j] = k;
            }
        }
        if (!matches[j] && target.channels[j].drives && is_level(target.channels[j])) {
            target_drives.push_back(j);
        }
    }
    std::vector<std::size_t> source_drives;
    for (std::size_t k = 0; k < source.channels.size(); ++k) {
        if (is_free(k) && source.channels[k].drives && is_level(source.channels[k])) {
            source_drives.push_back(k);
        }
    }
    if (target_drives.size() == 1 && source_drives.size() == 1) {
        matches[target_drives[0]] = source_drives[0];
    }
    return matches;
}

/// Turns a source's lots into lots with a target's channels and scales. Both logs must have the same period.
struct source_alignment {
    std::vector<channel_link> channels{}; ///< One for each channel of the target.
    channel_link output{};

    /// `matches` are as match_channels gives them. With input_scaling::shared, a channel is rescaled or offset only
    /// where the two logs differ by more than lots do.
    [[nodiscard]] static source_alignment fit(const even_log& source, const even_log& target,
                                              const column_indices& matches, input_scaling rule) {
        using detail::channel_statistics;
        require(matches.size() == target.grid.channels.size(), "matches.size() is ", matches.size(),
                "; expected the target's channel count ", target.grid.channels.size());
        source_alignment alignment{.output = detail::link_levels(channel_statistics::measure(source, {}),
                                                                 channel_statistics::measure(target, {}), rule, false)};
        for (std::size_t j = 0; j < matches.size(); ++j) {
            const channel_statistics expected = channel_statistics::measure(target, j);
            channel_link& link = alignment.channels.emplace_back(channel_link{.offset = expected.values.centre});
            if (!matches[j]) {
                continue;
            }
            require(*matches[j] < source.grid.channels.size(), "a match is channel ", *matches[j],
                    "; it must be below the source's channel count ", source.grid.channels.size());
            const channel_statistics actual = channel_statistics::measure(source, matches[j]);
            link = target.grid.channels[j].kind == channel_kind::level
                       ? detail::link_levels(actual, expected, rule, true)
                       : channel_link{
                             .factor = detail::get_scale_factor(expected.values.centre / actual.values.centre, rule)};
            link.source_channel = matches[j];
        }
        return alignment;
    }

    /// The lots of `source`, with the grid, output and layout of `target`.
    [[nodiscard]] even_log apply(const even_log& source, const even_log& target) const {
        require<invalid_data>(source.grid.period == target.grid.period, "the source's period is ", source.grid.period,
                              " s; expected the target's ", target.grid.period, " s, as change_period gives it");
        even_log result{.grid = target.grid, .output = target.output, .layout = target.layout};
        for (const stretch& segment : source.stretches) {
            stretch& aligned = result.stretches.emplace_back(
                segment.lot, matrix(segment.outputs.size(), channels.size()), segment.outputs, segment.unbroken);
            for (std::size_t k = 0; k < segment.outputs.size(); ++k) {
                aligned.outputs[k] = (output.factor * segment.outputs[k]) + output.offset;
                for (std::size_t j = 0; j < channels.size(); ++j) {
                    const auto& [channel, factor, offset, shift] = channels[j];
                    const double position = static_cast<double>(k) - shift;
                    aligned.values(k, j) =
                        offset +
                        (channel ? factor * detail::interpolate_at(segment.values.column(*channel), position) : 0);
                }
            }
        }
        return result;
    }
};

/// The lots of `source` with the period, channels and scales of `target`. Rows that gather_rows takes from the result
/// are a source for any TransferStrategy.
[[nodiscard]] inline even_log align_source(even_log source, const even_log& target,
                                           input_scaling rule = input_scaling::shared) {
    source = change_period(std::move(source), target.grid);
    return source_alignment::fit(source, target, match_channels(source.grid, target.grid), rule).apply(source, target);
}

} // namespace boule::inline BOULE_ARCH
