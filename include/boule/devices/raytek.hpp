#pragma once

#include <boule/core/options.hpp>
#include <boule/devices/protocols/raytek_protocol.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/devices/transport/line_link.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

enum class raytek_mode : std::uint8_t {
    poll, ///< Asks for each value. It works whichever mode the instrument is in.
    burst ///< Listens to the stream, which is the factory setting.
};

[[nodiscard]] constexpr std::array<std::string_view, 2> names_of(raytek_mode /*tag*/) { return {"poll", "burst"}; }

struct raytek_channel {
    std::string name = "temperature";
    raytek_field field = raytek_field::ratio;
    int address = 0; ///< 1 to 32 on a multidrop line.

    void fields(auto& visit) {
        visit("field", field);
        visit("address", address, at_least(0).at_most(32));
    }
};

struct raytek_options {
    std::vector<raytek_channel> channels{raytek_channel{}};
    raytek_mode mode = raytek_mode::poll;
    double timeout = 1; ///< For one reply or burst line, in seconds. At 300 baud it takes up to 8.

    void fields(auto& field) {
        field("mode", mode);
        field("timeout", timeout, above(0));
    }
};

/// A Raytek Marathon pyrometer. Temperatures come in degrees Celsius, whichever unit the instrument is set to.
template <ByteLink Link, Clock C = monotonic_clock>
class raytek {
public:
    /// `clock` times the polls within one read. It must run at the speed of the caller's.
    explicit raytek(Link link, raytek_options options = {}, C clock = C{})
        : options_(validated(std::move(options))), link_(std::move(link), options_.timeout), clock_(std::move(clock)) {
        require(!options_.channels.empty(), "a pyrometer needs a channel");
        for (const raytek_channel& each : options_.channels) {
            require(validated(each).address == 0 || options_.mode == raytek_mode::poll,
                    "a multidrop line must be polled");
        }
    }

    [[nodiscard]] std::vector<channel> channels() const {
        std::vector<channel> all;
        for (const raytek_channel& each : options_.channels) {
            all.push_back({each.name, each.field == raytek_field::attenuation ? "%" : "degC"});
        }
        return all;
    }

    [[nodiscard]] read_timing timing() const {
        return options_.mode == raytek_mode::poll ? read_timing::polled : read_timing::streamed;
    }

    void read(double now, std::span<reading> readings) {
        if (options_.mode == raytek_mode::burst) {
            listen(now, readings);
            return;
        }
        // An instrument that fails must not hide the others on its line, nor shift their time stamps.
        const detail::read_timer timer(clock_, now);
        std::size_t failure_count = 0;
        for (std::size_t i = 0; i < readings.size(); ++i, now = timer.get_time()) {
            try {
                skip_if_silent(options_.channels[i].address, readings.first(i));
                readings[i] = poll(options_.channels[i], now);
            } catch (const link_failure& problem) {
                readings[i] = faulty_reading(problem.cause(), now, problem.what());
                if (++failure_count == readings.size()) {
                    throw;
                }
            }
        }
    }

private:
    /// Throws link_failure if `address` timed out earlier in this read, so that it costs one timeout.
    void skip_if_silent(int address, std::span<const reading> earlier) const {
        for (std::size_t i = 0; i < earlier.size(); ++i) {
            if (options_.channels[i].address == address && earlier[i].quality == quality::silent) {
                throw link_failure(quality::silent, std::string(earlier[i].detail.view()));
            }
        }
    }

    /// The unit is asked every time, as it can be changed at the panel, unannounced on a multidrop line.
    reading poll(const raytek_channel& wanted, double now) {
        const bool fahrenheit = wanted.field != raytek_field::attenuation && ask_unit(wanted.address);
        const raytek_line line = ask(raytek_tags[static_cast<std::size_t>(wanted.field)], wanted.address,
                                     [&](const raytek_line& reply) { return reply[wanted.field].present(); });
        return to_reading(line, wanted.field, fahrenheit, now);
    }

    bool ask_unit(int address) {
        return *ask('U', address, [](const raytek_line& reply) { return reply.fahrenheit.has_value(); }).fahrenheit;
    }

    /// Passes over burst lines, notices and other instruments' replies. The first line may be the end of a burst line.
    template <class Answers>
    raytek_line ask(char tag, int address, const Answers& answers) {
        link_.ask(raytek_query(tag, address));
        for (bool first = true;; first = false) {
            const std::string_view text = next_reply(first);
            const raytek_line line = *decode_raytek(text);
            if (line.address.value_or(address) != address && address != 0) {
                continue;
            }
            if (line.refusal) {
                throw link_failure(quality::refused, concat("?", tag, " was answered with ", text));
            }
            if (answers(line)) {
                return line;
            }
        }
    }

    /// The next line that decodes. With `forgiving`, one that does not is an error only if no better one follows.
    std::string_view next_reply(bool forgiving) {
        const std::string_view text = link_.next_line();
        if (decode_raytek(text)) {
            return text;
        }
        const link_failure garbled(quality::garbled, std::string(text));
        try {
            if (forgiving) {
                return next_reply(false);
            }
        } catch (const link_failure& later) {
            if (later.cause() != quality::silent) {
                throw;
            }
        }
        throw link_failure(garbled);
    }

    void listen(double now, std::span<reading> readings) {
        // Any exception leaves the stream unjoined, and the unit unknown.
        std::optional<bool> fahrenheit = std::exchange(fahrenheit_, std::nullopt);
        if (fahrenheit) {
            link_.expect();
        } else {
            link_.join_stream();
        }
        const std::string_view text = link_.next_line();
        const std::optional<raytek_line> line = decode_raytek(text);
        if (!line) {
            std::ranges::fill(readings, faulty_reading(quality::garbled, now, text));
            fahrenheit_ = fahrenheit;
            return;
        }
        fahrenheit = line->fahrenheit ? line->fahrenheit : fahrenheit;
        fahrenheit_ = fahrenheit ? *fahrenheit : ask_unit(0);
        for (std::size_t i = 0; i < readings.size(); ++i) {
            readings[i] = to_reading(*line, options_.channels[i].field, *fahrenheit_, now);
        }
    }

    static reading to_reading(const raytek_line& line, raytek_field field, bool fahrenheit, double now) {
        const raytek_value& value = line[field];
        if (value.fault != nullptr) {
            return faulty_reading(value.fault->cause, now, value.fault->text);
        }
        const bool convert = fahrenheit && field != raytek_field::attenuation;
        return value.present() ? reading{convert ? (value.number - 32) * 5 / 9 : value.number, now} : no_reading();
    }

    raytek_options options_;
    line_link<Link> link_;
    C clock_;
    std::optional<bool> fahrenheit_; ///< In burst mode, the unit; nothing until the stream is joined.
};

} // namespace boule::inline BOULE_ARCH
