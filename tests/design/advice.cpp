#include "support/formula_model.hpp"

#include <boule/design/candidates.hpp>
#include <boule/design/next_runs.hpp>
#include <boule/design/recipe.hpp>
#include <boule/optimize/ant_colony.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace boule::test::design_tests {

using point = std::span<const double>;

const formula_model sum{2, [](point x) { return x[0] + x[1]; }};
const formula_model product{2, [](point x) { return x[0] * x[1]; }};
const std::vector<std::string> names{"a", "b"};
const ant_colony colony{{.iterations = 250}};

response exact(const formula_model& model, const matrix& known, double unit = 1) {
    const auto predict = [model, unit](point x) { return unit * model.formula(x); };
    response made{"y", predict, [unit](point /*x*/, double /*coverage*/) { return 0.02 * unit; }, 0.01 * unit,
                  0.4 * unit};
    for (std::size_t i = 0; i < known.rows(); ++i) {
        made.known.push_back(predict(known.row(i)));
    }
    return made;
}

struct square {
    design_space space = design_space::around(sum.sample(100).inputs, names);
    std::vector<response> responses{exact(sum, space.known), exact(product, space.known)};
};

TEST_CASE_FIXTURE(square, "a gain over the mean gives advice only if the recipes are too many for chance") {
    responses[0].test_rmse = 0.8 * responses[0].mean_rmse;
    responses[0].test_recipe_count = 23;
    CHECK_NOTHROW(design_goal{}.check(responses));
    responses[0].test_recipe_count = 12;
    CHECK_THROWS_WITH_AS(design_goal{}.check(responses), doctest::Contains("20 % lower, and 12 recipes need 35 %"),
                         invalid_data);
}

TEST_CASE_FIXTURE(square, "recipes: the least sum for a product of 0.25 is at one half, in any unit") {
    const recipe best = find_recipes(colony, space, responses, {.limits = {{1, {.low = 0.25}}}}, {.count = 1})[0];
    CHECK(best.outputs[0].value == doctest::Approx(1).epsilon(0.005));
    CHECK(best.outputs[1].value >= 0.25);
    CHECK(best.outputs[0].high - best.outputs[0].low == doctest::Approx(0.04));
    CHECK(find_recipes(colony, space, responses, {.limits = {{1, {.low = 0.25}}}}, {.count = 1, .cautious = true})[0]
              .outputs[1]
              .low >= 0.25);

    responses = {exact(sum, space.known, 0x1p-30), exact(product, space.known, 0x1p30)};
    CHECK(find_recipes(colony, space, responses, {.limits = {{1, {.low = 0x1p28}}}}, {.count = 1})[0].point ==
          best.point);
}

TEST_CASE_FIXTURE(square, "recipes: alternatives hit the target, keep apart and are feasible") {
    space.feasible = [](point x) { return x[0] > 0.3; };
    const std::vector<recipe> found = find_recipes(colony, space, responses, {aim::target, 0, 1.1});
    REQUIRE(found.size() == 3);
    for (std::size_t k = 0; k < 3; ++k) {
        CHECK(found[k].point[0] + found[k].point[1] == doctest::Approx(1.1).epsilon(0.002));
        CHECK(found[k].point[0] > 0.3);
        CHECK(space.separation(found[k].point, found[(k + 1) % 3].point) >= 0.15);
    }
}

TEST_CASE_FIXTURE(square, "recipes: fixed and discrete inputs keep their values") {
    space.inputs[0].limit_to({0.25});
    space.inputs[1].limit_to({0.7, 0.2, 0.4});
    CHECK(find_recipes(colony, space, responses, {aim::target, 0, 0.7}, {.count = 1, .reach = 2})[0].point ==
          std::vector{0.25, 0.4});
    space.inputs[1].bound({0.5, 0.5});
    CHECK_THROWS_AS(static_cast<void>(find_recipes(colony, space, responses, {})), invalid_option);
}

TEST_CASE("recipes: a corner of the box that no run came near is left alone") {
    matrix triangle;
    const matrix all = sum.sample(200).inputs;
    for (std::size_t i = 0; i < all.rows(); ++i) {
        if (all(i, 0) + all(i, 1) < 1) {
            triangle.append_row(all.row(i));
        }
    }
    const design_space space = design_space::around(triangle, names);
    const std::vector responses{exact(sum, triangle)};
    CHECK(find_recipes(colony, space, responses, {aim::maximize}, {.count = 1})[0].outputs[0].value < 1.15);
    CHECK(find_recipes(colony, space, responses, {aim::maximize}, {.count = 1, .reach = 50})[0].outputs[0].value > 1.7);
}

