#include "support/promises.hpp"

#include <boule/models/mean.hpp>
#include <boule/stats/cross_validation.hpp>
#include <boule/stats/mmd.hpp>

#include <set>

namespace boule::test::validation_tests {

TEST_CASE("folds test each scored row once, keep groups whole and train on the other groups") {
    dataset data = make_smooth_dataset(60);
    for (int i = 0; i < 60; ++i) {
        data.groups.push_back((i * i) % 11);
        data.train_only.push_back(i >= 50 ? 1 : 0);
    }
    for (const std::vector<fold>& folds : {k_fold{4}.split(data, 1), by_group{}.split(data, 1)}) {
        std::multiset<std::size_t> tested;
        for (const fold& rows : folds) {
            tested.insert(rows.test.begin(), rows.test.end());
            const dataset test = select_rows(data, rows.test);
            std::vector<std::size_t> expected_train;
            for (std::size_t i = 0; i < 60; ++i) {
                if (std::ranges::count(test.groups, data.groups[i]) == 0) {
                    expected_train.push_back(i);
                }
            }
            CHECK(rows.train == expected_train);
        }
        CHECK((tested.size() == 50 && std::set(tested.begin(), tested.end()).size() == 50 && *tested.rbegin() == 49));
    }
    CHECK(by_group{}.split(data, 1).size() == 6);
    CHECK(holdout(data, 0.9, 1).test.back() < 50);
    data.groups.assign(60, 1);
    CHECK_THROWS_AS(void(k_fold{}.split(data, 1)), invalid_data);
    CHECK(holdout(data, 0.5, 1).test.empty());
}

TEST_CASE("every fold trains and tests on rows that have weight") {
    dataset data = make_smooth_dataset(20);
    data.weights.assign(20, 0);
    data.weights[3] = data.weights[11] = 2;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        const cross_validation scores = cross_validate(mean_regressor{}, data, k_fold{4}, {.seed = seed});
        CHECK(scores.test_rmse == doctest::Approx(std::abs(data.outputs[3] - data.outputs[11])));
        CHECK(std::ranges::none_of(scores.predictions, [](double value) { return std::isnan(value); }));
        const fold split = holdout(data, 0.9, seed);
        CHECK((split.test == std::vector<std::size_t>{3} || split.test == std::vector<std::size_t>{11}));
    }
    data.weights[3] = 0;
    CHECK_THROWS_AS(void(k_fold{}.split(data, 1)), invalid_data);
}

TEST_CASE("leaving one out of the mean has its closed form") {
    const dataset data = make_smooth_dataset(12);
    const scale output = scale::of(data.outputs);
    const cross_validation scores = cross_validate(mean_regressor{}, data, k_fold{12});
    CHECK(scores.test_rmse == doctest::Approx(output.spread * 12 / 11));
    CHECK(scores.predictions[5] == doctest::Approx(((12 * output.centre) - data.outputs[5]) / 11));
    const baseline_comparison baseline = compare_with_mean(data, k_fold{12}.split(data, 0), data.outputs);
    CHECK((baseline.test_rmse == 0 && baseline.mean_rmse == doctest::Approx(scores.test_rmse)));
    CHECK(scores.train_rmse < output.spread);
    CHECK(mae(std::vector{1.0, 2.0}, std::vector{2.0, 6.0}, std::vector{3.0, 1.0}) == 1.75);
    CHECK(skill(1, 4) == 0.75);
}

TEST_CASE("MMD equals its definition, for any kernel") {
    const matrix points = friedman(53).inputs;
    const auto check = [&](const Kernel auto& kernel) {
        double expected = 0;
        for (std::size_t i = 0; i < 53; ++i) {
            for (std::size_t j = 0; j < 53; ++j) {
                const double same_side = i < 20 ? 1.0 / (20 * 19) : 1.0 / (33 * 32);
                expected += i == j ? 0
                                   : kernel(points.row(i), points.row(j)) *
                                         ((i < 20) == (j < 20) ? same_side : -1.0 / (20 * 33));
            }
        }
        CHECK(mmd_test(points, 20, kernel, 5).mmd == doctest::Approx(expected).scale(0).epsilon(1e-8));
    };
    check(rbf{0.7});
    check([](std::span<const double> x, std::span<const double> y) { return std::min(x[0], y[0]); });
}

TEST_CASE("a shift is found in the feature that has it, whatever the units") {
    const dataset source = make_smooth_dataset(120, 1);
    dataset target = make_smooth_dataset(50, 2);
    for (std::size_t i = 0; i < target.rows(); ++i) {
        target.inputs(i, 1) += 0.5;
    }
    target.inputs(0, 0) = missing;
    const domain_shift shift = measure_shift(source.inputs, target.inputs);
    CHECK((shift.total.p_value < 0.01 && shift.features[1].p_value < 0.01));
    CHECK((shift.features[0].p_value > 0.05 && shift.features[2].p_value > 0.05));
    CHECK(shift.features[1].mmd > 0.2);

    const column_scaling units({{5, 1e-9}, {-3, 1e9}, {0, 1}});
    CHECK(measure_shift(map_rows(units, source.inputs), map_rows(units, target.inputs)).total.mmd ==
          doctest::Approx(shift.total.mmd));
    const domain_shift sampled = measure_shift(source.inputs, target.inputs, {.most_rows = 60});
    CHECK((sampled.sampled && sampled.features[1].mmd > 0.2));
}

} // namespace boule::test::validation_tests
