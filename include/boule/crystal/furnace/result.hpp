#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/fields.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/furnace/status.hpp>

#include <array>
#include <cstddef>
#include <string>

namespace boule::inline BOULE_ARCH::furnace {

/// The figures of one case. Unless it has grown, the deflection and v/G are missing.
struct case_summary {
    case_status status = case_status::impossible;
    std::string reason{};           ///< Why it has not grown, in words.
    parameters inputs{};            ///< Once it has grown, with the heater powers that resulted.
    double deflection_mm = missing; ///< On the axis, from the three-phase line. Convex, into the melt, is positive.
    double v_over_g_cm2_k_min = missing;
    double axial_gradient_k_cm = missing; ///< G: in the crystal, at the interface, on the axis.
    double melt_superheat_k = missing;    ///< Of its hottest point.
    double melt_undercooling_k = missing; ///< Of its coldest point.
    double eddy_viscosity_ratio = missing;
    double energy_imbalance = missing;
    std::size_t iterations = 0;

    [[nodiscard]] bool grown() const { return status == case_status::grown; }

    /// In the order of output_columns.
    [[nodiscard]] std::array<double, output_columns.size()> outputs() const {
        return {deflection_mm, v_over_g_cm2_k_min};
    }

    /// In the order of diagnostic_columns.
    [[nodiscard]] std::array<double, diagnostic_columns.size()> diagnostics() const {
        return {inputs.total_power_kw(),
                axial_gradient_k_cm,
                melt_superheat_k,
                melt_undercooling_k,
                eddy_viscosity_ratio,
                energy_imbalance,
                static_cast<double>(iterations)};
    }
};

/// A case of a campaign, with its number there.
struct case_record {
    std::size_t number = 0;
    case_summary summary{};
};

struct case_result {
    case_summary summary{};
    field_solution fields{}; ///< Its media are numbered as `part` is. For a case that failed, the last iterate.
};

} // namespace boule::inline BOULE_ARCH::furnace
