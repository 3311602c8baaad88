#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/hot_zone/cell_sizes.hpp>
#include <boule/crystal/furnace/hot_zone/zone_layout.hpp>
#include <boule/crystal/furnace/mesh/generate_mesh.hpp>
#include <boule/crystal/furnace/mesh/overlay.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

/// Throws invalid_option for a space that no part fills, and where a part that moves during a run meets a solid.
inline void check_face(const zone_layout& layout, const segment_graph::face& face) {
    const std::string location = format_position(face.location);
    require(!face.areas.empty(), "the space around ", location,
            " is enclosed by parts but belongs to none; fill it with a part of vacuum or gas");
    std::size_t fixed = no_index;
    std::size_t lifted = no_index;
    std::size_t last = no_index;
    for (const std::size_t index : face.areas) {
        if (index < layout.user_part_count) {
            (layout.parts[index].is_lifted ? lifted : fixed) = index;
            last = index;
        }
    }
    const auto is_solid = [&](std::size_t index) {
        return index != no_index && !is_transparent(layout.parts[index].filling.kind);
    };
    if (is_solid(lifted) && is_solid(fixed)) {
        fail<invalid_option>("lifted by ", format_mm(layout.growth->lift_m), " mm, part ", layout.parts[lifted].name,
                             " overlaps part ", layout.parts[fixed].name, " at ", location);
    }
    if (face.areas.back() >= layout.user_part_count) {
        const std::string& name = layout.parts[face.areas.back()].name;
        require(last != no_index, "the ", name, " reaches ", location,
                ", outside all parts; it must lie in vacuum or gas");
        require(!is_solid(last), "the ", name, " overlaps part ", layout.parts[last].name, " at ", location,
                face.areas.back() == layout.get_melt_index()
                    ? "; if that is a liner, the growth's crucible must name it"
                    : "");
    }
}

struct zone_mesh {
    region_mesh cells;
    cell_sizes sizes;
    std::vector<std::size_t> hidden_parts{}; ///< Those that later parts cover entirely.
};

[[nodiscard]] inline zone_mesh mesh_zone(const zone_layout& layout, std::size_t refinement) {
    const overlay drawn = overlay_outlines(layout.outlines, layout.region_indices,
                                           layout.growth ? make_growth_guides(*layout.growth, refinement)
                                                         : std::vector<std::vector<point>>());
    std::vector<bool> is_visible(layout.parts.size());
    for (const segment_graph::face& face : drawn.faces) {
        check_face(layout, face);
        is_visible[face.areas.back()] = true;
    }
    std::vector<std::size_t> hidden_parts;
    for (std::size_t index = 0; index < layout.user_part_count; ++index) {
        require(is_visible[index] || !layout.parts[index].is_heater, "later parts cover all of the heater, part ",
                layout.parts[index].name, "; a later part replaces an earlier one");
        if (!is_visible[index]) {
            hidden_parts.push_back(index);
        }
    }
    cell_sizes sizes(layout, drawn, refinement);
    region_mesh cells = generate_mesh(drawn.visible, sizes);
    return {std::move(cells), std::move(sizes), std::move(hidden_parts)};
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
