#pragma once

#include <boule/design/detail/known_outputs.hpp>
#include <boule/design/recipe.hpp>
#include <boule/design/recipe_front.hpp>
#include <boule/workflow/advice.hpp>
#include <boule/workflow/design_problem.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

// A search asks a model thousands of times, and a calibrated simulator needs a solve for each answer. So an emulator
// proposes recipes, the simulator solves them, and the search then chooses among those that were solved.

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The steps of list_simulated_recipes. It borrows its arguments.
template <class = void>
class recipe_simulator {
public:
    recipe_simulator(const design_problem& problem, const recipe_options& options, const fit_context& context)
        : problem_(&problem), options_(validated(options)), context_(&context), emulated_(problem.responses) {}

    [[nodiscard]] const matrix& get_points() const { return points_; }

    /// Solves the points, and keeps those that have a valid solution.
    void add_points(const matrix& points) {
        std::vector<std::uint8_t> is_valid(points.rows());
        context_->for_each("simulated recipes", points.rows(), [&](std::size_t i) {
            is_valid[i] = std::ranges::all_of(problem_->responses, [&](const response& next) {
                return !next.has_solution || next.has_solution(points.row(i));
            });
        });
        for (std::size_t i = 0; i < points.rows(); ++i) {
            if (is_valid[i] != 0 && solved_->emplace(points.row(i).begin(), points.row(i).end()).second) {
                points_.append_row(points.row(i));
            }
        }
    }

    /// Points from all over the space, those within reach of the known runs first.
    void add_sample() {
        const design_space& space = problem_->space;
        const auto free_count = static_cast<std::size_t>(std::ranges::count(space.inputs, false, &design_input::fixed));
        const std::size_t count = std::max(std::clamp<std::size_t>(10 * free_count, 30, 120), 3 * options_.count);
        random_engine random(context_->seed);
        const matrix drawn = draw_candidates(space, 4 * count, random, space.known);
        const support_distance support(space.known);
        std::vector<std::size_t> indices =
            find_indices(drawn.rows(), [&](std::size_t i) { return support(drawn.row(i)) <= options_.reach; });
        indices.append_range(
            find_indices(drawn.rows(), [&](std::size_t i) { return support(drawn.row(i)) > options_.reach; }));
        indices.resize(std::min(indices.size(), count));
        add_points(select_points(drawn, indices));
    }

    /// Each simulated response is exact at the solved points. Elsewhere a Gaussian process on those predicts it, with
    /// the interval of the held-out errors.
    const std::vector<response>& fit_emulators() {
        require<invalid_data>(points_.rows() > 0, "the simulator has no valid solution for any recipe in these ranges");
        const matrix features = problem_->variables.to_features(points_);
        context_->for_each(emulated_.size(), [&](std::size_t k) {
            const response& exact = problem_->responses[k];
            if (!exact.has_solution) {
                return;
            }
            std::vector<double> values;
            for (std::size_t i = 0; i < points_.rows(); ++i) {
                values.push_back(exact.predict(points_.row(i)));
            }
            const auto is_solved = [solved = solved_](std::span<const double> point) {
                return solved->contains({point.begin(), point.end()});
            };
            emulated_[k].predict =
                [exact, is_solved, variables = problem_->variables,
                 model = fit_known_outputs(features, values, context_->child(k))](std::span<const double> point) {
                    return is_solved(point)
                               ? exact.predict(point)
                               : model.predict(variables.to_features(matrix(matrix_view(point, point.size()))))[0];
                };
            emulated_[k].interval = [exact, is_solved, predict = emulated_[k].predict](std::span<const double> point,
                                                                                       double coverage) {
                const double reach = is_solved(point) ? 0 : exact.half_width(point, coverage);
                return is_solved(point) ? exact.interval(point, coverage)
                                        : value_span{predict(point) - reach, predict(point) + reach};
            };
        });
        return emulated_;
    }

