#pragma once

#include <boule/sensing/estimate.hpp>
#include <boule/sensing/integrity/input_screen.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/signal/resampler.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>

namespace boule::inline BOULE_ARCH::detail {

// The checks of an estimate that keep no state.

[[nodiscard]] inline sensor_estimate make_status(estimate_status status, estimate_cause cause,
                                                 std::size_t channel = 0) {
    return {.status = status, .channel = channel, .cause = cause};
}

/// The speed is taken to be at fault if it is outside its range, and otherwise the position.
[[nodiscard]] inline std::optional<sensor_estimate> check_rates(const integrity_model& model,
                                                                std::span<const value_range> ranges,
                                                                const input_screen& inputs, const resampler& clock) {
    const std::optional<speed_relation>& relation = model.signals.speed;
    if (!relation || !relation->position_channel || inputs.get_rate_error() <= model.signals.max_rate_error) {
        return std::nullopt;
    }
    const std::size_t speed = relation->speed_channel;
    const bool is_speed_suspect =
        inputs.get_channel(speed).is_in_excursion() || !ranges[speed].admits(clock.values()[speed]);
    return make_status(estimate_status::degraded, estimate_cause::rate_mismatch,
                       is_speed_suspect ? speed : *relation->position_channel);
}

/// A feature outside its range matters only if it can change the estimate `value`. The learned slopes estimate
/// that change, since a second prediction would double the step's cost. Names a channel of the feature with most
/// effect.
[[nodiscard]] inline std::optional<sensor_estimate> check_features(const integrity_model& model,
                                                                   std::span<const double> features, double value) {
    double total_effect = 0;
    double max_effect = 0;
    std::size_t channel = 0;
    for (std::size_t f = 0; f < model.features.size(); ++f) {
        const auto& [range, channels, slope] = model.features[f];
        if (!range.admits(features[f], 0.5) && !channels.empty()) {
            const double effect = slope * range.get_excess(features[f]);
            total_effect += effect;
            channel = effect > max_effect ? channels.front() : channel;
            max_effect = std::max(max_effect, effect);
        }
    }
    if (total_effect > 0 && total_effect > model.get_tolerance(value) / 2) {
        return make_status(estimate_status::outside_range, estimate_cause::feature_range, channel);
    }
    return std::nullopt;
}

[[nodiscard]] inline std::optional<sensor_estimate> check_estimate(const integrity_model& model, double value) {
    if (model.output_range.get_excess(value) > 0) {
        return make_status(estimate_status::outside_range, estimate_cause::estimate_range);
    }
    return model.beats_mean ? std::nullopt
                            : std::optional(make_status(estimate_status::degraded, estimate_cause::no_skill));
}

/// The faults of this row that were corrected.
[[nodiscard]] inline sensor_estimate check_corrections(const input_screen& inputs, const resampler& clock) {
    for (std::size_t j = 0; j < clock.values().size(); ++j) {
        if (const channel_screen& channel = inputs.get_channel(j); channel.is_rejected()) {
            return make_status(channel.get_cause() == estimate_cause::step ? estimate_status::held
                                                                           : estimate_status::outside_range,
                               channel.get_cause(), j);
        }
    }
    if (inputs.has_clock_jump()) {
        return make_status(estimate_status::degraded, estimate_cause::clock_jump);
    }
    const std::optional<std::size_t> held = clock.held_channel();
    return held ? make_status(estimate_status::held, estimate_cause::missing_reading, *held)
                : make_status(estimate_status::good, estimate_cause::none);
}

} // namespace boule::inline BOULE_ARCH::detail
