#pragma once

#include <boule/crystal/furnace/hot_zone/zone_result.hpp>
#include <boule/report/furnace_figures.hpp>
#include <boule/report/page.hpp>
#include <boule/report/plot.hpp>
#include <boule/text/number_format.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace boule::inline BOULE_ARCH::report {

[[nodiscard]] inline text_rows list_outputs(const furnace::zone_result& solved) {
    text_rows rows{{"output", "value"}};
    for (const setting& output : solved.outputs) {
        rows.push_back({output.name, rounded_text(output.value, output.name == "energy_imbalance" ? 1 : 5)});
    }
    return rows;
}

/// Adds one case that still has its fields: its cross-sections and its outputs.
inline void add_zone_case(page& document, const std::string& name, const furnace::zone_result& solved) {
    document.heading(name);
    add_furnace_fields(document, name, solved.fields);
    document.table(list_outputs(solved));
}

/// The head of a hot zone's page. Where several cases differ in the crystal's length, it plots their outputs against
/// it.
[[nodiscard]] inline page make_hot_zone_page(const std::string& name, std::span<const furnace::zone_result> results,
                                             bool is_series) {
    page document(concat("Simulated hot zone: ", name));
    const auto valid_count = static_cast<std::size_t>(std::ranges::count_if(results, &furnace::zone_result::is_valid));
    document.finding(
        concat(valid_count, " of ", format_count(results.size(), "case"),
               " gave a result. These are simulations; the solver has not been compared with a measured furnace."));
    if (valid_count < 2) {
        return document;
    }
    document.heading(is_series ? "The run" : "All cases");
    for (const auto& [output, label] : {std::pair("deflection", "Deflection (mm; convex is positive)"),
                                        {"v_over_g", "v/G (cm²/(K·min))"},
                                        {"total_power_kw", "Total power (kW)"},
                                        {"max_von_mises_mpa", "Greatest von Mises stress (MPa)"},
                                        {"growing_diameter_mm", "Diameter at the melt (mm)"},
                                        {"melt_depth_mm", "Melt depth (mm)"}}) {
        series dots{.style = mark::dots};
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (const setting* value = results[i].is_valid() ? results[i].outputs.find(output) : nullptr) {
                dots.x.push_back(is_series ? results[i].outputs["crystal_length_mm"] : static_cast<double>(i + 1));
                dots.y.push_back(value->value);
            }
        }
        const series line{.x = dots.x, .y = dots.y, .colour = "#999999", .width = 1};
        if (!dots.x.empty()) {
            document.add(draw({concat(output, is_series ? " over the run" : " of each case"),
                               {is_series ? "Crystal length (mm)" : "Case"},
                               {label},
                               is_series ? std::vector{line, dots} : std::vector{dots},
                               320,
                               200}));
        }
    }
    return document;
}

} // namespace boule::inline BOULE_ARCH::report
