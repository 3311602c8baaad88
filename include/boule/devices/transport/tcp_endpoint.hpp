#pragma once

#include <boule/core/error.hpp>

#include <charconv>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include <arpa/inet.h>

namespace boule::inline BOULE_ARCH {

/// A local address and port to listen on.
struct tcp_endpoint {
    std::string address = "127.0.0.1"; ///< Numeric IPv4 or IPv6, or `localhost`. 0.0.0.0 is every IPv4 interface.
    int port = 502;                    ///< 0 lets the system choose a free port.

    /// ADDRESS:PORT, with an IPv6 address in square brackets.
    [[nodiscard]] std::string to_string() const {
        return address.contains(':') ? concat("[", address, "]:", port) : concat(address, ":", port);
    }
};

/// Throws invalid_option, naming the argument as `name`, unless `address` is numeric or `localhost`.
inline void check_listen_address(std::string_view name, const std::string& address) {
    // Unlike getaddrinfo, inet_pton refuses abbreviations such as "0", which would mean every interface.
    in6_addr parsed{};
    require(address == "localhost" ||
                ::inet_pton(address.contains(':') ? AF_INET6 : AF_INET, address.c_str(), &parsed) == 1,
            name, " is \"", address, "\"; expected a numeric IPv4 or IPv6 address of this machine");
}

/// Parses `[ADDRESS:]PORT`, with an IPv6 address in square brackets. Without an address, that of `defaults` is kept.
/// Throws invalid_option, naming the argument as `name`.
[[nodiscard]] inline tcp_endpoint parse_tcp_endpoint(std::string_view name, std::string_view text,
                                                     tcp_endpoint defaults = {}) {
    const std::size_t colon = text.rfind(':');
    const std::string_view digits = text.substr(colon + 1); // npos + 1 is 0
    const char* const last = std::to_address(digits.end());
    const auto parsed = std::from_chars(std::to_address(digits.begin()), last, defaults.port);
    bool is_valid = parsed.ec == std::errc{} && parsed.ptr == last && defaults.port >= 0 && defaults.port <= 65535;
    if (colon != std::string_view::npos) {
        const std::string_view address = text.substr(0, colon);
        const bool has_brackets = address.starts_with('[') && address.ends_with(']');
        defaults.address = has_brackets ? address.substr(1, address.size() - 2) : address;
        is_valid = is_valid && has_brackets == address.contains(':');
    }
    require(is_valid, name, " is ", text,
            "; expected [ADDRESS:]PORT with a port from 0 to 65535, such as 5020, 10.0.0.7:502 or [::1]:502");
    if (colon != std::string_view::npos) {
        check_listen_address(concat("the address of ", name), defaults.address);
    }
    return defaults;
}

} // namespace boule::inline BOULE_ARCH
