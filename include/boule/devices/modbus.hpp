#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/devices/protocols/register_adapter.hpp>
#include <boule/devices/transport/serial_settings.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include <modbus.h>
#include <poll.h>

namespace boule::inline BOULE_ARCH {

/// A RegisterClient on libmodbus, which sends functions 3 and 4 only. It connects when it is used. After any error but
/// an exception reply it closes, as one late reply would put the session out of step for good. libmodbus's own
/// recovery stays off: it can retry for ever.
class modbus_client {
public:
    /// `timeout` bounds the connection and each whole reply, in seconds.
    [[nodiscard]] static modbus_client tcp(const std::string& host, int port, double timeout = 1) {
        require(!host.empty(), "host is empty");
        at_least(1).at_most(65535).check("port", port);
        return {modbus_new_tcp_pi(host.c_str(), concat(port).c_str()), concat(host, ":", port), timeout, 0};
    }

    [[nodiscard]] static modbus_client rtu(const std::string& path, const serial_settings& line, double timeout = 1) {
        require(!path.empty(), "port is empty");
        require(line.data_bits == 8, "data_bits is ", line.data_bits, "; Modbus RTU requires 8");
        const char parity = std::array{'N', 'E', 'O'}.at(static_cast<std::size_t>(checked(line).parity));
        // Frames are parted by 3.5 characters of 11 bits, and by 1.75 ms at least.
        return {modbus_new_rtu(path.c_str(), line.baud, parity, line.data_bits, line.stop_bits), path, timeout,
                std::max(3.5 * 11 / line.baud, 1.75e-3)};
    }

    /// Throws invalid_option unless `unit_id` is 1 to 247 or, for TCP, 0 or 255. On a serial line 0 is the broadcast
    /// address, which no unit answers.
    void check_unit_id(int unit_id) const {
        require((unit_id >= 1 && unit_id <= 247) || (!serial() && (unit_id == 0 || unit_id == 255)), "unit_id is ",
                unit_id, serial() ? "; Modbus RTU requires 1 to 247" : "; Modbus TCP requires 0 to 247, or 255");
    }

    void read(const register_request& request, std::span<std::uint16_t> words) {
        require(std::ssize(words) == request.count, "the request is for ", request.count, " registers");
        check_unit_id(request.unit_id);
        modbus_set_slave(context_.get(), request.unit_id);
        if (!connected_) {
            connect();
        }
        if (const auto unanswered = unanswered_.find(request.unit_id); unanswered != unanswered_.end()) {
            settle(unanswered->second);
            unanswered_.erase(unanswered);
        }
        const int exception = exchange(request, words);
        // Exceptions 0x0A and 0x0B come from a gateway: the unit itself has not answered.
        if (exception == EMBXGPATH || exception == EMBXGTAR) {
            throw link_failure(exception == EMBXGTAR ? quality::silent : quality::disconnected,
                               concat("unit_id ", request.unit_id, ": ", modbus_strerror(exception)));
        }
        if (exception != 0) {
            throw link_failure(quality::refused,
                               concat("register ", request.address, ": ", modbus_strerror(exception)));
        }
    }

private:
    struct closer {
        void operator()(modbus_t* context) const {
            modbus_close(context);
            modbus_free(context);
        }
    };

    modbus_client(modbus_t* context, std::string name, double timeout, double frame_gap)
        : context_(context), name_(std::move(name)), timeout_(timeout), frame_gap_(frame_gap) {
        require(context != nullptr, name_, " is not an address that Modbus can use");
        at_least(1e-3).at_most(3600).check("timeout", timeout);
        const auto microseconds = static_cast<std::uint32_t>(timeout * 1e6);
        modbus_set_response_timeout(context, microseconds / 1000000, microseconds % 1000000);
        // Without a byte timeout, the response timeout covers the whole reply.
        modbus_set_byte_timeout(context, 0, 0);
    }

    [[nodiscard]] bool serial() const { return frame_gap_ > 0; }

    void connect() {
        if (modbus_connect(context_.get()) != 0) {
            // Before 3.1.11 a connection that timed out left EINPROGRESS.
            broken(quality::disconnected, errno == EINPROGRESS ? ETIMEDOUT : errno);
        }
        if (const int busy = serial() ? detail::claim_port(modbus_get_socket(context_.get())) : 0; busy != 0) {
            broken(quality::disconnected, busy);
        }
        connected_ = true;
    }

    /// Returns 0, or the code of an exception reply.
    int exchange(const register_request& request, std::span<std::uint16_t> words) {
        if (serial()) {
            std::this_thread::sleep_for(std::chrono::duration<double>(frame_gap_));
            modbus_flush(context_.get());
        }
        const auto function =
            request.table == register_table::input ? modbus_read_input_registers : modbus_read_registers;
        if (function(context_.get(), request.address, request.count, words.data()) == request.count) {
            return 0;
        }
        const int code = errno;
        if (code >= EMBXILFUN && code <= EMBXGTAR) {
            return code;
        }
        if (serial()) {
            unanswered_[request.unit_id] = request;
        }
        const quality cause = code > MODBUS_ENOBASE ? quality::garbled : quality::disconnected;
        broken(code == ETIMEDOUT ? quality::silent : cause, code);
    }

    /// An RTU reply does not say which request it answers, so a late one would pass for other registers. The request
    /// that failed is therefore repeated, and all is dropped until the line has been quiet for one timeout.
    void settle(register_request request) {
        std::array<std::uint16_t, MODBUS_MAX_READ_REGISTERS> ignored{};
        exchange(request, ignored);
        pollfd line{modbus_get_socket(context_.get()), POLLIN, 0};
        const auto give_up = std::chrono::steady_clock::now() + std::chrono::duration<double>(4 * timeout_);
        while (::poll(&line, 1, static_cast<int>(std::ceil(timeout_ * 1e3))) != 0) {
            if (modbus_flush(context_.get()) < 0 || std::chrono::steady_clock::now() > give_up) {
                broken(quality::garbled, EMBBADDATA);
            }
        }
    }

    [[noreturn]] void broken(quality cause, int code) {
        modbus_close(context_.get());
        connected_ = false;
        const std::string why = code > MODBUS_ENOBASE ? modbus_strerror(code) : std::generic_category().message(code);
        throw link_failure(cause, concat(name_, ": ", cause == quality::silent ? "no whole reply in time" : why));
    }

    std::unique_ptr<modbus_t, closer> context_;
    std::string name_;
    double timeout_;
    double frame_gap_; ///< In seconds; 0 for TCP.
    bool connected_ = false;
    std::map<int, register_request> unanswered_; ///< By station, on a serial line.
};

using modbus_adapter = register_adapter<modbus_client>;

} // namespace boule::inline BOULE_ARCH
