#include "fakes.hpp"
#include "support/allocations.hpp"

#include <boule/devices/live_sensor.hpp>
#include <boule/sensing/features/lags.hpp>
#include <boule/sensing/sampler.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

namespace boule::test::live_sensor_tests {

struct sum_model {
    [[nodiscard]] static std::size_t inputs() { return 2; }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }
    [[nodiscard]] static double predict(std::span<const double> row, std::span<double> /*scratch*/) {
        return row[0] + row[1];
    }
    [[nodiscard]] static std::vector<double> predict(matrix_view /*rows*/) { return {}; }
    [[nodiscard]] static fit_summary summary() { return {}; }
};

/// Estimates the heat of three samples ago plus the gain. It was fitted where `step` is 5, and bridges two samples.
soft_sensor<sum_model, lag_features> small_sensor() {
    const std::vector<log_channel> inputs{
        {.name = "heat", .unit = "degC", .max_hold = 2},
        {.name = "gain", .unit = "g", .kind = channel_kind::increment, .max_hold = 2}};
    return {{.grid = {.channels = inputs, .period = 2, .max_gap = 2},
             .layout = {.phase = process_phase{"step", "5"}},
             .ranges = {{0, 1000}, {0, 10}}},
            lag_features({{3}, {0}}),
            {}};
}

const std::vector<channel> wired{{"step"}, {"Gain", "kg"}, {"heat", "degC"}};

live_sample sample_at(int tick, double step = 5) { return {2.0 * tick, {{step}, {0.001}, {10.0 * tick}}}; }

TEST_CASE("a live sensor goes through each status") {
    live_sensor live(small_sensor(), wired);
    int tick = 0;
    const auto next = [&](const auto& change) {
        live_sample sample = sample_at(tick++);
        change(sample.readings);
        return live.step(sample, 0);
    };
    const auto unchanged = [](auto&) {};
    for (int i = 0; i < 3; ++i) {
        CHECK(next(unchanged).status == live_status::warming_up);
    }
    const live_estimate good = next(unchanged);
    CHECK(good.status == live_status::good);
    CHECK(good.value == 1);
    CHECK(std::isnan(good.high));
    CHECK(next([](auto& readings) { readings[0].value = 4; }).status == live_status::outside_phase);
    CHECK(next([](auto& readings) { readings[1].value = 1; }).channel == "gain");
    for (int i = 0; i < 4; ++i) {
        const live_estimate lost =
            next([](auto& readings) { readings[2] = faulty_reading(quality::silent, 0, "why"); });
        CHECK(lost.status == live_status::degraded);
        CHECK(concat(lost.channel, " ", lost.cause, " ", lost.detail.view()) == "heat silent why");
        CHECK(std::isnan(lost.value) == (i >= 2));
    }
    CHECK(next(unchanged).status == live_status::warming_up);
}

TEST_CASE("an increment that follows missed samples is not spread over them") {
    live_sensor live(small_sensor(), wired);
    for (const int tick : {0, 1, 2, 3, 5}) {
        live_sample sample = sample_at(tick);
        sample.after_missed = tick == 5;
        const live_estimate estimate = live.step(sample, 0);
        CHECK((tick != 5 || estimate.value == 21));
    }
}

TEST_CASE("sampling, a step and its log row allocate nothing, faults included") {
    const scratch_file file("steps.csv");
    sampler grid(wired, 2, {{.name = "heat", .rules = {.max_step = 50}}});
    live_sensor live(small_sensor(), wired, {.log = file.path});
    live_sample sample = sample_at(0);
    const std::size_t before = allocations();
    int degraded = 0;
    for (int tick = 0; tick < 50; ++tick) {
        sample.time = 2.0 * tick;
        grid.post(std::array{reading{5, sample.time}, reading{0.001, sample.time},
                             reading{tick == 20 ? 1e4 : 7, sample.time}});
        grid.sample(sample.time, sample.readings);
        degraded += live.step(sample, 1.8e9).status == live_status::degraded ? 1 : 0;
    }
    CHECK(allocations() == before);
    CHECK(degraded == 1);
}