    /// Solves the emulators' best recipes, twice, and then improves each of a single objective in a shrinking box.
    void add_optimized_points(const design_goal& goal) {
        constexpr int local_round_count = 5;
        matrix anchors;
        for (std::size_t round = 0; round < 2; ++round) {
            fit_emulators();
            anchors = search(problem_->space, emulated_, goal, options_, round);
            add_points(anchors);
        }
        fit_emulators();
        for (int round = 0; round < local_round_count && goal.further_objectives.empty(); ++round) {
            matrix proposals;
            for (std::size_t i = 0; i < anchors.rows(); ++i) {
                proposals.append_row(search_near(anchors.row(i), goal, std::ldexp(0.2, -round)));
            }
            add_points(proposals);
            for (std::size_t i = 0; i < anchors.rows(); ++i) {
                if (solved_->contains({proposals.row(i).begin(), proposals.row(i).end()})) {
                    std::ranges::copy(proposals.row(i), anchors.row(i).begin());
                }
            }
        }
    }

private:
    /// No points if none keeps the limits, or if a model does not beat the mean; the final search then says so.
    [[nodiscard]] matrix search(const design_space& space, std::span<const response> responses, const design_goal& goal,
                                recipe_options options, std::size_t stream) const {
        const fit_context context{.seed = derive_seed(context_->seed, stream)};
        options.count = std::min<std::size_t>(options.count, 20);
        try {
            return get_recipe_points(
                goal.further_objectives.empty()
                    ? find_recipes(recipe_optimizer(2000), space, responses, goal, options, context)
                    : find_recipe_front(space, responses, goal, options, 6000, context));
        } catch (const invalid_data&) {
            return {};
        }
    }

    /// The best point within `radius`, as a share of each span, by emulators that are shifted to be exact at `anchor`.
    /// The limits are tightened a little, so that the emulators' error seldom carries the point past them.
    [[nodiscard]] std::vector<double> search_near(std::span<const double> anchor, design_goal goal,
                                                  double radius) const {
        design_space box = problem_->space;
        for (std::size_t j = 0; j < anchor.size(); ++j) {
            design_input& input = box.inputs[j];
            const double reach =
                input.levels.empty() ? std::max(radius * (input.span.high - input.span.low), input.step) : 0;
            input.bound({input.round_value(anchor[j] - reach), input.round_value(anchor[j] + reach)});
        }
        std::vector<response> responses = emulated_;
        for (std::size_t k = 0; k < responses.size(); ++k) {
            if (const response& exact = problem_->responses[k]; exact.has_solution) {
                std::vector<double> beside(anchor.begin(), anchor.end());
                beside[0] = std::nextafter(beside[0], infinity); // not a solved point, so the emulator answers
                const double value = exact.predict(anchor);
                const value_span interval =
                    options_.cautious ? exact.interval(anchor, options_.coverage) : value_span{value, value};
                responses[k].predict = [predict = emulated_[k].predict, solved = solved_,
                                        shift = value - emulated_[k].predict(beside)](std::span<const double> point) {
                    return predict(point) + (solved->contains({point.begin(), point.end()}) ? 0 : shift);
                };
                responses[k].interval = [predict = responses[k].predict, interval, value](std::span<const double> point,
                                                                                          double /*coverage*/) {
                    return value_span{predict(point) + interval.low - value, predict(point) + interval.high - value};
                };
            }
        }
        for (auto& [index, span] : goal.limits) {
            const double margin = responses[index].has_solution
                                      ? std::min(0.3 * radius * responses[index].mean_rmse, (span.high - span.low) / 4)
                                      : 0;
            span = {span.low + margin, span.high - margin};
        }
        recipe_options options = options_;
        options.count = 1;
        const bool is_fixed = std::ranges::all_of(box.inputs, &design_input::fixed);
        const matrix best = is_fixed ? matrix() : search(box, responses, goal, options, points_.rows());
        std::vector<double> point(anchor.begin(), anchor.end());
        for (std::size_t j = 0; j < best.columns() && best.rows() > 0; ++j) {
            point[j] = problem_->space.inputs[j].round_value(best(0, j));
        }
        return problem_->space.repair_point(point).value_or(std::vector(anchor.begin(), anchor.end()));
    }

