#pragma once

#include <boule/core/matrix.hpp>

#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A physical parameter that calibration may change by an offset from its nominal value. The offset's prior is normal
/// with mean 0.
struct uncertain_parameter {
    std::string name{};
    double deviation = 0;     ///< Of the offset. Above 0.
    bool is_relative = false; ///< The parameter is multiplied by exp(offset); otherwise the offset is added.
    double nominal = missing; ///< For reports. Missing if it differs between runs.
};

struct simulator_output {
    std::string name{};
    bool is_positive = false; ///< Its errors are then relative.
};

/// One run of a simulator.
struct simulation {
    std::vector<double> outputs{}; ///< Empty if it failed.
    /// Why it failed or, beside outputs, why they describe a state that cannot be held. Otherwise empty.
    std::string problem{};
    /// A row for each output and a column for each parameter's offset. Only where derivatives were asked for.
    matrix derivatives{};
    /// For each output, roughly how far off the simulator may be in this run, in the output's unit. Empty: 10 % of a
    /// positive output, and of another output's root mean square over the runs.
    std::vector<double> error_scales{};
    /// What the remaining error may depend on, beside the outputs. Empty: the row. A value may be missing.
    std::vector<double> features{};
};

/// A deterministic, re-entrant solver. simulate(row, offsets) takes a run's inputs and an offset for each parameter,
/// and reports a failure in its result rather than by throwing. Further members are optional:
///
/// - differentiate(row, offsets) is simulate with the derivatives. Without it, they cost one run for each parameter.
/// - read_logged_outputs(row) gives, for each output, the measurement that the row itself holds, or a missing value.
/// - get_logged_inputs() gives the indices of the inputs to which such a measurement is proportional.
template <class S>
concept Simulator = std::copy_constructible<S> && requires(const S& simulator, std::span<const double> values) {
    { simulator.get_parameters() } -> std::convertible_to<std::vector<uncertain_parameter>>;
    { simulator.get_outputs() } -> std::convertible_to<std::vector<simulator_output>>;
    { simulator.simulate(values, values) } -> std::same_as<simulation>;
};

} // namespace boule::inline BOULE_ARCH
