#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct grid_options {
    std::optional<double> period{};  ///< Seconds between samples. The default is the fastest channel's pace.
    std::optional<double> max_gap{}; ///< Longest bridged gap, in seconds. The default is 60, within 5 to 30 samples.

    void fields(auto& field) {
        field("period", period, above(0));
        field("max_gap", max_gap, at_least(0));
    }
};

namespace detail {

/// The lower middle value, or 0 of none.
[[nodiscard]] inline double median(std::vector<double> values) { return get_quantile(std::move(values), 0.5); }

/// The mean of the intervals near the median, which jitter and gaps leave alone. 0 if there are none.
[[nodiscard]] inline double usual_interval(const std::vector<double>& intervals) {
    const double middle = median(intervals);
    double excess = 0;
    double count = 0;
    for (const double interval : intervals) {
        if (std::abs(interval - middle) < 0.5 * middle) {
            excess += interval - middle;
            ++count;
        }
    }
    return middle + (excess / std::max(count, 1.0));
}

/// The usual time between a channel's readings, over the lots that have a clock. 0 if there are none.
[[nodiscard]] inline double pace_of(const process_log& log, std::size_t channel) {
    std::vector<double> intervals;
    for (const lot& run : log.lots) {
        double previous = missing;
        for (std::size_t i = 0; i < run.times.size(); ++i) {
            if (!std::isnan(run.inputs(i, channel))) {
                if (run.times[i] > previous) {
                    intervals.push_back(run.times[i] - previous);
                }
                previous = run.times[i];
            }
        }
    }
    return usual_interval(intervals);
}

/// A logger is set to a round period: 1.9999 s stands for 2 s.
[[nodiscard]] inline double round_period(double interval) {
    const double digits = std::pow(10.0, 1 - std::floor(std::log10(interval)));
    const double rounded = std::round(interval * digits) / digits;
    return std::abs(rounded - interval) < 1e-4 * interval ? rounded : interval;
}

} // namespace detail

/// The even clock on which a sensor works, and its channels.
struct time_grid {
    std::vector<log_channel> channels{};
    double period = 1;       ///< In seconds.
    bool clocked = true;     ///< False if the lots had neither time stamps nor a period: then a row is a sample.
    std::size_t max_gap = 5; ///< Absent samples in a row that are bridged without a break in the estimates.

    /// True for an instrument that was slower than the samples, and is held between its readings by design.
    [[nodiscard]] bool is_slow(std::size_t channel) const { return channels[channel].max_hold > max_gap; }

    /// The longest gap, in samples, across which the history continues. After a longer one it begins again, since
    /// interpolated samples would outweigh the measured ones.
    [[nodiscard]] std::size_t get_longest_bridge() const {
        return std::max(std::min<std::size_t>(16 * max_gap, 4096), max_gap + 1);
    }

    /// Checks the lots, and measures what the options leave open.
    [[nodiscard]] static time_grid of(const process_log& log, grid_options options = {}) {
        options = validated(options);
        require<invalid_data>(!log.lots.empty() && !log.channels.empty(), "the log has ", log.lots.size(), " lots and ",
                              log.channels.size(), " inputs; at least 1 of each is needed");
        for (const lot& run : log.lots) {
            check_lot(run, log.channels);
        }
        std::vector<double> paces;
        double usual = 0;
        for (std::size_t j = 0; j < log.channels.size(); ++j) {
            const double pace = paces.emplace_back(detail::pace_of(log, j));
            usual = usual == 0 || (pace > 0 && pace < usual) ? pace : usual;
        }
        time_grid grid{.channels = log.channels, .clocked = usual > 0 || options.period.has_value()};
        grid.period = options.period.value_or(usual > 0 ? detail::round_period(usual) : 1);
        require(usual <= 100 * grid.period, "period is ", grid.period, " s, but the rows lie ", usual,
                " s apart; it must be at least a hundredth of that");

        const auto samples = [&](double seconds) {
            return static_cast<std::size_t>(std::min(std::round(seconds / grid.period), 1e6));
        };
        const std::size_t automatic = grid.clocked ? std::clamp<std::size_t>(samples(60), 5, 30) : 5;
        grid.max_gap = options.max_gap ? samples(*options.max_gap) : std::max(automatic, samples(3 * usual));
        for (std::size_t j = 0; j < grid.channels.size(); ++j) {
            if (grid.channels[j].max_hold == 0) { // a slow instrument may miss two of its own readings
                grid.channels[j].max_hold = std::max(grid.max_gap, samples(3 * paces[j]));
            }
        }
        return grid;
    }

    [[nodiscard]] state save() const {
        std::vector<state> saved;
        for (const log_channel& next : channels) {
            saved.push_back(next.save());
        }
        return state().set("channels", saved).set("period", period).set("clocked", clocked).set("max_gap", max_gap);
    }

    [[nodiscard]] static time_grid load(const state_reader& in) {
        time_grid grid{{}, in["period"].number(), in["clocked"].flag(), in["max_gap"].count()};
        for (const state_reader& item : in["channels"].items()) {
            grid.channels.push_back(log_channel::load(item));
        }
        in.check(grid.period > 0 && std::isfinite(grid.period), "the period is ", grid.period);
        in.check(!grid.channels.empty(), "there are no channels");
        return grid;
    }
};

} // namespace boule::inline BOULE_ARCH
