#pragma once

#include <boule/core/options.hpp>
#include <boule/devices/protocols/estimate_registers.hpp>
#include <boule/devices/transport/tcp_endpoint.hpp>

#include <cstddef>

namespace boule::inline BOULE_ARCH {

/// Settings of modbus_server. Times are in seconds.
struct modbus_server_options {
    tcp_endpoint endpoint{};          ///< Loopback by default. Modbus has no authentication.
    register_encoding encoding{};     ///< The word order and the scales of the 16-bit values.
    double stale_after = 6;           ///< With no publish call for this long, the status is `stale`.
    double linger = 2;                ///< At the end, `stopped` is served this long while any client is connected.
    std::size_t max_connections = 16; ///< A further connection replaces the one that has been idle longest.

    void fields(auto& field) {
        field("port", endpoint.port, at_least(0).at_most(65535));
        encoding.fields(field);
        field("stale_after", stale_after, above(0));
        field("linger", linger, at_least(0).at_most(60));
        field("max_connections", max_connections, at_least(1).at_most(256));
    }
};

} // namespace boule::inline BOULE_ARCH
