#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/devices/protocols/sics_protocol.hpp>
#include <boule/devices/transport/line_link.hpp>
#include <boule/sensing/adapter.hpp>
#include <boule/text/units.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct sics_options {
    std::string name = "weight";
    std::string unit = "g"; ///< Of the channel. Each reply names the balance's own, and is converted.
    double timeout = 1;     ///< For one reply, in seconds.

    void fields(auto& field) { field("timeout", timeout, above(0)); }
};

/// A balance or load-cell terminal that speaks MT-SICS, or Kern's KCP. The protocol has no checksum, so a reply whose
/// field width, decimal count or unit differs from the previous ones is garbled until that format has come three times
/// in a row.
template <ByteLink Link>
class sics_balance {
public:
    explicit sics_balance(Link link, sics_options options = {})
        : options_(validated(std::move(options))), link_(std::move(link), options_.timeout) {
        require(conversion_between("g", options_.unit).has_value(), "unit is ", options_.unit, "; it must be a mass");
    }

    [[nodiscard]] std::vector<channel> channels() const { return {{options_.name, options_.unit}}; }

    void read(double now, std::span<reading> readings) {
        link_.ask(sics_query);
        std::string_view text;
        sics_reply reply{.quality = quality::none};
        while (reply.quality == quality::none) {
            text = link_.next_line();
            reply = decode_sics(text);
        }
        const std::optional<unit_conversion> convert = conversion_between(reply.unit, options_.unit);
        if (reply.quality == quality::good && convert && accept_format(reply)) {
            readings[0] = {(*convert)(reply.weight), now};
        } else {
            readings[0] = reply.meaning.empty() ? faulty_reading(quality::garbled, now, text)
                                                : faulty_reading(reply.quality, now, reply.meaning);
        }
    }

private:
    struct weight_format {
        std::size_t field_width = 0;
        std::size_t decimal_count = 0;
        std::string unit{};

        bool operator==(const weight_format&) const = default;
    };

    bool accept_format(const sics_reply& reply) {
        const weight_format format{reply.field_width, reply.decimal_count, std::string(reply.unit)};
        repeat_count_ = format == last_format_ ? repeat_count_ + 1 : 1;
        last_format_ = format;
        if (!accepted_format_ || repeat_count_ >= 3) {
            accepted_format_ = format;
        }
        return format == *accepted_format_;
    }

    sics_options options_;
    line_link<Link> link_;
    std::optional<weight_format> accepted_format_;
    weight_format last_format_;
    std::size_t repeat_count_ = 0; ///< Consecutive replies in last_format_.
};

} // namespace boule::inline BOULE_ARCH
