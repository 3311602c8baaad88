#pragma once

#include <boule/core/options.hpp>
#include <boule/sensing/estimate.hpp>
#include <boule/sensing/integrity/estimate_checks.hpp>
#include <boule/sensing/integrity/history_monitor.hpp>
#include <boule/sensing/integrity/input_screen.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/integrity/interval_builder.hpp>
#include <boule/sensing/integrity/redundancy_monitor.hpp>
#include <boule/sensing/signal/resampler.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Gives an estimate its status and its interval, and replaces it while a channel has failed. Only the constructor
/// allocates.
class estimate_monitor {
public:
    /// `ranges` are the channels' over the fitted rows, `warm_up` is the feature map's, and `coverage` the intervals'.
    estimate_monitor(integrity_model model, std::vector<value_range> ranges, std::size_t warm_up, double coverage)
        : model_(std::move(model)), ranges_(std::move(ranges)), coverage_(coverage), history_(ranges_.size(), warm_up),
          redundancy_(model_) {
        above(0).below(1).check("coverage", coverage);
        min_half_width_ = model_.errors.get_min_half_width(coverage);
    }

    /// For a new lot.
    void reset() {
        history_.reset();
        redundancy_.reset();
    }

    /// Takes each sample that enters the features.
    void advance(const grid_sample& sample, const input_screen& inputs) {
        history_.advance(sample, inputs);
        redundancy_.advance(model_, sample);
    }

    /// Replaces advance for a sample of a pull hold.
    void extend_pull_hold() { history_.extend_pull_hold(); }

    [[nodiscard]] const signal_profile& get_signal_profile() const { return model_.signals; }

    /// The status if there can be no value.
    [[nodiscard]] std::optional<sensor_estimate> check_availability(const input_screen& inputs) const {
        return history_.check_availability(model_, inputs);
    }

    /// predict(row) gives the sensor's estimate from a row of features, and `clock` holds the sample.
    template <std::invocable<std::span<const double>> Predict>
    [[nodiscard]] sensor_estimate assess_estimate(const Predict& predict, std::span<const double> features,
                                                  const input_screen& inputs, const resampler& clock) {
        const bool is_finite = std::ranges::all_of(features, [](double feature) { return std::isfinite(feature); });
        const double value = is_finite ? predict(features) : missing;
        if (!std::isfinite(value)) {
            return make_status(estimate_status::blind, estimate_cause::estimate_range);
        }
        redundancy_.update(model_, features, value, inputs, history_);
        const interval_builder intervals(model_, redundancy_, features, coverage_);
        const double tolerance = model_.get_tolerance(value);
        const double row_error = history_.get_row_error(model_, value);
        const double hold_error = history_.get_hold_error(model_);
        const auto [gap_channel, gap_error] = history_.find_worst_channel_gap(model_);
        const bool is_recovering = is_error_significant(gap_error, tolerance);
        if (is_recovering && model_.find_fallback(gap_channel)) {
            const channel_screen& channel = inputs.get_channel(gap_channel);
            const estimate_cause cause = channel.has_failed() ? channel.get_cause() : estimate_cause::recovering;
            // A fallback depends on the distant history more than the full model does.
            const sensor_estimate replacement = intervals.estimate_without_channel(
                make_status(estimate_status::degraded, cause, gap_channel), std::max(2 * row_error, hold_error));
            return intervals.finalize_interval(replacement, value, min_half_width_);
        }

        std::optional<sensor_estimate> fault = check_rates(model_, ranges_, inputs, clock);
        if (inputs.may_be_detached()) {
            fault = make_status(estimate_status::held, estimate_cause::step, inputs.get_weight_channel());
        } else if (!fault &&
                   (history_.get_tracker().pull_hold.age == 0 || is_error_significant(hold_error, tolerance))) {
            fault = make_status(estimate_status::degraded, estimate_cause::pull_hold);
        }
        fault = fault ? fault : check_reading_ranges(value, clock);
        fault = fault ? fault : redundancy_.check_rate_step();
        if (!fault && is_recovering) {
            fault = make_status(estimate_status::degraded, estimate_cause::recovering, gap_channel);
        } else if (!fault && is_error_significant(row_error, tolerance)) {
            fault = make_status(estimate_status::degraded, estimate_cause::short_history);
        } else if (!fault) {
            redundancy_.get_fallbacks().update_offsets(model_, value);
        }
        fault = fault ? fault : redundancy_.check_fallbacks(model_, history_, value);
        fault = fault ? fault : check_features(model_, features, value);
        fault = fault ? fault : check_estimate(model_, value);

        sensor_estimate result = intervals.estimate_with_all_channels(
            fault ? *fault : check_corrections(inputs, clock), value, std::max({row_error, gap_error, hold_error}));
        if (result.cause == estimate_cause::rate_mismatch) {
            result = intervals.resolve_mismatch(result, inputs.get_rate_error(), std::max(row_error, hold_error));
        } else if (fault && result.has_channel()) {
            result = intervals.resolve_fault(result);
        }
        return intervals.finalize_interval(result, value, min_half_width_);
    }

private:
    [[nodiscard]] std::optional<sensor_estimate> check_reading_ranges(double value, const resampler& clock) const {
        for (std::size_t j = 0; j < ranges_.size(); ++j) {
            const double reading = clock.values()[j];
            if (!ranges_[j].admits(reading, model_.signals.channels[j].get_range_margin()) &&
                !(ranges_[j].admits(reading, 0.5) && redundancy_.is_confirmed(model_, value, j))) {
                return make_status(estimate_status::outside_range, estimate_cause::reading_range, j);
            }
        }
        return std::nullopt;
    }

    integrity_model model_;
    std::vector<value_range> ranges_;
    double coverage_;
    double min_half_width_ = 0;
    history_monitor history_;
    redundancy_monitor redundancy_;
};

} // namespace boule::inline BOULE_ARCH::detail
