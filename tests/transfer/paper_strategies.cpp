#include "support/promises.hpp"

#include <boule/models/trees/boosted_trees.hpp>
#include <boule/optimize/random_search.hpp>
#include <boule/transfer/residual_transfer.hpp>
#include <boule/transfer/study.hpp>

namespace boule::test::paper_strategy_tests {

/// The same function in other units, as Ge's heater powers and v/G are to Si's.
dataset rescaled(dataset data) {
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.inputs(i, 0) = 2 + (0.1 * data.inputs(i, 0));
        data.outputs[i] *= 1e-4;
    }
    return data;
}

const any_regressor trees = depthwise_trees{{.trees = 60, .learning_rate = 0.15, .max_depth = 3}};

TEST_CASE("bound regressors keep the promises") {
    const dataset source = make_smooth_dataset(60, 7);
    const depthwise_trees few{{.trees = 40, .learning_rate = 0.1}};
    check_regressor_contract(transfer(few, warm_start{}, source), {.takes_missing = true});
    check_regressor_contract(transfer(few, hyperparameter_transfer{}, source), {.takes_missing = true});
    check_regressor_contract(transfer(few, merged_training{}, source), {.takes_missing = true});
}

TEST_CASE("warm start and merged training carry a function across scales and constant columns") {
    dataset source = friedman(300, 7, 0.3, 1);
    dataset target = rescaled(friedman(30, 7, 0.3, 2));
    const dataset test = rescaled(friedman(300, 7, 0, 3));
    for (std::size_t i = 0; i < source.rows(); ++i) {
        source.inputs(i, 5) = 1e6;
        target.inputs(i % 30, 6) = 0.5;
    }
    const auto error = [&](const any_regressor& regressor) {
        return rmse(test.outputs, regressor.fit(target).predict(test.inputs));
    };
    CHECK(error(transfer(trees, warm_start{}, source)) < 0.8 * error(trees));
    CHECK(error(transfer(trees, merged_training{}, source)) < 0.8 * error(trees));
    CHECK_THROWS_AS(void(transfer(trees, merged_training{}, source).fit(make_smooth_dataset(20))), invalid_data);
}

/// Keeps the rows that it was last fitted on.
struct spy {
    std::shared_ptr<dataset> seen = std::make_shared<dataset>();

    [[nodiscard]] constant_model fit(dataset_view data, const fit_context& /*context*/ = {}) const {
        *seen = to_dataset(data);
        return mean_regressor::fit(data);
    }
};

TEST_CASE("merged training weighs the domains' mean losses, and never scores the source") {
    const spy inner;
    static_cast<void>(transfer(inner, merged_training{.source_weight = 0.3}, make_smooth_dataset(50))
                          .fit(make_smooth_dataset(10, 2)));
    std::array<double, 2> shares{};
    for (std::size_t i = 0; i < 60; ++i) {
        shares.at(inner.seen->train_only[i]) += inner.seen->weights[i];
        CHECK(inner.seen->inputs(i, 3) == 1 - inner.seen->train_only[i]);
    }
    CHECK(shares[0] == doctest::Approx(0.7));
    CHECK(shares[1] == doctest::Approx(0.3));
}

TEST_CASE("each strategy tunes what the design gives it") {
    const any_regressor undertrained = trees.with({{"trees", 2}}); // so that the defaults cannot win
    const auto searched = tuned(undertrained, random_search{{.trials = 6}}, k_fold{2});
    const dataset source = friedman(60);
    const dataset target = friedman(20, 5, 1, 2);
    const fit_summary merged_search = transfer(searched, merged_training{}, source).fit(target).summary();
    CHECK((merged_search.iterations == 6 && merged_search.history.back() < merged_search.history.front()));
    CHECK(
        (merged_search.details.find("max_depth") != nullptr && merged_search.details.find("source_weight") != nullptr));
    CHECK(transfer(searched, merged_training{}, source).axes().has("source_weight"));
    const search_space continued = transfer(searched, warm_start{}, source).axes();
    CHECK((continued.has("trees") && !continued.has("max_depth")));
    const settings source_choice = searched.fit(source).summary().details;
    REQUIRE_FALSE(source_choice.empty());
    CHECK(transfer(searched, hyperparameter_transfer{}, source).fit(target).predict(target.inputs) ==
          undertrained.with(source_choice).fit(target).predict(target.inputs));
}

