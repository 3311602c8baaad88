#pragma once

#include <boule/calibration/any_simulator.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

// Calibration works in theta, each parameter's offset over its prior deviation, and in the logarithms of positive
// outputs.

namespace boule::inline BOULE_ARCH::detail {

[[nodiscard]] inline double transform_output(const simulator_output& output, double value) {
    return !output.is_positive ? value : value > 0 ? std::log(value) : missing;
}

[[nodiscard]] inline double restore_output(const simulator_output& output, double transformed) {
    return output.is_positive ? std::exp(transformed) : transformed;
}

/// A simulator's transformed outputs for one row, near a value of theta.
struct linearized_run {
    std::vector<double> values{}; ///< At `theta`. Empty if the simulator failed.
    std::vector<double> theta{};
    matrix derivatives{};         ///< By theta, a row for each output; empty unless they were needed.
    std::vector<double> scales{}; ///< Missing where the simulator states none.
    std::vector<double> features{};
    std::string problem{};

    [[nodiscard]] bool has_failed() const { return values.empty(); }

    /// To first order.
    [[nodiscard]] double get_value(std::size_t output, std::span<const double> other_theta) const {
        double value = values[output];
        for (std::size_t j = 0; j < derivatives.columns(); ++j) {
            value += derivatives(output, j) * (other_theta[j] - theta[j]);
        }
        return value;
    }

    [[nodiscard]] state save() const {
        return state()
            .set("values", values)
            .set("theta", theta)
            .set("derivatives", derivatives.values())
            .set("scales", scales)
            .set("features", features);
    }

    [[nodiscard]] static linearized_run load(const state_reader& in, std::size_t output_count,
                                             std::size_t parameter_count) {
        linearized_run run{in["values"].numbers(output_count), in["theta"].numbers(parameter_count),
                           matrix(output_count, parameter_count), in["scales"].numbers(output_count),
                           in["features"].numbers()};
        const std::vector<double> derivatives = in["derivatives"].numbers(output_count * parameter_count);
        for (std::size_t k = 0; k < derivatives.size(); ++k) {
            run.derivatives(k / parameter_count, k % parameter_count) = derivatives[k];
        }
        return run;
    }
};

/// Where the simulator fails at `theta`, it is run nearer to its nominal parameters, with derivatives to extrapolate
/// by.
[[nodiscard]] inline linearized_run linearize_run(const any_simulator& simulator, std::span<const double> row,
                                                  std::span<const double> theta, bool needs_derivatives) {
    const std::vector<uncertain_parameter>& parameters = simulator.get_parameters();
    const bool is_nominal = std::ranges::all_of(theta, [](double value) { return value == 0; });
    linearized_run run;
    simulation result;
    for (const double share : {1.0, 0.7, 0.0}) {
        if (!result.outputs.empty() || (share < 1 && is_nominal)) {
            break;
        }
        run.theta.clear();
        std::vector<double> offsets;
        for (std::size_t j = 0; j < parameters.size(); ++j) {
            offsets.push_back(run.theta.emplace_back(share * theta[j]) * parameters[j].deviation);
        }
        result = simulator.simulate(row, offsets, needs_derivatives || share < 1);
    }
    run.problem = result.outputs.empty() && result.problem.empty() ? "the simulator failed" : result.problem;
    run.features = result.features.empty() ? std::vector(row.begin(), row.end()) : result.features;
    run.derivatives = result.derivatives;
    for (std::size_t k = 0; k < result.outputs.size(); ++k) {
        const simulator_output& output = simulator.get_outputs()[k];
        const double value = result.outputs[k];
        const double slope = !output.is_positive ? 1 : value > 0 ? 1 / value : 0;
        run.values.push_back(transform_output(output, value));
        run.scales.push_back(!result.error_scales.empty() ? slope * result.error_scales[k]
                             : output.is_positive         ? 0.1
                                                          : missing);
        for (std::size_t j = 0; j < run.derivatives.columns(); ++j) {
            run.derivatives(k, j) *= slope * parameters[j].deviation;
        }
    }
    return run;
}

} // namespace boule::inline BOULE_ARCH::detail
