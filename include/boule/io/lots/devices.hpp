#pragma once

#include <boule/core/error.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/table/log_columns.hpp>
#include <boule/table/merge_by_time.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Joins one table a device into one with a row for each time at which any device wrote. A reading stands only at its
/// own time, and is missing elsewhere, so nothing is seen early; text carries on until it changes. A name that
/// several devices use gets its file's name in front, as in `pyrometer.Temperature`. `time` may be empty.
[[nodiscard]] inline table join_devices(const std::vector<table>& devices, std::string_view time, std::string origin) {
    require<invalid_data>(!devices.empty(), origin, ": there are no tables in it");
    const auto clock_of = [time](const table& device) -> const column& {
        const std::string name = time.empty() ? find_clock(device) : std::string(time);
        require<invalid_data>(!name.empty(), device.source_name,
                              ": it has no time column to be joined on; name it with ",
                              option_ref{"lot_columns::time"});
        return device.at(name);
    };
    const column& leader = clock_of(devices.front());
    std::vector<table> parts;
    for (const table& device : devices) {
        const column& clock = clock_of(device);
        require<invalid_data>(clock.kind == leader.kind, device.source_name, " and ", devices.front().source_name,
                              " cannot be joined: one has dates and the other plain numbers as its time");
        table& part = parts.emplace_back();
        part.columns.push_back({.name = leader.name, .unit = "s", .values = clock_seconds(device, clock.name)});
        const std::string stem = std::filesystem::path(device.source_name).stem().string();
        for (const column& from : device.columns) {
            if (!tells_time(from) && &from != &clock && !is_clock_part(from)) {
                const auto use_count =
                    std::ranges::count_if(devices, [&](const table& other) { return other.find(from.name); });
                column& copy = part.columns.emplace_back(from);
                copy.name = use_count > 1 ? concat(stem, ".", from.name) : from.name;
                copy.heading.clear();
            }
        }
    }
    return merge_by_time(parts, std::move(origin));
}

} // namespace boule::inline BOULE_ARCH
