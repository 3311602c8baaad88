#ifdef BOULE_WITH_MODBUS

#include "fakes.hpp"
#include "support/allocations.hpp"

#include <boule/devices/modbus_server.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include <netinet/in.h>
#include <sys/socket.h>

namespace boule::test::modbus_server_tests {

using bytes = std::vector<std::uint8_t>;

const modbus_server_options test_options{.endpoint = {.port = 0}, .linger = 0};

live_estimate make_estimate(double value) {
    return {.time = value, .value = value, .low = value, .high = value, .status = live_status::good};
}

bytes make_frame(const bytes& pdu, std::uint8_t unit_id = 1) {
    bytes frame(7 + pdu.size());
    std::ranges::copy(bytes{0x12, 0x34, 0, 0, 0, static_cast<std::uint8_t>(pdu.size() + 1), unit_id}, frame.begin());
    std::ranges::copy(pdu, frame.begin() + 7);
    return frame;
}

/// A blocking connection to a port on loopback. Its timeouts only end a test that has failed.
class raw_client {
public:
    explicit raw_client(int port) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
        const timeval timeout{60, 0};
        ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
        ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address.sin_port = htons(static_cast<std::uint16_t>(port));
        REQUIRE(::connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
    }

    bool send_bytes(std::span<const std::uint8_t> data) const {
        return ::send(socket_.get(), data.data(), data.size(), MSG_NOSIGNAL) >= 0;
    }

    /// The next reply without its MBAP header; empty if the server has closed the connection.
    [[nodiscard]] bytes receive_reply() const {
        bytes header(7);
        const ssize_t count = ::recv(socket_.get(), header.data(), header.size(), MSG_WAITALL);
        if (count != 7) {
            REQUIRE((count == 0 || errno == ECONNRESET));
            return {};
        }
        bytes pdu(header[5] - 1U);
        REQUIRE(::recv(socket_.get(), pdu.data(), pdu.size(), MSG_WAITALL) == std::ssize(pdu));
        return pdu;
    }

    [[nodiscard]] bytes send_request(const bytes& pdu, std::uint8_t unit_id = 1) const {
        send_bytes(make_frame(pdu, unit_id));
        return receive_reply();
    }