TEST_CASE("a study of pure noise shows no skill, even if the source holds the target's rows" *
          doctest::test_suite("slow")) {
    const dataset source = sampled(100, 3, 1, 1, [](auto) { return 0.0; });
    const dataset target = select_rows(source, random_engine().permutation(50));
    executor pool(2);
    const study_plan plan{.source = source,
                          .targets = {{"noise", target}},
                          .models = {{"trees", trees}, {"mean", mean_regressor{}}},
                          .tune = tuning_by(random_search{{.trials = 4}}, k_fold{3}),
                          .folds = {5}};
    const study_result result = study(plan, {.executor = &pool});
    CHECK(result.shared_rows == 50);
    REQUIRE(result.skipped.size() == 1);
    CHECK(result.skipped[0].strategy == "warm-start");
    const study_table& table = result.targets.at(0);
    REQUIRE(table.entries.size() == 7);
    for (const study_entry& entry : table.entries) {
        CHECK(entry.skill < 0.05);
    }
    CHECK(table.pairwise_skill()(0, 4) == doctest::Approx(table.entries[0].skill));
    CHECK(result.source->entries.size() == 2);
    CHECK(study(plan).targets[0].entries[2].scores.predictions == table.entries[2].scores.predictions);
}

/// The same table with its first two columns exchanged.
dataset swap_columns(dataset data) {
    std::swap(data.names[0], data.names[1]);
    for (std::size_t i = 0; i < data.rows(); ++i) {
        std::swap(data.inputs(i, 0), data.inputs(i, 1));
    }
    return data;
}

TEST_CASE("the order of named columns changes neither a transfer nor the shared rows") {
    dataset source = make_smooth_dataset(60, 7);
    source.names = {"a", "b", "c"};
    const dataset target = select_rows(source, random_engine().permutation(20));
    const dataset swapped = swap_columns(target);
    CHECK(without_rows_of(source, swapped).outputs == std::vector(source.outputs.begin() + 20, source.outputs.end()));
    dataset narrow = map_dataset(column_match(3, {{2}, {0}}), target);
    narrow.names = {"c", "a"};
    CHECK(without_rows_of(source, narrow).rows() == 40);

    const registry kinds = registry{}.add<domain_model<any_model>, tree_model>();
    for (const any_regressor& bound :
         {transfer(trees, warm_start{}, source), transfer(trees, merged_training{}, source)}) {
        const state saved = to_state(bound.fit(swapped));
        CHECK(from_state<any_model>(state_reader(saved, &kinds)).predict(swapped.inputs) ==
              bound.fit(target).predict(target.inputs));
        dataset renamed = target;
        renamed.names[1] = "d";
        CHECK(contains_keyword(message_of<invalid_data>([&] { return bound.fit(renamed); }),
                               "lacks the source's input b"));
    }
}

TEST_CASE("a study of pure noise shows no skill if the source holds the target's rows in other columns") {
    dataset source = sampled(60, 3, 1, 1, [](auto) { return 0.0; });
    source.names = {"a", "b", "c"};
    const dataset target = swap_columns(select_rows(source, random_engine().permutation(40)));
    study_plan plan{.source = source,
                    .targets = {{"noise", target}},
                    .models = {{"trees", trees}},
                    .folds = {4},
                    .sources = {source}};
    plan.strategies.push_back(
        {"residual", [](source_work& work) { return work.bind(residual_transfer{}, work.model()); }});
    const study_result result = study(plan);
    CHECK(result.shared_rows == 40);
    REQUIRE(result.targets[0].entries.size() == 5);
    for (const study_entry& entry : result.targets[0].entries) {
        CHECK(entry.skill < 0.05);
    }
}

} // namespace boule::test::paper_strategy_tests