    const design_problem* problem_;
    recipe_options options_;
    const fit_context* context_;
    std::vector<response> emulated_;
    matrix points_;
    std::shared_ptr<point_set> solved_ = std::make_shared<point_set>();
};

/// Only the ratio of a simulator's logged inputs is chosen. Throws invalid_option if `goal` names one of them.
inline void check_logged_inputs(const design_problem& problem, const design_goal& goal) {
    for (const std::size_t input : problem.calibration->get_simulator().get_logged_inputs()) {
        const std::string& name = problem.variables.get_inputs().at(input).name;
        for (const std::size_t index : goal.get_response_indices()) {
            require(problem.responses[index].name != name, name,
                    " cannot be a goal or have a limit, as the total power follows from the other inputs; model "
                    "total_power_kw, and name that");
        }
    }
}

/// Scales the logged inputs in `rows`, which are `points`, to the simulator's total.
inline void scale_logged_inputs(const design_problem& problem, const matrix& points, table& rows) {
    for (std::size_t i = 0; i < points.rows(); ++i) {
        const std::vector<double> row = problem.variables.get_mapping()->to_row(points.row(i));
        for (const std::size_t input : problem.calibration->get_simulator().get_logged_inputs()) {
            std::ranges::find(rows.columns, problem.variables.get_inputs().at(input).name, &column::name)->values[i] =
                significant(problem.calibration->get_logged_input_factor(row) * row[input], 5);
        }
    }
}

} // namespace detail

/// If a response of `problem` runs a simulator, solves some 50 to 200 recipes, sampled and optimised for `goal`, and
/// makes those with a valid solution the only ones to choose from. Listed candidates are all solved instead, up to
/// 2,000. Call it last before find_recipes, find_recipe_front or plan_runs, with the count, reach and caution that they
/// will have. Returns a sentence on what it did, or nothing. Throws invalid_data if no recipe has a valid solution.
template <class = void>
std::vector<diagnostic> list_simulated_recipes(design_problem& problem, const std::optional<design_goal>& goal,
                                               const recipe_options& options = {}, const fit_context& context = {}) {
    constexpr std::size_t max_listed_count = 2000;
    if (!problem.calibration) {
        return {};
    }
    if (goal) {
        detail::check_logged_inputs(problem, *goal);
    }
    detail::recipe_simulator<> simulator(problem, options, context);
    const bool is_listed = problem.space.listed.rows() > 0;
    if (is_listed) {
        const matrix allowed = get_allowed_points(problem.space);
        require(allowed.rows() <= max_listed_count, "there are ", allowed.rows(),
                " candidates; a simulator's model takes at most ", max_listed_count);
        simulator.add_points(allowed);
    } else {
        simulator.add_sample();
        if (goal) {
            simulator.add_optimized_points(*goal);
        }
    }
    std::vector<response> responses = simulator.fit_emulators();
    table rows = problem.to_table(simulator.get_points());
    if (!is_listed) {
        detail::scale_logged_inputs(problem, simulator.get_points(), rows);
    }
    problem.responses = std::move(responses);
    problem.space.listed = simulator.get_points();
    problem.candidates = std::move(rows);
    return {make_diagnostic("The choice is among ", format_count(problem.space.listed.rows(), "recipe"),
                            " for which the calibrated simulator found a valid solution.",
                            is_listed || problem.calibration->get_simulator().get_logged_inputs().empty()
                                ? ""
                                : " The heater powers keep their chosen ratio, at the total that it predicts.")};
}

} // namespace boule::inline BOULE_ARCH
