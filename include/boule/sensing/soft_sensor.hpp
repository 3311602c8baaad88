#pragma once

#include <boule/compose/conformal.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/forecast/process_dynamics.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/signal/time_grid.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What a sensor remembers of the log that it learned from.
struct sensor_record {
    time_grid grid{};
    log_channel output{};
    log_layout layout{};
    std::vector<value_range> ranges{}; ///< Of each channel over the fitted rows; for a total, of its increments.
    conformal_calibration errors{};    ///< On held-out rows. Without any, there are no intervals.
    fit_summary training{};
    /// The learned monitor. Without one, as in a file of version 1, a stepper makes the checks that need no training.
    std::optional<detail::integrity_model> integrity{};
    /// For forecasts and advice. A file of version 1 has none.
    std::optional<detail::process_dynamics> dynamics{};

    /// Throws invalid_option if there are none.
    [[nodiscard]] const detail::process_dynamics& get_dynamics() const {
        require(dynamics.has_value(),
                "this sensor has no learned dynamics, which a forecast and advice need; fit it again with this "
                "release, with folds above 0");
        return *dynamics;
    }

    [[nodiscard]] state save() const {
        std::vector<double> lows;
        std::vector<double> highs;
        for (const value_range& range : ranges) {
            lows.push_back(range.low);
            highs.push_back(range.high);
        }
        state out = state().set("grid", grid.save()).set("output", output.save()).set("layout", layout.save());
        if (integrity) {
            out.set("integrity", integrity->save());
        }
        if (dynamics) {
            out.set("dynamics", dynamics->save());
        }
        return out.set("lows", lows).set("highs", highs).set("errors", errors.save()).set("training", training.save());
    }

    [[nodiscard]] static sensor_record load(const state_reader& in) {
        sensor_record record{.grid = time_grid::load(in["grid"]),
                             .output = log_channel::load(in["output"]),
                             .layout = log_layout::load(in["layout"]),
                             .errors = conformal_calibration::load(in["errors"]),
                             .training = fit_summary::load(in["training"])};
        const std::size_t channels = record.grid.channels.size();
        for (std::size_t j = 0; j < channels; ++j) {
            record.ranges.push_back({in["lows"].numbers(channels)[j], in["highs"].numbers(channels)[j]});
        }
        if (in.has("integrity")) {
            record.integrity = detail::integrity_model::load(in["integrity"]);
        }
        if (in.has("dynamics")) {
            record.dynamics = detail::process_dynamics::load(in["dynamics"]);
        }
        return record;
    }
};

/// A fitted soft sensor: a clock, causal features of the channels, and a model on them. It is immutable; a
/// sensor_stepper runs it. Past values of the output are never among its inputs.
template <Model M, FeatureMap Features>
class soft_sensor {
public:
    /// The most values that a stepper may need to keep, which bounds what a damaged file can make it allocate.
    static constexpr std::size_t largest_state = std::size_t{1} << 24U;

    soft_sensor(sensor_record record, Features features, M model)
        : record_(std::move(record)), features_(std::move(features)), model_(std::move(model)) {
        require<invalid_state>(features_.inputs() <= channels().size() && ranges().size() == channels().size(),
                               "the sensor has ", channels().size(), " channels and ", ranges().size(),
                               " ranges, and its features need ", features_.inputs());
        require<invalid_state>(features_.outputs() == model_.inputs(), features_.outputs(),
                               " features cannot feed a model with ", model_.inputs(), " inputs");
        require<invalid_state>(features_.state_size() <= largest_state, "the features keep ", features_.state_size(),
                               " values; at most ", largest_state, " are allowed");
        if (record_.integrity) {
            record_.integrity->check_shape(channels().size(), features_.outputs());
        }
        if (record_.dynamics) {
            record_.dynamics->check_shape(channels().size());
        }
    }

    /// Erases the model's type, for one.
    template <std::convertible_to<M> Other>
    soft_sensor(const soft_sensor<Other, Features>& other)
        : soft_sensor(other.record(), other.features(), other.model()) {}

    [[nodiscard]] const sensor_record& record() const { return record_; }
    [[nodiscard]] const time_grid& grid() const { return record_.grid; }
    /// In the order of a sample's values.
    [[nodiscard]] const std::vector<log_channel>& channels() const { return record_.grid.channels; }
    [[nodiscard]] const log_channel& output() const { return record_.output; }
    /// In seconds.
    [[nodiscard]] double period() const { return record_.grid.period; }
    [[nodiscard]] const log_layout& layout() const { return record_.layout; }
    [[nodiscard]] const std::optional<process_phase>& phase() const { return record_.layout.phase; }
    [[nodiscard]] const std::vector<value_range>& ranges() const { return record_.ranges; }
    [[nodiscard]] const Features& features() const { return features_; }
    [[nodiscard]] const M& model() const { return model_; }

    /// The samples before the first estimate, and again after a long gap.
    [[nodiscard]] std::size_t warm_up() const { return features_.warm_up(); }
    /// The samples to replay after a restart for the estimates to be all but what they would have been.
    [[nodiscard]] std::size_t memory() const { return features_.memory(); }

    /// Of the interval that holds this share of all held-out errors; missing if no rows were held out. A stepper's
    /// intervals vary with the state.
    [[nodiscard]] double half_width(double coverage) const {
        const double width = record_.errors.half_width(coverage);
        return record_.errors.rows() == 0 ? missing : width;
    }

    /// True if the sensor can forecast.
    [[nodiscard]] bool has_dynamics() const { return record_.dynamics.has_value(); }

    /// The longest horizon of a forecast, in seconds. Throws invalid_option without dynamics.
    [[nodiscard]] double get_max_horizon() const {
        return static_cast<double>(record_.get_dynamics().get_max_horizon()) * period();
    }

    /// Throws invalid_option unless the sensor can forecast `seconds` ahead.
    void check_horizon(double seconds) const {
        const double limit = get_max_horizon();
        require(seconds >= 0 && seconds <= limit, "the forecast's horizon is ", seconds, " s; it must be 0 to ", limit,
                " s for this sensor");
    }

    /// The names of the channels without which the sensor still estimates, one at a time.
    [[nodiscard]] std::vector<std::string> list_replaceable_channels() const {
        std::vector<std::string> names;
        for (std::size_t f = 0; record_.integrity && f < record_.integrity->fallbacks.size(); ++f) {
            names.push_back(channels()[record_.integrity->fallbacks[f].channel].name);
        }
        return names;
    }

    [[nodiscard]] fit_summary summary() const {
        fit_summary whole = record_.training;
        whole.parts.push_back(model_.summary());
        return whole;
    }

    [[nodiscard]] static std::string kind() { return "soft_sensor"; }
    [[nodiscard]] state save() const
        requires Saveable<M> && Saveable<Features>
    {
        return record_.save().set("features", to_state(features_)).set("model", to_state(model_));
    }
    [[nodiscard]] static soft_sensor load(const state_reader& in)
        requires Saveable<M> && Saveable<Features>
    {
        return {sensor_record::load(in), from_state<Features>(in["features"]), from_state<M>(in["model"])};
    }

private:
    sensor_record record_;
    Features features_;
    M model_;
};

} // namespace boule::inline BOULE_ARCH
