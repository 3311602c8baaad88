// Every wrapper around every wrapper, under every transfer strategy, with every refinement.

#include "support/probe.hpp"
#include "support/synthetic.hpp"

#include <boule/compose/blend.hpp>
#include <boule/compose/kinds.hpp>
#include <boule/compose/pinned.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/optimize/random_search.hpp>
#include <boule/optimize/tuned.hpp>
#include <boule/transfer/feature_alignment.hpp>
#include <boule/transfer/hyperparameter_transfer.hpp>
#include <boule/transfer/residual_transfer.hpp>
#include <boule/transfer/source_as_input.hpp>
#include <boule/transfer/warm_start.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

namespace boule::test::cross_product_tests {

constexpr std::size_t trial_fit_count = 8; // the defaults and 3 trials, on 2 folds
constexpr std::size_t target_row_count = 32;

/// Column 2 is a constant size. Rows have weights and come in groups of two; some second rows are train-only.
dataset make_table(std::size_t row_count, double unit, std::uint64_t seed) {
    dataset data = sampled(row_count, 3, 0.1 * unit, seed, [=](auto x) { return unit * (5 + x[0]); });
    data.names = {"a", "b", "log_size"};
    for (std::size_t i = 0; i < row_count; ++i) {
        data.inputs(i, 2) = 0.5;
        data.groups.push_back(static_cast<int>(i / 2));
        data.weights.push_back(i % 2 == 0 ? 1 : 3);
        data.train_only.push_back(i % 8 == 1 ? 1 : 0);
    }
    return data;
}

const dataset source = make_table(300, 1, 1);
const dataset target = make_table(target_row_count, 1000, 2);

// Each wrapper fits its inner regressor `fit_factor` times, tuning apart.

struct by_tuner {
    static constexpr std::size_t fit_factor = 1;
    static auto wrap(const auto& inner) {
        return tuned(inner, random_search{{.trials = 3}}, k_fold{2},
                     {.drop_early = false, .space = {real_axis("depth", 10, 20), real_axis("rate", 10, 20)}});
    }
};
struct by_pipeline {
    static constexpr std::size_t fit_factor = 1;
    static auto wrap(const auto& inner) { return pipeline(impute{}, inner); }
};
struct by_intervals {
    static constexpr std::size_t fit_factor = 3;
    static auto wrap(const auto& inner) { return with_intervals(inner, k_fold{2}); }
};
struct by_size {
    static constexpr std::size_t fit_factor = 1;
    static auto wrap(const auto& inner) { return per_size(inner, "log_size"); }
};
struct by_pin {
    static constexpr std::size_t fit_factor = 1;
    static auto wrap(const auto& inner) {
        return pinned(inner, supports(inner, refinement::tuning) ? settings{{"pinned_value", 1}} : settings{});
    }
};
struct by_blend {
    static constexpr std::size_t fit_factor = 3;
    static auto wrap(const any_regressor& inner) { return blend{{{"member", inner}}, k_fold{2}}; }
};
struct by_erasure {
    static constexpr std::size_t fit_factor = 1;
    static any_regressor wrap(const any_regressor& inner) { return inner; }
};

/// What a pair of wrappers must do, worked out from their names alone.
struct expectation {
    std::size_t fit_factor = 1;
    std::size_t factor_inside_tuner = 1;
    bool has_blend = false;
    bool has_intervals = false;
};

/// Empty where the model does not offer them.
struct model_outputs {
    std::vector<double> values;
    std::vector<prediction_moments> variances{};
    std::vector<prediction_interval> intervals{};
    std::vector<double> probabilities{};
};

/// Predicts the target in each way that supports() approves: in batch, then its first row alone.
template <Model M>
model_outputs get_outputs(const M& model) {
    std::vector<double> scratch(model.scratch_size());
    const std::span<const double> row = target.inputs.row(0);
    model_outputs outputs{model.predict(target.inputs)};
    outputs.values.push_back(model.predict(row, scratch));
    if constexpr (VarianceModel<M>) {
        if (supports(model, refinement::variances)) {
            outputs.variances = model.predict_with_variance(target.inputs);
            outputs.variances.push_back(model.predict_with_variance(row, scratch));
        }
    }
    if constexpr (IntervalModel<M>) {
        if (supports(model, refinement::intervals)) {
            outputs.intervals = model.predict_interval(target.inputs, 0.9);
            outputs.intervals.push_back(model.predict_interval(row, scratch, 0.9));
        }
    }
    if constexpr (ProbabilityModel<M>) {
        if (supports(model, refinement::probabilities)) {
            outputs.probabilities = model.predict_probability(target.inputs);
            outputs.probabilities.push_back(model.predict_probability(row, scratch));
        }
    }
    return outputs;
}

/// The outputs are in the target's unit, and exactly the expected kinds are present.
void check_outputs(const model_outputs& outputs, bool has_variances, bool has_intervals) {
    const probe_model expected = probe{}.fit(target);
    REQUIRE(outputs.variances.empty() != has_variances);
    REQUIRE(outputs.probabilities.empty() != has_variances);
    REQUIRE(outputs.intervals.empty() != has_intervals);
    for (const std::size_t i : {std::size_t{0}, target_row_count}) {
        CHECK(outputs.values[i] == doctest::Approx(expected.mean));
        if (has_variances) {
            CHECK(outputs.variances[i].mean == doctest::Approx(expected.mean));
            CHECK(outputs.variances[i].variance == doctest::Approx(expected.variance));
            CHECK(outputs.variances[i].noise_variance == doctest::Approx(2 * expected.variance));
            CHECK(outputs.probabilities[i] == 0.25);
        }
        if (has_intervals) {
            const prediction_interval& interval = outputs.intervals[i];
            CHECK((interval.low + interval.high) / 2 == doctest::Approx(expected.mean));
            CHECK(interval.high - interval.value == doctest::Approx(1.7 * std::sqrt(expected.variance)).epsilon(0.3));
            CHECK_FALSE(interval.outside.has_value());
        }
    }
}

/// Target fits get whole groups with their weights, and search only the tuner's custom space.
void check_target_fits(const std::vector<recorded_fit>& fits, bool is_depth_tuned, bool is_rate_tuned, bool is_merged) {
    std::set<double> depths;
    std::set<double> rates;
    std::set<long> source_shares;
    bool has_whole_groups = true;
    for (const recorded_fit& fit : fits) {
        depths.insert(fit.depth);
        rates.insert(fit.rate);
        const std::size_t row_count = fit.rows.rows() - (is_merged ? source.rows() : 0);
        REQUIRE(row_count <= target_row_count);
        REQUIRE(fit.rows.groups.size() == fit.rows.rows());
        double target_weight = 0;
        for (std::size_t i = 0; i < row_count; i += 2) {
            has_whole_groups = has_whole_groups && i + 1 < row_count && fit.rows.groups[i] == fit.rows.groups[i + 1] &&
                               fit.rows.weights[i + 1] == doctest::Approx(3 * fit.rows.weights[i]);
            target_weight += 4 * fit.rows.weights[i];
        }
        source_shares.insert(is_merged ? std::lround(1e6 * (1 - target_weight)) : 0);
    }
    CHECK(has_whole_groups);
    CHECK((depths.size() > 1) == is_depth_tuned);
    CHECK((rates.size() > 1) == is_rate_tuned);
    CHECK((source_shares.size() > 1) == is_merged);
    CHECK(std::ranges::all_of(rates, [](double rate) { return rate == 0 || (rate >= 10 && rate <= 20); }));
}

struct observation {
    std::size_t source_fit_count = 0;
    std::vector<recorded_fit> target_fits{};
    std::vector<bool> support{}; ///< By refinement.
    std::string metric{};
    model_outputs outputs{};
};

template <class Strategy, Regressor R>
observation observe_transfer(const R& regressor, const probe& leaf) {
    leaf.fits->clear();
    const auto bound = transfer(regressor, Strategy{}, source);
    observation result{.source_fit_count = leaf.fits->size(), .metric = get_metric(bound).get_name()};
    for (std::size_t feature = 0; feature < names_of(refinement{}).size(); ++feature) {
        result.support.push_back(supports(bound, static_cast<refinement>(feature)));
    }
    leaf.fits->clear();
    result.outputs = get_outputs(bound.fit(target));
    result.target_fits = *leaf.fits;
    return result;
}

enum class strategy_kind : std::uint8_t { none, hyperparameters, warm, merged, source_input, residual };

void check_transfer(const char* name, strategy_kind kind, const observation& actual, const expectation& expected) {
    using enum strategy_kind;
    CAPTURE(std::string(name));
    const bool is_source_fitted = kind == warm || kind == source_input || kind == residual;
    CHECK(actual.source_fit_count == (kind == hyperparameters ? trial_fit_count * expected.factor_inside_tuner
                                      : is_source_fitted      ? trial_fit_count + 1
                                                              : 0));
    CHECK(actual.target_fits.size() == expected.fit_factor * (kind == hyperparameters ? 1 : trial_fit_count + 1));
    CHECK(std::ranges::all_of(actual.target_fits,
                              [=](const recorded_fit& fit) { return fit.is_continuation == (kind == warm); }));
    check_target_fits(actual.target_fits, kind != hyperparameters && kind != warm, kind != hyperparameters,
                      kind == merged);

    const bool has_variances = !expected.has_blend && kind != residual;
    check_outputs(actual.outputs, has_variances, expected.has_intervals);
    const bool can_continue = !expected.has_blend && (kind == none || kind == hyperparameters);
    CHECK(actual.support == std::vector{can_continue, !expected.has_blend, true, true, has_variances,
                                        expected.has_intervals, has_variances});
    CHECK(actual.metric == "mae");
}

/// A model that went through a registry predicts the same in every way, and can be continued.
void check_reloading(const any_regressor& regressor, const probe& leaf, const expectation& expected) {
    registry kinds;
    register_wrapper_kinds(kinds.add<probe_model>());
    const state saved = to_state(regressor.fit(target));
    const any_model loaded = from_state<any_model>(state_reader(saved, &kinds));
    check_outputs(get_outputs(loaded), !expected.has_blend, expected.has_intervals);
    if (!expected.has_intervals) {
        CHECK_THROWS_AS(void(loaded.predict_interval(target.inputs)), invalid_option);
    }
    if (expected.has_blend) {
        CHECK_THROWS_AS(void(regressor.fit_from(loaded, target)), invalid_option);
        return;
    }
    leaf.fits->clear();
    check_outputs(get_outputs(regressor.fit_from(loaded, target)), true, expected.has_intervals);
    CHECK(leaf.fits->size() == expected.fit_factor * (trial_fit_count + 1));
    CHECK(std::ranges::all_of(*leaf.fits, &recorded_fit::is_continuation));
    check_target_fits(*leaf.fits, false, true, false);
}

/// No wrapper or strategy hides that the probe takes no row weights.
void check_missing_weights(const any_regressor& regressor) {
    CHECK_FALSE(regressor.supports(refinement::weights));
    CHECK_FALSE(transfer(regressor, warm_start{}, source).supports(refinement::weights));
    CHECK_FALSE(transfer(regressor, residual_transfer{}, source).supports(refinement::weights));
    CHECK_THROWS_AS(void(transfer(regressor, merged_training{}, source)), invalid_option);
}

template <class Outer, class Inner>
void check_pair() {
    CAPTURE(doctest::toString<Inner>());
    // There is one tuner: one of the two wrappers, or else the innermost layer.
    const auto compose = [](const probe& leaf) {
        if constexpr (std::same_as<Outer, by_tuner> || std::same_as<Inner, by_tuner>) {
            return Outer::wrap(Inner::wrap(leaf));
        } else {
            return Outer::wrap(Inner::wrap(by_tuner::wrap(leaf)));
        }
    };
    const expectation expected{.fit_factor = Outer::fit_factor * Inner::fit_factor,
                               .factor_inside_tuner = std::same_as<Outer, by_tuner> ? Inner::fit_factor : 1,
                               .has_blend = std::same_as<Outer, by_blend> || std::same_as<Inner, by_blend>,
                               .has_intervals = std::same_as<Outer, by_intervals> ||
                                                (std::same_as<Inner, by_intervals> && !std::same_as<Outer, by_blend>)};
    const probe leaf;
    const auto regressor = compose(leaf);
    using enum strategy_kind;
    check_transfer("none", none, observe_transfer<no_transfer>(regressor, leaf), expected);
    check_transfer("hyperparameters", hyperparameters, observe_transfer<hyperparameter_transfer>(regressor, leaf),
                   expected);
    check_transfer("warm start", warm, observe_transfer<warm_start>(regressor, leaf), expected);
    check_transfer("merged", merged, observe_transfer<merged_training>(regressor, leaf), expected);
    check_transfer("aligned", merged, observe_transfer<feature_alignment>(regressor, leaf), expected);
    check_transfer("source input", source_input, observe_transfer<source_as_input>(regressor, leaf), expected);
    check_transfer("residual", residual, observe_transfer<residual_transfer>(regressor, leaf), expected);
    check_reloading(regressor, leaf, expected);
    check_missing_weights(compose({.takes_weights = false}));
}

TEST_CASE_TEMPLATE("two wrappers compose under each strategy", Outer, by_tuner, by_pipeline, by_intervals, by_size,
                   by_pin, by_blend, by_erasure) {
    if constexpr (!std::same_as<Outer, by_tuner>) { // a tuner and a blend leave nothing to search
        check_pair<Outer, by_tuner>();
        check_pair<Outer, by_blend>();
    }
    check_pair<Outer, by_pipeline>();
    check_pair<Outer, by_intervals>();
    check_pair<Outer, by_size>();
    check_pair<Outer, by_pin>();
    check_pair<Outer, by_erasure>();
}

} // namespace boule::test::cross_product_tests
