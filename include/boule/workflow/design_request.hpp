#pragma once

#include <boule/core/diagnostic.hpp>
#include <boule/core/settings.hpp>
#include <boule/design/linear_constraint.hpp>
#include <boule/text/strings.hpp>
#include <boule/workflow/design_problem.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A goal and the bounds on the inputs, by the columns' names.
struct design_request {
    std::vector<std::string> minimize{}; ///< Outputs or inputs. With `maximize` and `targets`, at most three.
    std::vector<std::string> maximize{};
    settings targets{};                     ///< NAME=VALUE.
    settings limits{};                      ///< NAME=LOW:HIGH, for an output or an input.
    settings fixed{};                       ///< INPUT=VALUE.
    settings ranges{};                      ///< INPUT=LOW:HIGH.
    settings levels{};                      ///< INPUT=A,B,C.
    settings steps{};                       ///< INPUT=SIZE, from the low end in `ranges`, or else from 0.
    std::vector<std::string> constraints{}; ///< As parse_constraints reads them.
    bool ignore_sums = false;               ///< Do not keep the constant sums that the known runs show.

    /// The columns that the objectives and limits name.
    [[nodiscard]] std::vector<std::string> list_goal_names() const {
        std::vector<std::string> names = minimize;
        names.append_range(maximize);
        for (const settings* group : {&targets, &limits}) {
            for (const setting& next : *group) {
                names.push_back(next.name);
            }
        }
        return names;
    }
};

namespace detail {

inline void bound_inputs(design_problem& problem, const design_request& request) {
    std::vector<const design_input*> bounded;
    std::vector<const design_input*> ranged; // those of them with a stated low end
    const auto claim_input = [&](const setting& assignment) -> design_input& {
        design_input& input = problem.input(assignment.name);
        require(!std::ranges::contains(bounded, &input), input.name,
                " is given twice among its fixed value, range and levels");
        bounded.push_back(&input);
        return input;
    };
    for (const settings* group : {&request.fixed, &request.levels}) {
        for (const setting& assignment : *group) {
            design_input& input = claim_input(assignment);
            std::vector<double> levels;
            for (const std::string& item :
                 group == &request.fixed ? std::vector{assignment.spelling()} : split_list(assignment.spelling())) {
                levels.push_back(problem.parse_value(input, item));
            }
            input.limit_to(levels);
        }
    }
    for (const setting& assignment : request.ranges) {
        design_input& input = claim_input(assignment);
        require(!input.is_categorical, input.name, " is categorical; give its levels with ",
                option_ref{"design_request::levels"});
        const value_span range = parse_span(assignment);
        require(std::isfinite(range.high - range.low) || problem.space.known.rows() + problem.space.listed.rows() > 0,
                "the range of ", input.name, " is ", assignment.spelling(), "; without runs it needs both ends");
        input.bound(range);
        if (std::isfinite(range.low)) {
            ranged.push_back(&input);
        }
    }
    for (const setting& assignment : request.steps) {
        design_input& input = problem.input(assignment.name);
        require(!input.is_categorical && (input.levels.empty() || !std::ranges::contains(bounded, &input)), input.name,
                " has levels or a fixed value, so it takes no step");
        input.set_step(assignment.number(), std::ranges::contains(ranged, &input) ? input.span.low : 0);
    }
}

/// An equality replaces a constant sum of the same inputs.
inline void add_constraints(design_problem& problem, const design_request& request) {
    const std::vector<std::string>& names = problem.variables.get_mapping()->get_variable_names();
    design_space& space = problem.space;
    std::vector<linear_constraint> stated;
    for (const std::string& text : request.constraints) {
        stated.append_range(
            parse_constraints(text, names, [&](std::string_view name) { return problem.find_input(name); }));
    }
    for (const setting& assignment : request.limits) {
        if (const std::optional<std::size_t> index = problem.find_input(assignment.name)) {
            stated.push_back({std::vector<double>(names.size()), parse_span(assignment),
                              concat(assignment.name, "=", assignment.spelling())});
            stated.back().weights[*index] = 1;
        }
    }
    const auto get_support = [](const linear_constraint& next) {
        return find_indices(next.weights.size(), [&](std::size_t j) { return next.weights[j] != 0; });
    };
    std::erase_if(problem.constant_sums, [&](const constant_sum& sum) {
        const bool is_dropped = request.ignore_sums || std::ranges::any_of(stated, [&](const linear_constraint& next) {
                                    return next.span.low == next.span.high && get_support(next) == sum.columns &&
                                           std::ranges::all_of(sum.columns, [&](std::size_t j) {
                                               return next.weights[j] == next.weights[sum.columns[0]];
                                           });
                                });
        std::erase_if(space.constraints, [&](const linear_constraint& next) {
            return is_dropped && next.text == sum.to_constraint(names).text;
        });
        return is_dropped;
    });
    for (const linear_constraint& next : stated) {
        for (const std::size_t j : get_support(next)) {
            require(!space.inputs[j].is_categorical, "the constraint \"", next.text, "\" names ", names[j],
                    ", which is categorical; give its levels with ", option_ref{"design_request::levels"});
        }
        space.constraints.push_back(next);
    }
}

} // namespace detail

