#include <boule/core/random.hpp>
#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/weighed_diameter.hpp>
#include <boule/stats/metrics.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numbers>
#include <span>
#include <vector>

namespace boule::test::weighed_diameter_tests {

TEST_CASE("a cylinder's diameter follows from the crystal's or the melt's weight, over a falling level") {
    // 60 mm of germanium from a 120 mm crucible grows faster than it is pulled.
    const double growth = 1 / (1 - (5370.0 / 5534 / 4));
    for (const double sign : {1.0, -1.0}) {
        std::vector<double> lengths;
        std::vector<double> weights;
        for (int i = 0; i <= 10; ++i) {
            lengths.push_back(10.0 * i);
            weights.push_back(9000 + (sign * 5.37e-3 * std::numbers::pi * 900 * growth * lengths.back()));
        }
        lengths[4] = missing;
        const weighed_profile found =
            diameter_from_weight(lengths, weights, materials::germanium(), {.crucible_diameter_mm = 120});
        CHECK(found.diameter_mm[7] == doctest::Approx(60));
        CHECK(found.crystal_length_mm[10] == doctest::Approx(100 * growth));
        CHECK(std::isnan(found.diameter_mm[4]));
    }
}

TEST_CASE("allowing for the meniscus recovers a simulated tail" * doctest::test_suite("slow")) {
    std::vector<double> lengths;
    std::vector<double> weights;
    std::vector<double> truth;
    for (tail_run run({.period_s = 10, .lift_share = 1}, 1); !run.finished();) {
        const tail_sample now = run.step();
        lengths.push_back(now.length_mm);
        weights.push_back(now.weight_g);
        truth.push_back(now.diameter_mm);
    }
    crystal_material dry = materials::silicon();
    CHECK(rmse(truth, diameter_from_weight(lengths, weights, dry).diameter_mm) < 3);
    dry.surface_tension_n_m = 1e-9;
    CHECK(rmse(truth, diameter_from_weight(lengths, weights, dry).diameter_mm) > 10);
}

TEST_CASE("too few weighings are refused") {
    const std::vector<double> two{0, 10};
    CHECK_THROWS_AS((void)diameter_from_weight(two, two, materials::silicon()), invalid_data);
}

using enum weighing_status;

struct growth_log {
    std::vector<double> length_mm{};
    std::vector<double> weight_g{};
    std::vector<double> diameter_mm{};

