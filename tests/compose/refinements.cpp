#include "support/probe.hpp"
#include "support/promises.hpp"

#include <boule/compose/blend.hpp>
#include <boule/compose/intervals.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/compose/transforms.hpp>
#include <boule/crystal/physics_inputs.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/optimize/random_search.hpp>
#include <boule/optimize/tuned.hpp>
#include <boule/stats/cross_validation.hpp>
#include <boule/transfer/joint_gp.hpp>
#include <boule/transfer/merged_training.hpp>
#include <boule/transfer/residual_transfer.hpp>
#include <boule/workflow/kinds.hpp>
#include <boule/workflow/model_set.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace boule::test::refinement_tests {

/// Predicts `level`, and says that it aims at the 0.9 quantile.
struct upper_level {
    double level = 0;

    void fields(auto& field) { field("level", level); }
    [[nodiscard]] static search_space space() { return {integer_axis("level", 0, 10)}; }
    [[nodiscard]] upper_level with(const settings& changes) const { return with_fields(*this, changes); }
    [[nodiscard]] static quantile_error get_metric() { return {0.9}; }
    [[nodiscard]] constant_model fit(dataset_view data, const fit_context& /*context*/) const {
        return {data.columns(), level};
    }
};

/// Outputs spread evenly from 0 to 10.
dataset make_ramp() {
    dataset data = make_smooth_dataset(200);
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.outputs[i] = (static_cast<double>(i) + 0.5) / 20;
    }
    return data;
}

TEST_CASE("tuning, cross-validation and blends use the regressor's metric, unless given another") {
    const dataset data = make_ramp();
    const any_regressor wrapped = pipeline(impute{}, upper_level{});
    const fit_summary own = tuned(wrapped, random_search{}, k_fold{2}).fit(data).summary();
    CHECK(own.details["level"] == 9);
    CHECK(own.history.back() == doctest::Approx(0.45)); // (0.1 * 81 + 0.9 * 1) / 20
    CHECK(
        tuned(wrapped, random_search{}, k_fold{2}, {.metric = squared_error{}}).fit(data).summary().details["level"] ==
        5);

    CHECK(cross_validate(upper_level{9}, data).test_score == doctest::Approx(0.45));
    const cross_validation absolute = cross_validate(upper_level{9}, data, k_fold{}, {}, absolute_error{});
    CHECK(absolute.test_score == doctest::Approx(absolute.test_mae));

    const std::vector<blend_member> members{{"low", upper_level{0}}, {"high", upper_level{10}}};
    CHECK(blend(members).fit(data).predict(data.inputs)[0] == doctest::Approx(9).epsilon(0.02));
    CHECK(blend(members, k_fold{}, {.metric = squared_error{}}).fit(data).predict(data.inputs)[0] ==
          doctest::Approx(5).epsilon(0.02));
    CHECK_THROWS_AS(any_metric(quantile_error{1.5}), invalid_option);
}

TEST_CASE("tuned quantile trees keep their level on new rows") {
    const auto make_rows = [](std::size_t row_count, std::uint64_t seed) {
        return sampled(row_count, 2, 1, seed, [](auto x) { return 2 * x[0]; });
    };
    const boosted_trees<depthwise_growth, quantile_loss> upper({.trees = 60}, {.level = 0.9});
    CHECK(get_metric(upper).get_name() == "pinball 0.9");
    const auto regressor = tuned(upper, random_search{{.trials = 8}}, k_fold{3},
                                 {.space = {integer_axis("max_depth", 1, 8), log_axis("learning_rate", 0.02, 0.5)}});
    const dataset test = make_rows(2000, 2);
    const std::vector<double> bounds = regressor.fit(make_rows(300, 1)).predict(test.inputs);
    double covered_share = 0;
    for (std::size_t i = 0; i < test.rows(); ++i) {
        covered_share += test.outputs[i] <= bounds[i] ? 1.0 / 2000 : 0;
    }
    CHECK((covered_share > 0.85 && covered_share < 0.95));
}

