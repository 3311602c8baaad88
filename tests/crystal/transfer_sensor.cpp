#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/transfer_sensor.hpp>
#include <boule/io/sensor_file.hpp>
#include <boule/sensing/delays/joint.hpp>

#include <doctest/doctest.h>
#include <support/allocations.hpp>
#include <support/second_tail_model.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

namespace boule::test::transfer_sensor_tests {

constexpr growth_roles roles{.weight = 3, .length = 2, .speed = 1};
constexpr tail_options coarse{.period_s = 20};

sensor_data make_data(const process_log& log) { return {resample(log), roles, {}, "source"}; }

sensor_training_set make_one_lot_set() {
    return {.target = make_data(simulate_tail(coarse, 1, {.seed = 3})), .recipe = {.rows = 400}};
}

struct sensor_score {
    double rmse = 0;
    double coverage = 0; ///< Of the 90 % intervals.
    double good_share = 0;
};

sensor_score score_on_new_lots(const any_sensor& sensor,
                               const process_log& new_lots = simulate_tail(coarse, 4, {.seed = 50})) {
    error_sum errors;
    double covered_count = 0;
    double good_count = 0;
    double row_count = 0;
    for (const lot& run : new_lots.lots) {
        const std::vector<sensor_estimate> estimates = estimate_lot(sensor, run);
        for (std::size_t i = sensor.warm_up(); i < estimates.size(); ++i, ++row_count) {
            errors.add(estimates[i].value - run.outputs[i], 1);
            covered_count += estimates[i].low <= run.outputs[i] && run.outputs[i] <= estimates[i].high ? 1 : 0;
            good_count += estimates[i].status == estimate_status::good ? 1 : 0;
        }
    }
    return {errors.rmse(), covered_count / row_count, good_count / row_count};
}

TEST_CASE("the diameter observer recovers a planted meniscus") {
    process_log log{.channels = {{.name = "speed"}, {.name = "weight", .kind = channel_kind::increment}}, .lots = {{}}};
    constexpr double meniscus_length = 8; // of crystal with the meniscus's mass, in mm
    double previous_area = 0;
    for (std::size_t k = 0; k < 300; ++k) {
        const double speed = 0.5 + (0.2 * std::sin(static_cast<double>(k) / 9));
        const double diameter = 200 - (0.6 * std::max(static_cast<double>(k) - 40, 0.0));
        const double area = std::numbers::pi * diameter * diameter / 4;
        log.lots[0].inputs.append_row(
            std::array{speed, (area * speed) + (k > 0 ? meniscus_length * (area - previous_area) : 0)});
        log.lots[0].outputs.push_back(diameter);
        previous_area = area;
    }
    const even_log even = resample(log);
    const diameter_observer observer =
        fit_diameter_observer(even, mass_balance_features::of(even, {.weight = 1, .speed = 0}, 4));
    CHECK(observer.column_mass == doctest::Approx(meniscus_length / 0.5).epsilon(0.05));
    CHECK(observer.relative_error < 0.002);
}

TEST_CASE("a slow plant in a short log is learned to its noise" * doctest::test_suite("slow")) {
    random_engine random(5);
    const auto make_lot = [&] {
        lot run;
        double input = random.uniform(0, 6);
        double level = input;
        for (std::size_t k = 0; k < 1100; ++k) {
            input = k % 40 == 39 ? random.uniform(0, 6) : input;
            level += (input - level) / 90;
            run.inputs.append_row(std::array{input});
            run.outputs.push_back(level + (0.1 * random.normal()));
        }
        return run;
    };
    const even_log log = resample({.channels = {{.name = "power"}}, .lots = {make_lot()}});
    const any_sensor sensor = train_sensor(log, {}, joint_delays{}.estimate(log), {.folds = 0});
    const lot unseen = make_lot();
    const std::vector<sensor_estimate> estimates = estimate_lot(sensor, unseen);
    error_sum errors;
    for (std::size_t k = sensor.warm_up(); k < estimates.size(); ++k) {
        errors.add(estimates[k].value - unseen.outputs[k], 1);
    }
    CHECK(errors.rmse() < 0.13);
}

TEST_CASE("one lot gives a true error, and a source lowers it" * doctest::test_suite("slow")) {
    sensor_training_set data = make_one_lot_set();
    const any_sensor alone = transfer_sensor(data);
    const sensor_score baseline = score_on_new_lots(alone);
    CHECK(baseline.rmse < 2.3);
    CHECK(baseline.rmse < 2 * alone.summary().details["held_out_rmse"]);
    CHECK(baseline.coverage > 0.85);

    for (const double temperature_factor : {1.8, 0.03}) { // a unit conversion, and an arbitrary scale
        CAPTURE(temperature_factor);
        process_log source = simulate_tail({.period_s = temperature_factor > 1 ? 20.0 : 10.0}, 5, {.seed = 4});
        for (lot& run : source.lots) {
            for (std::size_t i = 0; i < run.outputs.size(); ++i) {
                run.inputs(i, 0) = (temperature_factor * run.inputs(i, 0)) + 32;
                run.inputs(i, 3) /= 1000;
            }
        }
        data.sources = {make_data(source)};
        const any_sensor sensor = transfer_sensor(data);
        const sensor_score score = score_on_new_lots(sensor);
        CHECK(score.rmse < 0.8 * baseline.rmse);
        CHECK(score.rmse < 2 * sensor.summary().details["held_out_rmse"]);
        CHECK(score.coverage > 0.85);

        const registry kinds = sensor_kinds();
        sensor_stepper stepper(from_state<any_sensor>(state_reader(to_state(sensor), &kinds)));
        const lot run = simulate_tail(coarse, 1).lots[0];
        const std::size_t allocation_count = allocations();
        double value = 0;
        for (std::size_t i = 0; i < 300; ++i) {
            value = stepper.step(run.inputs.row(i)).value;
        }
        CHECK(allocations() == allocation_count);
        CHECK(value == estimate_lot(sensor, run)[299].value);
    }
}

TEST_CASE("the allowance from one lot is near the error on new lots" * doctest::test_suite("slow")) {
    const auto check_allowance = [](const auto& simulate) {
        const process_log new_lots = simulate(6, 70);
        double ratio_product = 1;
        for (const unsigned seed : {71U, 72U, 73U, 74U}) {
            const any_sensor sensor = train_sensor(resample(simulate(1, seed)), roles, {}, {.rows = 400, .folds = 0});
            CHECK(join(sensor.summary().notes).contains("an allowance, not a measurement"));
            ratio_product *= sensor.summary().details["held_out_rmse"] / score_on_new_lots(sensor, new_lots).rmse;
        }
        const double mean_ratio = std::pow(ratio_product, 0.25);
        CHECK(mean_ratio > 0.55); // the second model gives 0.64 at this period
        CHECK(mean_ratio < 1.6);
    };
    check_allowance(
        [](std::size_t count, unsigned seed) { return simulate_second_tail({.period_s = 20}, count, seed); });
    check_allowance([](std::size_t count, unsigned seed) {
        return simulate_tail({.period_s = 20, .variation = 1}, count, {.seed = seed});
    });
}

TEST_CASE("from one lot, clean lots are good and covered" * doctest::test_suite("slow")) {
    const process_log new_lots = simulate_second_tail({.period_s = 20}, 6, 80);
    sensor_score mean;
    for (const unsigned seed : {81U, 82U, 83U}) {
        const even_log log = resample(simulate_second_tail({.period_s = 20}, 1, seed));
        const any_sensor sensor = train_sensor(log, roles, {}, {.rows = 400});
        const registry kinds = sensor_kinds();
        const sensor_score score =
            score_on_new_lots(from_state<any_sensor>(state_reader(to_state(sensor), &kinds)), new_lots);
        CHECK(score.good_share == score_on_new_lots(sensor, new_lots).good_share);
        mean.good_share += score.good_share / 3;
        mean.coverage += score.coverage / 3;
    }
    CHECK(mean.good_share > 0.85);
    CHECK(mean.coverage > 0.85);
}

TEST_CASE("a source of the same furnace is pooled, whatever the one lot states" * doctest::test_suite("slow")) {
    const process_log new_lots = simulate_second_tail({.period_s = 20}, 6, 80);
    sensor_training_set data{.target = make_data(simulate_second_tail({.period_s = 20}, 1, 72)),
                             .recipe = {.rows = 600}};
    const any_sensor alone = transfer_sensor(data);
    const double baseline = score_on_new_lots(alone, new_lots).rmse;
    REQUIRE(alone.summary().details["held_out_rmse"] < 0.6 * baseline); // this lot's blocks flatter it
    data.sources = {make_data(simulate_second_tail({.period_s = 20}, 6, 84))};
    const any_sensor sensor = transfer_sensor(data);
    CHECK(sensor.summary().details["pooled_source_lots"] == 6);
    CHECK(score_on_new_lots(sensor, new_lots).rmse < 0.6 * baseline);
}

TEST_CASE("an unrelated source, or the target itself, changes no estimate" * doctest::test_suite("slow")) {
    sensor_training_set data = make_one_lot_set();
    const double expected = score_on_new_lots(transfer_sensor(data)).rmse;
    process_log unrelated = simulate_tail(coarse, 3, {.seed = 4});
    random_engine random(1);
    for (lot& run : unrelated.lots) {
        double level = 150;
        for (double& output : run.outputs) {
            output = level += 2 * random.normal();
        }
    }
    data.sources = {make_data(unrelated), data.target};
    CHECK(score_on_new_lots(transfer_sensor(data)).rmse == expected);

    data.recipe.method = sensor_method::svr;
    CHECK_THROWS_WITH(static_cast<void>(transfer_sensor(data)), doctest::Contains("with a source it must be auto"));
}

TEST_CASE("lots that are added to a saved training set lower the error" * doctest::test_suite("slow")) {
    const sensor_training_set first = make_one_lot_set();
    sensor_training_set data = sensor_training_set::load(state_reader(first.save()));
    CHECK_THROWS_WITH(data.add_lots(simulate_tail(coarse, 1, {.seed = 3})), doctest::Contains("no added lot is new"));
    data.add_lots(simulate_tail(coarse, 3, {.seed = 4}));
    CHECK(data.target.log.count_measured_lots() == 4);
    CHECK(score_on_new_lots(transfer_sensor(data)).rmse < 0.7 * score_on_new_lots(transfer_sensor(first)).rmse);
    CHECK(sensor_data::load(state_reader(data.target.save(1))).log.stretches.at(0).lot == 3);
}

} // namespace boule::test::transfer_sensor_tests
