#include "support/promises.hpp"

#include <boule/backends/lightgbm.hpp>
#include <boule/backends/xgboost.hpp>

#include <array>
#include <cmath>
#include <string>
#include <vector>

namespace boule::test::backend_parameter_tests {

template <class Trees>
std::vector<double> fit_and_predict(const settings& native, std::size_t row_count = 100) {
    const dataset data = friedman(row_count);
    return Trees({.trees = 5}, native).fit(data).predict(data.inputs);
}

template <class Trees>
std::string get_refusal(const settings& native) {
    return message_of<invalid_option>([&] { return fit_and_predict<Trees>(native); });
}

template <class Trees>
void check_alias(const char* alias, const char* main_name, double value) {
    CAPTURE(alias);
    const std::vector<double> predictions = fit_and_predict<Trees>({{alias, value}});
    CHECK(predictions == fit_and_predict<Trees>({{main_name, value}}));
    CHECK(predictions != fit_and_predict<Trees>({}));
    CHECK(contains_keyword(get_refusal<Trees>({{main_name, value}, {alias, value}}), "twice"));
}

TEST_CASE("a native parameter applies under its aliases") {
    check_alias<lightgbm_trees>("min_child_samples", "min_data_in_leaf", 30);
    check_alias<lightgbm_trees>("reg_lambda", "lambda_l2", 30);
    check_alias<lightgbm_trees>("eta", "learning_rate", 0.5);
    check_alias<lightgbm_trees>("random_state", "seed", 5);
    check_alias<xgboost_trees>("learning_rate", "eta", 0.5);
    check_alias<xgboost_trees>("reg_lambda", "lambda", 30);
    check_alias<xgboost_trees>("reg_alpha", "alpha", 3);
    check_alias<xgboost_trees>("min_split_loss", "gamma", 5);
    check_alias<xgboost_trees>("random_state", "seed", 5);
}

TEST_CASE("native parameters that would have no effect, or give several outputs, are refused") {
    for (const char* name : {"max_dept", "n_estimators", "early_stopping_rounds"}) {
        CHECK(contains_keyword(get_refusal<lightgbm_trees>({{name, 3}}), name));
        CHECK(contains_keyword(get_refusal<xgboost_trees>({{name, 3}}), name));
    }
    CHECK(contains_keyword(get_refusal<xgboost_trees>({{"huber_slope", 2}}), "huber_slope"));
    CHECK(get_refusal<xgboost_trees>({{"objective", "reg:pseudohubererror"}, {"huber_slope", 2}}).empty());
    CHECK(get_refusal<xgboost_trees>({{"objective", "reg:quantileerror"}, {"quantile_alpha", 0.9}}).empty());
    CHECK(contains_keyword(
        get_refusal<xgboost_trees>({{"objective", "reg:quantileerror"}, {"quantile_alpha", "[0.1,0.9]"}}),
        "2 outputs"));
    CHECK(
        contains_keyword(get_refusal<lightgbm_trees>({{"objective", "multiclassova"}, {"num_class", 3}}), "3 outputs"));
}

TEST_CASE("XGBoost's max_bin applies to its quantile matrix") {
    CHECK(fit_and_predict<xgboost_trees>({{"max_bin", 8}}, 600) != fit_and_predict<xgboost_trees>({}, 600));
}

TEST_CASE_TEMPLATE("a backend takes no trees, and very few rows", Trees, xgboost_trees, lightgbm_trees) {
    const dataset data = friedman(30);
    const auto constant = from_state<fitted_t<Trees>>(state_reader(to_state(Trees{{.trees = 0}}.fit(data))));
    CHECK(rmse(std::vector(30, scale::of(data.outputs).centre), constant.predict(data.inputs)) < 1e-9);
    CHECK(predictor(constant)(data.inputs.row(0)) == doctest::Approx(scale::of(data.outputs).centre));
    for (const std::size_t row_count : {1, 2, 3, 5, 12}) {
        for (const double subsample : {0.01, 0.3, 0.8}) {
            const Trees regressor{{.trees = 30, .subsample = subsample, .column_subsample = 0.01}};
            CHECK(std::isfinite(regressor.fit(friedman(row_count)).predict(data.inputs)[0]));
        }
    }
}

TEST_CASE_TEMPLATE("a backend splits on levels, and averages over them for an unseen one", Trees, xgboost_trees,
                   lightgbm_trees) {
    dataset data = sampled(120, 2, 0, 1, [](auto x) {
        x[0] = std::floor(12 * x[0]);
        return std::fmod(x[0], 2);
    });
    data.schema = {{.categories = std::vector<std::string>(13)}, {}};
    // No threshold on the index separates odd levels from even ones.
    const auto fitted = Trees{{.trees = 1, .learning_rate = 1, .max_depth = 1, .subsample = 1, .l2 = 0}}.fit(data);
    const auto model = from_state<fitted_t<Trees>>(state_reader(to_state(fitted)));
    CHECK(rmse(data.outputs, model.predict(data.inputs)) < 0.02);
    for (const double level : {12.0, 13.0, missing}) {
        const std::array row{level, 0.5};
        CHECK(std::abs(predictor(model)(row) - scale::of(data.outputs).centre) < 0.05);
        CHECK(model.predict(matrix_view(row, 2))[0] == predictor(model)(row));
    }
}

} // namespace boule::test::backend_parameter_tests
