// Transfer with a categorical input whose levels have no order.

#include <boule/compose/encoders.hpp>
#include <boule/compose/kinds.hpp>
#include <boule/design/importance.hpp>
#include <boule/models/dbn/dbn.hpp>
#include <boule/models/mlp/mlp.hpp>
#include <boule/models/svr/svr.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/stats/mmd.hpp>
#include <boule/transfer/feature_alignment.hpp>
#include <boule/transfer/residual_transfer.hpp>
#include <boule/transfer/source_as_input.hpp>
#include <boule/transfer/study.hpp>
#include <boule/workflow/catalogue.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace boule::test::transfer_category_tests {

/// Each character of `listed` names a level, and the rows take those of `used` in turn.
/// output = x + 2 sin(7 * (character - 'a')^2) + noise of standard deviation 0.1.
dataset make_dataset(std::size_t row_count, std::string_view listed, std::string_view used, std::uint64_t seed) {
    random_engine random(seed);
    column_info crucible{"crucible"};
    for (const char level : listed) {
        crucible.categories.emplace_back(1, level);
    }
    dataset data{.inputs = matrix(row_count, 2)};
    data.set_columns({crucible, {"x"}});
    for (std::size_t i = 0; i < row_count; ++i) {
        const char level = used[i % used.size()];
        data.inputs(i, 0) = static_cast<double>(std::min(listed.find(level), listed.size()));
        data.inputs(i, 1) = random.normal();
        data.outputs.push_back(data.inputs(i, 1) + (2 * std::sin(7.0 * (level - 'a') * (level - 'a'))) +
                               (0.1 * random.normal()));
    }
    return data;
}

constexpr std::string_view levels = "abcdefghijkl";
constexpr std::string_view permuted = "hbkdalfcjegi";

const any_regressor linear = pipeline(one_hot{}, ridge{});
const any_regressor network = pipeline(one_hot{}, mlp{{.layers = {8}, .epochs = 100, .learning_rate = 0.02}});
const any_regressor trees = depthwise_trees{{.trees = 100, .learning_rate = 0.1, .max_depth = 3}};

double get_rmse(const any_model& model, const dataset& data) { return rmse(data.outputs, model.predict(data.inputs)); }

template <TransferStrategy<any_regressor> Strategy>
void check_strategy(const any_regressor& regressor, const Strategy& strategy) {
    // The target has no row of three levels, whose effects only the source shows.
    const auto evaluate = [&](std::string_view source_levels, std::string_view target_levels) {
        const any_regressor bound = transfer(regressor, strategy, make_dataset(120, source_levels, levels, 1));
        const any_model model = bound.fit(make_dataset(27, target_levels, levels.substr(3), 2));
        const dataset test = make_dataset(120, target_levels, levels, 3);
        CHECK(std::abs(model.predict(make_dataset(1, target_levels, "z", 4).inputs)[0]) < 4);

        registry kinds;
        register_wrapper_kinds(kinds);
        kinds.add<domain_model<any_model>, column_match, source_predictions, ridge_model, mlp_model, tree_model>();
        const state saved = to_state(model);
        CHECK(from_state<any_model>(state_reader(saved, &kinds)).predict(test.inputs) == model.predict(test.inputs));
        return get_rmse(model, test);
    };
    const double baseline =
        get_rmse(regressor.fit(make_dataset(27, levels, levels.substr(3), 2)), make_dataset(120, levels, levels, 3));
    const double error = evaluate(levels, levels);
    CHECK(error < 0.8 * baseline);
    CHECK(evaluate(permuted, permuted) == doctest::Approx(error).epsilon(0.05));
    CHECK(evaluate(levels, permuted) == doctest::Approx(error).epsilon(0.05));
}

TEST_CASE("each strategy transfers the effects of levels, in any order of the level lists") {
    check_strategy(network, warm_start{});
    check_strategy(linear, merged_training{});
    check_strategy(linear, feature_alignment{});
    check_strategy(linear, residual_transfer{});
    check_strategy(linear, source_as_input{.scaling = input_scaling::by_domain});
}

TEST_CASE("each strategy works with the trees' categorical splits") {
    check_strategy(trees, warm_start{});
    check_strategy(trees, merged_training{});
    check_strategy(trees, feature_alignment{});
    check_strategy(trees, residual_transfer{});
    check_strategy(trees, source_as_input{});
}

TEST_CASE("levels that only one domain has are learned") {
    const dataset source = make_dataset(120, "abcdef", "abcdef", 1);
    const dataset target = make_dataset(80, "lkjiabcd", "abcdijkl", 2);
    const dataset test = make_dataset(80, "lkjiabcd", "abcdijkl", 3);
    CHECK(get_rmse(transfer(linear, merged_training{}, source).fit(target), test) < 0.4);
    CHECK(get_rmse(transfer(linear, feature_alignment{}, source).fit(target), test) < 0.4);
    CHECK(get_rmse(transfer(network, warm_start{}, make_dataset(120, levels, "abcdef", 1)).fit(target), test) < 0.4);
    CHECK(get_rmse(transfer(trees, warm_start{}, make_dataset(120, levels, "abcdef", 1)).fit(target), test) < 0.4);
}

