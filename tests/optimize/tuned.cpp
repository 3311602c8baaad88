#include "support/promises.hpp"

#include <boule/compose/pinned.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/compose/transforms.hpp>
#include <boule/models/mean.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/optimize/random_search.hpp>
#include <boule/optimize/tuned.hpp>

namespace boule::test::tuned_tests {

/// Predicts `level`, fails above 8, and counts its fits and its preparations.
struct dial {
    double level = 0;
    std::shared_ptr<std::pair<int, int>> counts = std::make_shared<std::pair<int, int>>();

    void fields(auto& field) { field("level", level); }
    [[nodiscard]] static search_space space() { return {integer_axis("level", 0, 10)}; }
    [[nodiscard]] dial with(const settings& changes) const { return with_fields(*this, changes); }

    [[nodiscard]] constant_model fit(dataset_view data, const fit_context& context = {}) const {
        ++counts->first;
        static_cast<void>(context.prepare<int>([&] { return ++counts->second; }));
        require<numerical_failure>(level != 9, "broke down");
        return {data.columns(), level == 10 ? missing : level};
    }
};

const dataset around_four = sampled(100, 1, 0.1, 1, [](auto) { return 4.0; });

TEST_CASE("a tuner finds the best setting past failed trials, and says when the space is exhausted") {
    const dial full;
    const fit_summary found =
        tuned(full, random_search{}, k_fold{10}, {.drop_early = false}).fit(around_four).summary();
    CHECK(found.details["level"] == 4);
    CHECK((found.stop == stop_reason::exhausted && found.iterations == 11));
    CHECK(found.history.back() == doctest::Approx(rmse(around_four.outputs, std::vector(100, 4.0))));
    CHECK(full.counts->second == 11); // once a fold, and once for all the rows

    const dial raced;
    CHECK(tuned(raced, random_search{}, k_fold{10}).fit(around_four).summary().details["level"] == 4);
    CHECK(raced.counts->first < 0.7 * full.counts->first);
}

TEST_CASE("settle reaches a tuner inside a pipeline, and fixed settings leave the search") {
    const auto settled = settle(pipeline(impute{}, standardize{}, tuned(dial{}, random_search{})), around_four);
    CHECK(settled.inner().inner().level == 4);
    CHECK(tuned(dial{}, random_search{}).with({{"level", 2}}).fit(around_four).predict(around_four.inputs)[0] == 2);
    CHECK(tuned(pinned(dial{}, {{"level", 3}}), random_search{}).fit(around_four).predict(around_four.inputs)[0] == 3);

    const any_regressor erased = tuned(any_regressor(dial{}), random_search{});
    CHECK_FALSE(erased.supports(refinement::warm_start));
    CHECK(settle(erased, around_four).fit(around_four).summary().method == "mean");
    CHECK_THROWS_AS(void(erased.fit_from(erased.fit(around_four), around_four)), invalid_option);
}

TEST_CASE("one group is fitted untuned, with a note") {
    dataset one = around_four;
    one.groups.assign(one.rows(), 0);
    CHECK(tuned(dial{}, random_search{}).fit(one).summary().notes.size() == 1);
}

TEST_CASE("wrappers keep the promises, and load without their types") {
    const auto trees = pinned(depthwise_trees{}, {{"trees", 40}, {"learning_rate", 0.1}});
    const auto whole = pipeline(impute{}, standardize{}, tuned(trees, random_search{{.trials = 2}}, k_fold{2}));
    check_regressor_contract(whole, {.takes_missing = true});

    const dataset data = make_smooth_dataset(30);
    const auto model = whole.fit(data);
    CHECK(rmse(data.outputs, whole.fit_from(model, data).predict(data.inputs)) <
          rmse(data.outputs, model.predict(data.inputs)));
    const state saved = to_state(model);
    registry kinds;
    kinds.add<mapped_model<any_map, any_model>>().add<imputation>().add<column_scaling>().add<tuned_model<any_model>>();
    CHECK(contains_keyword(
        message_of<invalid_state>([&] { return from_state<any_model>(state_reader(saved, &kinds)); }), "trees"));
    kinds.add<tree_model>();
    CHECK(from_state<any_model>(state_reader(saved, &kinds)).predict(data.inputs) == model.predict(data.inputs));
}

} // namespace boule::test::tuned_tests
