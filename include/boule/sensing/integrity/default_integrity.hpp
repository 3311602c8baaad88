#pragma once

#include <boule/core/settings.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/soft_sensor.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string_view>

namespace boule::inline BOULE_ARCH::detail {

/// The checks that need no training, for a sensor without a learned monitor, as in a file of version 1. The limits
/// come from the record's ranges and summary, and from the run itself. `memory` is the feature map's.
[[nodiscard]] inline integrity_model
make_default_integrity(const sensor_record& record, const std::optional<speed_relation>& speed, std::size_t memory) {
    const auto get_figure = [&](std::string_view name) {
        const setting* figure = record.training.details.find(name);
        return figure == nullptr ? missing : figure->value;
    };
    integrity_model model{.signals = {.speed = speed},
                          .errors = {.scaled_errors = record.errors},
                          .output_range = {speed ? 0 : -infinity, infinity}, // a mass balance gives a diameter
                          .output_spread = get_figure("mean_rmse"),
                          .beats_mean = !(get_figure("held_out_rmse") >= get_figure("mean_rmse"))};
    const auto memory_length = static_cast<double>(memory);
    const double rows_per_lot = get_figure("usable_rows") / static_cast<double>(record.errors.units());
    model.signals.lot_length =
        std::max(std::isfinite(rows_per_lot) ? rows_per_lot : 8192, std::max(memory_length, 1.0));

    for (std::size_t j = 0; j < record.ranges.size(); ++j) {
        const log_channel& channel = record.grid.channels[j];
        const value_range& range = record.ranges[j];
        channel_profile& profile = model.signals.channels.emplace_back(
            channel_profile{.range = range,
                            .invalid_margin = record.layout.phase ? 100.0 : 5.0, // the ranges are of one phase only
                            .is_position = channel.kind == channel_kind::level && !channel.drives});
        if (profile.is_position && speed && speed->mean_rate < 0) {
            profile.start_range.low = range.high - (0.05 * range.get_width());
        } else if (profile.is_position) {
            profile.start_range.high = range.low + (0.05 * range.get_width());
        }
    }
    // A filter chain retains exp(-4), under 2 %, of its start after its memory.
    for (int k = 0; k <= 8; ++k) {
        model.cold_start_error.knots.push_back(memory_length * k / 8);
        model.cold_start_error.values.push_back(
            k == 8 ? 0 : std::fmin(model.output_spread / 2 * std::exp(-k / 2.0), 1e100));
    }
    return model;
}

/// The sensor's learned monitor, or else the default one.
template <Model M, FeatureMap Features>
[[nodiscard]] integrity_model get_integrity_model(const soft_sensor<M, Features>& sensor) {
    const sensor_record& record = sensor.record();
    return record.integrity
               ? *record.integrity
               : make_default_integrity(record, find_speed_relation(sensor.features(), record.grid), sensor.memory());
}

} // namespace boule::inline BOULE_ARCH::detail
