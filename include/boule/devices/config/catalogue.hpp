#pragma once

#include <boule/devices/any_adapter.hpp>
#include <boule/devices/config/config_section.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/sensing/signal/lot.hpp>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What a configured device may need to know of the model and the run.
struct device_context {
    std::vector<log_channel> inputs{}; ///< The model's.
    log_layout layout{};               ///< Of the lots that it was fitted on.
    double period = 1;                 ///< In seconds.
    std::filesystem::path folder{};    ///< Where relative paths start.
    read_options format{};
    std::optional<monotonic_clock> pacing{}; ///< The clock that recordings keep to. Nothing: as fast as they are read.
    bool alone = true;                       ///< There is no other device.
};

/// Makes an adapter from its section of a configuration, without touching the device.
using device_factory = std::function<any_adapter(config_section&, const device_context&)>;

/// The factories by the name that a section gives as its "type". Add your own to make them configurable.
using device_catalogue = std::map<std::string, device_factory, std::less<>>;

} // namespace boule::inline BOULE_ARCH
