#include "support/allocations.hpp"
#include "support/run_books.hpp"

#include <boule/workflow/kinds.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace boule::test::calibration_tests {

double get_width(const prediction_interval& interval) { return interval.high - interval.low; }

TEST_CASE("stated errors and intervals hold on fresh runs of every kind of book" * doctest::test_suite("slow")) {
    for (const book_kind kind :
         {book_kind::clean, book_kind::replicated, book_kind::duplicated, book_kind::drifting, book_kind::skewed,
          book_kind::blank_input, book_kind::typo, book_kind::simulated_source}) {
        CAPTURE(name_of(kind));
        calibration_tally tally;
        for (const auto& [row_count, seed_count] : {std::pair(15U, 12U), {30U, 12U}, {60U, 6U}, {150U, 1U}}) {
            for (std::uint64_t seed = 7000; seed < 7000 + seed_count; ++seed) {
                tally.add(make_run_book(kind, row_count, seed), {.seed = seed});
            }
        }
        CHECK(tally.get_ratio() >= 0.85);
        CHECK(tally.get_ratio() <= 1.3);
        CHECK(tally.coverage_sum / tally.book_count >= 0.86);
        CHECK(tally.coverage_sum / tally.book_count <= 0.96);
        CHECK(tally.top_coverage_sum / tally.book_count >= 0.82);
        CHECK(tally.flagged_sum / tally.book_count <= (kind == book_kind::blank_input ? 0.35 : 0.15));
    }
}

TEST_CASE("one gross cell in 60 rows costs at most 15 %" * doctest::test_suite("slow")) {
    calibration_tally with_typo;
    calibration_tally clean;
    for (std::uint64_t seed = 7100; seed < 7108; ++seed) {
        CAPTURE(seed);
        CHECK(with_typo.add(make_run_book(book_kind::typo, 60, seed)) <=
              1.15 * clean.add(make_run_book(book_kind::clean, 60, seed)));
    }
    CHECK(with_typo.named_count == 8);
}

TEST_CASE("intervals vary by row, survive saving, and allocate nothing") {
    const run_book book = make_run_book(book_kind::skewed, 30, 2);
    const automatic::model fitted = automatic{{.folds = 3}}.fit(book.target);
    const registry kinds = standard_kinds();
    const state saved = to_state(fitted);
    const any_model model = any_model::load(state_reader(saved, &kinds));

    const std::vector<prediction_interval> intervals = model.predict_interval(book.fresh.inputs);
    CHECK(intervals[0].high == doctest::Approx(fitted.predict_interval(book.fresh.inputs)[0].high));
    CHECK(std::ranges::min(intervals, {}, &prediction_interval::low).low >= 0);
    CHECK(get_width(std::ranges::max(intervals, {}, &prediction_interval::value)) >
          2 * get_width(std::ranges::min(intervals, {}, &prediction_interval::value)));

    std::vector<double> scratch(model.scratch_size());
    std::vector<double> row(model.inputs(), missing);
    const std::size_t previous_count = allocations();
    const prediction_interval blank = model.predict_interval(row, scratch);
    CHECK(allocations() == previous_count);
    CHECK(blank.outside == 0);
    CHECK(std::ranges::count_if(book.fresh.outputs, [&](double y) { return y >= blank.low && y <= blank.high; }) >=
          240);

    vector_view(book.fresh.inputs.row(0)).copy_to(row);
    row[1] = 3 * fitted.ranges().high(1);
    CHECK(model.predict_interval(row, scratch).outside == 1);
}

TEST_CASE("a blank input widens the interval by what it hides" * doctest::test_suite("slow")) {
    double covered_share = 0;
    for (std::uint64_t seed = 7200; seed < 7210; ++seed) {
        run_book book = make_run_book(book_kind::clean, 45, seed);
        for (std::size_t i = 0; i < book.fresh.rows(); ++i) {
            book.fresh.inputs(i, i % book.fresh.columns()) = missing;
        }
        calibration_tally tally;
        tally.add(book);
        CHECK(tally.flagged_sum == doctest::Approx(1));
        covered_share += tally.coverage_sum / 10;
    }
    CHECK(covered_share >= 0.86);
    CHECK(covered_share <= 0.96);
}

TEST_CASE("a few large groups widen the intervals only if their errors differ") {
    for (const double offset : {0.0, 1.0}) {
        CAPTURE(offset);
        dataset rows = sampled(500, 1, 1, 1, [](auto) { return 0.0; });
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            rows.groups.push_back(static_cast<int>(i / 100));
            rows.outputs[i] += offset * (rows.groups.back() - 2);
        }
        const std::vector<double> predictions(rows.rows());
        const double allowance = detail::get_group_allowance(rows, predictions);
        CHECK((offset == 0 ? allowance < 0.3 : allowance == 0.8));
        rows.groups.clear();
        CHECK(detail::get_group_allowance(rows, predictions) == 4.0 / 500);
    }
}

TEST_CASE("limits are hard only where the values pile up against them") {
    const output_limits skewed = output_limits::infer(std::vector{1.0, 1.5, 2.0, 2.0, 3.0, 5.0, 9.0, 30.0});
    CHECK(skewed.clamp(-2.0) == 0);
    const output_limits yields = output_limits::infer(std::vector{60.0, 85.0, 92.0, 97.0, 100.0, 100.0});
    CHECK(yields.clamp(103.0) == 100);
    const output_limits even = output_limits::infer(std::vector{1.0, 2.0, 3.0, 4.0, 5.0});
    CHECK(even.clamp(-2.0) == -2);
    CHECK(even.clamp(prediction_interval{0.5, -0.5, 1.5}).low == 0);
    CHECK(output_limits::infer(std::vector{-1.0, 2.0, 30.0}).clamp(prediction_interval{0.5, -5, 6}).low == -5);
}

} // namespace boule::test::calibration_tests
