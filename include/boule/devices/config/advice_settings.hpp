#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/target_cone.hpp>
#include <boule/devices/config/config_section.hpp>
#include <boule/devices/runtime/live_options.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace boule::inline BOULE_ARCH {

/// The section `advice` of a configuration. The target is the cone or the table, whichever is set.
struct advice_settings {
    live_advice_options options{}; ///< Of its target, only `is_relative` is set, for a table.
    std::optional<cone_options> cone{};
    std::filesystem::path target_path{}; ///< A table of the output against the position.
};

namespace detail {

[[nodiscard]] inline cone_options read_cone_options(config_section& section) {
    require(section.has("start_diameter"), "start_diameter is required");
    const auto cone = section.options<cone_options>();
    std::ignore = make_target_cone(cone); // validates it
    return cone;
}

[[nodiscard]] inline advice_settings read_advice_settings(config_section& section,
                                                          const std::filesystem::path& base_directory) {
    advice_settings result{.cone = section.section("cone", read_cone_options)};
    if (section.has("target")) {
        require(!result.cone, "cone and target are both set; expected one of them");
        result.target_path = base_directory / section.text("target");
    }
    require(!result.cone || !section.has("relative"), "relative applies to a target table; a cone has start_length");
    result.options.target.is_relative = section.value("relative", true);
    advisor_options& advisor = result.options.advisor;
    advisor.position = section.text("position", "");
    advisor.move_cost = section.value("move_cost", advisor.move_cost, above(0));
    advisor.inputs = section.list("inputs", [&](config_section& item) {
        const auto get_limit = [&](std::string_view key, bounds limits) {
            return item.value(key, std::optional<double>(), limits);
        };
        advised_input input{.name = item.text("name"),
                            .low = get_limit("low", {}),
                            .high = get_limit("high", {}),
                            .max_rate = get_limit("max_rate", above(0)),
                            .max_offset = get_limit("max_offset", at_least(0))};
        if (item.has("set_point")) {
            result.options.set_point_channels[input.name] = item.text("set_point");
        }
        return input;
    });
    return result;
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
