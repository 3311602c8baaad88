// Runs the listings of docs/, which stand in this folder with a function a page. Run it from the repository's root.

#include "manual.hpp"

#include <boule/io/read_table.hpp>

#include <cstddef>
#include <iostream>

namespace manual {

boule::dataset first_cases(const char* path, std::size_t count) {
    const boule::table cases = boule::read_table(path);
    boule::dataset data{.outputs = cases.numbers("deflection"), .names = input_names(cases)};
    data.outputs.resize(count);
    const boule::matrix inputs = cases.to_matrix(data.names);
    for (std::size_t i = 0; i < count; ++i) {
        data.inputs.append_row(inputs.row(i));
    }
    return data;
}

} // namespace manual

int main() try {
    const manual::sample_tables tables{manual::first_cases("examples/data/si.csv", 24),
                                       manual::first_cases("examples/data/ge.csv", 16),
                                       manual::first_cases("examples/data/gaas.csv", 12)};
    manual::models::run(tables);
    manual::search::run(tables);
    manual::transfers::run(tables);
    manual::sensing::run();
    manual::furnaces::run();
} catch (const boule::error& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
}
