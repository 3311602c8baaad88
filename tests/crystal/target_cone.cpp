#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/target_cone.hpp>
#include <boule/crystal/train_sensor.hpp>
#include <boule/sensing/delays/joint.hpp>

#include <doctest/doctest.h>
#include <support/cone_control.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

namespace boule::test::target_cone_tests {

TEST_CASE("a target cone has its diameters, its angle and a smooth shoulder") {
    const target_profile cone =
        make_target_cone({.start_diameter = 300, .end_diameter = 30, .half_angle_deg = 45, .start_length = 1000});
    cone.validate();
    CHECK_FALSE(cone.is_relative);
    CHECK(cone.positions.front() == 1000);
    CHECK(cone.positions.back() == doctest::Approx(1150)); // 135 mm of side, and half of a shoulder of 30 mm
    CHECK(cone.values.front() == 300);
    CHECK(cone.values.back() == doctest::Approx(30));
    const auto get_slope = [&](std::size_t i) {
        return (cone.values[i + 1] - cone.values[i]) / (cone.positions[i + 1] - cone.positions[i]);
    };
    const std::size_t last = cone.values.size() - 2;
    CHECK(std::abs(get_slope(0)) < 0.05);
    CHECK(std::abs(get_slope(last - 1) + 2) < 0.05);
    CHECK(get_slope(last) == doctest::Approx(-2));
    CHECK(make_target_cone({.start_diameter = 300, .length = 100, .shoulder_share = 0}).values.size() == 2);
    CHECK_THROWS_WITH(std::ignore = make_target_cone({.start_diameter = 300}), doctest::Contains("exactly one"));
    CHECK_THROWS_WITH(std::ignore = make_target_cone({.start_diameter = 300, .end_diameter = 300, .length = 1}),
                      doctest::Contains("end_diameter is 300"));
}

TEST_CASE("advice steers tails with hidden changes, which a replay of another lot's set points does not" *
          doctest::test_suite("slow")) {
    const tail_options options{.period_s = 20, .variation = 1};
    const even_log log = resample(simulate_tail(options, 6, {.seed = 3}));
    const any_sensor sensor = train_sensor(log, {.weight = 3, .length = 2, .speed = 1}, joint_delays{}.estimate(log));
    const cone_task task{.period_s = options.period_s};
    std::vector<tail_controls> first_controls;
    double advised_square = 0;
    double replayed_square = 0;
    for (std::uint64_t seed = 50; seed < 54; ++seed) {
        advice_follower follower(sensor, task);
        follower.knows_set_points = seed % 2 == 0;
        double max_correction = 0; // that the limits would make to the advice
        const auto follow_advice = [&](const tail_sample& sample, tail_controls last) {
            const tail_controls next = follower(sample, last);
            const tail_controls limited = task.limit_controls(next, last);
            if (follower.knows_set_points) {
                max_correction = std::max({max_correction, std::abs(next.temperature_c - limited.temperature_c),
                                           std::abs(next.pull_speed_mm_min - limited.pull_speed_mm_min)});
            }
            if (seed == 50) {
                first_controls.push_back(next);
            }
            return next;
        };
        const cone_result result = grow_cone(task, tail_model(options, seed), follow_advice);
        CHECK_FALSE(result.has_popped_out);
        CHECK(max_correction < 1e-9);
        advised_square += result.get_mean_square() / 4;
        std::size_t index = 0;
        const auto replay_controls = [&](const tail_sample& /*sample*/, tail_controls /*last*/) {
            return first_controls[std::min(index++, first_controls.size() - 1)];
        };
        replayed_square += grow_cone(task, tail_model(options, seed), replay_controls).get_mean_square() / 4;
    }
    CHECK(std::sqrt(advised_square) < 2);
    CHECK(std::sqrt(advised_square) < std::sqrt(replayed_square) / 4);
}

} // namespace boule::test::target_cone_tests
