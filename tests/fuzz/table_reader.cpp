// libFuzzer target: any bytes as a table. They are refused, or give whole columns that can be written.

#include <boule/io/read_table.hpp>
#include <boule/io/table.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) { // NOLINT: libFuzzer's name
    boule::read_options options;
    if (size % 4 == 0) {
        options.header_line = size / 4 % 3;
        options.decimal = boule::decimal_mark::comma;
    }
    try {
        const boule::table rows = boule::parse_table({reinterpret_cast<const char*>(bytes), size}, options);
        for (const boule::column& next : rows.columns) {
            if (next.size() != rows.lines.size() || next.name.empty()) {
                std::abort();
            }
        }
        static_cast<void>(boule::to_csv(rows));
    } catch (const boule::error&) {
        return 0;
    }
    return 0;
}
