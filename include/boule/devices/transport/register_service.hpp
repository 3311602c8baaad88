#pragma once

#include <boule/devices/transport/descriptor.hpp>
#include <boule/devices/transport/tcp_listener.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include <modbus.h>
#include <poll.h>
#include <sys/socket.h>

namespace boule::inline BOULE_ARCH::detail {

/// The network side of a read-only Modbus TCP server, for one thread. No call blocks on a client.
///
/// libmodbus builds and sends the replies. Requests are framed here, by the length in their MBAP header, because
/// modbus_receive blocks until a frame is complete. They are also validated here, because modbus_reply executes
/// writes, and sleeps for the response timeout after an unknown function or an illegal count.
class register_service {
public:
    register_service(tcp_endpoint endpoint, std::size_t max_connections)
        : listener_(std::move(endpoint)), connections_(max_connections), poll_entries_(max_connections + 1),
          context_(modbus_new_tcp("127.0.0.1", 0), modbus_free) { // the context never connects or listens
        if (context_ == nullptr) {
            throw std::bad_alloc();
        }
    }

    [[nodiscard]] const tcp_endpoint& get_endpoint() const { return listener_.get_endpoint(); }

    [[nodiscard]] bool has_connections() const {
        return std::ranges::any_of(connections_, [](const connection& client) { return client.socket.is_open(); });
    }

    /// Waits up to `timeout_ms` for traffic, and handles it. get_registers() returns an array of all registers, and is
    /// called once for each read request.
    template <std::invocable GetRegisters>
    void serve_once(int timeout_ms, const GetRegisters& get_registers) {
        for (std::size_t i = 0; i < connections_.size(); ++i) {
            poll_entries_[i] = {connections_[i].socket.get(), POLLIN, 0};
        }
        poll_entries_.back() = {std::exchange(is_accept_paused_, false) ? -1 : listener_.get_handle(), POLLIN, 0};
        if (::poll(poll_entries_.data(), poll_entries_.size(), timeout_ms) <= 0) {
            return;
        }
        for (std::size_t i = 0; i < connections_.size(); ++i) {
            if (poll_entries_[i].revents != 0 && !serve_connection(connections_[i], get_registers)) {
                connections_[i] = {};
            }
        }
        if (poll_entries_.back().revents != 0) {
            accept_connection();
        }
    }

private:
    // Byte offsets in a frame: transaction (2), protocol (2), length of the rest (2), unit (1), function (1), data.
    static constexpr std::size_t protocol_offset = 2;
    static constexpr std::size_t length_offset = 4;
    static constexpr std::size_t unit_offset = 6;
    static constexpr std::size_t function_offset = 7;
    static constexpr std::size_t count_offset = 10;
    static constexpr std::size_t read_request_size = 12;

    struct connection {
        descriptor socket{-1};
        std::array<std::uint8_t, MODBUS_TCP_MAX_ADU_LENGTH> buffer{};
        std::size_t byte_count = 0;
        bool has_sent_request = false;
        std::uint64_t last_event = 0; ///< The value of event_count_ at its last request, or when it was accepted.

        [[nodiscard]] std::size_t get_word(std::size_t offset) const {
            return (std::size_t{buffer[offset]} << 8U) | buffer[offset + 1];
        }
    };

    /// A new connection takes a free slot. Otherwise it replaces the oldest connection that never sent a request, or
    /// else the one that has been idle longest, so half-open connections cannot lock a restarted PLC out.
    void accept_connection() {
        descriptor socket = listener_.accept_connection();
        if (!socket.is_open()) {
            // Without a free descriptor the listener stays readable, and polling it again at once would spin.
            is_accept_paused_ = errno != EAGAIN && errno != ECONNABORTED;
            return;
        }
        *std::ranges::min_element(connections_, {}, [](const connection& client) {
            return std::pair(client.has_sent_request, client.last_event);
        }) = {.socket = std::move(socket), .last_event = ++event_count_};
    }

    /// Reads once, so that a flooding client gets no more turns than another. Returns false if the connection must be
    /// closed: it has ended, it does not speak Modbus TCP, or its unread replies have filled the socket's buffer.
    template <std::invocable GetRegisters>
    bool serve_connection(connection& client, const GetRegisters& get_registers) {
        const std::span free_bytes = std::span(client.buffer).subspan(client.byte_count);
        const ssize_t received = ::recv(client.socket.get(), free_bytes.data(), free_bytes.size(), 0);
        if (received <= 0) {
            return received < 0 && (errno == EAGAIN || errno == EINTR);
        }
        client.byte_count += static_cast<std::size_t>(received);
        while (client.byte_count >= unit_offset) {
            const std::size_t frame_size = unit_offset + client.get_word(length_offset);
            if (client.get_word(protocol_offset) != 0 || frame_size <= function_offset ||
                frame_size > client.buffer.size()) {
                return false;
            }
            if (client.byte_count < frame_size) {
                break;
            }
            if (!send_reply(client, frame_size, get_registers)) {
                return false;
            }
            client.has_sent_request = true;
            client.last_event = ++event_count_;
            std::shift_left(client.buffer.begin(), client.buffer.end(), static_cast<std::ptrdiff_t>(frame_size));
            client.byte_count -= frame_size;
        }
        return true;
    }

    template <std::invocable GetRegisters>
    bool send_reply(const connection& client, std::size_t frame_size, const GetRegisters& get_registers) {
        const std::uint8_t* const request = client.buffer.data();
        const std::uint8_t function = request[function_offset];
        if (function >= 0x80) { // reserved for exception replies
            return false;
        }
        modbus_set_socket(context_.get(), client.socket.get());
        if (function != MODBUS_FC_READ_HOLDING_REGISTERS && function != MODBUS_FC_READ_INPUT_REGISTERS) {
            return modbus_reply_exception(context_.get(), request, MODBUS_EXCEPTION_ILLEGAL_FUNCTION) > 0;
        }
        const std::size_t count = client.get_word(count_offset);
        if (frame_size != read_request_size || count == 0 || count > MODBUS_MAX_READ_REGISTERS) {
            return modbus_reply_exception(context_.get(), request, MODBUS_EXCEPTION_ILLEGAL_DATA_VALUE) > 0;
        }
        auto registers = get_registers();
        modbus_mapping_t mapping{};
        mapping.nb_registers = mapping.nb_input_registers = static_cast<int>(registers.size());
        mapping.tab_registers = mapping.tab_input_registers = registers.data();
        return modbus_reply(context_.get(), request, static_cast<int>(frame_size), &mapping) > 0;
    }

    tcp_listener listener_;
    std::vector<connection> connections_; ///< A fixed number of slots; a free one has a closed socket.
    std::vector<pollfd> poll_entries_;    ///< One for each slot, then the listener's.
    std::unique_ptr<modbus_t, decltype(&modbus_free)> context_;
    std::uint64_t event_count_ = 0;
    bool is_accept_paused_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
