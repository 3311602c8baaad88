#include "support/promises.hpp"

#include <boule/models/trees/boosted_trees.hpp>

#include <algorithm>
#include <set>

namespace boule::test::tree_tests {

/// Values on a coarse grid, a share of them missing, with uneven weights.
dataset awkward(std::size_t rows, std::size_t columns, std::uint64_t seed, double missing_share = 0.15) {
    dataset data = friedman(rows, columns, 1, seed);
    random_engine random(seed);
    for (double& value : data.inputs.values()) {
        value = random.uniform() < missing_share ? missing : std::round(value * 12);
    }
    for (std::size_t i = 0; i < rows; ++i) {
        data.weights.push_back(random.uniform(0.2, 3));
    }
    return data;
}

/// One tree by trying every threshold and both ways for missing values; writes each row's leaf value.
struct brute_force {
    const dataset& data;
    tree_options options;
    std::vector<double> weights = relative_weights(data);
    scale output = scale::of(data.outputs, data.weights);
    std::vector<double> fitted = std::vector<double>(data.rows());

    [[nodiscard]] std::pair<double, double> sums(const std::vector<std::size_t>& rows) const {
        std::pair<double, double> total;
        for (const std::size_t i : rows) {
            total.first += weights[i] * output.apply(data.outputs[i]);
            total.second += weights[i];
        }
        return total;
    }

    [[nodiscard]] double score(const std::vector<std::size_t>& rows) const {
        const auto [slope, weight] = sums(rows);
        return weight < *options.min_leaf_rows ? -infinity : slope * slope / (weight + options.l2) / 2;
    }

    void grow(const std::vector<std::size_t>& rows, std::size_t depth) {
        std::array<std::vector<std::size_t>, 2> best;
        double best_score = score(rows) + options.min_gain;
        for (std::size_t j = 0; j < data.columns() && depth < *options.max_depth; ++j) {
            for (int way = 0; way < 2 * 13; ++way) {
                std::array<std::vector<std::size_t>, 2> sides;
                const int threshold = way / 2;
                for (const std::size_t i : rows) {
                    sides.at(std::isnan(data.inputs(i, j)) ? way % 2 : int(data.inputs(i, j) > threshold)).push_back(i);
                }
                if (score(sides[0]) + score(sides[1]) > best_score) {
                    best_score = score(sides[0]) + score(sides[1]);
                    best = sides;
                }
            }
        }
        if (!best[0].empty()) {
            grow(best[0], depth + 1);
            grow(best[1], depth + 1);
            return;
        }
        for (const std::size_t i : rows) {
            fitted[i] = output.invert(sums(rows).first / (sums(rows).second + options.l2));
        }
    }
};

TEST_CASE("trees keep the promises") {
    check_regressor_contract(depthwise_trees{{.trees = 60}}, {.takes_missing = true});
    check_regressor_contract(leafwise_trees{{.trees = 60, .splits = split_search::histogram}}, {.takes_missing = true});
    check_regressor_contract(boosted_trees<leafwise_growth, huber_loss>{{.trees = 60}}, {.takes_missing = true});
    promises(depthwise_trees{}, {}).learns_from_twenty_rows();
    promises(leafwise_trees{}, {}).learns_from_twenty_rows();
}

TEST_CASE("splits equal brute force, with ties, weights, missing values and both regularisers") {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        const dataset data = awkward(240, seed % 3 == 0 ? 19 : 5, seed, seed % 4 == 0 ? 0 : 0.15);
        const tree_options options{.trees = 1,
                                   .learning_rate = 1,
                                   .max_depth = 4,
                                   .min_leaf_rows = 3,
                                   .subsample = 1,
                                   .l2 = double(seed % 3),
                                   .min_gain = 0.3 * double(seed % 2)};
        brute_force expected{data, options};
        expected.grow(random_engine().permutation(data.rows()), 0);
        for (const char* search : {"exact", "histogram"}) {
            CAPTURE(seed);
            const tree_model model = depthwise_trees(options).with({{"splits", search}}).fit(data);
            CHECK(rmse(expected.fitted, model.predict(data.inputs)) < 1e-4);
        }
    }
}

TEST_CASE("leaf-wise growth spends its leaves on the highest gains") {
    // Steps of 1 on the left half and of 10 on the right.
    const dataset data = sampled(200, 1, 0, 1, [](auto x) { return std::floor(x[0] * 8) * (x[0] < 0.5 ? 1 : 10); });
    const tree_options five{.trees = 1,
                            .learning_rate = 1,
                            .max_leaves = 5,
                            .min_leaf_rows = 1,
                            .subsample = 1,
                            .l2 = 0,
                            .splits = split_search::exact};
    const std::vector<double> fitted = leafwise_trees(five).fit(data).predict(data.inputs);
    CHECK(std::set(fitted.begin(), fitted.end()).size() == 5);
    CHECK(rmse(data.outputs, fitted) < 1);
    CHECK(rmse(data.outputs, depthwise_trees(five).fit(data).predict(data.inputs)) >= rmse(data.outputs, fitted));
}

