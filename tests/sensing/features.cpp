#include "planted.hpp"

#include <boule/models/ridge.hpp>
#include <boule/sensing/features/feature_rows.hpp>
#include <boule/sensing/features/gain_schedule.hpp>
#include <boule/sensing/features/lags.hpp>
#include <boule/sensing/features/memory.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <vector>

namespace boule::test::features_tests {

static_assert(FeatureMap<no_features> && FeatureMap<joined_features<lag_features, memory_features>>);

TEST_CASE("lags are the earlier values of their own lot") {
    const process_log log = planted_process{.rows = 40, .lots = 3}.make();
    const feature_rows rows = gather_rows(resample(log), lag_features({{0, 5}, {}, {2}}), 1000);
    REQUIRE(rows.data.rows() == 3 * 35);
    for (std::size_t r = 0; r < rows.data.rows(); ++r) {
        const lot& run = log.lots[r / 35];
        const std::size_t i = 5 + (r % 35);
        CHECK(rows.data.inputs(r, 1) == run.inputs(i - 5, 0));
        CHECK(rows.data.inputs(r, 2) == run.inputs(i - 2, 2));
        CHECK(rows.data.outputs[r] == run.outputs[i]);
        CHECK(rows.data.groups[r] == static_cast<int>(r / 35));
    }
}

TEST_CASE("thinning is announced, and one lot is cut into blocks of time") {
    const feature_rows rows =
        gather_rows(resample(planted_process{.rows = 600, .lots = 1}.make()), lag_features({{0}, {}}), 60);
    CHECK(rows.data.rows() == 60);
    CHECK(rows.notes.at(0).starts_with("The 600 rows were thinned evenly to 60"));
    CHECK(rows.data.groups[9] == 0);
    CHECK(rows.data.groups[59] == 5);
}

TEST_CASE("a filter chain trails a ramp by its stated mean lag") {
    feature_stream stream(memory_features({{.channel = 0, .delay = 10, .stages = 6}}));
    for (int i = 0; i <= 2000; ++i) {
        stream.advance(std::array{static_cast<double>(i)}, i == 0);
    }
    for (int k = 0; k < 6; ++k) {
        CHECK(2000 - stream.read()[k] == doctest::Approx(10 + (2 << k) - k - 2));
    }
}

TEST_CASE("a step soon after the start reaches the slow stages no sooner than a later one would") {
    const auto slowest_after_step_at = [](int start) {
        feature_stream stream(memory_features({memory_chain{.stages = 8}}));
        for (int i = 0; i < start + 100; ++i) {
            stream.advance(std::array{i < start ? 0.0 : 1.0}, i == 0);
        }
        return stream.read()[7];
    };
    CHECK(slowest_after_step_at(10) == slowest_after_step_at(1000));
}

TEST_CASE("a filter chain forgets its start within its stated memory") {
    const memory_features memory({memory_chain{.stages = 8}});
    feature_stream stream(memory);
    for (std::size_t i = 0; i < 200 + memory.memory(); ++i) {
        stream.advance(std::array{i < 200 ? 1.0 : 0.0}, i == 0);
    }
    CHECK(stream.read()[7] < 0.02);
}

TEST_CASE("a gain schedule of degree 2 adds the products with the estimate's square") {
    const ridge_model pilot(0, {0, 0}, {1, 0}, {});
    const data_scaling scaling{column_scaling::identity(2), {}};
    const state saved = scheduled_map(scaling, pilot, 2).save();
    const auto map = scheduled_map<ridge_model>::load(state_reader(saved));
    std::vector<double> features(map.outputs());
    std::vector<double> scratch(map.scratch_size());
    map.apply(std::array{2.0, 5.0}, features, scratch);
    CHECK(features == std::vector<double>{2, 5, 4, 10, 8, 20, 4, 8});
    CHECK_THROWS_WITH(scheduled_map(scaling, pilot, 3), doctest::Contains("degree is 3"));
}

} // namespace boule::test::features_tests
