// The listings of the pages on transfer between materials.

#include "manual.hpp"

#include <boule/boule.hpp>
#include <boule/transfer/automatic.hpp>

#ifdef BOULE_WITH_XGBOOST
#include <boule/backends/xgboost.hpp>
#endif

namespace manual::transfers {

void transfer_page(const boule::dataset& silicon, const boule::dataset& germanium) {
    // A quick search. The paper takes 50 trials and 10 folds.
    auto trees = boule::tuned(boule::depthwise_trees{}, boule::bayesian{{.trials = 5}}, boule::k_fold{3});
    auto from_si = boule::transfer(trees, boule::warm_start{}, silicon); // all source work happens here
    auto model = from_si.fit(germanium);
    show_error("warm start", model, germanium);
}

void study_page(const boule::dataset& silicon, const boule::dataset& germanium,
                const boule::dataset& gallium_arsenide) {
    // A smoke test. The paper takes 50 trials, and 10 folds in both places.
    auto result = boule::study({.source = silicon,
                                .targets = {{"Ge", germanium}, {"GaAs", gallium_arsenide}},
                                .models = {{"depthwise", boule::depthwise_trees{}}, {"svr", boule::svr{}}},
                                .tune = boule::tuning_by(boule::bayesian{{.trials = 2}}, boule::k_fold{2}),
                                .folds = boule::k_fold{2}});
    show("the study's first skill", result.targets[0].entries[0].skill);
}

void auto_page(const boule::dataset& silicon, const boule::dataset& germanium, boule::matrix_view rows) {
    auto model = boule::automatic{silicon}.fit(germanium); // or automatic{{silicon, germanium}}, or automatic{}
    double rmse = model.summary().details["expected_rmse"];
    auto p = model.predict_interval(rows, 0.9)[0];
    show("auto's expected RMSE", rmse);
    show("auto's prediction", p.value);
}

void source_models_page(const boule::dataset& silicon, const boule::dataset& germanium,
                        const boule::dataset& gallium_arsenide) {
    auto from_both = boule::transfer(boule::gaussian_process{}, boule::joint_gp{}, {silicon, germanium});
    auto model = from_both.fit(gallium_arsenide);
    show_error("two sources", model, gallium_arsenide);
}

void physics_inputs_page(const boule::dataset& silicon, const boule::dataset& germanium) {
    using namespace boule;
    const dataset source = physics_inputs{materials::silicon()}.restate(silicon);
    auto model = pipeline(physics_inputs{materials::germanium()}, transfer(gaussian_process{}, joint_gp{}, source))
                     .fit(germanium); // takes rows of x1 to x15
    show_error("physics inputs", model, germanium);
}

#ifdef BOULE_WITH_XGBOOST
void backends_page(const boule::dataset& silicon, const boule::dataset& germanium) {
    auto peer = boule::xgboost_trees({.trees = 20}, {{"max_bin", 256}}); // then the library's own parameters
    auto scores = boule::cross_validate(boule::transfer(peer, boule::warm_start{}, silicon), germanium);
    show("XGBoost's RMSE", scores.test_rmse);
}
#endif

void run(const sample_tables& tables) {
    transfer_page(tables.silicon, tables.germanium);
    study_page(tables.silicon, tables.germanium, tables.gallium_arsenide);
    auto_page(tables.silicon, tables.germanium, tables.germanium.inputs);
    source_models_page(tables.silicon, tables.germanium, tables.gallium_arsenide);
    physics_inputs_page(tables.silicon, tables.germanium);
#ifdef BOULE_WITH_XGBOOST
    backends_page(tables.silicon, tables.germanium);
#endif
}

} // namespace manual::transfers
