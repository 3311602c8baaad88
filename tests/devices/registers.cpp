#include "fakes.hpp"

#include <boule/devices/encoder.hpp>
#include <boule/devices/protocols/register_adapter.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace boule::test::register_tests {

using enum register_format;
using words = std::array<std::uint16_t, 2>;

TEST_CASE("the four word orders of 123456.0, and signed numbers") {
    CHECK(decode_registers(words{0x47F1, 0x2000}, float32, word_order::abcd) == 123456);
    CHECK(decode_registers(words{0x2000, 0x47F1}, float32, word_order::cdab) == 123456);
    CHECK(decode_registers(words{0xF147, 0x0020}, float32, word_order::badc) == 123456);
    CHECK(decode_registers(words{0x0020, 0xF147}, float32, word_order::dcba) == 123456);
    CHECK(decode_registers(words{0xFFFE, 0}, int16, word_order::abcd) == -2);
    CHECK(decode_registers(words{0xFFFE, 0}, uint16, word_order::cdab) == 65534);
    CHECK(decode_registers(words{0xFFFF, 0xFFFE}, int32, word_order::abcd) == -2);
    CHECK(decode_registers(words{0xFFFF, 0xFFFE}, uint32, word_order::abcd) == 4294967294);
    CHECK(decode_channel({.format = float32}, words{0x7FC0, 0}, 0, 0).quality == quality::device_fault);
}

TEST_CASE("a transmitter's status word gives the sign and the faults") {
    const register_channel gross{
        .format = uint32, .scale = 0.5, .offset = 1, .fault_mask = 0x1F, .valid_mask = 0x800, .negative_mask = 0x80};
    CHECK(decode_channel(gross, words{0, 20122}, 0x800, 0).value == 10062);
    CHECK(decode_channel(gross, words{0, 20122}, 0x880, 0).value == -10060);
    CHECK(decode_channel(gross, words{0, 20122}, 0x801, 0).quality == quality::device_fault);
    CHECK(decode_channel(gross, words{0, 20122}, 0, 0).quality == quality::device_fault);
}

/// Register n holds n. Station 9 is dead, and registers from 1000 on are unmapped.
struct counting_client {
    std::vector<register_request>* asked;

    void read(const register_request& request, std::span<std::uint16_t> out) const {
        asked->push_back(request);
        if (request.unit_id == 9 || request.address >= 1000) {
            throw link_failure(request.unit_id == 9 ? quality::silent : quality::refused, "no");
        }
        for (std::size_t i = 0; i < out.size(); ++i) {
            out[i] = static_cast<std::uint16_t>(request.address + static_cast<int>(i));
        }
    }
};

TEST_CASE("status and weight come in one request, and no value is split between two") {
    std::vector<register_request> asked;
    register_adapter adapter(
        counting_client{&asked},
        {.channels = {{.name = "a", .address = 7, .format = uint32, .status_address = 6, .fault_mask = 1},
                      {.name = "b", .address = 9, .format = uint32},
                      {.name = "c", .address = 9, .table = register_table::input}},
         .max_registers = 4});
    const std::vector<reading> readings = read_once(adapter);
    CHECK(readings[0].value == (7 * 65536) + 8);
    CHECK(readings[1].value == (9 * 65536) + 10);
    CHECK(readings[2].value == 9);
    CHECK(asked == std::vector<register_request>{{1, register_table::holding, 6, 3},
                                                 {1, register_table::holding, 9, 2},
                                                 {1, register_table::input, 9, 1}});
}

TEST_CASE("a refused register and a dead station mark only their own channels") {
    std::vector<register_request> asked;
    register_adapter adapter(counting_client{&asked}, {.channels = {{.name = "a", .address = 1000},
                                                                    {.name = "b", .address = 1, .unit_id = 9},
                                                                    {.name = "c", .address = 50, .unit_id = 9},
                                                                    {.name = "d", .address = 5, .unit_id = 10}}});
    std::vector<reading> readings(4);
    CHECK(try_read(adapter, 0, readings));
    CHECK(readings[0].quality == quality::refused);
    CHECK(readings[2].quality == quality::silent);
    CHECK(readings[3].value == 5);
    CHECK(asked.size() == 3);
    register_adapter dead(counting_client{&asked}, {.channels = {{.name = "a"}}, .unit_id = 9});
    CHECK_FALSE(try_read(dead, 0, std::span(readings).first(1)));
    CHECK_THROWS_AS(register_adapter(counting_client{&asked}, {.channels = {{.name = "a", .fault_mask = 1}}}),
                    invalid_option);
}

TEST_CASE("Gray code") {
    CHECK(gray_to_binary(0x0001000) == 8191);
    CHECK(gray_to_binary(0x0003000) == 8192);
    CHECK(gray_to_binary(0x1000000) == 33554431);
    for (std::uint32_t count = 1; count < 0xFF000000U; count += 0x00ABCDEFU) {
        CHECK(gray_to_binary(count ^ (count >> 1U)) == count);
    }
}

