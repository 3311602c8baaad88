#pragma once

#include <boule/core/context.hpp>
#include <boule/core/matrix.hpp>
#include <boule/design/detail/goal_acquisition.hpp>
#include <boule/design/detail/variance_acquisition.hpp>
#include <boule/design/goal.hpp>
#include <boule/design/run_pool.hpp>
#include <boule/design/success_probability.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

// Chooses the next runs among candidates. Each choice is conditioned on the earlier ones, so a batch does not cluster.

namespace boule::inline BOULE_ARCH {

/// The result of choose_next_runs.
struct next_runs {
    std::vector<std::size_t> indices{}; ///< Rows of run_pool::candidates, most useful first.
    /// Some response is not yet predicted better than by its mean, so the choice rests mostly on uncertainty.
    bool is_exploring = false;
    bool uses_source = false; ///< The pool has a source that predicts its own results for a response that was used.
};

namespace detail {

/// The indices of the candidates that keep the goal's limits on exact responses.
[[nodiscard]] inline std::vector<std::size_t> find_allowed_candidates(const run_pool& pool,
                                                                      std::span<const response> responses,
                                                                      std::span<const output_limit> limits) {
    return find_indices(pool.candidates.rows(), [&](std::size_t i) {
        return std::ranges::all_of(limits, [&](const output_limit& limit) {
            return !responses[limit.response].is_exact || (pool.candidate_values(i, limit.response) >= limit.span.low &&
                                                           pool.candidate_values(i, limit.response) <= limit.span.high);
        });
    });
}

/// Plans the pending runs, then `count` times the one of `allowed` with the best score times its success probability.
/// Planning a run is taken to raise no score, so only the highest are recomputed (Minoux 1978).
template <class Acquisition>
[[nodiscard]] next_runs choose_greedily(Acquisition acquisition, const point_layout& layout,
                                        std::span<const std::size_t> allowed, std::span<const double> probabilities,
                                        std::size_t count, const fit_context& context) {
    for (std::size_t point = layout.first_pending; point < layout.first_candidate; ++point) {
        acquisition.add_planned_run(point);
    }
    struct scored_candidate {
        double log_score = 0;
        std::size_t index = 0;
        std::size_t chosen_count = 0; ///< When the score was computed.

        bool operator<(const scored_candidate& other) const {
            return log_score == other.log_score ? index > other.index : log_score < other.log_score;
        }
    };
    next_runs result{.is_exploring = acquisition.is_exploring(), .uses_source = acquisition.uses_source()};
    const auto score_candidate = [&](std::size_t index) {
        return scored_candidate{acquisition.compute_log_score(layout.first_candidate + index) +
                                    std::log(probabilities[index]),
                                index, result.indices.size()};
    };
    std::vector<scored_candidate> heap(allowed.size());
    context.for_each(heap.size(), [&](std::size_t i) { heap[i] = score_candidate(allowed[i]); });
    std::make_heap(heap.begin(), heap.end());
    while (true) {
        std::pop_heap(heap.begin(), heap.end());
        const std::size_t index = heap.back().index;
        if (heap.back().chosen_count < result.indices.size()) {
            heap.back() = score_candidate(index);
            std::push_heap(heap.begin(), heap.end());
            continue;
        }
        heap.pop_back();
        result.indices.push_back(index);
        context.report("runs", result.indices.size(), count);
        if (result.indices.size() == count) {
            return result;
        }
        acquisition.add_planned_run(layout.first_candidate + index);
    }
}

} // namespace detail

/// Chooses `count` of the pool's candidates: to reach `goal` or, without one, to lower the responses' error. It needs
/// no fitted model and works from any number of runs; a response's functions are not called. Calls with the same
/// source may share a `context.cache`, so that the source is fitted once.
///
/// Throws invalid_option if `count` is 0 or above the number of candidates that keep the limits on exact responses, and
/// as run_pool::check and design_goal::check_structure do.
template <class = void>
[[nodiscard]] next_runs choose_next_runs(const run_pool& pool, std::span<const response> responses,
                                         const std::optional<design_goal>& goal, std::size_t count,
                                         const fit_context& context = {}) {
    pool.check(responses);
    if (goal) {
        goal->check_structure(responses);
    }
    const std::vector<std::size_t> allowed =
        detail::find_allowed_candidates(pool, responses, goal ? goal->limits : std::vector<output_limit>());
    require(count >= 1 && count <= allowed.size(), "count is ", count, "; it must be from 1 to the ", allowed.size(),
            " distinct runs that are possible");
    const std::vector<double> probabilities =
        estimate_success_probabilities(pool, responses, goal, context.without_cache());
    const detail::point_layout layout(pool);
    const detail::surrogate_factory<> factory(pool, count);
    if (goal) {
        return detail::choose_greedily(detail::goal_acquisition<>(factory, responses, *goal, context), layout, allowed,
                                       probabilities, count, context);
    }
    return detail::choose_greedily(detail::variance_acquisition<>(factory, pool, responses, probabilities, context),
                                   layout, allowed, probabilities, count, context);
}

/// The indices that choose_next_runs gives without a goal.
template <class = void>
[[nodiscard]] std::vector<std::size_t> runs_to_lower_error(const run_pool& pool, std::span<const response> responses,
                                                           std::size_t count, const fit_context& context = {}) {
    return choose_next_runs(pool, responses, std::nullopt, count, context).indices;
}

/// The indices that choose_next_runs gives for `goal`, with `predicted` as the pool's candidate_values.
template <class = void>
[[nodiscard]] std::vector<std::size_t> runs_to_find_optimum(run_pool pool, std::span<const response> responses,
                                                            const matrix& predicted, const design_goal& goal,
                                                            std::size_t count, const fit_context& context = {}) {
    pool.candidate_values = predicted;
    return choose_next_runs(pool, responses, goal, count, context).indices;
}

} // namespace boule::inline BOULE_ARCH
