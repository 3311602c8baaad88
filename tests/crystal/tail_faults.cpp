#include <boule/core/random.hpp>
#include <boule/crystal/tail_faults.hpp>
#include <boule/crystal/train_sensor.hpp>
#include <boule/sensing/delays/joint.hpp>

#include <doctest/doctest.h>
#include <support/allocations.hpp>
#include <support/cone_control.hpp>
#include <support/second_tail_model.hpp>
#include <support/sensor_faults.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

// A small version of bench/accuracy/sensor_faults.cpp.

namespace boule::test::tail_faults_tests {

constexpr tail_options coarse{.period_s = 10};

any_sensor train_on(const process_log& log) {
    const std::vector<delay_estimate> delays{{.channel = 0, .delay = 69}, {.channel = 1, .delay = 2}};
    return train_sensor(resample(log), {.weight = 3, .length = 2, .speed = 1}, delays, {.rows = 800});
}

const any_sensor& get_sensor() {
    static const any_sensor sensor = train_on(simulate_tail(coarse, 8, {.seed = 41}));
    return sensor;
}

/// As a file of version 1 holds it.
any_sensor remove_monitor(const any_sensor& sensor) {
    sensor_record record = sensor.record();
    record.integrity.reset();
    return {record, sensor.features(), sensor.model()};
}

faulty_tail_log simulate_fault(tail_fault fault, std::size_t lot_count) {
    return simulate_tail_fault(coarse, fault, lot_count, {.seed = 42});
}

TEST_CASE("a simulated fault leaves the rows before it unchanged" * doctest::test_suite("slow")) {
    const lot clean = simulate_tail(coarse, 1, {.seed = 42}).lots[0];
    for (std::size_t index = 1; index < names_of(tail_fault{}).size(); ++index) {
        CAPTURE(names_of(tail_fault{})[index]);
        const auto [log, faults] = simulate_fault(static_cast<tail_fault>(index), 1);
        const lot& run = log.lots[0];
        const std::size_t value_count = 4 * faults[0].row;
        CHECK(std::ranges::equal(run.inputs.values().first(value_count), clean.inputs.values().first(value_count)));
        CHECK(!(std::ranges::equal(run.inputs.values(), clean.inputs.values()) && run.times == clean.times));
    }
}

TEST_CASE("clean lots are good, raise no alarm, and are covered at each diameter" * doctest::test_suite("slow")) {
    const fault_score score = score_faults(get_sensor(), simulate_fault(tail_fault::none, 20));
    CHECK(score.good.get_percent() >= 95);
    CHECK(score.alarm_count == 0);
    for (const proportion& fifth : score.coverage) {
        CHECK(fifth.get_percent() >= 85);
    }
}

/// The sensor of bench/accuracy/sensor_faults.cpp for `seed`.
any_sensor train_benchmark_sensor(const tail_options& options, std::uint64_t seed) {
    const even_log log = resample(simulate_tail(options, 8, {.seed = derive_seed(seed, 100)}));
    return train_sensor(log, {.weight = 3, .length = 2, .speed = 1}, joint_delays{}.estimate(log));
}

TEST_CASE("clean lots with steeper cones than in training are good" * doctest::test_suite("slow")) {
    // These training lots have no steep cone, so they understate the error of the trend without the weight.
    const any_sensor sensor = train_benchmark_sensor({}, 9119);
    const faulty_tail_log lots = simulate_tail_fault({}, tail_fault::none, 30, {.seed = derive_seed(9119, 0)});
    CHECK(score_faults(sensor, lots).good.get_percent() >= 96);
}

TEST_CASE("under each fault at most 1 % of the samples are good and wrong" * doctest::test_suite("slow")) {
    for (std::size_t index = 1; index < names_of(tail_fault{}).size(); ++index) {
        const auto fault = static_cast<tail_fault>(index);
        CAPTURE(name_of(fault));
        const fault_score score = score_faults(get_sensor(), simulate_fault(fault, 4));
        CHECK(score.get_max_wrong_percent() <= 1);
        CHECK(score.alarm_count == (fault == tail_fault::pop_out ? 4 : 0));
        CHECK((fault != tail_fault::pop_out || score.max_alarm_delay_s <= 60));
        CHECK(score.estimated.get_percent() > 70);
    }
}

TEST_CASE("advice keeps lots of another furnace good, although they leave its recipe" * doctest::test_suite("slow")) {
    const process_log lots = simulate_second_tail({.period_s = 10}, 8, derive_seed(0, 100));
    const any_sensor sensor = train_on(lots);
    const cone_task task{
        .cone = make_target_cone(
            {.start_diameter = 305, .end_diameter = 40, .length = 320, .start_length = 16, .shoulder_share = 0.3}),
        .body = second_tail_model::body_controls,
        .limits = {value_range{1232, 1246}, value_range{0.65, 1.25}},
        .period_s = 10};
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
        advice_follower follower(sensor, task);
        const cone_result result = grow_cone(task, second_tail_model({.period_s = 10}, seed), follower);
        CAPTURE(seed);
        CHECK(std::sqrt(result.get_mean_square()) < 4);
        CHECK(100 * follower.advice_count > 97 * follower.sample_count);
    }
}

