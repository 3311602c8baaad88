#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/settings.hpp>
#include <boule/crystal/furnace/closure.hpp>
#include <boule/crystal/furnace/hot_zone/expression.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>

#include <algorithm>
#include <concepts>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// MATERIAL + these, and HEATER + the last, are settings that default to 1.
inline constexpr std::string_view conductivity_factor_suffix = ".conductivity_factor";
inline constexpr std::string_view axial_factor_suffix = ".axial_factor";
inline constexpr std::string_view emissivity_factor_suffix = ".emissivity_factor";
inline constexpr std::string_view power_factor_suffix = ".power_factor";

/// The settings that a hot zone has beside its parameters, with their defaults: the factors and, with a melt, the
/// fields of its material and of the turbulence closure, and offsets to its heat transfer coefficients.
[[nodiscard]] inline settings get_implicit_settings(const hot_zone& zone, closure_options closure = {}) {
    settings defaults;
    for (const zone_material& material : zone.materials) {
        if (std::ranges::contains(zone.parts, material.name, &zone_part::material)) {
            defaults.set({concat(material.name, conductivity_factor_suffix), 1});
            if (!material.is_gas) {
                defaults.set({concat(material.name, axial_factor_suffix), 1});
                defaults.set({concat(material.name, emissivity_factor_suffix), 1});
            }
        }
    }
    for (const zone_part& part : zone.parts) {
        if (part.power_share || part.power_kw) {
            defaults.set({concat(part.name, power_factor_suffix), 1});
        }
    }
    if (zone.growth) {
        auto add = [&](std::string_view name, double value, bounds /*limits*/) {
            defaults.set({std::string(name), value});
        };
        crystal_material(zone.growth->material).fields(add);
        closure.fields(add);
        defaults.set({"crystal_heat_transfer_offset", 0});
        defaults.set({"melt_heat_transfer_offset", 0});
    }
    return defaults;
}

/// The values of a hot zone's names. A caller's setting overrides a parameter, and a parameter an implicit setting.
/// Parameters are evaluated on first use, so they may stand in any order. The hot zone must outlive the scope.
class variable_scope {
public:
    /// Throws invalid_option if `values` holds an unknown name.
    variable_scope(const hot_zone& zone, const settings& values, const closure_options& closure = {})
        : zone_(&zone), defaults_(get_implicit_settings(zone, closure)) {
        for (const setting& value : values) {
            if (find_parameter(value.name) == nullptr && defaults_.find(value.name) == nullptr) {
                fail<invalid_option>("the hot zone has no setting called ", value.name, "; its settings are ",
                                     format_names(true));
            }
            bounds{}.check(value.name, value.number());
            resolved_[value.name] = value.value;
        }
    }

    /// Defines a name that follows from the growth, unless a parameter has it.
    void set_default(std::string name, double value) { defaults_.set({std::move(name), value}); }

    [[nodiscard]] double get_value(std::string_view name) {
        used_names_.emplace(name);
        if (const auto entry = resolved_.find(name); entry != resolved_.end()) {
            return entry->second;
        }
        const zone_parameter* parameter = find_parameter(name);
        if (parameter == nullptr) {
            if (defaults_.find(name) == nullptr) {
                fail<invalid_option>("there is no parameter called ", name,
                                     zone_->parameters.empty() ? "" : "; the parameters are ", format_names(false));
            }
            return defaults_[name];
        }
        constexpr std::size_t max_depth = 40;
        require(!std::ranges::contains(pending_, name), "the parameter ", name, " depends on itself");
        require(pending_.size() < max_depth, "parameters refer to each other more than ", max_depth, " levels deep");
        pending_.push_back(parameter->name);
        const double value = evaluate(concat("parameter ", name), parameter->value);
        pending_.pop_back();
        return resolved_[parameter->name] = value;
    }

    /// `description` names the quantity in errors.
    [[nodiscard]] double evaluate(std::string_view description, const quantity& amount, bounds limits = {}) {
        double value = amount.number;
        if (!amount.expression.empty()) {
            try {
                value = detail::expression_evaluator::evaluate(
                    amount.expression, [this](std::string_view name) { return get_value(name); });
            } catch (const invalid_option& problem) {
                fail<invalid_option>(description, ": ", problem);
            }
        }
        limits.check(amount.expression.empty() ? std::string(description)
                                               : concat(description, " (", amount.expression, ")"),
                     value);
        return value;
    }

    /// The options with each field read from the name that it has.
    template <std::copyable Options>
    [[nodiscard]] Options read_fields(Options options) {
        auto read = [this](std::string_view name, double& value, bounds /*limits*/) { value = get_value(name); };
        options.fields(read);
        return validated(std::move(options));
    }

    [[nodiscard]] bool is_used(std::string_view name) const { return used_names_.contains(name); }

private:
    [[nodiscard]] const zone_parameter* find_parameter(std::string_view name) const {
        const auto match = std::ranges::find(zone_->parameters, name, &zone_parameter::name);
        return match == zone_->parameters.end() ? nullptr : &*match;
    }

    [[nodiscard]] std::string format_names(bool includes_implicit) const {
        std::vector<std::string_view> names;
        for (const zone_parameter& parameter : zone_->parameters) {
            names.push_back(parameter.name);
        }
        for (const setting& implicit : defaults_) {
            if (includes_implicit) {
                names.push_back(implicit.name);
            }
        }
        return join(names);
    }

    const hot_zone* zone_;
    settings defaults_;
    std::map<std::string, double, std::less<>> resolved_;
    std::set<std::string, std::less<>> used_names_;
    std::vector<std::string_view> pending_;
};

} // namespace boule::inline BOULE_ARCH::furnace
