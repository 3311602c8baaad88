#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/matrix.hpp>
#include <boule/sensing/estimate.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/forecast/dynamics_tracker.hpp>
#include <boule/sensing/forecast/forecaster.hpp>
#include <boule/sensing/forecast/input_plan.hpp>
#include <boule/sensing/integrity/default_integrity.hpp>
#include <boule/sensing/integrity/estimate_monitor.hpp>
#include <boule/sensing/integrity/input_screen.hpp>
#include <boule/sensing/integrity/pull_hold_filter.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/signal/resampler.hpp>
#include <boule/sensing/soft_sensor.hpp>

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Runs a soft sensor and its integrity monitor a sample at a time, for one thread. A step allocates nothing, and
/// takes constant time apart from the samples of a gap that it bridges.
template <Model M, FeatureMap Features>
class sensor_stepper {
public:
    /// `coverage` is the share of true values that the intervals should hold.
    explicit sensor_stepper(soft_sensor<M, Features> sensor, double coverage = 0.9)
        : sensor_(std::move(sensor)),
          monitor_(detail::get_integrity_model(sensor_), sensor_.ranges(), sensor_.warm_up(), coverage),
          inputs_(sensor_.grid(), monitor_.get_signal_profile()), clock_(sensor_.grid()),
          holds_(monitor_.get_signal_profile(), sensor_.period()), features_(sensor_.features()),
          scratch_(sensor_.model().scratch_size()), coverage_(coverage) {
        if (const std::optional<detail::process_dynamics>& dynamics = sensor_.record().dynamics) {
            tracker_.emplace(*dynamics, sensor_.channels().size());
            forecaster_.emplace(*dynamics, coverage);
        }
    }

    /// Takes the raw readings of the sensor's channels at a time in seconds, with NaN for one that is missing. A
    /// clock that goes back is corrected. Throws invalid_data, and changes nothing, if `sample` has another size or
    /// `time` is not finite.
    sensor_estimate step(double time, std::span<const double> sample) {
        inputs_.screen_row(time, sample);
        time_ = time;
        if (inputs_.starts_lot()) {
            reset_history();
        }
        bool has_advanced = false;
        clock_.push(inputs_.get_time(), inputs_.get_values(), [&](const grid_sample& next) {
            if (const std::optional<grid_sample> kept = holds_.filter_sample(next, inputs_.is_stopped())) {
                features_.advance(kept->values, kept->first);
                monitor_.advance(*kept, inputs_);
                if (tracker_) {
                    tracker_->advance(*kept);
                }
            } else {
                monitor_.extend_pull_hold();
            }
            has_advanced = true;
        });
        if (has_advanced) {
            latest_ = compute_estimate();
            if (tracker_) {
                tracker_->observe(latest_);
            }
        } else if (!clock_.has_started()) {
            latest_ = monitor_.check_availability(inputs_).value_or(sensor_estimate{});
        }
        latest_.starts_lot = inputs_.starts_lot();
        return latest_;
    }

    /// Takes the sample one period after the last.
    sensor_estimate step(std::span<const double> sample) {
        return step(clock_.next_time() - inputs_.get_time_shift(), sample);
    }

    /// The output `seconds` after the latest sample, from that sample and earlier ones. Inputs without a `plan` are
    /// expected to go on as in the training lots. Allocates nothing, and does not affect later steps. Throws
    /// invalid_option if the sensor has no dynamics, or `seconds` is not from 0 to sensor().get_max_horizon().
    [[nodiscard]] sensor_forecast compute_forecast(double seconds, const input_plan& plan = {}) {
        sensor_.check_horizon(seconds);
        require(plan.get_channel_count() <= sensor_.channels().size(), "the plan names channel ",
                plan.get_channel_count() - 1, "; the sensor has ", sensor_.channels().size());
        detail::forecast_request request{
            .estimate = latest_, .horizon = seconds / sensor_.period(), .time = time_, .period = sensor_.period()};
        if (const std::optional<detail::integrity_model>& integrity = sensor_.record().integrity) {
            request.clean_half_width = integrity->errors.get_half_width(latest_.value, coverage_);
            request.min_output = integrity->output_range.low >= 0 ? 0 : -infinity;
        }
        return forecaster_->compute_forecast(*tracker_, request, plan);
    }

