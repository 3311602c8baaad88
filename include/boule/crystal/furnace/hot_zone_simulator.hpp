#pragma once

#include <boule/calibration/simulator.hpp>
#include <boule/core/settings.hpp>
#include <boule/core/state.hpp>
#include <boule/crystal/furnace/hot_zone/load_hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/save_hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/solve_hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/zone_priors.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// Ties a column of the runs to a setting or an output of a hot zone: its value there is scale * column + offset.
struct zone_column {
    std::string name{}; ///< Empty for an input that the hot zone does not use.
    double scale = 1;
    double offset = 0;
};

/// The outputs of a hot zone that can be measured, and so calibrated to.
[[nodiscard]] inline std::vector<std::string> get_measurable_outputs(const hot_zone& zone) {
    std::vector<std::string> names;
    if (zone.growth) {
        names = {"deflection", "v_over_g", "axial_gradient_k_cm", "melt_superheat_k"};
    }
    names.insert(names.end(), {"total_power_kw", "max_temperature_k"});
    std::ranges::transform(zone.probes, std::back_inserter(names), &zone_probe::name);
    return names;
}

/// A hot zone as a Simulator, with the uncertain parameters of get_calibration_priors.
///
/// If each heater's power_share is an input whose name ends in _kw, their sum is the logged total_power_kw. It is
/// evidence for the calibration, and no prediction depends on it.
class hot_zone_simulator {
public:
    /// \param inputs has an entry for each column of a row.
    /// \param outputs are among get_measurable_outputs(zone).
    /// \param values replace the defaults of settings that no input gives.
    /// Throws invalid_option for a name that the hot zone lacks.
    hot_zone_simulator(hot_zone zone, std::vector<zone_column> inputs, std::vector<zone_column> outputs,
                       settings values = {}, const solver_options& options = {})
        : zone_(std::move(zone)), inputs_(std::move(inputs)), outputs_(std::move(outputs)), values_(std::move(values)),
          options_(validated(options)) {
        const std::vector<std::string> measurable = get_measurable_outputs(zone_);
        for (const zone_column& output : outputs_) {
            require(std::ranges::contains(measurable, output.name), "the hot zone has no output called ", output.name,
                    "; its outputs are ", join(measurable));
        }
        variable_scope scope(zone_, values_, options_.closure);
        for (const zone_prior& prior : get_calibration_priors(zone_)) {
            const double nominal = scope.evaluate(concat("the prior of ", prior.name), scope.get_value(prior.name));
            parameters_.push_back({prior.name, prior.deviation, prior.is_relative,
                                   std::ranges::contains(inputs_, prior.name, &zone_column::name) ? missing : nominal});
        }
        find_power_inputs();
    }

    [[nodiscard]] const std::vector<uncertain_parameter>& get_parameters() const { return parameters_; }

    [[nodiscard]] std::vector<simulator_output> get_outputs() const {
        std::vector<simulator_output> outputs;
        for (const zone_column& output : outputs_) {
            outputs.push_back({output.name, is_relative(output.name)});
        }
        return outputs;
    }

    /// The inputs that sum to the logged total power. Empty if there are none.
    [[nodiscard]] const std::vector<std::size_t>& get_logged_inputs() const { return power_inputs_; }

    /// In kW.
    [[nodiscard]] double sum_powers(std::span<const double> row) const {
        double sum = 0;
        for (const std::size_t index : power_inputs_) {
            sum += inputs_[index].scale * row[index];
        }
        return sum;
    }

    template <std::floating_point Scalar = double>
    [[nodiscard]] simulation simulate(std::span<const double> row, std::span<const double> offsets) const {
        return run<Scalar>(row, offsets, false);
    }

    template <std::floating_point Scalar = double>
    [[nodiscard]] simulation differentiate(std::span<const double> row, std::span<const double> offsets) const {
        return run<Scalar>(row, offsets, true);
    }

    [[nodiscard]] std::vector<double> read_logged_outputs(std::span<const double> row) const {
        std::vector<double> logged;
        for (const zone_column& output : outputs_) {
            logged.push_back(output.name == "total_power_kw" && !power_inputs_.empty() ? sum_powers(row) / output.scale
                                                                                       : missing);
        }
        return logged;
    }

    [[nodiscard]] static std::string kind() { return "hot_zone"; }

    [[nodiscard]] state save() const {
        settings options;
        auto record = [&](std::string_view name, auto value, bounds /*limits*/) {
            options.set({std::string(name), value});
        };
        solver_options(options_).fields(record);
        state out =
            state().set("zone", save_hot_zone(zone_)).set("values", values_.save()).set("options", options.save());
        for (const auto& [key, columns] : {std::pair("inputs", &inputs_), std::pair("outputs", &outputs_)}) {
            std::vector<state> items;
            for (const zone_column& next : *columns) {
                items.push_back(state().set("name", next.name).set("scale", next.scale).set("offset", next.offset));
            }
            out.set(key, items);
        }
        return out;
    }

    [[nodiscard]] static hot_zone_simulator load(const state_reader& in) {
        const auto load_columns = [&](const char* key) {
            std::vector<zone_column> columns;
            for (const state_reader& item : in[key].items()) {
                columns.push_back({item["name"].text(), item["scale"].number(), item["offset"].number()});
            }
            return columns;
        };
        try {
            return {load_hot_zone(in["zone"]), load_columns("inputs"), load_columns("outputs"),
                    settings::load(in["values"]), with_fields(solver_options{}, settings::load(in["options"]))};
        } catch (const invalid_option& problem) {
            fail<invalid_state>("the saved hot zone is damaged: ", problem);
        }
    }

private:
    [[nodiscard]] static bool is_relative(std::string_view output) {
        return output == "v_over_g" || output == "axial_gradient_k_cm" || output == "total_power_kw";
    }

