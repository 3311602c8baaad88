#include "support/promises.hpp"

#include <boule/compose/blend.hpp>
#include <boule/compose/ensemble.hpp>
#include <boule/compose/regional_model.hpp>
#include <boule/models/mean.hpp>
#include <boule/models/ridge.hpp>

#include <doctest/doctest.h>

#include <array>
#include <memory>
#include <vector>

namespace boule::test::blend_trial_tests {

/// Ridge regression that counts its fits, and never finishes on more than `max_row_count` rows.
struct observed_ridge {
    std::size_t max_row_count = SIZE_MAX;
    std::shared_ptr<std::size_t> fit_count = std::make_shared<std::size_t>();
    double offset = 0;

    [[nodiscard]] ridge_model fit(dataset_view data, const fit_context& context) const {
        ++*fit_count;
        while (data.rows() > max_row_count) {
            context.report("waiting", 0, 1);
        }
        dataset shifted = to_dataset(data);
        for (double& output : shifted.outputs) {
            output += offset;
        }
        return ridge{{.penalty = 0.01}}.fit(shifted);
    }
};

/// Predicts a number that depends on the seed alone.
struct seeded_constant {
    [[nodiscard]] static constant_model fit(dataset_view data, const fit_context& context) {
        return {data.columns(), random_engine(context.seed).normal()};
    }
};

TEST_CASE("a race spares a clear loser the later folds, and changes no prediction") {
    const dataset data = make_smooth_dataset(100);
    const observed_ridge loser{.offset = 5};
    const observed_ridge winner;
    const std::vector<blend_member> members{{"mean", mean_regressor{}}, {"loser", loser}, {"winner", winner}};
    blend_trial raced(members, data, k_fold{10}.split(data, 0), {}, {}, {.races = true});
    const blend_trial::mixture mixed = raced.mix_and_fit({}, {});
    CHECK(*loser.fit_count == 4);
    CHECK(*winner.fit_count == 11);
    const blend_model model = raced.make_model(mixed, {});
    CHECK(model.members().size() == 1);
    CHECK(model.summary().parts[1].stop == stop_reason::early_stopped);
    CHECK(mixed.out_of_fold == blend_trial(members, data, k_fold{10}.split(data, 0), {}).mix(3).out_of_fold);
}

TEST_CASE("a member that does not finish by the deadline is left out, in a fold or on all the rows") {
    const dataset data = make_smooth_dataset(20);
    for (const std::size_t max_row_count : {0U, 19U}) {
        const std::vector<blend_member> members{{"mean", mean_regressor{}}, {"slow", observed_ridge{max_row_count}}};
        blend_trial trial(members, data, k_fold{2}.split(data, 0), {}, {}, {.end = deadline::after(0.2)});
        const blend_trial::mixture mixed = trial.mix_and_fit({}, {});
        CHECK(mixed.weights == std::vector{1.0, 0.0});
        CHECK(mixed.rmse == doctest::Approx(trial.rmse(0)));
        CHECK(trial.make_model(mixed, {}).summary().notes.at(0) == "The time limit left out 1 of 2 candidates.");
    }
}

TEST_CASE("a deadline does not swallow the caller's cancellation") {
    const fit_context context{.on_progress = [](const progress&) { return false; }};
    const auto work = [](const fit_context& nested) { nested.report("work", 0, 1); };
    CHECK_THROWS_AS(deadline::after(1e3).try_run(context, work), cancelled);
    CHECK_FALSE(deadline::after(-1).try_run({}, work));
}

TEST_CASE("with one fold, no row is scored by weights that it helped to choose") {
    dataset data = make_smooth_dataset(60);
    const std::vector<blend_member> members{{"low", observed_ridge{.offset = -1}},
                                            {"high", observed_ridge{.offset = 1}}};
    const fold split = holdout(data, 0.5, 0);
    const std::vector<double> before = blend_trial(members, data, {split}, {}).mix(2).out_of_fold;
    data.outputs[split.test[0]] += 5;
    const std::vector<double> after = blend_trial(members, data, {split}, {}).mix(2).out_of_fold;
    CHECK(after[split.test[0]] == doctest::Approx(before[split.test[0]]));
    CHECK(rmse(select_rows({data.inputs, before}, split.test).outputs,
               select_rows({data.inputs, after}, split.test).outputs) > 0.05);
}

/// Predicts `fold_value` after at most 10 rows, and `final_value` after more. fit_from adds 0.001 to the start.
struct unstable_constant {
    double fold_value = 0;
    double final_value = 0;

