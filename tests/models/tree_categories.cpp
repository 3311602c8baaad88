#include "support/promises.hpp"

#include <boule/models/trees/boosted_trees.hpp>
#include <boule/models/trees/logistic_trees.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

namespace boule::test::tree_category_tests {

/// Alternates in sign, so that no threshold on the index separates the levels.
double get_level_effect(double level) { return (int(level) % 2 == 0 ? 1 : -1) * (1 + (0.5 * std::sin(level))); }

/// Input 0 is categorical with `level_count` levels, of which the last has no row. Input 1 is numeric.
dataset make_level_dataset(std::size_t row_count, std::size_t level_count, double noise, std::uint64_t seed) {
    dataset data = sampled(row_count, 2, noise, seed, [&](auto x) {
        x[0] = std::floor(x[0] * double(level_count - 1));
        return get_level_effect(x[0]) + x[1];
    });
    data.schema.resize(2);
    for (std::size_t level = 0; level < level_count; ++level) {
        data.schema[0].categories.push_back(concat("level ", level));
    }
    return data;
}

TEST_CASE("a categorical split is the best of all subsets of the levels") {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
        dataset data = make_level_dataset(90, 8, 3, seed);
        for (std::size_t i = 0; i < data.rows(); ++i) {
            data.inputs(i, 0) = data.inputs(i, 0) == 6 ? missing : data.inputs(i, 0);
            data.inputs(i, 1) = 0;
        }
        double expected = infinity;
        for (unsigned subset = 1; subset < 127; ++subset) {
            std::array<std::vector<double>, 2> sides;
            for (std::size_t i = 0; i < data.rows(); ++i) {
                const unsigned level = std::isnan(data.inputs(i, 0)) ? 6 : unsigned(data.inputs(i, 0));
                sides.at((subset >> level) & 1U).push_back(data.outputs[i]);
            }
            double squared_error = 0;
            for (const std::vector<double>& side : sides) {
                squared_error += double(side.size()) * std::pow(scale::of(side).spread, 2);
            }
            expected = std::min(expected, std::sqrt(squared_error / 90));
        }
        for (const split_search splits : {split_search::exact, split_search::histogram}) {
            const depthwise_trees stump{{.trees = 1,
                                         .learning_rate = 1,
                                         .max_depth = 1,
                                         .min_leaf_rows = 1,
                                         .subsample = 1,
                                         .l2 = 0,
                                         .splits = splits,
                                         .level_smoothing = 0,
                                         .level_noise = 0}};
            CHECK(rmse(data.outputs, stump.fit(data).predict(data.inputs)) == doctest::Approx(expected).epsilon(1e-5));
        }
    }
}

TEST_CASE("both growths and both splitters learn tens and hundreds of levels" * doctest::test_suite("slow")) {
    for (const auto& [row_count, level_count] : {std::pair<std::size_t, std::size_t>{150, 25}, {3000, 400}}) {
        const dataset train = make_level_dataset(row_count, level_count, 0.1, 1);
        const dataset test = make_level_dataset(1000, level_count, 0, 2);
        for (const split_search splits : {split_search::exact, split_search::histogram}) {
            const tree_options options{.trees = 30, .learning_rate = 0.2, .column_subsample = 0.9, .splits = splits};
            for (const tree_model& model : {depthwise_trees(options).fit(train), leafwise_trees(options).fit(train)}) {
                const std::vector<double> predictions = model.predict(test.inputs);
                CHECK(rmse(test.outputs, predictions) < 0.25);
                CHECK(predictions == predict_each_row(model, test.inputs));
                CHECK(predictions == from_state<tree_model>(state_reader(to_state(model))).predict(test.inputs));
            }
        }
    }
}

TEST_CASE("an unseen or missing level gets the mean over the levels") {
    const dataset data = make_level_dataset(120, 3, 0.05, 3);
    predictor predict_row(depthwise_trees{{.trees = 100, .column_subsample = 0.5}}.fit(data));
    CHECK(predict_row(std::array{0.0, 0.5}) - predict_row(std::array{1.0, 0.5}) > 1);
    double expected = 0;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        expected += predict_row(std::array{data.inputs(i, 0), 0.5}) / 120;
    }
    for (const double level : {2.0, 3.0, missing}) {
        const std::array row{level, 0.5};
        const std::size_t allocation_count = allocations();
        const double prediction = predict_row(row);
        CHECK(allocations() == allocation_count);
        CHECK(std::abs(prediction - expected) < 0.1);
    }
}

