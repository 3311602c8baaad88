#include <boule/calibration/calibrated.hpp>
#include <boule/core/random.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::calibration_tests {

/// A fin of length row[0] at the temperature row[1]: its tip's temperature and its heat flow. It has no derivatives, a
/// parameter that does nothing, and no solution beyond a length of 5.
struct fin_simulator {
    [[nodiscard]] static std::vector<uncertain_parameter> get_parameters() {
        return {{"cooling", 0.4, true, 1}, {"length", 0.1}, {"colour", 0.3, true, 2}};
    }
    [[nodiscard]] static std::vector<simulator_output> get_outputs() { return {{"tip"}, {"heat", true}}; }

    [[nodiscard]] static simulation simulate(std::span<const double> row, std::span<const double> offsets) {
        const double rate = std::exp(offsets[0] / 2);
        const double length = rate * (row[0] + offsets[1]);
        return row[0] <= 5 ? simulation{{row[1] / std::cosh(length), row[1] * rate * std::tanh(length)}}
                           : simulation{.problem = "too long"};
    }

    [[nodiscard]] static std::string kind() { return "fin"; }
    [[nodiscard]] static state save() { return {}; }
    [[nodiscard]] static fin_simulator load(const state_reader& /*in*/) { return {}; }
};

static_assert(Regressor<calibrated<fin_simulator>> && IntervalModel<calibrated_model> && Saveable<calibrated_model>);

struct fin_runs {
    dataset rows;
    matrix measured;
};

/// The true fin cools 1.5 times as fast, is 0.08 longer, and radiates, which the simulator knows nothing of.
fin_runs measure_fin(std::size_t count, std::uint64_t seed, double radiation = 0.3) {
    random_engine random(seed);
    fin_runs runs;
    for (std::size_t i = 0; i < count; ++i) {
        const std::vector row{0.3 + (2 * random.uniform()), 50 + (100 * random.uniform())};
        std::vector outputs = fin_simulator::simulate(
                                  row, std::vector{std::log(1.5 + (radiation * std::pow(row[1] / 100, 3))), 0.08, 0.0})
                                  .outputs;
        outputs[0] += 0.3 * random.normal();
        outputs[1] *= 1 + (0.01 * random.normal());
        runs.rows.inputs.append_row(row);
        runs.rows.outputs.push_back(outputs[0]);
        runs.measured.append_row(outputs);
    }
    return runs;
}

TEST_CASE("calibration: it finds the parameters, and says which the runs cannot determine") {
    const fin_runs runs = measure_fin(12, 1, 0);
    const calibration_result result = calibrate(fin_simulator(), runs.rows, runs.measured, {.folds = 3});
    const std::vector<parameter_estimate> estimates = result.calibration->get_parameter_estimates();
    CHECK((estimates[0].is_determined && estimates[0].get_value(-3) < 1.5 && estimates[0].get_value(3) > 1.5));
    CHECK((estimates[1].is_determined && std::abs(estimates[1].get_value() - 0.08) < 3 * estimates[1].deviation));
    CHECK(estimates[0].deviation < 0.1);
    CHECK((!estimates[2].is_determined && estimates[2].get_value() == 2 && estimates[2].deviation >= 0.299));
    CHECK(result.calibration->get_summary().stop == stop_reason::converged);
    CHECK(result.suspects.empty());
}

TEST_CASE("calibration: its stated error is that of new runs, and its intervals cover" * doctest::test_suite("slow")) {
    for (const std::size_t run_count : {8U, 30U}) {
        CAPTURE(run_count);
        error_sum stated;
        error_sum fresh;
        error_sum uncalibrated;
        double covered_count = 0;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            const fin_runs runs = measure_fin(run_count, seed);
            const calibration_result result = calibrate(fin_simulator(), runs.rows, runs.measured, {.folds = 10});
            CHECK(result.suspects.empty());
            stated += error_sum::of(runs.rows.outputs, result.held_out.column(0));
            uncalibrated += error_sum::of(runs.rows.outputs, result.uncalibrated.column(0));
            const fin_runs later = measure_fin(50, 100 + seed);
            for (std::size_t i = 0; const prediction_interval& interval :
                                    calibrated_model(result.calibration, 0).predict_interval(later.rows.inputs)) {
                const double truth = later.rows.outputs[i++];
                fresh.add(interval.value - truth);
                covered_count += interval.low <= truth && truth <= interval.high ? 1 : 0;
            }
        }
        CHECK(stated.rmse() / fresh.rmse() == doctest::Approx(1).epsilon(0.3).scale(0));
        CHECK(covered_count / fresh.weight == doctest::Approx(0.91).epsilon(0.06).scale(0));
        CHECK(fresh.rmse() < 0.2 * uncalibrated.rmse());
    }
}

TEST_CASE("calibration: a gross error and a run without a solution are named, and have no influence" *
          doctest::test_suite("slow")) {
    fin_runs runs = measure_fin(14, 3);
    const double truth = runs.measured(4, 0);
    runs.measured(4, 0) *= 10;
    runs.rows.inputs(9, 0) = 7;
    const calibration_result result = calibrate(fin_simulator(), runs.rows, runs.measured);
    REQUIRE((result.suspects.size() == 1 && result.failures.size() == 1));
    CHECK((result.suspects[0].row == 4 && result.suspects[0].output == 0));
    CHECK(result.failures[0] == std::pair<std::size_t, std::string>(9, "too long"));
    const calibrated_model model(result.calibration, 0);
    CHECK(std::abs(model.predict(runs.rows.inputs.row(4)) - truth) < 3);

    CHECK(result.calibration->find_problem(runs.rows.inputs.row(9)) == "too long");
    const prediction_interval unknown = model.predict_interval(runs.rows.inputs.row(9), {});
    CHECK(unknown.high - unknown.low > 3 * scale::of(result.measured.column(0)).spread);
}

TEST_CASE("calibration: the regressor's model is saved whole, and refuses what it cannot use") {
    const fin_runs runs = measure_fin(6, 4);
    const calibrated regressor(fin_simulator(), "tip", {.folds = 2});
    const any_model model = regressor.fit(runs.rows);
    registry kinds;
    const state saved = to_state(model);
    const calibrated_model loaded =
        calibrated_model::load(state_reader(saved, &register_simulator<fin_simulator>(kinds)));
    const matrix rows = measure_fin(3, 5).rows.inputs;
    CHECK(loaded.predict(rows) == model.predict(rows));
    CHECK(loaded.predict_interval(rows)[2].high == model.predict_interval(rows)[2].high);

    CHECK_THROWS_WITH(calibrated(fin_simulator(), "base"), "the simulator has no output called base");
    const dataset unsolvable{.inputs = matrix(3, 2, 9), .outputs = {1, 2, 3}};
    CHECK_THROWS_WITH(static_cast<void>(regressor.fit(unsolvable)),
                      "the simulator solves none of the runs. For the first: too long");
}

} // namespace boule::test::calibration_tests
