#pragma once

#include <boule/core/error.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

/// The columns of a furnace table, in the order that they are written.
namespace boule::inline BOULE_ARCH::furnace {

inline constexpr std::size_t input_count = 15;

/// The paper's x1 to x15, each with its unit in its name.
inline constexpr std::array<std::string_view, input_count> input_columns{
    "x1_charge_kg",
    "x2_solid_fraction",
    "x3_crucible_diameter_in",
    "x4_crystal_diameter_in",
    "x5_side_heater_gap_mm",
    "x6_side_heater_depth_mm",
    "x7_bottom_heater_depth_mm",
    "x8_shield_gap_mm",
    "x9_shield_emissivity",
    "x10_shield_conductivity_w_m_k",
    "x11_pull_rate_mm_min",
    "x12_crystal_rotation_rpm",
    "x13_crucible_rotation_rpm",
    "x14_side_power_kw",
    "x15_bottom_power_kw",
};

inline constexpr std::array<std::string_view, input_count> input_units{
    "kg", "", "in", "in", "mm", "mm", "mm", "mm", "", "W/(m K)", "mm/min", "rpm", "rpm", "kW", "kW"};

inline constexpr std::size_t side_power_input = 13;
inline constexpr std::size_t bottom_power_input = 14;

inline constexpr std::array<std::string_view, 2> output_columns{"deflection", "v_over_g"};
inline constexpr std::array<std::string_view, 2> output_units{"mm", "cm2/(K min)"};

/// Results and bookkeeping of the solver, which a model must not take as inputs.
inline constexpr std::array<std::string_view, 7> diagnostic_columns{
    "total_power_kw",       "axial_gradient_k_cm", "melt_superheat_k", "melt_undercooling_k",
    "eddy_viscosity_ratio", "energy_imbalance",    "solver_iterations"};

inline constexpr std::string_view material_column = "material";
inline constexpr std::string_view case_column = "case";

/// True for an output or a diagnostic.
[[nodiscard]] constexpr bool is_result_column(std::string_view name) {
    return std::ranges::count(output_columns, name) + std::ranges::count(diagnostic_columns, name) > 0;
}

/// Which input a column holds. In any case, it may carry the full name, the paper's symbol alone (x11) or the rest of
/// the name.
[[nodiscard]] constexpr std::optional<std::size_t> input_index(std::string_view name) {
    const auto is = [name](std::string_view wanted) {
        return std::ranges::equal(name, wanted, {}, [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
    };
    for (std::size_t i = 0; i < input_count; ++i) {
        const std::string_view full = input_columns[i];
        const std::size_t cut = full.find('_');
        if (is(full) || is(full.substr(0, cut)) || is(full.substr(cut + 1))) {
            return i;
        }
    }
    return std::nullopt;
}

inline constexpr std::size_t no_column = SIZE_MAX;

/// The place of each input among the names, in any case, or no_column. Throws invalid_data if one stands twice.
[[nodiscard]] inline std::array<std::size_t, input_count> find_inputs(std::span<const std::string> names) {
    std::array<std::size_t, input_count> places{};
    places.fill(no_column);
    for (std::size_t j = 0; j < names.size(); ++j) {
        if (const std::optional<std::size_t> input = input_index(names[j])) {
            if (places[*input] != no_column) {
                fail<invalid_data>("the columns ", names[places[*input]], " and ", names[j], " both hold ",
                                   input_columns[*input]);
            }
            places[*input] = j;
        }
    }
    return places;
}

} // namespace boule::inline BOULE_ARCH::furnace
