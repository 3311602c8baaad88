#pragma once

#include <boule/design/candidates.hpp>
#include <boule/table/outcomes.hpp>
#include <boule/table/roles.hpp>
#include <boule/table/table.hpp>
#include <boule/workflow/design_problem.hpp>
#include <boule/workflow/design_request.hpp>
#include <boule/workflow/detail/table_material.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The inputs that `request` bounds. One with a level that is no number is categorical.
[[nodiscard]] inline std::vector<variable> list_requested_inputs(const design_request& request) {
    std::vector<variable> inputs;
    for (const settings* group : {&request.ranges, &request.levels, &request.fixed}) {
        for (const setting& assignment : *group) {
            const std::vector<std::string> items = split_list(assignment.spelling());
            inputs.emplace_back(assignment.name);
            if (group != &request.ranges &&
                std::ranges::any_of(items, [](const std::string& item) { return !parse_plain_number(item); })) {
                inputs.back().categories = collect_levels({.kind = column_kind::text, .texts = items});
            }
        }
    }
    return inputs;
}

/// The columns of `rows` that `roles` names as inputs, or that `request` bounds or constrains.
[[nodiscard]] inline std::vector<const column*> find_declared_inputs(const table& rows, const design_request& request,
                                                                     const column_roles& roles) {
    std::vector<const column*> declared;
    for (const std::string& name : roles.inputs) {
        declared.push_back(rows.find(name));
    }
    for (const settings* group : {&request.ranges, &request.levels, &request.fixed, &request.steps}) {
        for (const setting& assignment : *group) {
            declared.push_back(rows.find(assignment.name));
        }
    }
    const std::vector<std::string> names = rows.names();
    const auto find_index = [&rows](std::string_view name) {
        const column* found = rows.find(name);
        return found == nullptr ? std::nullopt : std::optional<std::size_t>(found - rows.columns.data());
    };
    for (const std::string& text : request.constraints) {
        try {
            for (const linear_constraint& constraint : parse_constraints(text, names, find_index)) {
                for (std::size_t j = 0; j < names.size(); ++j) {
                    if (constraint.weights[j] != 0) {
                        declared.push_back(&rows.columns[j]);
                    }
                }
            }
        } catch (const error&) {
            continue; // apply_request reports it, unless it names a variable of the design_mapping
        }
    }
    return declared;
}

/// Whether `candidates` has values of the column `name` but none of another of `goal_names`, which is thus a result.
[[nodiscard]] inline bool is_listed_setting(const table& candidates, const std::string& name,
                                            const std::vector<std::string>& goal_names) {
    const auto has_values = [&](const std::string& next) {
        const column* cells = candidates.find(next);
        return cells != nullptr && describe(*cells).missing_cells < candidates.rows();
    };
    return has_values(name) && !std::ranges::all_of(goal_names, has_values);
}

/// Whether `cells` has a number in each row of `runs` up to a run in progress: its last row, in which the other
/// columns of `goal_names`, all to its right, are empty.
[[nodiscard]] inline bool is_planned_setting(const table& runs, const column& cells,
                                             const std::vector<std::string>& goal_names) {
    const std::vector<std::size_t> filled =
        find_indices(runs.rows(), [&](std::size_t i) { return !cells.is_missing(i); });
    if (cells.kind != column_kind::number || filled.empty() || filled.back() + 1 != filled.size()) {
        return false;
    }
    std::vector<const column*> others;
    for (const std::string& name : goal_names) {
        others.push_back(&runs.at(name));
    }
    std::erase(others, &cells);
    return !others.empty() && std::ranges::all_of(others, [&](const column* other) {
        return other > &cells && other->is_missing(filled.back());
    });
}

