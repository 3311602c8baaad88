#include <boule/core/random.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/fit_sensor.hpp>
#include <boule/sensing/stepper.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace boule::test::integrity_tests {

/// A user's map, which declares nothing to the monitor: both thermometers, and the smoothed flow.
struct mixer_features {
    static std::size_t inputs() { return 3; }
    static std::size_t outputs() { return 3; }
    static std::size_t state_size() { return 3; }
    static std::size_t warm_up() { return 5; }
    static std::size_t memory() { return 40; }
    static void advance(std::span<const double> sample, std::span<double> kept) {
        kept[0] = sample[0];
        kept[1] = sample[1];
        kept[2] = kept[2] == 0 ? sample[2] : std::lerp(kept[2], sample[2], 0.1);
    }
    static void read(std::span<const double> kept, std::span<double> out) { std::ranges::copy(kept, out.begin()); }
};

/// Two thermometers read one temperature, and the output is that less the smoothed flow.
process_log make_mixer_log(std::size_t lot_count, std::uint64_t seed) {
    random_engine random(seed);
    process_log log{.channels = {{.name = "inlet"}, {.name = "outlet"}, {.name = "flow"}}, .output = {.name = "y"}};
    for (std::size_t index = 0; index < lot_count; ++index) {
        lot& run = log.lots.emplace_back(lot{.name = concat("lot", index + 1)});
        const double phase = random.uniform(0, 6);
        double smoothed_flow = 20;
        for (int i = 0; i < 500; ++i) {
            const double temperature = 80 + (10 * std::sin(phase + (i / 30.0)));
            const double flow = 20 + (4 * std::sin(i / 11.0)) + (0.1 * random.normal());
            smoothed_flow = std::lerp(smoothed_flow, flow, 0.1);
            run.times.push_back(2.0 * i);
            run.inputs.append_row(
                std::array{temperature + (0.1 * random.normal()), temperature + (0.1 * random.normal()), flow});
            run.outputs.push_back(temperature - smoothed_flow);
        }
    }
    return log;
}

using mixer_sensor = soft_sensor<ridge_model, mixer_features>;

mixer_sensor fit_mixer(const process_log& log) { return fit_sensor(resample(log), mixer_features{}, ridge{}); }

const mixer_sensor& get_sensor() {
    static const mixer_sensor sensor = fit_mixer(make_mixer_log(6, 1));
    return sensor;
}

lot make_test_lot() { return make_mixer_log(1, 2).lots[0]; }

double get_max_good_error(const lot& run, const std::vector<sensor_estimate>& estimates) {
    double max_error = 0;
    for (std::size_t i = 0; i < estimates.size(); ++i) {
        if (estimates[i].status == estimate_status::good) {
            max_error = std::max(max_error, std::abs(estimates[i].value - run.outputs[i]));
        }
    }
    return max_error;
}

TEST_CASE("a fault code never enters the history") {
    const std::vector<sensor_estimate> expected = estimate_lot(get_sensor(), make_test_lot());
    CHECK(std::ranges::count(expected, estimate_status::good, &sensor_estimate::status) > 470);
    for (const double code : {9.9e37, -999.0, 0.0, infinity, -infinity}) {
        lot run = make_test_lot();
        run.inputs(200, 2) = code;
        const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), run);
        CHECK(estimates[200].cause == estimate_cause::invalid_reading);
        CHECK(estimates[200].channel == 2);
        CHECK(estimates[201].status == estimate_status::good);
        CHECK(std::abs(estimates[201].value - expected[201].value) < 0.1);
    }
}

TEST_CASE("a frozen channel is replaced by the others, and is used again when it recovers") {
    lot run = make_test_lot();
    for (std::size_t i = 200; i < 300; ++i) {
        run.inputs(i, 1) = run.inputs(199, 1);
    }
    const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), run);
    CHECK(estimates[280].status == estimate_status::degraded);
    CHECK(estimates[280].cause == estimate_cause::frozen);
    CHECK(estimates[280].channel == 1);
    CHECK(std::abs(estimates[280].value - run.outputs[280]) < 0.4);
    CHECK(estimates[280].high - estimates[280].low > estimates[190].high - estimates[190].low);
    CHECK(estimates[400].status == estimate_status::good);
    CHECK(get_max_good_error(run, estimates) < 1);
}

