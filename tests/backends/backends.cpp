#include "io/version_1.hpp"
#include "support/promises.hpp"

#include <boule/backends/libsvm.hpp>
#include <boule/backends/lightgbm.hpp>
#include <boule/backends/xgboost.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/optimize/random_search.hpp>
#include <boule/transfer/study.hpp>

#include <optional>
#include <thread>

namespace boule::test::backend_tests {

TEST_CASE("backends keep the promises that their libraries allow") {
    check_regressor_contract(xgboost_trees{{.trees = 60}}, {.takes_missing = true, .allocation_free = false});
    check_regressor_contract(lightgbm_trees{{.trees = 60}}, {.takes_missing = true, .allocation_free = false});
    check_regressor_contract(libsvm_svr{}, {.allocation_free = false});
    promises(xgboost_trees{}, {}).learns_from_twenty_rows();
    promises(lightgbm_trees{}, {}).learns_from_twenty_rows();
}

TEST_CASE("our exact trees fit what XGBoost's do, and our SVR what LIBSVM's does") {
    const dataset data = friedman(200);
    const tree_options options{.trees = 10, .learning_rate = 0.3, .max_depth = 3, .subsample = 1, .min_gain = 0.2};
    CHECK(rmse(xgboost_trees(options).fit(data).predict(data.inputs),
               depthwise_trees(options).fit(data).predict(data.inputs)) < 1e-3);
    const svr_options same{.c = 3, .gamma = 0.2};
    CHECK(rmse(libsvm_svr(same).fit(data).predict(data.inputs), svr<rbf>(same).fit(data).predict(data.inputs)) < 0.02);
}

TEST_CASE("the backends' files of version 1 predict what they did") {
    registry kinds;
    kinds.add<fitted_t<xgboost_trees>>().add<fitted_t<lightgbm_trees>>().add<fitted_t<libsvm_svr>>();
    CHECK(check_model_fixtures(version_1_directory / "backends", kinds) == 3);
}

TEST_CASE("a model of XGBoost may outlive the tables of its thread") {
    const dataset data = friedman(50);
    std::size_t predicted = 0;
    std::thread([&] {
        thread_local std::optional<any_model> kept; // made first, so destroyed last
        kept = xgboost_trees{{.trees = 3}}.fit(data);
        predicted = kept->predict(data.inputs).size();
    }).join();
    CHECK(predicted == data.rows());
}

TEST_CASE("a backend continues from its model, and reports its library's errors") {
    const dataset data = friedman(100);
    const lightgbm_trees few{{.trees = 10}};
    const auto start = few.fit(data);
    CHECK(rmse(data.outputs, few.fit_from(start, data).predict(data.inputs)) <
          0.85 * rmse(data.outputs, start.predict(data.inputs)));
    CHECK(lightgbm_trees{{.trees = 0}}.fit_from(start, data).predict(data.inputs) == start.predict(data.inputs));
    CHECK(contains_keyword(
        message_of<invalid_option>([&] { return xgboost_trees({}, {{"objective", "nonsense"}}).fit(data); }),
        "XGBoost"));

    dataset weighted = data;
    weighted.weights.assign(data.rows(), 2);
    CHECK_NOTHROW(void(libsvm_svr{}.fit(weighted)));
    weighted.weights[0] = 1;
    CHECK_THROWS_AS(void(libsvm_svr{}.fit(weighted)), invalid_data);
}

TEST_CASE("a study runs on the backends, and lists what LIBSVM cannot do") {
    const dataset source = make_smooth_dataset(80, 3);
    const dataset target = make_smooth_dataset(30, 4);
    executor pool(2);
    const study_result result =
        study({.source = source,
               .targets = {{"target", target}},
               .models = {{"xgboost", xgboost_trees{}}, {"lightgbm", lightgbm_trees{}}, {"libsvm", libsvm_svr{}}},
               .tune = tuning_by(random_search{{.trials = 1}}, k_fold{2}),
               .folds = {2}},
              {.executor = &pool});
    CHECK(result.skipped.size() == 2);
    REQUIRE(result.targets[0].entries.size() == 10);
    for (const study_entry& entry : result.targets[0].entries) {
        CHECK(entry.skill > 0.2);
    }
}

} // namespace boule::test::backend_tests