/// A Gray encoder of `bits` whose count stands at start + steps_a_second × time.
scripted_adapter turning(int bits, std::int64_t start, std::int64_t steps_a_second) {
    return {{{"count"}}, [=](double now, std::span<reading> out) {
                const auto steps = start + std::llround(static_cast<double>(steps_a_second) * now);
                const std::int64_t count = steps & ((std::int64_t{1} << bits) - 1);
                out[0] = {static_cast<double>(count ^ (count >> 1)), now};
            }};
}

TEST_CASE("length and speed pass smoothly through the wrap-around, either way and at any polling rate") {
    for (const int direction : {1, -1}) {
        for (const double interval : {0.05, 3.0}) {
            const std::uint32_t zero = direction > 0 ? 4000 : 96;
            encoder pull(turning(12, zero, direction * 100), {.mm_per_turn = direction * 10.24,
                                                              .step_bits = 10,
                                                              .turn_bits = 2,
                                                              .coding = encoder_coding::gray,
                                                              .zero = zero});
            double worst = 0;
            for (int i = 0; i * interval < 150; ++i) {
                const std::vector<reading> readings = read_once(pull, i * interval);
                worst = std::max(worst, std::abs(readings[1].value - (i * interval)));
                worst = std::max(worst, i * interval < 5.1 ? 0 : std::abs(readings[2].value - 60));
                REQUIRE((i * interval < 5.1 || readings[2].quality == quality::good));
            }
            CHECK(worst < 1e-9);
        }
    }
}

TEST_CASE("a restart finds the same length beyond the wrap, and a word too wide is refused") {
    const encoder_options options{.mm_per_turn = 8192, .coding = encoder_coding::gray, .zero = 33554000};
    encoder beyond(turning(25, 33554000 + 20'000'000, 0), options);
    CHECK(read_once(beyond)[1].value == 20'000'000);
    encoder below(turning(25, 33554000 - 5, 0), options);
    CHECK(read_once(below)[1].value == -5);
    encoder wide(turning(32, 1 << 26, 0), options);
    CHECK(read_once(wide)[1].quality == quality::garbled);
    CHECK_THROWS_AS(encoder(turning(25, 0, 0), {}), invalid_option);
}

/// Unit 1 times out after 3 s while `is_failing`. Unit 2 holds a count of 100 steps a second.
struct delaying_client {
    manual_clock clock;
    const bool* is_failing;

    void read(const register_request& request, std::span<std::uint16_t> out) const {
        if (request.unit_id == 1 && *is_failing) {
            clock.advance(3);
            throw link_failure(quality::silent, "timeout");
        }
        clock.advance(0.25);
        out[0] = static_cast<std::uint16_t>(100 * clock.now());
    }
};

TEST_CASE("another unit's timeout does not distort the speed") {
    const manual_clock clock;
    bool is_failing = false;
    encoder pull(register_adapter(delaying_client{clock, &is_failing},
                                  {.channels = {{.name = "other"}, {.name = "count", .unit_id = 2}}}, clock),
                 {.mm_per_turn = 81.92});
    while (clock.now() < 120) {
        is_failing = clock.now() > 40 && clock.now() < 80;
        const std::vector<reading> readings = read_once(pull, clock.now());
        CHECK(readings[1].time == clock.now());
        if (clock.now() > 6) {
            CHECK(readings[3].value == doctest::Approx(60));
        }
    }
}

/// A binary encoder that moves at 60 mm/min in steps of 0.01 mm, with `error` steps added from 30 s to `end_time`.
encoder<scripted_adapter> make_faulty_encoder(double error, double end_time, std::optional<double> max_step = {}) {
    return {{{{"count"}},
             [=](double now, std::span<reading> out) {
                 out[0] = {(100 * now) + (now >= 30 && now < end_time ? error : 0), now};
             }},
            {.mm_per_turn = 81.92, .max_step = max_step}};
}

TEST_CASE("a false count enters neither the speed window nor the unwrapping") {
    for (const double error : {5000.0, 700000.0, std::ldexp(1.0, 24)}) {
        for (const double end_time : {30.5, 34.0, 60.0}) {
            CAPTURE(error);
            CAPTURE(end_time);
            auto pull = make_faulty_encoder(error, end_time);
            for (int i = 0; i < 200; ++i) {
                const double now = i / 2.0;
                const std::vector<reading> readings = read_once(pull, now);
                if (now >= 30 && now < std::min(end_time, 35.0)) {
                    CHECK(readings[1].quality == quality::spike);
                }
                const bool has_recovered = now >= end_time + (end_time > 35 ? 10 : 0);
                if (has_recovered) {
                    CHECK(readings[1].value == doctest::Approx(now));
                }
                if (has_recovered || readings[2].quality == quality::good) {
                    CHECK(readings[2].value == doctest::Approx(60));
                }
            }
        }
    }
}

TEST_CASE("a false count below max_speed does not return one window later, and max_step rejects it at once") {
    auto unlimited = make_faulty_encoder(800, 31);
    auto limited = make_faulty_encoder(800, 31, 2);
    for (int i = 0; i < 200; ++i) {
        const reading speed = read_once(unlimited, i / 2.0)[2];
        CHECK((read_once(limited, i / 2.0)[2].quality == quality::spike) == (i == 60 || i == 61));
        if (i > 61) {
            CHECK(speed.value == doctest::Approx(60));
        }
    }
}

} // namespace boule::test::register_tests
