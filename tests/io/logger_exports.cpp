#include "table_support.hpp"

#include <boule/io/lots/select_log.hpp>
#include <boule/io/read_table.hpp>
#include <boule/io/xlsx/detail/cell_format.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <ranges>
#include <string>
#include <vector>

// The fixtures follow the layouts of real exports; their values are invented.

namespace boule::test::logger_exports_tests {

using namespace table_support;

/// The seconds since the first row.
numbers get_elapsed(const table& rows) {
    numbers seconds = clock_seconds(rows, find_clock(rows));
    for (const double first = seconds[0]; double& value : seconds) {
        value = std::round((value - first) * 1000) / 1000;
    }
    return seconds;
}

words get_default_inputs(const table& rows, const std::string& output) {
    words names;
    for (const log_channel& channel : select_log(split_lots(rows, "lot", ""), {.output = output}).log.channels) {
        names.push_back(channel.name);
    }
    return names;
}

const std::string labview_header = "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2027/01/05\n"
                                   "Time\t08:00:00\n***End_of_Header***\t\n\t\n";

std::string make_labview_segment(const std::string& start_time, const std::string& rows) {
    return "Channels\t2\t\t\nSamples\t2\t2\t\nDate\t2027/01/05\t2027/01/05\t\nTime\t" + start_time + "\t" + start_time +
           "\t\nY_Unit_Label\tkW\tDeg C\t\nX_Dimension\tTime\tTime\t\nX0\t0,0E+0\t0,0E+0\t\nDelta_X\t0,5\t0,5\t\n"
           "***End_of_Header***\t\t\t\nX_Value\theat\tmelt\tComment\n" +
           rows + "\t\n";
}

TEST_CASE("LabVIEW: segments, decimal commas, an empty clock and omitted comments") {
    for (const char* cells : {"\t1,25\t900,5\n\t2,25\t901,5\tseed in\n", "0\t1,25\t900,5\n0,5\t2,25\t901,5\n"}) {
        const table rows = parse_table(labview_header + make_labview_segment("08:00:00,25", cells) +
                                       make_labview_segment("08:00:10,25", cells));
        CHECK(rows.numbers("heat") == numbers{1.25, 2.25, 1.25, 2.25});
        CHECK(rows.at("melt").unit == "Deg C");
        CHECK(get_elapsed(rows) == numbers{0, 0.5, 10, 10.5});
        CHECK(get_default_inputs(rows, "melt") == words{"heat"});
    }
    const std::string segment = make_labview_segment("08:00:00", "0\t1,5\t900\n0,5\t2,5\t901\n");
    CHECK(parse_table(labview_header + segment + segment).numbers("lot") == numbers{1, 1, 2, 2});
    CHECK_THROWS_WITH(
        (void)parse_table(labview_header + segment + "Channels\t1\n***End_of_Header***\nX_Value\tgas\n0\t1\n"),
        doctest::Contains("other columns"));
}

TEST_CASE("a time column for each channel becomes one clock, and repeated names are numbered") {
    const std::string header = labview_header + "Y_Unit_Label\tV\t\tV\t\n***End_of_Header***\n"
                                                "X_Value\tVoltage\tX_Value\tVoltage\tComment\n";
    const table equal = parse_table(header + "0\t1.5\t0\t7\n1\t2.5\t1\t8\n");
    CHECK(equal.columns.size() == 4);
    CHECK(equal.numbers("Voltage") == numbers{1.5, 2.5});
    CHECK(equal.numbers("Voltage_2") == numbers{7, 8});
    const table unequal = parse_table(header + "0\t1.5\t0\t7\n1\t2.5\t2\t8\n2\t3.5\t\t\n");
    CHECK(get_elapsed(unequal) == numbers{0, 1, 2});
    CHECK(replace_nan(unequal.numbers("Voltage_2")) == numbers{7, -1, 8});
    const table trend =
        parse_table("T1 Time;T1 ValueY;T2 Time;T2 ValueY\n05.01.2027 08:00:00;1,5;05.01.2027 08:00:01;7\n"
                    "05.01.2027 08:00:02;2,5;05.01.2027 08:00:02;8\n");
    CHECK(replace_nan(trend.numbers("T2 ValueY")) == numbers{-1, 7, 8});
}

TEST_CASE("TOA5: three header rows, a record counter and appended files") {
    const std::string header =
        "\"TOA5\",\"puller\",\"CR6\",\"811\",\"CR6.Std.12\",\"CPU:a.CR6\",\"40\",\"Slow\"\n"
        "\"TIMESTAMP\",\"RECORD\",\"wind\",\"melt\"\n\"TS\",\"RN\",\"meters/second\",\"degrees\"\n"
        "\"\",\"\",\"Smp\",\"Min\"\n";
    const table rows =
        parse_table(header + "\"2027-01-05 08:00:00\",510,3,900\n\"2027-01-05 08:00:00.5\",511,\"NAN\",902\n" + header +
                    "\"2027-01-05 08:00:02\",514,4,901\n");
    CHECK(get_elapsed(rows) == numbers{0, 0.5, 2});
    CHECK(rows.at("wind").unit == "meters/second");
    CHECK(get_default_inputs(rows, "melt") == words{"wind"});
}

TEST_CASE("Graphtec: milliseconds in a column, padded signs and fault codes") {
    const table rows =
        parse_table("Vendor,GRAPHTEC\nSampling interval,500ms\nAMP settings\nCH,Signal name,Input,Range,Filter,Span,,\n"
                    "CH1,\"CH 1\",DC,1V,Off,1.0,-1.0,V\nData\nNumber,Date&Time,ms,CH1,CH2,Alarm1-10,AlarmOut\n"
                    "NO.,Time,ms,V,degC,A1234567890,A1234\n1,2027/01/15 08:00:00,0,+ 0.25,BURNOUT,LLLLLLLLLL,LLLL\n"
                    "2,2027/01/15 08:00:00,500,- 0.50,+21.5,LLLLLLLLLL,LLLL\n3,2027/01/15 "
                    "08:00:01,0,+++++++,+22.5,LHLLLLLLLL,LLLL\n");
    CHECK(get_elapsed(rows) == numbers{0, 0.5, 1});
    CHECK(replace_nan(rows.numbers("CH1")) == numbers{0.25, -0.5, -1});
    CHECK(rows.at("CH2").unit == "degC");
    CHECK(has_note(rows.notes, "BURNOUT"));
    CHECK(get_default_inputs(rows, "CH2") == words{"CH1"});
}

TEST_CASE("Keysight: fractions after a colon, labels in names and alarm columns") {
    const table rows = parse_table(
        "Name:,Furnace\nTotal Channels:,2\nChannel,Name,Function,Range,Resolution,Scale,Gain,Offset,Label\n"
        "101,heat,DC Voltage,Auto,5.5,False,1,0,VDC\nScan Control:,Start Action:,Immediately\n"
        "Scan,Time,101 <heat> (VDC),Alarm 101,102 <melt> (C),Alarm 102\n41,1/15/2027 08:00:00:125,1.5,0,900,0\n"
        "42,1/15/2027 08:00:01:250,2.5,2,901,0\n43,1/15/2027 08:00:02:005,2,0,905,1\n");
    CHECK(get_elapsed(rows) == numbers{0, 1.125, 1.88});
    CHECK(get_default_inputs(rows, "melt") == words{"heat"});
}

TEST_CASE("Yokogawa: channels are named in labelled rows") {
    const std::string header = "Model,GX20\nSampling Interval,1,s\nCh,,,0001,0002\nTag,,,heat,\nUnit,,,kW,°C\n";
    const std::string cells =
        "2027/01/15,23:59:59,0.5,1.5,900\n2027/01/16,00:00:00,0.0,2.5,901\n2027/01/16,00:00:00,0.5,2,905\n";
    const table rows = parse_table(header + "Date,Time,sec,,\n" + cells);
    CHECK(rows.at("heat").unit == "kW");
    CHECK(rows.numbers("0002") == numbers{900, 901, 905});
    CHECK(get_elapsed(rows) == numbers{0, 0.5, 1});
    CHECK(get_default_inputs(rows, "0002") == words{"heat"});
    CHECK(parse_table(header + "Sampling Data\n" + cells).numbers("heat") == numbers{1.5, 2.5, 2});
    CHECK(parse_table(header + "Date,Time,sec,MAX,MAX\n" + cells).numbers("heat MAX") == numbers{1.5, 2.5, 2});
}

TEST_CASE("HOBO: units after a comma, and dates that only continuity orders") {
    const table rows =
        parse_table("\"Plot Title: hall\"\n\"#\",\"Date Time, GMT-05:00\",\"Temp, °F (LGR S/N: 7, SEN S/N: "
                    "7)\",\"Stopped (LGR S/N: 7)\"\n"
                    "1,01/05/27 11:50:00 PM,68.5\n2,01/06/27 12:00:00 AM,68.7\n3,01/06/27 12:10:00 AM,68.9,Logged\n");
    CHECK(rows.at("Temp").unit == "°F");
    CHECK(get_elapsed(rows) == numbers{0, 600, 1200});
    CHECK(has_note(rows.notes, "read_options::dates"));
}

TEST_CASE("Eurotherm: descriptions below the units, and messages among the rows") {
    const table rows =
        parse_table("Instrument,Name=,Puller,Serial Number=,12\nGroup Name=,Zone 1\nDate/Time,top,bottom\n"
                    ",°C,°C\n,Upper heater,Lower heater\n15/01/27 08:00:00,900,800\n15/01/27 08:00:01,901,801\n"
                    "15/01/27 08:00:01,Alarm 1 on\n15/01/27 08:00:02,902,802\n",
                    {.dates = date_order::dmy});
    CHECK(rows.numbers("top") == numbers{900, 901, 902});
    CHECK(rows.at("bottom").unit == "°C");
    CHECK(parse_table(",heat,melt\n,kW,°C\n,Heater,Melt surface\n08:00:00,1.5,900\n").at("melt").unit == "°C");
}

TEST_CASE("a historian's tags become channels") {
    const std::string wincc =
        "\"VarName\";\"TimeString\";\"VarValue\";\"Validity\";\"Time_ms\"\n"
        "\"heat\";\"15.01.2027 08:00:04\";3,5;1;46402333379,6\n\"melt\";\"15.01.2027 08:00:04\";0;0;46402333379,6\n"
        "\"$RT_OFF$\";\"15.01.2027 08:00:05\";0;2;46402333391,2\n"
        "\"heat\";\"15.01.2027 08:00:00\";1,5;1;46402333333,3\n\"melt\";\"15.01.2027 08:00:00\";900;1;46402333333,3\n"
        "\"$RT_COUNT$\";5;;;\n";
    const table rows = parse_table(wincc, {.rename = {"heat=power (kW)"}});
    CHECK(rows.names() == words{"TimeString", "power", "melt"});
    CHECK(get_elapsed(rows) == numbers{0, 4});
    CHECK(replace_nan(rows.numbers("melt")) == numbers{900, -1});
    CHECK(parse_table(wincc, {.text = {"VarName"}}).rows() == 4);

    const table pi = parse_table(
        "Tag,Timestamp,Value,UOM,Batch\nheat,15-Jan-2027 08:00:00,1.5,kW,7\nheat,15-Jan-2027 08:00:02,I/O "
        "Timeout,kW,7\n"
        "heat,15-Jan-2027 08:00:04,2,kW,8\nphase,15-Jan-2027 08:00:00,body,,7\nphase,15-Jan-2027 08:00:04,tail,,8\n");
    CHECK(replace_nan(pi.numbers("heat (kW)")) == numbers{1.5, -1, 2});
    CHECK(pi.at("phase").texts == words{"body", "body", "tail"});
    CHECK(pi.at("batch").texts == words{"7", "7", "8"});

    const table ignition = parse_table(
        "tagid,intvalue,floatvalue,dataintegrity,t_stamp\n1,,1.5,192,1800000000000\n2,7,,192,1800000000000\n"
        "1,,0,0,1800000000500\n2,8,,192,1800000000500\n");
    CHECK(get_elapsed(ignition) == numbers{0, 0.5});
    CHECK(replace_nan(ignition.numbers("1")) == numbers{1.5, -1});
    CHECK(ignition.numbers("2") == numbers{7, 8});
    const table by_stamp = parse_table("Time_ms,Time,Tag,Value\n1,08:00:00,heat,1\n2,08:00:05,HEAT,2\n");
    CHECK(by_stamp.names() == words{"Time", "heat"});
    CHECK(parse_table("time,name,speed,value\n0,a,1.5,2\n1,a,2.5,3\n").columns.size() == 4);
}

TEST_CASE("two devices with the same tags get a channel each") {
    const table named = parse_table("time,furnace,tag,value\n0,F1,heat,1\n1,F2,heat,7\n2,F1,heat,2\n3,F2,heat,8\n");
    CHECK(replace_nan(named.numbers("F1 heat")) == numbers{1, -1, 2, -1});
    const table repeated = parse_table("time,side,tag,value\n0,top,T,1\n0,base,T,7\n2,top,T,2\n2,base,T,8\n");
    CHECK(repeated.numbers("base T") == numbers{7, 8});
    for (const char* text : {"time,furnace,tag,value\n0,F1,T,1\n1,F1,T,2\n2,F1,T,3\n3,F1,T,4\n",
                             "time,operator,tag,value\n0,Ann,T,1\n1,Ann,T,2\n2,Bo,T,3\n3,Bo,T,4\n"}) {
        CHECK(parse_table(text).numbers("T") == numbers{1, 2, 3, 4});
    }
}

TEST_CASE("a historian's lots keep their own readings when their clocks overlap") {
    const table rows = parse_table("time,lot,tag,value\n0,B,heat,1\n5,B,heat,2\n5,B,melt,900\n"
                                   "0,A,heat,7\n0,A,melt,950\n5,A,melt,951\n");
    CHECK(rows.at("lot").texts == words{"B", "B", "A", "A"});
    CHECK(rows.numbers("time") == numbers{0, 5, 0, 5});
    CHECK(replace_nan(rows.numbers("heat")) == numbers{1, 2, 7, -1});
    CHECK(replace_nan(rows.numbers("melt")) == numbers{-1, 900, 950, 951});
}

TEST_CASE("Wonderware, OPC UA and InfluxDB exports become channels") {
    CHECK(parse_table("DateTime,TagName,Value,vValue,Quality,QualityDetail,OPCQuality\n"
                      "2027-01-05 08:00:00,heat,1.5,1.5,0,192,192\n2027-01-05 08:00:02,heat,2.5,2.5,0,192,192\n")
              .numbers("heat") == numbers{1.5, 2.5});
    CHECK(replace_nan(parse_table("SourceTimestamp,NodeId,Value,StatusCode\n2027-01-05 08:00:00,heat,1.5,Good\n"
                                  "2027-01-05 08:00:02,heat,0,BadTimeout\n")
                          .numbers("heat")) == numbers{1.5, -1});
    const std::string range = ",,0,2027-01-05T00:00:00Z,2027-01-06T00:00:00Z,";
    const table influx =
        parse_table(",result,table,_start,_stop,_time,_value,_field,_measurement\n" + range +
                    "2027-01-05T08:00:00Z,1.5,heat,puller\n" + range + "2027-01-05T08:00:02Z,2.5,heat,puller\n");
    CHECK(influx.numbers("heat") == numbers{1.5, 2.5});
    CHECK(get_elapsed(influx) == numbers{0, 2});
}

TEST_CASE("a run book with times or durations keeps its rows") {
    for (const char* text :
         {"run,melt time,melt power,neck time,neck speed\nA,3:30,41,1:15,5\nB,2:10,44,1:40,6\nC,4:00,42,0:50,4\n"
          "D,2:45,40,1:05,7\n",
          "start time,start weight,end time,end weight\n2027-01-05 08:00,9,2027-01-06 10:00,2\n"
          "2027-01-12 08:00,8,2027-01-13 11:00,1\n2027-01-19 08:00,9,2027-01-20 09:00,3\n"
          "2027-01-26 08:00,7,2027-01-27 12:00,2\n",
          "name,sample id,time,value\nA,4,30,1.5\nA,7,10,2.5\nA,3,25,2\nA,9,15,3\n"}) {
        CAPTURE(text);
        const table rows = parse_table(text);
        CHECK(rows.rows() == 4);
        CHECK(rows.columns.size() >= 4);
    }
}

TEST_CASE("an unquoted unit in a workbook's number format does not make a date") {
    using enum detail::cell_format::category;
    for (const char* code : {"0.0 mm", "0 h", "0.00 mm/h", "General mm", "0.0\" mm\""}) {
        CHECK(detail::cell_format::from_code(code).kind == number);
    }
    for (const char* code : {"mm:ss.0", "hh:mm:ss,000", "[h]:mm", "[ss].00"}) {
        CHECK(detail::cell_format::from_code(code).kind == time);
    }
    CHECK(detail::cell_format::from_code("[$-407]yyyy-mm-dd hh:mm:ss.000").kind == date);
}

TEST_CASE("several rows may omit their last fields, but one short row is refused") {
    CHECK(replace_nan(parse_table("time,a,b\n0,1\n1,2,7\n2,3\n").numbers("b")) == numbers{-1, 7, -1});
    CHECK(parse_table("run,y,shield\nA,1\nB,2,CFC\nC,3\n").at("shield").texts == words{"", "CFC", ""});
    CHECK(parse_table("run,y,notes\nA,1\n").numbers("y") == numbers{1});
    CHECK_THROWS_WITH((void)parse_table("time,a,b\n0,1,5\n1,2,7\n2,3\n"), doctest::Contains("line 4: it has only 2"));
    CHECK_THROWS_AS((void)parse_table("run,a,b\nA,1,5\nB,2\nC,3\nD,1,2\n"), invalid_data);
}

TEST_CASE("the parts of a clock are combined, and are no inputs") {
    const table rows =
        parse_table("Year,Month,Day,Hour,Minute,Second,heat,melt\n2027,1,31,23,59,58,1,900\n2027,2,1,0,0,3.5,3,902\n");
    CHECK(get_elapsed(rows) == numbers{0, 5.5});
    CHECK(get_default_inputs(rows, "melt") == words{"heat"});
    CHECK(get_elapsed(parse_table("time,x\n23:59:59,1\n00:00:01,2\n")) == numbers{0, 2});
    CHECK(put_oldest_first(parse_table("time,x\n08:00:02,3\n08:00:01,2\n08:00:00,1\n"), "").numbers("x") ==
          numbers{1, 2, 3});
}

std::string make_local_log(const std::string& date, const words& times) {
    std::string text = "time,x\n";
    for (const std::string& time : times) {
        text += concat(date, " ", time, ",1\n");
    }
    return text;
}

TEST_CASE("local time is continuous across a change of daylight saving") {
    const numbers expected{0, 1200, 2400, 3600, 4800};
    const std::string autumn = make_local_log("2025-11-02", {"01:10", "01:30", "01:50", "01:10", "01:30"});
    const std::string spring = make_local_log("2026-03-29", {"01:10", "01:30", "01:50", "03:10", "03:30"});
    CHECK(get_elapsed(parse_table(autumn)) == expected);
    CHECK(has_note(parse_table(autumn).notes, "line 5, column time"));
    CHECK(get_elapsed(parse_table(spring)) == expected);
    CHECK(get_elapsed(parse_table(spring, {.time_zone = "UTC"}))[3] == 7200);
    CHECK(get_elapsed(parse_table(make_local_log("2025-10-26", {"00:00", "01:00", "02:00", "02:00", "03:00"})))[4] ==
          14400);
    const table stated = parse_table(autumn, {.time_zone = "America/Chicago"});
    CHECK(stated.numbers("time")[3] == 1762067400); // date -d '2025-11-02 01:10 CST' +%s
    CHECK_THROWS_WITH((void)parse_table(autumn, {.time_zone = "Mars"}), doctest::Contains("Europe/Berlin"));

    // On any other day, an hour forward is an outage and an hour back is refused.
    CHECK(get_elapsed(parse_table(make_local_log("2026-06-17", {"01:10", "01:30", "01:50", "03:10", "03:30"})))[3] ==
          7200);
    CHECK_THROWS_WITH(get_elapsed(parse_table(make_local_log("2026-06-17", {"01:10", "01:30", "01:50", "01:10"}))),
                      doctest::Contains("goes back"));
}

TEST_CASE("a channel that is logged on change is held, unlike a slow or a failed one") {
    std::string text = "time,heat,slow,failed,melt\n";
    for (int i = 0; i < 100; ++i) {
        const bool changes = i == 0 || i == 7 || i == 30 || i == 34 || i == 80;
        text += concat(i, ",", changes ? concat(i) : "", ",", i % 10 == 0 ? concat(i) : "", ",",
                       i < 30 ? concat(i % 7) : "", ",", i % 3, "\n");
    }
    const process_log log =
        select_log(split_lots(parse_table(text), "lot", ""), {.output = "melt", .inputs = {"heat", "slow", "failed"}})
            .log;
    CHECK(log.channels[0].max_hold == unlimited_hold);
    CHECK(replace_nan(log.lots[0].inputs.row(79) | std::ranges::to<numbers>()) == numbers{34, -1, -1});
}

} // namespace boule::test::logger_exports_tests
