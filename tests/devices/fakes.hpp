#pragma once

#include <boule/devices/runtime/clock.hpp>
#include <boule/sensing/adapter.hpp>

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace boule::test {

/// A clock that moves only when the test moves it.
class manual_clock {
public:
    [[nodiscard]] double now() const { return times_->now; }
    [[nodiscard]] double calendar() const { return times_->now + times_->calendar_lead; }
    static void wait(double /*seconds*/) { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

    void advance(double seconds) const { times_->now += seconds; }
    void set_calendar(double calendar) const { times_->calendar_lead = calendar - now(); }

private:
    struct times {
        std::atomic<double> now{0};
        std::atomic<double> calendar_lead{1.8e9};
    };
    std::shared_ptr<times> times_ = std::make_shared<times>();
};

/// A clock that jumps ahead whenever it is waited on, for one thread.
struct hurried_clock : manual_clock {
    void wait(double seconds) const { advance(seconds); }
};

/// Waits for another thread. The limit is only there to end a test that has failed.
inline bool wait_until(const std::function<bool()>& condition) {
    for (const monotonic_clock clock; !condition();) {
        if (clock.now() > 60) {
            return false;
        }
        clock.wait(2e-4);
    }
    return true;
}

struct scripted_adapter {
    std::vector<channel> names{};
    std::function<void(double, std::span<reading>)> script{};
    read_timing pace = read_timing::polled;

    [[nodiscard]] std::vector<channel> channels() const { return names; }
    [[nodiscard]] read_timing timing() const { return pace; }
    void read(double now, std::span<reading> readings) const { script(now, readings); }
};

/// A ByteLink whose far end is a function of what is sent.
struct scripted_link {
    struct wire {
        std::function<std::string(std::string_view)> answer{};
        std::string sent{};
        std::string buffered{}; ///< Has arrived, and can be discarded.
        std::string coming{};   ///< Arrives after that.
        std::string piece{};
    };
    std::shared_ptr<wire> far = std::make_shared<wire>();

    void send(std::string_view bytes, double /*seconds*/) const {
        far->sent += bytes;
        far->coming += far->answer ? far->answer(bytes) : "";
    }
    [[nodiscard]] std::string_view receive(double /*seconds*/) const {
        std::string& source = far->buffered.empty() ? far->coming : far->buffered;
        far->piece = source.substr(0, 64);
        source.erase(0, 64);
        return far->piece;
    }
    void discard() const { far->buffered.clear(); }
};

/// A file name of its own, removed at the end.
struct scratch_file {
    std::filesystem::path path;

    explicit scratch_file(std::string_view name)
        : path(std::filesystem::temp_directory_path() / concat("boule-", ::getpid(), "-", name)) {
        std::filesystem::remove(path);
    }
    scratch_file(const scratch_file&) = delete;
    scratch_file& operator=(const scratch_file&) = delete;
    ~scratch_file() { ::unlink(path.c_str()); }

    void append(std::string_view text) const { std::ofstream(path, std::ios::app | std::ios::binary) << text; }
    [[nodiscard]] std::string text() const {
        std::ifstream in(path, std::ios::binary);
        std::string bytes(std::filesystem::file_size(path), '\0');
        in.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
        return bytes;
    }
};

template <SensorAdapter A>
std::vector<reading> read_once(A& adapter, double now = 0) {
    std::vector<reading> readings(adapter.channels().size());
    try_read(adapter, now, readings);
    return readings;
}

} // namespace boule::test
