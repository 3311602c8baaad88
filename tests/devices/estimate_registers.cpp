#include <boule/devices/protocols/estimate_registers.hpp>
#include <boule/devices/transport/tcp_endpoint.hpp>
#include <boule/sensing/estimate.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace boule::test::estimate_registers_tests {

const live_estimate good_estimate{
    .time = 70000.9,
    .value = 251.26,
    .low = 249.5,
    .high = 253,
    .status = live_status::good,
    .forecast = {600, 240.5, 238, 243},
    .advice = {.pull_speed = 0.75, .temperature = 1488.25, .target = 250, .status = advice_status::limited}};

double decode_float(const estimate_registers& registers, std::size_t address) {
    return decode_registers(std::span(registers.get_words()).subspan(address), register_format::float32,
                            word_order::abcd);
}

void check_values_unavailable(const estimate_registers& registers) {
    CHECK(registers.get_words()[2] == 0);
    CHECK(registers.get_words()[39] == 0);
    for (std::size_t i = 0; i < 9; ++i) {
        CHECK(std::isnan(decode_float(registers, 10 + (2 * i))));
        CHECK(registers.get_words()[30 + i] == 0x8000);
    }
}

TEST_CASE("32-bit values are encoded in each word order") {
    using words = std::array<std::uint16_t, 2>;
    CHECK(encode_registers(0xAABBCCDD, word_order::abcd) == words{0xAABB, 0xCCDD});
    CHECK(encode_registers(0xAABBCCDD, word_order::cdab) == words{0xCCDD, 0xAABB});
    CHECK(encode_registers(0xAABBCCDD, word_order::badc) == words{0xBBAA, 0xDDCC});
    CHECK(encode_registers(0xAABBCCDD, word_order::dcba) == words{0xDDCC, 0xBBAA});
}

TEST_CASE("the register map has the documented addresses") {
    estimate_registers registers;
    CHECK(registers.get_words()[0] == 0);
    CHECK(registers.get_words()[1] == 0);
    CHECK(registers.get_words()[4] == 65535);
    check_values_unavailable(registers);

    registers.set_estimate(good_estimate);
    registers.set_age(1.23);
    const auto& words = registers.get_words();
    CHECK(std::ranges::equal(std::span(words).first(10), std::array{1, 1, 0x1F, 0, 12, 0, 600, 1, 1, 70000 - 65536}));
    const std::array expected{251.26F, 249.5F, 253.F, 240.5F, 238.F, 243.F, 250.F, 0.75F, 1488.25F, 1234.567F};
    for (std::size_t i = 0; i < expected.size(); ++i) {
        CHECK(decode_float(registers, 10 + (2 * i)) == expected[i]);
    }
    CHECK(std::ranges::equal(std::span(words).subspan(30),
                             std::array{2513, 2495, 2530, 2405, 2380, 2430, 2500, 750, 14883, 2}));

    registers.invalidate(register_status::stale);
    CHECK(words[0] == 1);
    CHECK(words[1] == 7);
    check_values_unavailable(registers);
}

TEST_CASE("only a good sample has status 1, the good flag and advice") {
    using enum live_status;
    estimate_registers registers;
    live_estimate estimate = good_estimate;
    int expected_code = 2;
    for (const live_status status : {warming_up, outside_phase, outside_range, degraded, alarm}) {
        estimate.status = status;
        registers.set_estimate(estimate);
        CHECK(registers.get_words()[1] == expected_code++);
        CHECK((registers.get_words()[2] & 0x11U) == 0);
        CHECK(std::isnan(decode_float(registers, 24)));
        CHECK(registers.get_words()[39] == 0);
    }
}

TEST_CASE("a value that overflows its register is unavailable, not clamped") {
    estimate_registers registers({.output_scale = 100});
    registers.set_estimate({.time = -1, .value = 327.68, .low = -327.67, .high = 1e39, .status = live_status::good});
    CHECK(registers.get_words()[30] == 0x8000);
    CHECK(registers.get_words()[31] == 0x8001);
    CHECK(decode_float(registers, 10) == 327.68F);
    CHECK(std::isnan(decode_float(registers, 14)));
    CHECK(registers.get_words()[8] == 0xFFFF);
    CHECK_THROWS_AS(estimate_registers({.output_scale = 0}), invalid_option);
}

TEST_CASE("the heartbeat wraps from 65535 to 1" * doctest::test_suite("slow")) {
    estimate_registers registers;
    for (int i = 0; i < 65536; ++i) {
        registers.set_estimate({.starts_lot = i == 5});
    }
    CHECK(registers.get_words()[0] == 1);
    CHECK(registers.get_words()[5] == 1);
}

TEST_CASE("every fault of a device has a cause code, and an unknown cause is 65535") {
    const auto get_code = [](std::string_view cause) {
        estimate_registers registers;
        registers.set_estimate({.status = live_status::degraded, .cause = cause});
        return registers.get_words()[3];
    };
    for (const std::string_view name : names_of(quality{})) {
        CHECK((get_code(name) != 65535) == is_fault(enum_named<quality>("name", name)));
    }
    CHECK(get_code(name_of(quality::silent)) == 1);
    CHECK(get_code(name_of(estimate_cause::crystal_detached)) == 25);
}

TEST_CASE("an endpoint is on loopback unless it has an address") {
    CHECK(parse_tcp_endpoint("endpoint", "5020").to_string() == "127.0.0.1:5020");
    CHECK(parse_tcp_endpoint("endpoint", "127.0.0.2:0").to_string() == "127.0.0.2:0");
    CHECK(parse_tcp_endpoint("endpoint", "[::1]:502").address == "::1");
    for (const char* text :
         {"", ":502", "0:502", "127.1:502", "::1:502", "[]:502", "127.0.0.1", "65536", "-1", "5e2", "plc:502"}) {
        CHECK_THROWS_AS((void)parse_tcp_endpoint("endpoint", text), invalid_option);
    }
}

} // namespace boule::test::estimate_registers_tests
