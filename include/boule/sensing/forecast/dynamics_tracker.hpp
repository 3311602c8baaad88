#pragma once

#include <boule/core/matrix.hpp>
#include <boule/sensing/estimate.hpp>
#include <boule/sensing/forecast/process_dynamics.hpp>
#include <boule/sensing/signal/resampler.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Keeps the state of a process_dynamics at every sample. The dynamics advance by steps of `stride` samples, so there
/// are `stride` interleaved states, of which each sample advances one. Only the constructor allocates.
class dynamics_tracker {
public:
    /// The estimates after a jump, or at the start, that set the output but not its rate, in steps.
    static constexpr std::size_t jump_step_count = 2;

    dynamics_tracker(process_dynamics dynamics, std::size_t channel_count)
        : dynamics_(std::move(dynamics)), states_(dynamics_.stride, {dynamics_.model.make_state()}),
          window_(dynamics_.stride, dynamics_.model.inputs.size() + 1), means_(window_.columns()),
          readings_(dynamics_.model.inputs.size()), sample_(channel_count) {}

    /// For a new lot.
    void reset() {
        ++lot_index_;
        sample_count_ = 0;
    }

    /// Takes each sample that enters the sensor's features.
    void advance(const grid_sample& sample) {
        std::ranges::copy(sample.values, sample_.begin());
        const bool is_first = sample.first || sample_count_ == 0;
        if (is_first) {
            std::ranges::for_each(states_, &filtered_state::restart);
            has_estimate_ = false;
        }
        phase_ = sample_count_++ % dynamics_.stride;
        for (std::size_t j = 0; j < readings_.size(); ++j) {
            const input_response& input = dynamics_.model.inputs[j];
            readings_[j] = input.scaling.apply(sample.values[input.channel]);
            write_window(j, readings_[j], is_first ? dynamics_.stride : 1);
        }
        dynamics_.filter.predict(dynamics_.model, states_[phase_], means_);
    }

    /// Takes the estimate at the latest sample.
    void observe(const sensor_estimate& estimate) {
        const std::size_t elapsed_count = sample_count_ - observed_count_;
        if (std::isnan(estimate.value) || sample_count_ == 0 || (has_estimate_ && elapsed_count == 0)) {
            return;
        }
        const bool is_trusted = estimate.status != estimate_status::degraded;
        // A fallback model may have replaced the sensor's own.
        const std::size_t source = !is_trusted && estimate.has_channel() ? estimate.channel + 1 : 0;
        if (!has_estimate_) {
            first_count_ = sample_count_;
            is_start_trusted_ = is_trusted;
        }
        const bool is_jump = !std::exchange(has_estimate_, true) || source != source_ ||
                             elapsed_count > std::max<std::size_t>(dynamics_.stride, 5);
        source_ = source;
        observed_count_ = sample_count_;
        jump_count_ = is_jump ? sample_count_ : jump_count_;
        estimate_ = dynamics_.output_scaling.apply(estimate.value);
        write_window(readings_.size(), estimate_,
                     is_jump ? dynamics_.stride : std::min(elapsed_count, dynamics_.stride));
        dynamics_.filter.correct(states_[phase_], means_.back(),
                                 {sample_count_ - jump_count_ < jump_step_count * dynamics_.stride, is_start_trusted_});
    }

    [[nodiscard]] const process_dynamics& get_dynamics() const { return dynamics_; }
    /// True if get_origin is valid: the history has an estimate.
    [[nodiscard]] bool has_origin() const { return sample_count_ > 0 && has_estimate_; }
    [[nodiscard]] forecast_origin get_origin() const { return {states_[phase_].process, estimate_, readings_}; }
    /// The latest sample's screened values, for all of the sensor's channels.
    [[nodiscard]] std::span<const double> get_sample() const { return sample_; }
    /// Of this lot.
    [[nodiscard]] std::size_t get_sample_count() const { return sample_count_; }
    /// Changes with each reset.
    [[nodiscard]] std::size_t get_lot_index() const { return lot_index_; }

    /// The steps since the history's first estimate.
    [[nodiscard]] double get_age() const {
        return static_cast<double>(sample_count_ - first_count_) / static_cast<double>(dynamics_.stride);
    }

    /// The error of the scaled rate per step that remains from a start in mid-run.
    [[nodiscard]] double get_start_error() const {
        return is_start_trusted_ ? 0 : dynamics_.model.rate_range.get_magnitude() * std::exp2(-get_age() / 4);
    }

private:
    /// Writes `value` for the latest `count` samples, and updates the column's mean.
    void write_window(std::size_t column, double value, std::size_t count) {
        const std::size_t stride = dynamics_.stride;
        for (std::size_t lag = 0; lag < count; ++lag) {
            double& cell = window_((phase_ + stride - lag) % stride, column);
            means_[column] += (value - std::exchange(cell, value)) / static_cast<double>(stride);
        }
        if (phase_ == 0 || count == stride) { // removes the running mean's rounding errors
            means_[column] = 0;
            for (std::size_t i = 0; i < stride; ++i) {
                means_[column] += window_(i, column) / static_cast<double>(stride);
            }
        }
    }

    process_dynamics dynamics_;
    std::vector<filtered_state> states_;
    matrix window_; ///< The last step's samples: the scaled inputs, then the scaled estimate.
    std::vector<double> means_;
    std::vector<double> readings_;
    std::vector<double> sample_;
    double estimate_ = 0;
    std::size_t lot_index_ = 0;
    std::size_t sample_count_ = 0;
    std::size_t phase_ = 0;
    std::size_t first_count_ = 0;    ///< sample_count_ at the first estimate.
    std::size_t observed_count_ = 0; ///< At the latest estimate.
    std::size_t jump_count_ = 0;     ///< At the latest jump of the estimate.
    std::size_t source_ = 0;         ///< 1 + the channel that degrades the estimate, or 0.
    bool has_estimate_ = false;
    bool is_start_trusted_ = true;
};

} // namespace boule::inline BOULE_ARCH::detail
