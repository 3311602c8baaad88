#ifdef BOULE_WITH_MODBUS

#include "fakes.hpp"

#include <boule/devices/modbus.hpp>

#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <thread>
#include <vector>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace boule::test::modbus_tests {

/// A Modbus TCP gateway on a loopback port, for one connection and requests for one register. Unit 1 gets
/// `exception_code`, and any other unit's registers hold 42.
class fake_gateway {
public:
    explicit fake_gateway(std::uint8_t exception_code) : listener_(::socket(AF_INET, SOCK_STREAM, 0)) {
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        socklen_t size = sizeof address;
        REQUIRE(::bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
        REQUIRE(::listen(listener_, 1) == 0);
        REQUIRE(::getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size) == 0);
        port = ntohs(address.sin_port);
        thread_ = std::thread([this, exception_code] { serve_connection(exception_code); });
    }
    fake_gateway(const fake_gateway&) = delete;
    fake_gateway& operator=(const fake_gateway&) = delete;
    ~fake_gateway() {
        ::shutdown(listener_, SHUT_RDWR);
        thread_.join();
        ::close(listener_);
    }

    int port = 0;
    std::atomic<int> exception_count{0};

private:
    void serve_connection(std::uint8_t exception_code) {
        const int connection = ::accept(listener_, nullptr, nullptr);
        for (std::array<std::uint8_t, 12> request{}; ::recv(connection, request.data(), 12, MSG_WAITALL) == 12;) {
            const bool is_exception = request[6] == 1;
            exception_count += is_exception ? 1 : 0;
            const auto reply =
                is_exception ? std::vector<std::uint8_t>{request[0], request[1], 0, 0, 0, 3, 1, 0x83, exception_code}
                             : std::vector<std::uint8_t>{request[0], request[1], 0, 0, 0, 5, request[6], 3, 2, 0, 42};
            ::send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
        }
        ::close(connection);
    }

    int listener_;
    std::thread thread_;
};

TEST_CASE("a gateway exception skips its unit for the round, and a unit's own exception does not") {
    struct exception_case {
        std::uint8_t code;
        quality cause;
        int request_count;
    };
    for (const exception_case& expected :
         {exception_case{0x0B, quality::silent, 1}, {0x0A, quality::disconnected, 1}, {0x02, quality::refused, 2}}) {
        fake_gateway gateway(expected.code);
        modbus_adapter adapter(
            modbus_client::tcp("127.0.0.1", gateway.port, 60),
            {.channels = {{.name = "a"}, {.name = "b", .address = 50}, {.name = "c", .unit_id = 2}}});
        const std::vector<reading> readings = read_once(adapter);
        CHECK(readings[0].quality == expected.cause);
        CHECK(readings[1].quality == expected.cause);
        CHECK(readings[2].value == 42);
        CHECK(gateway.exception_count == expected.request_count);
    }
}

TEST_CASE("settings that Modbus cannot use are refused before a port is opened") {
    const scratch_file port("unopened-port");
    CHECK_THROWS_WITH_AS((void)modbus_client::rtu(port.path, {.data_bits = 7}), "data_bits is 7; Modbus RTU requires 8",
                         invalid_option);
    const auto make_adapter = [&](int unit_id, std::optional<int> channel_unit_id = {}) {
        return modbus_adapter(modbus_client::rtu(port.path, {}),
                              {.channels = {{.name = "a", .unit_id = channel_unit_id}}, .unit_id = unit_id});
    };
    CHECK_NOTHROW(make_adapter(247));
    CHECK_THROWS_WITH_AS(make_adapter(248), "unit_id is 248; Modbus RTU requires 1 to 247", invalid_option);
    CHECK_THROWS_AS(make_adapter(0), invalid_option);
    CHECK_THROWS_AS(make_adapter(1, 255), invalid_option);
    const fake_gateway gateway(0);
    const modbus_client client = modbus_client::tcp("127.0.0.1", gateway.port);
    CHECK_NOTHROW(client.check_unit_id(255));
    CHECK_THROWS_AS(client.check_unit_id(250), invalid_option);
}

} // namespace boule::test::modbus_tests

#endif