/// Throws invalid_option if an input lies between two columns of `runs` that only the goal makes outputs, as one of
/// them may well be a setting. For adjacent ones, adds a note.
inline void check_goal_outputs(const table& runs, const design_request& request, const column_choice& choice,
                               std::vector<diagnostic>& notes) {
    std::vector<const column*> goals;
    for (const std::string& name : request.list_goal_names()) {
        goals.push_back(runs.find(name));
    }
    std::vector<std::string> results;
    bool follows_input = false;
    for (const column& cells : runs.columns) {
        if (std::ranges::contains(choice.inputs, cells.name, &column_info::name)) {
            follows_input = !results.empty();
        } else if (std::ranges::contains(goals, &cells) && !is_outcome_column(cells) &&
                   std::ranges::contains(choice.outputs, cells.name, &column_info::name)) {
            if (follows_input) {
                fail<invalid_option>(runs.source_name, ": ", results.back(),
                                     " could be a setting or a result, as inputs lie between it and ", cells.name,
                                     "; give a setting's ", option_ref{"design_request::ranges"},
                                     ", or name the results with ", option_ref{"column_roles::outputs"});
            }
            results.push_back(cells.name);
        }
    }
    if (results.size() > 1) {
        notes.push_back(make_diagnostic("Taken as results: ", join(results), "; if one is a setting, give its ",
                                        option_ref{"design_request::ranges"}, "."));
    }
}

/// Sets `roles.outputs`, unless it has some, to the goal's columns of `runs` that nothing shows to be inputs, and
/// to its columns of yes/no outcomes. `notes` receives the columns that runs in progress or `candidates` show to be
/// inputs.
inline void choose_goal_outputs(const table& runs, const table& candidates, const design_request& request,
                                column_roles& roles, std::vector<diagnostic>& notes) {
    std::vector<const column*> taken = find_declared_inputs(runs, request, roles);
    const bool is_stated = !roles.outputs.empty();
    std::vector<std::string> names = is_stated ? std::vector<std::string>() : request.list_goal_names();
    std::erase_if(names, [&](const std::string& name) { return std::ranges::contains(taken, &runs.at(name)); });
    for (const std::string& name : names) {
        const column* cells = &runs.at(name);
        if (std::ranges::contains(taken, cells)) {
            continue;
        }
        taken.push_back(cells);
        if (roles.inputs.empty() && (candidates.columns.empty() ? is_planned_setting(runs, *cells, names)
                                                                : is_listed_setting(candidates, name, names))) {
            notes.push_back(make_diagnostic(
                cells->name,
                " is taken as a setting, as rows without results have it; if it is a result, name the results with ",
                option_ref{"column_roles::outputs"}, "."));
        } else {
            roles.outputs.push_back(cells->name);
        }
    }
    require(!roles.outputs.empty(), runs.source_name, ": no column is named as a result; give a goal, or ",
            option_ref{"column_roles::outputs"});
    for (const std::string& name : roles.exclude) {
        taken.push_back(runs.find(name));
    }
    for (const column& cells : runs.columns) { // a column that names failures marks failed runs instead
        if (!is_stated && !std::ranges::contains(taken, &cells) && is_outcome_column(cells) &&
            std::ranges::none_of(cells.texts, means_failure) && parse_yes_no_column(cells)) {
            roles.outputs.push_back(cells.name);
        }
    }
}

/// Adds to `roles.categorical` the text columns of `runs` that is_category rejects although `request` bounds them, or
/// only because fewer than 6 rows cannot repeat their levels.
inline void declare_text_inputs(const table& runs, const table& candidates, const design_request& request,
                                column_roles& roles, const process_knowledge& process) {
    const std::vector<const column*> declared = find_declared_inputs(runs, request, roles);
    const column_choice choice = choose_columns(runs, roles, process);
    for (const auto& [name, reason] : choice.skipped) {
        const column* cells = reason == "text" ? runs.find(name) : nullptr;
        if (cells == nullptr) {
            continue;
        }
        const column* listed = candidates.find(name);
        const bool is_setting = runs.rows() < 6 && !is_remark_column(*cells) && !has_serial_labels(*cells) &&
                                !std::ranges::contains(cells->texts, "") && collect_levels(*cells).size() >= 2 &&
                                (listed == nullptr || is_category(candidates, *listed));
        if (is_setting || std::ranges::contains(declared, cells)) {
            roles.categorical.push_back(name);
        }
    }
}