constexpr tail_options varying = [] {
    tail_options options = coarse;
    options.diameter_mm = 220;
    options.variation = 1;
    options.noise = 2;
    options.lift_share = 0.3;
    options.heater_dead_time_s = 400;
    return options;
}();

TEST_CASE("where lots vary, clean samples are good, and at most 1 % good and wrong" * doctest::test_suite("slow")) {
    // The lots of bench/accuracy/sensor_faults.cpp. The estimate without the weight is poor here. They include drifts
    // near the detection limit, a drift that begins in the first 20 minutes, one of -24 g/min at a thin crystal, and
    // steep tails that start in mid-run.
    for (const std::uint64_t seed : {4004U, 8008U}) {
        const any_sensor sensor = train_benchmark_sensor(varying, seed);
        using enum tail_fault;
        CAPTURE(seed);
        const faulty_tail_log clean = simulate_tail_fault(varying, none, 100, {.seed = derive_seed(seed, 0)});
        CHECK(score_faults(sensor, clean).good.get_percent() >= 95);
        for (const tail_fault fault : {stuck_balance, drifting_balance, overload, cold_start, other_size}) {
            CAPTURE(name_of(fault));
            const fault_score score =
                score_faults(sensor, simulate_tail_fault(varying, fault, 30,
                                                         {.seed = derive_seed(seed, std::to_underlying(fault))}));
            CHECK(score.get_max_wrong_percent() <= 1);
            CHECK(score.alarm_count == 0);
            CHECK(score.degraded_coverage.get_percent() >= 85);
            CHECK((fault != other_size || score.estimated.get_percent() == 100));
        }
    }
}

TEST_CASE("a sensor without a learned monitor makes the checks that need no training" * doctest::test_suite("slow")) {
    const any_sensor sensor = remove_monitor(get_sensor());
    using enum tail_fault;
    for (const tail_fault fault : {frozen_balance, stuck_balance, frozen_encoder, wrong_unit, tare, zeroed_length,
                                   pop_out, overload, cold_start, outage, clock_forward, clock_back}) {
        CAPTURE(name_of(fault));
        const fault_score score = score_faults(sensor, simulate_fault(fault, 4));
        CHECK(score.get_max_wrong_percent() <= 1);
        CHECK(score.alarm_count == (fault == pop_out ? 4 : 0));
    }
}

TEST_CASE("a tare, a zeroed length and a clock jump leave the estimates unchanged" * doctest::test_suite("slow")) {
    const std::vector<sensor_estimate> expected =
        estimate_lot(get_sensor(), simulate_fault(tail_fault::none, 1).log.lots[0]);
    using enum tail_fault;
    for (const tail_fault fault : {tare, zeroed_length, clock_forward, clock_back}) {
        CAPTURE(name_of(fault));
        const auto [log, faults] = simulate_fault(fault, 1);
        const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), log.lots[0]);
        const std::size_t row = faults[0].row;
        CHECK(estimates[row].cause ==
              (fault == tare || fault == zeroed_length ? estimate_cause::step : estimate_cause::clock_jump));
        CHECK(estimates[row + 10].status == expected[row + 10].status);
        CHECK(std::abs(estimates[row + 10].value - expected[row + 10].value) < 0.5);
    }
}

