#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH::furnace {

enum class case_status : std::uint8_t {
    grown,
    impossible,       ///< The parameters conflict.
    not_converged,    ///< The iteration found no steady state.
    touches_crucible, ///< The interface sinks to the crucible's floor.
    melts_through,    ///< The interface rises to the crystal's top.
    too_curved,       ///< The interface is deeper than the crystal's radius.
    melt_freezes,     ///< Part of the melt lies too far below the melting point, as under too fast a pull.
    crystal_melts,    ///< Part of the crystal lies too far above it.
    solved,           ///< A hot zone without a growth has its steady state.
};

[[nodiscard]] constexpr std::array<std::string_view, 9> names_of(case_status /*tag*/) {
    return {"grown",        "impossible",    "not_converged", "touches_crucible", "melts_through", "too_curved",
            "melt_freezes", "crystal_melts", "solved"};
}

} // namespace boule::inline BOULE_ARCH::furnace