TEST_CASE("batch and one-row prediction agree bit for bit") {
    const dataset train = awkward(300, 7, 1);
    dataset test = awkward(1100, 7, 2);
    test.inputs(3, 0) = infinity;
    test.inputs(4, 1) = -infinity;
    for (const tree_model& model :
         {depthwise_trees{{.trees = 23}}.fit(train), leafwise_trees{{.trees = 23}}.fit(train)}) {
        CHECK(model.predict(test.inputs) == predict_each_row(model, test.inputs));
    }
}

TEST_CASE("histograms give one model on any number of threads") {
    const dataset data = awkward(20'000, 35, 3);
    const leafwise_trees trees{{.trees = 3, .learning_rate = 0.5, .column_subsample = 0.8}};
    const std::vector<double> alone = trees.fit(data).predict(data.inputs);
    CHECK(rmse(data.outputs, alone) < 0.75 * scale::of(data.outputs).spread);
    for (const std::size_t threads : {2, 7}) {
        executor pool(threads);
        CHECK(trees.fit(data, {.executor = &pool}).predict(data.inputs) == alone);
    }
}

TEST_CASE("inputs of few levels get histograms, which fit the rows as exact splits do") {
    dataset data = friedman(200, 5);
    CHECK_FALSE(detail::has_few_levels(data.inputs));
    for (double& value : data.inputs.values()) {
        value = std::floor(6 * value);
    }
    CHECK(detail::has_few_levels(data.inputs));
    const auto fitted = [&](split_search splits) {
        return depthwise_trees{{.trees = 5, .max_depth = 3, .subsample = 1, .splits = splits}}.fit(data).predict(
            data.inputs);
    };
    CHECK(fitted(split_search::automatic) == fitted(split_search::histogram));
    CHECK(rmse(fitted(split_search::automatic), fitted(split_search::exact)) < 1e-4);
}

TEST_CASE("continuing equals one longer run, and no more trees change nothing") {
    const dataset data = awkward(100, 5, 4);
    const depthwise_trees twenty{{.trees = 20}};
    const tree_model start = twenty.fit(data);
    CHECK(rmse(twenty.fit_from(start, data).predict(data.inputs),
               depthwise_trees{{.trees = 40}}.fit(data).predict(data.inputs)) < 1e-6);
    CHECK(depthwise_trees{{.trees = 0}}.fit_from(start, friedman(30)).predict(data.inputs) ==
          start.predict(data.inputs));
}

TEST_CASE("early stopping keeps the best round, and judges by whole groups") {
    dataset noise = sampled(200, 3, 1, 5, [](auto) { return 0.0; });
    const depthwise_trees patient{
        {.trees = 500, .learning_rate = 0.3, .min_leaf_rows = 1, .patience = 10, .holdout_share = 0.3}};
    // Each row stands four times, so only holding out groups shows that there is nothing to learn.
    for (std::size_t i = 0; i < noise.rows(); ++i) {
        noise.groups.push_back(int(i / 4));
    }
    std::vector<std::size_t> repeated;
    for (std::size_t i = 0; i < noise.rows(); ++i) {
        repeated.push_back(i / 4 * 4);
    }
    const tree_model model = patient.fit(select_rows(noise, repeated));
    CHECK(model.summary().stop == stop_reason::early_stopped);
    CHECK(model.summary().iterations < 5);
    CHECK(model.trees().trees.size() == model.summary().iterations);
    CHECK(patient.fit(friedman(300)).summary().iterations > 5);
}

TEST_CASE("the quantile loss covers its level, and Huber's resists outliers") {
    dataset train = sampled(1000, 1, 1, 6, [](auto x) { return 4 * x[0]; });
    const dataset test = sampled(2000, 1, 1, 7, [](auto x) { return 4 * x[0]; });
    const tree_options shallow{.trees = 60, .learning_rate = 0.1, .max_depth = 2};
    const std::vector<double> upper =
        boosted_trees<depthwise_growth, quantile_loss>(shallow, {.level = 0.9}).fit(train).predict(test.inputs);
    double covered = 0;
    for (std::size_t i = 0; i < test.rows(); ++i) {
        covered += test.outputs[i] <= upper[i] ? 1.0 / 2000 : 0;
    }
    CHECK(std::abs(covered - 0.9) < 0.035);

    for (std::size_t i = 0; i < train.rows(); i += 20) {
        train.outputs[i] += 40;
    }
    CHECK(rmse(test.outputs, boosted_trees<depthwise_growth, huber_loss>(shallow).fit(train).predict(test.inputs)) <
          1.1);
    CHECK(rmse(test.outputs, depthwise_trees(shallow).fit(train).predict(test.inputs)) > 2);
}

TEST_CASE("bad tree options and damaged trees are refused") {
    CHECK(message_of<invalid_option>([] { return depthwise_trees{{.subsample = 2}}; }) ==
          "subsample is 2; it must be at most 1");
    const state saved = to_state(depthwise_trees{{.trees = 2}}.fit(friedman(40)));
    for (const char* field : {"lefts", "slots"}) {
        std::vector<double> numbers = saved.find(field)->numbers();
        numbers[0] = field[0] == 'l' ? 0 : 99;
        const state damaged = state(saved).set(field, numbers);
        CHECK_THROWS_AS(void(from_state<tree_model>(state_reader(damaged))), invalid_state);
    }
}

} // namespace boule::test::tree_tests
