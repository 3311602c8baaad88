#include "fakes.hpp"

#include <boule/devices/raytek.hpp>
#include <boule/devices/sics_balance.hpp>
#include <boule/devices/transport/line_buffer.hpp>

#include <doctest/doctest.h>

#include <map>
#include <string>
#include <vector>

namespace boule::test::protocol_tests {

using enum raytek_field;

TEST_CASE("lines are the same however the bytes are cut") {
    const std::string bytes = "one\r\ntwo\n\n" + std::string(40, 'x') + "\rthree\r\nhalf";
    for (std::size_t piece = 1; piece <= bytes.size(); ++piece) {
        line_buffer buffer(10);
        std::vector<std::string> lines;
        for (std::size_t at = 0; at < bytes.size(); at += piece) {
            buffer.feed(std::string_view(bytes).substr(at, piece));
            while (const auto line = buffer.next()) {
                lines.emplace_back(*line);
            }
        }
        CHECK(lines == std::vector<std::string>{"one", "two", std::string(line_buffer::overlong), "three"});
        CHECK(buffer.unfinished() == "half");
    }
}

TEST_CASE("the Marathon manual's lines decode") {
    const raytek_line burst = decode_raytek("C T1250 Q0400.023 E1.00 G005.5 H1400").value();
    CHECK(burst[ratio].number == 1250);
    CHECK(burst.fahrenheit == false);
    CHECK_FALSE(burst[wide].present());
    const raytek_line three = decode_raytek("C T1021 W0703 N0685").value();
    CHECK(three[wide].number == 703);
    CHECK(three[narrow].number == 685);
    CHECK(decode_raytek("!T1250").value()[ratio].number == 1250);
    CHECK(decode_raytek("T0150.3 I0027.1 XT00").value()[internal].number == 27.1);
    CHECK(decode_raytek("001!E0.950").value().address == 1);
    CHECK(decode_raytek("017E0.950").value().address == 17);
    CHECK(decode_raytek("#UF").value().fahrenheit == true);
    CHECK(decode_raytek("*Syntax Error").value().refusal);
    CHECK(raytek_query('T') == "?T\r");
    CHECK(raytek_query('W', 7) == "007?W\r");
}

TEST_CASE("a fault code is no emissivity, with or without its tag") {
    for (const raytek_fault& fault : raytek_faults) {
        const std::string code(fault.text.substr(0, 4));
        for (const std::string& text : {"!" + code, "!T" + code, "C " + code + " E1.00", "F T" + code + " I025"}) {
            CHECK(decode_raytek(text).value()[ratio].fault == &fault);
        }
    }
    const raytek_line mixed = decode_raytek("C TEUUU W0703").value();
    CHECK(mixed[ratio].fault->cause == quality::out_of_range);
    CHECK(mixed[wide].fault == nullptr);
}

TEST_CASE("damaged Marathon lines give no temperature") {
    for (const char* text : {"C T125", "C T12500", "C T12C T1250", "C T1250 C T1251", "T1250 T1251", "C T120\xff",
                             "C T-250", "C T1e10", "c t1250", "C T1250.", "C T", "", "123"}) {
        CAPTURE(text);
        CHECK_FALSE(decode_raytek(text).has_value());
    }
}

scripted_link answering(std::map<std::string, std::string, std::less<>> replies) {
    scripted_link link;
    link.far->answer = [replies = std::move(replies)](std::string_view query) {
        const auto at = replies.find(query);
        return at == replies.end() ? std::string() : at->second;
    };
    return link;
}

TEST_CASE("a polled pyrometer gives degrees Celsius and sends only queries") {
    const scripted_link link = answering({{"?U\r", "!UF\r\n"}, {"?T\r", "#E0.95\r\n!T2570\r\n"}, {"?B\r", "!B12\r\n"}});
    raytek pyrometer(link, {.channels = {{}, {"window", attenuation}}, .timeout = 60});
    link.far->buffered = "!T1111\r\n"; // a late reply to an earlier query
    const std::vector<reading> readings = read_once(pyrometer, 7);
    CHECK(readings[0].value == 1410);
    CHECK(readings[0].time == 7);
    CHECK(readings[1].value == 12);
    CHECK(link.far->sent == "?U\r?T\r?B\r");
}

TEST_CASE("a poll finds its answer in a burst stream that it joins in mid-line") {
    raytek pyrometer(answering({{"?U\r", "50 S1.000\r\n!UC\r\n"}, {"?T\r", ".000\r\nC T1251\r\n"}}), {.timeout = 60});
    CHECK(read_once(pyrometer)[0].value == 1251);
}

TEST_CASE("each way in which a poll fails has its cause") {
    const std::map<std::string, quality> cases{{"", quality::silent},
                                               {"!T12", quality::garbled},
                                               {"\x01\xfe\r\n", quality::garbled},
                                               {"*\r\n", quality::refused},
                                               {"!TEHHH\r\n", quality::out_of_range},
                                               {"!EIHH\r\n", quality::device_fault}};
    for (const auto& [reply, cause] : cases) {
        raytek pyrometer(answering({{"?U\r", "!UC\r\n"}, {"?T\r", reply}}), {.timeout = 0.002});
        const reading result = read_once(pyrometer)[0];
        CHECK(result.quality == cause);
        CHECK(std::isnan(result.value));
    }
}

TEST_CASE("a dead instrument on a multidrop line leaves the other readable") {
    raytek line(answering({{"002?U\r", "002!UC\r\n"}, {"002?T\r", "001!T1111\r\n002!T1222\r\n"}}),
                {.channels = {{"a", ratio, 1}, {"b", ratio, 2}}, .timeout = 0.002});
    std::vector<reading> readings(2);
    CHECK(try_read(line, 0, readings));
    CHECK(readings[0].quality == quality::silent);
    CHECK(readings[1].value == 1222);
}

TEST_CASE("burst mode drops the first line, follows the unit and outlasts noise") {
    const scripted_link link;
    link.far->coming = "T9999\r\nC T1250\r\n\x80\x81\r\n#UF\r\nT2570\r\nF EAAA\r\n";
    raytek pyrometer(link, {.mode = raytek_mode::burst, .timeout = 0.002});
    CHECK(read_once(pyrometer)[0].value == 1250);
    CHECK(read_once(pyrometer)[0].quality == quality::garbled);
    CHECK(read_once(pyrometer)[0].quality == quality::none);
    CHECK(read_once(pyrometer)[0].value == 1410);
    CHECK(read_once(pyrometer)[0].detail.view().starts_with("EAAA"));
    CHECK(read_once(pyrometer)[0].quality == quality::silent);
    CHECK(link.far->sent.empty());
}

TEST_CASE("burst lines without a unit are not taken for Celsius") {
    const scripted_link link = answering({{"?U\r", "!UF\r\n"}});
    link.far->coming = "\r\nT2570\r\n";
    raytek pyrometer(link, {.mode = raytek_mode::burst, .timeout = 60});
    CHECK(read_once(pyrometer)[0].value == 1410);
}

TEST_CASE("MT-SICS replies decode") {
    CHECK(decode_sics("S S     100.00 g").weight == 100);
    CHECK(decode_sics("S D    -12.5 kg").weight == -12.5);
    CHECK(decode_sics("S D -    12.5 kg").weight == -12.5);
    CHECK(decode_sics("S I").quality == quality::refused);
    CHECK(decode_sics("ES").quality == quality::refused);
    CHECK(decode_sics("S +").quality == quality::out_of_range);
    CHECK(decode_sics("S -").quality == quality::out_of_range);
    for (const char* text :
         {"ET", "S S 100.00", "S S 10S S 100.00 g", "S S 1 2 g", "S X 1 g", "S S nan g", "S S 1 g g", ""}) {
        CAPTURE(text);
        CHECK(decode_sics(text).quality == quality::garbled);
    }
}

TEST_CASE("a balance's greeting is passed over and its unit converted") {
    const scripted_link link = answering({{"SI\r\n", "I4 A \"0123\"\r\nS D     20.125 kg\r\n"}});
    sics_balance balance(link, {.timeout = 60});
    CHECK(read_once(balance)[0].value == 20125);
    CHECK(link.far->sent == "SI\r\n");
    sics_balance counting(answering({{"SI\r\n", "S S 12 pcs\r\n"}}), {.timeout = 60});
    CHECK(read_once(counting)[0].quality == quality::garbled);
}

TEST_CASE("a weight without its decimal point is garbled, and an error number is a device fault") {
    CHECK(decode_sics("S S     25075 g").quality == quality::garbled);
    CHECK(decode_sics("S S      25075 g").weight == 25075);
    CHECK(decode_sics("S S     250.7  g").weight == 250.7); // the coarse range blanks the last digit
    const sics_reply error = decode_sics("S S   Error 1t");
    CHECK(error.quality == quality::device_fault);
    CHECK(error.meaning == "Error 1t");
    sics_balance balance(answering({{"SI\r\n", "S S  Error 10b\r\n"}}), {.timeout = 60});
    CHECK(read_once(balance)[0].quality == quality::device_fault);
}

TEST_CASE("a weight that lost any one byte is never good with a wrong value") {
    for (const std::string& line :
         std::vector<std::string>{"S D     12.375 kg", "S D    -12.375 kg", "S D      12375 g"}) {
        const scripted_link link;
        sics_balance balance(link, {.timeout = 60});
        const auto read_reply = [&](const std::string& reply) {
            link.far->coming = reply + "\r\n";
            return read_once(balance)[0];
        };
        const double expected = line.contains('-') ? -12375 : 12375;
        for (std::size_t index = 0; index < line.size(); ++index) {
            CHECK(read_reply(line).value == expected);
            CHECK(read_reply(std::string(line).erase(index, 1)).quality == quality::garbled);
        }
        CHECK(read_reply("S S 50.5 g").quality == quality::garbled);
        CHECK(read_reply("S S 99.5 g").quality == quality::garbled);
        CHECK(read_reply("S S 100.5 g").value == 100.5);
        CHECK(read_reply("S S 1005 g").quality == quality::garbled);
    }
}

TEST_CASE("Marathon fields that lost a digit or the decimal point are garbled") {
    for (const char* text : {"T01503", "I00271", "I0271", "I25", "!B9"}) {
        CAPTURE(text);
        CHECK_FALSE(decode_raytek(text).has_value());
    }
}

TEST_CASE("a silent multidrop address costs one timeout, and later readings have their own time") {
    const manual_clock clock;
    const scripted_link link;
    link.far->answer = [clock](std::string_view query) -> std::string {
        if (query.starts_with("001")) {
            clock.advance(4);
            return "";
        }
        return query == "002?U\r" ? "002!UC\r\n" : "002!T1222\r\n";
    };
    raytek line(link, {.channels = {{"a", ratio, 1}, {"b", ratio, 2}, {"c", wide, 1}}, .timeout = 0.002}, clock);
    const std::vector<reading> readings = read_once(line, 100);
    CHECK(readings[1].value == 1222);
    CHECK(readings[1].time == 104);
    CHECK(readings[2].quality == quality::silent);
    CHECK(link.far->sent == "001?U\r002?U\r002?T\r");
}

} // namespace boule::test::protocol_tests
