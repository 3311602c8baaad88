#include "support/promises.hpp"

#include <boule/models/mlp/mlp.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <set>
#include <vector>

namespace boule::test::mlp_tests {

static_assert(Tunable<mlp<>> && WarmStartable<mlp<>> && Saveable<mlp_model> && Regressor<mlp<sgd, double>>);

dataset with_constant_column(dataset data) {
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.inputs(i, 0) = 0.5;
    }
    return data;
}

TEST_CASE("the MLP keeps the promises" * doctest::test_suite("slow")) {
    check_regressor_contract(mlp{});
    check_regressor_contract(mlp<rmsprop, double>{{.layers = {8}, .dropout = 0.1, .validation_share = 0.2}});
}

TEST_CASE("every optimiser and activation learns a curved function" * doctest::test_suite("slow")) {
    const dataset train = friedman(300, 5, 0.1);
    const dataset test = friedman(200, 5, 0, 2);
    for (const char* optimizer : {"adam", "rmsprop", "sgd"}) {
        for (const char* function : {"relu", "tanh", "sigmoid", "leaky_relu"}) {
            const auto regressor =
                mlp{{.layers = {24}, .epochs = 600, .learning_rate = 0.02, .weight_decay = 0.01}}.with(
                    {{"optimizer", optimizer}, {"activations", function}});
            CHECK(rmse(test.outputs, regressor.fit(train).predict(test.inputs)) < 1.5); // a plane gives 2.4
        }
    }
}

TEST_CASE("early stopping holds out whole groups and no train-only rows") {
    dataset data = sampled(60, 3, 1, 1, [](auto /*x*/) { return 0.0; });
    const mlp regressor{{.layers = {16}, .weight_decay = 0, .validation_share = 0.25, .patience = 5}};
    const fit_summary by_row = regressor.fit(data).summary();
    CHECK(by_row.stop == stop_reason::early_stopped);
    CHECK(by_row.iterations == by_row.details["best_epoch"] + 5);
    CHECK(by_row.details["held_out_rows"] == 15);

    for (int i = 0; i < 60; ++i) {
        data.groups.push_back(i / 20);
    }
    CHECK(regressor.fit(data).summary().details["held_out_rows"] == 20);

    data.groups.clear();
    data.train_only.assign(60, 1);
    CHECK(regressor.with({{"epochs", 3}}).fit(data).summary().notes.size() == 1);
    std::fill_n(data.train_only.begin(), 8, 0);
    CHECK(regressor.fit(data).summary().details["held_out_rows"] == 2);
}

TEST_CASE("a network that diverges says so and still predicts numbers") {
    const dataset data = make_smooth_dataset(40);
    const mlp_model model = mlp{{.learning_rate = 50}}.with({{"optimizer", "sgd"}}).fit(data);
    CHECK(model.summary().stop == stop_reason::diverged);
    CHECK(rmse(data.outputs, model.predict(data.inputs)) < 2 * scale::of(data.outputs).spread);
}

TEST_CASE("a column that was constant has no effect until fit_from sees it vary") {
    const mlp regressor{{.layers = {8}, .weight_decay = 0.1}};
    const dataset test = make_smooth_dataset(50, 2);
    const mlp_model start = regressor.fit(with_constant_column(make_smooth_dataset(40)));
    const std::vector<double> before = start.predict(test.inputs);
    CHECK(before == start.predict(with_constant_column(test).inputs));

    CHECK(regressor.with({{"epochs", 0}}).fit_from(start, make_smooth_dataset(40, 3)).predict(test.inputs) == before);
    const auto tiny_step = regressor.with({{"epochs", 1}, {"learning_rate", 1e-9}});
    CHECK(rmse(before, tiny_step.fit_from(start, make_smooth_dataset(40, 3)).predict(test.inputs)) < 1e-6);
    CHECK(rmse(test.outputs, regressor.fit_from(start, make_smooth_dataset(40, 3)).predict(test.inputs)) < 0.15);
}

TEST_CASE("fit_from learns after an output that was constant") {
    const mlp regressor{{.layers = {8}, .weight_decay = 0.1}};
    dataset flat = make_smooth_dataset(40);
    flat.outputs.assign(flat.rows(), 2);
    const dataset test = make_smooth_dataset(50, 2);
    CHECK(rmse(test.outputs, regressor.fit_from(regressor.fit(flat), make_smooth_dataset(40)).predict(test.inputs)) <
          0.3);
}

TEST_CASE("frozen layers stay as they are, and the others move") {
    const mlp regressor{{.layers = {6, 5}, .epochs = 10, .frozen_layers = 1}};
    const mlp_model start = regressor.fit(make_smooth_dataset(30));
    const mlp_model next = regressor.fit_from(start, make_smooth_dataset(30, 2));
    const auto moved = std::ranges::mismatch(start.weights().parameters(), next.weights().parameters()).in1;
    const auto first_moved = static_cast<std::size_t>(moved - start.weights().parameters().begin());
    CHECK(first_moved >= start.weights().layers()[1].offset);
    CHECK(first_moved < start.weights().layers()[1].end());
    CHECK_THROWS_AS(void(regressor.with({{"frozen_layers", 3}}).fit_from(start, make_smooth_dataset(30))),
                    invalid_option);
    CHECK_THROWS_AS(void(regressor.fit_from(start, friedman(30))), invalid_data);
}

TEST_CASE("the search space holds funnel and monotonic networks of 1 to 3 layers and up to 32 units") {
    const search_space space = mlp{}.space();
    random_engine random(1);
    std::set<std::size_t> depths;
    std::size_t funnels = 0;
    for (int draw = 0; draw < 100; ++draw) {
        std::vector<double> point(space.size());
        std::ranges::generate(point, [&] { return random.uniform(); });
        const settings chosen = space.decode(point);
        const mlp_options options = mlp{}.with(chosen).options();
        const std::vector<std::size_t>& units = options.layers;
        const bool monotonic = std::ranges::is_sorted(units) || std::ranges::is_sorted(units, std::greater{});
        CHECK((monotonic || (units[1] < units[0] && units[1] < units[2])));
        CHECK(std::ranges::max(units) <= 32);
        CHECK(name_of(options.activation_of(units.size() - 1)) == chosen.at(concat("activation", units.size())).text);
        depths.insert(units.size());
        funnels += monotonic ? 0 : 1;
    }
    CHECK(depths == std::set<std::size_t>{1, 2, 3});
    CHECK(funnels > 0);
}

TEST_CASE("layers that are set by name are not searched") {
    const mlp fixed = mlp{}.with({{"layers", "7,3"}});
    CHECK_FALSE(fixed.space().has("depth"));
    CHECK(fixed.space().has("activation2"));
    CHECK(fixed.with({{"width", 20}}).options().layers == std::vector<std::size_t>{7, 3});
}

TEST_CASE("a saved network whose layers do not join is refused") {
    const mlp_model model = mlp{{.layers = {4, 3}, .epochs = 1}}.fit(make_smooth_dataset(10));
    std::vector<state> layers = model.weights().save().items();
    layers.erase(layers.begin());
    const state damaged = to_state(model).set("layers", layers);
    CHECK_THROWS_AS(void(from_state<mlp_model>(state_reader(damaged))), invalid_state);
}

} // namespace boule::test::mlp_tests