/// Records where a run was told to go on, and gives two samples from there while the calendar is set back an hour.
struct jumping_feed {
    manual_clock clock;
    int tick = 0;
    int left = 2;
    double elapsed = missing;

    [[nodiscard]] static std::vector<channel> channels() { return wired; }
    void continue_from(double time, double seconds) {
        tick = static_cast<int>(time / 2) + 1;
        elapsed = seconds;
    }
    bool next(live_sample& sample, const stop_condition& /*stop*/) {
        sample = sample_at(tick++);
        clock.set_calendar(clock.calendar() - (left == 1 ? 3600 : 0));
        return left-- > 0;
    }
};

TEST_CASE("a restart refills the history, and a jump of the calendar leaves the estimates alone") {
    const scratch_file file("restart.csv");
    const manual_clock clock;
    std::vector<double> estimates;
    for (const double pause : {0, 3, -50}) {
        clock.set_calendar(clock.calendar() + pause);
        jumping_feed feed{clock};
        live_sensor live(small_sensor(), wired, {.log = file.path});
        live.run(
            feed, [] { return false; }, [&](const live_estimate& next) { estimates.push_back(next.value); }, clock);
        // A pause that the calendar cannot tell counts as longer than the 2 samples that are bridged.
        CHECK((pause == 0 ? std::isnan(feed.elapsed) : feed.elapsed == (pause > 0 ? pause : 8)));
    }
    CHECK(std::vector(estimates.begin() + 3, estimates.end()) == std::vector<double>{1, 11, 21});
}

TEST_CASE("a time that goes back is accepted, and the log's times do not decrease") {
    const scratch_file file("back.csv");
    live_sensor live(small_sensor(), wired, {.log = file.path});
    std::vector<double> times;
    for (const double time : {10.0, 12.0, 11.999, 14.0, -3600.0, -3598.0}) {
        live_sample sample = sample_at(1);
        sample.time = time;
        times.push_back(live.step(sample, 0).time);
    }
    CHECK(times == std::vector<double>{10, 12, 12, 14, 16, 18});
    CHECK(file.text().contains("\n18,"));
}

TEST_CASE("a signalled lot resets the history and gets its own log, which a restart continues") {
    const scratch_file file("lots.csv");
    std::filesystem::path second_path = file.path;
    second_path.replace_extension(".lot2.csv");
    std::vector<channel> channels = wired;
    channels.push_back({"lot"});
    {
        live_sensor live(small_sensor(), channels, {.log = file.path});
        for (int tick = 0; tick < 12; ++tick) {
            live_sample sample = sample_at(tick);
            sample.readings.push_back({tick < 6 ? 9.0 : 10.0});
            const std::size_t allocation_count = allocations();
            const live_estimate estimate = live.step(sample, 0);
            CHECK(allocations() == allocation_count);
            CHECK(estimate.starts_lot == (tick == 6));
            CHECK((estimate.status == live_status::warming_up) == (tick % 6 < 3));
        }
    }
    CHECK(std::ranges::count(file.text(), '\n') == 7);
    const live_sensor restarted(small_sensor(), channels, {.log = file.path});
    CHECK(restarted.get_log_name() == second_path.string());
    CHECK(restarted.notes().back().starts_with("Refilled the history from 6 rows"));
    std::filesystem::remove(second_path);
}

TEST_CASE("channels that do not suit the sensor are refused") {
    CHECK_THROWS_AS(live_sensor(small_sensor(), {{"heat"}}), invalid_data);
    CHECK_THROWS_WITH(live_sensor(small_sensor(), {{"heat", "mm"}, {"gain"}}),
                      "the channel heat is in mm, which cannot be converted to the model's degC");
}

} // namespace boule::test::live_sensor_tests