    [[nodiscard]] weighed_profile fit_profile(const weighing_options& options = {}) const {
        return diameter_from_weight(length_mm, weight_g, materials::silicon(), options);
    }
};

/// Appends 120 mm of a silicon cylinder, with 0.1 g of noise.
void add_cylinder(growth_log& log, double diameter_mm, double step_mm) {
    random_engine random(3);
    for (int i = 0; i * step_mm < 120; ++i) {
        log.length_mm.push_back(i * step_mm);
        log.weight_g.push_back((2.33e-3 * std::numbers::pi / 4 * diameter_mm * diameter_mm * i * step_mm) +
                               (0.1 * random.normal()));
        log.diameter_mm.push_back(diameter_mm);
    }
}

growth_log simulate_log(const tail_options& options, std::uint64_t seed) {
    growth_log log;
    for (tail_run run(options, seed); !run.finished();) {
        const tail_sample sample = run.step();
        log.length_mm.push_back(sample.length_mm);
        log.weight_g.push_back(sample.weight_g);
        log.diameter_mm.push_back(sample.diameter_mm);
    }
    return log;
}

/// Over the rows that have a diameter.
double get_max_error(const weighed_profile& profile, const growth_log& log) {
    double max_error = 0;
    for (std::size_t i = 0; i < log.diameter_mm.size(); ++i) {
        max_error = std::fmax(max_error, std::abs(profile.diameter_mm[i] - log.diameter_mm[i]));
    }
    return max_error;
}

TEST_CASE("a balance that fails to a noisy constant at the end of a tail is reported" * doctest::test_suite("slow")) {
    growth_log log = simulate_log({.period_s = 10, .lift_share = 1}, 2);
    const std::size_t onset = log.weight_g.size() - 120;
    random_engine random(6);
    for (std::size_t i = onset + 1; i < log.weight_g.size(); ++i) {
        log.weight_g[i] = log.weight_g[onset] + (0.3 * random.normal());
    }
    const weighed_profile profile = log.fit_profile();
    CHECK(profile.status[onset - 100] == good);
    CHECK(std::ranges::count(std::span(profile.status).subspan(onset + 8), frozen_weight) == 112);
}

struct fault_case {
    weighing_status expected;
    std::vector<double> growth_log::* channel;
    std::size_t row_count; ///< That are changed.
    std::function<double(double value, double first_value)> change;
};

/// Injects each fault in the middle, and checks its status and every diameter.
void check_faults(const growth_log& clean, std::size_t outage_count, double tolerance_mm) {
    const std::size_t onset = clean.length_mm.size() / 2;
    const std::size_t rest = clean.length_mm.size() - onset;
    const double meniscus_g = meniscus(materials::silicon()).mass_g(clean.diameter_mm[onset] / 2, 0);
    random_engine random(4);
    const auto weight = &growth_log::weight_g;
    const auto length = &growth_log::length_mm;
    const std::vector<fault_case> cases{
        {weight_spike, weight, 1, [](double, double) { return -999; }},
        {length_spike, length, 1, [](double, double) { return 0; }},
        {overload, weight, 2, [](double, double) { return 9.9e37; }},
        {overload, length, 1, [](double, double) { return -infinity; }},
        {weight_jump, weight, rest, [](double value, double first) { return value - first; }},
        {length_jump, length, rest, [](double value, double first) { return value - first; }},
        {frozen_weight, weight, outage_count, [](double, double first) { return first; }},
        {frozen_weight, weight, rest, [&](double, double first) { return first + (0.1 * random.normal()); }},
        {frozen_length, length, outage_count, [](double, double first) { return first; }},
        {frozen_length, length, rest, [](double, double first) { return first; }},
        {out_of_melt, weight, rest,
         [&](double, double first) { return first - meniscus_g + (0.1 * random.normal()); }}};
    for (std::size_t index = 0; index < cases.size(); ++index) {
        CAPTURE(index);
        const fault_case& fault = cases[index];
        growth_log log = clean;
        for (std::size_t i = onset; i < onset + fault.row_count; ++i) {
            (log.*fault.channel)[i] = fault.change((clean.*fault.channel)[i], (clean.*fault.channel)[onset]);
        }
        const weighed_profile profile = log.fit_profile();
        const bool is_lasting = fault.expected >= frozen_length && fault.expected <= out_of_melt;
        const std::size_t row = onset + (is_lasting ? fault.row_count / 2 : 0);
        CHECK(name_of(profile.status[row]) == name_of(fault.expected));
        CHECK(profile.status[onset / 2] == good);
        CHECK(get_max_error(profile, log) < tolerance_mm);
        if (is_lasting) {
            CHECK(std::isnan(profile.diameter_mm[row]));
        } else {
            CHECK(std::ranges::count(profile.status, good) >= std::ssize(profile.status) - 2);
        }
    }
}

TEST_CASE("each fault in a cylinder's log is named, and distorts no diameter") {
    for (const double step_mm : {0.1, 1.0, 3.0}) {
        CAPTURE(step_mm);
        growth_log log;
        add_cylinder(log, 80, step_mm);
        check_faults(log, log.length_mm.size() / 3, 2);
    }
}

TEST_CASE("each fault in a simulated tail is named, and distorts no diameter" * doctest::test_suite("slow")) {
    check_faults(simulate_log({.period_s = 20, .lift_share = 1}, 41), 60, 10);
}

TEST_CASE("clean simulated tails have no fault, whatever their size" * doctest::test_suite("slow")) {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        CAPTURE(seed);
        const growth_log log =
            simulate_log({.period_s = 10, .diameter_mm = 150 + (50.0 * (seed % 4)), .lift_share = 1}, 50 + seed);
        const weighed_profile profile = log.fit_profile();
        CHECK(std::ranges::count(profile.status, good) == std::ssize(profile.status));
        CHECK(get_max_error(profile, log) < 10);
    }
}

