#include <boule/crystal/furnace/plan.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <string>

namespace boule::test::furnace_plan_tests {

using furnace::parameters;

std::string refusal(const parameters& given, const crystal_material& material = {}) {
    try {
        furnace::check_buildable(given, material);
    } catch (const invalid_option& problem) {
        return problem.what();
    }
    return "";
}

bool names(const std::string& message, std::initializer_list<std::size_t> symbols) {
    return std::ranges::all_of(
        symbols, [&](std::size_t k) { return message.find(furnace::input_columns[k - 1]) != std::string::npos; });
}

TEST_CASE("materials: are found by name, changed by name, and hold their conductivity at the melting point") {
    CHECK(material_named("GaAs").melting_point_k == 1511);
    CHECK_THROWS_WITH_AS(static_cast<void>(material_named("tin")), "material is tin; it must be one of si, ge, gaas",
                         invalid_option);
    const crystal_material changed = with_fields(materials::silicon(), {{"solid_conductivity_w_m_k", 45.6}});
    CHECK(changed.solid_conductivity()(1685) == doctest::Approx(45.6));
    CHECK(changed.solid_conductivity()(350) == doctest::Approx(152.5 + 110.3));
    CHECK(changed.solid_conductivity()(100) == doctest::Approx(305));
    CHECK_THROWS_AS((property_curve{{500, 1}, {400, 2}}), invalid_option);
}

TEST_CASE("furnace geometry: a conflict names its parameters") {
    CHECK(refusal({}).empty());
    CHECK(names(refusal({.crystal_diameter_in = 9}), {3, 4}));
    CHECK(names(refusal({.bottom_heater_depth_mm = 90}), {1, 2, 3, 7}));
    CHECK(names(refusal({.solid_fraction = 0.01}), {1, 2, 4}));
    CHECK(names(refusal({.solid_fraction = 25}), {2}));
    CHECK(names(refusal({.shield_gap_mm = 9}, materials::gallium_arsenide()), {8}));
    CHECK(names(refusal({.side_power_kw = 0, .bottom_power_kw = 0}), {14, 15}));
    CHECK(names(refusal({.pull_rate_mm_min = missing}), {11}));
}

TEST_CASE("furnace plan: cases can be built, lie in their ranges and fill them evenly") {
    const furnace::parameter_ranges ranges = furnace::paper_ranges("ge");
    furnace::case_plan plan(200, ranges, materials::germanium(), 5);
    std::array<int, 10> tenths{};
    bool inside = true;
    for (std::size_t number = 1; number <= plan.size(); ++number) {
        const parameters next = *plan.at(number, 0);
        CHECK(furnace::conflicts(next, materials::germanium()).empty());
        for (std::size_t k = 0; k < furnace::input_count; ++k) {
            inside = inside && next.row()[k] >= ranges.low.row()[k] && next.row()[k] <= ranges.high.row()[k];
        }
        ++tenths.at(static_cast<std::size_t>((next.side_heater_gap_mm - 10) / 5.001));
    }
    CHECK(inside);
    CHECK(std::ranges::min(tenths) >= 16);
    CHECK(std::ranges::max(tenths) <= 24);
    CHECK((plan.rejected_share() > 0 && plan.rejected_share() < 0.5));
}

TEST_CASE("furnace plan: a case depends on the seed and its number alone") {
    const auto plan = [](std::size_t cases, std::uint64_t seed) {
        return furnace::case_plan(cases, furnace::paper_ranges("si"), materials::silicon(), seed);
    };
    CHECK(plan(5, 1).at(4, 2) == plan(30, 1).at(4, 2));
    CHECK(plan(5, 1).at(4, 2) != plan(5, 2).at(4, 2));
    CHECK(plan(5, 1).at(4, 2) != plan(5, 1).at(4, 1));
    CHECK(!plan(5, 1).at(4, furnace::case_plan::most_attempts));
}

TEST_CASE("furnace plan: ranges without a furnace are refused") {
    furnace::parameter_ranges ranges = furnace::paper_ranges("ge");
    ranges.set("x4", parse_span({"x4", "9:10"}));
    CHECK_THROWS_AS(furnace::case_plan(1, ranges, materials::germanium(), 0), invalid_option);
    CHECK_THROWS_AS(ranges.set("x16", {}), invalid_option);
    CHECK_THROWS_AS(static_cast<void>(parse_span({"x4", "2:1"})), invalid_option);
}

TEST_CASE("furnace plan: shards counted from 0 or from 1 hold each case once") {
    for (const std::size_t first : {0U, 1U}) {
        for (std::size_t number = 1; number < 10; ++number) {
            int holders = 0;
            for (std::size_t i = first; i < first + 3; ++i) {
                holders += furnace::shard::parse(concat(i, "/3")).holds(number) ? 1 : 0;
            }
            CHECK(holders == 1);
        }
    }
    for (const char* wrong : {"4/3", "1/0", "1", "a/2", "1/2x", "-1/2", ""}) {
        CHECK_THROWS_AS(static_cast<void>(furnace::shard::parse(wrong)), invalid_option);
    }
}

} // namespace boule::test::furnace_plan_tests
