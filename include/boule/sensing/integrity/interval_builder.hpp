#pragma once

#include <boule/sensing/estimate.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/integrity/redundancy_monitor.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>

namespace boule::inline BOULE_ARCH::detail {

/// Sets the value and the interval of one estimate, from the sensor's model or from a fallback. It refers to its
/// constructor's arguments, and lives for one step.
class interval_builder {
public:
    /// `features` are this step's, and `coverage` is the intervals'.
    interval_builder(const integrity_model& model, redundancy_monitor& redundancy, std::span<const double> features,
                     double coverage)
        : model_(model), redundancy_(redundancy), features_(features), coverage_(coverage) {}

    /// Takes the sensor's own `value`. `further_error` is as in set_interval.
    [[nodiscard]] sensor_estimate estimate_with_all_channels(sensor_estimate result, double value,
                                                             double further_error) const {
        const double spread = redundancy_.get_fallbacks().measure_spread(model_, value);
        const double half_width =
            std::hypot(model_.errors.get_half_width(value, coverage_), 0.6 * to_half_width(spread));
        set_interval(result, value, half_width, std::max(further_error, 0.7 * redundancy_.get_step_error()));
        return result;
    }

    /// Replaces the estimate while `result.channel`, which must have a fallback, is faulty. `further_error` is as in
    /// set_interval.
    [[nodiscard]] sensor_estimate estimate_without_channel(sensor_estimate result, double further_error) const {
        return add_trend_error(predict_without_channel(result, further_error));
    }

    /// `result` has the sensor's own value and interval, and names a suspect channel.
    [[nodiscard]] sensor_estimate resolve_fault(sensor_estimate result) const {
        if (result.cause == estimate_cause::rate_step && model_.find_fallback(result.channel)) {
            // A small step may be a false alarm where the growth is unusual, and then the trend is wrong too.
            const sensor_estimate other = predict_without_channel(result);
            if (redundancy_.has_large_step() && other.high - other.value < result.high - result.value) {
                return add_trend_error(other);
            }
            if (other.low <= result.value && result.value <= other.high) {
                return result;
            }
        }
        for (const fallback_model& fallback : model_.fallbacks) { // any redundant signal may be the faulty one
            if (fallback.channel == result.channel ||
                (result.cause == estimate_cause::inconsistent && !fallback.max_difference.knots.empty())) {
                extend_interval(result, fallback.channel);
            }
        }
        return result;
    }

    /// Estimates without the suspected channel. Below an error of 0.5 either channel may be at fault.
    /// `further_error` is as in set_interval.
    [[nodiscard]] sensor_estimate resolve_mismatch(sensor_estimate result, double rate_error,
                                                   double further_error) const {
        if (!model_.find_fallback(result.channel)) {
            set_interval(result, result.value, model_.errors.get_half_width(result.value, coverage_),
                         rate_error * std::abs(result.value) / 2);
            return result;
        }
        result = estimate_without_channel(result, further_error);
        if (const std::optional<speed_relation>& relation = model_.signals.speed; relation && rate_error < 0.5) {
            extend_interval(result, relation->speed_channel);
            extend_interval(result, relation->position_channel.value_or(result.channel));
        }
        return result;
    }

