#pragma once

#include <boule/devices/config/catalogue.hpp>
#include <boule/devices/followed_csv.hpp>
#include <boule/devices/json_lines.hpp>
#include <boule/devices/paced.hpp>
#include <boule/devices/replay.hpp>
#include <boule/devices/virtual_furnace.hpp>
#include <boule/io/lots/read_lots.hpp>
#include <boule/io/read_table.hpp>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

template <SensorAdapter Recording>
[[nodiscard]] any_adapter kept_to_pace(Recording recording, const device_context& context) {
    return context.pacing ? any_adapter(paced(std::move(recording), *context.pacing))
                          : any_adapter(std::move(recording));
}

/// The fields that the section lists, or else the model's inputs and phase. A field without a unit is in the model's.
[[nodiscard]] inline row_options configured_rows(config_section& section, const device_context& context,
                                                 std::string_view usual_time) {
    const auto field_of = [&](config_section& item) {
        const std::string name = item.text("name");
        const auto input = std::ranges::find(context.inputs, name, &log_channel::name);
        return source_field{{name, item.text("unit", input == context.inputs.end() ? "" : input->unit)},
                            item.text("key", "")};
    };
    row_options rows{section.list("fields", field_of), section.text("time", usual_time), context.period,
                     context.layout.phase};
    if (rows.fields.empty()) {
        for (const log_channel& input : context.inputs) {
            rows.fields.push_back({{input.name, input.unit}});
        }
        if (rows.phase && std::ranges::count(context.inputs, rows.phase->column, &log_channel::name) == 0) {
            rows.fields.push_back({{rows.phase->column}});
        }
    }
    return rows;
}

[[nodiscard]] inline any_adapter configured_replay(config_section& section, const device_context& context) {
    const std::string path = (context.folder / section.text("path")).string();
    row_options rows = configured_rows(section, context, context.layout.time_column);
    const table whole = read_log(path, section.has("time") ? rows.time : "",
                                 [&](const std::string& file) { return read_table(file, context.format); });
    const std::string& key = context.layout.lot_column;
    const std::vector<lot_table> lots = split_lots(whole, lot_name_of(path), whole.find(key) != nullptr ? key : "");
    const std::string name = section.text("lot", lots.front().name);
    require<invalid_data>(lots.size() == 1 || section.has("lot"), path, " holds ", lots.size(), " lots; name one with ",
                          option_ref{"replay::lot"}, " (\"lot\" in a configuration)");
    const auto chosen = std::ranges::find(lots, name, &lot_table::name);
    require<invalid_data>(chosen != lots.end(), path, " has no lot called ", name);
    if (section.has("time")) {
        rows.time = whole.at(rows.time).name;
    }
    if (!section.has("fields") && rows.fields.size() > context.inputs.size() &&
        whole.find(rows.phase->column) == nullptr) {
        rows.fields.pop_back(); // a lot need not tell the phase
    }
    return kept_to_pace(replay(chosen->rows, rows), context);
}

} // namespace detail

/// The devices that need no further library: replay, follow, json-lines and virtual-furnace.
inline void add_file_devices(device_catalogue& catalogue) {
    catalogue["replay"] = detail::configured_replay;
    catalogue["follow"] = [](config_section& section, const device_context& context) -> any_adapter {
        // Among other devices, rows are timed on arrival, and old ones would pass for new.
        return followed_csv(
            context.folder / section.text("path"),
            {detail::configured_rows(section, context, context.layout.time_column), context.format, context.alone});
    };
    catalogue["json-lines"] = [](config_section& section, const device_context& context) -> any_adapter {
        return json_lines(detail::configured_rows(section, context, context.alone ? "time" : ""));
    };
    catalogue["virtual-furnace"] = [](config_section& section, const device_context& context) {
        const auto seed = section.value<std::uint64_t>("seed", 0);
        return detail::kept_to_pace(virtual_furnace(section.options(tail_options{.period_s = context.period}), seed),
                                    context);
    };
}

} // namespace boule::inline BOULE_ARCH
