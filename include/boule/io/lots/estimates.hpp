#pragma once

#include <boule/core/concepts.hpp>
#include <boule/io/lots/channels.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/io/lots/read_lots.hpp>
#include <boule/io/lots/read_plan.hpp>
#include <boule/sensing/stepper.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct estimate_options {
    lot_columns columns{};            ///< An empty one is the sensor's, or else is looked for by its usual names.
    std::optional<double> coverage{}; ///< Adds the interval's ends, as `y_low` and `y_high`.
    /// Adds the forecast so many seconds after each row as `y_ahead`, with its interval as `y_ahead_low` and
    /// `y_ahead_high`. That has the `coverage`, or 0.9.
    std::optional<double> ahead{};
    /// Planned set points for the forecast, as read_plan reads them. With the log's column of lots, each lot has its
    /// own.
    std::optional<table> plan{};
};

namespace detail {

/// A sentence for each new lot, and for each cause and channel with its first line and its number of rows.
[[nodiscard]] inline std::vector<std::string> describe_faults(const lot& run,
                                                              const std::vector<sensor_estimate>& estimates,
                                                              const std::vector<log_channel>& channels) {
    std::vector<std::string> notes;
    std::vector<bool> is_described(channels.size() * names_of(estimate_cause{}).size());
    for (std::size_t i = 0; i < estimates.size(); ++i) {
        const sensor_estimate& first = estimates[i];
        if (first.starts_lot) {
            notes.push_back(
                concat("Lot ", run.name, ", ", run.describe_row(i), ": a new lot starts, with a new history."));
        }
        const std::size_t key = (static_cast<std::size_t>(first.cause) * channels.size()) + first.channel;
        // describe_gaps reports missing readings.
        if (first.cause != estimate_cause::none && first.cause != estimate_cause::missing_reading &&
            !is_described[key]) {
            is_described[key] = true;
            const auto row_count = std::ranges::count_if(estimates, [&](const sensor_estimate& other) {
                return other.cause == first.cause && other.channel == first.channel;
            });
            notes.push_back(concat("Lot ", run.name, ", from ", run.describe_row(i), ": ", name_of(first.cause),
                                   first.has_channel() ? concat(" (", channels[first.channel].name, ")") : "", " in ",
                                   format_count(static_cast<std::size_t>(row_count), "row"), "."));
        }
    }
    return notes;
}

/// The plan of the lot `source`, whose rows are `run`. `clock` is the log's.
[[nodiscard]] inline input_plan select_plan(const table& rows, const lot_table& source, const lot& run,
                                            const time_grid& grid, const std::string& clock,
                                            std::vector<diagnostic>& notes) {
    table selected = rows;
    if (!source.lot_column.empty() && rows.find(source.lot_column) != nullptr) {
        std::vector<lot_table> plans = split_lots(rows, {}, source.lot_column);
        const auto found = std::ranges::find(plans, source.name, &lot_table::name);
        if (found == plans.end()) {
            notes.push_back(make_diagnostic(rows.source_name, " has no plan for lot ", source.name, "."));
            return {};
        }
        selected = std::move(found->rows);
        std::erase_if(selected.columns, [&](const column& cells) { return cells.name == source.lot_column; });
    }
    input_plan plan = read_plan(selected, grid, clock, notes);
    const double first_time = time_of(run, 0, grid);
    const double last_time = time_of(run, run.inputs.rows() - 1, grid);
    const value_range times = plan.get_time_range();
    // A plan on another clock would be ignored in silence.
    const double distance = std::max(times.low - last_time, first_time - times.high);
    require<invalid_data>(distance <= std::max(last_time - first_time, 86400.0), rows.source_name, ": the plan lies ",
                          distance, " s away from lot ", source.name, "; its times must be on the log's clock");
    return plan;
}

} // namespace detail

