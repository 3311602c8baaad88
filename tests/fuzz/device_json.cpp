// libFuzzer target: any bytes as a line from a JSON bridge. Nothing may be thrown, and a good reading has a time.

#include <boule/devices/json_lines.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) { // NOLINT(*-naming)
    static const boule::row_options options{
        .fields = {{{"a", "degC"}}, {{"p"}}}, .time = "t", .phase = boule::process_phase{"p", "tail"}};
    std::array readings{boule::no_reading(), boule::no_reading()};
    boule::decode_json_line({reinterpret_cast<const char*>(data), size}, options, 0, readings);
    for (const boule::reading& each : readings) {
        if (each.quality == boule::quality::good && !std::isfinite(each.time)) {
            std::abort();
        }
    }
    return 0;
}
