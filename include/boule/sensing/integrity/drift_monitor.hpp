#pragma once

#include <boule/core/matrix.hpp>
#include <boule/sensing/integrity/drift_model.hpp>
#include <boule/sensing/integrity/drift_regressors.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>
#include <boule/sensing/integrity/rate_gain_tracker.hpp>
#include <boule/sensing/integrity/rate_step_detector.hpp>
#include <boule/sensing/integrity/trend_comparison.hpp>
#include <boule/sensing/signal/resampler.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// An earlier estimate plus the changes that were predicted since then without the weight.
struct trend_estimate {
    double value = missing;
    double error = missing; ///< The RMS error of the sum of the changes.
};

/// Runs a drift_model: it finds a faulty weight, and continues the estimate from before the fault. Only the constructor
/// allocates. Ages are in blocks.
class drift_monitor {
public:
    /// `integrity.drift` must have a value. Throws invalid_state if its regressions have other numbers of inputs.
    explicit drift_monitor(const integrity_model& integrity)
        : model_(*integrity.drift), max_error_(integrity.get_max_drift_error()),
          step_margin_(compute_step_margin(model_, max_error_)), regressors_(make_regressors(integrity)),
          steps_(model_), trend_(model_, max_error_),
          scratch_(std::max(model_.rate_change.scratch_size(), model_.estimate_change.scratch_size())) {}

    [[nodiscard]] std::size_t get_channel() const { return model_.channel; }

    /// Forgets a confirmed drift too, which a new history within a lot does not.
    void reset() {
        steps_.reset();
        gains_.reset();
        regressors_.reset();
    }

    /// Excludes the blocks so far from the trend, unless it is replacing a faulty weight.
    void restart_trend() {
        if (run_.fault_age == 0) {
            trend_.restart();
        }
    }

    /// Takes each sample that enters the features.
    void advance(const grid_sample& sample) {
        if (sample.first) {
            run_ = {};
            trend_.reset();
        }
        run_.pending_count += regressors_.add_sample(sample.values, sample.first) ? 1 : 0;
    }

    /// Takes each of the sensor's estimates with its `features`. `is_disturbed` suspends both tests, while the other
    /// channels or the history are unreliable. Returns the duration in samples of a fault that has just ended, or 0.
    double add_estimate(std::span<const double> features, double estimate, bool is_disturbed) {
        if (is_disturbed || (run_.pending_count > 1 && !std::isnan(run_.estimate))) { // the warm-up is no interruption
            regressors_.interrupt();
        }
        if (run_.pending_count == 0) {
            return 0;
        }
        const bool had_fault = has_rate_step() && steps_.has_confirmed_step();
        add_block(features, estimate, is_disturbed);
        if (is_disturbed) {
            restart_trend();
        }
        const bool has_ended = had_fault && !steps_.has_confirmed_step();
        return has_ended ? static_cast<double>(run_.fault_age * model_.block_length) : 0;
    }

    /// Call it after add_estimate. `failure_duration` is in samples; it is 0 unless the weight has failed or is
    /// recovering.
    void track_fault(double failure_duration) {
        if (failure_duration > 0) {
            const std::size_t age = (static_cast<std::size_t>(failure_duration) / model_.block_length) + 1;
            steps_.discard_recent_steps(age + 2);
            regressors_.interrupt();
            if (run_.fault_age == 0) {
                run_.fault_age = age;
            }
        } else if (has_rate_step()) {
            run_.fault_age = steps_.get_age() + 1;
        } else {
            run_.fault_age = 0;
            if (std::exchange(run_.is_trend_invalid, false)) {
                trend_.restart();
            }
        }
        run_.is_trend_invalid = run_.is_trend_invalid || failure_duration > 0;
    }

    /// The error that the steps of the rate can cause in the estimate. While that is tolerable, only the steps that are
    /// clearly above the detection limit count.
    [[nodiscard]] double get_step_error() const {
        return may_have_rate_step() ? std::max(run_.step_error, run_.possible_error) : run_.certain_error;
    }
    /// True also if a step that is not significant would matter at this estimate.
    [[nodiscard]] bool may_have_rate_step() const { return has_rate_step() || run_.possible_error > max_error_; }
    /// A small step matters only where the crystal is thin.
    [[nodiscard]] bool has_rate_step() const { return run_.step_error > max_error_; }
    /// True if the drift is far above any false step, such as unusual growth causes.
    [[nodiscard]] bool has_large_step() const {
        return steps_.get_drift() > rate_step_detector::large_step_factor * model_.min_step(run_.estimate);
    }
    /// True if the estimate has changed significantly more or less than was predicted without the weight.
    [[nodiscard]] bool has_diverged() const { return trend_.get_divergence_age() > 0; }

