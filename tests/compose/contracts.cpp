// The regressor contract, for the compositions that no model's own tests cover.

#include "support/promises.hpp"

#include <boule/compose/per_size.hpp>
#include <boule/compose/pinned.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/kernels/matern.hpp>
#include <boule/models/dbn/dbn.hpp>
#include <boule/models/mean.hpp>
#include <boule/models/ridge.hpp>
#include <boule/models/svr/svr.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/sensing/features/gain_schedule.hpp>
#include <boule/sensing/features/radial_features.hpp>
#include <boule/sensing/prewhitened_ridge.hpp>

#include <doctest/doctest.h>

namespace boule::test::contract_tests {

TEST_CASE("the mean keeps the contract") {
    check_regressor_contract(mean_regressor{}, {.takes_missing = true, .fits_the_mean = false});
}

TEST_CASE("per_size keeps the contract") { check_regressor_contract(per_size(ridge{}, "x3"), {.is_per_size = true}); }

TEST_CASE("pinned trees with early stopping keep the contract") {
    check_regressor_contract(pinned(depthwise_trees{}, {{"trees", 80}, {"learning_rate", 0.2}, {"patience", 10}}),
                             {.takes_missing = true});
}

TEST_CASE("quantile trees keep the contract") {
    check_regressor_contract(boosted_trees<depthwise_growth, quantile_loss>({.trees = 60}, {.level = 0.7}),
                             {.takes_missing = true, .fits_the_mean = false});
}

TEST_CASE("an SVR with another kernel keeps the contract") { check_regressor_contract(svr({}, matern32{})); }

TEST_CASE("the soft sensor's regressors keep the contract") {
    // It fits differences of neighbouring rows, so the flags change which differences choose the penalty.
    check_regressor_contract(prewhitened_ridge{}, {.train_only_tolerance = 0.05});
    check_regressor_contract(pipeline(radial_features{}, ridge{}));
    check_regressor_contract(pipeline(gain_schedule(ridge{}), ridge{}));
    check_regressor_contract(pipeline(dbn_features{}, ridge{}));
}

} // namespace boule::test::contract_tests
