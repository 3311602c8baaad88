#pragma once

#include <boule/core/error.hpp>
#include <boule/sensing/adapter.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/text/unit_names.hpp>
#include <boule/text/units.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The channel of this name or, failing that, of this name in another case.
[[nodiscard]] inline std::optional<std::size_t> find_channel(std::span<const channel> channels, std::string_view name) {
    auto at = std::ranges::find(channels, name, &channel::name);
    if (at == channels.end()) {
        at = std::ranges::find(channels, fold_case(name), [](const channel& each) { return fold_case(each.name); });
    }
    return at == channels.end() ? std::nullopt : std::optional(static_cast<std::size_t>(at - channels.begin()));
}

/// Ties a model's inputs to the channels of the same names, and brings those to the model's units.
class channel_binding {
public:
    /// Throws invalid_data if an input has no channel, or one in a unit that cannot be converted.
    channel_binding(std::span<const log_channel> inputs, std::vector<channel> offered) : channels_(std::move(offered)) {
        for (const log_channel& input : inputs) {
            const std::optional<std::size_t> found = find_channel(channels_, input.name);
            require<invalid_data>(
                found.has_value(), "the model needs a channel called ", input.name, ", and the devices give ",
                join(channel_names(channels_)),
                input.kind == channel_kind::increment
                    ? "; an entry of \"channels\" with \"from\" and \"reduce\": \"increment\" derives it from a total"
                    : "");
            input_indices_.push_back(*found);
            conversions_.push_back(conversion_to(input, channels_[*found]));
        }
    }

    /// All the channels, in their units after convert.
    [[nodiscard]] const std::vector<channel>& channels() const { return channels_; }
    /// Each input's index among the channels.
    [[nodiscard]] const std::vector<std::size_t>& get_input_indices() const { return input_indices_; }
    /// Sentences on the conversions, and on units that could not be compared.
    [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

    void convert(std::span<reading> readings) const {
        for (std::size_t j = 0; j < input_indices_.size(); ++j) {
            readings[input_indices_[j]].value = conversions_[j](readings[input_indices_[j]].value);
        }
    }

private:
    unit_conversion conversion_to(const log_channel& input, channel& given) {
        if (input.unit.empty() && !given.unit.empty()) {
            notes_.push_back(concat("The model states no unit for ", input.name, "; it is fed ", given.unit, "."));
        } else if (given.unit.empty() && !input.unit.empty()) {
            notes_.push_back(concat("The channel ", given.name, " states no unit; it is taken as ", input.unit, "."));
        }
        const std::string from = std::exchange(given.unit, input.unit.empty() ? given.unit : input.unit);
        if (!units_conflict(from, input.unit)) {
            return {};
        }
        const std::optional<unit_conversion> found = conversion_between(from, input.unit);
        require<invalid_data>(found.has_value(), "the channel ", given.name, " is in ", from,
                              ", which cannot be converted to the model's ", input.unit);
        notes_.push_back(concat("Converting ", given.name, " from ", from, " to ", input.unit, "."));
        return {found->scale, input.kind == channel_kind::increment ? 0 : found->offset};
    }

    std::vector<channel> channels_;
    std::vector<std::size_t> input_indices_;
    std::vector<unit_conversion> conversions_;
    std::vector<std::string> notes_;
};

} // namespace boule::inline BOULE_ARCH
