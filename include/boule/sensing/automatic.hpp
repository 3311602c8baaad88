#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/features/column_view.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/features/gain_schedule.hpp>
#include <boule/sensing/features/memory.hpp>
#include <boule/sensing/features/radial_features.hpp>
#include <boule/sensing/fit_sensor.hpp>
#include <boule/sensing/prewhitened_ridge.hpp>
#include <boule/sensing/sensor_blend.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Filter stages for time constants up to a sixth of a lot: slower ones would show little but where the lot began.
[[nodiscard]] inline std::size_t automatic_stages(const even_log& log) {
    return std::clamp<std::size_t>(stages_within(log.usual_length() / 6), 4, 14);
}

/// A filter chain on each channel but `skipped`, and another behind each delay, where the first is too coarse. With
/// `has_responses`, each fitted response whose time constants sum to at most half a lot is a feature too.
[[nodiscard]] inline memory_features automatic_memory(const even_log& log, std::span<const delay_estimate> delays,
                                                      std::optional<std::size_t> skipped = {},
                                                      bool has_responses = true) {
    const std::size_t stages = automatic_stages(log);
    std::vector<memory_chain> chains;
    for (std::size_t j = 0; j < log.grid.channels.size(); ++j) {
        const log_channel& channel = log.grid.channels[j];
        if (j != skipped) { // a level that drives nothing, such as a length, is itself a sum of the past
            const bool level = channel.kind == channel_kind::level;
            chains.push_back({j, 0, channel.drives || !level ? stages : 1, level});
        }
    }
    std::vector<response_filter> responses;
    for (const delay_estimate& found : delays) {
        if (response_filter response{found.channel, found.best_guess(), found.time_constants};
            has_responses && !found.lags.empty() && found.channel != skipped &&
            response.get_memory() <= std::min(2 * log.usual_length(), longest_lag)) {
            responses.push_back(std::move(response));
        }
        if (const std::size_t delay = found.best_guess(); delay > 0 && found.channel != skipped) {
            chains.push_back({found.channel, delay, std::min(stages, stages_within(delay))});
        }
    }
    return memory_features(std::move(chains), std::min<std::size_t>(log.usual_length() / 32, 32), std::move(responses));
}

namespace detail {

/// The first `horizon` stages of each chain, then the extra features. `relative` measures a chain against its
/// channel's slowest stage, which removes an instrument's offset between lots. Of many channels, some stages are
/// skipped, as a fit's work grows with the cube of the columns: at least all but one in `min_stride`.
[[nodiscard]] inline column_view view_of(const memory_features& memory, std::size_t extras, std::size_t horizon,
                                         bool relative, std::size_t min_stride = 1) {
    column_view view(memory.outputs() + extras);
    const std::size_t stride = std::max((memory.chains().size() * horizon / 200) + 1, min_stride);
    std::vector<std::size_t> slowest(memory.inputs());
    std::size_t first = 0;
    for (const memory_chain& chain : memory.chains()) {
        slowest[chain.channel] = chain.delay == 0 ? first + chain.stages - 1 : slowest[chain.channel];
        for (std::size_t k = 0; k < std::min(chain.stages, horizon); k += stride) {
            if (!relative) {
                view.add(first + k);
            } else if (first + k != slowest[chain.channel]) {
                view.add(first + k, slowest[chain.channel]);
            }
        }
        first += chain.stages;
    }
    for (std::size_t k = 0; k < extras; ++k) {
        view.add(memory.outputs() + k);
    }
    return view;
}

/// The fitted responses, for a process that starts at rest or, unless `is_at_rest`, always in one state.
[[nodiscard]] inline column_view make_response_view(const memory_features& memory, std::size_t extras,
                                                    bool is_at_rest) {
    column_view view(memory.outputs() + extras);
    const std::vector<response_filter>& responses = memory.get_responses();
    for (std::size_t r = 0; r < responses.size(); ++r) {
        const std::size_t first = memory.outputs() - ((responses.size() - r) * response_filter::feature_count);
        view.add(is_at_rest ? first : first + 1);
        if (!is_at_rest) {
            view.add(first + 2);
        }
    }
    return view;
}

/// The forms that the members of the default sensors take.
template <class = void>
struct sensor_forms {
    any_regressor linear = ridge{{.folds = 5}};
    any_regressor prewhitened = prewhitened_ridge{{.folds = 5}};
    any_regressor radial = pipeline(radial_features{}, linear);
    any_regressor prewhitened_radial = pipeline(radial_features{}, prewhitened);
    any_regressor scheduled = pipeline(gain_schedule(linear), linear);
};

} // namespace detail

