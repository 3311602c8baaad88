#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/fields.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/table/table.hpp>
#include <boule/text/number_format.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// A legacy VTK unstructured grid of quadratic triangles for ParaView, in SI units, with the radius along x and the
/// axis along y. Vacuum is left out. The stress is 0 where it is not computed.
[[nodiscard]] inline std::string to_vtk(const field_solution& fields) {
    constexpr int quadratic_triangle = 22;
    const triangle_mesh& mesh = fields.mesh;
    const std::vector<std::size_t> cells = find_indices(
        mesh.cells.size(), [&](std::size_t cell) { return fields.cell_kinds[cell] != medium_kind::vacuum; });
    const std::vector<std::size_t> nodes =
        find_indices(mesh.nodes.size(), [&](std::size_t node) { return !std::isnan(fields.temperature_k[node]); });
    const auto format = [](double value) { return rounded_text(std::isnan(value) ? 0 : value, 8); };
    std::string text =
        concat("# vtk DataFile Version 3.0\nSimulated furnace\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS ", nodes.size(),
               " double\n");
    for (const std::size_t node : nodes) {
        text += concat(format(mesh.nodes[node].r), " ", format(mesh.nodes[node].z), " 0\n");
    }
    text += concat("CELLS ", cells.size(), " ", (1 + nodes_per_cell) * cells.size(), "\n");
    std::string types;
    std::string parts;
    for (const std::size_t cell : cells) {
        text += concat(nodes_per_cell);
        for (const std::size_t node : mesh.cells[cell]) {
            text += concat(" ", std::ranges::lower_bound(nodes, node) - nodes.begin());
        }
        text += '\n';
        types += concat(quadratic_triangle, "\n");
        parts += concat(fields.cell_media[cell], "\n");
    }
    text += concat("CELL_TYPES ", cells.size(), "\n", types, "POINT_DATA ", nodes.size(), "\n");
    const auto add_scalars = [&](std::string_view name, const std::vector<double>& values) {
        text += concat("SCALARS ", name, " double 1\nLOOKUP_TABLE default\n");
        for (const std::size_t node : nodes) {
            text += format(values.empty() ? missing : values[node]) + '\n';
        }
    };
    add_scalars("temperature_k", fields.temperature_k);
    add_scalars("stream_function_m3_s", fields.stream_m3_s);
    add_scalars("azimuthal_velocity_m_s", fields.azimuthal_m_s);
    add_scalars("von_mises_stress_pa", fields.von_mises_pa);
    text += "VECTORS meridional_velocity_m_s double\n";
    for (const std::size_t node : nodes) {
        text += concat(format(fields.radial_m_s[node]), " ", format(fields.axial_m_s[node]), " 0\n");
    }
    return text + concat("CELL_DATA ", cells.size(), "\nSCALARS part int 1\nLOOKUP_TABLE default\n", parts);
}

/// The interface from the axis to the three-phase line, with its height above that line.
[[nodiscard]] inline table interface_table(const field_solution& fields) {
    table rows{.columns = {{.name = "radius_mm"}, {.name = "height_mm"}}};
    for (const point position : fields.front) {
        rows.columns[0].values.push_back(1000 * position.r);
        rows.columns[1].values.push_back(1000 * (position.z - fields.front.back().z));
    }
    return rows;
}

} // namespace boule::inline BOULE_ARCH::furnace