    /// The last step for every estimate. `sensor_value` is the sensor's own, and `min_half_width` is
    /// error_profile::get_min_half_width. In a lot of another size the sensor errs by an RMS of up to about 7 % of the
    /// size difference, and a fallback that has replaced it by up to the whole difference.
    [[nodiscard]] sensor_estimate finalize_interval(sensor_estimate result, double sensor_value,
                                                    double min_half_width) const {
        if (const double difference = redundancy_.get_size_difference(); difference > 0) {
            widen_interval(result, to_half_width(0.07 * difference) +
                                       std::min(std::abs(result.value - sensor_value), difference));
        }
        result.low = std::min(result.low, std::max(result.value - min_half_width, get_min_output(result)));
        result.high = std::max(result.high, result.value + min_half_width);
        return result;
    }

private:
    /// Takes the value and the interval from the fallback of `result.channel`, which must exist. For the weight, that
    /// is averaged with the trend from before the fault, by their inverse variances. `is_suspect` is false for a
    /// channel that no check has named, whose fallback is not evaluated again.
    [[nodiscard]] sensor_estimate predict_without_channel(sensor_estimate result, double further_error = 0,
                                                          bool is_suspect = true) const {
        const std::size_t index = *model_.find_fallback(result.channel);
        fallback_monitor& fallbacks = redundancy_.get_fallbacks();
        double value =
            is_suspect ? fallbacks.predict(model_, index, features_) : fallbacks.predict_from_difference(index);
        double half_width =
            std::hypot(model_.fallbacks[index].errors.get_half_width(value, coverage_), fallbacks.get_offset(index));
        if (const std::optional<trend_estimate> trend = redundancy_.predict_from_trend(result.channel)) {
            const double trend_half_width = get_trend_half_width(*trend);
            const double share = half_width > 0 ? 1 / (1 + std::pow(trend_half_width / half_width, 2)) : 0;
            value = std::lerp(value, trend->value, share);
            half_width = std::lerp(half_width, trend_half_width, share);
        }
        set_interval(result, value, half_width, further_error);
        return result;
    }

    /// `result` is from predict_without_channel. A fallback's error is mostly one offset for each lot, which a few
    /// similar lots understate. So this adds the trend's error, which grows with the fault's duration, and the distance
    /// from the trend.
    [[nodiscard]] sensor_estimate add_trend_error(sensor_estimate result) const {
        if (const std::optional<trend_estimate> trend = redundancy_.predict_from_trend(result.channel)) {
            widen_interval(result, std::hypot(get_trend_half_width(*trend), result.value - trend->value));
        }
        return result;
    }

    [[nodiscard]] double get_trend_half_width(const trend_estimate& trend) const {
        return std::hypot(model_.errors.get_half_width(trend.value, coverage_), to_half_width(trend.error));
    }

    /// A sensor without a learned monitor keeps the bounds of release 0.1.0 unless `result` is degraded.
    [[nodiscard]] double get_min_output(const sensor_estimate& result) const {
        const bool is_bounded = !model_.features.empty() || result.status == estimate_status::degraded;
        return is_bounded && model_.output_range.low >= 0 ? 0 : -infinity;
    }

    /// Adds `half_width` in quadrature to each side of the interval.
    void widen_interval(sensor_estimate& result, double half_width) const {
        result.low = std::max(result.value - std::hypot(result.value - result.low, half_width), get_min_output(result));
        result.high = result.value + std::hypot(result.high - result.value, half_width);
    }

    /// For an RMS `error`, allowing for heavy tails.
    [[nodiscard]] double to_half_width(double error) const { return error * std::sqrt(-2 * std::log1p(-coverage_)); }

    /// `further_error` is an RMS, independent of the errors that `half_width` covers.
    void set_interval(sensor_estimate& result, double value, double half_width, double further_error) const {
        if (further_error > 0 && !std::isnan(half_width)) {
            half_width = std::hypot(half_width, to_half_width(further_error));
        }
        const double min_output = get_min_output(result);
        result.value = std::max(value, min_output);
        result.low = std::max(value - half_width, min_output);
        result.high = result.value + half_width;
    }

    /// Makes the interval hold whether or not `channel` is at fault.
    void extend_interval(sensor_estimate& result, std::size_t channel) const {
        if (model_.find_fallback(channel)) {
            const sensor_estimate other = predict_without_channel({.channel = channel}, 0, channel == result.channel);
            result.low = std::min(result.low, other.low);
            result.high = std::max(result.high, other.high);
        }
    }

    const integrity_model& model_;
    redundancy_monitor& redundancy_;
    std::span<const double> features_;
    double coverage_;
};

} // namespace boule::inline BOULE_ARCH::detail
