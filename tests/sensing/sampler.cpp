#include <boule/core/random.hpp>
#include <boule/sensing/sampler.hpp>
#include <boule/text/units.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <vector>

namespace boule::test::sampler_tests {

/// A weight and its increment, every 2 s.
struct weighing {
    sampler grid;

    explicit weighing(const channel_rules& rules = {})
        : grid({{"weight", "g"}}, 2,
               {{.name = "weight", .rules = rules},
                {.name = "gain", .from = "weight", .rules = {.reduce = reduction::increment}}}) {}

    void post(const reading& next) { grid.post(std::array{next}); }
    std::array<reading, 2> at(double time) {
        std::array<reading, 2> readings;
        grid.sample(time, readings);
        return readings;
    }
};

TEST_CASE("a fast channel is averaged and a slow one held, on one grid") {
    sampler grid({{"fast"}, {"slow"}}, 2,
                 {{.name = "fast", .rules = {.scale = 10, .offset = 1, .reduce = reduction::mean}}});
    std::array<reading, 2> readings;
    grid.post(std::array{reading{1, 0.5}, reading{7, 0.5}});
    grid.post(std::array{reading{2, 1.5}, no_reading()});
    grid.sample(2, readings);
    CHECK(readings[0].value == 16);
    grid.post(std::array{reading{5, 3}});
    grid.sample(4, readings);
    CHECK(readings[0].value == 51);
    CHECK(readings[1].value == 7);
    CHECK(readings[1].time == 0.5);
    grid.sample(6, readings, between_readings::leave_empty);
    CHECK(readings[1].quality == quality::none);
}

TEST_CASE("an increment does not depend on when the polls fall") {
    weighing scale;
    double polled = 0;
    for (int tick = 1; tick < 20; ++tick) {
        while (polled < 2 * tick) {
            scale.post({5 * polled, polled});
            polled += 0.3 + std::abs(std::sin(7 * polled));
        }
        CHECK(scale.at(2 * tick)[1].value == doctest::Approx(10));
    }
}

TEST_CASE("the noise of a weight does not pile up in its increments") {
    weighing scale;
    random_engine random(1);
    double polled = 0;
    double total = 0;
    for (int tick = 1; tick <= 2000; ++tick) {
        while (polled < 2 * tick) {
            scale.post({(5 * polled) + random.uniform(-10, 10), polled});
            polled += random.uniform(0.2, 1);
        }
        total += scale.at(2 * tick)[1].value;
    }
    CHECK(std::abs(total - (5 * 4000)) < 60);
}

TEST_CASE("silence is flagged after the configured time, whether or not a reading ever came") {
    weighing scale({.silent_after = 5});
    CHECK(scale.at(0)[0].quality == quality::none);
    CHECK(scale.at(6)[0].quality == quality::silent);
    scale.post({1, 7});
    CHECK(scale.at(12)[0].quality == quality::good);
    const auto readings = scale.at(12.1);
    CHECK(readings[0].quality == quality::silent);
    CHECK(std::isnan(readings[0].value));
    CHECK(readings[1].quality == quality::silent);
}

TEST_CASE("a fault shows while it lasts, and once if it has passed") {
    weighing scale;
    scale.post(faulty_reading(quality::device_fault, 0, "E\n1"));
    scale.post({3, 1});
    const reading passed = scale.at(2)[0];
    CHECK(passed.detail.view() == "E?1");
    CHECK(passed.value == 3);
    CHECK(scale.at(4)[0].quality == quality::good);
    scale.post(faulty_reading(quality::disconnected, 5));
    for (const double time : {6, 60}) {
        const reading lasting = scale.at(time)[0];
        CHECK(lasting.quality == quality::disconnected);
        CHECK(std::isnan(lasting.value));
    }
}

TEST_CASE("a stuck value is flagged until it moves") {
    weighing scale({.stuck_after = 10});
    for (int time = 0; time < 20; time += 2) {
        scale.post({5, 1.0 * time});
        CHECK(scale.at(time)[0].quality == (time > 10 ? quality::stuck : quality::good));
    }
    scale.post({5.1, 20});
    CHECK(scale.at(20)[0].quality == quality::good);
}

TEST_CASE("a weight spike reaches no increment, and nor does a lasting step") {
    weighing scale({.max_step = 100});
    for (int time = 0; time <= 40; time += 2) {
        CAPTURE(time);
        scale.post({(5.0 * time) + (time == 10 || time >= 20 ? 9000 : 0), 1.0 * time});
        const auto [weight, gain] = scale.at(time);
        const bool rejected = time == 10 || (time >= 20 && time < 26);
        CHECK(weight.quality == (rejected ? quality::spike : quality::good));
        CHECK((rejected || time == 0 ? std::isnan(gain.value) : gain.value == 10));
        CHECK((time != 10 || weight.detail.view() == "9050"));
    }
}

TEST_CASE("values out of bounds or not finite are no readings") {
    weighing scale({.minimum = 0});
    scale.post({-1, 0});
    CHECK(scale.at(0)[0].quality == quality::out_of_range);
    scale.post({infinity, 1});
    CHECK(scale.at(2)[0].quality == quality::garbled);
}

TEST_CASE("a sampler refuses channels that it cannot tell apart or find") {
    CHECK_THROWS_WITH(sampler({{"a"}, {"a"}}, 1), "two channels are called a");
    CHECK_THROWS_WITH(sampler({{"a"}}, 1, {{.name = "b"}}), "there is no channel called b; the channels are a");
    CHECK_THROWS_AS(sampler({{"a"}}, 0), invalid_option);
}

TEST_CASE("units convert within a quantity only") {
    CHECK(conversion_between("°F", "degC").value()(212) == doctest::Approx(100));
    CHECK(conversion_between("K", "F").value()(273.15) == doctest::Approx(32));
    CHECK(conversion_between("cm/h", "mm/min").value()(6) == doctest::Approx(1));
    CHECK(conversion_between("F/min", "K/min").value()(9) == doctest::Approx(5));
    CHECK(conversion_between("counts", "counts").value()(3) == 3);
    CHECK_FALSE(conversion_between("g", "mm").has_value());
    CHECK_FALSE(conversion_between("g/s", "g").has_value());
    CHECK_FALSE(conversion_between("", "g").has_value());
}

} // namespace boule::test::sampler_tests
