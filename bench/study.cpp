// The study on two threads, with boule's two kinds of trees and with the same plan on XGBoost and LightGBM.
// It has the paper's table sizes, but fewer trials and folds, so that the backends finish within a minute.

#include "measure.hpp"
#include "support/synthetic.hpp"

#include <boule/backends/lightgbm.hpp>
#include <boule/backends/xgboost.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/optimize/bayesian.hpp>
#include <boule/transfer/study.hpp>

namespace boule::bench::study_cases {

void add_study(const std::string& who, const any_regressor& depthwise, const any_regressor& leafwise) {
    add_case("study/342+108x15,10-trials,3-folds,2-threads/" + who, [=](benchmark::State& state) {
        const dataset source = test::friedman(342, 15, 1, 1);
        const dataset target = test::friedman(108, 15, 1, 2);
        executor pool(2);
        study_result result;
        measure(state, [&] {
            result = study({.source = source,
                            .targets = {{"target", target}},
                            .models = {{"depthwise", depthwise}, {"leafwise", leafwise}},
                            .tune = tuning_by(bayesian{{.trials = 10}}, k_fold{3}),
                            .folds = {3}},
                           {.executor = &pool});
        });
        std::vector<double> errors;
        for (const study_entry& entry : result.targets[0].entries) {
            errors.push_back(entry.scores.test_rmse);
        }
        state.counters["rmse"] = scale::of(errors).centre;
    });
}

const bool registered = [] {
    add_study("boule", depthwise_trees{}, leafwise_trees{});
    add_study("xgboost+lightgbm", xgboost_trees{}, lightgbm_trees{});
    return true;
}();

} // namespace boule::bench::study_cases
