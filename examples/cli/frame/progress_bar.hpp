#pragma once

#include <boule/core/context.hpp>
#include <boule/text/escape.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <string>

#include <unistd.h>

namespace boule::cli {

/// Shows the outermost stage of work and its time left, if standard error is a terminal.
class progress_bar {
public:
    void update(const progress& event) {
        if (!terminal_) {
            return;
        }
        const clock::time_point now = clock::now();
        if (done_ >= total_ || event.depth <= depth_) {
            if (event.stage != stage_ || event.total != total_ || event.done < done_) {
                started_ = now;
            }
            advanced_ = now;
            stage_ = event.stage;
            done_ = event.done;
            total_ = event.total;
            depth_ = event.depth;
        }
        if (now - drawn_ > std::chrono::milliseconds(200) && done_ < total_) {
            draw(now);
        }
    }

    /// Frees the line for other output.
    void clear() {
        if (visible_) {
            std::fputs("\r\x1b[K", stderr);
            visible_ = false;
        }
    }

private:
    using clock = std::chrono::steady_clock;
    static constexpr std::size_t width = 24;

    void draw(clock::time_point now) {
        const std::size_t filled = width * done_ / total_;
        std::string line = concat("\r", escape_line(stage_, 24), " [", std::string(filled, '#'),
                                  std::string(width - filled, '.'), "] ", done_, "/", total_);
        if (done_ > 0) {
            const auto end = started_ + ((advanced_ - started_) / done_ * total_);
            const auto left = std::max<long long>(1, std::chrono::ceil<std::chrono::seconds>(end - now).count());
            line += left < 100 ? concat(", ", left, " s left") : concat(", ", (left + 30) / 60, " min left");
        }
        std::fputs((line + "\x1b[K").c_str(), stderr);
        drawn_ = now;
        visible_ = true;
    }

    bool terminal_ = ::isatty(STDERR_FILENO) != 0;
    bool visible_ = false;
    std::string stage_;
    std::size_t done_ = 0;
    std::size_t total_ = 0;
    std::size_t depth_ = 0;
    clock::time_point started_ = clock::now();
    clock::time_point advanced_ = started_;
    clock::time_point drawn_ = started_;
};

} // namespace boule::cli