/// A row for each row of a log: its lot and time if it has them, the estimate, any forecast, its status, and the
/// channel and cause of a status other than good. Each lot begins with an empty history. The log's column of true
/// values, if there is one, is never read. `notes` of the result tell of faults, gaps and conversions.
template <Model M, FeatureMap Features>
[[nodiscard]] table estimate_table(const soft_sensor<M, Features>& sensor, const table& log,
                                   const estimate_options& options = {}) {
    require(!options.coverage || !std::isnan(sensor.half_width(*options.coverage)),
            "this sensor was fitted with folds = 0, so it has no intervals");
    require(!options.plan || options.ahead, option_ref{"estimate_options::plan"}, " needs ",
            option_ref{"estimate_options::ahead"});
    if (options.ahead) {
        sensor.check_horizon(*options.ahead);
    }
    const auto choose_column = [&](const std::string& requested, const std::string& stored) {
        return requested.empty() && !stored.empty() && log.find(stored) != nullptr ? stored : requested;
    };
    const std::string time = choose_column(options.columns.time, sensor.layout().time_column);
    const std::string clock = time.empty() ? find_clock(log) : time;
    const std::vector<lot_table> lots =
        split_lots(log, lot_name_of(log.source_name), choose_column(options.columns.lot, sensor.layout().lot_column));

    table result{.source_name = log.source_name};
    if (clock.empty() && !sensor.layout().time_column.empty()) {
        result.notes.push_back(make_diagnostic(log.source_name, " has no clock, so its rows are taken to lie ",
                                               sensor.period(), " s apart."));
    }
    const log_channel& output = sensor.output();
    column values{.name = output.name, .values = std::vector<double>(log.rows())};
    column lows{.name = output.name + "_low", .values = values.values};
    column highs{.name = output.name + "_high", .values = values.values};
    std::vector<column> forecasts;
    for (const char* suffix : {"_ahead", "_ahead_low", "_ahead_high"}) {
        if (options.ahead) {
            forecasts.push_back({.name = output.name + suffix, .values = values.values});
        }
    }
    column statuses{.name = "status", .kind = column_kind::text, .texts = std::vector<std::string>(log.rows())};
    column channels{.name = "channel", .kind = column_kind::text, .texts = statuses.texts};
    column causes{.name = "cause", .kind = column_kind::text, .texts = statuses.texts};
    for (const lot_table& source : lots) {
        const lot run = to_lot(source, sensor.channels(), clock, result.notes, clock_order::any);
        const input_plan plan =
            options.plan ? detail::select_plan(*options.plan, source, run, sensor.grid(), clock, result.notes)
                         : input_plan{};
        std::vector<sensor_estimate> estimates;
        replay_lot(sensor, run, options.coverage.value_or(0.9), [&](sensor_stepper<M, Features>& stepper) {
            if (const std::size_t row = source.places[estimates.size()]; options.ahead) {
                const sensor_forecast forecast = stepper.compute_forecast(*options.ahead, plan);
                forecasts[0].values[row] = forecast.value;
                forecasts[1].values[row] = forecast.low;
                forecasts[2].values[row] = forecast.high;
            }
            estimates.push_back(stepper.get_estimate());
        });
        for (std::size_t i = 0; i < estimates.size(); ++i) {
            const std::size_t row = source.places[i];
            values.values[row] = estimates[i].value;
            lows.values[row] = estimates[i].low;
            highs.values[row] = estimates[i].high;
            statuses.texts[row] = name_of(estimates[i].status);
            channels.texts[row] = estimates[i].has_channel() ? sensor.channels()[estimates[i].channel].name : "";
            causes.texts[row] = estimates[i].cause == estimate_cause::none ? "" : name_of(estimates[i].cause);
        }
        const std::vector<std::string> faults = detail::describe_faults(run, estimates, sensor.channels());
        result.notes.insert(result.notes.end(), faults.begin(), faults.end());
        const std::vector<std::string> gaps = describe_gaps(run, sensor.grid());
        result.notes.insert(result.notes.end(), gaps.begin(), gaps.end());
    }
    if (std::ranges::all_of(values.values, [](double value) { return std::isnan(value); })) {
        result.notes.push_back(make_diagnostic(
            "No row has the ", sensor.warm_up(), " samples of history, ", sensor.period(),
            " s apart, that an estimate needs. A clock that is not in seconds must state its unit, as in t (min)."));
    }
    for (const std::string& name : {lots.front().lot_column, clock}) {
        if (!name.empty()) {
            result.add(log.at(name));
        }
    }
    result.add(std::move(values));
    if (options.coverage) {
        result.add(std::move(lows)).add(std::move(highs));
    }
    for (column& cells : forecasts) {
        result.add(std::move(cells));
    }
    for (column* texts : {&statuses, &channels, &causes}) {
        texts->name = result.find(texts->name) == nullptr ? texts->name : concat(output.name, "_", texts->name);
        result.add(std::move(*texts));
    }
    return result;
}

} // namespace boule::inline BOULE_ARCH
