#include "support/promises.hpp"

#include <boule/transfer/automatic.hpp>
#include <boule/workflow/kinds.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace boule::test::source_model_tests {

const registry& kinds() {
    static const registry all = standard_kinds();
    return all;
}

double wave(double a, double b) { return std::sin(7 * a) * std::cos(4 * b); }

/// The target, which 25 rows are too few to learn: it follows the source upside down, and has a column of its own.
dataset target(std::size_t rows, std::uint64_t seed) {
    dataset data = sampled(rows, 3, 0.05, seed, [](auto x) { return (0.5 * x[2]) - (2 * wave(x[0], x[1])); });
    data.names = {"a", "b", "only_target"};
    return data;
}

/// The source has its columns in another order, one that the target lacks, and an output in another unit.
dataset source() {
    dataset data = sampled(120, 3, 10, 7, [](auto x) { return 1000 * wave(x[2], x[0]); });
    data.names = {"b", "only_source", "a"};
    return data;
}

double error_of(const any_regressor& regressor) {
    const dataset unseen = target(200, 2);
    return rmse(unseen.outputs, regressor.fit(target(25, 1)).predict(unseen.inputs));
}

TEST_CASE("the strategies with source models keep the promises of a regressor") {
    const dataset related = make_smooth_dataset(60, 5);
    const any_regressor plane = ridge{};
    check_regressor_contract(transfer(gaussian_process{}, joint_gp{input_scaling::by_domain}, related));
    check_regressor_contract(transfer(plane, residual_transfer{input_scaling::by_domain}, related), {}, &kinds());
    check_regressor_contract(transfer(plane, source_as_input{input_scaling::by_domain}, related), {}, &kinds());
    check_regressor_contract(transfer(plane, feature_alignment{}, related), {}, &kinds());
}

TEST_CASE("a related source halves the error, whatever its columns' order, its unit and its sign") {
    const gaussian_process process;
    const double alone = error_of(process);
    CHECK(error_of(transfer(process, joint_gp{}, source())) < 0.5 * alone);
    CHECK(error_of(transfer(any_regressor(process), residual_transfer{}, source())) < 0.5 * alone);
    CHECK(error_of(transfer(any_regressor(process), source_as_input{}, source())) < 0.5 * alone);
}

TEST_CASE("the joint process equals one solve over the rows of both domains") {
    const gaussian_process process{{.warp_output = false}};
    const auto sources = fit_sources(process, make_smooth_dataset(9, 5), {});
    const dataset rows = make_smooth_dataset(7);
    const joint_gp_model<> model = joint_gaussian_process<>(process, sources, input_scaling::shared).fit(rows);
    const state saved = model.save();
    const auto own = gp_function<matern52>::load(state_reader(saved)["target"]);
    const gp_function<matern52>& theirs = sources[0].model.posterior().function();

    dataset all = make_smooth_dataset(9, 5); // then the target's rows, then one to predict
    for (std::size_t i = 0; i < 8; ++i) {
        all.inputs.append_row(make_smooth_dataset(8).inputs.row(i));
    }
    const auto gram = [&](const gp_function<matern52>& part) {
        return gp_covariance(matern52{}, part.learned(), part.warps().apply(all.inputs)).gram();
    };
    const padded_matrix shared = gram(theirs);
    const padded_matrix added = gram(own);
    const auto covariance = [&](std::size_t i, std::size_t j) {
        const double loading = own.learned().loadings[0];
        return (shared(i, j) * (i < 9 ? 1 : loading) * (j < 9 ? 1 : loading)) + (i < 9 ? 0 : added(i, j));
    };
    padded_matrix upper(16, 16);
    std::vector<double> solution;
    std::vector<double> with_last;
    for (std::size_t i = 0; i < 16; ++i) {
        for (std::size_t j = i; j < 16; ++j) {
            upper(i, j) = covariance(i, j);
        }
        upper(i, i) += (i < 9 ? theirs : own).scatter();
        solution.push_back(i < 9 ? theirs.warps().output.apply(all.outputs[i])
                                 : own.warps().output.apply(rows.outputs[i - 9]));
        with_last.push_back(covariance(i, 16));
    }
    cholesky::of(upper).value().solve(solution);
    CHECK(model.predict(all.inputs)[16] ==
          doctest::Approx(own.warps().output.invert(sum_of_products(solution, with_last))));
}

TEST_CASE("of several sources, the joint process leans on the related one") {
    dataset unrelated = sampled(80, 2, 0.01, 3, [](auto x) { return std::sin(9 * x[0] * x[1]); });
    unrelated.names = {"a", "b"};
    const dataset related = source();
    const auto bound = transfer(gaussian_process{}, joint_gp{}, {unrelated, related});
    const settings learned = bound.fit(target(25, 1)).summary().details;
    CHECK(std::abs(learned["loading 1"]) < 0.1);
    CHECK(learned["loading 2"] < -0.7);

    unrelated.names = {"c", "d"};
    CHECK(contains_keyword(message_of<invalid_data>([&] { return automatic(unrelated).fit(target(25, 1)); }),
                           "none of the source's inputs: c, d"));
}

TEST_CASE("a column is scaled by domain only where the domains do not overlap") {
    dataset small = make_smooth_dataset(50);
    for (std::size_t i = 0; i < small.rows(); ++i) {
        small.inputs(i, 0) = 20 + (6 * small.inputs(i, 0));
        small.inputs(i, 1) /= 2;
    }
    const dataset large = make_smooth_dataset(50);
    const matrix matched = map_rows(source_columns(large).match(small, {}), small.inputs);
    CHECK(rmse(matched.column(0), large.inputs.column(0)) < 1e-12);
    CHECK(rmse(matched.column(1), small.inputs.column(1)) == 0);
}

