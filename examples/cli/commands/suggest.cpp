#include "../command.hpp"
#include "../shared/advice.hpp"

#include <boule/workflow/advice.hpp>
#include <boule/workflow/simulated_recipes.hpp>

#include <cstddef>

namespace boule::cli::suggest_command {

void run(invocation& call) {
    const std::size_t count = call.count("--count", at_least(1).at_most(500));
    require(call.has("--source") || !call.has("--source-material"), "--source-material needs --source");
    advice_setup setup = read_advice_setup(call, true);
    const recipe_options options{.count = std::min<std::size_t>(count, 100), .reach = 100}; // a run may explore
    for (const std::string& line :
         format_notes(list_simulated_recipes(setup.problem, setup.goal, options, call.context()))) {
        call.note(line);
    }
    const suggested_runs plan = plan_runs(setup.problem, count, setup.goal, call.context());
    call.result.set("exploring", plan.is_exploring);
    emit_advice(call, setup, plan.points, plan.rows, "runs");
}

const registration entry(
    {.name = "suggest",
     .help = "Choose the next runs, from none on: to reach a goal or, without one, to lower the error",
     .example = "boule suggest ge.json --count 10 --out next.csv",
     .options = with_advice_options(
         {{"--count", "N", "How many runs", "10"},
          {"--source", "FILE", "Runs of a related process to learn from (default the model's source)"},
          {"--source-material", "NAME", "Of the source, for physics inputs: si, ge, gaas or none"},
          {"--material", "NAME", "Without MODEL: the material of the runs"},
          {.name = "--outputs",
           .value = "A,B",
           .help = "Without MODEL: the result columns (default the goal's)",
           .repeats = true},
          {.name = "--inputs",
           .value = "A,B",
           .help = "Without MODEL: the input columns (default as for fit)",
           .repeats = true},
          {.name = "--exclude", .value = "A,B", .help = "Without MODEL: columns that are not inputs", .repeats = true},
          {.name = "--categorical",
           .value = "A,B",
           .help = "Without MODEL: inputs whose numbers are codes",
           .repeats = true}},
         true),
     .run = run});

} // namespace boule::cli::suggest_command
