#pragma once

#include <boule/calibration/simulator.hpp>
#include <boule/compose/registry.hpp>
#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/state.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Forward differences with steps of a twentieth of each prior deviation, or backward ones where a step fails.
template <Simulator S>
[[nodiscard]] simulation differentiate_numerically(const S& simulator, std::span<const double> row,
                                                   std::span<const double> offsets) {
    simulation result = simulator.simulate(row, offsets);
    result.derivatives = matrix(result.outputs.size(), offsets.size());
    const std::vector<uncertain_parameter> parameters = simulator.get_parameters();
    for (std::size_t j = 0; j < offsets.size() && !result.outputs.empty(); ++j) {
        std::vector<double> shifted(offsets.begin(), offsets.end());
        simulation other;
        for (const double share : {0.05, -0.05}) {
            if (other.outputs.empty()) {
                shifted[j] = offsets[j] + (share * parameters[j].deviation);
                other = simulator.simulate(row, shifted);
            }
        }
        if (other.outputs.size() != result.outputs.size()) {
            return other.outputs.empty() ? other : simulation{.problem = "the number of outputs changes"};
        }
        for (std::size_t k = 0; k < result.outputs.size(); ++k) {
            result.derivatives(k, j) = (other.outputs[k] - result.outputs[k]) / (shifted[j] - offsets[j]);
        }
    }
    return result;
}

} // namespace detail

/// Any Simulator behind one type, with its optional members supplied. Copies share the simulator.
class any_simulator {
public:
    /// Throws invalid_option unless it has an output, and each parameter's deviation is above 0.
    template <class S>
        requires(!std::same_as<S, any_simulator>) && Simulator<S>
    any_simulator(S simulator) : parameters_(simulator.get_parameters()), outputs_(simulator.get_outputs()) {
        require(!outputs_.empty(), "the simulator has no outputs");
        for (const uncertain_parameter& parameter : parameters_) {
            above(0).check(concat("the prior deviation of ", parameter.name), parameter.deviation);
        }
        const auto held = std::make_shared<const S>(std::move(simulator));
        run_ = [held](std::span<const double> row, std::span<const double> offsets, bool needs_derivatives) {
            if (!needs_derivatives) {
                return held->simulate(row, offsets);
            }
            if constexpr (requires { held->differentiate(row, offsets); }) {
                return held->differentiate(row, offsets);
            } else {
                return detail::differentiate_numerically(*held, row, offsets);
            }
        };
        if constexpr (requires(std::span<const double> row) { held->read_logged_outputs(row); }) {
            read_logged_ = [held](std::span<const double> row) { return held->read_logged_outputs(row); };
        }
        if constexpr (requires { held->get_logged_inputs(); }) {
            logged_inputs_ = held->get_logged_inputs();
        }
        kind_ = detail::erased_kind(*held);
        save_ = [held] { return detail::erased_state(*held); };
    }

    [[nodiscard]] const std::vector<uncertain_parameter>& get_parameters() const { return parameters_; }
    [[nodiscard]] const std::vector<simulator_output>& get_outputs() const { return outputs_; }

    /// Throws invalid_data if the result's sizes do not fit the outputs and parameters.
    [[nodiscard]] simulation simulate(std::span<const double> row, std::span<const double> offsets,
                                      bool needs_derivatives = false) const {
        simulation result = run_(row, offsets, needs_derivatives);
        const std::size_t count = outputs_.size();
        require<invalid_data>(
            result.outputs.empty() ||
                (result.outputs.size() == count &&
                 (result.error_scales.empty() || result.error_scales.size() == count) &&
                 (!needs_derivatives || result.derivatives.values().size() == count * parameters_.size())),
            "the simulator's result does not fit its ", count, " outputs and ", parameters_.size(), " parameters");
        return result;
    }

    [[nodiscard]] std::vector<double> read_logged_outputs(std::span<const double> row) const {
        return read_logged_ ? read_logged_(row) : std::vector(outputs_.size(), missing);
    }

    [[nodiscard]] const std::vector<std::size_t>& get_logged_inputs() const { return logged_inputs_; }

    [[nodiscard]] const std::string& kind() const { return kind_; }
    /// Throws invalid_option if the held simulator is not Saveable.
    [[nodiscard]] state save() const { return save_(); }

private:
    std::vector<uncertain_parameter> parameters_;
    std::vector<simulator_output> outputs_;
    std::function<simulation(std::span<const double>, std::span<const double>, bool)> run_;
    std::function<std::vector<double>(std::span<const double>)> read_logged_;
    std::vector<std::size_t> logged_inputs_;
    std::string kind_;
    std::function<state()> save_;
};

} // namespace boule::inline BOULE_ARCH
