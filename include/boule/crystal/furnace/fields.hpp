#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/summary.hpp>
#include <boule/crystal/furnace/mesh/triangle_mesh.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

enum class medium_kind : std::uint8_t { vacuum, gas, solid, melt, crystal };

/// Whether radiation passes through it.
[[nodiscard]] constexpr bool is_transparent(medium_kind kind) {
    return kind == medium_kind::vacuum || kind == medium_kind::gas;
}

/// Where the heat comes from and goes, in W.
struct energy_balance {
    double heating_w = 0;
    double latent_w = 0;
    double carried_w = 0; ///< Given up by the rising crystal as it cools.
    double loss_w = 0;    ///< Taken by the surroundings and by cooled parts.

    /// The share of the loss that the sources leave unexplained. Missing where heat only passes between cooled parts.
    [[nodiscard]] double imbalance() const {
        const double source_w = heating_w + latent_w + carried_w;
        return source_w == 0 ? missing : (source_w - loss_w) / loss_w;
    }
};

/// A solution at the nodes of its mesh. The flow is 0 outside the melt.
struct field_solution {
    triangle_mesh mesh{}; ///< Moved to fit the front.
    std::vector<std::size_t> cell_media{};
    std::vector<medium_kind> cell_kinds{};
    std::vector<double> temperature_k{}; ///< Missing inside a vacuum.
    std::vector<double> stream_m3_s{};   ///< psi, with u_r = (dpsi/dz) / r. A cell that rises at the wall is positive.
    std::vector<double> radial_m_s{};
    std::vector<double> axial_m_s{};
    std::vector<double> azimuthal_m_s{};
    std::vector<double> von_mises_pa{}; ///< Thermal stress. Missing outside the parts that have elastic properties.
    std::vector<point> front{};         ///< From the axis outwards.
    double power_scale = 1;
    energy_balance energy{};
    stop_reason stop = stop_reason::budget; ///< `stalled`: the front ran out of room.
    std::size_t iterations = 0;
    std::size_t factorizations = 0;
};

} // namespace boule::inline BOULE_ARCH::furnace
