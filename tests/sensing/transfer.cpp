#include "planted.hpp"

#include <boule/sensing/features/memory.hpp>
#include <boule/sensing/transfer/log_encoding.hpp>
#include <boule/sensing/transfer/source_alignment.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::test::sensing_transfer_tests {

/// A level of 10 + time, an increment of 3 a second, and an output of 2 time, for 60 seconds.
even_log make_ramp_log(double period) {
    process_log log{.channels = {{.name = "level"}, {.name = "gain", .kind = channel_kind::increment}}, .lots = {{}}};
    for (std::size_t k = 0; static_cast<double>(k) * period <= 60; ++k) {
        const double time = log.lots[0].times.emplace_back(static_cast<double>(k) * period);
        log.lots[0].inputs.append_row(std::array{10 + time, 3 * period});
        log.lots[0].outputs.push_back(2 * time);
    }
    return resample(log);
}

TEST_CASE("a change of period interpolates levels and keeps the sums of increments") {
    for (const double period : {0.5, 5.0}) {
        const even_log expected = make_ramp_log(period);
        const even_log actual = change_period(make_ramp_log(2), expected.grid);
        REQUIRE(actual.stretches[0].outputs.size() == expected.stretches[0].outputs.size());
        for (std::size_t k = 0; k < actual.stretches[0].outputs.size(); ++k) {
            CHECK(actual.stretches[0].values(k, 0) == doctest::Approx(expected.stretches[0].values(k, 0)));
            CHECK(actual.stretches[0].values(k, 1) == doctest::Approx(3 * period));
            CHECK(actual.stretches[0].outputs[k] == doctest::Approx(expected.stretches[0].outputs[k]));
        }
    }
    CHECK_THROWS_WITH(static_cast<void>(change_period(make_ramp_log(2), {.period = 500})),
                      doctest::Contains("within a factor of 100 of 500 s"));
}

TEST_CASE("a source with another scale, name and channel order is aligned with the target") {
    const even_log target = resample(planted_process{.rows = 200, .lots = 1}.make());
    even_log source = target;
    source.grid.channels = {{.name = "c"}, {.name = "b"}, {.name = "renamed"}};
    for (std::size_t k = 0; k < 200; ++k) {
        source.stretches[0].values(k, 2) = (40 * target.stretches[0].values(k, 0)) + 273;
        source.stretches[0].values(k, 0) = target.stretches[0].values(k, 2);
    }
    const even_log aligned = align_source(source, target);
    for (std::size_t i = 0; i < 600; i += 7) {
        CHECK(aligned.stretches[0].values.values()[i] == doctest::Approx(target.stretches[0].values.values()[i]));
    }
}

TEST_CASE("a saved log keeps its values, missing outputs and gaps, and its lots are recognised") {
    even_log log = resample(planted_process{.rows = 200}.make());
    log.stretches[1].outputs[3] = missing;
    log.stretches[1].unbroken[50] = 0;
    even_log loaded = load_log(state_reader(save_log(log)));
    REQUIRE(loaded.stretches.size() == 2);
    CHECK(loaded.stretches[1].unbroken == log.stretches[1].unbroken);
    CHECK(std::isnan(loaded.stretches[1].outputs[3]));
    for (std::size_t i = 0; i < 600; ++i) {
        CHECK(std::abs(loaded.stretches[1].values.values()[i] - log.stretches[1].values.values()[i]) < 1e-4);
    }
    log.stretches.pop_back();
    CHECK(remove_lots_of(loaded, log) == 1);
    CHECK(loaded.stretches.at(0).lot == 1);

    const state damaged = state().set("origin", 0).set("step", 1).set("codes", "B!");
    CHECK_THROWS_AS(static_cast<void>(detail::series_codec::decode(state_reader(damaged))), invalid_state);
}

TEST_CASE("a response filter gives the closed-form step response of a delayed lag") {
    const memory_features features({{}}, 0, {{.delay = 3, .time_constants = {9}}});
    feature_stream stream(from_state<memory_features>(state_reader(to_state(features))));
    for (std::size_t k = 0; k <= 20; ++k) {
        stream.advance(std::array{k == 0 ? 2.0 : 5.0}, k == 0);
    }
    CHECK(stream.read()[1] == doctest::Approx(5 - (3 * std::pow(0.9, 17))));
    CHECK(stream.read()[2] == doctest::Approx(stream.read()[1] - (2 * std::pow(0.9, 20))));
    CHECK(stream.read()[3] == doctest::Approx(std::pow(0.9, 20)));
}

} // namespace boule::test::sensing_transfer_tests
