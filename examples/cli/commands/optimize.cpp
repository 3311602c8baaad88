#include "../command.hpp"
#include "../shared/advice.hpp"

#include <boule/optimize/bayesian.hpp>
#include <boule/optimize/random_search.hpp>
#include <boule/workflow/advice.hpp>
#include <boule/workflow/simulated_recipes.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace boule::cli::optimize_command {

std::vector<recipe> search_recipes(invocation& call, design_problem& problem, const design_goal& goal) {
    const bool is_front = !goal.further_objectives.empty();
    const recipe_options options{.count = call.has("--count") ? call.count("--count", at_least(1).at_most(100))
                                          : is_front          ? 10
                                                              : 3,
                                 .coverage = call.number("--interval", above(0).below(1)),
                                 .reach = call.number("--reach"),
                                 .cautious = call.has("--cautious")};
    const std::string name = call.text("--optimizer");
    require(name == "ant-colony" || name == "bayesian" || name == "random", "--optimizer is ", name,
            "; it must be one of ant-colony, bayesian, random");
    require(!is_front || !call.has("--optimizer"), "--optimizer needs a single goal, as a front has its own search");
    const std::size_t default_trial_count = is_front ? 12000 : name == "bayesian" ? 150 : 4000;
    const std::size_t trials = call.has("--trials")
                                   ? call.count("--trials", at_least(1).at_most(name == "bayesian" ? 2000 : 1e6))
                                   : default_trial_count;
    for (const std::string& line : format_notes(list_simulated_recipes(problem, goal, options, call.context()))) {
        call.note(line);
    }
    if (is_front) {
        return find_recipe_front(problem.space, problem.responses, goal, options, trials, call.context());
    }
    const auto search = [&](const auto& optimizer) {
        return find_recipes(optimizer, problem.space, problem.responses, goal, options, call.context());
    };
    return name == "bayesian" ? search(bayesian{{.trials = trials}})
           : name == "random" ? search(random_search{{.trials = trials}})
                              : search(recipe_optimizer(trials));
}

void run(invocation& call) {
    advice_setup setup = read_advice_setup(call, false);
    require(setup.goal.has_value(), "give a column to --minimize, --maximize or --target");
    const std::vector<diagnostic> notes = learn_success_probability(setup.problem, setup.goal, call.context());
    const std::vector<recipe> recipes = search_recipes(call, setup.problem, *setup.goal);
    table rows = recipe_table(setup.problem, *setup.goal, recipes);
    rows.notes.append_range(notes);
    emit_advice(call, setup, get_recipe_points(recipes), rows, "recipes");
}

const registration entry(
    {.name = "optimize",
     .help = "Find the inputs that minimise, maximise or hit a value of a column, or a Pareto front",
     .example = "boule optimize si.json --target deflection=0 --limit v_over_g=0.0012:0.0014 --fix x4=5",
     .options = with_advice_options(
         {{"--count", "N", "The best recipe and distinct alternatives (default 3, or 10 on a front)"},
          {"--interval", "SHARE", "The share of true values that the bounds should hold", "0.9"},
          {.name = "--cautious", .help = "Keep whole intervals within the limits, not only predictions"},
          {"--reach", "X", "How far from the known runs to look; 1 is as far as they lie apart", "1"},
          {"--optimizer", "NAME", "ant-colony, bayesian or random", "ant-colony"},
          {"--trials", "N", "Predictions for each recipe (default 4000; 150 for bayesian; 12000 for a whole front)"}},
         false),
     .run = run});

} // namespace boule::cli::optimize_command
