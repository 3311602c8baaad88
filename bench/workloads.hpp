#pragma once

#include "support/synthetic.hpp"

#include <boule/io/read_table.hpp>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace boule::bench {

struct split_rows {
    dataset train;
    dataset unseen;
};

/// A table that is made only when a case asks for it.
struct workload {
    std::string name;
    std::size_t rows = 0;
    std::function<split_rows()> make;
};

/// Friedman's function with noise.
inline workload smooth(std::size_t rows, std::size_t columns) {
    return {concat(rows, "x", columns), rows,
            [=] { return split_rows{test::friedman(rows, columns, 1, 1), test::friedman(20'000, columns, 1, 2)}; }};
}

/// The same with ties and holes: 20 values an input, and a tenth of them missing.
inline workload rough(std::size_t rows, std::size_t columns) {
    return {concat(rows, "x", columns, ",rough"), rows, [=] {
                split_rows made = smooth(rows, columns).make();
                random_engine random(1);
                for (dataset* part : {&made.train, &made.unseen}) {
                    for (double& value : part->inputs.values()) {
                        value = random.uniform() < 0.1 ? missing : std::floor(20 * value);
                    }
                }
                return made;
            }};
}

/// Measured tables with every fourth row held out. There are none unless BOULE_TEST_DATA names their folder.
inline std::vector<workload> real_tables() {
    std::vector<workload> found;
    const auto add = [&found](const char* name, const char* file, const std::string& output) {
        const char* const directory = std::getenv("BOULE_TEST_DATA");
        if (directory == nullptr) {
            return;
        }
        const table rows = read_table(std::filesystem::path(directory) / file);
        std::vector<std::string> names = rows.names();
        std::erase(names, output);
        const matrix inputs = rows.to_matrix(names);
        const std::vector<double>& outputs = rows.numbers(output);
        split_rows made;
        for (std::size_t i = 0; i < inputs.rows(); ++i) {
            dataset& part = i % 4 == 3 ? made.unseen : made.train;
            part.inputs.append_row(inputs.row(i));
            part.outputs.push_back(outputs[i]);
        }
        found.push_back(
            {concat(made.train.rows(), "x", names.size(), ",", name), made.train.rows(), [made] { return made; }});
    };
    add("concrete", "transfer/concrete/source.csv", "y");
    add("turbine", "transfer/turbine/source.csv", "y");
    add("debutanizer", "process/debutanizer/all.csv", "y");
    add("dryer", "process/dryer_batches/dryer.csv", "DryerTemp");
    return found;
}

} // namespace boule::bench
