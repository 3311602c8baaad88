#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/sensing/signal/fault_removal.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/signal/resampler.hpp>
#include <boule/sensing/signal/time_grid.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Samples on the even clock that share one history: a lot, or its part between very long gaps.
struct stretch {
    std::size_t lot = 0;
    matrix values{};
    std::vector<double> outputs{};
    std::vector<std::size_t> unbroken{}; ///< As in grid_sample.

    /// Whether the sample has a true value, and `history` earlier samples with no long gap among them.
    [[nodiscard]] bool usable(std::size_t sample, std::size_t history) const {
        return !std::isnan(outputs[sample]) && unbroken[sample] > history;
    }
};

/// A log on its even clock: what delay estimators and sensors learn from.
struct even_log {
    time_grid grid{};
    log_channel output{};
    log_layout layout{};
    std::vector<stretch> stretches{};
    std::vector<std::string> notes{}; ///< What was removed as a fault, resampled or bridged.

    [[nodiscard]] std::size_t usable_samples(std::size_t history) const {
        std::size_t count = 0;
        for (const stretch& part : stretches) {
            for (std::size_t k = 0; k < part.outputs.size(); ++k) {
                count += part.usable(k, history) ? 1 : 0;
            }
        }
        return count;
    }

    /// The number of lots that have a true value.
    [[nodiscard]] std::size_t count_measured_lots() const {
        std::size_t count = 0;
        const stretch* last_counted = nullptr;
        for (const stretch& part : stretches) {
            if ((last_counted == nullptr || last_counted->lot != part.lot) &&
                std::ranges::any_of(part.outputs, [](double value) { return !std::isnan(value); })) {
                last_counted = &part;
                ++count;
            }
        }
        return count;
    }

    /// The length of the stretch that holds the median sample.
    [[nodiscard]] std::size_t usual_length() const {
        std::vector<std::size_t> lengths;
        std::size_t total = 0;
        for (const stretch& part : stretches) {
            total += lengths.emplace_back(part.outputs.size());
        }
        std::ranges::sort(lengths);
        std::size_t passed = 0;
        const auto at = std::ranges::find_if(lengths, [&](std::size_t size) { return 2 * (passed += size) >= total; });
        return at == lengths.end() ? 0 : *at;
    }
};

/// The time of a row: its stamp, or the next tick where the lot or the grid has no clock.
[[nodiscard]] inline double time_of(const lot& run, std::size_t row, const time_grid& grid) {
    return run.times.empty() || !grid.clocked ? static_cast<double>(row) * grid.period : run.times[row];
}

/// Sentences on the lot's gaps and missing readings. Empty for a clean lot.
[[nodiscard]] inline std::vector<std::string> describe_gaps(const lot& run, const time_grid& grid) {
    std::size_t short_gaps = 0;
    std::size_t long_gaps = 0;
    double longest = 0;
    for (std::size_t i = 1; i < run.inputs.rows(); ++i) {
        const double interval = time_of(run, i, grid) - time_of(run, i - 1, grid);
        const double absent = std::round(interval / grid.period) - 1;
        (absent > static_cast<double>(grid.max_gap) ? long_gaps : short_gaps) += absent > 0 ? 1 : 0;
        longest = std::max(longest, interval);
    }
    std::vector<std::string> notes;
    if (long_gaps > 0) {
        notes.push_back(concat("Lot ", run.name, " has ", long_gaps, " long gap(s), of up to ", std::round(longest),
                               " s; rows after one have no estimate until the history has refilled."));
    }
    if (short_gaps > 0) {
        notes.push_back(
            concat("Lot ", run.name, ": ", short_gaps, " gap(s) of at most ", grid.max_gap, " samples were bridged."));
    }
    for (std::size_t j = 0; j < grid.channels.size(); ++j) {
        std::size_t absent = 0;
        for (std::size_t i = 0; i < run.inputs.rows(); ++i) {
            absent += std::isnan(run.inputs(i, j)) ? 1 : 0;
        }
        if (absent > 0) {
            notes.push_back(concat("Lot ", run.name, ": ", grid.channels[j].name, " has no reading in ", absent,
                                   " row(s); it is bridged for up to ", grid.channels[j].max_hold, " samples."));
        }
    }
    return notes;
}

/// Removes faults as remove_faults does, and puts each lot on an even clock. A tick's true value is the first among
/// the rows from it up to the next tick.
template <class = void>
[[nodiscard]] even_log resample(const process_log& log, grid_options options = {}) {
    even_log even{.grid = time_grid::of(log, options), .output = log.output, .layout = log.layout};
    const process_log screened = remove_faults(log, even.grid.period, even.notes);
    resampler clock(even.grid);
    for (std::size_t index = 0; index < log.lots.size(); ++index) {
        const lot& run = screened.lots[index];
        const auto keep = [&](const grid_sample& sample) {
            stretch& part = sample.first ? even.stretches.emplace_back(stretch{.lot = index}) : even.stretches.back();
            part.values.append_row(sample.values);
            part.outputs.push_back(missing);
            part.unbroken.push_back(sample.unbroken);
        };
        clock.reset();
        for (std::size_t i = 0; i < run.inputs.rows(); ++i) {
            clock.push(time_of(run, i, even.grid), run.inputs.row(i), keep);
            if (!run.outputs.empty() && clock.unbroken() > 0 && std::isnan(even.stretches.back().outputs.back())) {
                even.stretches.back().outputs.back() = run.outputs[i];
            }
        }
        const std::vector<std::string> notes = describe_gaps(log.lots[index], even.grid);
        even.notes.insert(even.notes.end(), notes.begin(), notes.end());
    }
    return even;
}

} // namespace boule::inline BOULE_ARCH
