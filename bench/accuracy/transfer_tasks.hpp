#pragma once

#include <boule/core/dataset.hpp>
#include <boule/io/read_table.hpp>

#include <cmath>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

namespace boule::bench {

/// A table whose output is the column y, and whose other columns are inputs.
inline dataset read_task_table(const std::filesystem::path& path) {
    const table rows = read_table(path);
    std::vector<std::string> names = rows.names();
    std::erase(names, "y");
    return {.inputs = rows.to_matrix(names), .outputs = rows.numbers("y"), .names = names};
}

/// Prints and returns the geometric mean, over the rows of the folder's reference.csv, of a method's test RMSE divided
/// by the reference's. `test_rmse(task folder, target, test)` is averaged over the three splits.
template <class Method>
double transfer_ratio(const std::filesystem::path& folder, Method&& test_rmse) {
    const table reference = read_table(folder / "reference.csv");
    double log_sum = 0;
    for (std::size_t i = 0; i < reference.rows(); ++i) {
        const std::filesystem::path task = folder / reference.at("task").text(i);
        const double rows = reference.numbers("rows")[i];
        double error = 0;
        for (int split = 0; split < 3; ++split) {
            error += test_rmse(task, read_task_table(task / concat("target_", rows, "_", split, ".csv")),
                               read_task_table(task / concat("test_", split, ".csv"))) /
                     3;
        }
        const double ratio = error / reference.numbers("best_of_twelve")[i];
        std::cout << task.filename().string() << ", " << rows << " rows: RMSE " << error << ", ratio " << ratio << '\n'
                  << std::flush;
        log_sum += std::log(ratio);
    }
    const double ratio = std::exp(log_sum / static_cast<double>(reference.rows()));
    std::cout << "transfer ratio: " << ratio << '\n';
    return ratio;
}

} // namespace boule::bench