/// Bounds and constrains the inputs of `problem` as `request` says, and returns its goal, if it has one. Throws
/// invalid_option for an unknown name, a value that cannot be read, or constraints that cannot be met.
template <class = void>
[[nodiscard]] std::optional<design_goal> apply_request(design_problem& problem, const design_request& request) {
    detail::bound_inputs(problem, request);
    detail::add_constraints(problem, request);
    std::vector<design_objective> objectives;
    for (const auto& [names, kind] :
         {std::pair{&request.minimize, aim::minimize}, std::pair{&request.maximize, aim::maximize}}) {
        for (const std::string& name : *names) {
            objectives.push_back({kind, problem.add_response(name)});
        }
    }
    for (const setting& target : request.targets) {
        objectives.push_back({aim::target, problem.add_response(target.name), target.number()});
    }
    std::vector<output_limit> limits;
    for (const setting& assignment : request.limits) {
        const value_span span = parse_span(assignment);
        require(span.low < span.high, "the limit of ", assignment.name, " is ", assignment.spelling(),
                "; it must be LOW:HIGH, LOW: or :HIGH");
        if (!problem.find_input(assignment.name)) {
            limits.push_back({problem.output(assignment.name), span});
        }
    }
    if (objectives.empty()) {
        require(limits.empty(), "a limit on an output needs ", option_ref{"design_request::minimize"}, ", ",
                option_ref{"design_request::maximize"}, " or ", option_ref{"design_request::targets"});
        return std::nullopt;
    }
    design_goal goal{objectives[0].kind,
                     objectives[0].response,
                     objectives[0].value,
                     limits,
                     {objectives.begin() + 1, objectives.end()}};
    goal.check_structure(problem.responses);
    return goal;
}

/// What advice on `problem` keeps to, in sentences: constant sums, levels, steps, and runs that count as taken.
template <class = void>
[[nodiscard]] std::vector<diagnostic> describe_structure(const design_problem& problem) {
    const design_space& space = problem.space;
    std::vector<diagnostic> notes;
    std::vector<std::size_t> one_hot_indices;
    for (const constant_sum& sum : problem.constant_sums) {
        notes.push_back(make_diagnostic("The runs have ",
                                        sum.to_constraint(problem.variables.get_mapping()->get_variable_names()).text,
                                        sum.is_one_hot ? " (one-hot)" : "", ", and so does the advice; ",
                                        option_ref{"design_request::ignore_sums"}, " turns this off."));
        if (sum.is_one_hot) {
            one_hot_indices.append_range(sum.columns);
        }
    }
    std::vector<std::string> grids;
    std::vector<std::string> constants;
    for (std::size_t j = 0; j < space.inputs.size() && space.listed.rows() == 0; ++j) {
        const design_input& input = space.inputs[j];
        std::vector<std::string> levels;
        for (const double level : input.levels) {
            levels.push_back(input.is_categorical
                                 ? problem.get_variable(input.name).categories.at(static_cast<std::size_t>(level))
                                 : exact_text(level));
        }
        if (const std::vector<double> values =
                space.known.rows() < 3 ? std::vector<double>() : sort_present(space.known.column(j));
            !values.empty() && levels.empty() && !input.fixed() &&
            (values.back() < input.span.low || values.front() > input.span.high)) {
            notes.push_back(make_diagnostic("The runs have ", input.name, " from ", values.front(), " to ",
                                            values.back(), ", all outside its range, ", input.span.low, " to ",
                                            input.span.high, "; check the unit."));
        }
        if (input.fixed() && levels.empty()) {
            constants.push_back(concat(input.name, " (", input.span.low, ")"));
        } else if (levels.size() > 1 && !std::ranges::contains(one_hot_indices, j)) {
            grids.push_back(concat(input.name, " (", excerpt(join(levels), 80), ")"));
        } else if (levels.empty() && input.step > 0) {
            grids.push_back(concat(input.name, " (steps of ", input.step, ")"));
        }
    }
    if (!grids.empty()) {
        notes.push_back(make_diagnostic("Kept to levels or steps: ", join(grids), "."));
    }
    if (!constants.empty()) {
        notes.push_back(make_diagnostic("Held constant: ", join(constants), "; ", option_ref{"design_request::ranges"},
                                        " frees an input."));
    }
    if (space.pending.rows() > 0) {
        notes.push_back(make_diagnostic("In progress, so counted as taken: ", format_count(space.pending.rows(), "run"),
                                        " without results."));
    }
    return notes;
}

} // namespace boule::inline BOULE_ARCH
