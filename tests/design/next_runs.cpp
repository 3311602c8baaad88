#include <boule/design/next_runs.hpp>
#include <boule/design/pareto.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

namespace boule::test::next_runs_tests {

using point = std::span<const double>;
using formula = std::function<double(point)>;

matrix draw_points(std::size_t count, std::size_t column_count, std::uint64_t seed) {
    random_engine random(seed);
    matrix points(count, column_count);
    std::ranges::generate(points.values(), [&] { return random.uniform(); });
    return points;
}

matrix make_grid(double low, double high, std::size_t count) {
    matrix points(count, 1);
    for (std::size_t i = 0; i < count; ++i) {
        points(i, 0) = std::lerp(low, high, static_cast<double>(i) / static_cast<double>(count - 1));
    }
    return points;
}

matrix evaluate_formulas(const matrix& points, const std::vector<formula>& formulas) {
    matrix values(points.rows(), formulas.size());
    for (std::size_t i = 0; i < points.rows(); ++i) {
        std::ranges::transform(formulas, values.row(i).begin(), [&](const formula& f) { return f(points.row(i)); });
    }
    return values;
}

std::vector<response> make_responses(const matrix& known, const std::vector<formula>& formulas) {
    const matrix values = evaluate_formulas(known, formulas);
    std::vector<response> responses;
    for (std::size_t k = 0; k < formulas.size(); ++k) {
        responses.push_back({.name = concat("y", k), .known = values.column(k).to_vector()});
    }
    return responses;
}

double get_first_input(point x) { return x[0]; }
double compute_bowl(point x) { return std::pow(x[0] - 0.3, 2) + std::pow(x[1] - 0.6, 2); }
double compute_waves(point x) { return std::sin(7 * x[0]) * std::cos(5 * x[1]) + x[2]; }

TEST_CASE("non-dominated sorting ranks a row one front after the last that dominates it") {
    matrix costs = draw_points(40, 3, 1);
    std::ranges::transform(costs.values(), costs.values().begin(), [](double cost) { return std::floor(4 * cost); });
    costs(7, 1) = missing;
    const std::vector<std::vector<std::size_t>> fronts = sort_non_dominated(costs);
    std::set<std::size_t> seen;
    for (std::size_t rank = 0; rank < fronts.size(); ++rank) {
        for (const std::size_t row : fronts[rank]) {
            std::size_t expected = 0;
            for (std::size_t other = 0; other < fronts.size(); ++other) {
                const auto is_better = [&](std::size_t i) { return dominates(costs.row(i), costs.row(row)); };
                expected = std::ranges::any_of(fronts[other], is_better) ? other + 1 : expected;
            }
            CHECK(rank == expected);
            seen.insert(row);
        }
    }
    CHECK(seen.size() == 39);
    CHECK(!seen.contains(7));
    CHECK(find_pareto_front(matrix(matrix_view(std::vector{2., 2., 1., 3., 2., 3., 2., 2.}, 2))) ==
          std::vector<std::size_t>{1, 0, 3});
}

TEST_CASE("elliptical slice sampling gives the moments of a normal posterior") {
    // A standard normal prior and one result of 2 with variance 1/4 give mean 1.6 and variance 0.2.
    detail::elliptical_slice_sampler sampler([](point z) { return -2 * std::pow(z[0] - 2, 2); }, 1, 3);
    std::vector<double> samples(2000);
    std::ranges::generate(samples, [&] { return sampler.advance(3)[0]; });
    CHECK(scale::of(samples).centre == doctest::Approx(1.6).epsilon(0.02));
    CHECK(scale::of(samples).spread == doctest::Approx(std::sqrt(0.2)).epsilon(0.02));
}

TEST_CASE("conditioning on one run at a time equals a solve with all of them") {
    const auto points = std::make_shared<detail::surrogate_points>(detail::encode_runs(draw_points(6, 2, 1), {}));
    points->source = padded_matrix::transposed(draw_points(6, 2, 2));
    const detail::surrogate_prior prior(*points, draw_points(1, 7, 3).row(0));
    const std::vector values{0.3, -1.0, 0.8, 0.1, 1.4, -0.5};
    detail::surrogate_posterior posterior(points, prior);
    CHECK(posterior.compute_covariances(5)[5] == doctest::Approx(posterior.get_variance(5)));
    for (std::size_t i = 0; i < 5; ++i) {
        posterior.add_result(i, values[i]);
    }
    const detail::surrogate_likelihood all{*points, values};
    const double error = all.compute_leave_one_out_errors(prior)[5];
    CHECK(posterior.get_mean(5) == doctest::Approx(values[5] - error));

    const std::vector<std::size_t> first_five{0, 1, 2, 3, 4};
    const detail::surrogate_likelihood rest{points->select_points(first_five), {values.begin(), values.end() - 1}};
    const double variance = posterior.get_variance(5) + posterior.get_noise_variance();
    CHECK(all.evaluate(prior) - rest.evaluate(prior) ==
          doctest::Approx(-((error * error / variance) + std::log(variance)) / 2));

    const double removed = std::pow(posterior.compute_covariances(5)[0], 2) / variance;
    const double before = posterior.get_variance(0);
    CHECK(detail::variance_reduction(posterior, {0}, {1}).compute_share(5) == doctest::Approx(removed / before));
    posterior.add_planned_run(5);
    CHECK(posterior.get_variance(0) == doctest::Approx(before - removed).scale(0));
}

TEST_CASE("next runs are chosen from no runs on, and from equal results, as exploration") {
    for (const std::size_t run_count : {0U, 1U, 2U, 6U}) {
        const run_pool pool{draw_points(run_count, 2, 1), draw_points(20, 2, 2)};
        const auto responses = make_responses(pool.known, {[&](point x) { return run_count == 2 ? x[0] : 7; }});
        for (const std::optional<design_goal>& goal : {std::optional<design_goal>(), std::optional(design_goal{})}) {
            const next_runs runs = choose_next_runs(pool, responses, goal, 3);
            CHECK(runs.is_exploring);
            CHECK(std::set(runs.indices.begin(), runs.indices.end()).size() == 3);
        }
    }
}

TEST_CASE("next runs explore on noise and not on a signal" * doctest::test_suite("slow")) {
    const run_pool pool{draw_points(20, 2, 1), draw_points(20, 2, 2)};
    random_engine random(3);
    const formula noise = [&](point /*x*/) { return random.normal(); };
    int exploring_count = 0;
    for (int trial = 0; trial < 20; ++trial) {
        exploring_count += choose_next_runs(pool, make_responses(pool.known, {noise}), design_goal{}, 1).is_exploring;
    }
    CHECK(exploring_count >= 16);
    CHECK(!choose_next_runs(pool, make_responses(pool.known, {compute_bowl}), design_goal{}, 1).is_exploring);
}

TEST_CASE("next runs approach a minimum in any unit, and a pending run counts as chosen" *
          doctest::test_suite("slow")) {
    run_pool pool{draw_points(15, 2, 1), draw_points(200, 2, 2)};
    const auto responses = make_responses(pool.known, {compute_bowl});
    const std::vector<std::size_t> batch = choose_next_runs(pool, responses, design_goal{}, 2).indices;
    CHECK(compute_bowl(pool.candidates.row(batch[0])) < 0.015);

    const auto rescaled = make_responses(pool.known, {[](point x) { return 5e-9 - (1e-9 * compute_bowl(x)); }});
    run_pool rescaled_pool = pool;
    for (matrix* runs : {&rescaled_pool.known, &rescaled_pool.candidates}) {
        std::ranges::transform(runs->values(), runs->values().begin(), [](double value) { return 1e9 * value; });
    }
    const std::size_t index = choose_next_runs(rescaled_pool, rescaled, design_goal{aim::maximize}, 1).indices[0];
    CHECK(compute_bowl(pool.candidates.row(index)) < 0.015);

    pool.pending.append_row(pool.candidates.row(batch[0]));
    CHECK(choose_next_runs(pool, responses, design_goal{}, 1).indices[0] != batch[0]);
}

TEST_CASE("a lucky replicate does not draw the next run" * doctest::test_suite("slow")) {
    run_pool pool{.candidates = make_grid(0, 1, 41)};
    std::vector<response> responses(1);
    random_engine random(1);
    for (std::size_t i = 0; i < 36; ++i) {
        const double x = static_cast<double>(i % 6) / 5;
        pool.known.append_row(std::vector{x});
        responses[0].known.push_back(i == 1 ? -0.5 : std::abs(x - 0.7) + (0.15 * random.normal()));
    }
    const std::size_t index = choose_next_runs(pool, responses, design_goal{}, 1).indices[0];
    CHECK(std::abs(pool.candidates(index, 0) - 0.7) < 0.15);
}

TEST_CASE("an input is maximised under a limit on an output, and a limit on an input always holds") {
    run_pool pool{make_grid(0, 1, 6), make_grid(0, 1, 21)};
    const std::vector<formula> formulas{get_first_input, [](point x) { return 10 * x[0]; }};
    std::vector<response> responses = make_responses(pool.known, formulas);
    responses[0].is_exact = true;
    CHECK_THROWS_WITH_AS(static_cast<void>(choose_next_runs(pool, responses, design_goal{}, 1)),
                         "candidate_values has 0 rows of 0 values; expected 21 rows of 2", invalid_data);
    pool.candidate_values = evaluate_formulas(pool.candidates, {get_first_input, [](point) { return missing; }});
    const design_goal fastest{aim::maximize, 0, 0, {{1, {.high = 7.3}}}};
    CHECK(pool.candidates(choose_next_runs(pool, responses, fastest, 1).indices[0], 0) == doctest::Approx(0.7));

    const design_goal limited{aim::maximize, 1, 0, {{0, {.high = 0.11}}}};
    std::vector<std::size_t> indices = choose_next_runs(pool, responses, limited, 3).indices;
    std::ranges::sort(indices);
    CHECK(indices == std::vector<std::size_t>{0, 1, 2});
    CHECK_THROWS_AS(static_cast<void>(choose_next_runs(pool, responses, limited, 4)), invalid_option);
}

TEST_CASE("next runs for two objectives spread along the Pareto front" * doctest::test_suite("slow")) {
    const run_pool pool{draw_points(15, 2, 1), draw_points(200, 2, 2)};
    const auto fronts =
        sort_non_dominated(evaluate_formulas(pool.candidates, {get_first_input, [](point x) { return x[1] - x[0]; }}));
    const auto responses = make_responses(pool.known, {get_first_input, [](point x) { return x[0] - x[1]; }});
    std::vector<double> positions;
    for (const std::size_t index :
         choose_next_runs(pool, responses, design_goal{.further_objectives = {{aim::maximize, 1}}}, 4).indices) {
        CHECK((std::ranges::contains(fronts[0], index) || std::ranges::contains(fronts[1], index)));
        positions.push_back(pool.candidates(index, 0));
    }
    CHECK(std::ranges::max(positions) - std::ranges::min(positions) > 0.4);
    const design_goal repeated{.further_objectives = {{aim::maximize, 0}}};
    CHECK_THROWS_AS(repeated.check_structure(responses), invalid_option);
}

TEST_CASE("the codes of a categorical column have no order" * doctest::test_suite("slow")) {
    run_pool pool{draw_points(12, 2, 1), draw_points(40, 2, 2)};
    pool.categorical_columns = {1};
    const auto assign_codes = [&](const std::vector<double>& codes) {
        for (matrix* runs : {&pool.known, &pool.candidates}) {
            for (std::size_t i = 0; i < runs->rows(); ++i) {
                (*runs)(i, 1) = codes[i % codes.size()];
            }
        }
    };
    assign_codes({0, 1, 2, 3});
    const auto responses = make_responses(pool.known, {[](point x) { return x[0] + (x[1] == 2 ? 0 : 1); }});
    const std::vector<std::size_t> expected = choose_next_runs(pool, responses, design_goal{}, 3).indices;
    CHECK(pool.candidates(expected[0], 1) == 2);
    assign_codes({7, 0, 0.5, -3});
    CHECK(choose_next_runs(pool, responses, design_goal{}, 3).indices == expected);
}

TEST_CASE("failed runs and yes/no responses lower the probability of success" * doctest::test_suite("slow")) {
    run_pool pool{make_grid(0, 0.7, 15), make_grid(0, 1, 21)};
    std::vector<response> responses =
        make_responses(pool.known, {get_first_input, [](point x) { return x[0] < 0.22 ? 1 : 0; }});
    CHECK(estimate_success_probabilities(pool, responses) == std::vector(21, 1.0));
    responses[1].is_probability = true;
    responses[1].success_value = 0;
    pool.failed = make_grid(0.75, 1, 6);
    const std::vector<double> probabilities = estimate_success_probabilities(pool, responses);
    CHECK(probabilities[1] < 0.3);
    CHECK(probabilities[9] > 0.7);
    CHECK(probabilities[19] < 0.3);
    CHECK(estimate_success_probabilities(pool, responses, design_goal{aim::minimize, 1})[1] > 0.7);
}

TEST_CASE("a related source finds a minimum, also upside down, and an unrelated one is ignored" *
          doctest::test_suite("slow")) {
    run_pool pool{draw_points(8, 3, 1), draw_points(200, 3, 2)};
    const std::vector<double> sorted = sort_present(evaluate_formulas(pool.candidates, {compute_waves}).values());
    pool.source = draw_points(100, 3, 3);
    for (const double factor : {40.0, -40.0}) {
        pool.source_values = evaluate_formulas(pool.source, {[&](point x) { return factor * compute_waves(x); }});
        const next_runs runs = choose_next_runs(pool, make_responses(pool.known, {compute_waves}), design_goal{}, 1);
        CHECK(compute_waves(pool.candidates.row(runs.indices[0])) <= sorted[3]);
        CHECK(!runs.is_exploring);
    }
    pool.known = draw_points(15, 3, 1);
    const next_runs runs = choose_next_runs(pool, make_responses(pool.known, {compute_bowl}), design_goal{}, 1);
    CHECK(compute_bowl(pool.candidates.row(runs.indices[0])) < 0.03);

    pool.source_values = draw_points(100, 1, 4);
    const auto responses = make_responses(pool.known, {compute_bowl});
    CHECK(choose_next_runs(pool, responses, design_goal{}, 3).indices ==
          choose_next_runs({pool.known, pool.candidates}, responses, design_goal{}, 3).indices);
}

} // namespace boule::test::next_runs_tests
