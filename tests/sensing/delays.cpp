#include "planted.hpp"

#include <boule/sensing/delays/joint.hpp>
#include <boule/sensing/delays/mean_impact.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::test::delays_tests {

static_assert(DelayEstimator<joint_delays> && DelayEstimator<mean_impact_delays>);

std::vector<delay_estimate> found_in(const process_log& log, std::size_t max_lag = 100) {
    return joint_delays({.max_lag = max_lag}).estimate(resample(log));
}

void check_planted(const delay_estimate& found, std::size_t delay) {
    REQUIRE(found.delay.has_value());
    CHECK(std::abs(static_cast<double>(*found.delay) - static_cast<double>(delay)) <= 3);
    CHECK((found.low <= delay && delay <= found.high));
}

TEST_CASE("planted delays are found among trending inputs, whatever their units" * doctest::test_suite("slow")) {
    process_log log = planted_process{.rows = 800, .lag = 10}.make();
    for (lot& run : log.lots) {
        for (std::size_t i = 0; i < run.inputs.rows(); ++i) {
            run.inputs(i, 0) = (1e9 * run.inputs(i, 0)) + 1e10;
            run.outputs[i] *= 1e-9;
        }
    }
    const std::vector<delay_estimate> found = found_in(log);
    check_planted(found[0], 60);
    check_planted(found[1], 7);
    CHECK(!found[2].delay);
    CHECK(found[2].lags.empty());
}

TEST_CASE("delays are found from a true value every few samples" * doctest::test_suite("slow")) {
    process_log log = planted_process{}.make();
    for (lot& run : log.lots) {
        for (std::size_t i = 0; i < run.outputs.size(); ++i) {
            run.outputs[i] = i % 17 == 0 ? run.outputs[i] : missing;
        }
    }
    check_planted(found_in(log)[0], 60);
}

TEST_CASE("an input that acts both at once and after a delay gets that delay" * doctest::test_suite("slow")) {
    for (const bool is_lagged : {false, true}) {
        const delay_estimate found = found_in(
            planted_process{.rows = 800, .lag = 10, .direct_gain = 1, .is_direct_lagged = is_lagged}.make())[0];
        check_planted(found, 60);
        CHECK(found.has_direct_path);
    }
}

TEST_CASE("many lots do not coarsen the delay's resolution" * doctest::test_suite("slow")) {
    const even_log log = resample(planted_process{.rows = 600, .lots = 24, .delay_a = 20, .lag = 10}.make());
    const delay_estimate found = joint_delays({.max_lag = 40, .rows = 200}).estimate(log)[0];
    check_planted(found, 20);
    CHECK(!found.has_direct_path);
}

TEST_CASE("the estimator says when the data cannot tell") {
    process_log log = planted_process{.rows = 300, .lots = 1, .delay_a = 5}.make();
    CHECK(found_in(log, 290)[0].remark.starts_with("too few rows"));
    for (std::size_t i = 0; i < 300; ++i) {
        log.lots[0].inputs(i, 0) = static_cast<double>(i);
        log.lots[0].inputs(i, 1) = 3;
    }
    for (const delay_estimate& found : found_in(log, 20)) {
        CHECK(!found.delay);
        CHECK(!found.remark.empty());
    }
}

TEST_CASE("mean impact values of a known function are its slopes times a fifth of the spread") {
    struct plane {
        static std::size_t inputs() { return 2; }
        static std::size_t scratch_size() { return 0; }
        static double predict(std::span<const double> row, std::span<double> /*scratch*/) {
            return (3 * row[0]) - row[1];
        }
        [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }
        static fit_summary summary() { return {}; }
    };
    const std::vector<double> rows{299, 10, 301, 20};
    const std::vector<double> impacts = mean_impact_values(plane{}, matrix_view(rows, 2));
    CHECK(impacts[0] == doctest::Approx(0.6));
    CHECK(impacts[1] == doctest::Approx(-1));
}

TEST_CASE("the paper's method finds a white input's delay, coarsely and then finely" * doctest::test_suite("slow")) {
    random_engine random(3);
    process_log log{.channels = {{.name = "x"}}, .lots = {lot{}}};
    for (std::size_t i = 0; i < 400; ++i) {
        log.lots[0].inputs.append_row(std::vector{random.normal()});
        log.lots[0].outputs.push_back(i < 23 ? missing : std::tanh(log.lots[0].inputs(i - 23, 0)));
    }
    mean_impact_options options{.min_lag = 5, .max_lag = 36, .taps = 12, .extra_units = 1, .iterations = 8};
    CHECK(mean_impact_delays(options).estimate(resample(log))[0].lags == std::vector<std::size_t>{22, 23, 24});
    options.threshold = 0.5;
    CHECK(mean_impact_delays(options).estimate(resample(log))[0].lags == std::vector<std::size_t>{23});
}

} // namespace boule::test::delays_tests
