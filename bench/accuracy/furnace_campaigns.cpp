// Campaigns on a pool of simulated Ge recipes, by the calls that `boule suggest --runs --candidates` makes. Recipes
// that gave no result are in the pool too, and count as runs. Each seed has its own random two thirds of the pool.
//
// 1. The runs needed for a flat interface within a band of v/G, from 0 or 3 random runs: without a source, with Si as
//    the source, and with two unrelated sources.
// 2. Without a goal: the error on the other third after 30 chosen or random runs, from 20 random results.
//
// Usage: boule simulate furnace --material ge --cases 400 --seed 1601 --out pool.csv
//        accuracy_furnace_campaigns examples/data/si.csv pool.csv pool.failed.csv

#include "pool_campaign.hpp"

#include <boule/io/read_table.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/workflow/advice.hpp>
#include <boule/workflow/run_book.hpp>

#include <any>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

namespace boule::bench::furnace_campaigns {

using index_list = std::vector<std::size_t>;

constexpr std::size_t max_run_count = 60;

std::vector<std::string> get_output_names() { return {"deflection", "v_over_g"}; }

struct furnace_pool {
    std::vector<std::string> input_names;
    table recipes; ///< The inputs, and each recipe's index.
    table results; ///< The inputs and the outputs, which are missing where a run fails.

    furnace_pool(const table& grown, const table& failed) : input_names(grown.names()) {
        input_names.resize(furnace::input_count);
        for (const std::string& name : input_names) {
            column cells{.name = name, .values = grown.numbers(name)};
            cells.values.append_range(failed.numbers(name));
            recipes.add(std::move(cells));
        }
        results = recipes;
        for (const std::string& name : get_output_names()) {
            column cells{.name = name, .values = grown.numbers(name)};
            cells.values.resize(recipes.rows(), missing);
            results.add(std::move(cells));
        }
        column indices{.name = "index"};
        for (std::size_t i = 0; i < recipes.rows(); ++i) {
            indices.values.push_back(static_cast<double>(i));
        }
        recipes.add(std::move(indices));
    }

    [[nodiscard]] bool is_grown(std::size_t index) const { return !std::isnan(results.numbers("deflection")[index]); }

    [[nodiscard]] bool meets_goal(std::size_t index) const {
        const double v_over_g = results.numbers("v_over_g")[index];
        return std::abs(results.numbers("deflection")[index]) <= 2 && v_over_g >= 1.0e-3 && v_over_g <= 1.6e-3;
    }

    /// The recipes that a campaign may run, in random order, and the others.
    [[nodiscard]] std::pair<index_list, index_list> split_recipes(std::uint64_t seed) const {
        const index_list order = random_engine(seed).permutation(recipes.rows());
        const auto middle = order.begin() + static_cast<std::ptrdiff_t>(2 * order.size() / 3);
        return {{order.begin(), middle}, {middle, order.end()}};
    }

    [[nodiscard]] table select_results(index_list indices, bool has_result) const {
        std::erase_if(indices, [&](std::size_t index) { return is_grown(index) != has_result; });
        return select_rows(results, indices);
    }

    /// Appends `count` of `allowed` to `runs`.
    void add_runs(index_list& runs, const index_list& allowed, const design_request& request, const table& source,
                  std::size_t count, const fit_context& context) const {
        const table candidates = select_rows(recipes, allowed);
        std::vector<diagnostic> notes;
        design_problem problem = make_campaign_problem(
            select_results(runs, true), candidates, request,
            {.outputs = get_output_names(), .inputs = input_names, .target_materials = {"ge"}}, notes);
        problem.add_failed_runs(select_results(runs, false));
        problem.set_candidates(candidates);
        if (source.rows() > 0) {
            set_source_runs(problem, source);
        }
        const std::optional<design_goal> goal = apply_request(problem, request);
        const suggested_runs plan = plan_runs(problem, count, goal, context);
        for (const double index : plan.rows.numbers("index")) {
            runs.push_back(static_cast<std::size_t>(index));
        }
    }

