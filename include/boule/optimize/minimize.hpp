#pragma once

#include <boule/core/concepts.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct trial {
    settings point{};
    double value = missing; ///< Not finite if the trial failed.
};

struct minimum {
    settings best{};
    double value = infinity;       ///< Infinite if every trial failed.
    std::vector<double> history{}; ///< The best value after each trial.
    stop_reason stop = stop_reason::budget;
    std::vector<trial> trials{};
};

/// Runs one search to its end. An objective fails a trial by returning NaN or infinity, or throwing numerical_failure.
template <Optimizer O, std::invocable<const settings&> Objective>
[[nodiscard]] minimum minimize(const O& optimizer, const search_space& space, Objective&& objective,
                               const fit_context& context = {}) {
    require(!space.empty(), "the search space has no axes");
    auto search = optimizer.start(space, context.seed);
    minimum found;
    context.report("search", 0, search.budget());
    while (std::optional<settings> point = search.ask()) {
        double value = missing;
        try {
            value = objective(std::as_const(*point));
        } catch (const numerical_failure&) {
            value = missing;
        }
        search.tell(*point, value);
        if (std::isfinite(value) && value < found.value) {
            found.value = value;
            found.best = *point;
        }
        found.history.push_back(found.value);
        found.trials.push_back({std::move(*point), value});
        context.report("search", found.trials.size(), search.budget());
    }
    found.stop = found.trials.size() < search.budget() ? stop_reason::exhausted : stop_reason::budget;
    return found;
}

} // namespace boule::inline BOULE_ARCH
