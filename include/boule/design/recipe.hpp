#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/context.hpp>
#include <boule/core/options.hpp>
#include <boule/design/candidates.hpp>
#include <boule/design/design_space.hpp>
#include <boule/design/goal.hpp>
#include <boule/design/support.hpp>
#include <boule/optimize/minimize.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct recipe_options {
    std::size_t count = 3;    ///< The best recipe and its alternatives.
    double coverage = 0.9;    ///< Of the intervals.
    double reach = 1;         ///< The greatest support_distance allowed. Above 1 the intervals are not to be trusted.
    double separation = 0.15; ///< The least design_space::separation between two recipes.
    bool cautious = false;    ///< Limits must hold over a whole interval, and not only for the prediction.

    void fields(auto& field) {
        field("count", count, at_least(1).at_most(100));
        field("coverage", coverage, above(0).below(1));
        field("reach", reach, above(0));
        field("separation", separation, above(0).at_most(1));
        field("cautious", cautious);
    }
};

struct recipe {
    struct estimate {
        double value = 0;
        double low = 0;
        double high = 0;
    };

    std::vector<double> point{};
    std::vector<estimate> outputs{}; ///< One for each response.
    double support = 0;              ///< Its support_distance.
    double cost = 0;                 ///< What the search minimised.
};

namespace detail {

/// Scores points in units of the models' held-out errors, and keeps the best that breaks no rule.
template <class = void>
class recipe_objective {
public:
    recipe_objective(const design_space& space, std::span<const response> responses, const design_goal& goal,
                     recipe_options options)
        : space_(&space), responses_(responses), goal_(&goal), objectives_(goal.get_objectives()), options_(options),
          support_(space.known) {
        for (const design_objective& objective : objectives_) {
            double worst = -infinity;
            for (const double value : responses[objective.response].known) {
                worst = std::fmax(worst, objective.cost(value));
            }
            failure_costs_.push_back(worst);
        }
    }

    /// Missing for a point that is not feasible. Breaking a rule costs in proportion, which shows a search the way in.
    double operator()(std::vector<double> point) {
        if (!space_->allows(point)) {
            return missing;
        }
        const double support = support_(point);
        double constraint_violation = get_violation(point, support);
        for (const recipe& earlier : found_) {
            constraint_violation += 50 * std::max(0.0, options_.separation - space_->separation(point, earlier.point));
        }
        // Many points hit a target, and the one nearest to known rows is the likeliest to do so in the real world.
        const double miss = get_costs(point)[0];
        const double cost = (goal_->kind == aim::target ? std::hypot(miss, 0.2) : miss) + (0.5 * support);
        if (constraint_violation == 0 && std::isfinite(cost) && (!best_ || cost < best_->cost)) {
            best_ = recipe{.point = std::move(point), .cost = cost};
        }
        return cost + (20 * constraint_violation);
    }

    /// How far `point` lies beyond the reach and the limits; 0 within them.
    [[nodiscard]] double get_violation(std::span<const double> point) const {
        return get_violation(point, support_(point));
    }

    /// The expected cost of each objective. A failed run counts as the worst known one.
    [[nodiscard]] std::vector<double> get_costs(std::span<const double> point) const {
        const double failure_probability = space_->success_probability ? 1 - space_->success_probability(point) : 0;
        std::vector<double> costs;
        for (const design_objective& objective : objectives_) {
            const double cost = objective.cost(responses_[objective.response].predict(point));
            const double loss = std::max(0.0, failure_costs_[costs.size()] - cost);
            costs.push_back((cost + (failure_probability * loss)) / get_unit(objective.response));
        }
        return costs;
    }

    [[nodiscard]] recipe make_recipe(std::span<const double> point, double cost) const {
        recipe result{.point = {point.begin(), point.end()}, .support = support_(point), .cost = cost};
        for (const response& next : responses_) {
            const double value = next.predict(point);
            const value_span interval = next.get_interval(point, value, options_.coverage);
            result.outputs.push_back({value, interval.low, interval.high});
        }
        return result;
    }

