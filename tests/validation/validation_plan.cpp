#include "support/run_books.hpp"

#include <boule/validation/validation_plan.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace boule::test::validation_plan_tests {

validation_plan make_plan(const dataset& data, const validation_options& options = {}) {
    return plan_validation(screen_rows(data, screening::none), {}, options);
}

/// Row i runs recipe i % 12 of four inputs, logged with noise; y is their sum, with noise 0.1.
dataset make_repeats(double logging_noise) {
    random_engine random(1);
    dataset data{.inputs = matrix(36, 4)};
    for (std::size_t i = 0; i < data.rows(); ++i) {
        random_engine recipe(100 + (i % 12));
        data.outputs.push_back(0.1 * random.normal());
        for (double& value : data.inputs.row(i)) {
            value = recipe.uniform();
            data.outputs.back() += value;
            value += logging_noise * random.normal();
        }
    }
    return data;
}

void check_recipes_are_whole(const validation_plan& plan) {
    CHECK((plan.findings.recipe_count == 12 || plan.findings.recipe_count == 11)); // two of them lie close together
    for (const fold& rows : plan.folds) {
        for (const std::size_t tested : rows.test) {
            CHECK(std::ranges::none_of(rows.train, [&](std::size_t i) { return i % 12 == tested % 12; }));
        }
    }
}

TEST_CASE("repeats and near-repeats are held out together, and give the noise floor") {
    for (const double logging_noise : {0.0, 1e-4, 0.02}) {
        CAPTURE(logging_noise);
        const validation_plan plan = make_plan(make_repeats(logging_noise));
        check_recipes_are_whole(plan);
        CHECK(std::abs(plan.findings.noise_floor - 0.1) < 0.03);
    }
    CHECK(make_plan(make_repeats(0), {.group_repeats = false}).rows.groups.empty());
}

TEST_CASE("a logged input that does not matter does not hide repeats") {
    const dataset repeats = make_repeats(0);
    random_engine random(2);
    dataset data{.outputs = repeats.outputs};
    for (std::size_t i = 0; i < repeats.rows(); ++i) {
        std::vector row = vector_view(repeats.inputs.row(i)).to_vector();
        row.push_back(21 + random.normal());
        data.inputs.append_row(row);
    }
    check_recipes_are_whole(make_plan(data));
}

TEST_CASE("the points of a sweep or a grid are distinct recipes") {
    dataset grid;
    dataset sweep;
    for (int i = 0; i < 120; ++i) {
        const int level = i / 40;
        grid.inputs.append_row(std::vector{static_cast<double>(i % 40), static_cast<double>(level)});
        sweep.inputs.append_row(std::vector{static_cast<double>(i)});
    }
    CHECK(number_recipes(grid).count == 120);
    CHECK(number_recipes(sweep).count == 120);
}

TEST_CASE("a table that was pasted twice has its rows once") {
    const validation_plan plan = make_plan(make_run_book(book_kind::duplicated, 20, 1).target);
    CHECK(plan.rows.rows() == 20);
    CHECK(plan.findings.duplicate_rows.size() == 20);
    CHECK(plan.findings.duplicate_rows.front() == 20);
    CHECK(std::isnan(plan.findings.noise_floor));
}

TEST_CASE("a source's rows of a target's recipe are found") {
    const run_book book = make_run_book(book_kind::simulated_source, 20, 1);
    const std::vector<std::vector<std::size_t>> repeats = find_source_repeats(book.target, book.sources[0]);
    REQUIRE(repeats.size() == 20);
    for (std::size_t i = 0; i < repeats.size(); ++i) {
        REQUIRE(repeats[i].size() == 1);
        CHECK(book.sources[0].inputs(repeats[i][0], 0) == book.target.inputs(i, 0));
    }
    CHECK(find_source_repeats(book.target, book.fresh).empty());
}

TEST_CASE("a drift is measured in the unit of the times, and scored forward") {
    dataset data = make_run_book(book_kind::clean, 60, 3).target;
    std::vector<double> times;
    for (const std::size_t run : random_engine(4).permutation(60)) { // the table is not in run order
        times.push_back(1.7e9 + (86400 * static_cast<double>(run)));
        data.outputs[times.size() - 1] += 0.05 * static_cast<double>(run);
    }
    CHECK_FALSE(make_plan(data).findings.drift);
    const validation_plan plan = make_plan(data, {.times = times});
    const drift_curve drift = plan.findings.drift.value_or(drift_curve{.offsets = {0, 0}, .last_time = 1});
    CHECK(std::abs((drift.slope * 86400) - 0.05) < 0.008);
    CHECK(drift.get_offset(drift.last_time + (drift.horizon / 2)) == doctest::Approx(0));
    for (const fold& rows : plan.folds) {
        const auto get_time = [&](std::size_t i) { return times[i]; };
        CHECK(get_time(std::ranges::max(rows.train, {}, get_time)) <
              get_time(std::ranges::min(rows.test, {}, get_time)));
    }
}

TEST_CASE("after a step, the next runs are at the new level") {
    dataset data = make_run_book(book_kind::clean, 80, 5).target;
    for (std::size_t i = 40; i < 80; ++i) {
        data.outputs[i] += 2;
    }
    const drift_curve drift = make_plan(data).findings.drift.value_or(drift_curve{.offsets = {0, 0}, .last_time = 1});
    CHECK(std::abs(drift.get_offset(60) - drift.get_offset(20) - 2) < 0.4);
    CHECK(std::abs(drift.get_offset(60)) < 0.5);
}

TEST_CASE("only the error of a skewed output is raised for its tail") {
    dataset data{.inputs = matrix(21, 1)};
    for (int i = 0; i < 21; ++i) {
        data.outputs.push_back(i);
    }
    CHECK(get_tail_factor(get_effective_row_share(data), 21) == doctest::Approx(1));
    // Outputs r^i have errors in proportion to them, so (1 + r^-2) / (1 - r^-2) rows count.
    std::ranges::transform(data.outputs, data.outputs.begin(), [](double i) { return std::pow(1.2, i); });
    CHECK(21 * get_effective_row_share(data) == doctest::Approx(2.44 / 0.44).epsilon(0.02));
}

TEST_CASE("a table that was sorted by its output does not drift") {
    const dataset data = make_run_book(book_kind::heavy_tailed, 60, 6).target;
    std::vector<std::size_t> order(60);
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::sort(order, {}, [&](std::size_t i) { return data.outputs[i]; });
    CHECK_FALSE(make_plan(select_rows(data, order)).findings.drift);
}

} // namespace boule::test::validation_plan_tests
