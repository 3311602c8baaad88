#pragma once

#include <boule/devices/config/catalogue.hpp>
#include <boule/devices/raytek.hpp>
#include <boule/devices/serial_port.hpp>
#include <boule/devices/sics_balance.hpp>

#include <utility>

namespace boule::inline BOULE_ARCH {

/// The devices that need Asio: raytek and mt-sics.
inline void add_serial_devices(device_catalogue& catalogue) {
    catalogue["raytek"] = [](config_section& section, const device_context& context) -> any_adapter {
        serial_port port(context.folder / section.text("port"), section.options(serial_settings{.baud = 38400}));
        auto options = section.options<raytek_options>();
        if (section.has("fields")) {
            options.channels = section.list(
                "fields", [](config_section& item) { return item.options(raytek_channel{.name = item.text("name")}); });
        }
        return raytek(std::move(port), options, context.pacing.value_or(monotonic_clock()));
    };
    catalogue["mt-sics"] = [](config_section& section, const device_context& context) -> any_adapter {
        serial_port port(context.folder / section.text("port"), section.options<serial_settings>());
        return sics_balance(std::move(port),
                            section.options(sics_options{section.text("name", "weight"), section.text("unit", "g")}));
    };
}

} // namespace boule::inline BOULE_ARCH
