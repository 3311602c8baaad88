#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/result.hpp>
#include <boule/report/furnace_figures.hpp>
#include <boule/report/page.hpp>
#include <boule/report/plot.hpp>
#include <boule/text/number_format.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

namespace detail {

[[nodiscard]] inline std::string interface_in_words(const furnace::case_summary& summary) {
    return concat("the interface is ", summary.deflection_mm > 0 ? "convex" : "concave", " by ",
                  rounded_text(std::abs(summary.deflection_mm), 3), " mm, v/G on the axis is ",
                  rounded_text(summary.v_over_g_cm2_k_min, 3), " cm²/(K·min), and the heaters need ",
                  rounded_text(summary.inputs.total_power_kw(), 3), " kW.");
}

} // namespace detail

/// Adds one grown case: its fields and its inputs.
inline void add_furnace_case(page& document, const std::string& name, const furnace::case_result& solved) {
    require<invalid_data>(solved.summary.grown(), name, " has not grown: ", solved.summary.reason);
    document.finding(concat(name, ": ", detail::interface_in_words(solved.summary))).heading(name);
    add_furnace_fields(document, name, solved.fields);
    text_rows inputs{{"Input", "Value", "Input", "Value", "Input", "Value"}};
    for (std::size_t k = 0; k < furnace::input_count; ++k) {
        inputs.resize(std::max(inputs.size(), (k % 5) + 2));
        inputs[(k % 5) + 1].insert(inputs[(k % 5) + 1].end(), {std::string(furnace::input_columns[k]),
                                                               rounded_text(solved.summary.inputs.row()[k])});
    }
    document.table(inputs);
}

/// The head of a campaign's page: how many cases grew and, for several, their two outputs against each other.
[[nodiscard]] inline page furnace_page(std::span<const furnace::case_record> grown, std::size_t failed,
                                       const std::string& material) {
    page document(concat("Simulated Czochralski furnace: ", material));
    document.finding(concat(format_count(grown.size(), "case"), " grew a crystal",
                            failed == 0 ? "" : concat(" and ", failed, " did not"),
                            ". These are simulations; the model has not been compared with a measured furnace."));
    if (grown.size() > 1) {
        series dots{.style = mark::dots};
        for (const furnace::case_record& next : grown) {
            dots.x.push_back(next.summary.deflection_mm);
            dots.y.push_back(next.summary.v_over_g_cm2_k_min);
        }
        document.heading("All cases")
            .add(draw({.title = "Outputs of each case",
                       .x = {"Deflection (mm; convex is positive)"},
                       .y = {"v/G (cm²/(K·min))"},
                       .layers = {dots}}));
    }
    return document;
}

} // namespace boule::inline BOULE_ARCH::report
