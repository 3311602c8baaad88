#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/target_cone.hpp>
#include <boule/devices/config/configuration.hpp>
#include <boule/io/lots/read_plan.hpp>
#include <boule/sensing/control/control_setup.hpp>
#include <boule/sensing/soft_sensor.hpp>

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// `plan.live`, completed with the planned set points and the advice's target for the sensor with `record`.
/// read_table(path) returns a table, and `notes` tells of unit conversions. Throws invalid_data for a table that cannot
/// be used, and invalid_option for settings that contradict each other or the sensor.
template <std::invocable<const std::string&> ReadTable>
[[nodiscard]] live_options resolve_live_options(const run_plan& plan, const sensor_record& record,
                                                const ReadTable& read_table, std::vector<diagnostic>& notes) {
    live_options options = plan.live;
    if (!plan.plan_path.empty()) {
        require(options.ahead.has_value(), option_ref{"live_options::plan"}, " needs ",
                option_ref{"live_options::ahead"});
        options.plan = read_plan(read_table(plan.plan_path.string()), record.grid, record.layout.time_column, notes);
    }
    if (!plan.advice) {
        return options;
    }
    const advice_settings& requested = *plan.advice;
    live_advice_options& advice = options.advice.emplace(requested.options);
    std::ignore = record.get_dynamics(); // throws for a sensor without them
    const std::optional<std::size_t> position = detail::resolve_position(record, advice.advisor.position).channel;
    if (requested.cone) {
        require(position.has_value(),
                "a cone needs a length among the sensor's channels; name it as the advice's "
                "position, or give a table against time as ",
                option_ref{"advice_settings::target"});
        advice.target = make_target_cone(*requested.cone);
    } else {
        require(!requested.target_path.empty(), "advice needs ", option_ref{"advice_settings::cone"}, " or ",
                option_ref{"advice_settings::target"});
        advice.target =
            read_target(read_table(requested.target_path.string()),
                        position ? record.grid.channels[*position] : log_channel{.name = "time", .unit = "s"},
                        record.output, advice.target.is_relative, notes);
    }
    return options;
}

} // namespace boule::inline BOULE_ARCH
