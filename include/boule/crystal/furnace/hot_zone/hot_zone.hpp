#pragma once

#include <boule/crystal/furnace/elasticity.hpp>
#include <boule/crystal/materials.hpp>

#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// The description of an axisymmetric furnace. Lengths are in mm and temperatures in K. docs/methods/hot-zone.md gives
// the same structure as a file.

namespace boule::inline BOULE_ARCH::furnace {

/// A number, or an arithmetic expression in the hot zone's parameters, such as "radius + 2 * wall".
struct quantity {
    double number = 0;
    std::string expression{}; ///< Empty for a number.

    quantity() = default;
    template <class Number>
        requires std::is_arithmetic_v<Number>
    quantity(Number value) : number(static_cast<double>(value)) {}
    quantity(const char* text) : expression(text) {}
    quantity(std::string text) : expression(std::move(text)) {}
};

/// A constant, or a table against temperature: linear between its entries and constant beyond them.
struct property_table {
    struct entry {
        double temperature_k = 0;
        quantity value{};
    };
    std::vector<entry> entries{};

    property_table() = default;
    template <std::convertible_to<quantity> Constant>
    property_table(Constant constant) : entries{{0, std::move(constant)}} {}
    property_table(std::initializer_list<entry> table) : entries(table) {}
    property_table(const property_curve& curve) {
        for (const property_curve::point& next : curve.get_points()) {
            entries.push_back({next.temperature_k, next.value});
        }
    }

    [[nodiscard]] bool empty() const { return entries.empty(); }
};

struct zone_parameter {
    std::string name{};
    quantity value{}; ///< The default, which a caller's settings replace.
};

/// The standard deviation of a setting before calibration.
struct zone_prior {
    std::string name{};
    double deviation = 0;     ///< 0 keeps the setting fixed.
    bool is_relative = false; ///< `deviation` is that of the setting's logarithm.
};

struct zone_material {
    std::string name{};
    property_table conductivity{};                  ///< W/(m K). Radial, if `axial_conductivity` is set.
    property_table axial_conductivity{};            ///< Empty for an isotropic material.
    property_table emissivity{};                    ///< Empty for a gas.
    bool is_gas = false;                            ///< A gas conducts, does not move, and lets radiation through.
    std::optional<elastic_properties> elasticity{}; ///< If set, thermal stress is computed in its parts.
};

struct zone_vertex {
    quantity r{};
    quantity z{};
    /// If set, the edge that ends here is the shorter arc of this radius. Positive turns anticlockwise.
    std::optional<quantity> arc_radius{};
};

struct zone_part {
    std::string name{};
    std::string material{}; ///< One of the hot zone's materials, or vacuum, argon or air.
    std::vector<zone_vertex> polygon{};
    std::optional<quantity> power_share{}; ///< Of the controlled power; the shares are divided by their sum.
    std::optional<quantity> power_kw{};    ///< A power that the control does not change.
    std::optional<quantity> temperature{}; ///< The part is held at this temperature, as by cooling water.
    /// W/(m2 K), from its faces in gas or vacuum to `heat_transfer_temperature`.
    std::optional<quantity> heat_transfer{};
    std::optional<quantity> heat_transfer_temperature{}; ///< By default that of the outside.
    bool is_lifted = false;                              ///< It rises with the crucible; see zone_growth::melt_level.
};

/// The outer boundary is held at `temperature`, unless `heat_transfer` or `emissivity` is set.
struct zone_outside {
    quantity temperature = 300;
    std::optional<quantity> heat_transfer{}; ///< W/(m2 K).
    std::optional<quantity> emissivity{};
};

struct zone_probe {
    std::string name{};
    quantity r{};
    quantity z{};
};

/// The controlled power holds `probe` at `temperature`; without a probe it is `power_kw`.
struct zone_control {
    std::optional<zone_probe> probe{};
    quantity temperature{};
    quantity power_kw{};
};

/// Heat that is released where two parts touch.
struct zone_surface_source {
    std::string first_part{};
    std::string second_part{};
    quantity flux_w_m2{};
};

struct profile_point {
    quantity length{}; ///< From the crystal's top.
    quantity diameter{};
};

/// A melt in a crucible, and a crystal that is pulled from it. The power holds the three-phase line at the melting
/// point.
struct zone_growth {
    crystal_material material{};
    std::string crucible{}; ///< The part whose hollow holds the melt.
    quantity charge_kg{};
    /// The finished crystal, from length 0 on: neck, shoulder, body and tail. Beyond it the last diameter continues.
    std::vector<profile_point> profile{};
    std::optional<quantity> length{};         ///< How much of the profile has grown,
    std::optional<quantity> solid_fraction{}; ///< or the crystal's share of the charge.
    quantity pull_rate_mm_min{};              ///< Relative to the melt's surface.
    quantity crystal_rotation_rpm{};
    quantity crucible_rotation_rpm{};
    /// If set, the lifted parts move so that the melt's surface is at this height. Otherwise the surface falls.
    std::optional<quantity> melt_level{};
    quantity crystal_heat_transfer{};               ///< W/(m2 K), from its exposed faces to the outside's temperature.
    quantity melt_heat_transfer{};                  ///< The same for the melt's surface, or the encapsulant's.
    std::optional<elastic_properties> elasticity{}; ///< By default find_elasticity(material.name).
};

struct hot_zone {
    std::vector<zone_parameter> parameters{};
    std::vector<zone_material> materials{};
    std::vector<zone_part> parts{}; ///< A later part replaces an earlier one where they overlap.
    zone_outside outside{};
    std::optional<zone_control> control{};
    std::optional<zone_growth> growth{};
    std::vector<zone_probe> probes{};
    std::vector<zone_surface_source> surface_sources{};
    bool uses_view_factors = true;    ///< If false, each exposed face radiates to the outside alone.
    std::vector<zone_prior> priors{}; ///< Added to the default priors of a calibration, or replacing them.
};

} // namespace boule::inline BOULE_ARCH::furnace
