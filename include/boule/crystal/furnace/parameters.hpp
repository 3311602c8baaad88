#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/crystal/furnace/columns.hpp>

#include <array>
#include <cstddef>
#include <numbers>
#include <string_view>

namespace boule::inline BOULE_ARCH::furnace {

/// The paper's x1 to x15. The defaults are the means of its silicon cases, rounded.
struct parameters {
    double charge_kg = 16;            ///< Melt and crystal together.
    double solid_fraction = 0.25;     ///< The crystal's share of the charge.
    double crucible_diameter_in = 10; ///< Inside.
    double crystal_diameter_in = 5;
    double side_heater_gap_mm = 28;      ///< From the crucible's support.
    double side_heater_depth_mm = 118;   ///< Of its lower edge, below the melt's surface.
    double bottom_heater_depth_mm = 155; ///< Of its upper face, below the melt's surface.
    double shield_gap_mm = 20;           ///< Above the melt's surface.
    double shield_emissivity = 0.7;
    double shield_conductivity_w_m_k = 25;
    double pull_rate_mm_min = 0.66; ///< Taken as the growth rate: the crucible is lifted to hold the melt's level.
    double crystal_rotation_rpm = 13;
    double crucible_rotation_rpm = -4;
    double side_power_kw = 26; ///< Only the ratio of the two powers matters to the solver.
    double bottom_power_kw = 33;

    void fields(auto& field) {
        field(input_columns[0], charge_kg, above(0));
        field(input_columns[1], solid_fraction, above(0).below(1));
        field(input_columns[2], crucible_diameter_in, above(0).at_most(60));
        field(input_columns[3], crystal_diameter_in, at_least(0.1));
        field(input_columns[4], side_heater_gap_mm, at_least(1).at_most(1000));
        field(input_columns[5], side_heater_depth_mm, at_least(0).at_most(2000));
        field(input_columns[6], bottom_heater_depth_mm, above(0).at_most(2000));
        field(input_columns[7], shield_gap_mm, above(0).at_most(1000));
        field(input_columns[8], shield_emissivity, above(0).at_most(1));
        field(input_columns[9], shield_conductivity_w_m_k, above(0));
        field(input_columns[10], pull_rate_mm_min, at_least(0));
        field(input_columns[11], crystal_rotation_rpm);
        field(input_columns[12], crucible_rotation_rpm);
        field(input_columns[13], side_power_kw, at_least(0));
        field(input_columns[14], bottom_power_kw, at_least(0));
    }

    /// In the order of input_columns.
    [[nodiscard]] std::array<double, input_count> row() const {
        std::array<double, input_count> values{};
        std::size_t next = 0;
        auto read = [&](std::string_view /*name*/, double value, bounds /*limits*/ = {}) { values[next++] = value; };
        parameters(*this).fields(read);
        return values;
    }

    [[nodiscard]] static parameters from_row(vector_view values) {
        require<invalid_data>(values.size() == input_count, "a furnace case has ", input_count, " parameters, not ",
                              values.size());
        parameters made;
        std::size_t next = 0;
        auto write = [&](std::string_view /*name*/, double& value, bounds /*limits*/ = {}) { value = values[next++]; };
        made.fields(write);
        return made;
    }

    [[nodiscard]] double pull_rate_m_s() const { return pull_rate_mm_min / 60e3; }
    [[nodiscard]] double crystal_rotation_rad_s() const { return crystal_rotation_rpm * std::numbers::pi / 30; }
    [[nodiscard]] double crucible_rotation_rad_s() const { return crucible_rotation_rpm * std::numbers::pi / 30; }
    [[nodiscard]] double total_power_kw() const { return side_power_kw + bottom_power_kw; }
    [[nodiscard]] double side_power_share() const { return side_power_kw / total_power_kw(); }

    bool operator==(const parameters&) const = default;
};

} // namespace boule::inline BOULE_ARCH::furnace