/// The inputs and outputs of the run book `runs`, whose outcomes are resolved. Unless `roles` names the inputs, a
/// column is none if `candidates` lacks it, or if it is empty in just the rows that have no result.
[[nodiscard]] inline column_choice choose_book_columns(const table& runs, const table& candidates, column_roles roles,
                                                       const process_knowledge& process) {
    const std::vector<std::size_t> finished = find_finished_runs(runs.to_matrix(roles.outputs));
    column_choice choice = choose_columns(runs, roles, process);
    const auto is_set_when_finished = [&](const variable& input) {
        const column& cells = runs.at(input.name);
        return find_indices(runs.rows(), [&](std::size_t i) { return !cells.is_missing(i); }) == finished;
    };
    const bool has_planned_run =
        finished.size() < runs.rows() && !std::ranges::all_of(choice.inputs, is_set_when_finished);
    std::erase_if(choice.inputs, [&](const variable& input) {
        const bool is_unlisted =
            !candidates.columns.empty() && find_matching_column(candidates, input.to_column()) == nullptr;
        const bool is_result = has_planned_run && is_set_when_finished(input);
        if (roles.inputs.empty() && (is_unlisted || is_result)) {
            choice.skipped.push_back({input.name, is_unlisted ? "not among the candidates' columns" : "result"});
        }
        return roles.inputs.empty() && (is_unlisted || is_result);
    });
    require<invalid_data>(!choice.inputs.empty(), runs.source_name, ": no column is left as an input; name some with ",
                          option_ref{"column_roles::inputs"});
    return choice;
}

/// Gives each input of `choice` the unit of its column in `book`, which has no rows, and lists the columns that are
/// neither inputs nor outputs as skipped.
inline void match_book_header(const table& book, column_choice& choice) {
    for (const column& cells : book.columns) {
        const auto is_same = [&](const variable& next) { return book.find(next.name) == &cells; };
        if (const auto input = std::ranges::find_if(choice.inputs, is_same); input != choice.inputs.end()) {
            input->unit = input->unit.empty() ? cells.unit : input->unit;
        } else if (std::ranges::none_of(choice.outputs, is_same)) {
            choice.skipped.push_back({cells.name, "no values or range"});
        }
    }
}

} // namespace detail