    [[nodiscard]] std::vector<int> read_registers(std::uint8_t function = 4, std::uint8_t unit_id = 1) const {
        const bytes reply = send_request({function, 0, 0, 0, 40}, unit_id);
        REQUIRE(reply.size() == 82);
        std::vector<int> words;
        for (std::size_t i = 2; i < reply.size(); i += 2) {
            words.push_back((256 * reply[i]) + reply[i + 1]);
        }
        return words;
    }

private:
    detail::descriptor socket_;
};

TEST_CASE("the server reports no_data, good, stale and stopped") {
    const manual_clock clock;
    modbus_server_options options = test_options;
    options.linger = 60;
    std::optional<modbus_server<manual_clock>> server(std::in_place, options, clock);
    CHECK(server->get_endpoint().address == "127.0.0.1");
    std::optional<raw_client> client(std::in_place, server->get_endpoint().port);
    clock.advance(100);
    CHECK(client->read_registers()[1] == 0);

    const std::size_t allocation_count = allocations();
    server->publish(make_estimate(25));
    CHECK(allocations() == allocation_count);
    clock.advance(6);
    const std::vector<int> fresh = client->read_registers();
    CHECK(std::vector{fresh[0], fresh[1], fresh[4], fresh[30]} == std::vector{1, 1, 60, 250});
    CHECK(client->read_registers(3, 0) == fresh);
    CHECK(client->read_registers(3, 255) == fresh);

    clock.advance(0.1);
    const std::vector<int> stale = client->read_registers();
    CHECK(std::vector{stale[0], stale[1], stale[2], stale[30]} == std::vector{1, 7, 0, 0x8000});
    server->publish(make_estimate(26));
    CHECK(client->read_registers()[30] == 260);

    std::thread destroyer([&] { server.reset(); });
    CHECK(wait_until([&] { return client->read_registers()[1] == 8; }));
    CHECK(client->read_registers()[30] == 0x8000);
    client.reset();
    destroyer.join();
}

TEST_CASE("every function but 3 and 4 gets exception 1, and changes nothing") {
    modbus_server server(test_options, manual_clock());
    server.publish(make_estimate(25));
    const raw_client client(server.get_endpoint().port);
    const std::vector<int> expected = client.read_registers(3);
    for (std::uint8_t function = 0; function < 0x80; ++function) {
        if (function != 3 && function != 4) {
            CHECK(client.send_request({function, 0, 1, 0, 1, 2, 0, 9}) ==
                  bytes{static_cast<std::uint8_t>(function + 0x80), 1});
        }
    }
    CHECK(client.send_request({3, 0, 39, 0, 2}) == bytes{0x83, 2});
    CHECK(client.send_request({4, 0xFF, 0xFF, 0, 1}) == bytes{0x84, 2});
    CHECK(client.send_request({3, 0, 0, 0, 0}) == bytes{0x83, 3});
    CHECK(client.send_request({3, 0, 0, 0, 126}) == bytes{0x83, 3});
    CHECK(client.send_request({3, 0}) == bytes{0x83, 3});
    CHECK(client.read_registers(3) == expected);
}

TEST_CASE("split and pipelined requests are answered, and garbage closes only its own connection") {
    modbus_server server(test_options, manual_clock());
    const int port = server.get_endpoint().port;
    const bytes request = make_frame({3, 0, 7, 0, 1});
    const bytes expected{3, 2, 0, 1};
    const raw_client slow_client(port);
    slow_client.send_bytes(std::span(request).first(9));
    for (const bytes& garbage :
         {bytes(300, 'G'), bytes(12, 0), bytes{0, 1, 0, 0, 0xFF, 0xFF, 1, 3}, make_frame({0x86, 0})}) {
        const raw_client client(port);
        client.send_bytes(garbage);
        CHECK(client.receive_reply().empty());
    }
    bytes pipelined(request.begin() + 9, request.end());
    for (int i = 0; i < 50; ++i) {
        std::ranges::copy(request, std::back_inserter(pipelined));
    }
    slow_client.send_bytes(pipelined);
    for (int i = 0; i < 51; ++i) {
        CHECK(slow_client.receive_reply() == expected);
    }
}

TEST_CASE("a client that never reads its replies is closed, while another is served" * doctest::test_suite("slow")) {
    modbus_server server(test_options, manual_clock());
    const raw_client client(server.get_endpoint().port);
    const raw_client flooding_client(server.get_endpoint().port);
    const bytes request = make_frame({3, 0, 0, 0, 40});
    bytes requests;
    for (int i = 0; i < 100; ++i) {
        std::ranges::copy(request, std::back_inserter(requests));
    }
    while (flooding_client.send_bytes(requests)) {
        REQUIRE(client.read_registers()[7] == 1);
    }
    CHECK((errno == ECONNRESET || errno == EPIPE));
    CHECK(client.read_registers()[7] == 1);
}

TEST_CASE("at max_connections, a silent connection is replaced first, then the one idle longest") {
    modbus_server_options options = test_options;
    options.max_connections = 2;
    modbus_server server(options, manual_clock());
    const int port = server.get_endpoint().port;
    const raw_client first(port);
    CHECK(first.read_registers()[7] == 1);
    const raw_client silent(port);
    const raw_client second(port);
    CHECK(second.read_registers()[7] == 1);
    CHECK(silent.receive_reply().empty());
    CHECK(first.read_registers()[7] == 1);
    const raw_client third(port);
    CHECK(third.read_registers()[7] == 1);
    CHECK(second.receive_reply().empty());
    CHECK(first.read_registers()[7] == 1);
}

TEST_CASE("each reply is a snapshot of one sample" * doctest::test_suite("slow")) {
    modbus_server server(test_options, manual_clock());
    server.publish(make_estimate(0));
    const std::jthread publisher([&](const std::stop_token& stop) {
        for (int count = 1; !stop.stop_requested(); ++count) {
            server.publish(make_estimate(count % 65535 % 3000));
            std::this_thread::yield();
        }
    });
    const raw_client client(server.get_endpoint().port);
    for (int i = 0; i < 300; ++i) {
        const std::vector<int> words = client.read_registers();
        const int value = (words[0] - 1) % 3000;
        REQUIRE(std::vector{words[9], words[30], words[32]} == std::vector{value, 10 * value, 10 * value});
    }
}

TEST_CASE("a port in use is an error, and is free again at once after its server ends") {
    modbus_server_options options = test_options;
    std::optional<modbus_server<manual_clock>> server(std::in_place, options);
    options.endpoint = server->get_endpoint();
    const raw_client client(options.endpoint.port);
    CHECK(client.read_registers()[7] == 1);
    CHECK_THROWS_WITH_AS(
        modbus_server<manual_clock>{options},
        concat("cannot listen on 127.0.0.1:", options.endpoint.port, ": Address already in use").c_str(), invalid_data);
    server.reset();
    CHECK_NOTHROW(server.emplace(options));
}

} // namespace boule::test::modbus_server_tests

#endif