TEST_CASE("a pop-out is found when a device's spike filter hides the drop" * doctest::test_suite("slow")) {
    auto [log, faults] = simulate_fault(tail_fault::pop_out, 4);
    const auto earliest =
        static_cast<std::size_t>(std::ranges::min_element(faults, {}, &fault_record::row) - faults.begin());
    const std::size_t row = faults[earliest].row;
    log.lots[earliest].inputs(row, 3) = missing;
    const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), log.lots[earliest]);
    CHECK(estimates[row + 1].status == estimate_status::held);
    CHECK(estimates[row + 6].status == estimate_status::alarm);
    CHECK(estimates.back().status == estimate_status::alarm);
}

TEST_CASE("a pull hold has honest intervals, and is good again after 20 minutes" * doctest::test_suite("slow")) {
    const faulty_tail_log lots = simulate_fault(tail_fault::pull_hold, 6);
    for (const any_sensor& sensor : {get_sensor(), remove_monitor(get_sensor())}) {
        const fault_score score = score_faults(sensor, lots);
        CHECK(score.degraded_coverage.get_percent() >= 85);
        CHECK(score.get_max_wrong_percent() == 0);
        proportion good;
        for (std::size_t index = 0; index < lots.faults.size(); ++index) {
            const std::vector<sensor_estimate> estimates = estimate_lot(sensor, lots.log.lots[index]);
            const std::size_t row = lots.faults[index].row;
            CHECK(estimates[row + 5].cause == estimate_cause::pull_hold);
            CHECK(std::abs(estimates[row + 10].value - lots.log.lots[index].outputs[row + 10]) < 5);
            for (std::size_t i = row + 42 + 120; i < estimates.size(); ++i) { // a hold has up to 42 rows
                good.add(estimates[i].status == estimate_status::good);
            }
        }
        CHECK(good.get_percent() > 90);
    }
}

TEST_CASE("a speed that reads 0 while the length advances is no pull hold" * doctest::test_suite("slow")) {
    lot run = simulate_fault(tail_fault::none, 1).log.lots[0];
    for (std::size_t i = 800; i < run.times.size(); ++i) {
        run.inputs(i, 1) = 0;
    }
    const sensor_estimate estimate = estimate_lot(get_sensor(), run)[1200];
    CHECK(estimate.status == estimate_status::degraded);
    CHECK(estimate.channel == 1);
    CHECK(std::abs(estimate.value - run.outputs[1200]) < 3);
}

TEST_CASE("a speed that reads 0 for 5 minutes does not enter the history" * doctest::test_suite("slow")) {
    for (lot& run : simulate_fault(tail_fault::none, 3).log.lots) {
        for (std::size_t i = 800; i < 830; ++i) {
            run.inputs(i, 1) = 0;
        }
        const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), run);
        CHECK(estimates[825].cause == estimate_cause::rate_mismatch);
        CHECK(estimates[825].channel == 1);
        CHECK(estimates[1000].status == estimate_status::good);
        CHECK(std::abs(estimates[1000].value - run.outputs[1000]) < 2);
    }
}

/// Clean lots in which change(increment in g, number of faulty rows so far) replaces the increments from row 700 on.
faulty_tail_log change_increments(const std::function<double(double, double)>& change) {
    faulty_tail_log lots = simulate_fault(tail_fault::none, 4);
    for (lot& run : lots.log.lots) {
        for (std::size_t i = 700; i < run.times.size(); ++i) {
            run.inputs(i, 3) = change(run.inputs(i, 3), static_cast<double>(i - 700));
        }
    }
    return lots;
}

TEST_CASE("a drift of 2 g/min is reported once it matters" * doctest::test_suite("slow")) {
    for (const double drift_g_min : {-2.0, 2.0}) {
        const faulty_tail_log lots =
            change_increments([=](double increment, double /*count*/) { return increment + (drift_g_min / 6); });
        const fault_score score = score_faults(get_sensor(), lots);
        CHECK(score.get_max_wrong_percent() <= 1);
        CHECK(score.degraded_coverage.get_percent() >= 85);
        const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), lots.log.lots[0]);
        CHECK(estimates[800].status == estimate_status::good);
        CHECK(estimates[estimates.size() - 100].cause == estimate_cause::rate_step);
    }
}

