// `automatic` beside the paper's twelve pairs on the simulated tables si.csv, ge.csv and gaas.csv of a folder, with Si
// as the source, and its learning curve. Every error is a 10-fold RMSE on the same folds of the target. A pair's is the
// one that its tuning minimised, which flatters the pair; `automatic` never sees the rows that it is scored on.

#include "transfer_tasks.hpp"

#include <boule/crystal/physics_inputs.hpp>
#include <boule/models/mlp/mlp.hpp>
#include <boule/optimize/bayesian.hpp>
#include <boule/transfer/automatic.hpp>
#include <boule/transfer/study.hpp>

#include <array>
#include <string_view>

namespace boule::bench::auto_furnace {

dataset read_runs(const std::filesystem::path& folder, const std::string& material, const std::string& output) {
    const table rows = read_table(folder / (material + ".csv"));
    const std::vector<std::string> names(furnace::input_columns.begin(), furnace::input_columns.end());
    return {.inputs = rows.to_matrix(names), .outputs = rows.numbers(output), .names = names};
}

/// Fits on a random few of the rows that it is given.
struct on_few_rows {
    automatic regressor;
    std::size_t rows = 0;

    [[nodiscard]] automatic::model fit(dataset_view data, const fit_context& context) const {
        return regressor.fit(sample_rows(data, rows, context.seed), context);
    }
};

constexpr std::array targets{"ge", "gaas"};

void print_pairs(const std::filesystem::path& folder, const std::string& output, const fit_context& context) {
    const dataset silicon = read_runs(folder, "si", output);
    const std::vector<named_model> models{
        {"depthwise", depthwise_trees{}}, {"leafwise", leafwise_trees{}}, {"mlp", mlp{}}};
    for (const named_model& model : models) {
        source_work work(model.regressor, tuning_by(bayesian{{.trials = 50}}, k_fold{10}), silicon, context);
        for (const named_strategy& strategy : paper_strategies()) {
            const any_regressor pair = strategy.bind(work);
            for (const char* material : targets) {
                const dataset target = read_runs(folder, material, output);
                const fit_summary search = pair.fit(target, context).summary();
                const double error = search.method == "tuned"
                                         ? search.history.back()
                                         : cross_validate(pair, target, k_fold{10}, context).test_rmse;
                std::cout << concat(output, ", ", material, ", ", model.name, " ", strategy.name, ": ", error, "\n")
                          << std::flush;
            }
        }
    }
}

void print_automatic(const std::filesystem::path& folder, const std::string& output, const fit_context& context) {
    const auto in_groups = [&](const std::string& material) {
        return physics_inputs{material_named(material), total_power::known}.restate(
            read_runs(folder, material, output));
    };
    const automatic_options options{.log_size_input = std::string(output == "deflection" ? furnace::size_group : "")};
    const automatic from_groups(in_groups("si"), options, context);
    const automatic from_columns(read_runs(folder, "si", output), {}, context);
    for (const char* material : targets) {
        const auto print = [&](std::string_view name, const any_regressor& regressor, const dataset& target) {
            const double error = cross_validate(regressor, target, k_fold{10}, context).test_rmse;
            std::cout << concat(output, ", ", material, ", ", name, ": ", error, "\n") << std::flush;
        };
        print("auto, raw columns", from_columns, read_runs(folder, material, output));
        print("auto, no source", automatic{options}, in_groups(material));
        print("auto", from_groups, in_groups(material));
        for (const std::size_t rows : {15U, 30U, 60U}) {
            print(concat("auto, ", rows, " rows"), on_few_rows{from_groups, rows}, in_groups(material));
        }
    }
}

} // namespace boule::bench::auto_furnace

int main(int count, char** arguments) {
    const std::string_view part = count == 3 ? arguments[2] : "";
    if (part != "auto" && part != "pairs") {
        std::cerr << "usage: auto_furnace FOLDER auto|pairs\n";
        return 2;
    }
    boule::executor pool;
    const auto print =
        part == "auto" ? boule::bench::auto_furnace::print_automatic : boule::bench::auto_furnace::print_pairs;
    for (const char* output : {"deflection", "v_over_g"}) {
        print(arguments[1], output, {.executor = &pool});
    }
}
