#include "support/promises.hpp"

#include <boule/compose/intervals.hpp>
#include <boule/models/ridge.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <numeric>
#include <vector>

namespace boule::test::interval_tests {

/// Rows whose errors are 1, 2, .. count.
conformal_calibration counting(std::size_t count, std::vector<int> groups = {}) {
    dataset data{.inputs = matrix(count, 1), .outputs = std::vector<double>(count), .groups = std::move(groups)};
    std::iota(data.outputs.begin(), data.outputs.end(), 1.0);
    return conformal_calibration::of(data, std::vector<double>(count));
}

TEST_CASE("intervals keep the promises of a regressor") { check_regressor_contract(with_intervals(ridge{})); }

TEST_CASE("the half-width is the error of rank ceil(coverage (n + 1))") {
    CHECK(counting(19).half_width(0.9) == 18);
    CHECK(counting(20).half_width(0.9) == 19);
    CHECK(counting(9).half_width(0.9) == 9);
    CHECK_FALSE(counting(9).approximate(0.9));
    CHECK(counting(9).approximate(0.99));
    CHECK(counting(9).half_width(0.99) > 9);
    CHECK(counting(100000).half_width(0.9) == doctest::Approx(90000).epsilon(0.002));
    CHECK(counting(100000).save().find("sizes")->numbers().size() < 1000);
    CHECK(std::isinf(conformal_calibration{}.half_width(0.5)));
    CHECK_THROWS_AS(void(counting(9).half_width(1)), invalid_option);
}

TEST_CASE("each group has the same say, and few groups make the coverage approximate") {
    std::vector<int> groups(100, 0);
    std::fill_n(groups.begin(), 10, 1);
    const conformal_calibration two = counting(100, groups);
    CHECK(two.half_width(0.3) <= 10);
    CHECK(two.approximate(0.9));
    for (int percent = 1; percent < 99; ++percent) {
        CHECK(two.half_width(percent / 100.0) <= two.half_width((percent + 1) / 100.0));
    }
    const state saved = two.save();
    CHECK(conformal_calibration::load(state_reader(saved)).half_width(0.9) == two.half_width(0.9));
}

TEST_CASE("90 % intervals cover about 90 % of new rows, and flag rows beyond the training ranges") {
    double covered = 0;
    const dataset test = friedman(200, 5, 1, 1000);
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        const auto intervals =
            with_intervals(ridge{{.penalty = 1}}).fit(friedman(60, 5, 1, seed)).predict_interval(test.inputs);
        for (std::size_t i = 0; i < test.rows(); ++i) {
            covered += intervals[i].low <= test.outputs[i] && test.outputs[i] <= intervals[i].high ? 1.0 / 8000 : 0;
        }
    }
    CHECK(covered > 0.87);
    CHECK(covered < 0.94);

    const auto model = with_intervals(ridge{}).fit(make_smooth_dataset(30));
    std::vector<double> scratch(model.scratch_size());
    CHECK_FALSE(model.predict_interval(std::vector{0.5, 0.5, 0.5}, scratch).outside.has_value());
    CHECK(model.predict_interval(std::vector{0.5, 1.5, 0.5}, scratch).outside == 1);
}

} // namespace boule::test::interval_tests
