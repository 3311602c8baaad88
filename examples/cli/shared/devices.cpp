#include "devices.hpp"

#include <boule/devices/config/file_devices.hpp>

namespace boule::cli {

device_catalogue all_devices() {
    device_catalogue catalogue;
    add_file_devices(catalogue);
    add_instruments(catalogue);
    return catalogue;
}

} // namespace boule::cli
