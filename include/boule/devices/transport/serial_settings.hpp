#pragma once

#include <boule/core/options.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <string_view>

#include <sys/file.h>

namespace boule::inline BOULE_ARCH {

enum class serial_parity : std::uint8_t { none, even, odd };

[[nodiscard]] constexpr std::array<std::string_view, 3> names_of(serial_parity /*tag*/) {
    return {"none", "even", "odd"};
}

struct serial_settings {
    int baud = 9600;
    int data_bits = 8;
    serial_parity parity = serial_parity::none;
    int stop_bits = 1;

    void fields(auto& field) {
        field("baud", baud, at_least(300));
        field("data_bits", data_bits, at_least(7).at_most(8));
        field("parity", parity);
        field("stop_bits", stop_bits, at_least(1).at_most(2));
    }
};

/// Returns the settings, or throws invalid_option. libmodbus would use 9600 baud in silence for a rate it lacks.
[[nodiscard]] inline serial_settings checked(const serial_settings& line) {
    constexpr std::array rates{300, 600, 1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200, 230400};
    if (std::ranges::find(rates, line.baud) == rates.end()) {
        fail<invalid_option>("baud is ", line.baud, "; it must be one of ", join(rates));
    }
    return validated(line);
}

namespace detail {

/// Takes an open port's advisory lock, and returns 0 or EBUSY. Two readers would each get some of the bytes.
[[nodiscard]] inline int claim_port(int handle) {
    return ::flock(handle, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? EBUSY : 0;
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
