#include <boule/core/random.hpp>
#include <boule/io/lots/weighing.hpp>
#include <boule/io/read_table.hpp>
#include <boule/text/unit_suffix.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numbers>
#include <string>
#include <string_view>
#include <utility>

namespace boule::test::weighing_tests {

constexpr double grams_per_mm = 2.33e-3 * std::numbers::pi * 40 * 40; // silicon, 80 mm wide

/// The result for a log of `row_count` rows, which `format_row` writes. Row i is on line i + 2.
table compute_diameters(std::string text, const std::function<std::string(int)>& format_row, int row_count = 100) {
    for (int i = 0; i < row_count; ++i) {
        text += concat("\n", format_row(i));
    }
    return diameter_table(split_lots(parse_table(text, {}, "lot.csv"), "lot", ""), materials::silicon());
}

bool is_cylinder(const table& result) {
    return std::ranges::all_of(result.numbers("diameter"), [](double value) { return std::abs(value - 80) < 0.1; });
}

bool has_note(const table& result, std::string_view text) {
    return std::ranges::any_of(result.notes, [&](const diagnostic& note) { return note.text().contains(text); });
}

TEST_CASE("a unit is read from a name's suffix") {
    CHECK(split_unit_suffix("melt_weight_kg").name == "melt_weight");
    CHECK(split_unit_suffix("pull_speed_mm_h").name == "pull_speed");
    for (const auto& [name, unit] : {std::pair{"weight_kg", "kg"},
                                     {"LengthCm", "cm"},
                                     {"POWER_KW", "kW"},
                                     {"heater degC", "degC"},
                                     {"pull_speed_mm_h", "mm/h"},
                                     {"speed mm/min", "mm/min"},
                                     {"rate_g_per_min", "g/min"},
                                     {"length_a_mm", "mm"},
                                     {"heater_a", ""},
                                     {"temperature_min", ""},
                                     {"flow_in", ""},
                                     {"turns_per_mm", ""},
                                     {"kg", ""},
                                     {"", ""}}) {
        CAPTURE(name);
        CHECK(split_unit_suffix(name).unit == unit);
    }
    CHECK(split_unit_suffix("length_in", "mm").unit == "in");
    CHECK(split_unit_suffix("time_min", "s").unit == "min");
    CHECK(split_unit_suffix("length_min", "mm").unit.empty());
    CHECK(split_unit_suffix("weight_t", "g").unit.empty());
}

TEST_CASE("weights, lengths, speeds and rates are converted from their suffixes") {
    CHECK(is_cylinder(
        compute_diameters("length_m,weight_kg", [](int i) { return concat(i / 1e3, ",", i * grams_per_mm / 1e3); })));
    CHECK(is_cylinder(compute_diameters("time,pull_speed_cm_h,weight_rate_g_min",
                                        [](int i) { return concat(30 * i, ",12,", 2 * grams_per_mm); })));
    CHECK_THROWS_AS(compute_diameters("length_kg,weight", [](int i) { return concat(i, ",", i); }), invalid_data);
    const table unlabelled =
        compute_diameters("length,weight", [](int i) { return concat(i, ",", i * grams_per_mm / 1e3); });
    CHECK(unlabelled.at("status").texts[50] == "suspect_unit");
}

TEST_CASE("a fault is reported in the status column and by its line") {
    const table result =
        compute_diameters("length,weight", [](int i) { return concat(i == 30 ? 0 : i, ",", i * grams_per_mm); });
    CHECK(is_cylinder(result));
    CHECK(result.at("status").texts[30] == "length_spike");
    CHECK(std::ranges::count(result.at("status").texts, "good") == 99);
    CHECK(has_note(result, "lot.csv, line 32: length_spike"));
}

TEST_CASE("an overload code enters no sum") {
    const table result = compute_diameters("time,speed,mass_increment", [](int i) {
        return concat(60 * i, ",", i == 20 ? 9.9e37 : 1, ",", i == 60 || i == 61 ? -9.9e37 : grams_per_mm);
    });
    CHECK(is_cylinder(result));
    CHECK(has_note(result, "line 22: overload"));
    CHECK(has_note(result, "line 62 to 63: overload"));
}

TEST_CASE("a clock jump adds neither length nor weight, and an outage is no clock jump") {
    const auto get_time = [](int i) { return (60 * i) + (i >= 50 ? 3600 : 0); };
    const table by_speed =
        compute_diameters("time,speed,weight", [&](int i) { return concat(get_time(i), ",1,", i * grams_per_mm); });
    const table by_rate = compute_diameters("time,length,weight_rate_g_min",
                                            [&](int i) { return concat(get_time(i), ",", i, ",", grams_per_mm); });
    for (const table& result : {by_speed, by_rate}) {
        CHECK(is_cylinder(result));
        CHECK(has_note(result, "line 52: clock_jump"));
        CHECK(result.numbers("crystal_length").back() == doctest::Approx(99));
    }
    const table outage = compute_diameters(
        "time,speed,weight", [&](int i) { return concat(get_time(i), ",1,", get_time(i) * grams_per_mm / 60); });
    CHECK(is_cylinder(outage));
    CHECK(outage.at("status").texts[50] == "gap");
    CHECK(outage.numbers("crystal_length").back() == doctest::Approx(159));
}

TEST_CASE("the length is compared with a logged speed") {
    // The speed rises from 1 to 1.5 mm/min in 1000 rows that are 6 s apart.
    const auto get_length = [](int i) { return (0.1 * i) + (2.5e-5 * i * i); };
    const auto compute = [&](const std::function<double(int)>& read_length, double speed_factor = 1) {
        const auto format_row = [&](int i) {
            return concat(6 * i, ",", speed_factor * (1 + (5e-4 * i)), ",", read_length(i), ",",
                          get_length(i) * grams_per_mm);
        };
        return compute_diameters("time,speed,length,weight", format_row, 1000);
    };
    const auto count_good = [](const table& result) { return std::ranges::count(result.at("status").texts, "good"); };
    CHECK(count_good(compute(get_length)) == 1000);
    CHECK(count_good(compute(get_length, 60)) == 1000);
    CHECK(count_good(compute([&](int i) { return 0.5 * std::floor(2 * get_length(i)); })) > 950);
    CHECK(count_good(compute([&](int i) { return get_length(i) / 10; })) == 0);

    const table switched = compute([&](int i) { return get_length(i) / (i < 500 ? 1 : 10); });
    const table stuck = compute([&](int i) { return i < 500 ? get_length(i) : get_length(500) + (0.125 * (i - 500)); });
    for (const table& result : {switched, stuck}) {
        CHECK(result.at("status").texts[400] == "good");
        CHECK(result.at("status").texts[900] == "speed_mismatch");
        for (std::size_t i = 0; i < 1000; ++i) {
            CHECK((result.at("status").texts[i] != "good" || std::abs(result.at("diameter").values[i] - 80) < 2));
        }
    }
}

TEST_CASE("a weight that is constant for most of the log, out of the melt, is not taken for increments") {
    random_engine random(1);
    const table result = compute_diameters("length,weight", [&](int i) {
        return concat(i, ",", (i < 25 ? i * grams_per_mm : (24 * grams_per_mm) - 100) + (0.05 * random.normal()));
    });
    CHECK(result.numbers("diameter")[10] == doctest::Approx(80).epsilon(0.01));
    CHECK(has_note(result, "line 27 to 101: out_of_melt"));
}

} // namespace boule::test::weighing_tests