    [[nodiscard]] constant_model fit(dataset_view data, const fit_context& /*context*/) const {
        return {data.columns(), data.rows() <= 10 ? fold_value : final_value};
    }
    [[nodiscard]] static constant_model fit_from(const constant_model& start, dataset_view data,
                                                 const fit_context& /*context*/) {
        return {data.columns(), start.predict(data.inputs)[0] + 0.001};
    }
};

TEST_CASE("a final fit starts from the fold's model, or yields to it if it has more error") {
    const dataset data = sampled(20, 1, 0, 1, [](auto) { return 0.0; });
    const auto get_prediction = [&](double final_value, fold_model_use use) {
        const std::vector<blend_member> members{{"unstable", unstable_constant{1, final_value}, {}, use}};
        blend_trial trial(members, data, {holdout(data, 0.5, 0)}, {});
        return trial.make_model(trial.mix_and_fit({}, {}), {}).predict(data.inputs)[0];
    };
    CHECK(get_prediction(2, fold_model_use::none) == 2);
    CHECK(get_prediction(2, fold_model_use::fallback) == 1);
    CHECK(get_prediction(0.5, fold_model_use::fallback) == 0.5);
    CHECK(get_prediction(0.5, fold_model_use::warm_start) == doctest::Approx(1.001));
}

TEST_CASE("a robust blend gives a clear winner all the weight, and shares it among near equals") {
    const dataset data = make_smooth_dataset(20);
    const auto get_weights = [&](double offset) {
        const std::vector<blend_member> members{{"a", observed_ridge{}}, {"b", observed_ridge{.offset = offset}}};
        return blend(members, k_fold{}, {.caution = 180, .robust = true}).fit(data).weights();
    };
    CHECK(get_weights(0.5) == std::vector{1.0});
    CHECK(get_weights(0.02).at(1) > 0.3);
}

TEST_CASE("a blend clamps a member that is far from the weighted median") {
    const blend_model model({constant_model(1, 1), constant_model(1, 1e9), constant_model(1, 2)}, {0.4, 0.2, 0.4}, {},
                            3);
    CHECK(model.predict(matrix(1, 1))[0] == doctest::Approx(0.4 + (0.2 * 5) + 0.8));
    CHECK(predictor(model)(std::array{0.0}) == model.predict(matrix(1, 1))[0]);
    const registry kinds = registry{}.add<constant_model>().add<blend_model>();
    CHECK(blend_model::load(state_reader(model.save(), &kinds)).predict(matrix(1, 1)) == model.predict(matrix(1, 1)));
}

TEST_CASE("a regional model changes linearly across its edges, and is saved whole") {
    const regional_model model({{0, 1, 3}, {1, 0, -1}}, constant_model(2, 10), constant_model(2, 20), {});
    const registry kinds = registry{}.add<constant_model>();
    predictor predict(regional_model::load(state_reader(model.save(), &kinds)));
    CHECK(predict(std::array{0.0, 5.0}) == 10);
    CHECK(predict(std::array{2.0, 5.0}) == 15);
    CHECK(predict(std::array{2.0, -4.0}) == 20);
    CHECK(predict(std::array{missing, missing}) == 10);
}

TEST_CASE("a regional model saves a member of its blend once") {
    const blend_model inside({constant_model(1, 10), constant_model(1, 20)}, {0.5, 0.5}, {});
    const state saved = regional_model({{0, 1, 3}}, inside, 1, {}).save();
    const registry kinds = registry{}.add<constant_model>();
    CHECK_FALSE(state_reader(saved).has("outside"));
    predictor predict(regional_model::load(state_reader(saved, &kinds)));
    CHECK(predict(std::array{0.0}) == 15);
    CHECK(predict(std::array{4.0}) == 20);
    CHECK_THROWS_WITH_AS(regional_model({}, inside, 2, {}), "outside_index is 2; it must be below the member count 2",
                         invalid_state);
}

TEST_CASE("an ensemble averages fits with different seeds") {
    const blend_model model = ensemble(seeded_constant{}, 400).fit(make_smooth_dataset(5));
    CHECK(model.members()[0].predict(matrix(1, 3)) != model.members()[1].predict(matrix(1, 3)));
    CHECK(std::abs(model.predict(matrix(1, 3))[0]) < 0.15);
}

} // namespace boule::test::blend_trial_tests
