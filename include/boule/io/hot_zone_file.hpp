#pragma once

#include <boule/crystal/furnace/hot_zone/load_hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/save_hot_zone.hpp>
#include <boule/io/json.hpp>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// Throws invalid_state, naming the file and the field. A `material_name` replaces that of the file's growth.
[[nodiscard]] inline hot_zone read_hot_zone(const std::filesystem::path& path, std::string_view material_name = {}) {
    const state tree = read_json(path);
    try {
        hot_zone zone = load_hot_zone(state_reader(tree, nullptr, "hot zone"), material_name);
        require(zone.growth || material_name.empty(), "the hot zone has no growth, so it takes no material");
        return zone;
    } catch (const invalid_state& problem) {
        fail<invalid_state>(path.string(), ": ", problem);
    }
}

/// The text of a file to edit: a line for each parameter, material and part.
[[nodiscard]] inline std::string format_hot_zone(const hot_zone& zone) {
    const state tree = save_hot_zone(zone);
    std::vector<std::string> sections;
    for (std::size_t k = 0; k < tree.keys().size(); ++k) {
        const state& section = tree.items()[k];
        const bool is_record = section.holds() == state::shape::record;
        std::vector<std::string> lines;
        for (const state& item : section.items()) {
            lines.push_back(
                concat("    ", is_record ? to_json(section.keys()[lines.size()]) + ": " : "", to_json(item)));
        }
        sections.push_back(concat(
            "  ", to_json(tree.keys()[k]), ": ",
            lines.empty() ? to_json(section)
                          : concat(is_record ? "{\n" : "[\n", join(lines, ",\n"), is_record ? "\n  }" : "\n  ]")));
    }
    return concat("{\n", join(sections, ",\n"), "\n}\n");
}

} // namespace boule::inline BOULE_ARCH::furnace