/// The problem of a campaign without a model. The inputs are those of the run book `runs`; if that has no rows, those
/// of `candidates`; if that has no columns, those that `request` bounds. The outputs are `roles.outputs`, or else the
/// goal's columns. `notes` receives the choice. Call apply_request next.
template <class = void>
[[nodiscard]] design_problem
make_campaign_problem(table runs, const table& candidates, const design_request& request, column_roles roles,
                      std::vector<diagnostic>& notes, const fit_context& context = {},
                      const std::shared_ptr<const process_knowledge>& process = make_default_process()) {
    column_choice choice{.inputs = detail::list_requested_inputs(request)};
    const std::vector<variable> requested = choice.inputs;
    finished_runs finished;
    const table book = runs;
    if (runs.rows() > 0) {
        const bool is_inferred = roles.outputs.empty() && roles.inputs.empty() && candidates.columns.empty();
        detail::choose_goal_outputs(runs, candidates, request, roles, notes);
        resolve_outcomes(runs, roles.outputs);
        detail::declare_text_inputs(runs, candidates, request, roles, *process);
        choice = detail::choose_book_columns(runs, candidates, roles, *process);
        if (is_inferred) {
            detail::check_goal_outputs(runs, request, choice, notes);
        }
        for (variable& input : choice.inputs) { // a level may be planned before it is run
            for (const variable& other : requested) {
                if (input.is_categorical() && runs.find(other.name) == runs.find(input.name)) {
                    input.categories =
                        collect_levels({.kind = column_kind::text, .texts = other.categories}, input.categories);
                }
            }
        }
        const std::vector<std::size_t> indices =
            find_finished_runs(gather_outputs(runs, choice.outputs, runs.source_name));
        finished.input_values = detail::select_points(gather(runs, choice.inputs, runs.source_name), indices);
        finished.output_values = detail::select_points(gather_outputs(runs, choice.outputs, runs.source_name), indices);
        finished.material = detail::find_table_material(runs, join(roles.target_materials), *process);
    } else {
        std::vector<std::string> names = roles.outputs.empty() ? request.list_goal_names() : roles.outputs;
        if (!candidates.columns.empty()) {
            const bool is_inferred = roles.outputs.empty();
            const std::vector<const column*> declared = detail::find_declared_inputs(candidates, request, roles);
            roles.outputs.clear();
            choice = choose_columns(candidates, roles, *process);
            std::erase_if(choice.inputs, [&](const variable& input) { // a column for the results to come
                const auto is_same = [&](const std::string& name) {
                    return candidates.find(name) == candidates.find(input.name);
                };
                return std::ranges::any_of(names, is_same) &&
                       !std::ranges::contains(declared, candidates.find(input.name)) &&
                       (!is_inferred || !detail::is_listed_setting(candidates, input.name, names));
            });
        }
        require(!choice.inputs.empty(), "without a model or runs, give each input's ",
                option_ref{"design_request::ranges"}, " or ", option_ref{"design_request::levels"}, ", or candidates");
        for (const std::string& name : names) {
            if (!std::ranges::contains(names_of(choice.inputs), name) &&
                !std::ranges::contains(names_of(choice.outputs), name)) {
                choice.outputs.emplace_back(name);
            }
        }
        detail::match_book_header(book, choice);
        finished.material = detail::find_table_material(candidates, join(roles.target_materials), *process);
    }
    std::vector<std::string> reasons;
    for (const auto& [name, reason] : choice.skipped) {
        reasons.push_back(concat(name, " (", reason, ")"));
    }
    notes.push_back(
        make_diagnostic("Inputs: ", join(names_of(choice.inputs)), ".",
                        choice.outputs.empty() ? "" : concat(" Outputs: ", join(names_of(choice.outputs)), "."),
                        reasons.empty() ? "" : concat(" Skipped: ", join(reasons), ".")));
    finished.inputs = choice.inputs;
    finished.outputs = choice.outputs;
    design_problem problem(finished, context, process);
    if (book.rows() > 0) {
        problem.add_unfinished_runs(book);
    } else {
        problem.set_column_order(book);
    }
    return problem;
}

/// Makes `rows` the source of `problem`: runs of a process that may be related, of `material` (empty: as a column of
/// that name says). An input or output that it lacks is missing. Throws invalid_data if it lacks all of either.
template <class = void>
void set_source_runs(design_problem& problem, table rows, const std::string& material = {},
                     const fit_context& context = {}) {
    std::vector<variable> outputs;
    for (const response& output : problem.modelled()) {
        outputs.push_back(problem.get_variable(output.name));
    }
    resolve_outcomes(rows, names_of(outputs));
    const auto complete_columns = [&](const std::vector<variable>& expected, std::string_view role) {
        std::vector<column> absent;
        for (const variable& next : expected) {
            if (find_matching_column(rows, next.to_column()) == nullptr) {
                absent.push_back({.name = next.name, .values = std::vector(rows.rows(), missing)});
            }
        }
        require<invalid_data>(absent.size() < expected.size(), rows.source_name, ": it has none of the ", role, " (",
                              excerpt(join(names_of(expected)), 300), "); columns are matched by name");
        rows.columns.append_range(absent);
    };
    complete_columns(problem.variables.get_inputs(), "inputs");
    complete_columns(outputs, "outputs");
    problem.variables.add_levels(rows);
    const matrix values = gather_outputs(rows, outputs, "the target");
    const std::vector<std::size_t> indices = sample_indices(find_finished_runs(values), 1000, 0);
    problem.source_values = detail::select_points(values, indices);
    problem.source_features = problem.variables.to_source_features(
        detail::select_points(gather(rows, problem.variables.get_inputs(), "the target"), indices),
        detail::find_table_material(rows, material, problem.variables.get_process()), context);
}

} // namespace boule::inline BOULE_ARCH
