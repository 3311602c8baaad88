#pragma once

#include <boule/core/concat.hpp>
#include <boule/numerics/significant.hpp>
#include <boule/validation/validation_plan.hpp>

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Sentences on the duplicates, repeats and drift that a plan found. They hold no cell's value, so they may be saved.
template <class = void>
[[nodiscard]] std::vector<std::string> describe_findings(const validation_plan& plan) {
    const run_findings& found = plan.findings;
    std::vector<std::string> notes;
    if (!found.duplicate_rows.empty()) {
        notes.push_back(concat("Rows that duplicate an earlier row in every input and the output were counted once (",
                               found.duplicate_rows.size(), " of them)."));
    }
    if (!std::isnan(found.noise_floor)) {
        const char* const unlinked =
            plan.rows.groups.empty()
                ? "Too few could be held out whole, so the error is that of repeating one of them."
                : "Too few could be held out whole, so a held-out group may repeat another group's recipes.";
        notes.push_back(concat("The ", plan.rows.rows(), " runs are ", found.recipe_count, " recipes. ",
                               found.holds_out_recipes ? "Repeats were held out together." : unlinked));
        if (!is_yes_no(plan.rows.outputs)) { // a yes/no output is scored by its Brier score
            notes.back() += concat(" Repeats scatter by ", significant(found.noise_floor, 3),
                                   ", which is the noise floor of the error.");
        }
    }
    if (found.source_repeat_count > 0) {
        notes.push_back(concat("A source has the recipes of ", found.source_repeat_count,
                               " of the runs; its rows were held out with them."));
    }
    if (found.drift) {
        notes.push_back(concat(
            "The output drifted by ", significant(found.drift->offsets.back() - found.drift->offsets.front(), 3),
            " from the first run to the last. The model allows for that, and each of the latest "
            "runs was scored from earlier ones alone.",
            found.has_times
                ? ""
                : " The rows were taken to be in run order, earliest first; if they are not, add the runs' dates."));
    }
    return notes;
}

} // namespace boule::inline BOULE_ARCH