TEST_CASE_FIXTURE(square, "recipes: there is no advice from a poor or untested model, or within impossible limits") {
    CHECK_THROWS_AS(static_cast<void>(find_recipes(colony, space, responses, {.limits = {{1, {.low = 2}}}})),
                    invalid_data);
    for (const double error : {0.4, missing}) {
        responses[1].test_rmse = error;
        CHECK_THROWS_AS(static_cast<void>(find_recipes(colony, space, responses, {.response = 1})), invalid_data);
        CHECK_THROWS_AS(static_cast<void>(find_recipes(colony, space, responses, {.limits = {{1, {0, 1}}}})),
                        invalid_data);
    }
}

TEST_CASE_FIXTURE(square, "candidates: are new, distinct and feasible, however few there are") {
    random_engine random(1);
    space.inputs[0].limit_to({0, 1});
    space.inputs[1].limit_to({0, 1});
    space.known.append_row(std::vector{0.0, 0.0});
    space.feasible = [](point x) { return x[0] <= x[1]; };
    const matrix found = draw_candidates(space, 50, random);
    REQUIRE(found.rows() == 2);
    CHECK(found(0, 0) + found(1, 0) == 1);
    CHECK(found(0, 1) + found(1, 1) == 2);
}

const formula_model wave{1, [](point x) { return std::sin(9 * x[0]); }};

matrix line(double from, double to, std::size_t count) {
    matrix points(count, 1);
    for (std::size_t i = 0; i < count; ++i) {
        points(i, 0) = std::lerp(from, to, static_cast<double>(i) / static_cast<double>(count - 1));
    }
    return points;
}

TEST_CASE("next runs: planning a run leaves the variance that conditioning on it gives") {
    const matrix known = line(0, 0.5, 10);
    const matrix candidates = line(0.6, 0.7, 2);
    const auto model = gaussian_process{{.warp_output = false}}.fit(dataset{known, wave.predict(known)});
    const std::vector<prediction_moments> each = model.predict_with_variance(candidates);
    const padded_matrix joint = model.posterior().jointly_at(candidates).covariance;
    const double correlation_squared = joint(0, 1) * joint(0, 1) / (joint(0, 0) * joint(1, 1));
    const double removed =
        correlation_squared * each[1].variance * each[0].variance / (each[0].variance + each[0].noise_variance);
    detail::posterior_covariance belief(model, candidates);
    CHECK(belief.variance_removed(0, std::vector{1.0, 1.0}) == doctest::Approx(removed).scale(0));
    belief.plan_run(0);
    CHECK(belief.variance(1) == doctest::Approx(each[1].variance - removed).scale(0));
}

TEST_CASE("next runs: to lower the error they spread over what is unknown, away from failures") {
    run_pool pool{line(0, 0.5, 12), line(0, 1, 101)};
    const std::vector responses{exact(wave, pool.known)};
    std::vector<std::size_t> chosen = runs_to_lower_error(pool, responses, 3);
    std::ranges::sort(chosen);
    CHECK(chosen[0] > 50);
    CHECK(chosen[1] - chosen[0] > 2);
    CHECK(chosen[2] - chosen[1] > 2);
    pool.failed = line(0.8, 1, 6);
    CHECK(runs_to_lower_error(pool, responses, 1)[0] < 78);
    CHECK_THROWS_AS(static_cast<void>(runs_to_lower_error(pool, responses, 102)), invalid_option);
}

TEST_CASE("next runs: to find an optimum they go where it is predicted, within limits") {
    const run_pool pool{line(0, 1, 12), line(0, 1, 201)};
    const formula_model place{1, [](point x) { return x[0]; }};
    const std::vector responses{exact(wave, pool.known), exact(place, pool.known)};
    matrix predicted;
    for (std::size_t i = 0; i < pool.candidates.rows(); ++i) {
        predicted.append_row(std::vector{wave.formula(pool.candidates.row(i)), pool.candidates(i, 0)});
    }
    const auto first_for = [&](const design_goal& goal) {
        return runs_to_find_optimum(pool, responses, predicted, goal, 1)[0];
    };
    CHECK(predicted(first_for({aim::minimize}), 0) < -0.99);
    CHECK(std::abs(predicted(first_for({aim::target, 0, 0.5}), 0) - 0.5) < 0.03);
    CHECK(pool.candidates(first_for({aim::maximize, 0, 0, {{1, {.low = 0.5}}}}), 0) ==
          doctest::Approx(0.873).epsilon(0.01));
}

} // namespace boule::test::design_tests