TEST_CASE("a drift is still reported after an overload of the balance" * doctest::test_suite("slow")) {
    const faulty_tail_log lots = change_increments(
        [](double increment, double count) { return count >= 200 && count < 220 ? -999 : increment + 1; });
    CHECK(score_faults(get_sensor(), lots).get_max_wrong_percent() <= 1);
    CHECK(estimate_lot(get_sensor(), lots.log.lots[0])[1400].cause == estimate_cause::rate_step);
}

TEST_CASE("a weight that keeps falling at a thin crystal is no pop-out" * doctest::test_suite("slow")) {
    faulty_tail_log lots = simulate_fault(tail_fault::none, 6);
    for (lot& run : lots.log.lots) {
        for (std::size_t i = 0; i < run.times.size(); ++i) {
            run.inputs(i, 3) -= run.outputs[i] < 45 ? 5 : 0;
        }
    }
    CHECK(score_faults(get_sensor(), lots).alarm_count == 0);
}

/// A tail whose cone angle is linear in the delayed temperature and in the speed, so that the diameter is predictable
/// without the weight. The thermometer has another offset in each lot, and the weight has no meniscus.
faulty_tail_log simulate_linear_tail(std::size_t lot_count, std::uint64_t seed) {
    random_engine random(seed);
    faulty_tail_log lots = simulate_fault(tail_fault::none, lot_count);
    for (lot& run : lots.log.lots) {
        run = {.name = run.name};
        const double offset_k = random.uniform(-1, 1);
        const double heat_rate = random.uniform(0.005, 0.008);
        const double speed_rate = random.uniform(2e-4, 3e-4);
        std::vector<double> heats(69);
        double heat_trim = 0;
        double speed_trim = 0;
        double length = 0;
        for (double diameter = 250; diameter > 25;) {
            const std::size_t i = run.times.size();
            const double ramp = std::max(static_cast<double>(i) - 100, 0.0);
            if (ramp > 0 && i % 90 == 0) {
                heat_trim = 0.25 * random.normal();
                speed_trim = 0.02 * random.normal();
            }
            heats.push_back((heat_rate * ramp) + heat_trim);
            const double speed = 0.7 + (speed_rate * ramp) + speed_trim;
            length += speed / 6;
            diameter -= ((0.2 * heats[i]) + (2 * (speed - 0.7))) * speed / 6;
            run.times.push_back(10 * static_cast<double>(i));
            run.inputs.append_row(std::array{1420 + offset_k + heats.back() + (0.05 * random.normal()),
                                             speed + (0.002 * random.normal()), length,
                                             (1.83e-3 * diameter * diameter * speed / 6) + (0.2 * random.normal())});
            run.outputs.push_back(diameter);
        }
    }
    return lots;
}

TEST_CASE("a gain drift of 10 % an hour is found in spite of thermometer offsets" * doctest::test_suite("slow")) {
    const any_sensor sensor = train_on(simulate_linear_tail(6, 44).log);
    faulty_tail_log lots = simulate_linear_tail(10, 45);
    CHECK(score_faults(sensor, lots).good.get_percent() >= 95);
    double sign = 1;
    for (lot& run : lots.log.lots) {
        sign = -sign;
        for (std::size_t i = 400; i < run.times.size(); ++i) {
            run.inputs(i, 3) *= 1 + (sign * 0.1 * (run.times[i] - run.times[400]) / 3600);
        }
    }
    CHECK(score_faults(sensor, lots).get_max_wrong_percent() <= 1);
}

TEST_CASE("a balance frozen with noise is replaced by the trend, without allocation" * doctest::test_suite("slow")) {
    random_engine random(5);
    double noise_g = 0;
    const faulty_tail_log lots = change_increments([&](double /*increment*/, double /*count*/) {
        const double previous_g = std::exchange(noise_g, 0.5 * random.normal());
        return noise_g - previous_g;
    });
    CHECK(score_faults(get_sensor(), lots).get_max_wrong_percent() <= 0.2);
    const lot& run = lots.log.lots[0];
    sensor_stepper stepper(get_sensor());
    const std::size_t allocation_count = allocations();
    sensor_estimate estimate;
    for (std::size_t i = 0; i <= 740; ++i) {
        estimate = stepper.step(run.inputs.row(i));
    }
    CHECK(allocations() == allocation_count);
    CHECK(estimate.status == estimate_status::degraded);
    CHECK(std::abs(estimate.value - run.outputs[740]) < 4);
    CHECK(estimate.high - estimate.low < 12);
}

