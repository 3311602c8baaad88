// Learns the interface deflection of germanium with the help of silicon, on the simulated tables in examples/data.

#include <boule/io/read_table.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/optimize/bayesian.hpp>
#include <boule/stats/cross_validation.hpp>
#include <boule/transfer/warm_start.hpp>

#include <iostream>

namespace transfer_example {

boule::dataset deflections(const char* path) {
    const boule::table cases = boule::read_table(path);
    std::vector<std::string> inputs = cases.names();
    inputs.resize(15);
    return {.inputs = cases.to_matrix(inputs), .outputs = cases.numbers("deflection"), .names = inputs};
}

} // namespace transfer_example

int main() {
    using transfer_example::deflections;
    using namespace boule;
    const dataset silicon = deflections("examples/data/si.csv");
    const dataset germanium = deflections("examples/data/ge.csv");

    auto trees = tuned(depthwise_trees{}, bayesian{{.trials = 5}}, k_fold{3});
    auto from_si = transfer(trees, warm_start{}, silicon);       // all source work happens here
    auto scores = cross_validate(from_si, germanium, k_fold{3}); // tuned anew inside each fold

    predictor deflection(from_si.fit(germanium));
    const double mm = deflection(germanium.inputs.row(0)); // allocates nothing
    std::cout << "deflection " << mm << " mm, expected RMSE " << scores.test_rmse << " mm\n";
}
