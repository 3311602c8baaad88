#pragma once

#include <boule/sensing/integrity/error_profile.hpp>
#include <boule/sensing/integrity/input_screen.hpp>
#include <boule/sensing/signal/resampler.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The latest interval of the history whose samples were not measured. Times are in samples.
struct history_gap {
    double duration = 0;
    double age = infinity; ///< 0 while it lasts.

    /// `min_duration` accounts for the samples before a fault was detected.
    void advance(bool is_in_gap, double min_duration = 0) {
        if (!is_in_gap) {
            ++age;
            return;
        }
        duration = std::max((duration * get_share()) + 1, min_duration); // an earlier gap counts by its share
        age = 0;
    }

    /// Its share of the time since it began.
    [[nodiscard]] double get_share() const { return duration > 0 ? duration / (duration + age) : 0; }

    /// The RMS error that it adds to the estimate: its share of the error of a history that began at its end.
    [[nodiscard]] double get_error(const piecewise_linear& cold_start_error) const {
        return duration > 0 ? get_share() * cold_start_error(age) : 0;
    }
};

/// Records which part of the features' history was measured.
struct history_tracker {
    double sample_count = 0;
    bool is_cold_start = false;            ///< The history began in mid-run.
    history_gap rows{};                    ///< No row arrived.
    history_gap pull_hold{};               ///< The pull had stopped, and the samples were left out.
    history_gap delayed_step{};            ///< A real jump of a level was rejected until it was confirmed.
    std::vector<history_gap> failures{};   ///< For each channel: it had failed.
    std::vector<history_gap> excursions{}; ///< For each channel: it had jumped out of its range.

    explicit history_tracker(std::size_t channel_count) : failures(channel_count), excursions(channel_count) {}

    void advance(const grid_sample& sample, const input_screen& inputs) {
        if (sample.first) {
            is_cold_start = sample_count > 0 || !inputs.is_at_usual_start();
            sample_count = 0;
            rows = {};
            pull_hold = {};
            delayed_step = {};
            std::ranges::fill(failures, history_gap{});
            std::ranges::fill(excursions, history_gap{});
        }
        ++sample_count;
        rows.advance(sample.is_in_gap);
        pull_hold.advance(false);
        double step_delay = 0;
        for (std::size_t j = 0; j < failures.size(); ++j) {
            const channel_screen& channel = inputs.get_channel(j);
            const double hold_duration = channel.get_wrong_hold_duration();
            failures[j].advance(channel.has_failed() || hold_duration > 0,
                                std::max(channel.get_failure_duration(), hold_duration));
            excursions[j].advance(channel.is_in_excursion());
            step_delay = std::max(step_delay, channel.get_step_delay());
        }
        delayed_step.advance(step_delay > 0, step_delay);
    }

    /// The RMS error that a cold start, missing rows and a delayed step add to the estimate.
    [[nodiscard]] double get_error(const piecewise_linear& cold_start_error) const {
        return std::max({is_cold_start ? cold_start_error(sample_count) : 0, rows.get_error(cold_start_error),
                         delayed_step.get_error(cold_start_error)});
    }
};

} // namespace boule::inline BOULE_ARCH::detail
