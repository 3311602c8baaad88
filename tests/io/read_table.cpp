#include "support/promises.hpp"
#include "support/shared_data.hpp"

#include <boule/core/random.hpp>
#include <boule/io/read_table.hpp>
#include <boule/io/table.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

namespace boule::test::read_table_tests {

using numbers = std::vector<double>;
using words = std::vector<std::string>;

std::string refusal(const std::string& text, const read_options& options = {}) {
    return message_of<error>([&] {
        const table rows = parse_table(text, options, "f.csv");
        for (const column& next : rows.columns) {
            require<invalid_data>(next.fault.empty(), next.fault);
        }
    });
}

numbers first_column(const std::string& text, const read_options& options = {}) {
    const table rows = parse_table(text, options);
    return rows.numbers(rows.columns[0].name);
}

TEST_CASE("no line of statistics becomes a row, and no row or title becomes the names") {
    for (const char* end :
         {"Total,3\nMean,1.5\nStd,0.5\n", "Total:,3\n\nchecked by the night shift\n", "Sum,3\n# end\n"}) {
        CHECK(parse_table(concat("run,y\nA,1\nB,2\n", end)).numbers("y") == numbers{1, 2});
    }
    CHECK(parse_table("level,y\nmax,1\nlow,2\nmax,3\n").numbers("y") == numbers{1, 2, 3});
    CHECK(parse_table("Operator,Ann,,\nrun,speed,T,d\nA,1,2,3\nB,2,3,4\n").numbers("T") == numbers{2, 3});
    CHECK(
        contains_keyword(refusal("run,speed,y\n\nG1,aborted,none yet\nG2,1,2\nG3,2,3\n"), "read_options::header_line"));
    CHECK(contains_keyword(refusal(",speed,load\nr0,err,err\nr1,1,2\nr2,2,3\n"), "read_options::header_line"));
    CHECK(parse_table("speed,p,q\nmm/h,dyn,erg\n1,2,3\n2,3,5\n", {.header_line = 1}).at("q").unit == "erg");
}

TEST_CASE("minutes with seconds, points between semicolons and decimal commas before units") {
    CHECK(first_column("t,y\n00:02.0,1\n01:06.5,2\n") == numbers{2, 66.5});
    CHECK(contains_keyword(refusal("power;y\n1.234;1\n987;2\n"), "read_options::decimal"));
    CHECK(first_column("power;y\n1.234;0.5\n987;2\n") == numbers{1.234, 987});
    CHECK(first_column("speed;y\n3,25 mm/h;1\n4 mm/h;2\n") == numbers{3.25, 4});
}

TEST_CASE("a total of bare numbers does not make names of the measures above it") {
    const table rows = parse_table("run,a,b\nA,12 mm,45%\nB,13 mm,4%\nC,14 mm,5%\nTotal,39,54\n");
    CHECK(rows.numbers("a") == numbers{12, 13, 14});
    CHECK(rows.numbers("b") == numbers{45, 4, 5});
    CHECK(rows.at("a").unit == "mm");
    CHECK(parse_table("run,a\nA,12 mm\nB,13 mm\nSum,25\nMean,12.5\n").numbers("a") == numbers{12, 13});
    CHECK(contains_keyword(refusal("run,width,share\nlot,depth,yield\nA,12 mm,45%\nTotal,12,45\n"),
                           "read_options::header_line"));
    CHECK(contains_keyword(refusal("run,width,depth\nsize,12 mm,45 mm\nA,1,2\nB,3,4\n"), "read_options::header_line"));
}

TEST_CASE("files as people save them give the clean file's table") {
    for (const char* text : {
             "speed,power\n0.5,1200\n-1.25,1300\n2,1400\n",
             "speed;power\n0,5;1200\n-1,25;1300\n2;1400",
             "speed\tpower\r\n0.5\t1200\r\n-1.25\t1300\r\n2\t1400\r\n",
             "speed|power\r0.5|1200\r-1.25|1300\r2|1400\r",
             "  speed   power\n    0.5    1200\n  -1.25    1300\n      2    1400\n",
             "speed (mm/h) power (W)\n0,5 1200\n-1,25 1300\n2 1400\n",
             "\xEF\xBB\xBF\"speed\",\"power\"\n\"0.5\",\"1200\"\n\"-1.25\",\"1300\"\n\"2\",\"1400\"\n\"\",\"\"\n",
             "speed,power\n\"0,5\",1200\n\"-1,25\",1300\n2,1400\n",
             "Growth runs,\n,\nspeed,power\n0.5,1200\n-1.25,1300\n2,1400\n,\n,\n",
             "Exported,Monday\nRows,3\n\nspeed,power\n0.5,1200\n-1.25,1300\n2,1400\n",
             "# by the logger\nspeed,power\nmm/h,W\n0.5,1200\n# restarted\n-1.25,1300\n2,1400\n",
             "mm/h,W\nspeed,power\n0.5,1200\n-1.25,1300\n2,1400\n",
             "# speed power\n0.5 1200\n-1.25 1300\n2 1400\n",
             "speed,power,\n0.5,1200,\n\n-1.25,1300,\n   \n2,1400,\n",
             "speed,power\n0.5,1200,,\n-1.25,1300,\n2,1400\n",
             "speed,power,\n0.5,1200\n-1.25,1300\n2,1400\n",
             ",speed,power\n0,0.5,1200\n1,-1.25,1300\n2,2,1400\n",
             "\"speed\",\"power\"\n\"1\",0.5,1200\n\"2\",-1.25,1300\n\"3\",2,1400\n",
             " POWER , Speed \n1200, +.5\n1300, \u22121.25\n1.4E3, 2.\n",
             "sep=;\nspeed;power\n0,5;1.200,0\n-1,25;1 300\n2;1\u00A0400\n",
             "speed,power\n0.5,\"1,200\"\n-1.25,\"1,300\"\n2,\"1,400\"\n",
             "run,speed,power\n#1,0.5 mm/h,1200\n#2,-1.25 mm/h,1300\n#3,2 mm/h,1400\nTotal,1.25,3900\n",
             "```csv\nspeed,power\n0.5,1200\n-1.25,1300\n2,1400\n```\n",
             ("when     pull speed  speed  power\n2026-03-04 12:00:00  1  0.5  1200\n2026-03-04 12:00:02  1  -1.25  "
              "1300\n2026-03-04 12:00:04  1  2  1400\n"),
         }) {
        CAPTURE(std::string(text));
        const table rows = parse_table(text);
        CHECK(rows.numbers("speed") == numbers{0.5, -1.25, 2});
        CHECK(rows.numbers("power") == numbers{1200, 1300, 1400});
    }
}

TEST_CASE("names and units") {
    const table rows =
        parse_table("Température [°C],直径（mm）,v/G (cm²/(K·min)),rate (g/mm),rate (g/s),T,t\n1,2,3,4,5,6,7\n");
    CHECK(rows.names() == words{"Température", "直径", "v/G", "rate (g/mm)", "rate (g/s)", "T", "t"});
    CHECK(rows.at("TEMPÉRATURE").unit == "°C");
    CHECK(rows.at("直径").unit == "mm");
    CHECK(rows.at("v/G (cm²/(K·min))").unit == "cm²/(K·min)");
    CHECK(rows.numbers("t") == numbers{7});
    CHECK(parse_table("a,b\n-,-\n1,2\n").rows() == 1);
    CHECK(parse_table("T,P\nK,bar\n1,2\n").at("T").unit == "K");
    CHECK(parse_table("sample,400,450,y\nA,1,2,3\nB,4,5,6\n").numbers("450") == numbers{2, 5});
    CHECK(parse_table("# note\nA,2\nB,4\n", {.header_line = 0}).numbers("column2") == numbers{2, 4});
    CHECK(parse_table("Runs,May\n1,2,3\n4,5,6\n", {.header_line = 0}).numbers("column3") == numbers{3, 6});
    CHECK(parse_table("1 2\n3 4\n").names() == words{"column1", "column2"});
    CHECK(parse_table("a,a\n1,2\n", {.names = {"x", "y (g)"}}).at("y").unit == "g");
}

TEST_CASE("the logger's layout has units in a comment above the names") {
    const table rows =
        parse_table("# datetime,s,DEG C,\ntime_abs,time_rel,Temperature,\n"
                    "2022-05-12 10:00:00.250+02:00,0.0,1412.5,\n2022-05-12 10:00:02.250+02:00,2.0,nan,\n");
    CHECK(rows.names() == words{"time_abs", "time_rel", "Temperature"});
    CHECK(rows.at("temperature").unit == "DEG C");
    CHECK(rows.numbers("time_abs") == numbers{1652342400.25, 1652342402.25});
    CHECK(rows.at("temperature").is_missing(1));
    CHECK(rows.lines == std::vector<std::size_t>{3, 4});
}

TEST_CASE("missing values keep their rows") {
    const table rows =
        parse_table("a,b\n1,1\nNA,2\nnan,3\n#N/A,4\n,5\n-999.0,6\nerr,7\n", {.missing = {"-999", "err"}});
    CHECK(rows.numbers("b") == numbers{1, 2, 3, 4, 5, 6, 7});
    for (std::size_t i = 1; i < 7; ++i) {
        CHECK(std::isnan(rows.numbers("a")[i]));
    }
}

TEST_CASE("time stamps in the common spellings") {
    for (const std::string& stamp : std::vector<std::string>{
             "2026-03-14T15:09:26Z", "2026-03-14 16:09:26.0+01:00", "2026/03/14 15:09:26", "14.03.2026 15:09:26,0",
             "14/03/2026 15:09:26", "3/14/2026 3:09:26 PM", "14 Mar 2026 15:09:26", "14-Mar-26 15:09:26",
             "Sat, March 14, 2026 10:09:26 -0500", "2026年3月14日 15:09:26", "20260314T150926"}) {
        CAPTURE(stamp);
        CHECK(first_column("when;x\n" + stamp + ";1\n") == numbers{1773500966}); // date -u -d '2026-03-14 15:09:26' +%s
    }
    CHECK(first_column("when,x\n25:00:01.5,1\n") == numbers{90001.5});
    CHECK(first_column("when,x\n03/04/2026,1\n13/04/2026,2\n")[0] == 1775174400);
    CHECK(first_column("when,x\n03/04/2026,1\n", {.dates = date_order::mdy})[0] == 1772582400);
    CHECK(parse_table("when,x\n2026-02-30,1\n").at("when").kind == column_kind::text);
}

TEST_CASE("a doubt is refused with its place, its cause and the option that settles it") {
    const auto says = [](const std::string& text, const words& parts) {
        const std::string message = refusal(text);
        CAPTURE(message);
        for (const std::string& part : parts) {
            CHECK(message.find(part) != std::string::npos);
        }
    };
    says("a;b\n1,234;5\n", {"f.csv, line 2, column a", "1,234", "read_options::decimal"});
    says("a\n1,234\n2,345\n", {"line 2, column a", "read_options::decimal"});
    says("a,b\n03/04/2026,5\n", {"line 2, column a", "03/04/2026", "read_options::dates"});
    says("a,b, a\n1,2,3\n", {"line 1", "columns 1 and 3", "read_options::names"});
    says("a,b\n1,2\n3,oops\n5,6\n7,8\n", {"line 3, column b", "oops", "read_options::missing"});
    says("a,b\n1,2.5\n3,(0.5)\n5,(1.5)\n7,0.25-\n", {"line 3, column b", "(0.5)", "correct it"});
    says("a,b\n1,2.5\n3,<0.1\n5,<0.1\n", {"line 3, column b", "<0.1", "correct it"});
    CHECK(message_of<invalid_data>([] {
              return parse_table("a,b\n1,2\n3,low\n5,high\n", {.header_line = 1}).numbers("b");
          }).find("low") != std::string::npos);
    says("a;b\n1.5;2\n2,5;3\n3.5;6\n4.5;8\n", {"line 3, column a", "one decimal mark"});
    says("run,y\nA,failed\nB,2\nC,3\nD,4\n", {"line 1", "line 2", "read_options::header_line"});
    says("A,1,2\nB,3,4\n", {"line 1", "read_options::header_line"});
    says("a,b\n1,5,2,5\n3,5,4,5\n", {"line 2", "4 fields"});
    says("a,b,c\n1,2,3\n4,5\n6,7,8\n", {"line 3", "only 2"});
    says("a,b\n1,2\n3,4,5\n6,7\n", {"line 3", "more than"});
    says("a,b\n1,2\n3,\"x\n5,6\n", {"line 3, column 2", "quote"});
    says("a,b\n1,2\n\xE9,3\n", {"line 3", "read_options::encoding"});
    says("PK\x03\x04rest", {"workbook", "CSV"});
    says("", {"empty"});
    says("a,b\n", {"no rows"});
    says(std::string(limits::table_columns + 5, ',') + "a\n" + std::string(limits::table_columns + 5, ',') + "1\n",
         {"limit"});

    CHECK(first_column("a;b\n1,234;5\n", {.decimal = decimal_mark::comma}) == numbers{1.234});
    CHECK(first_column("a;b\n1,234;5\n", {.decimal = decimal_mark::point}) == numbers{1234});
    CHECK(first_column("a;b\n1,234;0,5\n") == numbers{1.234});
    CHECK(first_column("a;b\n1.234;0,5\n") == numbers{1234});
    CHECK(first_column("a;b\n1.000;5\n", {.decimal = decimal_mark::comma}) == numbers{1000});
    says("a;b;c\n1,234;0,5;0.5\n", {"column a", "read_options::decimal"});
    CHECK(parse_table("run,y\nA,failed\nB,2\n", {.header_line = 1, .missing = {"failed"}}).rows() == 2);
    CHECK(parse_table("temp\xE9rature,b\n1,2\n", {.encoding = "windows-1252"}).columns[0].name == "température");
    CHECK(first_column(std::string("\xFF\xFEx\0\n\0007\0", 8), {.encoding = "utf-16"}) == numbers{7});
}

TEST_CASE("text that first shows far down a number column is found") {
    std::string text = "a,b\n";
    for (int i = 0; i < 500; ++i) {
        text += concat(i, ",", i == 400 ? "x" : "1", "\n");
    }
    CHECK(refusal(text).starts_with("f.csv, line 402, column b"));
}

TEST_CASE("numbers of any length are rounded as from_chars rounds them") {
    random_engine random(2);
    std::string text = "x\n";
    numbers expected;
    for (int i = 0; i < 3000; ++i) {
        const std::string cell = rounded_text(random.normal() * std::pow(10.0, (i % 9) - 4), 1 + (i % 17));
        std::from_chars(cell.data(), cell.data() + cell.size(), expected.emplace_back());
        text += cell + "\n";
    }
    CHECK(first_column(text) == expected);

    std::string wide = "x,y\n";
    for (std::size_t at = 2; at < text.size(); ++at) {
        wide += text[at] == '\n' ? ",0\n" : text.substr(at, 1);
    }
    CHECK(first_column(wide) == expected);
}

TEST_CASE("quoted fields and codes keep their spelling") {
    const table rows = parse_table("zip,note,n\n08123,\"a, \"\"b\"\"\nc\",1\n12345678901234567891,d,2\n");
    CHECK(rows.at("zip").texts == words{"08123", "12345678901234567891"});
    CHECK(rows.at("note").texts == words{"a, \"b\"\nc", "d"});
    CHECK(rows.lines == std::vector<std::size_t>{2, 4});
}

TEST_CASE("written text does not become a formula") {
    table rows;
    rows.add({.name = "=cmd()", .kind = column_kind::text, .texts = {"=1+1", " @x", "-2+3", "-2", "+a,b"}});
    rows.add({.name = "y", .unit = "mm", .values = {-1.5, missing, 1e5, 1e-20, 0}});
    CHECK(to_csv(rows) == "'=cmd(),y (mm)\n'=1+1,-1.5\n' @x,\n'-2+3,100000\n-2,1e-20\n\"'+a,b\",0\n");
}

TEST_CASE("random tables read back exactly in random dialects") {
    random_engine random(5);
    const auto pick = [&random](const words& choices) { return choices[random.below(choices.size())]; };
    for (int round = 0; round < 150; ++round) {
        const std::string separator = pick({",", ";", "\t", ", ", "|"});
        const std::string end = pick({"", separator}) + pick({"\n", "\r\n", "\r"});
        const bool comma = random.below(2) == 0;
        const std::string quote = comma && separator[0] == ',' ? "\"" : pick({"", "\""});
        matrix values(2 + random.below(8), 2 + random.below(4));
        std::string text = pick({"", "\xEF\xBB\xBF"}) + pick({"", "Title\n\n", "# note\n"}) + "label";
        for (std::size_t j = 0; j < values.columns(); ++j) {
            text += concat(separator, quote, "input ", j, pick({"", " (mm)", " [K]"}), quote);
        }
        for (std::size_t i = 0; i < values.rows(); ++i) {
            text += concat(end, pick({"", "", end}), pick({"plain", "two words", "\"a,b;c\""}));
            for (std::size_t j = 0; j < values.columns(); ++j) {
                values(i, j) =
                    i > 1 && random.below(6) == 0 ? missing : random.normal() * std::pow(10.0, 3 * random.normal());
                std::string cell = std::isnan(values(i, j)) ? pick({"", "NA", "nan"}) : concat(values(i, j));
                std::ranges::replace(cell, '.', comma ? ',' : '.');
                text += concat(separator, quote, cell, quote);
            }
        }
        CAPTURE(text);
        const table first = parse_table(text);
        for (const table& rows : {first, parse_table(to_csv(first))}) {
            REQUIRE(rows.rows() == values.rows());
            for (std::size_t j = 0; j < values.columns(); ++j) {
                CHECK(join(rows.numbers(concat("input ", j))) == join(values.column(j).to_vector()));
            }
        }
    }
}

TEST_CASE("damaged text is read into a whole table or refused") {
    const std::string whole = "# s,mm\nt;\"a b\";c [K]\n03/04/2026 1:02;1,5;\"x\"\"y\"\n13/04/2026 1:03;2.000,5;é\n";
    const std::string marks = ",;\t \"\r\n#(.)1-\xC3";
    random_engine random(9);
    for (int round = 0; round < 400; ++round) {
        std::string text = whole.substr(0, 1 + random.below(whole.size()));
        for (int change = 0; change < 3; ++change) {
            text[random.below(text.size())] = marks[random.below(marks.size())];
        }
        static_cast<void>(message_of<error>([&] {
            const table rows = parse_table(text);
            CHECK(std::ranges::count(rows.columns, rows.lines.size(), &column::size) == std::ssize(rows.columns));
        }));
    }
}

TEST_CASE("real files read as they are" * requires_shared_data{}) {
    const auto runs = get_shared_data_path("files/germanium_runs/rawdata_all_sheets.csv");
    CHECK(read_table(runs).rows() == 641);
    CHECK(read_table(runs).at("Detector grade portion").unit == "%");
    const table log = read_table(get_shared_data_path("files/furnace_logger/G1_IKZ_NSI_23_for_NOMADtest.csv"));
    CHECK(log.columns.size() == 90);
    CHECK(log.numbers("T Ist H1 Time")[1] - log.numbers("T Ist H1 Time")[0] == 15);
    CHECK(read_table(get_shared_data_path("process/gas_furnace/gas-furnace.csv")).rows() == 296);
    CHECK(read_table(get_shared_data_path("process/debutanizer/debutanizer_data.txt")).numbers("column8") ==
          read_table(get_shared_data_path("process/debutanizer/all.csv")).numbers("y"));
}

} // namespace boule::test::read_table_tests
