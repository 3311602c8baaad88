#include "devices.hpp"

#ifdef BOULE_WITH_MODBUS
#include <boule/devices/config/modbus_devices.hpp>
#endif
#ifdef BOULE_WITH_SERIAL
#include <boule/devices/config/serial_devices.hpp>
#endif

#include <utility>

namespace boule::cli {

void add_instruments(device_catalogue& catalogue) {
#ifdef BOULE_WITH_MODBUS
    add_modbus_devices(catalogue);
#endif
#ifdef BOULE_WITH_SERIAL
    add_serial_devices(catalogue);
#endif
    constexpr const char* modbus = "libmodbus (Debian: libmodbus-dev)";
    constexpr const char* asio = "Asio (Debian: libasio-dev)";
    for (const auto& need :
         {std::pair{"modbus-tcp", modbus}, {"modbus-rtu", modbus}, {"raytek", asio}, {"mt-sics", asio}}) {
        catalogue.try_emplace(need.first, [need](config_section&, const device_context&) -> any_adapter {
            fail<invalid_option>(need.first, " needs ", need.second,
                                 ", which this build lacks; install it and build again");
        });
    }
}

} // namespace boule::cli