TEST_CASE("a level that changed while it was bridged is not good until the features have recovered") {
    lot run = make_test_lot();
    for (std::size_t i = 200; i < 220; ++i) {
        run.inputs(i, 2) = missing;
    }
    const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), run);
    CHECK(estimates[222].cause == estimate_cause::recovering);
    CHECK(estimates[270].status == estimate_status::good);
}

/// A lot whose flow is a set point. It takes each of `flows` for 40 samples.
lot make_set_point_lot(std::span<const double> flows, std::uint64_t seed) {
    lot run = make_mixer_log(1, seed).lots[0];
    double smoothed_flow = flows[0];
    for (std::size_t i = 0; i < run.times.size(); ++i) {
        const double flow = flows[(i / 40) % flows.size()];
        smoothed_flow = std::lerp(smoothed_flow, flow, 0.1);
        run.inputs(i, 2) = flow + (i % 2 == 0 ? 0.01 : -0.01);
        run.outputs[i] = ((run.inputs(i, 0) + run.inputs(i, 1)) / 2) - smoothed_flow;
    }
    return run;
}

TEST_CASE("a set point that steps a little beyond its few training levels stays good") {
    process_log log = make_mixer_log(4, 1);
    for (std::size_t index = 0; index < log.lots.size(); ++index) {
        log.lots[index] = make_set_point_lot(std::array{20.0, 16.0, 24.0, 18.0}, index);
    }
    const mixer_sensor sensor = fit_mixer(log);
    const lot run = make_set_point_lot(std::array{20.0, 24.0, 15.0, 18.0}, 9);
    const std::vector<sensor_estimate> estimates = estimate_lot(sensor, run);
    CHECK(std::ranges::all_of(std::span(estimates).subspan(60), [](const sensor_estimate& estimate) {
        return estimate.status == estimate_status::good;
    }));
    CHECK(get_max_good_error(run, estimates) < 0.3);
    CHECK(estimate_lot(sensor, make_set_point_lot(std::array{20.0, 24.0, 9.0}, 9))[100].status !=
          estimate_status::good);
}

TEST_CASE("a real jump that was rejected at first is not good until the features have caught up") {
    const lot run = make_set_point_lot(std::array{16.0, 24.0}, 9);
    const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), run);
    CHECK(estimates[120].cause == estimate_cause::invalid_reading);
    CHECK(estimates[122].status == estimate_status::degraded);
    CHECK(estimates[122].low < run.outputs[122]);
    CHECK(run.outputs[122] < estimates[122].high);
    CHECK(estimates[150].status == estimate_status::good);
}

TEST_CASE("a feature outside its range matters by the estimate's learned slope") {
    detail::integrity_model model = get_sensor().record().integrity.value_or(detail::integrity_model{});
    REQUIRE(model.features.size() == 3);
    CHECK(model.features[2].slope == doctest::Approx(1).epsilon(0.02));
    const std::array features{80.0, 80.0, 40.0};
    const sensor_estimate fault = detail::check_features(model, features, 40).value_or(sensor_estimate{});
    CHECK(fault.cause == estimate_cause::feature_range);
    CHECK(fault.channel == 2);
    model.features[2].slope = 0;
    CHECK(!detail::check_features(model, features, 40));
}

TEST_CASE("a drift within the range is found from a redundant channel, and the interval holds") {
    lot run = make_test_lot();
    for (std::size_t i = 100; i < 500; ++i) {
        run.inputs(i, 0) -= std::min(0.02 * static_cast<double>(i - 100), 2.0);
    }
    const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), run);
    CHECK(get_max_good_error(run, estimates) < 0.7);
    CHECK(std::ranges::count(estimates, estimate_cause::inconsistent, &sensor_estimate::cause) > 200);
    std::size_t covered_count = 0;
    for (std::size_t i = 200; i < 500; ++i) {
        covered_count += estimates[i].low <= run.outputs[i] && run.outputs[i] <= estimates[i].high ? 1 : 0;
    }
    CHECK(covered_count > 270);
}

