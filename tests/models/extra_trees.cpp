#include "support/promises.hpp"

#include <boule/models/trees/boosted_trees.hpp>
#include <boule/models/trees/extra_trees.hpp>
#include <boule/stats/metrics.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <map>
#include <vector>

namespace boule::test::extra_trees_tests {

TEST_CASE("extra_trees keeps the contract of a regressor") {
    check_regressor_contract(extra_trees{{.trees = 12}}, {.takes_missing = true});
}

TEST_CASE("a leaf of an extra tree is the mean of at least min_leaf_rows rows") {
    const dataset rows = friedman(120, 19); // more inputs than any vector has lanes
    const std::vector<double> predictions =
        extra_trees{{.trees = 1, .min_leaf_rows = 3, .shrinkage = 0}}.fit(rows).predict(rows.inputs);
    std::map<double, std::vector<double>> leaves;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        leaves[predictions[i]].push_back(rows.outputs[i]);
    }
    CHECK(leaves.size() > 20);
    for (const auto& [prediction, outputs] : leaves) {
        CHECK(outputs.size() >= 3);
        CHECK(prediction == doctest::Approx(scale::of(outputs).centre).epsilon(1e-5));
    }
}

TEST_CASE("extra_trees splits on the one input that matters, whichever lane it is in") {
    const auto step = [](auto x) { return x[17] > 0.5 ? 1.0 : 0.0; };
    const dataset test = sampled(200, 19, 0, 2, step);
    CHECK(rmse(test.outputs, extra_trees{{.trees = 16}}.fit(sampled(200, 19, 0, 1, step)).predict(test.inputs)) < 0.15);
}

TEST_CASE("refit_share adds trees that also learn from the held-out rows") {
    const dataset rows = friedman(150, 5, 0.1);
    tree_options options{.trees = 60, .learning_rate = 0.2, .max_depth = 4, .patience = 5, .holdout_share = 0.3};
    const tree_model stopped = depthwise_trees{options}.fit(rows);
    options.refit_share = 0.5;
    const tree_model refitted = depthwise_trees{options}.fit(rows);
    CHECK(refitted.trees().trees.size() == (3 * stopped.trees().trees.size() + 1) / 2);
    CHECK(refitted.summary().iterations == refitted.trees().trees.size());
    CHECK(rmse(rows.outputs, refitted.predict(rows.inputs)) < 0.5 * rmse(rows.outputs, stopped.predict(rows.inputs)));
}

} // namespace boule::test::extra_trees_tests
