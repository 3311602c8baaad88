// The listings of the pages on search, design and the analysis of inputs.

#include "manual.hpp"

#include <boule/boule.hpp>
#include <boule/design/importance.hpp>
#include <boule/io/advice.hpp>
#include <boule/io/model_file.hpp>
#include <boule/io/read_table.hpp>
#include <boule/numerics/levenberg_marquardt.hpp>
#include <boule/optimize/search_ledger.hpp>
#include <boule/stats/grey_relational.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace manual::search {

double cost(double rate) { return std::pow(std::log10(rate) + 3, 2); }
double objective(const boule::settings& point) { return cost(point["rate"]); }

/// Takes random steps from the best point so far.
struct hill_climb {
    std::size_t trials = 50;
    double step = 0.1; ///< The longest move along an axis, as a share of its range.

    struct search {
        boule::search_ledger ledger;
        boule::random_engine random;
        double step;

        [[nodiscard]] std::size_t budget() const { return ledger.budget(); }
        void tell(const boule::settings& point, double value) { ledger.record(point, value); }

        [[nodiscard]] std::optional<boule::settings> ask() {
            if (ledger.spent()) {
                return std::nullopt;
            }
            auto best = ledger.best(1);
            if (best.empty()) {
                return ledger.claim_any();
            }
            for (double& coordinate : best[0].point) {
                coordinate = boule::reflected(coordinate + random.uniform(-step, step));
            }
            const auto near = ledger.claim(best[0].point);
            return near ? near : ledger.claim_any();
        }
    };

    [[nodiscard]] search start(const boule::search_space& space, std::uint64_t seed) const {
        return {{space, trials, seed}, boule::random_engine(boule::derive_seed(seed, 1)), step};
    }
};
static_assert(boule::Optimizer<hill_climb>);

/// Ridge models of two outputs, with the errors and training rows that advice needs.
boule::model_set<> silicon_models() {
    const boule::table cases = boule::read_table("examples/data/si.csv");
    const std::vector<std::string> inputs = input_names(cases);
    const std::vector<std::string> outputs{"deflection", "v_over_g"};
    const boule::matrix all_inputs = cases.to_matrix(inputs);
    const boule::matrix all_outputs = cases.to_matrix(outputs);
    boule::model_set<> models;
    for (std::size_t i = 0; i < 60; ++i) {
        models.known_inputs.append_row(all_inputs.row(i));
        models.known_outputs.append_row(all_outputs.row(i));
    }
    for (std::size_t j = 0; j < inputs.size(); ++j) {
        models.inputs.push_back(boule::variable{inputs[j]}.spanning(models.known_inputs.column(j)));
    }
    for (std::size_t k = 0; k < outputs.size(); ++k) {
        const boule::dataset_view data{models.known_inputs, models.known_outputs.column(k)};
        const auto scores = boule::cross_validate(boule::ridge{}, data);
        models.outputs.push_back({.output = {outputs[k]},
                                  .model = boule::any_model(boule::ridge{}.fit(data)),
                                  .test_rmse = scores.test_rmse,
                                  .mean_rmse = boule::cross_validate(boule::mean_regressor{}, data).test_rmse,
                                  .intervals = boule::conformal_calibration::of(data, scores.predictions)});
    }
    return models;
}

void optimizer_page() {
    const boule::search_space space{boule::log_axis("rate", 1e-4, 1e-2)};
    const std::uint64_t seed = 1;
    std::size_t runs = 0;
    const auto run_furnace = [&](const boule::settings& point) {
        ++runs;
        return objective(point);
    };
    auto search = boule::bayesian{{.trials = 20}}.start(space, seed);
    while (auto point = search.ask()) {
        search.tell(*point, run_furnace(*point));
    }
    check(runs == search.budget(), "a search spends its budget");
}

void own_optimizer_page(const boule::dataset& data) {
    const boule::search_space space{boule::log_axis("rate", 1e-4, 1e-2)};
    auto found = boule::minimize(hill_climb{.trials = 100}, space, objective);
    auto model = boule::tuned(boule::svr{}, hill_climb{.trials = 10}).fit(data);
    check(found.trials.size() == 100 && found.value < 1e-3, "the climb ends at the least cost");
    show_error("SVR tuned by the climb", model, data);
}

