#pragma once

#include <boule/sensing/estimate.hpp>
#include <boule/sensing/integrity/estimate_checks.hpp>
#include <boule/sensing/integrity/history_tracker.hpp>
#include <boule/sensing/integrity/input_screen.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/signal/resampler.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>

namespace boule::inline BOULE_ARCH::detail {

/// True if an RMS `error` can exceed `tolerance`. An error is within twice its RMS with a probability of about 90 %,
/// allowing for heavy tails.
[[nodiscard]] inline bool is_error_significant(double error, double tolerance) { return 2 * error > tolerance; }

/// Derives from the gaps in the features' history whether there can be an estimate, and what error they add to it.
/// Every `model` argument is the sensor's.
class history_monitor {
public:
    /// `warm_up` is the feature map's, in samples.
    history_monitor(std::size_t channel_count, std::size_t warm_up)
        : history_(channel_count), warm_up_(static_cast<double>(warm_up)) {}

    void reset() { history_.sample_count = 0; }
    void advance(const grid_sample& sample, const input_screen& inputs) { history_.advance(sample, inputs); }
    void extend_pull_hold() { history_.pull_hold.advance(true); }
    /// Records a failure of `channel` that lasted `duration` samples and has just ended.
    void record_failure(std::size_t channel, double duration) { history_.failures[channel].advance(true, duration); }

    [[nodiscard]] const history_tracker& get_tracker() const { return history_; }

    /// The status if there can be no value.
    [[nodiscard]] std::optional<sensor_estimate> check_availability(const integrity_model& model,
                                                                    const input_screen& inputs) const {
        if (inputs.is_detached()) {
            return make_status(estimate_status::alarm, estimate_cause::crystal_detached, inputs.get_weight_channel());
        }
        std::size_t unusable_count = 0;
        for (std::size_t j = 0; j < history_.failures.size(); ++j) {
            if (inputs.get_channel(j).has_failed() && (++unusable_count > 1 || !model.find_fallback(j))) {
                return make_status(estimate_status::blind, inputs.get_channel(j).get_cause(), j);
            }
        }
        if (history_.sample_count <= warm_up_ || history_.rows.age <= warm_up_) {
            return sensor_estimate{};
        }
        for (std::size_t j = 0; j < history_.failures.size(); ++j) {
            if (!inputs.get_channel(j).has_failed() && history_.failures[j].age <= warm_up_ &&
                (++unusable_count > 1 || !model.find_fallback(j))) {
                return make_status(estimate_status::warming_up, estimate_cause::recovering, j);
            }
        }
        return std::nullopt;
    }

    /// The RMS error from a cold start and from missing rows, at the estimate `value`.
    [[nodiscard]] double get_row_error(const integrity_model& model, double value) const {
        const double error = history_.get_error(model.cold_start_error);
        return error > 0 ? error * std::max(model.cold_start_scale(value), 1.0) : 0;
    }

    /// The RMS error during and after a pull hold. Meanwhile the output can change about as fast as it does over a lot.
    [[nodiscard]] double get_hold_error(const integrity_model& model) const {
        const history_gap& hold = history_.pull_hold;
        const double share_of_spread = std::min(0.025 + (1.5 * hold.duration / model.signals.lot_length), 1.0);
        return std::fmax(share_of_spread * model.output_spread * hold.get_share(), 0);
    }

    /// True after a hold that changes the diameter for the rest of the lot, which only the weight then shows.
    [[nodiscard]] bool has_long_hold(const integrity_model& model) const {
        return history_.pull_hold.duration > model.signals.lot_length / 256;
    }

    /// The RMS error from a failure of `channel`: infinite while it lasts and for one warm-up after it.
    [[nodiscard]] double get_failure_error(const integrity_model& model, std::size_t channel) const {
        const history_gap& failure = history_.failures[channel];
        return failure.age <= warm_up_ ? infinity : failure.get_error(model.cold_start_error);
    }

    /// The channel whose failure adds most to the error, and that RMS error.
    [[nodiscard]] std::pair<std::size_t, double> find_worst_channel_gap(const integrity_model& model) const {
        std::pair<std::size_t, double> worst{0, 0};
        for (std::size_t j = 0; j < history_.failures.size(); ++j) {
            double error = get_failure_error(model, j);
            if (model.features.empty()) { // nothing else shows how long an excursion affects the features
                error = std::max(error, history_.excursions[j].get_share() *
                                            history_.excursions[j].get_error(model.cold_start_error));
            }
            worst = error > worst.second ? std::pair(j, error) : worst;
        }
        return worst;
    }

private:
    history_tracker history_;
    double warm_up_;
};

} // namespace boule::inline BOULE_ARCH::detail
