#pragma once

#include <boule/core/concat.hpp>
#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/sensing/control/advice.hpp>
#include <boule/sensing/forecast/process_dynamics.hpp>
#include <boule/sensing/signal/value_range.hpp>
#include <boule/sensing/soft_sensor.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// An advised input with its defaults filled in, in the channel's unit.
struct control_input {
    std::size_t index = 0;       ///< Among the rate model's inputs.
    value_range limits{};        ///< Of the set point.
    value_range reading_range{}; ///< Within which the sensor's status stays good.
    double max_change = 0;       ///< Per sample.
    double max_offset = 0;
};

/// How the target's position advances.
struct position_source {
    std::optional<std::size_t> channel{};     ///< Empty: the position is the time.
    std::optional<std::size_t> speed_index{}; ///< The rate model's input whose integral it is.
    double travel_per_speed = 0;              ///< The position's change in a step, for a unit of that input's channel.
};

[[nodiscard]] inline std::size_t find_channel_index(const sensor_record& record, const std::string& name) {
    std::vector<std::string> names;
    for (const log_channel& channel : record.grid.channels) {
        names.push_back(channel.name);
    }
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    require(index < names.size(), "the sensor has no channel ", name, "; its channels are ", join(names));
    return index;
}

[[nodiscard]] inline std::optional<std::size_t> find_model_input(const rate_model& model, std::size_t channel) {
    const auto found = std::ranges::find(model.inputs, channel, &input_response::channel);
    return found == model.inputs.end() ? std::nullopt : std::optional<std::size_t>(found - model.inputs.begin());
}

[[nodiscard]] inline std::optional<speed_relation> get_speed_relation(const sensor_record& record) {
    return record.integrity ? record.integrity->signals.speed : std::nullopt;
}

/// Why the training lots do not determine the effect of `channel`. Empty if they do.
[[nodiscard]] inline std::string explain_unknown_effect(const sensor_record& record, std::size_t channel) {
    const rate_model& model = record.get_dynamics().model;
    const std::optional<std::size_t> index = find_model_input(model, channel);
    if (!index) {
        return record.grid.channels[channel].drives ? "it was constant" : "it is a result of the process";
    }
    const input_response& input = model.inputs[*index];
    if (input.independent_share < 0.002) {
        return "it varied only together with the other inputs or the output";
    }
    if (!(std::abs(input.effect) > 4 * input.effect_error)) {
        return "its effect is less than 4 standard errors from 0";
    }
    if (input.sign_ambiguity > 0.7) {
        return "an effect of the other sign, with another delay, fits almost as well";
    }
    return {};
}

/// Fills in the defaults of `input`. Throws invalid_option if it cannot be advised on.
[[nodiscard]] inline control_input resolve_input(const sensor_record& record, advised_input& input) {
    const std::size_t channel = find_channel_index(record, input.name);
    const std::string reason = explain_unknown_effect(record, channel);
    require(reason.empty(), "cannot advise on ", input.name,
            ", since the training lots do not determine its effect: ", reason,
            "; fit on lots in which it was stepped up and down by itself, or advise on other inputs");
    require(record.grid.channels[channel].kind != channel_kind::total, "cannot advise on ", input.name,
            ", which is a running total");
    const process_dynamics& dynamics = record.get_dynamics();
    const value_range range = record.ranges[channel];
    const double margin = 0.05 * range.get_width();
    const std::optional<speed_relation> speed = get_speed_relation(record);
    const double step_seconds = record.grid.period * static_cast<double>(dynamics.stride);
    input.max_offset = input.max_offset.value_or(speed && speed->speed_channel == channel ? margin : 5 * margin);
    input.max_rate = input.max_rate.value_or(range.get_width() / (10 * step_seconds));
    at_least(0).check(concat("max_offset of ", input.name), *input.max_offset);
    above(0).check(concat("max_rate of ", input.name), *input.max_rate);
    const value_range reach{range.low - margin - *input.max_offset, range.high + margin + *input.max_offset};
    input.low = input.low.value_or(range.low >= 0 ? std::max(reach.low, 0.0) : reach.low);
    input.high = input.high.value_or(reach.high);
    bounds{}.check(concat("low of ", input.name), *input.low);
    require(*input.low < reach.high && *input.high > reach.low, "the limits of ", input.name, " are ", *input.low,
            " to ", *input.high, "; they must overlap the training range, ", range.low, " to ", range.high);
    above(*input.low).check(concat("high of ", input.name), *input.high);
    return {*find_model_input(dynamics.model, channel),
            {*input.low, *input.high},
            {range.low - margin, range.high + margin},
            *input.max_rate * record.grid.period,
            *input.max_offset};
}

/// Fills in the defaults of `inputs`, and lists every driving channel in it if it is empty.
[[nodiscard]] inline std::vector<control_input> resolve_inputs(const sensor_record& record,
                                                               std::vector<advised_input>& inputs) {
    if (inputs.empty()) {
        for (const input_response& input : record.get_dynamics().model.inputs) {
            inputs.push_back({.name = record.grid.channels[input.channel].name});
        }
    }
    require(!inputs.empty() && inputs.size() <= 8, "there are ", inputs.size(),
            " inputs to advise on; expected 1 to 8");
    std::vector<control_input> result;
    for (advised_input& input : inputs) {
        const control_input next = resolve_input(record, input);
        require(!std::ranges::contains(result, next.index, &control_input::index), "the input ", input.name,
                " is named twice");
        result.push_back(next);
    }
    return result;
}

/// `name` is advisor_options::position.
[[nodiscard]] inline position_source resolve_position(const sensor_record& record, const std::string& name) {
    const std::optional<speed_relation> speed = get_speed_relation(record);
    const std::optional<std::size_t> length = speed ? speed->position_channel : std::nullopt;
    position_source source{.channel = name.empty() ? length : find_channel_index(record, name)};
    require(!source.channel || record.grid.channels[*source.channel].kind == channel_kind::level, "the position ", name,
            " is an increment or a total; expected a level such as a length");
    if (length && source.channel == length) {
        const process_dynamics& dynamics = record.get_dynamics();
        source.speed_index = find_model_input(dynamics.model, speed->speed_channel);
        source.travel_per_speed = static_cast<double>(dynamics.stride) * speed->mean_rate / speed->mean_speed;
    }
    return source;
}

} // namespace boule::inline BOULE_ARCH::detail
