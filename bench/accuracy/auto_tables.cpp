// The test error of `automatic` on the tables that a directory's reference.csv lists, against CatBoost's and release
// 0.1.0's. For a yes/no output, the squared RMSE is the Brier score.

#include <boule/io/read_table.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/transfer/automatic.hpp>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

namespace boule::bench::auto_tables {

/// The output is the column y. A text column is categorical, with the levels that it has in `training_table`.
dataset make_dataset(const table& rows, const table& training_table) {
    std::vector<std::string> names = training_table.names();
    std::erase(names, "y");
    dataset data{.inputs = matrix(rows.rows(), names.size()), .outputs = rows.numbers("y")};
    for (const std::string& name : names) {
        std::vector<std::string> levels = training_table.at(name).texts;
        std::ranges::sort(levels);
        levels.erase(std::ranges::unique(levels).begin(), levels.end());
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            data.inputs(i, data.schema.size()) =
                levels.empty() ? rows.numbers(name)[i]
                               : static_cast<double>(std::ranges::find(levels, rows.at(name).text(i)) - levels.begin());
        }
        data.schema.push_back({.name = name, .categories = levels});
    }
    return data;
}

void run(const std::filesystem::path& directory) {
    const table reference = read_table(directory / "reference.csv");
    std::vector<double> ratios;
    std::vector<double> categorical_ratios;
    std::vector<double> release_ratios;
    for (std::size_t i = 0; i < reference.rows(); ++i) {
        const std::filesystem::path task = directory / reference.at("table").text(i);
        std::vector<double> errors;
        bool is_categorical = false;
        for (int split = 0; std::filesystem::exists(task / concat("train_", split, ".csv")); ++split) {
            const table training_table = read_table(task / concat("train_", split, ".csv"));
            const dataset train = make_dataset(training_table, training_table);
            const dataset test = make_dataset(read_table(task / concat("test_", split, ".csv")), training_table);
            const auto get_error = [&](const auto& model) { return rmse(test.outputs, model.predict(test.inputs)); };
            is_categorical = has_categories(train);
            errors.push_back(get_error(automatic().fit(train)));
        }
        const double error = scale::of(errors).centre;
        const double ratio = error / reference.numbers("catboost_rmse")[i];
        ratios.push_back(std::log(ratio));
        if (is_categorical) {
            categorical_ratios.push_back(std::log(ratio));
        }
        const double release_ratio = error / reference.numbers("release_0_1_0_rmse")[i];
        if (!std::isnan(release_ratio)) {
            release_ratios.push_back(std::log(release_ratio));
        }
        std::cout << task.filename().string() << ": RMSE " << error << ", over CatBoost's " << ratio
                  << ", over 0.1.0's " << release_ratio << '\n'
                  << std::flush;
    }
    std::cout << "geometric mean over CatBoost: " << std::exp(scale::of(ratios).centre) << '\n';
    std::cout << "over release 0.1.0: " << std::exp(scale::of(release_ratios).centre) << '\n';
    if (!categorical_ratios.empty()) {
        std::cout << "on the tables with categories: " << std::exp(scale::of(categorical_ratios).centre) << '\n';
    }
}

} // namespace boule::bench::auto_tables

int main(int count, char** arguments) {
    if (count != 2) {
        std::cerr << "usage: auto_tables DIRECTORY\n";
        return 2;
    }
    boule::bench::auto_tables::run(arguments[1]);
}