/// Keeps only the last input.
struct last_input {
    std::size_t input_count = 0;

    [[nodiscard]] static last_input fit(dataset_view data, const fit_context& /*context*/) { return {data.columns()}; }
    [[nodiscard]] std::size_t inputs() const { return input_count; }
    [[nodiscard]] static std::size_t outputs() { return 1; }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }
    static void apply(std::span<const double> row, std::span<double> out, std::span<double> /*scratch*/) {
        out[0] = row.back();
    }
};

TEST_CASE("the index of an input outside its range counts the caller's columns") {
    dataset data = make_smooth_dataset(30);
    data.names = {"a", "b", "c"};
    const std::vector row{0.5, 0.5, 7.0};
    CHECK(pipeline(last_input{}, with_intervals(probe{})).fit(data).predict_interval({row, 3})[0].outside == 2);

    dataset source = data;
    source.names = {"c", "a", "b"};
    const auto model =
        merged<with_intervals<probe>>(with_intervals(probe{}),
                                      std::make_shared<const source_domain>(source_domain::of(source)), {})
            .fit(data);
    CHECK(model.predict_interval({row, 3})[0].outside == 2);
    const std::vector incomplete{missing, 0.5, 0.5};
    CHECK(contains_keyword(message_of<invalid_data>([&] { return model.predict({incomplete, 3}); }), "column 1:"));
}

TEST_CASE("a transform names its outputs for the next stage") {
    dataset data = make_smooth_dataset(20);
    data.set_columns({{"x4", "in"}, {"x3", "in"}, {"humidity", "%"}});
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.inputs(i, 1) += 2;
    }
    const probe leaf;
    static_cast<void>(pipeline(impute{}, physics_inputs{materials::silicon()}, leaf).fit(data));
    const dataset& rows = leaf.fits->back().rows;
    CHECK(rows.names == physics_inputs{materials::silicon()}.fit(data).names());
    CHECK((rows.columns() > 3 && rows.schema.back() == column_info{"humidity", "%"}));

    static_cast<void>(pipeline(standardize{}, leaf).fit(data));
    CHECK((leaf.fits->back().rows.names == data.names && leaf.fits->back().rows.schema.empty()));
}

TEST_CASE("a loaded model continues as the original does") {
    const dataset data = make_smooth_dataset(40);
    const dataset more_rows = make_smooth_dataset(20, 2);
    const auto typed = pipeline(standardize{}, impute{}, depthwise_trees{{.trees = 10}});
    const auto start = typed.fit(data);
    const registry kinds = standard_kinds();
    const state saved = to_state(interval_model(tuned_model(start, {}), data, data.outputs));
    const any_model loaded = from_state<any_model>(state_reader(saved, &kinds));
    CHECK(any_regressor(typed).fit_from(loaded, more_rows).predict(data.inputs) ==
          typed.fit_from(start, more_rows).predict(data.inputs));
    CHECK(any_model(tuned_model(start, {})).convert<fitted_t<decltype(typed)>>().has_value());
    CHECK_FALSE(loaded.convert<tree_model>().has_value());
    CHECK_THROWS_AS(void(any_regressor(depthwise_trees{}).fit_from(loaded, more_rows)), invalid_option);
}

TEST_CASE("the joint process is bound inside intervals, a tuner and per_size") {
    static_assert(!TransferStrategy<joint_gp, probe> && !TransferStrategy<joint_gp, with_intervals<probe>>);
    const dataset source = make_smooth_dataset(30, 3);
    const dataset target = make_smooth_dataset(12);
    const auto wrapped = with_intervals(per_size(tuned(gaussian_process{}, random_search{}), "x3"), k_fold{3});
    const auto model = transfer(wrapped, joint_gp{}, source).fit(target);
    const auto expected =
        per_size(transfer(gaussian_process{}, joint_gp{}, divide_by_size(source, "x3")), "x3").fit(target);
    CHECK(model.predict_interval(target.inputs)[0].value == doctest::Approx(expected.predict(target.inputs)[0]));
}

