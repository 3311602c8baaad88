#pragma once

#include <boule/devices/config/catalogue.hpp>

// The table reader and Asio are each slow to compile, so each has a file of its own.

namespace boule::cli {

/// Every type of device. One whose library this build lacks says so when a configuration names it.
[[nodiscard]] device_catalogue all_devices();

/// Those of all_devices that talk to instruments.
void add_instruments(device_catalogue& catalogue);

} // namespace boule::cli