    /// Starts from the estimate before the fault or the divergence. Empty without one, or if that is not on record.
    [[nodiscard]] std::optional<trend_estimate> predict_from_trend() const {
        const std::size_t age = std::max(run_.fault_age, trend_.get_divergence_age());
        return trend_.sum_residuals(model_, age).transform([this](const trend_comparison::residual_sum& sum) {
            return trend_estimate{run_.estimate - sum.value + (sum.bias / 2), std::hypot(sum.error, sum.bias / 2)};
        });
    }

private:
    /// More blocks than this without an estimate begin a new trend.
    static constexpr std::size_t max_pending_count = 4;

    /// A factor from 1 to 1.5 on the largest possible step. It is above 1 if a step at the detection limit causes under
    /// 1.8 times `max_error` at every estimate, since false steps then degrade few samples.
    [[nodiscard]] static double compute_step_margin(const drift_model& model, double max_error) {
        double limit_error = 0;
        for (const double estimate : model.sensitivity.knots) {
            limit_error = std::max(limit_error, model.min_step(estimate) * model.sensitivity(estimate));
        }
        return std::fmax(std::fmin(1.8 * max_error / limit_error, 1.5), 1);
    }

    /// Checks the regressions' numbers of inputs, before rate_step_detector indexes their coefficients.
    [[nodiscard]] static drift_regressors make_regressors(const integrity_model& integrity) {
        const drift_model& model = *integrity.drift;
        drift_regressors regressors(integrity, model.channel, model.block_length, model.feature_indices, model.offsets);
        require<invalid_state>(model.rate_change.inputs() == regressors.get_rate_row().size() &&
                                   model.estimate_change.inputs() == regressors.get_trend_row().size(),
                               "the drift regressions have ", model.rate_change.inputs(), " and ",
                               model.estimate_change.inputs(), " inputs; expected ", regressors.get_rate_row().size(),
                               " and ", regressors.get_trend_row().size());
        return regressors;
    }

    void add_block(std::span<const double> features, double estimate, bool is_disturbed) {
        const std::size_t block_count = std::exchange(run_.pending_count, 0);
        const std::optional<trend_estimate> trend = predict_from_trend();
        const double previous = std::exchange(run_.estimate, estimate);
        const double start = trend ? trend->value : std::isnan(previous) ? estimate : previous;
        regressors_.compute_rows(features, start);
        const auto is_finite = [](double value) { return std::isfinite(value); };
        const bool is_usable = !std::isnan(previous) && block_count <= max_pending_count &&
                               std::ranges::all_of(regressors_.get_rate_row(), is_finite) &&
                               std::ranges::all_of(regressors_.get_trend_row(), is_finite);
        if (is_usable && regressors_.has_full_history()) {
            const double predicted = model_.rate_change.predict(regressors_.get_rate_row(), scratch_);
            const double min_step = model_.min_step(start);
            const double residual = gains_.correct_residual(
                regressors_.get_rate_change() - predicted,
                regressors_.compute_exogenous_terms(model_.rate_change.coefficients()), min_step);
            steps_.add_residual(residual, min_step);
        } else {
            steps_.skip_block(is_disturbed ? model_.min_step(start) : 0);
        }
        if (static_cast<double>(steps_.get_age()) >
            2 * model_.trend_error.knots.back()) { // a continuous process has no new lot that would end it
            steps_.reset();
        }
        const double sensitivity = model_.sensitivity(estimate);
        run_.step_error = steps_.get_drift() * sensitivity;
        run_.possible_error = step_margin_ * steps_.get_max_possible_step() * sensitivity;
        const double excess = std::max(steps_.get_drift() - model_.min_step(estimate), 0.0);
        run_.certain_error = std::min(2 * excess * sensitivity, run_.step_error);

        if (is_usable && regressors_.has_offsets()) {
            const double change = model_.estimate_change.predict(regressors_.get_trend_row(), scratch_);
            trend_.add_residual(model_, estimate - previous - (static_cast<double>(block_count) * change),
                                model_.get_trend_scale(start, change), is_disturbed || run_.fault_age > 0);
        } else {
            trend_.restart();
        }
        run_.fault_age += run_.fault_age > 0 ? 1 : 0;
    }

    struct run_state {
        std::size_t pending_count = 0; ///< The blocks completed since the last estimate.
        double estimate = missing;     ///< At the end of the last block.
        double step_error = 0;
        double possible_error = 0;     ///< From rate_step_detector::get_max_possible_step.
        double certain_error = 0;      ///< 0 at the detection limit, and `step_error` from twice that.
        std::size_t fault_age = 0;     ///< Of the last estimate before a failure or a rate step; 0 without one.
        bool is_trend_invalid = false; ///< The trend's sums include a failure, and restart when it ends.
    };

    drift_model model_;
    double max_error_;
    double step_margin_;
    drift_regressors regressors_;
    rate_gain_tracker gains_;
    rate_step_detector steps_;
    trend_comparison trend_;
    std::vector<double> scratch_;
    run_state run_;
};

} // namespace boule::inline BOULE_ARCH::detail