    /// A Gaussian process's RMSE on `test` over the standard deviation, averaged over the outputs.
    [[nodiscard]] double compute_error(const index_list& runs, const index_list& test) const {
        const physics_map physics(material_named("ge"), input_names);
        const table training_rows = select_results(runs, true);
        const table test_rows = select_results(test, true);
        double error = 0;
        for (const std::string& name : get_output_names()) {
            const auto model = detail::fit_known_outputs(map_rows(physics, gather_columns(training_rows, input_names)),
                                                         training_rows.numbers(name));
            const std::vector<double> predicted =
                model.predict(map_rows(physics, gather_columns(test_rows, input_names)));
            error += rmse(test_rows.numbers(name), predicted) / scale::of(test_rows.numbers(name)).spread / 2;
        }
        return error;
    }
};

/// max_run_count + 1 if the goal is not met by then.
std::size_t count_runs(const furnace_pool& pool, const table& source, std::size_t start_count,
                       const fit_context& context) {
    const design_request request{.targets = {{"deflection", 0.0}}, .limits = {{"v_over_g", "0.001:0.0016"}}};
    const index_list allowed = pool.split_recipes(context.seed).first;
    index_list runs = allowed;
    runs.resize(start_count);
    for (std::size_t run = 0; run < max_run_count; ++run) {
        if (run >= start_count) {
            pool.add_runs(runs, allowed, request, source, 1, context);
        }
        if (pool.meets_goal(runs[run])) {
            return run + 1;
        }
    }
    return max_run_count + 1;
}

void print_run_counts(const std::string& label, const furnace_pool& pool, const table& source) {
    std::any source_cache;
    for (const std::size_t start_count : {0U, 3U}) {
        std::vector<double> counts;
        std::cout << label << ", " << start_count << " random runs first:";
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            const fit_context context{.seed = seed, .cache = &source_cache};
            counts.push_back(static_cast<double>(count_runs(pool, source, start_count, context)));
            std::cout << ' ' << counts.back() << std::flush;
        }
        std::cout << "; median " << get_sorted_quantile(sort_present(counts), 0.5) << ", mean "
                  << scale::of(counts).centre << '\n';
    }
}

/// `source`, with its outputs replaced by the columns `names` of `other`.
table replace_outputs(table source, const table& other, const std::vector<std::string>& names) {
    for (std::size_t k = 0; k < names.size(); ++k) {
        std::ranges::find(source.columns, get_output_names()[k], &column::name)->values = other.numbers(names[k]);
    }
    return source;
}

void print_errors(const furnace_pool& pool) {
    constexpr std::uint64_t seed_count = 40;
    const std::vector<std::size_t> random_counts{30, 45, 60};
    std::vector<std::vector<double>> ratios(random_counts.size());
    for (std::uint64_t seed = 0; seed < seed_count; ++seed) {
        const auto [allowed, test] = pool.split_recipes(seed);
        index_list runs;
        for (std::size_t grown_count = 0; grown_count < 20; grown_count += pool.is_grown(runs.back()) ? 1 : 0) {
            runs.push_back(allowed[runs.size()]);
        }
        const std::size_t start_count = runs.size();
        for (int batch = 0; batch < 3; ++batch) {
            pool.add_runs(runs, allowed, {}, {}, 10, {.seed = seed});
        }
        const double error = pool.compute_error(runs, test);
        for (std::size_t k = 0; k < random_counts.size(); ++k) {
            runs = allowed;
            runs.resize(start_count + random_counts[k]);
            ratios[k].push_back(error / pool.compute_error(runs, test));
        }
    }
    for (std::size_t k = 0; k < random_counts.size(); ++k) {
        const scale ratio = scale::of(ratios[k]);
        std::cout << "error after 30 chosen runs over that after " << random_counts[k]
                  << " random ones: " << ratio.centre << ", standard error " << ratio.spread / std::sqrt(seed_count - 1)
                  << '\n';
    }
}

void run_campaigns(const table& source, const furnace_pool& pool) {
    std::cout << find_indices(pool.recipes.rows(), [&](std::size_t i) { return pool.meets_goal(i); }).size() << " of "
              << pool.recipes.rows() << " recipes meet the goal\n";
    print_run_counts("no source", pool, {});
    print_run_counts("Si", pool, source);
    const table shuffled = select_rows(source, random_engine().permutation(source.rows()));
    print_run_counts("shuffled Si", pool, replace_outputs(source, shuffled, get_output_names()));
    print_run_counts("smooth but unrelated", pool,
                     replace_outputs(source, source, {"x9_shield_emissivity", "x5_side_heater_gap_mm"}));
    print_errors(pool);
}

} // namespace boule::bench::furnace_campaigns

int main(int argc, char** argv) {
    if (argc != 4) {
        std::cerr << "usage: accuracy_furnace_campaigns SOURCE.csv POOL.csv POOL.failed.csv\n";
        return 2;
    }
    boule::bench::furnace_campaigns::run_campaigns(boule::read_table(argv[1]),
                                                   {boule::read_table(argv[2]), boule::read_table(argv[3])});
    return 0;
}
