#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/crystal/materials.hpp>
#include <boule/design/importance.hpp>
#include <boule/report/charts.hpp>
#include <boule/report/page.hpp>
#include <boule/workflow/shift.hpp>
#include <boule/workflow/task.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

// The parts that the pages of a study and of a fit share.

namespace boule::inline BOULE_ARCH::report {

/// Of many bars, the thirty longest.
[[nodiscard]] inline std::vector<bar> longest_bars(std::vector<bar> bars) {
    std::ranges::stable_sort(bars, std::greater{},
                             [](const bar& next) { return std::isnan(next.value) ? -infinity : next.value; });
    bars.resize(std::min<std::size_t>(bars.size(), 30));
    return bars;
}

[[nodiscard]] inline std::string finding(const table_shift& shift) {
    const discrepancy& total = shift.measured.total;
    const std::string figures =
        concat(" (MMD ", rounded_text(total.mmd, 3), ", p ", rounded_text(total.p_value, 2), ")");
    if (!(total.p_value <= 0.05)) {
        return concat("The inputs of ", shift.target, " are not shown to differ from those of ", shift.source, figures,
                      ".");
    }
    const auto& features = shift.measured.features;
    const auto largest =
        std::ranges::max_element(features, {}, [](const feature_shift& next) { return std::fmax(next.mmd, -1); });
    return concat("The inputs of ", shift.target, " differ from those of ", shift.source, figures, ", most of all in ",
                  shift.features[static_cast<std::size_t>(largest - features.begin())].name, ".");
}

inline void add_shift(page& document, const table_shift& shift) {
    std::vector<bar> bars;
    for (std::size_t j = 0; j < shift.features.size(); ++j) {
        bars.push_back({shift.features[j].name, shift.measured.features[j].mmd});
    }
    document.heading(concat("How ", shift.target, " differs from ", shift.source));
    document.add(
        bar_chart("MMD by input", "Squared maximum mean discrepancy (no unit)", longest_bars(bars)),
        "About 0 where an input is spread alike in both tables. A small p says that the difference is not chance.");
    document.table(shift.rows());
}

/// Each material's properties as multiples of the first's.
[[nodiscard]] inline figure materials_plot(std::span<const crystal_material> materials) {
    using property = std::pair<const char*, double crystal_material::*>;
    constexpr std::array<property, 8> properties{{{"melting point", &crystal_material::melting_point_k},
                                                  {"latent heat", &crystal_material::latent_heat_j_kg},
                                                  {"melt density", &crystal_material::melt_density_kg_m3},
                                                  {"solid conductivity", &crystal_material::solid_conductivity_w_m_k},
                                                  {"melt conductivity", &crystal_material::melt_conductivity_w_m_k},
                                                  {"melt heat capacity", &crystal_material::melt_heat_capacity_j_kg_k},
                                                  {"melt viscosity", &crystal_material::melt_viscosity_pa_s},
                                                  {"solid emissivity", &crystal_material::solid_emissivity}}};
    require(materials.size() >= 2, "comparing needs at least 2 materials");
    std::vector<bar> bars;
    for (const auto& [name, field] : properties) {
        for (std::size_t m = 1; m < materials.size(); ++m) {
            bars.push_back({concat(name, " of ", materials[m].name), materials[m].*field / materials[0].*field, m - 1});
        }
    }
    return bar_chart("Material properties", concat("Multiple of the value for ", materials[0].name), bars);
}

/// An empty page that shows no directory of the task's tables.
[[nodiscard]] inline page make_page(std::string title, const task& work) {
    page document(std::move(title));
    for (const auto* tables : {&work.sources(), &work.targets()}) {
        for (const domain_rows& rows : *tables) {
            document.hide_directory(
                rows.name.substr(0, rows.name.ends_with(']') ? rows.name.rfind(" [") : std::string::npos));
        }
    }
    return document;
}

/// The shift from each source, the materials where they are known, and the columns.
inline void add_tables(page& document, const task& work, const fit_context& context) {
    const auto too_short = [](const domain_rows& rows) { return rows.inputs.rows() < 2; };
    if (std::ranges::none_of(work.sources(), too_short) && std::ranges::none_of(work.targets(), too_short)) {
        for (const table_shift& shift : measure_shift(work, {}, context)) {
            add_shift(document, shift);
        }
    }
    const std::vector<crystal_material> built_in = materials::built_in();
    std::vector<crystal_material> used_materials;
    for (const auto* tables : {&work.sources(), &work.targets()}) {
        for (const domain_rows& rows : *tables) {
            const auto material = std::ranges::find(built_in, rows.material, &crystal_material::name);
            if (material != built_in.end() &&
                std::ranges::count(used_materials, rows.material, &crystal_material::name) == 0) {
                used_materials.push_back(*material);
            }
        }
    }
    if (used_materials.size() >= 2) {
        document.heading("The materials").add(materials_plot(used_materials));
    }
    document.heading("The columns").paragraph(concat("Inputs: ", join(names_of(work.columns().inputs)), "."));
    for (const skipped_column& next : work.columns().skipped) {
        document.paragraph(concat("Skipped: ", next.name, " (", next.reason, ")."));
    }
    for (const diagnostic& note : work.notes()) {
        document.add_note(note);
    }
}

/// Returns what it shows; nothing for fewer than two rows.
inline std::vector<input_importance> add_importance(page& document, const any_model& model, dataset_view rows,
                                                    const variable& output, const fit_context& context) {
    if (rows.rows() < 2) {
        return {};
    }
    std::vector<input_importance> importances = permutation_importance(model, rows, {}, context);
    std::vector<bar> bars;
    for (const input_importance& input : importances) {
        bars.push_back({input.name, input.rmse_increase});
    }
    const variable rise{"Rise in RMSE when shuffled", output.unit};
    document.add(bar_chart(concat("Importance for ", output.name), rise.title(), longest_bars(bars)),
                 "What the model leans on, measured on its training rows. It does not show causes.");
    return importances;
}

} // namespace boule::inline BOULE_ARCH::report
