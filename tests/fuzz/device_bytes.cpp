// libFuzzer target: any bytes, as an instrument's replies and as a log's rows. A good reading must be finite.

#include <boule/devices/encoder.hpp>
#include <boule/devices/protocols/register_adapter.hpp>
#include <boule/devices/raytek.hpp>
#include <boule/devices/runtime/log_format.hpp>
#include <boule/devices/sics_balance.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::fuzz::device_bytes {

/// Hands out the input as a ByteLink and as a RegisterClient, and breaks at its end.
struct wire {
    std::string_view rest;

    std::string_view take(std::size_t count) {
        if (rest.empty()) {
            throw link_failure(quality::disconnected, "end");
        }
        const std::string_view piece = rest.substr(0, count);
        rest.remove_prefix(piece.size());
        return piece;
    }

    static void send(std::string_view /*bytes*/, double /*seconds*/) {}
    static void discard() {}
    std::string_view receive(double /*seconds*/) { return take(1 + (rest.size() % 23)); }
    void read(const register_request& /*request*/, std::span<std::uint16_t> words) {
        for (std::uint16_t& word : words) {
            const std::string_view two = take(2);
            word = static_cast<std::uint16_t>((static_cast<std::uint8_t>(two.front()) << 8U) |
                                              static_cast<std::uint8_t>(two.back()));
        }
    }
};

void insist(bool condition) {
    if (!condition) {
        std::abort();
    }
}

/// Whatever is read must also survive the log.
template <SensorAdapter A>
void drain(A adapter) {
    const std::vector<channel> channels = adapter.channels();
    std::vector<reading> readings(channels.size());
    logged_row row{.values = std::vector<double>(channels.size())};
    for (int now = 0; now < 16 && try_read(adapter, now, readings); ++now) {
        std::string line;
        append_log_row(line, now, readings, channels, 0);
        insist(line.size() <= longest_log_row(channels) && line.find('\n') == line.size() - 1 &&
               parse_log_row(line, row));
        for (std::size_t i = 0; i < readings.size(); ++i) {
            insist(readings[i].quality == quality::good ? row.values[i] == readings[i].value
                                                        : std::isnan(readings[i].value));
        }
    }
}

void run(std::string_view bytes) {
    const wire input{bytes};
    drain(raytek(input, {.channels = {{}, {"window", raytek_field::attenuation, 2}}, .timeout = 3600}));
    drain(raytek(input, {.mode = raytek_mode::burst, .timeout = 3600}));
    drain(sics_balance(input, {.timeout = 3600}));
    const std::size_t choice = bytes.empty() ? 0 : static_cast<std::uint8_t>(bytes.back());
    const register_channel count{.name = "count",
                                 .format = static_cast<register_format>(choice % 5),
                                 .order = static_cast<word_order>(choice % 4),
                                 .status_address = 2,
                                 .fault_mask = 1,
                                 .negative_mask = 2};
    drain(encoder(register_adapter(input, {.channels = {count}}),
                  {.mm_per_turn = choice < 128 ? 1.0 : -1.0,
                   .turn_bits = static_cast<int>(choice % 20),
                   .coding = static_cast<encoder_coding>(choice / 64 % 2)}));
    logged_row row{.values = std::vector<double>(2)};
    insist(!parse_log_row(bytes, row) || std::isfinite(row.time + row.calendar));
}

} // namespace boule::fuzz::device_bytes

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) { // NOLINT(*-naming)
    boule::fuzz::device_bytes::run({reinterpret_cast<const char*>(data), size});
    return 0;
}
