#include "support/gaussian_process.hpp"
#include "support/synthetic.hpp"

#include <boule/stats/metrics.hpp>
#include <boule/transfer/automatic.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace boule::test::automatic_accuracy_tests {

double get_wave(std::span<const double> x) { return std::sin(7 * x[0]) + (3 * x[0] * x[1]) + std::cos(5 * x[1]); }

/// Rows whose first input lies in low .. high.
dataset sample_strip(std::size_t row_count, double low, double high, std::uint64_t seed) {
    return sampled(row_count, 2, 0.05, seed, [=](std::span<double> x) {
        x[0] = std::lerp(low, high, x[0]);
        return get_wave(x);
    });
}

template <Model M>
double get_error(const M& model, const dataset& test) {
    return rmse(test.outputs, model.predict(test.inputs));
}

TEST_CASE("automatic predicts the source's region if one function fits both domains" * doctest::test_suite("slow")) {
    const dataset target = sample_strip(20, 0.6, 1, 2);
    const automatic::model model = automatic(sample_strip(120, 0, 0.6, 1)).fit(target);
    CHECK(get_error(model, sample_strip(200, 0, 0.6, 3)) < 0.08);
    CHECK(get_error(model, sample_strip(200, 0.6, 1, 4)) <
          get_error(automatic().fit(target), sample_strip(200, 0.6, 1, 4)));
}

TEST_CASE("automatic does not pool a source whose output is another" * doctest::test_suite("slow")) {
    dataset source = sample_strip(120, 0, 1, 1);
    std::ranges::transform(source.outputs, source.outputs.begin(), [](double y) { return 50 - (4 * y); });
    const automatic::model model = automatic(source).fit(sample_strip(20, 0.6, 1, 2));
    CHECK(get_error(model, sample_strip(200, 0, 0.6, 3)) < 2);
}

TEST_CASE("regional_transfer finds where a source is right" * doctest::test_suite("slow")) {
    const auto get_target = [](auto x) { return x[2] < 0.6 ? 1 + (2 * get_wave(x)) : 4 * x[1]; };
    const dataset source = sampled(150, 3, 0.02, 1, get_wave);
    const dataset target = sampled(40, 3, 0.02, 2, get_target);
    dataset inside = sampled(200, 3, 0, 3, [&](std::span<double> x) {
        x[2] *= 0.5;
        return get_target(x);
    });
    const any_regressor process = gaussian_process{};
    const auto model = regional_transfer{}.bind(process, source, {}).fit(target);
    CHECK(model.summary().details["x3 up to"] == doctest::Approx(0.6).epsilon(0.05));
    CHECK(get_error(model, inside) < 0.3 * get_error(source_as_input{}.bind(process, source, {}).fit(target), inside));
}

TEST_CASE("pooled_training fits one table, whatever the order of the source's columns") {
    dataset source = make_smooth_dataset(30, 1);
    dataset target = make_smooth_dataset(10, 2);
    dataset all = target;
    for (std::size_t i = 0; i < source.rows(); ++i) {
        all.inputs.append_row(source.inputs.row(i));
        all.outputs.push_back(source.outputs[i]);
        std::swap(source.inputs(i, 0), source.inputs(i, 2));
    }
    target.names = {"a", "b", "c"};
    source.names = {"c", "b", "a"};
    const any_regressor linear = ridge{{.penalty = 1}};
    CHECK(pooled_training{}.bind(linear, source, {}).fit(target).predict(all.inputs) ==
          linear.fit(all).predict(all.inputs));
}

TEST_CASE("automatic gives a polynomial response to the polynomial, and saves nothing else" *
          doctest::test_suite("slow")) {
    const auto function = [](auto x) {
        return std::pow((2 * x[0] * x[0]) - x[1], 2) + std::pow(x[2] - x[3], 3) + x[4];
    };
    const automatic::model model = automatic().fit(sampled(100, 8, 0.001, 1, function));
    CHECK(get_error(model, sampled(300, 8, 0, 2, function)) < 0.003);
    for (const fit_summary& part : model.summary().parts) {
        CHECK(part.parts.size() == (part.method == "polynomial" ? 1 : 0));
    }
}