    void find_power_inputs() {
        for (const zone_part& part : zone_.parts) {
            if (part.power_share || part.power_kw) {
                const std::string name = part.power_kw ? "" : part.power_share->expression;
                const auto index =
                    static_cast<std::size_t>(std::ranges::find(inputs_, name, &zone_column::name) - inputs_.begin());
                if (!name.ends_with("_kw") || index == inputs_.size() || std::ranges::contains(power_inputs_, index)) {
                    power_inputs_.clear();
                    return;
                }
                power_inputs_.push_back(index);
            }
        }
    }

    /// The row's settings, shifted by the offsets. An emissivity stops at 1.
    [[nodiscard]] settings get_values(std::span<const double> row, std::span<const double> offsets) const {
        settings nominal = values_;
        for (std::size_t j = 0; j < inputs_.size(); ++j) {
            if (const auto& [name, scale, offset] = inputs_[j]; !name.empty()) {
                require(!std::isnan(row[j]), name, " is blank");
                nominal.set({name, (scale * row[j]) + offset});
            }
        }
        variable_scope scope(zone_, nominal, options_.closure);
        settings values = nominal;
        for (std::size_t j = 0; j < parameters_.size(); ++j) {
            const std::string& name = parameters_[j].name;
            const double value = parameters_[j].is_relative ? scope.get_value(name) * std::exp(offsets[j])
                                                            : scope.get_value(name) + offsets[j];
            values.set({name, name.ends_with("emissivity") ? std::min(value, 1.0) : value});
        }
        return values;
    }

    /// A tenth of a relative output, and 2 % of a temperature. The deflection's follows it and the crystal's size.
    [[nodiscard]] static double get_error_scale(const std::string& name, const settings& outputs) {
        if (name == "deflection") {
            return 0.1 * std::hypot(outputs["growing_diameter_mm"] / 4, outputs[name]);
        }
        return (is_relative(name) || name == "melt_superheat_k" ? 0.1 : 0.02) * std::abs(outputs[name]);
    }

    /// A melt without a steady state usually has one at a higher eddy viscosity, which is far nearer to the truth than
    /// no result. The reason then says so.
    template <std::floating_point Scalar>
    [[nodiscard]] zone_result solve_with_damping(settings values, const settings& steps) const {
        constexpr double reynolds_factor = 0.6;
        zone_result solved = solve_hot_zone<Scalar>(zone_, values, options_, steps);
        for (int attempt = 0; attempt < 2 && zone_.growth && solved.status == case_status::not_converged; ++attempt) {
            variable_scope scope(zone_, values, options_.closure);
            for (const char* name : {"buoyant_reynolds", "crystal_reynolds", "crucible_reynolds"}) {
                values.set({name, reynolds_factor * scope.get_value(name)});
            }
            solved = solve_hot_zone<Scalar>(zone_, values, options_, steps);
            solved.reason = solved.reason.empty() ? "a steady state needed a higher eddy viscosity" : solved.reason;
        }
        return solved;
    }

    template <std::floating_point Scalar>
    [[nodiscard]] simulation run(std::span<const double> row, std::span<const double> offsets,
                                 bool needs_derivatives) const {
        constexpr double step_share = 0.03; // of a prior deviation
        require<invalid_data>(row.size() == inputs_.size() && offsets.size() == parameters_.size(),
                              "the hot zone takes ", inputs_.size(), " inputs and ", parameters_.size(),
                              " offsets, not ", row.size(), " and ", offsets.size());
        try {
            const settings values = get_values(row, offsets);
            const auto get_slope = [&](const uncertain_parameter& next) {
                return next.is_relative ? values[next.name] : 1;
            };
            settings steps;
            for (const uncertain_parameter& parameter : parameters_) {
                if (needs_derivatives) {
                    steps.set({parameter.name, step_share * parameter.deviation *
                                                   (get_slope(parameter) == 0 ? 1 : std::abs(get_slope(parameter)))});
                }
            }
            const zone_result solved = solve_with_damping<Scalar>(values, steps);
            simulation result{.problem = solved.reason,
                              .derivatives = matrix(outputs_.size(), steps.size()),
                              .features = {row.begin(), row.end()}};
            for (std::size_t k = 0; k < outputs_.size() && !solved.outputs.empty(); ++k) {
                const auto& [name, scale, offset] = outputs_[k];
                result.outputs.push_back((solved.outputs[name] - offset) / scale);
                result.error_scales.push_back(get_error_scale(name, solved.outputs) / scale);
                for (std::size_t j = 0; j < steps.size(); ++j) {
                    result.derivatives(k, j) = solved.derivatives[j][name] * get_slope(parameters_[j]) / scale;
                }
            }
            for (const std::size_t index : power_inputs_) {
                result.features[index] /= sum_powers(row);
            }
            return result;
        } catch (const invalid_option& conflict) {
            return {.problem = conflict.what()};
        } catch (const numerical_failure& failure) {
            return {.problem = failure.what()};
        }
    }

    hot_zone zone_;
    std::vector<zone_column> inputs_;
    std::vector<zone_column> outputs_;
    settings values_;
    solver_options options_;
    std::vector<uncertain_parameter> parameters_;
    std::vector<std::size_t> power_inputs_;
};

} // namespace boule::inline BOULE_ARCH::furnace