void bayesian_page() {
    const boule::search_space space{boule::log_axis("rate", 1e-4, 1e-2)};
    auto found = boule::minimize(boule::bayesian{{.trials = 20}}, space, objective);
    auto trees = boule::tuned(boule::depthwise_trees{}, boule::bayesian{});
    show("Bayesian minimum", found.value);
    static_assert(boule::Regressor<decltype(trees)>);
}

void ant_colony_page(const boule::dataset& data) {
    auto svr = boule::tuned(boule::svr{}, boule::ant_colony{{.iterations = 200}}, boule::by_group{});
    boule::dataset grouped = data;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        grouped.groups.push_back(i % 3);
    }
    show_error("SVR tuned by group", svr.fit(grouped), data);
}

void tuning_page(const boule::dataset& data) {
    auto trees = boule::tuned(boule::depthwise_trees{}, boule::bayesian{{.trials = 5}}, boule::k_fold{3});
    auto scores = boule::cross_validate(trees, data, boule::k_fold{3}); // nested: tuning happens inside each fold
    auto model = trees.fit(data);
    auto chosen = model.summary().details; // empty if the defaults won
    show("nested RMSE", scores.test_rmse);
    show("settings chosen", static_cast<double>(chosen.size()));
}

void search_space_page() {
    boule::search_space space{boule::log_axis("rate", 1e-4, 1e-2), boule::integer_axis("layers", 1, 3),
                              boule::categorical_axis("shape", {"funnel", "flat"}).when("layers", {"3"})};
    auto found = boule::minimize(boule::random_search{{.trials = 30}}, space,
                                 [](const boule::settings& point) { return cost(point["rate"]); });
    show("random minimum", found.value);
}

void levenberg_marquardt_page() {
    const std::array times{10.0, 30.0, 60.0, 120.0};
    const std::array readings{0.442, 1.055, 1.554, 1.900}; // 2 (1 - exp(-t / 40))
    const boule::residual_problem problem(times.size(), [&](std::span<const double> b, std::span<double> residuals) {
        for (std::size_t i = 0; i < times.size(); ++i) {
            residuals[i] = b[0] * (1 - std::exp(-times[i] / b[1])) - readings[i];
        }
    });
    const auto found = boule::levenberg_marquardt(problem, std::array{1.0, 60.0}); // parameters, cost, iterations, stop
    check(std::abs(found.parameters[1] - 40) < 0.1, "the time constant is found");
}

void grey_relational_page(const boule::dataset& data) {
    boule::grey_relation found = boule::grey_relational_analysis(data);
    // found.grades[input], found.coefficients(sample, input)
    show("grey relational grade", found.grades[0]);
}

void importance_page(const boule::dataset& data, const boule::dataset& held_out) {
    using namespace boule;
    const auto model = ridge{}.fit(data);
    for (const input_importance& input : permutation_importance(model, held_out)) {
        std::cout << input.name << ": " << input.rmse_increase << " ± " << input.spread << '\n';
    }
    const dependence_curve curve = partial_dependence(model, held_out.inputs, /*column*/ 2);
    show("partial dependence", curve.predictions[0]);
}

void design_page() {
    using namespace boule;
    const std::filesystem::path path = scratch_path("si.json");
    save_model(path, silicon_models());
    design_problem problem(load_model(path));
    problem.input("x4").limit_to({4, 5, 6});
    const design_goal goal{
        aim::target, problem.output("deflection"), 0, {{problem.output("v_over_g"), {1.2e-3, 1.4e-3}}}};

    const std::vector<recipe> recipes = find_recipes(recipe_optimizer(), problem.space, problem.responses, goal);
    const table next = suggest_runs(problem, 10);
    std::filesystem::remove(path);
    check(!recipes.empty() && next.rows() == 10, "there are recipes and runs to try");
}

void run(const sample_tables& tables) {
    optimizer_page();
    own_optimizer_page(tables.germanium);
    bayesian_page();
    ant_colony_page(tables.germanium);
    tuning_page(tables.germanium);
    search_space_page();
    levenberg_marquardt_page();
    grey_relational_page(tables.germanium);
    importance_page(tables.germanium, tables.gallium_arsenide);
    design_page();
}

} // namespace manual::search
