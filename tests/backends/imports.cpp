#include "support/promises.hpp"

#include <boule/backends/lightgbm.hpp>
#include <boule/backends/xgboost.hpp>
#include <boule/io/import/lightgbm_text.hpp>
#include <boule/io/import/xgboost_json.hpp>

namespace boule::test::import_tests {

/// Inputs on both sides of 0; the first has missing values, the second zeros, and the third integer codes.
const dataset rows = [] {
    dataset data = friedman(300);
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.inputs(i, 0) = i % 7 == 0 ? missing : data.inputs(i, 0);
        data.inputs(i, 1) = i % 5 == 0 ? 0 : data.inputs(i, 1) - 0.5;
        data.inputs(i, 2) = i % 11 == 0 ? missing : std::floor(80 * data.inputs(i, 2));
        data.inputs(i, 3) = (data.inputs(i, 3) - 0.5) * 1e7;
    }
    return data;
}();

/// `is_categorical` is of input 2.
template <class Engine>
Engine trained(const settings& native, bool is_categorical = false) {
    settings parameters = Engine::template parameters<depthwise_growth>({.learning_rate = 0.3, .max_depth = 4},
                                                                        rows.rows(), is_categorical);
    for (const setting& parameter : native) {
        parameters.set(parameter);
    }
    const setting* objective = native.find("objective");
    const bool is_yes_no =
        objective != nullptr && (objective->text.starts_with("binary") || objective->text == "reg:logistic" ||
                                 objective->text.starts_with("cross_entropy"));
    std::vector<float> outputs;
    for (const double output : rows.outputs) {
        outputs.push_back(is_yes_no ? float(output > 12) : float(std::abs(output)));
    }
    const std::vector<std::size_t> categorical_columns(is_categorical ? 1 : 0, 2);
    return Engine::train(dense_rows<double>{rows.inputs.values(), rows.columns(), outputs, {}, categorical_columns},
                         parameters, 12);
}

/// Compares at each threshold, at its neighbpredictions among floats and doubles, at 0, at a missing value and at
/// unseen codes.
template <class Engine>
void check_agreement(const Engine& engine, const tree_model& imported) {
    matrix probes = rows.inputs;
    random_engine random;
    for (const tree_node& node : imported.trees().nodes) {
        for (const double code : {0.0, 80.0, 5000.0, -1.0, 3.5, missing}) {
            if (node.is_categorical()) {
                probes.append_row(rows.inputs.row(random.below(rows.rows())));
                probes(probes.rows() - 1, node.column()) = code;
            }
        }
        if (node.is_leaf() || node.is_categorical() || std::abs(node.value) > 1e30) {
            continue;
        }
        const auto single = static_cast<float>(node.value);
        for (const double value :
             {node.value, std::nextafter(node.value, infinity), std::nextafter(node.value, -infinity), double{single},
              double{std::nextafter(single, 1e30F)}, double{std::nextafter(single, -1e30F)}, 0.0, missing}) {
            for (int repeat = 0; repeat < 8; ++repeat) {
                probes.append_row(rows.inputs.row(random.below(rows.rows())));
                probes(probes.rows() - 1, node.column()) = value;
            }
        }
    }
    const std::vector<double> expected = engine.predict(std::span<const double>(probes.values()));
    const std::vector<double> predictions = from_state<tree_model>(state_reader(to_state(imported))).predict(probes);
    double max_error = 0;
    for (std::size_t i = 0; i < predictions.size(); ++i) {
        max_error = std::max(max_error, std::abs(predictions[i] - expected[i]));
    }
    CHECK(max_error < 2e-5);
}

TEST_CASE("imported XGBoost trees predict as XGBoost does") {
    for (const settings& native : {settings{}, settings{{"tree_method", "hist"}, {"objective", "reg:absoluteerror"}},
                                   settings{{"num_parallel_tree", 2}, {"gamma", 200}}, settings{{"rate_drop", 0.3}},
                                   settings{{"objective", "binary:logistic"}}, settings{{"objective", "reg:logistic"}},
                                   settings{{"objective", "count:poisson"}}, settings{{"objective", "reg:gamma"}},
                                   settings{{"objective", "reg:tweedie"}}}) {
        for (const bool is_categorical : {false, true}) {
            const auto engine = trained<xgboost_engine>(native, is_categorical);
            check_agreement(engine, import_xgboost(engine.save().text()).model);
        }
    }
}

TEST_CASE("imported LightGBM trees predict as LightGBM does") {
    for (const settings& native :
         {settings{}, settings{{"boosting", "rf"}}, settings{{"objective", "huber"}},
          settings{{"use_missing", "false"}}, settings{{"min_gain_to_split", 1e9}}, settings{{"boosting", "dart"}},
          settings{{"reg_sqrt", "true"}}, settings{{"objective", "binary"}, {"sigmoid", 0.7}},
          settings{{"objective", "binary"}, {"boosting", "rf"}}, settings{{"objective", "cross_entropy"}},
          settings{{"objective", "poisson"}}, settings{{"objective", "gamma"}}, settings{{"objective", "tweedie"}}}) {
        for (const bool is_categorical : {false, true}) {
            const auto engine = trained<lightgbm_engine>(native, is_categorical);
            const auto [model, names] = import_lightgbm(engine.save().text());
            CHECK(names.at(4) == "Column_4");
            check_agreement(engine, model);
        }
    }
}

TEST_CASE("both libraries split on a categorical input, and their classifiers import as such") {
    for (const imported_model& imported :
         {import_xgboost(trained<xgboost_engine>({{"objective", "binary:logistic"}}, true).save().text()),
          import_lightgbm(trained<lightgbm_engine>({{"objective", "binary"}}, true).save().text())}) {
        CHECK_FALSE(imported.model.trees().level_splits.empty());
        CHECK(imported.is_classifier);
        CHECK(imported.to_probability_model().predict_probability(rows.inputs) == imported.model.predict(rows.inputs));
    }
}

TEST_CASE("what cannot be imported is refused by name") {
    const auto from_xgboost = [](const settings& native) {
        return message_of<invalid_state>([&] { return import_xgboost(trained<xgboost_engine>(native).save().text()); });
    };
    const auto from_lightgbm = [](const settings& native) {
        return message_of<invalid_state>(
            [&] { return import_lightgbm(trained<lightgbm_engine>(native).save().text()); });
    };
    CHECK(contains_keyword(from_xgboost({{"objective", "binary:hinge"}}), "binary:hinge"));
    CHECK(contains_keyword(from_lightgbm({{"objective", "cross_entropy_lambda"}}), "cross_entropy_lambda"));
    CHECK(contains_keyword(from_lightgbm({{"linear_tree", "true"}}), "linear_tree"));
    CHECK(contains_keyword(from_lightgbm({{"zero_as_missing", "true"}}), "zero_as_missing"));
}

} // namespace boule::test::import_tests
