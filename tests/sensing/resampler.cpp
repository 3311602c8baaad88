#include <boule/sensing/signal/even_log.hpp>

#include <doctest/doctest.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace boule::test::resampler_tests {

using values = std::vector<double>;

process_log one_channel(values times, const values& readings, channel_kind kind = channel_kind::level) {
    return {.channels = {{.name = "x", .kind = kind}},
            .lots = {{"only", std::move(times), matrix(matrix_view(readings, 1)), values(readings.size(), 1)}}};
}

values resampled(const process_log& log, grid_options options = {.period = 2}) {
    return resample(log, options).stretches.at(0).values.column(0).to_vector();
}

TEST_CASE("jittered stamps give one sample a row") {
    CHECK(resampled(one_channel({0, 2.3, 3.8, 6.1, 7.6}, {1, 2, 3, 4, 5})) == values{1, 2, 3, 4, 5});
    CHECK(time_grid::of(one_channel({0, 2.3, 3.8, 6.1, 8, 90}, {1, 2, 3, 4, 5, 6})).period == 2);
}

TEST_CASE("a short gap is interpolated, and a repeated stamp counts towards the next tick") {
    CHECK(resampled(one_channel({0, 2, 8}, {1, 2, 5})) == values{1, 2, 3, 4, 5});
    CHECK(resampled(one_channel({0, 2, 2, 4}, {1, 2, 7, missing})) == values{1, 2, 7});
}

TEST_CASE("resampling conserves increments and totals") {
    CHECK(resampled(one_channel({0, 2, 2.5, 4, 8}, {1, 1, 0.25, 0.75, 2}, channel_kind::increment)) == values(5, 1));
    const values gains = resampled(one_channel({0, 2, 4, 6, 8}, {100, 101, missing, 104, 105}, channel_kind::total));
    CHECK(gains == values{1, 1, 2, 1});
}

TEST_CASE("a long gap or outage breaks the history, and a note says so") {
    const even_log gap = resample(one_channel({0, 2, 4, 14, 16}, {1, 2, 3, 4, 5}), {.max_gap = 4});
    CHECK(gap.stretches.at(0).unbroken == std::vector<std::size_t>{1, 2, 3, 0, 0, 0, 0, 0, 1});
    CHECK(gap.notes.at(0).find("1 long gap") != std::string::npos);

    process_log outage = one_channel({}, {1, missing, missing, missing, 5});
    outage.channels[0].max_hold = 2;
    CHECK(resample(outage).stretches.at(0).unbroken == std::vector<std::size_t>{1, 2, 3, 0, 1});
    CHECK(resample(one_channel({0, 2, 4, 1e9, 1e9 + 2}, {1, 2, 3, 4, 5})).stretches.size() == 2);
}

TEST_CASE("a clock that goes back is refused with its row") {
    CHECK_THROWS_WITH_AS((void)resample(one_channel({0, 2, 1}, {1, 2, 3})),
                         "lot only, row 3: the clock goes back by 1 s; a clock that restarts begins a new lot",
                         invalid_data);
}

} // namespace boule::test::resampler_tests
