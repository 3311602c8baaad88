#pragma once

#include <boule/design/candidates.hpp>
#include <boule/design/known_costs.hpp>
#include <boule/design/next_runs.hpp>
#include <boule/design/recipe.hpp>
#include <boule/design/recipe_front.hpp>
#include <boule/design/space_filling.hpp>
#include <boule/optimize/ant_colony.hpp>
#include <boule/table/table.hpp>
#include <boule/workflow/design_problem.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

// Recipes and next runs as tables. Warnings are in a table's notes.

namespace boule::inline BOULE_ARCH {

/// An ant colony sized for a dozen inputs and a model that is cheap to ask.
[[nodiscard]] inline ant_colony recipe_optimizer(std::size_t trials = 4000) {
    return ant_colony{{.iterations = trials / 4, .ants = 4, .archive = 40}};
}

[[nodiscard]] inline matrix get_recipe_points(std::span<const recipe> recipes) {
    matrix points;
    for (const recipe& next : recipes) {
        points.append_row(next.point);
    }
    return points;
}

/// A row for each recipe: its inputs, each output with NAME_low and NAME_high, and its support_distance.
[[nodiscard]] inline table recipe_table(const design_problem& problem, const design_goal& goal,
                                        std::span<const recipe> recipes) {
    table rows = problem.to_table(get_recipe_points(recipes));
    const auto add = [&](const std::string& name, const auto& value) {
        column cells{.name = std::ranges::contains(rows.names(), name) ? name + "_predicted" : name};
        for (const recipe& next : recipes) {
            cells.values.push_back(value(next));
        }
        rows.add(std::move(cells));
    };
    for (std::size_t k = 0; k < problem.responses.size(); ++k) {
        const response& output = problem.responses[k];
        if (output.is_exact && problem.variables.find_input(output.name) != nullptr) {
            continue;
        }
        add(output.name + (output.is_probability ? "_probability" : ""),
            [k](const recipe& next) { return next.outputs[k].value; });
        if (!output.is_probability && !output.is_exact) {
            add(output.name + "_low", [k](const recipe& next) { return next.outputs[k].low; });
            add(output.name + "_high", [k](const recipe& next) { return next.outputs[k].high; });
        }
        if (!output.is_exact && fails_to_beat(output.test_rmse, output.mean_rmse)) {
            rows.notes.push_back(make_diagnostic("The model of ", output.name,
                                                 " did not beat the mean on held-out rows; do not rely on it."));
        }
    }
    if (problem.space.success_probability && rows.find("success_probability") == nullptr) {
        add("success_probability",
            [&](const recipe& next) { return significant(problem.space.success_probability(next.point), 3); });
    }
    add("support_distance", [](const recipe& next) { return significant(next.support, 3); });
    for (std::size_t i = 0; i < recipes.size(); ++i) {
        const recipe::estimate& reached = recipes[i].outputs[goal.response];
        if (goal.kind == aim::target && goal.further_objectives.empty() &&
            goal.cost(reached.value) > (reached.high - reached.low) / 4) {
            rows.notes.push_back(make_diagnostic("Recipe ", i + 1, " does not reach the target: it comes to ",
                                                 rounded_text(reached.value), "."));
        }
        if (recipes[i].support > 1) {
            rows.notes.push_back(
                make_diagnostic("Recipe ", i + 1, " is far from the known runs, so its intervals may be too narrow."));
        }
    }
    return rows;
}

namespace detail {

/// The predictions at `points`: a column for each response, missing where it has no function.
[[nodiscard]] inline matrix predict_responses(std::span<const response> responses, const matrix& points,
                                              const fit_context& context) {
    matrix values(points.rows(), responses.size(), missing);
    context.for_each(points.rows(), [&](std::size_t i) {
        for (std::size_t k = 0; k < responses.size(); ++k) {
            values(i, k) = responses[k].predict ? responses[k].predict(points.row(i)) : missing;
        }
    });
    return values;
}

/// The known, failed and pending runs of `problem`, and the points `candidates`, as features.
[[nodiscard]] inline run_pool make_run_pool(const design_problem& problem, const matrix& candidates = {}) {
    const design_variables& variables = problem.variables;
    run_pool pool{.known = variables.to_features(problem.space.known),
                  .candidates = variables.to_features(candidates),
                  .failed = variables.to_features(problem.space.failed),
                  .pending = variables.to_features(problem.space.pending)};
    pool.categorical_columns =
        variables.find_categorical_features(std::max(pool.known.columns(), pool.candidates.columns()));
    return pool;
}

/// A sentence on the failed runs, and one for each yes/no output that lowers a score.
[[nodiscard]] inline std::vector<diagnostic> describe_failures(const design_problem& problem,
                                                               const std::optional<design_goal>& goal) {
    std::vector<diagnostic> notes;
    if (problem.space.failed.rows() > 0) {
        notes.push_back(make_diagnostic("Recipes like the ", format_count(problem.space.failed.rows(), "failed run"),
                                        " score lower."));
    }
    for (std::size_t k = 0; k < problem.responses.size(); ++k) {
        const response& output = problem.responses[k];
        if (output.is_probability && !std::isnan(output.success_value) &&
            !(goal && std::ranges::contains(goal->get_response_indices(), k))) {
            notes.push_back(
                make_diagnostic("A recipe scores lower where ", output.name, " is likely to be ",
                                problem.get_variable(output.name).categories.at(output.success_value == 1 ? 0 : 1),
                                "; a limit on ", output.name, " replaces this rule."));
        }
    }
    return notes;
}

/// The points of the best known runs: whole fronts, until there are five.
[[nodiscard]] inline matrix find_best_known_points(const design_problem& problem, const design_goal& goal) {
    std::vector<std::size_t> indices;
    for (const bool should_keep_limits : {true, false}) {
        for (const auto& front : sort_non_dominated(get_known_costs(problem.responses, goal, should_keep_limits))) {
            if (indices.size() < 5) {
                indices.append_range(front);
            }
        }
    }
    return select_points(problem.space.known, indices);
}

/// choose_next_runs among the points `candidates`, with the source and the predictions of `problem`.
template <class = void>
[[nodiscard]] next_runs choose_among_points(const design_problem& problem, std::span<const response> responses,
                                            const matrix& candidates, const std::optional<design_goal>& goal,
                                            std::size_t count, const fit_context& context) {
    run_pool pool = make_run_pool(problem, candidates);
    pool.candidate_values = predict_responses(responses, candidates, context);
    pool.pending_values = predict_responses(responses, problem.space.pending, context);
    pool.source = problem.source_features;
    pool.source_values = matrix(pool.source.rows(), responses.size(), missing);
    for (std::size_t i = 0; i < pool.source.rows(); ++i) {
        std::ranges::copy(problem.source_values.row(i), pool.source_values.row(i).begin());
    }
    return choose_next_runs(pool, responses, goal, count, context);
}

/// Gives a problem of fewer than 2 known runs the features and the nonlinear constraints of its process.
template <class = void>
void apply_process_knowledge(design_problem& problem, const fit_context& context) {
    if (problem.variables.needs_reference_rows()) {
        random_engine random(context.seed);
        const matrix points = draw_candidates(problem.space, 2, random);
        problem.variables.set_reference_rows(
            select_points(points, find_indices(points.rows(), [](std::size_t i) { return i < 2; })), context);
    }
    problem.variables.constrain_space(problem.space);
}

} // namespace detail

/// Makes recipes for `goal` count the chance of failure, learned from the failed runs and from the yes/no outputs that
/// `goal` does not name. Returns a sentence for each such output.
template <class = void>
std::vector<diagnostic> learn_success_probability(design_problem& problem, const std::optional<design_goal>& goal,
                                                  const fit_context& context = {}) {
    const success_model model(detail::make_run_pool(problem), problem.responses, goal, context);
    if (model.has_failures()) {
        problem.space.success_probability = [model, variables = problem.variables](std::span<const double> point) {
            matrix points;
            points.append_row(point);
            return model.predict_probability(variables.to_features(points).row(0));
        };
    }
    return detail::describe_failures(problem, goal);
}

/// The result of plan_runs.
struct suggested_runs {
    matrix points{};           ///< Most useful first.
    table rows{};              ///< The same, as the inputs to set, with notes for the user.
    bool is_exploring = false; ///< The runs so far tell too little to aim at the goal or at a model's error.
};

/// The next `count` runs: to reach `goal` or, without one, to lower the error of all outputs. Before there are two
/// results they follow the source towards the goal or, without both, fill the space. If fewer runs are possible, it
/// gives those, and a note. Throws as draw_candidates.
template <class = void>
[[nodiscard]] suggested_runs plan_runs(design_problem problem, std::size_t count,
                                       const std::optional<design_goal>& goal = {}, const fit_context& context = {}) {
    at_least(1).at_most(500).check("count", static_cast<double>(count));
    if (goal) {
        goal->check_structure(problem.responses);
    }
    const std::span<const response> responses = goal ? std::span(problem.responses) : problem.modelled();
    const std::vector<std::size_t> used =
        goal ? goal->get_response_indices() : find_indices(responses.size(), [](std::size_t) { return true; });
    const auto has_results = [&](std::size_t k) { return sort_present(responses[k].known).size() >= 2; };
    const bool is_first = goal ? !std::ranges::all_of(used, has_results) : std::ranges::none_of(used, has_results);
    detail::apply_process_knowledge(problem, context);
    random_engine random(context.seed);
    const matrix candidates =
        draw_candidates(problem.space, (goal || is_first ? 3000 : 1000) + (2 * count), random,
                        goal && !is_first ? detail::find_best_known_points(problem, *goal) : matrix());
    const std::size_t possible_count = std::min(count, candidates.rows());
    const bool has_source = problem.source_features.rows() > 0;
    std::vector<diagnostic> notes;
    next_runs chosen;
    if (!is_first || (goal && has_source)) {
        chosen = detail::choose_among_points(problem, responses, candidates, goal, possible_count, context);
    }
    if (is_first && !chosen.uses_source) {
        chosen = {.indices = choose_space_filling_runs(problem.space, candidates, possible_count),
                  .is_exploring = true};
        notes.emplace_back("Exploring: there are fewer than 2 results, so these runs fill the space evenly.");
    } else {
        notes = detail::describe_failures(problem, goal);
        if (is_first) {
            notes.emplace_back(
                "Exploring: there are fewer than 2 results, so these runs go where the source meets the goal.");
        } else if (chosen.is_exploring) {
            notes.emplace_back("Exploring: no model beats the mean yet, so these runs go mostly where least is known.");
        }
    }
    if (has_source && !chosen.uses_source) {
        notes.emplace_back(is_first && !goal
                               ? "The source is not used yet: it needs a goal, or 2 results."
                               : "The source is not used: it does not predict its own results for these outputs.");
    }
    if (possible_count < count) {
        notes.push_back(
            make_diagnostic("count is ", count, ", but only ", possible_count, " distinct runs are possible."));
    }
    suggested_runs plan{.points = detail::select_points(candidates, chosen.indices),
                        .is_exploring = chosen.is_exploring};
    plan.rows = problem.to_table(plan.points);
    plan.rows.notes.append_range(notes);
    return plan;
}

/// The rows of plan_runs. `failed` holds further runs that gave no result.
template <class = void>
[[nodiscard]] table suggest_runs(design_problem problem, std::size_t count, const std::optional<design_goal>& goal = {},
                                 const table& failed = {}, const fit_context& context = {}) {
    problem.add_failed_runs(failed);
    return plan_runs(std::move(problem), count, goal, context).rows;
}

} // namespace boule::inline BOULE_ARCH