    /// Ends a search, whose best point later ones must keep away from. False if it found none.
    bool keep_best() {
        if (!best_) {
            return false;
        }
        found_.push_back(make_recipe(best_->point, best_->cost));
        best_.reset();
        return true;
    }

    [[nodiscard]] const std::vector<recipe>& found() const { return found_; }

private:
    [[nodiscard]] double get_violation(std::span<const double> point, double support) const {
        double violation = 50 * std::max(0.0, support - options_.reach);
        for (const auto& [index, span] : goal_->limits) {
            const double value = responses_[index].predict(point);
            const value_span reached = options_.cautious
                                           ? responses_[index].get_interval(point, value, options_.coverage)
                                           : value_span{value, value};
            violation += std::max({0.0, span.low - reached.low, reached.high - span.high}) / get_unit(index);
        }
        return violation;
    }

    [[nodiscard]] double get_unit(std::size_t index) const {
        const double unit = std::fmax(responses_[index].test_rmse, 0.02 * responses_[index].mean_rmse);
        return unit > 0 ? unit : 1;
    }

    const design_space* space_;
    std::span<const response> responses_;
    const design_goal* goal_;
    std::vector<design_objective> objectives_;
    std::vector<double> failure_costs_;
    recipe_options options_;
    support_distance support_;
    std::optional<recipe> best_;
    std::vector<recipe> found_;
};

/// The points that a search tries first: the allowed rows of `space.listed`, or else those nearest to the known runs
/// or, if none is feasible, drawn ones. Throws invalid_option, naming the cause, if the constraints allow none.
template <class = void>
[[nodiscard]] matrix list_start_points(const design_space& space, std::uint64_t seed) {
    if (space.listed.rows() > 0) {
        return get_allowed_points(space);
    }
    space.check_constraints();
    matrix points;
    for (std::size_t i = 0; i < space.known.rows(); ++i) {
        if (const auto point = space.repair_point(space.nearest_to(space.known.row(i)))) {
            points.append_row(*point);
        }
    }
    random_engine random(seed);
    return points.rows() > 0 ? points : draw_candidates(space, 100, random);
}

inline void require_recipes(std::size_t count) {
    require<invalid_data>(count > 0, "no feasible recipe near the known runs keeps the limits; loosen them, "
                                     "free more inputs, raise reach, or add runs there");
}

} // namespace detail

/// Up to options.count distinct recipes, best first, each from one run of the optimiser. Throws invalid_data if a model
/// that the goal rests on does not beat the mean, or if no supported point keeps the limits.
template <Optimizer O>
[[nodiscard]] std::vector<recipe> find_recipes(const O& optimizer, const design_space& space,
                                               std::span<const response> responses, const design_goal& goal,
                                               const recipe_options& options = {}, const fit_context& context = {}) {
    goal.check(responses);
    require(goal.further_objectives.empty(), "the goal has several objectives; call find_recipe_front");
    const search_space axes = space.axes();
    detail::recipe_objective<> evaluate_point(space, responses, goal, validated(options));
    const auto objective = [&](const settings& shares) {
        const auto point =
            space.repair_point(space.point_at([&](std::size_t j) { return shares[space.inputs[j].name]; }));
        return point ? evaluate_point(*point) : missing;
    };
    const matrix starts = detail::list_start_points(space, context.seed);
    for (std::size_t k = 0; k < options.count; ++k) {
        context.report("recipes", k, options.count);
        for (std::size_t i = 0; i < starts.rows(); ++i) {
            evaluate_point({starts.row(i).begin(), starts.row(i).end()});
        }
        if (space.listed.rows() == 0) {
            static_cast<void>(minimize(optimizer, axes, objective, context.child(k)));
        }
        if (!evaluate_point.keep_best()) {
            break;
        }
    }
    std::vector<recipe> recipes = evaluate_point.found();
    detail::require_recipes(recipes.size());
    std::ranges::stable_sort(recipes, {}, &recipe::cost);
    return recipes;
}

} // namespace boule::inline BOULE_ARCH