TEST_CASE("categorical trees continue from a model and stop early") {
    const dataset data = make_level_dataset(100, 9, 0.5, 4);
    const depthwise_trees twenty{{.trees = 20}};
    CHECK(rmse(twenty.fit_from(twenty.fit(data), data).predict(data.inputs),
               depthwise_trees{{.trees = 40}}.fit(data).predict(data.inputs)) < 1e-6);
    const tree_model stopped = depthwise_trees{{.learning_rate = 0.5, .patience = 5}}.fit(data);
    CHECK(stopped.summary().stop == stop_reason::early_stopped);
    CHECK(from_state<tree_model>(state_reader(to_state(stopped))).predict(data.inputs) == stopped.predict(data.inputs));
}

TEST_CASE("invalid level indices and damaged level splits are refused") {
    dataset data = make_level_dataset(40, 5, 0.1, 5);
    const state saved = to_state(depthwise_trees{{.trees = 2}}.fit(data));
    for (const char* field : {"right_shares", "key_counts", "keys"}) {
        state splits = *saved.find("level_splits");
        std::vector<double> numbers = splits.find(field)->numbers();
        numbers[0] = 1000;
        const state damaged = state(saved).set("level_splits", splits.set(field, numbers));
        CHECK_THROWS_AS(void(from_state<tree_model>(state_reader(damaged))), invalid_state);
    }
    data.inputs(3, 0) = 1.5;
    CHECK(contains_keyword(message_of<invalid_data>([&] { return depthwise_trees{}.fit(data); }), "the value is 1.5"));
}

static_assert(ProbabilityModel<logistic_tree_model> && Saveable<logistic_tree_model>);
static_assert(Tunable<logistic_trees> && WarmStartable<logistic_trees>);

TEST_CASE("logistic trees recover the probability of yes") {
    dataset data = make_level_dataset(1500, 7, 0, 6);
    std::vector<double> expected;
    random_engine random(7);
    for (double& output : data.outputs) {
        expected.push_back(1 / (1 + std::exp(-output)));
        output = random.uniform() < expected.back() ? 1 : 0;
    }
    const logistic_trees regressor{{.trees = 30, .learning_rate = 0.1, .max_depth = 2}};
    const logistic_tree_model model = regressor.fit(data);
    const std::vector<double> probabilities = model.predict_probability(data.inputs);
    CHECK(rmse(expected, probabilities) < 0.06);
    CHECK(probabilities == predict_each_row(model, data.inputs));
    CHECK(probabilities == from_state<logistic_tree_model>(state_reader(to_state(model))).predict(data.inputs));
    CHECK(rmse(regressor.fit_from(model, data).predict(data.inputs),
               regressor.with({{"trees", 60}}).fit(data).predict(data.inputs)) < 1e-6);
    CHECK(regressor.with({{"trees", 900}, {"patience", 5}}).fit(data).summary().stop == stop_reason::early_stopped);
    CHECK(message_of<invalid_option>([&] { return depthwise_trees{}.fit_from(model.get_tree_model(), data); }) ==
          "the link of start is logit; expected identity");
}

TEST_CASE("logistic trees take one class, and refuse outputs other than 0 and 1") {
    dataset data = make_level_dataset(19, 3, 0, 8);
    for (const double output : {0.0, 1.0}) {
        data.outputs.assign(19, output);
        CHECK(logistic_trees{}.fit(data).predict(data.inputs)[0] == doctest::Approx(((19 * output) + 0.5) / 20));
    }
    data.outputs[4] = 0.5;
    CHECK(contains_keyword(message_of<invalid_data>([&] { return logistic_trees{}.fit(data); }),
                           "row 5: the output is 0.5"));
}

} // namespace boule::test::tree_category_tests
