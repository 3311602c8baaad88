#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/transport/serial_settings.hpp>
#include <boule/sensing/adapter.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <asio/io_context.hpp>
#include <asio/serial_port.hpp>
#include <asio/write.hpp>
#include <termios.h>

namespace boule::inline BOULE_ARCH {

/// A ByteLink on a serial port. It is opened at first use and again after any error, so a device may be unplugged.
class serial_port {
public:
    explicit serial_port(std::string path, const serial_settings& line = {})
        : path_(std::move(path)), line_(checked(line)) {}

    void send(std::string_view bytes, double seconds) {
        const std::size_t sent =
            complete(seconds, [&](auto done) { asio::async_write(opened(), asio::buffer(bytes), done); });
        if (sent < bytes.size()) {
            broken("the port takes no data");
        }
    }

    [[nodiscard]] std::string_view receive(double seconds) {
        return {buffer_.data(),
                complete(seconds, [&](auto done) { opened().async_read_some(asio::buffer(buffer_), done); })};
    }

    void discard() { ::tcflush(opened().native_handle(), TCIFLUSH); }

private:
    struct handles {
        asio::io_context context;
        asio::serial_port port{context};
    };

    asio::serial_port& opened() {
        using base = asio::serial_port_base;
        constexpr std::array parities{base::parity::none, base::parity::even, base::parity::odd};
        asio::serial_port& port = io_->port;
        try {
            if (!port.is_open()) {
                port.open(path_);
                if (const int busy = detail::claim_port(port.native_handle()); busy != 0) {
                    broken(std::generic_category().message(busy));
                }
                port.set_option(base::baud_rate(static_cast<unsigned>(line_.baud)));
                port.set_option(base::character_size(static_cast<unsigned>(line_.data_bits)));
                port.set_option(base::parity(parities.at(static_cast<std::size_t>(line_.parity))));
                port.set_option(base::stop_bits(line_.stop_bits == 1 ? base::stop_bits::one : base::stop_bits::two));
                port.set_option(base::flow_control(base::flow_control::none));
            }
        } catch (const std::system_error& problem) {
            broken(problem.code().message());
        }
        return port;
    }

    /// Runs the operation that `start` begins, cancels it when the time is up, and returns the bytes moved.
    template <class Start>
    std::size_t complete(double seconds, const Start& start) {
        std::error_code outcome;
        std::size_t moved = 0;
        start([&](std::error_code code, std::size_t count) {
            outcome = code;
            moved = count;
        });
        io_->context.restart();
        io_->context.run_for(
            std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds)));
        if (!io_->context.stopped()) {
            io_->port.cancel();
            io_->context.run();
        }
        if (outcome && outcome != asio::error::operation_aborted) {
            broken(outcome.message());
        }
        return moved;
    }

    [[noreturn]] void broken(std::string_view why) {
        io_->port = asio::serial_port(io_->context);
        throw link_failure(quality::disconnected, concat(path_, ": ", why));
    }

    std::string path_;
    serial_settings line_;
    std::unique_ptr<handles> io_ = std::make_unique<handles>();
    std::array<char, 512> buffer_{};
};

} // namespace boule::inline BOULE_ARCH