TEST_CASE("two failed channels leave no estimate, and one that never reads is replaced") {
    lot run = make_test_lot();
    for (std::size_t i = 0; i < 500; ++i) {
        run.inputs(i, 0) = missing;
        run.inputs(i, 1) = i < 300 ? run.inputs(i, 1) : 9999;
    }
    const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), run);
    CHECK(estimates[200].status == estimate_status::degraded);
    CHECK(std::abs(estimates[200].value - run.outputs[200]) < 0.4);
    CHECK(estimates[400].status == estimate_status::blind);
    CHECK(std::isnan(estimates[400].value));
}

TEST_CASE("a clock that goes back is corrected") {
    const lot run = make_test_lot();
    const double expected = estimate_lot(get_sensor(), run).back().value;
    for (const double jump : {-3600.0, -2.001}) {
        sensor_stepper stepper(get_sensor());
        sensor_estimate estimate;
        for (std::size_t i = 0; i < 500; ++i) {
            estimate = stepper.step(run.times[i] + (i >= 300 ? jump : 0), run.inputs.row(i));
            CHECK((estimate.cause == estimate_cause::clock_jump) == (i == 300 && jump == -3600));
        }
        CHECK(estimate.value == doctest::Approx(expected));
    }
}

TEST_CASE("batch estimates equal live ones when the clock goes back") {
    lot run = make_test_lot();
    std::for_each(run.times.begin() + 300, run.times.end(), [](double& time) { time -= 400; });
    const std::vector<sensor_estimate> estimates = estimate_lot(get_sensor(), run);
    CHECK(estimates[300].cause == estimate_cause::clock_jump);
    sensor_stepper stepper(get_sensor());
    for (std::size_t i = 0; i < estimates.size(); ++i) {
        const sensor_estimate live = stepper.step(run.times[i], run.inputs.row(i));
        CHECK((live.status == estimates[i].status && (i < 5 || live.high == estimates[i].high)));
    }
}

TEST_CASE("the Student-t quantile matches tables, and lot offsets leave one degree of freedom for each lot") {
    CHECK(detail::get_t_quantile(2.576, 6) == doctest::Approx(3.707).epsilon(0.01));
    CHECK(detail::get_t_quantile(1.645, 3) == doctest::Approx(2.353).epsilon(0.02));
    CHECK(detail::get_t_quantile(1.645, infinity) == doctest::Approx(1.645).epsilon(0.001));
    const std::vector groups{0, 0, 1, 1, 2, 2};
    CHECK(detail::group_offsets::measure(std::vector{1.0, 1.0, -2.0, -2.0, 3.0, 3.0}, groups).degrees_of_freedom == 3);
    CHECK(detail::group_offsets::measure(std::vector{1.0, -1.0, 2.0, -2.0, 3.0, -3.0}, groups).share == 0);
}

TEST_CASE("an offset of a fallback from the start of a lot is no inconsistency, and corrects that fallback") {
    // The outlet's thermometer has another zero in each lot, so the estimate without the inlet errs by that offset.
    const auto shift_outlet = [](lot& run, double offset) {
        for (std::size_t i = 0; i < run.times.size(); ++i) {
            run.inputs(i, 1) += offset;
        }
    };
    process_log log = make_mixer_log(6, 1);
    for (std::size_t index = 0; index < log.lots.size(); ++index) {
        shift_outlet(log.lots[index], 0.2 * (static_cast<double>(index) - 2.5));
    }
    lot run = make_test_lot();
    shift_outlet(run, 1.8);
    for (std::size_t i = 300; i < 500; ++i) {
        run.inputs(i, 0) = missing;
    }
    const std::vector<sensor_estimate> estimates = estimate_lot(fit_mixer(log), run);
    CHECK(std::count_if(estimates.begin() + 30, estimates.begin() + 300, [](const sensor_estimate& estimate) {
              return estimate.cause == estimate_cause::inconsistent;
          }) == 0);
    CHECK(estimates[450].status == estimate_status::degraded);
    CHECK(std::abs(estimates[450].value - run.outputs[450]) < 0.9);
}

