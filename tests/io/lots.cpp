#include <boule/io/lots/select_log.hpp>
#include <boule/io/read_table.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace boule::test::lots_tests {

using values = std::vector<double>;

std::vector<lot_table> lots_of(std::string_view text) { return split_lots(parse_table(text), "run_07", ""); }

/// With -1 for NaN, so that vectors compare.
values marked(values cells) {
    for (double& cell : cells) {
        cell = std::isnan(cell) ? -1 : cell;
    }
    return cells;
}

TEST_CASE("roles are found by name, and labels are no inputs") {
    const selected_log chosen = select_log(lots_of("batch_id,Time (min),PullSpeed,Melt weight (kg),phase,gas,d\n"
                                                   "1,0,0.5,90,body,3,200\n1,1,0.6,89,tail,3,190\n"
                                                   "2,0,0.5,80,body,3,201\n2,1,0.7,79,tail,3,191\n"),
                                           {.output = "d", .where = {"phase=tail"}});
    REQUIRE(chosen.log.lots.size() == 2);
    REQUIRE(chosen.log.channels.size() == 2);
    CHECK(chosen.log.channels[chosen.roles.weight.value()].kind == channel_kind::total);
    CHECK(chosen.log.channels[chosen.roles.speed.value()].name == "PullSpeed");
    CHECK(chosen.log.lots[1].times == values{0, 60});
    CHECK(marked(chosen.log.lots[1].outputs) == values{-1, 191});
    CHECK(chosen.log.layout.phase.value().value == "tail");
}

TEST_CASE("a log's faults are refused with their place") {
    const std::vector<lot_table> restarted = lots_of("time,x,y\n0,1,1\n2,2,3\n0,4,2\n");
    CHECK_THROWS_WITH((void)select_log(restarted, {.output = "y"}), doctest::Contains("line 4, column time"));
    CHECK_THROWS_AS((void)select_log(restarted, {.output = "y", .inputs = {"x", "Y"}}), invalid_option);
}

TEST_CASE("a later lot's units are converted or refused") {
    std::vector<lot_table> lots = lots_of("x (mm/min),y\n1,1\n2,3\n");
    lots.push_back(lots_of("y,x (mm/h)\n1,60\n3,30\n").front());
    CHECK(select_log(lots, {.output = "y"}).log.lots[1].inputs(1, 0) == doctest::Approx(0.5));
    lots.push_back(lots_of("y,x (kg)\n1,60\n3,30\n").front());
    CHECK_THROWS_AS((void)select_log(lots, {.output = "y"}), invalid_data);
}

TEST_CASE("truth is joined by lot and length, with an offset") {
    const truth_table truth{parse_table("lot,length,diameter\n7,0.5,300\n7,2,280\n7,9,100\n8,1,5\n"), 100};
    const selected_log chosen = select_log(lots_of("length,x\n100,1\n100.6,3\n101.2,2\n101.8,5\n102.4,4\n"),
                                           {.output = "diameter", .truth = truth});
    CHECK(marked(chosen.log.lots[0].outputs) == values{-1, 300, -1, -1, 280});
    CHECK(chosen.notes.back().text().find("2 of 4 measurements") != std::string::npos);
}

TEST_CASE("devices are joined without showing a reading early") {
    const table joined = join_devices({parse_table("time,T\n0,10\n2,20\n4,30\n", {}, "pyrometer.csv"),
                                       parse_table("time,T,phase\n1,5,body\n4,6,tail\n", {}, "heater.csv")},
                                      "", "run");
    CHECK(joined.numbers("time") == values{0, 1, 2, 4});
    CHECK(marked(joined.numbers("pyrometer.T")) == values{10, -1, 20, 30});
    CHECK(marked(joined.numbers("heater.T")) == values{-1, 5, -1, 6});
    CHECK(joined.at("phase").texts == std::vector<std::string>{"", "body", "body", "tail"});
}

TEST_CASE("a time of day takes its date from a column of dates") {
    const table rows = parse_table("date,time,x\n2026-03-01,23:59:59,1\n2026-03-02,00:00:01,2\n");
    const values seconds = clock_seconds(rows, find_clock(rows));
    CHECK(seconds[1] - seconds[0] == 2);
}

} // namespace boule::test::lots_tests
