#pragma once

#include <boule/sensing/control/advice.hpp>
#include <boule/sensing/control/target_profile.hpp>
#include <boule/sensing/forecast/input_plan.hpp>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace boule::inline BOULE_ARCH {

/// The trained phase is where this channel has this value.
struct phase_signal {
    std::string channel{};
    double value = 1;
};

/// What advice aims at, and within which limits.
struct live_advice_options {
    target_profile target{};
    advisor_options advisor{};
    /// By an advised input's name, the channel that reports its set point in force. An input without one starts from
    /// its reading.
    std::map<std::string, std::string> set_point_channels{};
};

struct live_options {
    double coverage = 0.9;                       ///< The share of true values that the intervals should hold.
    std::filesystem::path log{};                 ///< The record of readings, continued if it exists. Empty: none.
    std::optional<phase_signal> phase{};         ///< Default: the column and value that the sensor was fitted on.
    std::optional<double> ahead{};               ///< The forecast's horizon in seconds. Empty: no forecast.
    input_plan plan{};                           ///< Planned set points for the forecast, on the samples' clock.
    std::optional<live_advice_options> advice{}; ///< Empty: no advice.
};

} // namespace boule::inline BOULE_ARCH