TEST_CASE("coarse resolution, length noise, a pull hold and a falling weight are no faults") {
    growth_log clean;
    add_cylinder(clean, 80, 0.05);
    std::vector<growth_log> logs(5, clean);
    random_engine random(5);
    for (std::size_t i = 0; i < clean.length_mm.size(); ++i) {
        logs[0].length_mm[i] = std::round(clean.length_mm[i]);
        logs[1].weight_g[i] = 10 * std::round(clean.weight_g[i] / 10);
        logs[2].length_mm[i] += 0.1 * random.normal();
        const std::size_t held = i - std::clamp<std::size_t>(i, 1000, 1500) + 1000;
        logs[3].length_mm[i] = clean.length_mm[held];
        logs[3].weight_g[i] = clean.weight_g[held] + (0.1 * random.normal());
        logs[4].weight_g[i] = 9000 - clean.weight_g[i];
    }
    for (std::size_t index = 0; index < logs.size(); ++index) {
        CAPTURE(index);
        const weighed_profile profile = logs[index].fit_profile();
        CHECK(std::ranges::count(profile.status, good) == std::ssize(profile.status));
        CHECK(profile.diameter_mm[700] == doctest::Approx(80).epsilon(0.02));
    }
}

TEST_CASE("a stuck increment is told from steady growth by its lack of noise") {
    growth_log log;
    add_cylinder(log, 80, 0.5);
    for (std::size_t i = 150; i < log.weight_g.size(); ++i) {
        log.weight_g[i] = (2 * log.weight_g[i - 1]) - log.weight_g[i - 2];
    }
    const weighed_profile profile = log.fit_profile();
    CHECK(profile.status[149] == good);
    CHECK(std::ranges::count(profile.status, frozen_weight) == 90);
}

TEST_CASE("a fall to a constant weight is found in a tail whose weight had stopped rising") {
    growth_log log = simulate_log({.period_s = 20, .diameter_mm = 150, .lift_share = 1}, 41);
    const std::size_t onset = log.weight_g.size() * 9 / 10;
    random_engine random(7);
    for (std::size_t i = onset; i < log.weight_g.size(); ++i) {
        log.weight_g[i] = log.weight_g[onset - 1] - 100 + (0.1 * random.normal());
    }
    const weighed_profile profile = log.fit_profile();
    CHECK(std::ranges::all_of(std::span(profile.diameter_mm).subspan(onset), [](double d) { return std::isnan(d); }));
}

TEST_CASE("two runs in one log are fitted apart") {
    growth_log log;
    add_cylinder(log, 80, 1);
    add_cylinder(log, 200, 1);
    const weighed_profile profile = log.fit_profile();
    CHECK(get_max_error(profile, log) < 1);
    CHECK(profile.status[120] == restart);
    CHECK(std::ranges::count(profile.status, good) == 239);
}

TEST_CASE("rows in reverse order give the same diameters, and shuffled rows are refused") {
    growth_log log;
    add_cylinder(log, 80, 1);
    const weighed_profile expected = log.fit_profile();
    std::ranges::reverse(log.length_mm);
    std::ranges::reverse(log.weight_g);
    CHECK(log.fit_profile().diameter_mm.back() == expected.diameter_mm.front());
    growth_log shuffled;
    for (const std::size_t row : random_engine(6).permutation(log.length_mm.size())) {
        shuffled.length_mm.push_back(log.length_mm[row]);
        shuffled.weight_g.push_back(log.weight_g[row]);
    }
    CHECK_THROWS_AS((void)shuffled.fit_profile(), invalid_data);
}

TEST_CASE("a crystal as wide as its crucible is refused") {
    growth_log log;
    add_cylinder(log, 80, 1);
    CHECK_THROWS_AS((void)log.fit_profile({.crucible_diameter_mm = 20}), invalid_data);
    CHECK_THROWS_AS((void)log.fit_profile({.crucible_diameter_mm = 75, .lift_share = 1}), invalid_data);
    CHECK(get_max_error(log.fit_profile({.crucible_diameter_mm = 100, .lift_share = 1}), log) < 1);
}

} // namespace boule::test::weighed_diameter_tests