TEST_CASE("a gain that drifts without a step is found" * doctest::test_suite("slow")) {
    const faulty_tail_log lots =
        change_increments([](double increment, double count) { return increment * (1 + (count / 1000)); });
    for (const lot& run : lots.log.lots) {
        const sensor_estimate estimate = estimate_lot(get_sensor(), run)[1100];
        CHECK(estimate.status != estimate_status::good);
    }
}

TEST_CASE("the intervals cover while the balance is frozen, and are never negative" * doctest::test_suite("slow")) {
    const faulty_tail_log lots = simulate_fault(tail_fault::frozen_balance, 10);
    CHECK(score_faults(get_sensor(), lots).degraded_coverage.get_percent() >= 85);
    for (const lot& run : lots.log.lots) {
        CHECK(std::ranges::none_of(estimate_lot(get_sensor(), run),
                                   [](const sensor_estimate& estimate) { return estimate.low < 0; }));
    }
}

TEST_CASE("degraded intervals cover for another crystal size and a stuck balance" * doctest::test_suite("slow")) {
    for (const tail_fault fault : {tail_fault::other_size, tail_fault::stuck_balance}) {
        CAPTURE(name_of(fault));
        CHECK(score_faults(get_sensor(), simulate_fault(fault, 10)).degraded_coverage.get_percent() >= 90);
    }
}

TEST_CASE("a saved monitor finds the same drift" * doctest::test_suite("slow")) {
    const state saved = get_sensor().record().save();
    const any_sensor loaded(sensor_record::load(state_reader(saved)), get_sensor().features(), get_sensor().model());
    const lot run = change_increments([](double increment, double /*count*/) { return increment + 2; }).log.lots[0];
    const sensor_estimate expected = estimate_lot(get_sensor(), run)[900];
    CHECK(expected.cause == estimate_cause::rate_step);
    CHECK(estimate_lot(loaded, run)[900].high == expected.high);
}

TEST_CASE("the next lot is recognised, without allocation" * doctest::test_suite("slow")) {
    const process_log log = simulate_tail(coarse, 2, {.seed = 43});
    const double expected = estimate_lot(get_sensor(), log.lots[1]).back().value;
    sensor_stepper stepper(get_sensor());
    const std::size_t allocation_count = allocations();
    std::size_t start_count = 0;
    sensor_estimate estimate;
    for (const lot& run : log.lots) {
        for (std::size_t i = 0; i < run.times.size(); ++i) {
            estimate = stepper.step(run.inputs.row(i));
            start_count += estimate.starts_lot ? 1 : 0;
        }
    }
    CHECK(allocations() == allocation_count);
    CHECK(start_count == 1);
    CHECK(estimate.value == doctest::Approx(expected));
}

TEST_CASE("a tare and a zeroed length in training change neither error nor monitor" * doctest::test_suite("slow")) {
    process_log log = simulate_tail(coarse, 8, {.seed = 41});
    log.lots[2] = simulate_tail_fault(coarse, tail_fault::tare, 3, {.seed = 41}).log.lots[2];
    log.lots[5] = simulate_tail_fault(coarse, tail_fault::zeroed_length, 6, {.seed = 41}).log.lots[5];
    const std::vector<std::string> notes = resample(log).notes;
    REQUIRE(notes.size() == 2);
    CHECK(notes[0].contains("length steps by"));
    CHECK(notes[1].contains("Lot lot_3, row"));
    const any_sensor sensor = train_on(log);
    CHECK(sensor.summary().details["held_out_rmse"] < 1.05 * get_sensor().summary().details["held_out_rmse"]);
    CHECK(score_faults(sensor, simulate_fault(tail_fault::tare, 4)).get_max_wrong_percent() == 0);
}

} // namespace boule::test::tail_faults_tests
