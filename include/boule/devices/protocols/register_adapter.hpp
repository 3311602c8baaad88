#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/devices/protocols/register_map.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Fills `words` with the registers asked for, or throws link_failure. It has no way to write one. The cause
/// `refused` means that the unit itself answered. An optional check_unit_id(int) throws invalid_option for an address
/// that the transport cannot reach.
template <class C>
concept RegisterClient =
    std::move_constructible<C> &&
    requires(C& client, register_request request, std::span<std::uint16_t> words) { client.read(request, words); };

struct register_options {
    std::vector<register_channel> channels{};
    int unit_id = 1;
    int max_gap = 0;         ///< Unwanted registers that one request may span. Many devices refuse unmapped ones.
    int max_registers = 125; ///< In one request: the protocol's limit, or the device's lower one.

    void fields(auto& field) {
        field("unit_id", unit_id, at_least(0).at_most(255));
        field("max_gap", max_gap, at_least(0).at_most(123));
        field("max_registers", max_registers, at_least(2).at_most(125));
    }
};

/// Channels read from registers, in as few requests as the map allows.
template <RegisterClient Client, Clock C = monotonic_clock>
class register_adapter {
public:
    /// `clock` times the replies within one read. It must run at the speed of the caller's.
    register_adapter(Client client, register_options options, C clock = C{})
        : client_(std::move(client)), options_(validated(std::move(options))), clock_(std::move(clock)) {
        require(!options_.channels.empty(), "a register map needs a channel");
        std::vector<register_request> needed;
        for (const register_channel& map : options_.channels) {
            require(validated(map).address + register_count(map.format) <= 65536, map.name,
                    " ends beyond register 65535");
            require(map.status_address.has_value() == ((map.fault_mask | map.valid_mask | map.negative_mask) != 0),
                    map.name, ": status_address and a mask go together");
            if constexpr (requires { client_.check_unit_id(0); }) {
                client_.check_unit_id(value_of(map).unit_id);
            }
            needed.push_back(value_of(map));
            needed.push_back(map.status_address ? status_of(map) : value_of(map));
        }
        for (const register_request& request : merge_requests(needed, options_.max_gap, options_.max_registers)) {
            blocks_.push_back({request, std::vector<std::uint16_t>(static_cast<std::size_t>(request.count))});
        }
    }

    [[nodiscard]] std::vector<channel> channels() const {
        std::vector<channel> all;
        for (const register_channel& map : options_.channels) {
            all.push_back({map.name, map.unit});
        }
        return all;
    }

    /// A request that fails marks only its own channels. The device as a whole fails if no station answers.
    /// A reading has the time of its own reply, which may follow another unit's timeout.
    void read(double now, std::span<reading> readings) {
        const bool answered = fetch(now);
        for (std::size_t i = 0; i < readings.size(); ++i) {
            const register_channel& map = options_.channels[i];
            const block& value = holding(value_of(map));
            const block& status = holding(status_of(map));
            if (value.fault || status.fault) {
                readings[i] = value.fault ? *value.fault : *status.fault;
            } else {
                readings[i] =
                    decode_channel(map, value.from(map.address), status.from(status_of(map).address)[0], value.time);
            }
        }
        if (!answered) {
            throw link_failure(readings[0].quality, "no station answers");
        }
    }

private:
    struct block {
        register_request request{};
        std::vector<std::uint16_t> words{};
        std::optional<reading> fault{};
        double time = missing; ///< Of the reply.

        [[nodiscard]] std::span<const std::uint16_t> from(int address) const {
            return std::span(words).subspan(static_cast<std::size_t>(address - request.address));
        }
    };

    [[nodiscard]] register_request value_of(const register_channel& map) const {
        return {map.unit_id.value_or(options_.unit_id), map.table, map.address, register_count(map.format)};
    }

    /// Without a status word the masks are empty, and any word will do.
    [[nodiscard]] register_request status_of(const register_channel& map) const {
        return {value_of(map).unit_id, map.table, map.status_address.value_or(map.address), 1};
    }

    [[nodiscard]] const block& holding(const register_request& wanted) const {
        return *std::ranges::find_if(blocks_, [&](const block& each) { return each.request.covers(wanted); });
    }

    /// A station that fails is not asked again in this round, so that it costs one timeout.
    bool fetch(double now) {
        const detail::read_timer timer(clock_, now);
        bool answered = false;
        const block* failed = nullptr;
        for (block& each : blocks_) {
            if (failed != nullptr && failed->request.unit_id == each.request.unit_id) {
                each.fault = failed->fault;
                continue;
            }
            try {
                client_.read(each.request, each.words);
                each.time = timer.get_time();
                each.fault.reset();
            } catch (const link_failure& problem) {
                each.fault = faulty_reading(problem.cause(), timer.get_time(), problem.what());
                failed = problem.cause() == quality::refused ? failed : &each;
            }
            answered |= failed != &each;
        }
        return answered;
    }

    Client client_;
    register_options options_;
    C clock_;
    std::vector<block> blocks_;
};

} // namespace boule::inline BOULE_ARCH