TEST_CASE("a categorical column that one domain lacks holds the unseen level") {
    const dataset source = make_dataset(24, levels, levels, 1);
    dataset numeric = map_dataset(column_match(2, {{1}}), source);
    numeric.names = {"x"};
    CHECK(map_rows(source_columns(source).match(numeric, {}), numeric.inputs)(0, 0) == 12);
    CHECK(aligned_with(numeric, source).inputs(0, 0) == 12);

    const dataset pooled = pool_sources(std::vector{numeric}, source.names, source.schema);
    CHECK(pooled.schema == source.schema);
    CHECK(std::isnan(pooled.inputs(0, 0)));
}

TEST_CASE("a column that is categorical in only one domain is refused") {
    const dataset source = make_dataset(24, levels, levels, 1);
    dataset target = source;
    target.schema.clear();
    const doctest::Contains message("column crucible: its categories");
    CHECK_THROWS_WITH_AS((void)source_columns(source).match(target, {}), message, invalid_data);
    CHECK_THROWS_WITH_AS((void)transfer(linear, merged_training{}, source).fit(target), message, invalid_data);
    CHECK_THROWS_WITH_AS((void)pool_sources(std::vector{source, target}, source.names), message, invalid_data);
    CHECK_THROWS_WITH_AS((void)measure_shift(source, target), message, invalid_data);
}

TEST_CASE("pooled sources and shared rows match levels by name") {
    const std::vector sources{make_dataset(3, "ab", "abz", 1), make_dataset(3, "cb", "bcz", 2)};
    const dataset pooled = pool_sources(sources, sources[0].names);
    CHECK(pooled.schema[0].categories == std::vector<std::string>{"a", "b", "c"});
    CHECK(pooled.inputs.column(0).to_vector() == std::vector<double>{0, 1, 3, 1, 2, 3});

    CHECK(without_rows_of(make_dataset(30, levels, levels, 1), make_dataset(10, permuted, levels, 1)).rows() == 20);
}

TEST_CASE("a study keeps the schema in every fold") {
    const dataset source = make_dataset(60, levels, levels, 1);
    const dataset target = make_dataset(48, permuted, levels, 2);
    const study_result result =
        study({.source = source, .targets = {{"target", target}}, .models = {{"ridge", linear}}, .folds = {6}});
    REQUIRE(result.targets[0].entries.size() >= 3);
    for (const study_entry& entry : result.targets[0].entries) {
        CHECK(entry.skill > 0.7);
    }
}

TEST_CASE("the shift of a categorical input does not depend on the order of its levels") {
    const auto measure = [](std::string_view source_levels, std::string_view target_levels, std::string_view used) {
        return measure_shift(make_dataset(120, source_levels, levels, 1), make_dataset(120, target_levels, used, 2));
    };
    const domain_shift shift = measure(levels, levels, "adil");
    // The kernel is 1 for equal levels and exp(-1/2) for others, so MMD^2 is (1 - exp(-1/2)) times the squared
    // distance of the level frequencies, each estimated without a row's pair with itself.
    const double squared_distance = (9.0 / 119) + (29.0 / 119) - (2.0 / 12);
    CHECK(shift.features[0].mmd == doctest::Approx((1 - std::exp(-0.5)) * squared_distance));
    CHECK(shift.features[0].p_value < 0.01);
    CHECK(std::isnan(shift.features[0].source.centre));
    CHECK(measure(permuted, "lida", "adil").total.mmd == doctest::Approx(shift.total.mmd));
    CHECK(measure(levels, permuted, levels).features[0].p_value > 0.5);
}

TEST_CASE("an encoded input has one importance, and a dependence on each level") {
    const dataset data = make_dataset(120, levels, levels, 1);
    const any_model model = linear.fit(data);
    const std::vector<input_importance> importances = permutation_importance(model, data);
    REQUIRE(importances.size() == 2);
    CHECK(importances[0].name == "crucible");
    CHECK(importances[0].rmse_increase > 1);

    const dependence_curve curve = partial_dependence(model, data, 0, 2);
    REQUIRE(curve.values.size() == 12);
    CHECK(curve.predictions[1] - curve.predictions[0] == doctest::Approx(2 * std::sin(7.0)).epsilon(0.05));
    CHECK(partial_dependence(model, data, 1, 2).values.size() == 2);
}

TEST_CASE("numeric models refuse a categorical input") {
    const dataset data = make_dataset(24, levels, levels, 1);
    for (const any_regressor& regressor : std::vector<any_regressor>{ridge{}, mlp{}, svr{}, dbn{}}) {
        CHECK_THROWS_WITH_AS((void)regressor.fit(data), doctest::Contains("column crucible is categorical"),
                             invalid_data);
        CHECK_THROWS_WITH_AS((void)regressor.fit(data), doctest::Contains("one_hot"), invalid_data);
    }
}

} // namespace boule::test::transfer_category_tests