/// The stages whose effects a log can teach. That takes many independent swings, here fifty time constants; a slower
/// filter would only tell the regressor which part of the log a row is from.
[[nodiscard]] inline std::size_t learnable_stages(const even_log& log) {
    std::size_t samples = 0;
    for (const stretch& part : log.stretches) {
        samples += part.outputs.size();
    }
    return std::clamp<std::size_t>(stages_within(samples / 50), 4, automatic_stages(log));
}

/// The regressor of `auto`, for rows of memory features followed by `extras` others. It blends, by their errors on
/// held-out groups, ridge regressions that differ in how far back they look and in their nonlinear terms. Some members
/// see only the channels' changes, or only the extra features, and so are robust to a drifting process or instrument.
template <class Tag = void>
[[nodiscard]] sensor_blend automatic_sensor_regressor(const even_log& log, const memory_features& memory,
                                                      std::size_t extras = 0) {
    require(!memory.chains().empty(), "the sensor has no input");
    const detail::sensor_forms<Tag> forms;
    sensor_blend result;
    const auto add_member = [&](const std::string& name, const column_view& view, const any_regressor& regressor) {
        if (view.outputs() > 0) {
            result.members.push_back({name, pipeline(view, regressor)});
        }
    };
    const auto add_forms = [&](const std::string& name, std::size_t horizon, bool relative, bool has_every_form) {
        const column_view view = detail::view_of(memory, extras, horizon, relative);
        add_member(name + ", linear", view, forms.linear);
        add_member(name + ", radial", view, forms.radial);
        if (has_every_form) {
            add_member(name + ", prewhitened", view, forms.prewhitened);
            add_member(name + ", prewhitened radial", view, forms.prewhitened_radial);
        }
        if (has_every_form && view.outputs() <= 120) {
            add_member(name + ", scheduled", view, forms.scheduled);
        }
    };
    const std::size_t stages = learnable_stages(log);
    add_forms("long memory", stages, false, true);
    add_forms("short memory", (stages + 1) / 2, false, false);
    add_forms("changes", stages, true, true);
    if (extras == 0) {
        add_forms("medium memory", std::min(((3 * stages) + 3) / 4, stages - 1), false, false);
    } else {
        add_forms("extra features", 0, false, true);
    }
    // For a slow plant in a short log. As members they would take weight by fitting a drift.
    const auto add_alternative = [&](const char* name, const column_view& view) {
        if (view.outputs() > 0) {
            result.alternatives.push_back({name, pipeline(view, forms.prewhitened)});
        }
    };
    add_alternative("responses from rest", detail::make_response_view(memory, extras, true));
    add_alternative("responses from one state", detail::make_response_view(memory, extras, false));
    if (stages < automatic_stages(log)) {
        add_alternative("full memory", detail::view_of(memory, extras, automatic_stages(log), false));
    }
    return result;
}

/// The default soft sensor for any process. `extra` adds features that know the process, such as a mass balance.
template <FeatureMap Extra = no_features>
[[nodiscard]] soft_sensor<blend_model, joined_features<memory_features, Extra>>
fit_automatic_sensor(const even_log& log, std::span<const delay_estimate> delays, Extra extra = {},
                     sensor_options options = {.name = "auto"}, const fit_context& context = {}) {
    joined_features<memory_features, Extra> features{automatic_memory(log, delays), std::move(extra)};
    const sensor_blend regressor = automatic_sensor_regressor(log, features.first, features.second.outputs());
    return fit_sensor(log, std::move(features), regressor, std::move(options), context);
}

} // namespace boule::inline BOULE_ARCH
