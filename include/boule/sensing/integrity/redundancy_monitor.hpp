#pragma once

#include <boule/sensing/estimate.hpp>
#include <boule/sensing/integrity/drift_monitor.hpp>
#include <boule/sensing/integrity/estimate_checks.hpp>
#include <boule/sensing/integrity/fallback_monitor.hpp>
#include <boule/sensing/integrity/history_monitor.hpp>
#include <boule/sensing/integrity/input_screen.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/signal/resampler.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

namespace boule::inline BOULE_ARCH::detail {

/// Checks the sensor's estimate against the redundant signals: the fallback models and the weight's drift tests. Only
/// the constructor allocates. Every `model` argument is the constructor's, and `value` is the sensor's estimate.
class redundancy_monitor {
public:
    explicit redundancy_monitor(const integrity_model& model) : fallbacks_(model) {
        if (model.drift) {
            drift_.emplace(model);
        }
    }

    /// For a new lot.
    void reset() {
        fallbacks_.reset();
        lot_ = {};
        if (drift_) {
            drift_->reset();
        }
    }

    /// Takes each sample that enters the features.
    void advance(const integrity_model& model, const grid_sample& sample) {
        if (!std::exchange(lot_.has_sample, true)) {
            const std::optional<std::size_t> position = model.signals.find_position_channel();
            lot_.is_start_pending =
                !position || model.signals.channels[*position].start_range.get_excess(sample.values[*position]) == 0;
        } else if (sample.first) {
            lot_.is_start_pending = false;
        }
        if (drift_) {
            drift_->advance(sample);
        }
    }

    /// Takes each estimate with its `features`. A drift that has ended is recorded in `history` as a failure.
    void update(const integrity_model& model, std::span<const double> features, double value,
                const input_screen& inputs, history_monitor& history) {
        fallbacks_.update(model, features, value);
        if (!drift_) {
            return;
        }
        const double tolerance = model.get_tolerance(value);
        if (std::exchange(lot_.is_start_pending, false)) {
            const value_range& range = model.drift->start_range;
            lot_.start_excess = range.get_excess(value);
            lot_.has_other_size = lot_.start_excess > (range.get_width() / 2) + get_max_good_error(model, value);
        }
        const std::size_t weight = drift_->get_channel();
        if (const double duration = drift_->add_estimate(features, value, is_disturbed(model, inputs, history, value));
            duration > 0) {
            history.record_failure(weight, duration);
        }
        if (history.has_long_hold(model)) {
            drift_->restart_trend();
        }
        const history_gap& failure = history.get_tracker().failures[weight];
        const bool has_failed = is_error_significant(history.get_failure_error(model, weight), tolerance);
        drift_->track_fault(has_failed ? failure.duration + failure.age : 0);
    }

    [[nodiscard]] fallback_monitor& get_fallbacks() { return fallbacks_; }

    [[nodiscard]] std::optional<sensor_estimate> check_rate_step() const {
        if (drift_ && drift_->may_have_rate_step()) {
            return make_status(estimate_status::degraded, estimate_cause::rate_step, drift_->get_channel());
        }
        return std::nullopt;
    }

    /// The error from a step of the weight's rate.
    [[nodiscard]] double get_step_error() const { return drift_ ? drift_->get_step_error() : 0; }
    [[nodiscard]] bool has_large_step() const { return drift_ && drift_->has_large_step(); }

    /// The distance of the lot's first estimate from drift_model::start_range; 0 unless the lot has another size.
    [[nodiscard]] double get_size_difference() const { return lot_.has_other_size ? lot_.start_excess : 0; }

    /// Empty unless `channel` is the weight and its trend continues an estimate from before the fault.
    [[nodiscard]] std::optional<trend_estimate> predict_from_trend(std::size_t channel) const {
        return is_weight(channel) ? drift_->predict_from_trend() : std::nullopt;
    }

    /// True if an accurate fallback without `channel` gives the same estimate, so that extrapolation does no harm.
    [[nodiscard]] bool is_confirmed(const integrity_model& model, double value, std::size_t channel) const {
        const std::optional<std::size_t> index = model.find_fallback(channel);
        const double tolerance = model.get_tolerance(value);
        return index && fallbacks_.get_raw_difference(*index) < tolerance &&
               model.fallbacks[*index].errors.get_half_width(value, 0.9) < tolerance;
    }

