#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/devices/transport/line_buffer.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// A two-way stream of bytes that opens itself when it is used, and throws link_failure when it breaks. receive gives
/// what arrives within the time, which is empty if nothing does; discard drops what has arrived and not been received.
template <class L>
concept ByteLink = std::move_constructible<L> && requires(L& link, std::string_view bytes, double seconds) {
    link.send(bytes, seconds);
    { link.receive(seconds) } -> std::same_as<std::string_view>;
    link.discard();
};

/// Lines over a ByteLink, with a deadline that no trickle of bytes can extend.
template <ByteLink Link>
class line_link {
public:
    /// `timeout` is in seconds of real time.
    line_link(Link link, double timeout) : link_(std::move(link)), timeout_(timeout) {
        above(0).at_most(3600).check("timeout", timeout);
    }

    /// Sends a query and starts the deadline. What came before, such as a late reply, is dropped.
    void ask(std::string_view query) {
        link_.discard();
        lines_.clear();
        link_.send(query, timeout_);
        expect();
    }

    /// Drops what came before and the rest of the line under way, and starts the deadline.
    void join_stream() {
        link_.discard();
        lines_.clear(true);
        expect();
    }

    /// Starts the deadline.
    void expect() { deadline_ = clock_.now() + timeout_; }

    /// Throws link_failure once the deadline has passed.
    [[nodiscard]] std::string_view next_line() {
        for (;;) {
            if (const std::optional<std::string_view> line = lines_.next()) {
                return *line;
            }
            // One last look after the deadline, lest a pause of this process be blamed on the device.
            if (overdue_ == deadline_) {
                const std::string_view part = lines_.unfinished();
                throw link_failure(part.empty() ? quality::silent : quality::garbled,
                                   part.empty() ? concat("no reply within ", timeout_, " s")
                                                : concat("an unfinished line: ", part));
            }
            const double left = deadline_ - clock_.now();
            overdue_ = left <= 0 ? deadline_ : missing;
            lines_.feed(link_.receive(std::max(left, 0.0)));
        }
    }

private:
    Link link_;
    double timeout_;
    line_buffer lines_{256};
    monotonic_clock clock_;
    double deadline_ = 0;
    double overdue_ = missing; ///< The deadline for which the last look has been taken.
};

} // namespace boule::inline BOULE_ARCH
