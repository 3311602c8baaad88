#pragma once

#include <boule/core/error.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/io/lots/on_change.hpp>
#include <boule/io/lots/read_lots.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/table/table.hpp>
#include <boule/table/unit_matching.hpp>
#include <boule/text/units.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The channel's column in the channel's unit. Where both have a unit, stated or as a suffix, and they differ, the
/// values are converted and `notes` says so, or invalid_data is thrown.
[[nodiscard]] inline std::vector<double> channel_values(const table& rows, const log_channel& channel,
                                                        std::vector<diagnostic>& notes) {
    const column expected{.name = channel.name, .unit = channel.unit};
    const column& cells = get_matching_column(rows, expected);
    std::vector<double> values = rows.numbers(cells.name);
    unit_conversion conversion = find_unit_conversion(rows, cells, expected, "the channel", &notes);
    conversion.offset = channel.kind == channel_kind::increment ? 0 : conversion.offset;
    std::ranges::transform(values, values.begin(), conversion);
    return values;
}

/// The lot's clock and channels, with no outputs. An empty `time` is looked for by its usual names.
[[nodiscard]] inline lot to_lot(const lot_table& source, const std::vector<log_channel>& channels,
                                const std::string& time, std::vector<diagnostic>& notes,
                                clock_order order = clock_order::ascending) {
    lot run{.name = source.name, .inputs = matrix(source.rows.rows(), channels.size()), .lines = source.rows.lines};
    if (const std::string clock = time.empty() ? find_clock(source.rows) : time; !clock.empty()) {
        run.times = clock_seconds(source.rows, clock, order);
    }
    for (std::size_t j = 0; j < channels.size(); ++j) {
        std::vector<double> values = channel_values(source.rows, channels[j], notes);
        const bool is_set_point = channels[j].kind == channel_kind::level && channels[j].drives &&
                                  is_logged_on_change(channels[j].name, values, run.times);
        if (is_set_point || channels[j].max_hold == unlimited_hold) {
            hold_readings(values);
        }
        if (is_set_point) {
            notes.push_back(make_diagnostic("Lot ", run.name, ": ", channels[j].name,
                                            " is logged when it changes, so each reading holds until the next."));
        }
        for (std::size_t i = 0; i < values.size(); ++i) {
            run.inputs(i, j) = values[i];
        }
    }
    return run;
}

/// A lot as a table: `time` in seconds if it has a clock, the channels, then the output if it has one. The headings
/// are the bare names.
[[nodiscard]] inline table to_table(const process_log& log, const lot& run) {
    table rows{.source_name = run.name};
    if (!run.times.empty()) {
        rows.add({.name = "time", .values = run.times});
    }
    for (std::size_t j = 0; j < log.channels.size(); ++j) {
        rows.add({.name = log.channels[j].name, .values = run.inputs.column(j).to_vector()});
    }
    if (!run.outputs.empty()) {
        rows.add({.name = log.output.name, .values = run.outputs});
    }
    return rows;
}

} // namespace boule::inline BOULE_ARCH