TEST_CASE("a large table is validated on one fold, with a true error and no saved row" * doctest::test_suite("slow")) {
    const dataset rows = friedman(1200, 6);
    const automatic::result fitted = automatic().fit_with_predictions(rows);
    const double error = get_error(fitted.model, friedman(2000, 6, 1, 2));
    CHECK(fitted.folds.size() == 1);
    CHECK(error < 1.07);
    CHECK(fitted.rmse == doctest::Approx(error).epsilon(0.07));
    CHECK(count_saved_rows<matern52>(to_state(fitted.model), rows.inputs) == 0);
}

TEST_CASE("a large table with almost no noise is fitted to that noise, and its error and intervals hold" *
          doctest::test_suite("slow")) {
    constexpr double noise = 1e-3; // 0.0003 of the output's standard deviation
    const auto function = [](auto x) { return std::exp(x[0] + (x[1] * x[2]) + std::sin(2 * x[3]) + (x[4] / 2)); };
    const dataset test = sampled(2000, 5, noise, 9, function);
    for (const std::uint64_t seed : {1U, 2U}) {
        CAPTURE(seed);
        const automatic::result fitted = automatic().fit_with_predictions(sampled(1200, 5, noise, seed, function));
        const double error = get_error(fitted.model, test);
        CHECK(error < 2 * noise);
        CHECK(fitted.rmse == doctest::Approx(error).epsilon(0.25).scale(0));
        const std::vector<prediction_interval> intervals = fitted.model.predict_interval(test.inputs, 0.9);
        const std::vector<std::size_t> covered = find_indices(test.rows(), [&](std::size_t i) {
            return test.outputs[i] >= intervals[i].low && test.outputs[i] <= intervals[i].high;
        });
        CHECK(covered.size() >= 1720);
        CHECK(covered.size() <= 1900);
    }
}

TEST_CASE("automatic without time still gives a model, and that model's error") {
    const automatic regressor(make_smooth_dataset(30, 3), {.time_limit = 1e-9});
    const automatic::result fitted = regressor.fit_with_predictions(make_smooth_dataset(40));
    CHECK(fitted.model.summary().stop == stop_reason::budget);
    CHECK(fitted.rmse / get_error(fitted.model, make_smooth_dataset(300, 2)) == doctest::Approx(1).epsilon(0.2));
    CHECK(fitted.rmse < 0.15);
    CHECK(fitted.model.summary().details.find("source_helped") == nullptr);
}

TEST_CASE("tight clusters are recipes only if the output does not follow the differences within them") {
    for (const bool do_differences_matter : {false, true}) {
        const dataset rows = sampled(160, 2, 0.05, 1, [=](std::span<double> x) {
            const double cluster = std::floor(8 * x[0]);
            const double fraction = (8 * x[0]) - cluster;
            x[0] = cluster + (1e-3 * fraction);
            x[1] = std::fmod(cluster, 3) + (1e-3 * x[1]);
            return cluster + (do_differences_matter ? fraction : 0);
        });
        CHECK(number_recipes(rows).count == (do_differences_matter ? 160 : 8));
        CHECK(number_recipes(sample_rows(rows, 64, 0)).count == 8);
    }
}

TEST_CASE("rows that agree in a coarse output by chance are no duplicates") {
    dataset rows = sampled(600, 3, 0.5, 1, [](std::span<double> x) {
        std::ranges::transform(x, x.begin(), [](double value) { return std::floor(4 * value); });
        return x[0] + x[1] + x[2];
    });
    std::ranges::transform(rows.outputs, rows.outputs.begin(), [](double y) { return std::round(y); });
    CHECK(find_duplicates(rows, number_recipes(rows)).empty());
}

TEST_CASE("automatic predicts a constant output exactly" * doctest::test_suite("slow")) {
    const dataset rows = sampled(30, 3, 0, 1, [](auto) { return 2.5; });
    CHECK(automatic().fit(rows).predict(make_smooth_dataset(5, 2).inputs) == std::vector(5, 2.5));
}

} // namespace boule::test::automatic_accuracy_tests
