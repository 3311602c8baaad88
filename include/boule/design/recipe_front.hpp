#pragma once

#include <boule/core/context.hpp>
#include <boule/design/candidates.hpp>
#include <boule/design/pareto.hpp>
#include <boule/design/recipe.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The indices, ascending, of up to `count` rows of `costs`: the best in each column, then those farthest from the
/// chosen ones in shares of the columns' ranges.
template <class = void>
[[nodiscard]] std::vector<std::size_t> thin_front(const matrix& costs, std::size_t count) {
    std::vector<double> distances(costs.rows(), infinity);
    std::vector<std::size_t> extremes;
    std::vector<double> widths;
    for (std::size_t k = 0; k < costs.columns(); ++k) {
        const std::vector<double> values = costs.column(k).to_vector();
        const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
        extremes.push_back(static_cast<std::size_t>(least - values.begin()));
        widths.push_back(*greatest > *least ? *greatest - *least : 1);
    }
    for (std::size_t turn = 0; turn < std::min(count, costs.rows()); ++turn) {
        const auto farthest =
            static_cast<std::size_t>(std::max_element(distances.begin(), distances.end()) - distances.begin());
        const std::size_t next = turn < extremes.size() && distances[extremes[turn]] > 0 ? extremes[turn] : farthest;
        if (distances[next] <= 0) {
            break;
        }
        for (std::size_t i = 0; i < costs.rows(); ++i) {
            double distance = 0;
            for (std::size_t k = 0; k < costs.columns(); ++k) {
                distance += std::abs(costs(i, k) - costs(next, k)) / widths[k];
            }
            distances[i] = std::min(distances[i], distance);
        }
        distances[next] = -1;
    }
    return find_indices(costs.rows(), [&](std::size_t i) { return distances[i] < 0; });
}

} // namespace detail

/// Up to options.count recipes spread over the Pareto front of `goal`, best in its first objective first. An
/// evolutionary search draws about `trial_count` points, half of them around the front so far. Throws as find_recipes.
template <class = void>
[[nodiscard]] std::vector<recipe> find_recipe_front(const design_space& space, std::span<const response> responses,
                                                    const design_goal& goal, const recipe_options& options = {},
                                                    std::size_t trial_count = 12000, const fit_context& context = {}) {
    goal.check(responses);
    static_cast<void>(space.axes());
    const detail::recipe_objective<> objective(space, responses, goal, validated(options));
    const std::size_t generation_count = space.listed.rows() > 0 ? 1 : 25;
    random_engine random(context.seed);
    detail::point_set seen;
    matrix offspring = detail::list_start_points(space, context.seed);
    matrix points; // the front, ascending in the first cost
    matrix costs;
    matrix nearest_miss; // the point that breaks the limits least
    double least_violation = infinity;
    const auto keep_rows = [&](const std::vector<std::size_t>& indices) {
        points = detail::select_points(points, indices);
        costs = detail::select_points(costs, indices);
    };
    for (std::size_t generation = 0; generation < generation_count; ++generation) {
        context.report("front", generation, generation_count);
        if (generation > 0) {
            offspring = detail::draw_points(space, 1 + (trial_count / generation_count), random,
                                            points.rows() > 0 ? points : nearest_miss, seen);
        }
        for (std::size_t i = 0; i < offspring.rows(); ++i) {
            const double violation = objective.get_violation(offspring.row(i));
            if (violation == 0) {
                points.append_row(offspring.row(i));
                costs.append_row(objective.get_costs(offspring.row(i)));
            } else if (violation < least_violation) {
                least_violation = violation;
                nearest_miss = detail::select_points(offspring, {&i, 1});
            }
        }
        keep_rows(find_pareto_front(costs));
        if (costs.rows() > 0) {
            keep_rows(detail::thin_front(costs, (generation + 1 < generation_count ? 5 : 1) * options.count));
        }
    }
    detail::require_recipes(points.rows());
    std::vector<recipe> recipes;
    for (std::size_t i = 0; i < points.rows(); ++i) {
        recipes.push_back(objective.make_recipe(points.row(i), costs(i, 0)));
    }
    return recipes;
}

} // namespace boule::inline BOULE_ARCH
