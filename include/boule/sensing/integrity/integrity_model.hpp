#pragma once

#include <boule/compose/pipeline.hpp>
#include <boule/core/state.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/features/column_view.hpp>
#include <boule/sensing/features/gain_schedule.hpp>
#include <boule/sensing/integrity/drift_model.hpp>
#include <boule/sensing/integrity/error_profile.hpp>
#include <boule/sensing/integrity/signal_profile.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A regression on the features that do not depend on one channel. It replaces the sensor's model while that channel
/// has failed, and checks it otherwise.
struct fallback_model {
    template <Model Pilot>
    using scheduled_ridge = mapped_model<scheduled_map<Pilot>, ridge_model>;
    /// Ridge regression whose gains are scheduled by a first such regression.
    using regression = mapped_model<column_view, scheduled_ridge<scheduled_ridge<ridge_model>>>;

    std::size_t channel = 0;
    regression model;
    error_profile errors{};
    /// The limit on the difference from the sensor's estimate, as a function of this one. Empty: there is no limit.
    piecewise_linear max_difference{};

    [[nodiscard]] state save() const {
        state out = state().set("channel", channel).set("model", to_state(model)).set("errors", errors.save());
        return out.set("max_difference", max_difference.save());
    }

    [[nodiscard]] static fallback_model load(const state_reader& in) {
        return {in["channel"].count(), from_state<regression>(in["model"]), error_profile::load(in["errors"]),
                piecewise_linear::load(in["max_difference"])};
    }
};

/// The training range of one feature, and the channels that it depends on.
struct feature_profile {
    value_range range{};
    std::vector<std::size_t> channels{};
    double slope = infinity; ///< The RMS change of the estimate per unit of the feature, beyond `range`.
};

/// All that the integrity monitor learns with a sensor.
struct integrity_model {
    signal_profile signals{};
    error_profile errors{};
    value_range output_range = unbounded_range; ///< The estimates that are plausible.
    double output_spread = missing;             ///< The RMSE of predicting the mean.
    bool beats_mean = true;
    std::vector<feature_profile> features{}; ///< Empty: the features are not checked.
    std::vector<fallback_model> fallbacks{};
    /// The RMS change of the estimate when the history began in mid-run, by the number of samples since then.
    piecewise_linear cold_start_error{};
    piecewise_linear cold_start_scale{}; ///< A factor on cold_start_error, by the estimate. Below 1 it counts as 1.
    std::optional<drift_model> drift{};

    /// The largest further error that leaves an estimate good: twice the half-width of the 90 % interval, and at
    /// least 3 % of the output's spread.
    [[nodiscard]] double get_tolerance(double estimate) const {
        return std::fmax(std::fmax(2 * errors.get_half_width(estimate, 0.9), 0.03 * output_spread), 0);
    }

    /// The largest error from a drifting channel that leaves an estimate good: a twelfth of the output's spread.
    [[nodiscard]] double get_max_drift_error() const { return output_spread / 12; }

    /// The index in `fallbacks` of the model without `channel`.
    [[nodiscard]] std::optional<std::size_t> find_fallback(std::size_t channel) const {
        const auto found = std::ranges::find(fallbacks, channel, &fallback_model::channel);
        return found == fallbacks.end() ? std::nullopt
                                        : std::optional(static_cast<std::size_t>(found - fallbacks.begin()));
    }

    /// The indices of the features that do not depend on `channel`, thinned evenly to 64, or to 32 with more than 8
    /// channels.
    [[nodiscard]] std::vector<std::size_t> select_independent_features(std::size_t channel) const {
        std::vector<std::size_t> indices;
        for (std::size_t f = 0; f < features.size(); ++f) {
            if (std::ranges::count(features[f].channels, channel) == 0) {
                indices.push_back(f);
            }
        }
        const std::size_t count = std::min<std::size_t>(indices.size(), signals.channels.size() > 8 ? 32 : 64);
        for (std::size_t k = 0; k < count; ++k) {
            indices[k] = indices[k * indices.size() / count];
        }
        indices.resize(count);
        return indices;
    }

    /// Throws invalid_state unless this suits a sensor with these numbers of channels and features.
    void check_shape(std::size_t channel_count, std::size_t feature_count) const {
        const auto is_channel = [=](std::size_t index) { return index < channel_count; };
        require<invalid_state>(signals.channels.size() == channel_count &&
                                   (features.empty() || features.size() == feature_count),
                               "the monitor has ", signals.channels.size(), " channels and ", features.size(),
                               " features; expected ", channel_count, " and ", feature_count);
        for (const feature_profile& feature : features) {
            require<invalid_state>(std::ranges::all_of(feature.channels, is_channel), "a feature depends on channels ",
                                   join(feature.channels), "; expected indices below ", channel_count);
        }
        for (const fallback_model& fallback : fallbacks) {
            require<invalid_state>(is_channel(fallback.channel) && fallback.model.inputs() == feature_count,
                                   "a fallback model is for channel ", fallback.channel, " and has ",
                                   fallback.model.inputs(), " inputs; expected an index below ", channel_count, " and ",
                                   feature_count);
        }
        if (drift) {
            for (const level_offset& offset : drift->offsets) {
                require<invalid_state>(is_channel(offset.channel), "the drift model has an offset for channel ",
                                       offset.channel, "; expected an index below ", channel_count);
            }
            const auto is_feature = [this](std::size_t index) { return index < features.size(); };
            require<invalid_state>(
                is_channel(drift->channel) && std::ranges::all_of(drift->feature_indices, is_feature),
                "the drift model is for channel ", drift->channel, " and uses features ", join(drift->feature_indices),
                "; expected indices below ", channel_count, " and ", features.size());
        }
    }

    [[nodiscard]] state save() const {
        std::vector<state> saved_features;
        for (const feature_profile& feature : features) {
            saved_features.push_back(state()
                                         .set("range", feature.range.save())
                                         .set("channels", feature.channels)
                                         .set("slope", feature.slope));
        }
        std::vector<state> saved_fallbacks;
        for (const fallback_model& fallback : fallbacks) {
            saved_fallbacks.push_back(fallback.save());
        }
        state out = state().set("signals", signals.save()).set("errors", errors.save());
        out.set("output_range", output_range.save()).set("output_spread", output_spread).set("beats_mean", beats_mean);
        out.set("features", saved_features).set("fallbacks", saved_fallbacks);
        if (drift) {
            out.set("drift", drift->save());
        }
        return out.set("cold_start_error", cold_start_error.save()).set("cold_start_scale", cold_start_scale.save());
    }

    [[nodiscard]] static integrity_model load(const state_reader& in) {
        integrity_model model{.signals = signal_profile::load(in["signals"]),
                              .errors = error_profile::load(in["errors"]),
                              .output_range = value_range::load(in["output_range"]),
                              .output_spread = in["output_spread"].number(),
                              .beats_mean = in["beats_mean"].flag(),
                              .cold_start_error = piecewise_linear::load(in["cold_start_error"])};
        for (const state_reader& item : in["features"].items()) {
            model.features.push_back({value_range::load(item["range"]), item["channels"].counts(longest_lag),
                                      item.has("slope") ? item["slope"].number() : infinity});
        }
        if (in.has("cold_start_scale")) {
            model.cold_start_scale = piecewise_linear::load(in["cold_start_scale"]);
        }
        for (const state_reader& item : in["fallbacks"].items()) {
            model.fallbacks.push_back(fallback_model::load(item));
        }
        if (in.has("drift")) {
            model.drift = drift_model::load(in["drift"]);
        }
        return model;
    }
};

} // namespace boule::inline BOULE_ARCH::detail
