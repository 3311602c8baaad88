#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/devices/transport/descriptor.hpp>
#include <boule/devices/transport/tcp_endpoint.hpp>

#include <cerrno>
#include <cstdint>
#include <string>
#include <utility>

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace boule::inline BOULE_ARCH::detail {

/// A listening, non-blocking TCP socket.
class tcp_listener {
public:
    /// Throws invalid_option for a malformed endpoint, and invalid_data if the system refuses it. No name is resolved.
    explicit tcp_listener(tcp_endpoint endpoint) : endpoint_(std::move(endpoint)) {
        at_least(0).at_most(65535).check("port", endpoint_.port);
        check_listen_address("address", endpoint_.address);
        const std::string address = endpoint_.address == "localhost" ? "127.0.0.1" : endpoint_.address;
        sockaddr_in ipv4{};
        sockaddr_in6 ipv6{};
        ipv4.sin_family = AF_INET;
        ipv6.sin6_family = AF_INET6;
        ipv4.sin_port = ipv6.sin6_port = htons(static_cast<std::uint16_t>(endpoint_.port));
        if (::inet_pton(AF_INET, address.c_str(), &ipv4.sin_addr) == 1) {
            listen_on(reinterpret_cast<sockaddr*>(&ipv4), sizeof ipv4);
            endpoint_.port = ntohs(ipv4.sin_port);
        } else {
            ::inet_pton(AF_INET6, address.c_str(), &ipv6.sin6_addr);
            listen_on(reinterpret_cast<sockaddr*>(&ipv6), sizeof ipv6);
            endpoint_.port = ntohs(ipv6.sin6_port);
        }
    }

    /// With the port that the system chose, if 0 was requested.
    [[nodiscard]] const tcp_endpoint& get_endpoint() const { return endpoint_; }
    [[nodiscard]] int get_handle() const { return socket_.get(); }

    /// The next pending connection, non-blocking and without Nagle's delay. If it is not open, errno tells why.
    [[nodiscard]] descriptor accept_connection() const {
        descriptor connection(::accept(socket_.get(), nullptr, nullptr));
        if (connection.is_open()) {
            configure_socket(connection, IPPROTO_TCP, TCP_NODELAY);
        }
        return connection;
    }

private:
    static void configure_socket(const descriptor& socket, int level, int enabled_option) {
        constexpr int enabled = 1;
        ::setsockopt(socket.get(), level, enabled_option, &enabled, sizeof enabled);
        ::fcntl(socket.get(), F_SETFL, O_NONBLOCK);
        ::fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
    }

    /// Overwrites `address` with the bound one.
    void listen_on(sockaddr* address, socklen_t size) {
        socket_ = descriptor(::socket(address->sa_family, SOCK_STREAM, 0));
        if (socket_.is_open()) {
            configure_socket(socket_, SOL_SOCKET, SO_REUSEADDR); // a restart need not wait for TIME_WAIT to end
        }
        if (!socket_.is_open() || ::bind(socket_.get(), address, size) != 0 ||
            ::listen(socket_.get(), SOMAXCONN) != 0 || ::getsockname(socket_.get(), address, &size) != 0) {
            const int code = errno;
            fail<invalid_data>("cannot listen on ", endpoint_.to_string(), ": ", system_message(code),
                               code == EACCES ? "; a port below 1024 needs a privilege, so choose one such as 5020"
                                              : "");
        }
    }

    tcp_endpoint endpoint_;
    descriptor socket_;
};

} // namespace boule::inline BOULE_ARCH::detail