/// Replaces each input by its logarithm, and counts its fits.
struct log_inputs {
    std::size_t input_count = 0;
    std::shared_ptr<int> fit_count = std::make_shared<int>();

    [[nodiscard]] log_inputs fit(dataset_view data, const fit_context& /*context*/) const {
        ++*fit_count;
        return {data.columns()};
    }
    [[nodiscard]] std::size_t inputs() const { return input_count; }
    [[nodiscard]] std::size_t outputs() const { return input_count; }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }
    static void apply(std::span<const double> row, std::span<double> out, std::span<double> /*scratch*/) {
        std::ranges::transform(row, out.begin(), [](double value) { return std::log(value); });
    }
};

TEST_CASE("per_size reads the same size under a transfer, whether or not a transform feeds it") {
    const auto make_rows = [](std::size_t row_count, std::uint64_t seed) {
        return sampled(row_count, 2, 0, seed, [](auto x) {
            x[0] = 1 + (9 * x[0]);
            x[1] += 1;
            return x[0] * (1 + std::log(x[1]));
        });
    };
    const dataset test = make_rows(50, 3);
    const any_regressor sized = per_size(ridge{}, "x1");
    const auto fed = transfer(pipeline(log_inputs{}, sized), residual_transfer{}, make_rows(60, 1));
    CHECK(rmse(test.outputs, fed.fit(make_rows(20, 2)).predict(test.inputs)) < 0.01);

    const auto to_logs = [](const dataset& rows) { return map_dataset(log_inputs{2}, rows); };
    const auto outermost =
        transfer(sized, merged_training{.scaling = input_scaling::shared}, to_logs(make_rows(60, 1)));
    CHECK(rmse(test.outputs, outermost.fit(to_logs(make_rows(20, 2))).predict(to_logs(test).inputs)) < 0.3);
}

/// Adds `shift` to the outputs, and passes the tuner's cache on although its rows change.
template <Regressor R>
struct shifted_outputs {
    R regressor;
    double shift = 0;

    [[nodiscard]] static search_space space() { return {integer_axis("shift", -3, 3)}; }
    [[nodiscard]] shifted_outputs with(const settings& changes) const {
        return {regressor, changes.empty() ? shift : changes["shift"]};
    }
    [[nodiscard]] fitted_t<R> fit(dataset_view data, const fit_context& context) const {
        dataset rows = to_dataset(data);
        for (double& value : rows.outputs) {
            value += shift;
        }
        return regressor.fit(rows, context);
    }
};

TEST_CASE("a tuner's trials share a transform's fit, unless their rows differ") {
    const dataset data = make_smooth_dataset(20);
    const log_inputs transform;
    const auto bound = transfer(pipeline(transform, tuned(probe{}, random_search{{.trials = 6}}, k_fold{2})),
                                residual_transfer{}, data);
    *transform.fit_count = 0;
    static_cast<void>(bound.fit(data));
    CHECK(*transform.fit_count == 3); // once a fold, and once for all the rows

    const shifted_outputs shifted{pipeline(impute{}, mean_regressor{}), 3};
    CHECK(tuned(shifted, random_search{}, k_fold{2}).fit(data).summary().details["shift"] == 0);
}

TEST_CASE("fit and advice agree on whether a model beats the mean") {
    const output_model<constant_model> barely{{"y"}, {1, 0}, 0.99, 1};
    CHECK_FALSE(barely.beats_mean());
    CHECK(fails_to_beat(barely.test_rmse, barely.mean_rmse));
    CHECK_FALSE(fails_to_beat(missing, missing));
}

} // namespace boule::test::refinement_tests
