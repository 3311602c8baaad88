#pragma once

#include <boule/devices/config/catalogue.hpp>
#include <boule/devices/modbus.hpp>

#include <utility>

namespace boule::inline BOULE_ARCH {

namespace detail {

[[nodiscard]] inline any_adapter configured_registers(modbus_client client, config_section& section,
                                                      const device_context& context) {
    auto options = section.options<register_options>();
    options.channels = section.list("registers", [](config_section& item) {
        require(item.has("address"), "address is required");
        return item.options(register_channel{.name = item.text("name"), .unit = item.text("unit", "")});
    });
    return modbus_adapter(std::move(client), std::move(options), context.pacing.value_or(monotonic_clock()));
}

} // namespace detail

/// The devices that need libmodbus: modbus-tcp and modbus-rtu.
inline void add_modbus_devices(device_catalogue& catalogue) {
    catalogue["modbus-tcp"] = [](config_section& section, const device_context& context) {
        return detail::configured_registers(
            modbus_client::tcp(section.text("host"), section.value("port", 502), section.value("timeout", 1.0)),
            section, context);
    };
    catalogue["modbus-rtu"] = [](config_section& section, const device_context& context) {
        const serial_settings line = section.options(serial_settings{.baud = 19200, .parity = serial_parity::even});
        return detail::configured_registers(
            modbus_client::rtu(context.folder / section.text("port"), line, section.value("timeout", 1.0)), section,
            context);
    };
}

} // namespace boule::inline BOULE_ARCH
