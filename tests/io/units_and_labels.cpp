#include "table_support.hpp"

#include <boule/io/read_table.hpp>
#include <boule/table/variable.hpp>

#include <doctest/doctest.h>

#include <string>
#include <vector>

namespace boule::test::units_and_labels_tests {

using namespace table_support;
using namespace std::string_literals;

double gather_value(const std::string& text, const variable& expected, const read_options& options = {}) {
    return gather(parse_table(text, options), std::vector{expected}, "the model")(0, 0);
}

TEST_CASE("a byte-order mark selects the encoding") {
    for (const std::string& bytes : {"\xFF\xFE\xB5\0\n\0007\0"s, "\xFE\xFF\0\xB5\0\n\0007"s, "\xEF\xBB\xBFµ\n7"s,
                                     "\xFF\xFE\0\0\xB5\0\0\0\n\0\0\0007\0\0\0"s}) {
        CHECK(parse_table(bytes).numbers("µ") == numbers{7});
        CHECK(parse_table(bytes, {.encoding = "gbk"}).numbers("µ") == numbers{7});
    }
}

TEST_CASE("a path may end in the name of a sheet") {
    read_options options{.sheet = "Ge"};
    CHECK(split_sheet_suffix("run#4.csv", options) == "run#4.csv");
    CHECK(options.sheet == "Ge");
    CHECK(split_sheet_suffix("lab#2/Book.XLSX#Si #1", options) == "lab#2/Book.XLSX");
    CHECK(options.sheet == "Si #1");
}

TEST_CASE("windows-1258 keeps the last letter") {
    CHECK(parse_table("y,city\n1,Hue", {.encoding = "windows-1258"}).at("city").texts == words{"Hue"});
}

TEST_CASE("gather converts stated units and unit suffixes") {
    CHECK(gather_value("speed (mm/min)\n2\n", {"speed", "mm/h"}) == doctest::Approx(120));
    CHECK(gather_value("T (K)\n300\n", {"T", "°C"}) == doctest::Approx(26.85));
    CHECK(gather_value("superheat (K)\n12\n", {"superheat", "°C"}) == doctest::Approx(12));
    CHECK(gather_value("weight_kg\n2\n", {"weight", "g"}) == doctest::Approx(2000));
    CHECK(gather_value("Weight (g)\n500\n", {"weight_kg"}) == doctest::Approx(0.5));
    CHECK(gather_value("pull_speed_mm_h\n30\n", {"pull_speed_mm_min"}) == doctest::Approx(0.5));
    CHECK(gather_value("x3_diameter_mm\n254\n", {"x3_diameter_in"}) == doctest::Approx(10));
    CHECK(gather_value("EPD (1/mm²)\n3\n", {"EPD", "cm^-2"}) == doctest::Approx(300));
    CHECK(gather_value("ramp (deg C/min)\n2\n", {"ramp", "K/h"}) == doctest::Approx(120));
    CHECK(gather_value("x11_pull_rate_mm_min\n2\n", {"x11_pull_rate_mm_min", "mm/min"}) == 2);
    CHECK(gather_value("gap_mm\n2\n", {"gap_mm", "mm/h"}) == 2);

    std::vector<diagnostic> notes;
    const std::vector<variable> inputs{{"weight", "g"}, {"gap"}};
    CHECK(gather(parse_table("weight_kg,gap_mm\n1,2\n"), inputs, "the model", &notes)(0, 1) == 2);
    CHECK(has_note(notes, "converted weight_kg from kg to g"));
    CHECK(has_note(notes, "gap_mm is taken as gap"));
}

TEST_CASE("temperature differences convert without an offset") {
    for (const std::string name : {"dT", "dT1", "melt_dT", "melt ΔT", "overheat", "subcooling"}) {
        CAPTURE(name);
        CHECK(gather_value(name + " (°C)\n12\n", {name, "K"}) == doctest::Approx(12));
    }
    CHECK(gather_value("seedTemp (°C)\n12\n", {"seedTemp", "K"}) == doctest::Approx(285.15));
}

TEST_CASE("a suffix keeps its case, and one letter is a unit after the name of its quantity") {
    CHECK(gather_value("power_MW\n2\n", {"power", "kW"}) == doctest::Approx(2000));
    CHECK(gather_value("power_mW\n2\n", {"power", "W"}) == doctest::Approx(0.002));
    CHECK(gather_value("power (kw)\n2\n", {"power", "W"}) == doctest::Approx(2000));
    CHECK(gather_value("rotation (min-1)\n2\n", {"rotation", "rpm"}) == 2);
    CHECK(gather_value("melt_temp_K\n300\n", {"melt_temp_C"}) == doctest::Approx(26.85));
    CHECK(gather_value("soak_time_h\n2\n", {"soak_time_min"}) == doctest::Approx(120));
    CHECK_THROWS_AS(gather_value("zone_F\n2\n", {"zone_C"}), invalid_data);
    CHECK_THROWS_AS(gather_value("temp\n2\n", {"temp_C"}), invalid_data);
}

TEST_CASE("rename keeps the unit of a suffix, unless it corrects that suffix") {
    CHECK(gather_value("mass_kg\n2\n", {"weight", "g"}, {.rename = {"mass_kg=weight"}}) == doctest::Approx(2000));
    CHECK(gather_value("mass_kg\n2\n", {"weight_g"}, {.rename = {"mass_kg=weight_g"}}) == doctest::Approx(2000));
    CHECK(gather_value("mass_kg\n2\n", {"weight", "g"}, {.rename = {"mass_kg=weight (g)"}}) == 2);
    CHECK(gather_value("T_bar\n2\n", {"temp", "K"}, {.rename = {"T_bar=temp", "temp=temp (K)"}}) == 2);
    CHECK(gather_value("weight_kg\n2\n", {"weight", "g"}, {.rename = {"weight_kg=weight_g"}}) == 2);
    CHECK(gather_value("speed_kg\n2\n", {"speed", "mm/h"}, {.rename = {"speed_kg=speed"}}) == 2);
}

TEST_CASE("incompatible units are refused, and the advised rename corrects one") {
    CHECK_THROWS_WITH(gather_value("speed (kg)\n2\n", {"speed", "mm/h"}), doctest::Contains("speed=speed (mm/h)"));
    CHECK(gather_value("speed (kg)\n2\n", {"speed", "mm/h"}, {.rename = {"speed=speed (mm/h)"}}) == 2);
    CHECK_THROWS_WITH(gather_value("speed_kg\n2\n", {"speed", "mm/h"}), doctest::Contains("OLD=speed"));
    CHECK_THROWS_AS(gather_value("t_max\n2\n", {"t_min"}), invalid_data);
    CHECK(gather_value("v\n2\n", {"speed", "mm/h"}, {.rename = {"v=speed"}}) == 2);
}

TEST_CASE("names match across case, spaces and underscores") {
    const table rows = parse_table("Mass Increment (g),PullSpeed,x1_1,a b,a_b\n1,2,3,4,5\n");
    CHECK(rows.numbers("mass_increment") == numbers{1});
    CHECK(rows.numbers("pull speed") == numbers{2});
    CHECK(rows.find("x11") == nullptr);
    CHECK(rows.numbers("A_B") == numbers{5});
    CHECK_THROWS_WITH((void)rows.find("ab"), doctest::Contains("could be a b or a_b"));
}

TEST_CASE("rename exchanges names, ignores absent ones and refuses collisions") {
    const table rows = parse_table("a (mm),b\n1,2\n", {.rename = {"a=b", "b=a (kg)", "c=d"}});
    CHECK(rows.columns[0].title() == "b (mm)");
    CHECK(rows.columns[1].title() == "a (kg)");
    CHECK_THROWS_WITH((void)parse_table("a,b\n1,2\n", {.rename = {"a=b"}}), doctest::Contains("two columns"));
    CHECK_THROWS_AS((void)parse_table("a,b\n1,2\n", {.rename = {"a"}}), invalid_option);
}

TEST_CASE("recipes that are named like statistics are rows, and statistics are not") {
    CHECK(parse_table("recipe,a,b\nusual,4,7\nmin,1,7\nmax,8,9\n").numbers("a") == numbers{4, 1, 8});
    CHECK(parse_table("recipe,a,b\nA,4,7\nB,5,8\nstd,4,8\n").rows() == 3);
    CHECK(parse_table("recipe,a,b\nA,4,7\nB,5,8\nmax,5,9\n").rows() == 3);
    const std::string runs = "recipe,a,b\nA,4,7\nB,5,9\nC,7,9\n";
    for (const char* end : {"Min,4,7\nMax,7,9\n", "Mean,5.33,8.3\nSD,1.53,1.15\nMedian,5,9\n", "Average,,8.33\n",
                            "Total,16,25\nMean,2,2\n", "Max:,1,1\n"}) {
        CAPTURE(end);
        CHECK(parse_table(runs + end).rows() == 3);
    }
    CHECK(parse_table("run,a\n1,4\n2,5\nMax,9\n").rows() == 2);
}

TEST_CASE("ids keep their spelling") {
    for (const char* id : {"007", "20270109000000003", "98765432109876543210", "1E5", "1.10", "+3"}) {
        CHECK(parse_table(concat("run_id,a\n5,1\n", id, ",2\n")).at("run_id").texts == words{"5", id});
    }
    CHECK(parse_table("run_id,a\n5,1E5\n6,2\n").at("a").texts.empty());
}

TEST_CASE("a column with a fault keeps its numbers") {
    const table rows = parse_table("a;y;d\n1;2,5;3 mm\n2;cracked;4 mm\n3;4;lost\n4;1,5;6 mm\n");
    CHECK(replace_nan(rows.at("y").values) == numbers{2.5, -1, 4, 1.5});
    CHECK(rows.at("y").texts[1] == "cracked");
    CHECK(replace_nan(rows.at("d").values) == numbers{3, 4, -1, 6});
    CHECK(rows.at("d").unit == "mm");
    CHECK_THROWS_AS((void)rows.numbers("y"), invalid_data);
}

} // namespace boule::test::units_and_labels_tests
