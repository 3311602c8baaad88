#include <boule/crystal/mass_balance.hpp>
#include <boule/crystal/meniscus.hpp>
#include <boule/crystal/tail_run.hpp>
#include <boule/sensing/features/feature_rows.hpp>

#include <doctest/doctest.h>
#include <support/allocations.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace boule::test::tail_model_tests {

constexpr tail_options quiet{.noise = 0, .disturbance = 0};

TEST_CASE("the meniscus is within 1.5 % of numerical Young-Laplace solutions") {
    const meniscus silicon(materials::silicon());
    for (const auto [radius, degrees, height] : {std::array{154.0, 0.0, 7.194}, {10, 0, 5.869}, {50, -30, 8.943}}) {
        const double angle = degrees * std::numbers::pi / 180;
        CHECK(silicon.height_mm(radius, angle) / height == doctest::Approx(1).epsilon(0.0075));
        CHECK(silicon.cone_angle(radius, silicon.height_mm(radius, angle)) == doctest::Approx(angle));
    }
    CHECK(silicon.mass_g(154, 0) == doctest::Approx(1450).epsilon(0.005));
}

TEST_CASE("the tail model holds its body, and gains a cylinder's weight") {
    tail_options level = quiet;
    level.lift_share = 1;
    tail_model model(level);
    tail_sample last;
    const std::size_t before = allocations();
    for (int i = 0; i < 600; ++i) {
        last = model.step({});
    }
    CHECK(allocations() == before);
    CHECK(last.diameter_mm == doctest::Approx(308));
    CHECK(last.weight_g / last.length_mm == doctest::Approx(173.6).epsilon(1e-3));
}

TEST_CASE("heat acts after its dead time, first with the weighing anomaly") {
    tail_model steady(quiet);
    tail_model heated(quiet);
    for (int i = 0; i < 1500; ++i) {
        const tail_sample usual = steady.step({});
        const tail_sample hot = heated.step({.temperature_c = 1485});
        if (i == 345) {
            CHECK(hot.weight_g == usual.weight_g);
        } else if (i == 400) {
            CHECK(hot.weight_g > usual.weight_g);
        } else if (i == 1499) {
            CHECK(hot.weight_g < usual.weight_g);
            CHECK(hot.diameter_mm < usual.diameter_mm - 2);
        }
    }
}

TEST_CASE("a faster pull narrows the crystal, and the melt level falls") {
    tail_options still = quiet;
    still.lift_share = 0;
    tail_model model(still);
    tail_sample last = model.step({});
    const double fall = 2330.0 * 308 * 308 / (2560.0 * 800 * 800);
    CHECK(last.mass_increment_g == doctest::Approx(173.6 * 0.55 / 30 / (1 - fall)).epsilon(1e-3));
    for (int i = 0; i < 600; ++i) {
        last = model.step({.pull_speed_mm_min = 0.7});
    }
    CHECK(last.diameter_mm < 305);
}

TEST_CASE("lots differ, repeat for a seed, and end in a point even at the options' bounds") {
    const process_log log = simulate_tail({.period_s = 30, .variation = 2}, 3, {.seed = 5});
    CHECK(log.lots[0].outputs != log.lots[1].outputs);
    CHECK(log.lots[1].outputs == simulate_tail({.period_s = 30, .variation = 2}, 2, {.seed = 5}).lots[1].outputs);
    CHECK(log.lots[2].outputs.back() < 16);
    const tail_options small{.period_s = 60, .diameter_mm = 100, .crucible_diameter_mm = 150, .lift_share = 0};
    CHECK(std::isfinite(simulate_tail(small, 1).lots[0].outputs.back()));
}

TEST_CASE("the mass balance is proportional to the diameter, from a crystal's or a melt's weight") {
    for (const double sign : {1.0, -1e-3}) {
        process_log log{.channels = {{"weight", "", channel_kind::total}, {.name = "length"}}, .lots = {lot{}}};
        double weight = 500;
        for (int i = 0; i < 400; ++i) {
            const double diameter = i < 200 ? 100 : 50;
            log.lots[0].inputs.append_row(std::array{weight += sign * diameter * diameter * 0.01, 0.1 * i});
            log.lots[0].outputs.push_back(diameter);
        }
        const even_log even = resample(log);
        const dataset rows = gather_rows(even, mass_balance_features::of(even, {0, 1}, 3), 1000).data;
        CHECK(rows.inputs(150, 2) / rows.inputs(390, 2) == doctest::Approx(2));
    }
}

} // namespace boule::test::tail_model_tests
