#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/runtime/channel_binding.hpp>
#include <boule/devices/runtime/live_estimate.hpp>
#include <boule/devices/runtime/live_options.hpp>
#include <boule/io/lots/roles.hpp>
#include <boule/sensing/control/predictive_advisor.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/units.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A predictive_advisor on live channels. It reads the set points in force, and advises only while the live status is
/// good, which also depends on the phase, the log and the channels that the model does not use.
class live_advisor {
public:
    /// Throws invalid_option as predictive_advisor does, and for a set point channel that `channels` lacks or whose
    /// unit cannot be converted.
    template <Model M, FeatureMap Features>
    live_advisor(const soft_sensor<M, Features>& sensor, const live_advice_options& options,
                 std::span<const channel> channels)
        : advisor_(sensor, options.target, options.advisor), set_points_(advisor_.get_inputs().size(), missing) {
        require(set_points_.size() <= live_advice::max_input_count, "there are ", set_points_.size(),
                " inputs to advise on; expected at most ", live_advice::max_input_count);
        bind_set_points(sensor.record(), options, channels);
        assign_roles(sensor.record());
    }

    /// A sentence on the limits of each advised input, which names its role if its name differs from that.
    [[nodiscard]] std::vector<std::string> describe_limits(const sensor_record& record) const {
        std::vector<std::string> sentences;
        for (const advised_input& input : advisor_.get_inputs()) {
            const std::size_t index = sentences.size();
            const std::string role = index == speed_index_         ? "pull_speed"
                                     : index == temperature_index_ ? "temperature"
                                                                   : input.name;
            const std::string& unit = record.grid.channels[find_channel_index(record, input.name)].unit;
            sentences.push_back(concat("Advice on ", input.name,
                                       role == input.name ? "" : concat(" (in the role of ", role, ")"),
                                       " stays within ", rounded_text(*input.low, 6), " to ",
                                       rounded_text(*input.high, 6), unit.empty() ? "" : " ", unit,
                                       ", and changes by at most ", rounded_text(*input.max_rate), " per second."));
        }
        return sentences;
    }

    /// Call this after each step of `stepper`, and for each notice of a fault between steps. `estimate` has its final
    /// status, and get_value(index) is the reading of a channel. Allocates nothing.
    template <Model M, FeatureMap Features, std::invocable<std::size_t> GetValue>
    live_advice compute_advice(const sensor_stepper<M, Features>& stepper, const live_estimate& estimate,
                               const GetValue& get_value) {
        for (const set_point_source& source : sources_) {
            set_points_[source.input_index] = source.conversion(get_value(source.channel_index));
        }
        const control_advice advice =
            advisor_.compute_advice(stepper, set_points_, estimate.status == live_status::good);
        live_advice result{.pull_speed = speed_index_ ? advice.set_points[*speed_index_] : missing,
                           .temperature = temperature_index_ ? advice.set_points[*temperature_index_] : missing,
                           .target = std::isnan(estimate.value) ? missing : advice.target,
                           .status = advice.status,
                           .inputs = advisor_.get_inputs()};
        std::ranges::copy(advice.set_points, result.set_points.begin());
        return result;
    }

private:
    struct set_point_source {
        std::size_t input_index = 0; ///< Among the advised inputs.
        std::size_t channel_index = 0;
        unit_conversion conversion{};
    };

    void bind_set_points(const sensor_record& record, const live_advice_options& options,
                         std::span<const channel> channels) {
        const std::vector<advised_input>& inputs = advisor_.get_inputs();
        for (const auto& [input_name, channel_name] : options.set_point_channels) {
            const auto input = std::ranges::find(inputs, input_name, &advised_input::name);
            require(input != inputs.end(), input_name, " has a set point channel, but is not an advised input");
            const std::optional<std::size_t> index = find_channel(channels, channel_name);
            require(index.has_value(), "the set point of ", input_name, " is the channel ", channel_name,
                    ", but the devices give ", join(channel_names(channels)));
            const std::string& source_unit = channels[*index].unit;
            const std::string& model_unit = record.grid.channels[find_channel_index(record, input_name)].unit;
            const std::optional<unit_conversion> conversion = units_conflict(source_unit, model_unit)
                                                                  ? conversion_between(source_unit, model_unit)
                                                                  : unit_conversion{};
            require(conversion.has_value(), "the set point channel ", channel_name, " is in ", source_unit,
                    ", which cannot be converted to the model's ", model_unit);
            sources_.push_back({static_cast<std::size_t>(input - inputs.begin()), *index, *conversion});
        }
    }

    /// The pull speed is the channel that had this role in training, or else the one named like it.
    void assign_roles(const sensor_record& record) {
        std::vector<std::string> names;
        for (const advised_input& input : advisor_.get_inputs()) {
            names.push_back(input.name);
        }
        const std::optional<speed_relation> relation = get_speed_relation(record);
        const std::string speed_name =
            relation ? record.grid.channels[relation->speed_channel].name : roles::speed.among(names);
        for (std::size_t i = 0; i < names.size(); ++i) {
            std::optional<std::size_t>& index = names[i] == speed_name ? speed_index_ : temperature_index_;
            index = index.value_or(i);
        }
    }

    predictive_advisor advisor_;
    std::vector<double> set_points_; ///< In force; missing where unknown.
    std::vector<set_point_source> sources_;
    std::optional<std::size_t> speed_index_; ///< Among the advised inputs, as is the next.
    std::optional<std::size_t> temperature_index_;
};

} // namespace boule::inline BOULE_ARCH::detail