TEST_CASE("alignment gives the source the target's means, spreads and correlation") {
    dataset tilted = make_smooth_dataset(2000, 3);
    for (std::size_t i = 0; i < tilted.rows(); ++i) {
        tilted.inputs(i, 1) = 50 + (10 * tilted.inputs(i, 0)) + (5 * tilted.inputs(i, 1));
    }
    const dataset moved = aligned_with(make_smooth_dataset(2000), tilted);
    const auto across = [](const dataset& data) {
        std::vector<double> values = data.inputs.column(1).to_vector();
        add_scaled(values, -10, data.inputs.column(0).to_vector());
        return scale::of(values);
    };
    CHECK(across(moved).centre == doctest::Approx(across(tilted).centre));
    CHECK(across(moved).spread == doctest::Approx(across(tilted).spread).epsilon(0.01));
}

TEST_CASE("auto keeps the promises of a regressor" * doctest::test_suite("slow")) {
    check_regressor_contract(automatic{{.folds = 4}}, {.takes_missing = true, .unit_tolerance = 1e-2}, &kinds());
}

TEST_CASE("auto uses a related source, says so, and survives saving" * doctest::test_suite("slow")) {
    dataset holed = source();
    holed.inputs(3, 1) = missing;
    dataset rows = target(25, 1);
    rows.inputs(2, 2) = missing;
    const automatic::model model = automatic{holed}.fit(rows);
    const dataset unseen = target(200, 2);
    const double error = rmse(unseen.outputs, model.predict(unseen.inputs));
    const settings figures = model.summary().details;
    CHECK(error < 0.5 * error_of(automatic{}));
    CHECK(figures["source_helped"] == 1);
    CHECK(figures["expected_rmse"] > error / 2);
    CHECK(figures["expected_rmse"] < error * 2);

    const state saved = to_state(model);
    const auto loaded = from_state<automatic::model>(state_reader(saved, &kinds()));
    CHECK(loaded.predict(unseen.inputs) == model.predict(unseen.inputs));
    predictor one(loaded);
    const std::size_t before = allocations();
    static_cast<void>(one(unseen.inputs.row(0)));
    CHECK(allocations() == before);
}

TEST_CASE("auto learns an output per size, and states errors in the output's own unit" * doctest::test_suite("slow")) {
    const auto sized = [](std::size_t rows, std::uint64_t seed) {
        dataset data = make_smooth_dataset(rows, seed);
        data.names = {"a", "b", "log_size"};
        for (std::size_t i = 0; i < rows; ++i) {
            data.inputs(i, 2) *= 4;
            data.outputs[i] = std::sin(4 * data.inputs(i, 0) * data.inputs(i, 1)) * std::exp(data.inputs(i, 2));
        }
        return data;
    };
    const dataset rows = sized(30, 1);
    dataset unseen = sized(200, 2);
    const automatic_options options{.folds = 5, .log_size_input = "log_size"};
    const automatic::result fitted = automatic(sized(60, 3), options).fit_with_predictions(rows);
    const automatic::model& model = fitted.model;
    const automatic::model plain = automatic(sized(60, 3), {.folds = 5}).fit(rows);
    CHECK(rmse(unseen.outputs, model.predict(unseen.inputs)) <
          0.5 * rmse(unseen.outputs, plain.predict(unseen.inputs)));
    CHECK(model.summary().details["expected_rmse"] ==
          doctest::Approx(rmse(rows.outputs, fitted.out_of_fold) *
                          get_tail_factor(get_effective_row_share(rows), static_cast<double>(rows.rows()))));
    CHECK(model.summary().details["mean_rmse"] == plain.summary().details["mean_rmse"]);

    unseen.inputs(0, 2) = missing;
    const state saved = to_state(model);
    predictor loaded(from_state<automatic::model>(state_reader(saved, &kinds())));
    CHECK(loaded(unseen.inputs.row(0)) == doctest::Approx(model.predict(unseen.inputs)[0]));
    CHECK(contains_keyword(message_of<invalid_data>([&] { return automatic(make_smooth_dataset(30), options); }),
                           "source 1: there is no input called log_size"));
}

TEST_CASE("auto leaves out a shuffled source" * doctest::test_suite("slow")) {
    dataset shuffled = source();
    random_engine(1).shuffle(shuffled.outputs);
    const dataset rows = target(25, 1);
    const automatic::model model = automatic{{shuffled, shuffled}}.fit(rows);
    CHECK(model.predict(rows.inputs) == automatic{}.fit(rows).predict(rows.inputs));
    CHECK(model.summary().details["source_helped"] == 0);
}

TEST_CASE("auto finds no skill in noise that repeats within groups" * doctest::test_suite("slow")) {
    std::vector<std::size_t> repeats(80);
    for (std::size_t i = 0; i < repeats.size(); ++i) {
        repeats[i] = i / 4;
    }
    dataset data = select_rows(sampled(20, 3, 1, 1, [](auto) { return 0.0; }), repeats);
    data.groups.assign(repeats.begin(), repeats.end());
    const fit_summary summary = automatic{}.fit(data).summary();
    CHECK(summary.details["expected_rmse"] > 0.95 * summary.details["mean_rmse"]);
    CHECK(std::ranges::count(summary.notes, "No candidate clearly beats predicting the mean.") == 1);
}

TEST_CASE("auto fits one, two and three rows") {
    const dataset related = make_smooth_dataset(30, 5);
    const automatic regressor(related);
    for (const std::size_t rows : {1U, 2U, 3U}) {
        CHECK(std::isfinite(regressor.fit(make_smooth_dataset(rows)).predict(related.inputs)[0]));
    }
}

} // namespace boule::test::source_model_tests
