#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/state.hpp>
#include <boule/devices/config/advice_settings.hpp>
#include <boule/devices/config/catalogue.hpp>
#include <boule/devices/config/config_section.hpp>
#include <boule/devices/encoder.hpp>
#include <boule/devices/runtime/live_options.hpp>
#include <boule/devices/runtime/modbus_server_options.hpp>
#include <boule/devices/runtime/stamped_feed.hpp>
#include <boule/devices/station.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A configuration, checked and turned into devices that have not been opened yet.
struct run_plan {
    std::vector<device> devices{};
    std::vector<channel_setup> channels{};
    live_options live{};
    double period = 1;
    monotonic_clock clock{};
    std::optional<modbus_server_options> server{}; ///< For a modbus_server, if the configuration asks for one.
    /// Of the planned set points. resolve_live_options turns this and `advice` into live.plan and live.advice.
    std::filesystem::path plan_path{};
    std::optional<advice_settings> advice{};

    /// Whether the one device's own time stamps, and not the clock, make the samples.
    [[nodiscard]] bool stamped() const { return devices.size() == 1 && has_own_time(devices.front().adapter.timing()); }

    /// Hands the devices to the feed that suits them, and calls use(feed).
    template <class Use>
    void with_feed(const Use& use) {
        if (stamped()) {
            stamped_feed feed(std::move(devices.front()), period, channels, clock);
            use(feed);
        } else {
            station feed(std::move(devices), period, channels, clock);
            use(feed);
        }
    }
};

namespace detail {

[[nodiscard]] inline encoder_options configured_encoder(config_section& section) {
    require(section.has("mm_per_turn"), "mm_per_turn is required");
    return section.options(encoder_options{.count = section.text("count"),
                                           .length = section.text("length", "length"),
                                           .speed = section.text("speed", "pull_speed")});
}

[[nodiscard]] inline device configured_device(config_section& section, const device_catalogue& catalogue,
                                              const device_context& context, const std::vector<channel_setup>& setups) {
    const std::string type = section.text("type");
    const auto factory = catalogue.find(type);
    if (factory == catalogue.end()) {
        std::vector<std::string_view> types;
        for (const auto& entry : catalogue) {
            types.push_back(entry.first);
        }
        fail<invalid_option>("type is ", type, "; it must be one of ", join(types));
    }
    any_adapter adapter = factory->second(section, context);
    for (encoder_options& options : section.list("encoders", configured_encoder)) {
        // A count that the length's max_step rejects must stay out of the speed too.
        const auto length = std::ranges::find(setups, options.length, &channel_setup::name);
        if (!options.max_step && length != setups.end() && length->rules.max_step) {
            options.max_step = *length->rules.max_step / std::abs(length->rules.scale);
        }
        adapter = encoder<any_adapter>(std::move(adapter), options);
    }
    return {std::move(adapter), section.options<poll_options>()};
}

[[nodiscard]] inline channel_setup configured_channel(config_section& section) {
    return {section.text("name"), section.text("from", ""), section.text("unit", ""), section.options<channel_rules>()};
}

/// `real_period` is the real time between samples, in seconds.
[[nodiscard]] inline modbus_server_options read_server_options(config_section& section, double real_period) {
    require(section.has("port"), "port is required");
    const tcp_endpoint endpoint{section.text("address", tcp_endpoint{}.address)};
    check_listen_address("address", endpoint.address);
    return section.options(modbus_server_options{.endpoint = endpoint, .stale_after = std::max(3 * real_period, 1.0)});
}

/// Two readers of one port, or of standard input, would take each other's bytes.
inline void refuse_shared_inputs(const state& devices) {
    std::vector<std::string> used;
    for (const state& each : devices.items()) {
        const state* port = each.find("port");
        const std::string input = each.find("type")->text() == "json-lines" ? "standard input"
                                  : port != nullptr                         ? port->text()
                                                                            : "";
        require(input.empty() || std::ranges::count(used, input) == 0, "two devices read ", input,
                "; make them channels of one device");
        used.push_back(input);
    }
}

} // namespace detail

/// Reads a configuration (docs/tool/sensor-run.md). Throws invalid_option, beginning with `origin` and the place in it.
[[nodiscard]] inline run_plan plan_run(const state& configuration, std::string_view origin,
                                       const device_catalogue& catalogue, device_context context) {
    return config_section::visit(configuration, origin, [&](config_section& top) {
        const double pace = top.value("pace", 1.0, at_least(0));
        run_plan plan{.period = top.value("period", context.period, above(0)),
                      .clock = monotonic_clock(pace > 0 ? pace : 1)};
        context.period = plan.period;
        context.pacing = pace > 0 ? std::optional(plan.clock) : std::nullopt;
        require(top.has("devices"), "devices is required");
        context.alone = configuration.find("devices")->items().size() == 1;
        plan.channels = top.list("channels", detail::configured_channel);
        plan.devices = top.list("devices", [&](config_section& each) {
            return detail::configured_device(each, catalogue, context, plan.channels);
        });
        require(!plan.devices.empty(), "devices is empty");
        require(pace > 0 || plan.stamped(), "pace is 0, which needs a single device that has its own time stamps");
        detail::refuse_shared_inputs(*configuration.find("devices"));

        plan.live.coverage = top.value("coverage", plan.live.coverage, above(0).below(1));
        plan.live.log = top.has("log") ? context.folder / top.text("log") : "";
        plan.live.phase = top.section("phase", [](config_section& phase) {
            return phase_signal{phase.text("channel"), phase.value("value", 1.0)};
        });
        plan.live.ahead = top.value("ahead", plan.live.ahead, at_least(0));
        plan.plan_path = top.has("plan") ? context.folder / top.text("plan") : "";
        plan.advice = top.section(
            "advice", [&](config_section& advice) { return detail::read_advice_settings(advice, context.folder); });
        plan.server = top.section("modbus_server", [&](config_section& server) {
            return detail::read_server_options(server, plan.period / (pace > 0 ? pace : 1));
        });
        return plan;
    });
}

} // namespace boule::inline BOULE_ARCH
