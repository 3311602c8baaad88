#pragma once

#include <boule/core/options.hpp>
#include <boule/devices/protocols/estimate_registers.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/devices/runtime/live_estimate.hpp>
#include <boule/devices/runtime/modbus_server_options.hpp>
#include <boule/devices/transport/register_service.hpp>

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// Serves a live sensor's latest output as read-only Modbus TCP registers (docs/tool/modbus-server.md), on a thread of
/// its own. Functions 3 and 4 read the same map, for any unit identifier; every other function gets exception 1.
/// Each reply is a snapshot of one sample. The clock, which measures the sample's age, should run in real time.
template <Clock C = monotonic_clock>
class modbus_server {
public:
    /// Listens at once. Throws invalid_option for a setting out of bounds, and invalid_data if the port is in use.
    explicit modbus_server(const modbus_server_options& options, C clock = C{})
        : options_(validated(options)), clock_(std::move(clock)), service_(options.endpoint, options.max_connections),
          registers_(options.encoding), thread_([this] { serve_clients(); }) {}

    modbus_server(const modbus_server&) = delete;
    modbus_server& operator=(const modbus_server&) = delete;

    /// A PLC keeps its last values when a connection closes, so connected clients are first served `stopped`, for up to
    /// `linger` seconds.
    ~modbus_server() {
        is_stopped_ = true;
        thread_.join();
    }

    /// With the port that the system chose, if 0 was requested.
    [[nodiscard]] const tcp_endpoint& get_endpoint() const { return service_.get_endpoint(); }

    /// Replaces all registers and advances the heartbeat. It allocates nothing and never waits for a client.
    void publish(const live_estimate& estimate) {
        const std::scoped_lock lock(mutex_);
        registers_.set_estimate(estimate);
        publish_time_ = clock_.now();
    }

private:
    [[nodiscard]] estimate_registers::word_array get_snapshot() {
        std::unique_lock lock(mutex_);
        estimate_registers snapshot = registers_;
        const double age = clock_.now() - publish_time_;
        lock.unlock();
        snapshot.set_age(age);
        if (is_stopped_ || age > options_.stale_after) {
            snapshot.invalidate(is_stopped_ ? register_status::stopped : register_status::stale);
        }
        return snapshot.get_words();
    }

    void serve_clients() {
        const auto serve_once = [this] { service_.serve_once(20, [this] { return get_snapshot(); }); };
        while (!is_stopped_) {
            serve_once();
        }
        for (const monotonic_clock timer; service_.has_connections() && timer.now() < options_.linger;) {
            serve_once();
        }
    }

    modbus_server_options options_;
    C clock_;
    detail::register_service service_;
    std::mutex mutex_; ///< Guards the next two members. It is never held during I/O.
    estimate_registers registers_;
    double publish_time_ = missing;
    std::atomic<bool> is_stopped_{false};
    std::thread thread_;
};

} // namespace boule::inline BOULE_ARCH
