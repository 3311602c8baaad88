#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/materials.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

enum class part : std::uint8_t {
    argon,
    casing,
    insulation,
    side_heater,
    bottom_heater,
    support,
    crucible,
    melt,
    encapsulant,
    shield,
    crystal
};

[[nodiscard]] constexpr std::array<std::string_view, 11> names_of(part /*tag*/) {
    return {"argon",    "casing", "insulation",  "side heater", "bottom heater", "support",
            "crucible", "melt",   "encapsulant", "shield",      "crystal"};
}

/// The sizes that follow from the charge, in metres, with the interface flat.
struct charge_shape {
    double crucible_radius = 0;
    double crystal_radius = 0;
    double full_depth = 0; ///< Of the melt before growth.
    double melt_depth = 0;
    double crystal_length = 0;

    charge_shape(const parameters& given, const crystal_material& material)
        : crucible_radius(given.crucible_diameter_in * 0.0127), crystal_radius(given.crystal_diameter_in * 0.0127),
          full_depth(given.charge_kg /
                     (material.melt_density_kg_m3 * std::numbers::pi * crucible_radius * crucible_radius)),
          melt_depth(full_depth * (1 - given.solid_fraction)),
          crystal_length(given.charge_kg * given.solid_fraction /
                         (material.solid_density_kg_m3 * std::numbers::pi * crystal_radius * crystal_radius)) {}
};

/// The sizes that the paper leaves open, in metres.
namespace build {
inline constexpr double crucible_wall = 0.006;
inline constexpr double support_wall = 0.012;
inline constexpr double heater_thickness = 0.015;
inline constexpr double shield_thickness = 0.008;
inline constexpr double insulation_thickness = 0.05;
inline constexpr double casing_thickness = 0.01;
inline constexpr double clearance = 0.02; ///< Between the insulation and what it encloses.
inline constexpr double headroom = 0.1;   ///< Above the crystal and the lid.
inline constexpr double side_heater_base = 0.1;
inline constexpr double side_heater_per_bore =
    1.2; ///< The side heater is side_heater_base plus this many crucible radii tall.
} // namespace build

/// Why the furnace cannot be built, a sentence for each conflict, naming the parameters. Empty if it can.
/// Throws invalid_option for a single value outside its bounds.
[[nodiscard]] inline std::vector<std::string> conflicts(const parameters& given, const crystal_material& material) {
    const charge_shape shape(validated(given), material);
    const std::array<double, input_count> values = given.row();
    const auto mm = [](double metres) { return concat(std::round(metres * 1e4) / 10, " mm"); };
    std::vector<std::string> found;
    const auto unless = [&](bool fine, std::initializer_list<std::size_t> symbols, const auto&... reason) {
        if (fine) {
            return;
        }
        std::vector<std::string> culprits;
        for (const std::size_t symbol : symbols) {
            culprits.push_back(concat(input_columns[symbol - 1], " = ", values[symbol - 1]));
        }
        found.push_back(concat(join(culprits), ": ", reason...));
    };
    const double encapsulant = material.encapsulant_thickness_mm / 1000;
    const double widest = std::min(0.75 * shape.crucible_radius, shape.crucible_radius - 0.015);
    const double shallowest = std::max(0.015, 0.4 * shape.crystal_radius);
    const double shortest = encapsulant + std::max(0.02, 0.5 * shape.crystal_radius);
    const double underside = shape.melt_depth + build::crucible_wall + build::support_wall;
    unless(shape.crystal_radius <= widest, {3, 4}, "the crystal is ", mm(2 * shape.crystal_radius),
           " wide; with the shield around it this crucible takes at most ", mm(2 * widest));
    unless(shape.melt_depth >= shallowest, {1, 2, 3, 4}, "the melt is ", mm(shape.melt_depth),
           " deep; this crystal needs at least ", mm(shallowest));
    unless(shape.full_depth <= 2.5 * shape.crucible_radius, {1, 3}, "the molten charge is ", mm(shape.full_depth),
           " deep; this crucible holds at most ", mm(2.5 * shape.crucible_radius));
    unless(shape.crystal_length >= shortest && shape.crystal_length <= 2, {1, 2, 4}, "the crystal is ",
           mm(shape.crystal_length), " long; it must be from ", mm(shortest), " to 2000 mm");
    unless(given.bottom_heater_depth_mm / 1000 >= underside + 0.003, {1, 2, 3, 7},
           "the bottom heater must lie at least 3 mm under the crucible's support, which reaches ", mm(underside),
           " below the melt's surface");
    unless(given.shield_gap_mm >= material.encapsulant_thickness_mm + 1, {8}, "the shield must hang at least ",
           mm(encapsulant + 0.001), " above the melt");
    unless(given.total_power_kw() > 0, {14, 15}, "at least one heater must be on");
    return found;
}

/// Throws invalid_option if the furnace has conflicts.
inline void check_buildable(const parameters& inputs, const crystal_material& material) {
    const std::vector<std::string> problems = conflicts(inputs, material);
    require(problems.empty(), "the furnace cannot be built. ", join(problems, ". "));
}

} // namespace boule::inline BOULE_ARCH::furnace