    /// Of the fallbacks that disagree, names the one that differs most. Failing that, it checks the weight's trend.
    [[nodiscard]] std::optional<sensor_estimate> check_fallbacks(const integrity_model& model,
                                                                 const history_monitor& history, double value) const {
        std::optional<sensor_estimate> fault;
        double largest_difference = 0;
        for (std::size_t index = 0; index < model.fallbacks.size(); ++index) {
            const fallback_model& fallback = model.fallbacks[index];
            const double difference = lot_.has_other_size && is_weight(fallback.channel)
                                          ? fallbacks_.get_raw_difference(index)
                                          : fallbacks_.get_difference(index);
            if (!fallback.max_difference.knots.empty() && difference > largest_difference &&
                difference > get_max_difference(model, history, index, value)) {
                largest_difference = difference;
                fault = make_status(estimate_status::degraded, estimate_cause::inconsistent, fallback.channel);
            }
        }
        if (!fault && drift_ && drift_->has_diverged()) {
            fault = make_status(estimate_status::degraded, estimate_cause::inconsistent, drift_->get_channel());
        }
        return fault;
    }

private:
    [[nodiscard]] bool is_weight(std::size_t channel) const { return drift_ && drift_->get_channel() == channel; }

    /// The limit on a difference where the sensor extrapolates, as in a lot of another size, so that neither the
    /// training lots' limit nor this lot's offset applies.
    [[nodiscard]] static double get_max_good_error(const integrity_model& model, double value) {
        return std::max(model.get_tolerance(value), model.get_max_drift_error());
    }

    /// The drift tests are suspended while the other channels or the history are unreliable, and for an eighth of a lot
    /// after a pull hold or an excursion, whose effect on the growth no training lot shows.
    [[nodiscard]] bool is_disturbed(const integrity_model& model, const input_screen& inputs,
                                    const history_monitor& history, double value) const {
        const double tolerance = model.get_tolerance(value);
        const auto is_settling = [&](const history_gap& gap) {
            return gap.age < std::min(16 * gap.duration, model.signals.lot_length / 8);
        };
        const history_tracker& gaps = history.get_tracker();
        for (std::size_t j = 0; j < gaps.excursions.size(); ++j) {
            if (!is_weight(j) && (is_error_significant(history.get_failure_error(model, j), tolerance) ||
                                  is_settling(gaps.excursions[j]))) {
                return true;
            }
        }
        return is_error_significant(history.get_row_error(model, value), tolerance) || is_settling(gaps.pull_hold) ||
               inputs.get_rate_error() > model.signals.max_rate_error;
    }

    /// The limit on the difference between fallback `index` and the sensor's estimate `value`. After a pull hold, or an
    /// excursion of a channel that it uses, a fallback extrapolates, and its error grows with that event's share of the
    /// history; beyond get_max_good_error the sensor itself is suspect. The error without the weight builds up over a
    /// lot, by more than a few training lots show. As the drift tests cover faults that begin within a lot, that limit
    /// grows to 2.5 times by the lot's middle, unless the two already differed at its start.
    [[nodiscard]] double get_max_difference(const integrity_model& model, const history_monitor& history,
                                            std::size_t index, double value) const {
        const fallback_model& fallback = model.fallbacks[index];
        const history_tracker& gaps = history.get_tracker();
        double factor = 1;
        if (is_weight(fallback.channel)) {
            if (lot_.has_other_size) {
                return get_max_good_error(model, value);
            }
            if (history.has_long_hold(model)) {
                return infinity;
            }
            if (std::abs(fallbacks_.get_offset(index)) < fallback.max_difference(value) / 2) {
                factor += std::min(3 * gaps.sample_count / model.signals.lot_length, 1.5);
            }
        }
        double share = gaps.pull_hold.get_share();
        for (std::size_t j = 0; j < gaps.excursions.size(); ++j) {
            share = std::max(share, j == fallback.channel ? 0 : gaps.excursions[j].get_share());
        }
        const double max_allowance = is_weight(fallback.channel) ? infinity : get_max_good_error(model, value);
        return std::max(factor * fallback.max_difference(value), get_min_limit(model, fallback.channel, value)) +
               std::fmin(2 * share * model.output_spread, max_allowance);
    }

    /// A lower bound on the limit for the fallback without `channel`. A lot that leaves the training lots' recipe, as
    /// one does under advice, makes the fallbacks extrapolate more than a sensor that has the weight. So a harmless
    /// difference is no fault, and a speed and a position that confirm each other need far more evidence.
    [[nodiscard]] double get_min_limit(const integrity_model& model, std::size_t channel, double value) const {
        if (!drift_ || is_weight(channel)) {
            return 0;
        }
        const std::optional<speed_relation>& relation = model.signals.speed;
        const bool is_cross_checked = relation && relation->position_channel &&
                                      (channel == relation->speed_channel || channel == relation->position_channel);
        return (is_cross_checked ? 3 : 1) * get_max_good_error(model, value);
    }

    struct lot_state {
        bool has_sample = false;
        bool is_start_pending = false; ///< The position began as in training, and there has been no estimate yet.
        bool has_other_size = false;   ///< The first estimate was far from drift_model::start_range.
        double start_excess = 0;       ///< The first estimate's distance from that range.
    };

    lot_state lot_;
    fallback_monitor fallbacks_;
    std::optional<drift_monitor> drift_;
};

} // namespace boule::inline BOULE_ARCH::detail
