#include <doctest/doctest.h>
#include <support/second_tail_model.hpp>

#include <cmath>
#include <cstddef>
#include <numbers>

namespace boule::test::second_tail_model_tests {

constexpr second_tail_options noiseless{.period_s = 10, .noise = 0, .disturbance = 0, .variation = 0};

TEST_CASE("the second tail model holds its body, and its balance gains what the melt loses") {
    second_tail_model model(noiseless);
    const double initial_melt_g = model.get_melt_mass_g();
    tail_sample sample;
    for (int i = 0; i < 120; ++i) {
        sample = model.step(second_tail_model::body_controls);
    }
    CHECK(std::abs(sample.diameter_mm - 305) < 0.1);
    CHECK(std::abs((sample.weight_g / (initial_melt_g - model.get_melt_mass_g())) - 1) < 0.005);
}

TEST_CASE("the second tail model's cone has the mass that left the melt" * doctest::test_suite("slow")) {
    second_tail_model model(noiseless);
    second_tail_recipe recipe(3);
    const double initial_melt_g = model.get_melt_mass_g();
    double volume_mm3 = 0;
    for (double minutes = 0; !model.detached(); minutes += noiseless.period_s / 60) {
        const double previous_length_mm = model.get_grown_length_mm();
        const double diameter_mm = model.step(recipe.at(minutes)).diameter_mm;
        volume_mm3 +=
            std::numbers::pi / 4 * diameter_mm * diameter_mm * (model.get_grown_length_mm() - previous_length_mm);
    }
    CHECK_FALSE(model.has_popped_out());
    CHECK(std::abs((2.305e-3 * volume_mm3 / (initial_melt_g - model.get_melt_mass_g())) - 1) < 0.005);
}

TEST_CASE("the second tail model pops out under an excessive pull speed") {
    second_tail_model model(noiseless);
    tail_sample sample;
    for (int i = 0; i < 100 && !model.detached(); ++i) {
        sample = model.step({.temperature_c = 1235, .pull_speed_mm_min = 2});
    }
    CHECK(model.has_popped_out());
    CHECK(sample.diameter_mm == 0);
}

TEST_CASE("second-model lots have the built-in channels, differ, and end in a point" * doctest::test_suite("slow")) {
    const process_log log = simulate_second_tail({.period_s = 30}, 2, 5);
    const process_log built_in = simulate_tail({.period_s = 60}, 1);
    REQUIRE(log.channels.size() == built_in.channels.size());
    for (std::size_t j = 0; j < log.channels.size(); ++j) {
        CHECK(log.channels[j].name == built_in.channels[j].name);
        CHECK(log.channels[j].unit == built_in.channels[j].unit);
        CHECK(log.channels[j].kind == built_in.channels[j].kind);
        CHECK(log.channels[j].drives == built_in.channels[j].drives);
    }
    CHECK(log.lots[0].outputs != log.lots[1].outputs);
    CHECK(log.lots[0].outputs.back() <= second_tail_model::end_diameter_mm);
    CHECK(log.lots[1].outputs.back() <= second_tail_model::end_diameter_mm);
}

} // namespace boule::test::second_tail_model_tests
