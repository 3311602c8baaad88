#pragma once

#include <boule/core/settings.hpp>
#include <boule/crystal/furnace/fields.hpp>
#include <boule/crystal/furnace/status.hpp>

#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

struct zone_result {
    case_status status = case_status::impossible;
    std::string reason{}; ///< Why it is not valid.
    /// By name, as docs/methods/hot-zone.md lists them. Empty unless the iteration converged. A converged case that is
    /// not valid, such as a melt that freezes, has the outputs of a state that no furnace can hold.
    settings outputs{};
    /// For each of the steps that were asked for, the derivatives of `outputs` by that setting; none of stress or
    /// energy.
    std::vector<settings> derivatives{};
    field_solution fields{};               ///< For a case that failed, the last iterate.
    std::vector<std::string> part_names{}; ///< Indexed by fields.cell_media.
    std::vector<std::string> notes{};      ///< On parts and parameters that have no effect.

    [[nodiscard]] bool is_valid() const { return status == case_status::grown || status == case_status::solved; }
};

} // namespace boule::inline BOULE_ARCH::furnace
