#pragma once

#include <boule/core/error.hpp>
#include <boule/core/scaling.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/signal/lot.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The lots of `other` after those of `log`. Throws invalid_data unless both have the same period and channel count.
[[nodiscard]] inline even_log append_lots(even_log log, const even_log& other) {
    require<invalid_data>(other.grid.period == log.grid.period &&
                              other.grid.channels.size() == log.grid.channels.size(),
                          "the added lots have a period of ", other.grid.period, " s and ", other.grid.channels.size(),
                          " channels; expected ", log.grid.period, " s and ", log.grid.channels.size());
    const std::size_t first_lot = log.stretches.empty() ? 0 : log.stretches.back().lot + 1;
    for (const stretch& segment : other.stretches) {
        log.stretches.emplace_back(segment).lot += first_lot;
    }
    return log;
}

namespace detail {

/// Whether two segments have the same true values, to a ten-thousandth of their standard deviation.
[[nodiscard]] inline bool has_same_outputs(const stretch& first, const stretch& second) {
    if (first.outputs.size() != second.outputs.size()) {
        return false;
    }
    const double tolerance = 1e-4 * scale::of(first.outputs).spread;
    return tolerance > 0 && std::ranges::equal(first.outputs, second.outputs, [=](double a, double b) {
               return std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
           });
}

/// Linear interpolation in `values`, which is constant beyond its ends.
[[nodiscard]] inline double interpolate_at(vector_view values, double position) {
    position = std::clamp(position, 0.0, static_cast<double>(values.size() - 1));
    const auto index = static_cast<std::size_t>(position);
    const double share = position - static_cast<double>(index);
    return share == 0 ? values[index] : values[index] + (share * (values[index + 1] - values[index]));
}

/// `segment` with a sample every `step` of its own.
[[nodiscard]] inline stretch change_step(const stretch& segment, std::span<const log_channel> channels, double step) {
    const std::size_t count = static_cast<std::size_t>(static_cast<double>(segment.outputs.size() - 1) / step) + 1;
    stretch result{segment.lot, matrix(count, channels.size()), std::vector<double>(count), {}};
    for (std::size_t j = 0; j < channels.size(); ++j) {
        std::vector<double> series = segment.values.column(j).to_vector();
        const bool is_level = channels[j].kind == channel_kind::level;
        const double first_increment = series.front() * step;
        for (std::size_t k = 1; k < series.size() && !is_level; ++k) {
            series[k] += series[k - 1];
        }
        for (std::size_t k = 0; k < count; ++k) {
            const double position = static_cast<double>(k) * step;
            result.values(k, j) =
                interpolate_at(series, position) - (is_level ? 0 : interpolate_at(series, position - step));
        }
        result.values(0, j) = is_level ? series.front() : first_increment;
    }
    for (std::size_t k = 0; k < count; ++k) {
        const double position = static_cast<double>(k) * step;
        const auto unbroken = static_cast<double>(segment.unbroken[static_cast<std::size_t>(position)]);
        result.outputs[k] = interpolate_at(segment.outputs, position);
        result.unbroken.push_back(std::min(k + 1, static_cast<std::size_t>(std::ceil(unbroken / step))));
    }
    for (std::size_t k = 0; k < segment.outputs.size(); ++k) { // a sparse true value goes to the nearest sample
        double& output =
            result.outputs[std::min(static_cast<std::size_t>(std::round(static_cast<double>(k) / step)), count - 1)];
        output = std::isnan(output) ? segment.outputs[k] : output;
    }
    return result;
}

} // namespace detail

/// Removes from `log` each lot that has the true values of a lot of `other`, and returns their number. A lot that is
/// in both would be fitted on while it is held out.
inline std::size_t remove_lots_of(even_log& log, const even_log& other) {
    std::vector<std::size_t> repeated_lots;
    for (const stretch& segment : log.stretches) {
        const auto is_repeat = [&](const stretch& next) { return detail::has_same_outputs(segment, next); };
        if (std::ranges::count(repeated_lots, segment.lot) == 0 && std::ranges::any_of(other.stretches, is_repeat)) {
            repeated_lots.push_back(segment.lot);
        }
    }
    std::erase_if(log.stretches,
                  [&](const stretch& segment) { return std::ranges::count(repeated_lots, segment.lot) > 0; });
    return repeated_lots.size();
}

/// The samples of `source` in one sample of `target`: 1 unless both have a clock.
[[nodiscard]] inline double get_period_ratio(const time_grid& source, const time_grid& target) {
    return source.clocked && target.clocked ? target.period / source.period : 1;
}

/// `log` with the period of `grid`. Levels and true values are interpolated, and increments keep their sums. Throws
/// invalid_data unless the two periods are within a factor of 100.
[[nodiscard]] inline even_log change_period(even_log log, const time_grid& grid) {
    const double step = get_period_ratio(log.grid, grid);
    require<invalid_data>(step >= 0.01 && step <= 100, "the lots have a period of ", log.grid.period,
                          " s; it must be within a factor of 100 of ", grid.period, " s");
    for (stretch& segment : log.stretches) {
        if (step != 1) {
            segment = detail::change_step(segment, log.grid.channels, step);
        }
    }
    log.grid.period = grid.period;
    return log;
}

/// A segment of a log on `grid` as the readings that would give it, so that a stepper can run on it.
[[nodiscard]] inline lot to_readings(const stretch& segment, const time_grid& grid) {
    lot run{.inputs = segment.values, .outputs = segment.outputs};
    for (std::size_t j = 0; j < grid.channels.size(); ++j) {
        for (std::size_t k = 1; k < run.inputs.rows() && grid.channels[j].kind == channel_kind::total; ++k) {
            run.inputs(k, j) += run.inputs(k - 1, j);
        }
    }
    return run;
}

} // namespace boule::inline BOULE_ARCH
