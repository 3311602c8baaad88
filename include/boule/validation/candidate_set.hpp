#pragma once

#include <boule/compose/blend_member.hpp>
#include <boule/compose/regional_model.hpp>
#include <boule/core/deadline.hpp>

#include <cstddef>
#include <optional>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What a model is chosen from.
struct candidate_set {
    std::vector<blend_member> members{};
    std::size_t fold_count = 10;
    std::optional<blend_options> blending{}; ///< Unset: the one member is the model.
    fit_summary summary{};                   ///< What the blend's summary starts from.
    /// If not 0, the number of leading members that use no source; the summary then says whether the sources helped.
    std::size_t target_only_count = 0;
    bool weighs_blank_rows = false; ///< Whether a row counts for less in training, by what its blank inputs hide.
    bool races = false;             ///< See blend_schedule.
    deadline end{};                 ///< For a blend; its first two members finish whatever the time.
    std::optional<std::size_t> enough_tested_count{}; ///< See validation_options.
    /// The members that take all domains as one table. If one of them predicts the target about as well as the blend,
    /// it alone predicts beyond `source_edges`, where only the sources have rows.
    std::vector<std::size_t> pooled_indices{};
    std::vector<region_edge> source_edges{};
};

} // namespace boule::inline BOULE_ARCH
