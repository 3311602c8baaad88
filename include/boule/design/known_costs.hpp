#pragma once

#include <boule/core/matrix.hpp>
#include <boule/design/goal.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The cost of each known run (a row) in each objective of `goal` (a column). It is missing where the run has no such
/// result and, if `should_keep_limits`, where the run is not known to keep the goal's limits.
[[nodiscard]] inline matrix get_known_costs(std::span<const response> responses, const design_goal& goal,
                                            bool should_keep_limits = true) {
    const std::vector<design_objective> objectives = goal.get_objectives();
    matrix costs(responses[goal.response].known.size(), objectives.size(), missing);
    for (std::size_t i = 0; i < costs.rows(); ++i) {
        const bool is_counted = !should_keep_limits || std::ranges::all_of(goal.limits, [&](const output_limit& limit) {
            const double value = responses[limit.response].known[i];
            return value >= limit.span.low && value <= limit.span.high;
        });
        for (std::size_t k = 0; k < objectives.size() && is_counted; ++k) {
            costs(i, k) = objectives[k].cost(responses[objectives[k].response].known[i]);
        }
    }
    return costs;
}

} // namespace boule::inline BOULE_ARCH
