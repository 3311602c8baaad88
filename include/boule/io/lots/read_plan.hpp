#pragma once

#include <boule/core/error.hpp>
#include <boule/io/lots/channels.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/sensing/control/target_profile.hpp>
#include <boule/sensing/forecast/input_plan.hpp>
#include <boule/sensing/signal/time_grid.hpp>
#include <boule/table/table.hpp>
#include <boule/table/unit_matching.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The planned set points in `rows`: a clock and a column for each planned channel of `grid`, in its unit or in a
/// stated one. An empty cell keeps the value before it. The clock is the column `time`, or if that is empty or absent
/// is looked for by its usual names; a sensor without a clock counts rows. `notes` tells of converted and unused
/// columns. Throws invalid_data if there is no clock or no set point, or if the clock goes back.
[[nodiscard]] inline input_plan read_plan(const table& rows, const time_grid& grid, const std::string& time,
                                          std::vector<diagnostic>& notes) {
    const std::string clock = !time.empty() && rows.find(time) != nullptr ? time : find_clock(rows);
    require<invalid_data>(!clock.empty() || !grid.clocked, rows.source_name,
                          ": the plan has no clock; it needs a column of times like the log's");
    const std::vector<double> times = grid.clocked ? clock_seconds(rows, clock) : std::vector<double>();
    input_plan plan;
    std::vector<std::string> names;
    std::vector<std::string> unused = rows.names();
    std::erase(unused, clock);
    for (std::size_t j = 0; j < grid.channels.size(); ++j) {
        const log_channel& channel = grid.channels[j];
        if (!channel.drives || channel.kind == channel_kind::total) {
            continue;
        }
        names.push_back(channel.name);
        const column* cells = find_matching_column(rows, {.name = channel.name, .unit = channel.unit});
        if (cells == nullptr) {
            continue;
        }
        std::erase(unused, cells->name);
        const std::vector<double> values = channel_values(rows, channel, notes);
        for (std::size_t i = 0; i < values.size(); ++i) {
            require<invalid_data>(!std::isinf(values[i]), rows.format_location(i, cells->name),
                                  ": the value is infinite");
            if (!std::isnan(values[i])) {
                plan.add_set_point(j, grid.clocked ? times[i] : static_cast<double>(i) * grid.period, values[i]);
            }
        }
    }
    require<invalid_data>(plan.get_channel_count() > 0, rows.source_name,
                          ": the plan has no set point; it needs a column for one of ", join(names));
    if (!unused.empty()) {
        notes.push_back(make_diagnostic(rows.source_name, ": only ", join(names),
                                        " can be planned; not used: ", join(unused), "."));
    }
    return plan;
}

/// The target in `rows`, which has a column for each of the channels `position` and `output`, in its unit or in a
/// stated one. `is_relative` is as in target_profile, and `notes` tells of conversions. Throws invalid_data for an
/// absent column, and invalid_option for an invalid target.
[[nodiscard]] inline target_profile read_target(const table& rows, const log_channel& position,
                                                const log_channel& output, bool is_relative,
                                                std::vector<diagnostic>& notes) {
    target_profile target{channel_values(rows, position, notes), channel_values(rows, output, notes), is_relative};
    target.validate();
    return target;
}

} // namespace boule::inline BOULE_ARCH
