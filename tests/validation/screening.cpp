#include "support/run_books.hpp"

#include <boule/validation/screening.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <vector>

namespace boule::test::screening_tests {

/// y = 10 + 0.2 a - 3 b, with noise 0.1, for a from 20 to 50 and b from 1 to 2.
dataset make_plane(std::size_t row_count, std::uint64_t seed) {
    random_engine random(seed);
    dataset data;
    for (std::size_t i = 0; i < row_count; ++i) {
        const std::vector row{random.uniform(20, 50), random.uniform(1, 2)};
        data.inputs.append_row(row);
        data.outputs.push_back(10 + (0.2 * row[0]) - (3 * row[1]) + (0.1 * random.normal()));
    }
    return data;
}

TEST_CASE("a gross error is named alone, and its row is left out") {
    for (const std::optional<std::size_t> input : {std::optional<std::size_t>(), std::optional<std::size_t>(0)}) {
        for (const double change : {10.0, 0.1, 1000.0, 1e7, -999.0, 9.9e37}) {
            CAPTURE(change);
            dataset data = make_plane(40, 1);
            double& cell = input ? data.inputs(7, *input) : data.outputs[7];
            cell = change < 0 || change > 1e30 ? change : cell * change;
            const screened_rows screened = screen_rows(data);
            REQUIRE(screened.suspects.size() == 1);
            CHECK(screened.suspects[0].row == 7);
            CHECK(screened.suspects[0].input == input);
            CHECK(screened.suspects[0].value == cell);
            CHECK(screened.rows.rows() == 39);
            CHECK_FALSE(std::ranges::contains(screened.indices, 7U));
            CHECK(screen_rows(data, screening::none).rows.rows() == 40);
        }
    }
}

TEST_CASE("two slips do not hide each other") {
    dataset data = make_plane(50, 2);
    data.outputs[3] *= 10;
    data.outputs[30] *= 10;
    data.inputs(11, 1) *= 100;
    const std::vector<suspect_cell> suspects = screen_rows(data).suspects;
    REQUIRE(suspects.size() == 3);
    CHECK((suspects[0].row == 3 && suspects[1].row == 11 && suspects[2].row == 30));
}

TEST_CASE("a table that was pasted twice has the suspects of one copy, twice") {
    dataset data = make_plane(30, 6);
    data.outputs[4] *= 10;
    data.outputs[9] += 0.5;
    const std::vector twice = std::views::iota(std::size_t{0}, std::size_t{60}) |
                              std::views::transform([](std::size_t i) { return i % 30; }) |
                              std::ranges::to<std::vector>();
    const std::vector<suspect_cell> suspects = screen_rows(select_rows(data, twice)).suspects;
    REQUIRE(suspects.size() == 2);
    CHECK((suspects[0].row == 4 && suspects[1].row == 34));
}

TEST_CASE("an extreme run whose output agrees with its inputs is kept") {
    for (const double setting : {90.0, 300.0, 450.0}) {
        CAPTURE(setting);
        dataset data = make_plane(40, 3);
        data.outputs[5] += 0.2 * (setting - data.inputs(5, 0));
        data.inputs(5, 0) = setting;
        CHECK(screen_rows(data).suspects.empty());
    }
}

TEST_CASE("a fault code that stands for many missing inputs leaves their rows in") {
    dataset data = make_plane(40, 4);
    for (std::size_t i = 0; i < 10; ++i) {
        data.inputs(4 * i, 1) = -999;
    }
    const screened_rows screened = screen_rows(data);
    CHECK(screened.suspects.size() == 10);
    REQUIRE(screened.rows.rows() == 40);
    CHECK(std::isnan(screened.rows.inputs(8, 1)));
}

TEST_CASE("a code within the range of its column is a value") {
    dataset data = make_plane(40, 5);
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.inputs(i, 0) *= 30;
    }
    data.outputs[0] += 0.2 * (999 - data.inputs(0, 0)) / 30;
    data.inputs(0, 0) = 999;
    CHECK(screen_rows(data).suspects.empty());
}

TEST_CASE("at most one table in twenty without a typo has a suspect" * doctest::test_suite("slow")) {
    for (const book_kind kind : {book_kind::clean, book_kind::skewed, book_kind::heavy_tailed}) {
        CAPTURE(name_of(kind));
        std::size_t suspect_count = 0;
        for (std::uint64_t seed = 500; seed < 560; ++seed) {
            suspect_count += screen_rows(make_run_book(kind, 60, seed).target).suspects.empty() ? 0 : 1;
        }
        CHECK(suspect_count <= 3);
    }
}

} // namespace boule::test::screening_tests
