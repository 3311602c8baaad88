#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/signal/value_range.hpp>
#include <boule/stats/fault_code.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

// Screens training lots. No limit has been learned yet, so each is a multiple of the range between the 5th and the
// 95th percentile of all lots, which a fault barely moves.

namespace boule::inline BOULE_ARCH {

namespace detail {

/// One column's values in each lot.
using lot_series = std::vector<std::vector<double>>;

/// Consecutive rows of one lot that have a fault.
struct faulty_rows {
    std::size_t lot_index = 0;
    std::size_t first_row = 0;
    std::size_t row_count = 0;
    double value = 0; ///< The first reading, or the size of a step.
    bool is_step = false;
};

[[nodiscard]] inline std::vector<double> collect_readings(const lot_series& series) {
    std::vector<double> readings;
    for (const std::vector<double>& values : series) {
        readings.insert(readings.end(), values.begin(), values.end());
    }
    std::erase_if(readings, [](double value) { return std::isnan(value); });
    return readings;
}

/// The 5th to the 95th percentile; unbounded for fewer than 40 readings.
[[nodiscard]] inline value_range get_central_range(const std::vector<double>& readings) {
    return readings.size() < 40 ? unbounded_range
                                : value_range{get_quantile(readings, 0.05), get_quantile(readings, 0.95)};
}

/// True if at least 90 % of the changes over a 32nd of a lot have one sign.
[[nodiscard]] inline bool is_monotonic(const lot_series& series) {
    double rise_count = 0;
    double fall_count = 0;
    for (const std::vector<double>& values : series) {
        const std::vector<double> readings = collect_readings({values});
        const std::size_t stride = (readings.size() / 32) + 1;
        for (std::size_t i = stride; i < readings.size(); i += stride) {
            rise_count += readings[i] > readings[i - stride] ? 1 : 0;
            fall_count += readings[i] < readings[i - stride] ? 1 : 0;
        }
    }
    return rise_count + fall_count >= 8 && std::max(rise_count, fall_count) >= 0.9 * (rise_count + fall_count);
}

/// Finds the runs of readings beyond `margin` widths of the central range that are a fault code, last at most 3
/// readings, or are constant in a noisy channel. With `keeps_recurrent`, runs that most lots have, or more than 5 a
/// lot, belong to the process unless they are fault codes.
[[nodiscard]] inline std::vector<faulty_rows> find_outliers(const lot_series& series, double margin,
                                                            bool keeps_recurrent) {
    const std::vector<double> readings = collect_readings(series);
    const value_range central = get_central_range(readings);
    std::size_t repeat_count = 0;
    for (std::size_t i = 1; i < readings.size(); ++i) {
        repeat_count += readings[i] == readings[i - 1] ? 1 : 0;
    }
    const auto is_outlier = [&](double value) {
        return std::abs(value) >= 1e30 || (central.get_excess(value) > margin * central.get_width() &&
                                           !std::isnan(value) && (central.get_width() > 0 || is_fault_code(value)));
    };
    std::vector<faulty_rows> runs;
    std::size_t affected_lot_count = 0;
    for (std::size_t lot_index = 0; lot_index < series.size(); ++lot_index) {
        const std::vector<double>& values = series[lot_index];
        const std::size_t previous_run_count = runs.size();
        for (std::size_t first = 0, last = 0; first < values.size(); first = std::max(last, first + 1)) {
            bool is_constant = true;
            for (last = first; last < values.size() && is_outlier(values[last]); ++last) {
                is_constant = is_constant && values[last] == values[first];
            }
            // A real excursion passes through intermediate values.
            const bool is_abrupt = first == 0 || !(central.get_excess(values[first - 1]) > central.get_width());
            if (last > first &&
                (std::abs(values[first]) >= 1e30 || (is_constant && is_fault_code(values[first])) ||
                 (is_abrupt && (last - first <= 3 || (is_constant && 2 * repeat_count < readings.size()))))) {
                runs.push_back({lot_index, first, last - first, values[first]});
            }
        }
        affected_lot_count += runs.size() > previous_run_count ? 1 : 0;
    }
    if (keeps_recurrent &&
        (runs.size() > 5 * series.size() || (affected_lot_count >= 3 && 2 * affected_lot_count > series.size()))) {
        std::erase_if(runs, [](const faulty_rows& run) { return !is_fault_code(run.value); });
    }
    return runs;
}

/// Each reading's change from the previous one, per row or per `period` of the lot's clock, whichever is smaller.
struct reading_step {
    std::size_t row = 0;
    double change = 0;
    double tick_count = 1;
};

[[nodiscard]] inline std::vector<reading_step> list_steps(const std::vector<double>& values, const lot& run,
                                                          double period) {
    std::vector<reading_step> steps;
    for (std::size_t i = 0, previous = 0; i < values.size(); ++i) {
        if (std::isnan(values[i])) {
            continue;
        }
        if (i > 0 && !std::isnan(values[previous])) {
            const double elapsed =
                run.times.empty() ? static_cast<double>(i - previous) : (run.times[i] - run.times[previous]) / period;
            steps.push_back({i, values[i] - values[previous], std::max(elapsed, 1.0)});
        }
        previous = i;
    }
    return steps;
}

/// Removes the steps of a running total or a position that exceed 5 times its usual change: later readings are
/// shifted, or, if a second step cancels the first, the readings between the two are removed.
inline void remove_steps(lot_series& series, const process_log& log, double period, std::vector<faulty_rows>& faults) {
    std::vector<std::vector<reading_step>> steps;
    std::vector<double> rates;
    for (std::size_t lot_index = 0; lot_index < series.size(); ++lot_index) {
        for (const reading_step& step :
             steps.emplace_back(list_steps(series[lot_index], log.lots[lot_index], period))) {
            rates.push_back(step.change / step.tick_count);
        }
    }
    const double limit = 5 * get_central_range(rates).get_magnitude();
    for (std::size_t lot_index = 0; lot_index < series.size() && limit > 0; ++lot_index) {
        std::vector<double>& values = series[lot_index];
        double offset = 0;
        double rate = 0;
        double rate_count = 0;
        for (std::size_t s = 0; s < steps[lot_index].size(); ++s) {
            const reading_step& step = steps[lot_index][s];
            if (std::abs(step.change) <= limit * step.tick_count) {
                rate = std::lerp(rate, step.change / step.tick_count, 1 / std::min(++rate_count, 16.0));
                values[step.row] += offset;
                continue;
            }
            std::size_t next = s + 1; // the first step after a run of equal readings
            while (next < steps[lot_index].size() && steps[lot_index][next].change == 0) {
                ++next;
            }
            if (next < steps[lot_index].size() &&
                std::abs(step.change + steps[lot_index][next].change) <
                    std::min(limit * static_cast<double>(next - s + 1), std::abs(step.change) / 2)) {
                const std::size_t end_row = steps[lot_index][next].row;
                faults.push_back({lot_index, step.row, end_row - step.row, values[step.row]});
                std::fill_n(&values[step.row], end_row - step.row, missing);
                values[end_row] += offset;
                s = next;
            } else {
                faults.push_back({lot_index, step.row, 1, step.change, true});
                offset += (rate * step.tick_count) - step.change;
                values[step.row] += offset;
            }
        }
    }
}

/// Repairs one column, and adds a note for each fault.
inline void remove_column_faults(lot_series& series, const process_log& log, const log_channel& channel, double period,
                                 std::vector<std::string>& notes) {
    const bool is_growth = channel.kind == channel_kind::increment && !channel.drives;
    std::vector<faulty_rows> faults = find_outliers(series, is_growth ? 4 : 10, !is_growth);
    for (const faulty_rows& fault : faults) {
        std::fill_n(&series[fault.lot_index][fault.first_row], fault.row_count, missing);
    }
    if (channel.kind == channel_kind::total ||
        (channel.kind == channel_kind::level && !channel.drives && is_monotonic(series))) {
        remove_steps(series, log, period, faults);
    }
    for (const faulty_rows& fault : faults) {
        const lot& run = log.lots[fault.lot_index];
        const std::string location =
            concat("Lot ", run.name, ", ", run.describe_row(fault.first_row), ": ", channel.name);
        notes.push_back(fault.is_step ? concat(location, " steps by ", static_cast<float>(fault.value),
                                               ", as at a tare or a new zero; the step is removed.")
                                      : concat(location, " is ", fault.value, ", far from its other readings; ",
                                               fault.row_count, " reading(s) are treated as missing."));
    }
}

} // namespace detail

/// Returns the log without fault codes, isolated spikes, tares and changes of a position's zero. `period` is the
/// time between samples in seconds. `notes` gains a sentence for each fault, with its lot and line.
[[nodiscard]] inline process_log remove_faults(process_log log, double period, std::vector<std::string>& notes) {
    detail::lot_series series(log.lots.size());
    for (std::size_t j = 0; j < log.channels.size(); ++j) {
        std::ranges::transform(log.lots, series.begin(),
                               [j](const lot& run) { return run.inputs.column(j).to_vector(); });
        detail::remove_column_faults(series, log, log.channels[j], period, notes);
        for (std::size_t lot_index = 0; lot_index < series.size(); ++lot_index) {
            for (std::size_t i = 0; i < series[lot_index].size(); ++i) {
                log.lots[lot_index].inputs(i, j) = series[lot_index][i];
            }
        }
    }
    std::ranges::transform(log.lots, series.begin(), &lot::outputs);
    detail::remove_column_faults(series, log, {.name = log.output.name}, period, notes);
    for (std::size_t lot_index = 0; lot_index < series.size(); ++lot_index) {
        log.lots[lot_index].outputs = std::move(series[lot_index]);
    }
    return log;
}

} // namespace boule::inline BOULE_ARCH
