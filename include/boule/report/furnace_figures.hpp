#pragma once

#include <boule/crystal/furnace/fields.hpp>
#include <boule/crystal/furnace/mesh/polygon.hpp>
#include <boule/report/cross_section.hpp>
#include <boule/report/page.hpp>
#include <boule/report/plot.hpp>
#include <boule/text/number_format.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>

namespace boule::inline BOULE_ARCH::report {

namespace detail {

using furnace::medium_kind;

inline constexpr std::array opaque_kinds{medium_kind::solid, medium_kind::melt, medium_kind::crystal};

/// A cross-section of the cells of `kinds`, coloured by `values` from their least to their greatest.
[[nodiscard]] inline plot make_field_plot(const furnace::field_solution& fields, std::span<const medium_kind> kinds,
                                          const std::vector<double>& values, const std::string& title,
                                          const std::string& label) {
    const cross_section section(fields);
    const auto [low, high] = section.get_range(kinds, values);
    const colour_key key{label, low, high > low ? high : low + 1};
    return {.title = title,
            .x = {"Radius (mm)"},
            .y = {"Height (mm)"},
            .layers = section.make_bands(kinds, values, key),
            .width = 340,
            .height = 480,
            .same_scale = true,
            .key = key};
}

[[nodiscard]] inline figure draw_furnace(const furnace::field_solution& fields, const std::string& title) {
    const cross_section section(fields);
    plot chart = make_field_plot(fields, opaque_kinds, fields.temperature_k, title, "Temperature (K)");
    chart.layers.push_back(section.make_outlines(opaque_kinds, {.colour = "#222222", .width = 0.6}));
    if (!fields.front.empty()) {
        chart.layers.push_back(section.make_interface({.name = "Interface", .colour = "#d55e00", .width = 2}));
    }
    return draw(chart);
}

[[nodiscard]] inline figure draw_melt(const furnace::field_solution& fields, const std::string& title) {
    const cross_section section(fields);
    constexpr std::array melt{medium_kind::melt};
    plot chart = make_field_plot(fields, melt, fields.temperature_k, title, "Melt temperature (K)");
    chart.width = 400;
    chart.layers.push_back(
        section.make_streamlines(1, {.name = "Turning anticlockwise", .colour = "#000000", .width = 1}));
    chart.layers.push_back(
        section.make_streamlines(-1, {.name = "Turning clockwise", .colour = "#f0a6d0", .width = 1.3}));
    chart.layers.push_back(section.make_interface({.name = "Interface", .colour = "#d55e00", .width = 3}));
    return draw(chart);
}

[[nodiscard]] inline figure draw_stress(const furnace::field_solution& fields, const std::string& title) {
    std::vector<double> megapascals = fields.von_mises_pa;
    for (double& value : megapascals) {
        value /= 1e6;
    }
    return draw(make_field_plot(fields, opaque_kinds, megapascals, title, "Von Mises stress (MPa)"));
}

} // namespace detail

/// Adds the furnace's temperatures, any melt with its streamlines, any thermal stress, and the energy balance.
inline void add_furnace_fields(page& document, const std::string& name, const furnace::field_solution& fields) {
    document.add(detail::draw_furnace(fields, name + ": furnace"),
                 "The axis is on the left. Gas and vacuum are left white.");
    if (!fields.front.empty()) {
        document.add(
            detail::draw_melt(fields, name + ": melt and interface"),
            "Equal flow passes between neighbouring streamlines. Buoyancy turns the melt anticlockwise, up the "
            "crucible's wall.");
    }
    if (std::ranges::any_of(fields.von_mises_pa, [](double value) { return !std::isnan(value); })) {
        document.add(detail::draw_stress(fields, name + ": thermal stress"), "Of an elastic body with free surfaces.");
    }
    const furnace::energy_balance& energy = fields.energy;
    document.table({{"Heaters (W)", "Latent heat (W)", "Cooling of the rising crystal (W)", "Lost to the outside (W)",
                     "Imbalance (%)"},
                    {rounded_text(energy.heating_w), rounded_text(energy.latent_w), rounded_text(energy.carried_w),
                     rounded_text(energy.loss_w), rounded_text(std::round(1e5 * energy.imbalance()) / 1e3)}});
}

} // namespace boule::inline BOULE_ARCH::report