TEST_CASE("a fault code in training is named, and changes neither the error nor the monitor") {
    process_log log = make_mixer_log(6, 1);
    log.lots[3].inputs(150, 2) = 9.9e37;
    log.lots[4].outputs[20] = -999;
    log.lots[4].lines.assign(500, 77);
    const std::vector<std::string> notes = resample(log).notes;
    REQUIRE(notes.size() == 2);
    CHECK(notes[0].starts_with("Lot lot4, row 151: flow is 9.9e+37"));
    CHECK(notes[1].starts_with("Lot lot5, line 77: y is -999"));
    const mixer_sensor sensor = fit_mixer(log);
    CHECK(sensor.summary().details["held_out_rmse"] / get_sensor().summary().details["held_out_rmse"] ==
          doctest::Approx(1).epsilon(0.03));
    CHECK(sensor.ranges()[2].high == doctest::Approx(get_sensor().ranges()[2].high).epsilon(0.01));
}

TEST_CASE("steps of a total are removed from training lots, and pulses of the process are kept") {
    process_log log{.channels = {{.name = "weight", .kind = channel_kind::total}, {.name = "dose"}},
                    .lots = {{.name = "a"}}};
    for (int i = 0; i < 1000; ++i) {
        const double weight = i == 300 ? 0 : 3.0 * (i < 600 ? i : i - 600);
        log.lots[0].inputs.append_row(std::array{weight, (i % 100 == 50 ? 40 : 0) + std::sin(i)});
    }
    std::vector<std::string> notes;
    const lot repaired = remove_faults(log, 1, notes).lots[0];
    CHECK(notes.size() == 2);
    CHECK(std::isnan(repaired.inputs(300, 0)));
    CHECK(repaired.inputs(999, 0) == doctest::Approx(2997));
    CHECK(repaired.inputs(150, 1) > 39);
}

TEST_CASE("a sensor that does not beat the mean is never good") {
    process_log log = make_mixer_log(6, 1);
    random_engine random(3);
    for (lot& run : log.lots) {
        std::ranges::generate(run.outputs, [&] { return random.normal(); });
    }
    const std::vector<sensor_estimate> estimates = estimate_lot(fit_mixer(log), make_test_lot());
    CHECK(std::ranges::count(estimates, estimate_status::good, &sensor_estimate::status) == 0);
    CHECK(estimates.back().cause == estimate_cause::no_skill);
}

TEST_CASE("intervals are narrow where the error is small, and cover in each range") {
    const auto add_noise = [](process_log log) {
        random_engine random(log.lots.size());
        for (lot& run : log.lots) {
            std::ranges::for_each(run.outputs, [&](double& y) { y += 0.03 * (y - 42) * random.normal(); });
        }
        return log;
    };
    const mixer_sensor sensor = fit_mixer(add_noise(make_mixer_log(6, 1)));
    std::array<double, 2> counts{};
    std::array<double, 2> covered_counts{};
    std::array<double, 2> width_sums{};
    for (const lot& run : add_noise(make_mixer_log(8, 5)).lots) {
        const std::vector<sensor_estimate> estimates = estimate_lot(sensor, run);
        for (std::size_t i = 50; i < 500; ++i) {
            if (std::abs(estimates[i].value - 60) > 7) {
                const std::size_t end = estimates[i].value > 60 ? 1 : 0;
                ++counts[end];
                covered_counts[end] +=
                    estimates[i].low <= run.outputs[i] && run.outputs[i] <= estimates[i].high ? 1 : 0;
                width_sums[end] += estimates[i].high - estimates[i].low;
            }
        }
    }
    CHECK(covered_counts[0] / counts[0] > 0.87);
    CHECK(covered_counts[1] / counts[1] > 0.87);
    CHECK(width_sums[1] / counts[1] > 2 * width_sums[0] / counts[0]);
}

TEST_CASE("the minimum half-width ignores a minimum inside the range") {
    detail::error_profile profile = get_sensor().record().integrity->errors;
    profile.error_scale = {.knots = {0, 1, 2}, .values = {3, 1, 2}};
    CHECK(profile.get_min_half_width(0.9) == doctest::Approx(2 * profile.get_half_width(1, 0.9)));
}

} // namespace boule::test::integrity_tests