    /// The result of the latest step.
    [[nodiscard]] const sensor_estimate& get_estimate() const { return latest_; }

    /// The state of the learned dynamics, for a predictive_advisor. Throws invalid_option without dynamics.
    [[nodiscard]] const detail::dynamics_tracker& get_tracker() const {
        std::ignore = sensor_.record().get_dynamics();
        return *tracker_;
    }

    /// Forgets all samples, for a new lot.
    void reset() {
        inputs_.reset();
        reset_history();
        latest_ = {};
    }

    [[nodiscard]] const soft_sensor<M, Features>& sensor() const { return sensor_; }

private:
    void reset_history() {
        clock_.reset();
        monitor_.reset();
        if (tracker_) {
            tracker_->reset();
        }
    }

    [[nodiscard]] sensor_estimate compute_estimate() {
        if (const std::optional<sensor_estimate> unavailable = monitor_.check_availability(inputs_)) {
            return *unavailable;
        }
        const auto predict = [this](std::span<const double> row) { return sensor_.model().predict(row, scratch_); };
        return monitor_.assess_estimate(predict, features_.read(), inputs_, clock_);
    }

    soft_sensor<M, Features> sensor_;
    detail::estimate_monitor monitor_;
    detail::input_screen inputs_;
    resampler clock_;
    detail::pull_hold_filter holds_;
    feature_stream<Features> features_;
    std::vector<double> scratch_;
    double coverage_;
    std::optional<detail::dynamics_tracker> tracker_;
    std::optional<detail::forecaster> forecaster_;
    sensor_estimate latest_;
    double time_ = 0; ///< The latest sample's stamp.
};

/// Steps through the rows of a lot, and calls visit(stepper) after each.
template <Model M, FeatureMap Features, std::invocable<sensor_stepper<M, Features>&> Visit>
void replay_lot(const soft_sensor<M, Features>& sensor, const lot& run, double coverage, const Visit& visit) {
    check_lot_shape(run, sensor.channels().size());
    sensor_stepper stepper(sensor, coverage);
    for (std::size_t i = 0; i < run.inputs.rows(); ++i) {
        stepper.step(time_of(run, i, sensor.grid()), run.inputs.row(i));
        visit(stepper);
    }
}

/// An estimate for each row of a lot, exactly as a stepper would have given it live. So an infinite reading is
/// rejected as a fault, and a clock that goes back is corrected. The lot's outputs are not read.
template <Model M, FeatureMap Features>
[[nodiscard]] std::vector<sensor_estimate> estimate_lot(const soft_sensor<M, Features>& sensor, const lot& run,
                                                        double coverage = 0.9) {
    std::vector<sensor_estimate> estimates;
    replay_lot(sensor, run, coverage, [&](const auto& stepper) { estimates.push_back(stepper.get_estimate()); });
    return estimates;
}

/// For each row of a lot, the forecast `seconds` ahead of it, as sensor_stepper::compute_forecast gives it live.
template <Model M, FeatureMap Features>
[[nodiscard]] std::vector<sensor_forecast> forecast_lot(const soft_sensor<M, Features>& sensor, const lot& run,
                                                        double seconds, const input_plan& plan = {},
                                                        double coverage = 0.9) {
    std::vector<sensor_forecast> forecasts;
    replay_lot(sensor, run, coverage,
               [&](auto& stepper) { forecasts.push_back(stepper.compute_forecast(seconds, plan)); });
    return forecasts;
}

} // namespace boule::inline BOULE_ARCH
