#pragma once

#include <boule/sensing/integrity/integrity_model.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Tracks the difference between the sensor's estimate and that of each fallback model. The differences change slowly,
/// so a step evaluates a quarter of the models. Only the constructor allocates. Every `model` argument is the
/// constructor's, and `index` is one of `model.fallbacks`.
class fallback_monitor {
public:
    explicit fallback_monitor(const integrity_model& model) : comparisons_(model.fallbacks.size()) {
        for (const fallback_model& fallback : model.fallbacks) {
            scratch_.resize(std::max(scratch_.size(), fallback.model.scratch_size()));
        }
    }

    void reset() {
        std::ranges::fill(comparisons_, comparison{});
        step_count_ = 0;
    }

    /// `value` is the sensor's estimate from `features`.
    void update(const integrity_model& model, std::span<const double> features, double value) {
        value_ = value;
        for (std::size_t index = 0; index < comparisons_.size(); ++index) {
            comparisons_[index].estimate = missing;
            if (step_count_ == 0 || (step_count_ + index) % 4 == 0) {
                comparisons_[index].difference = value - evaluate_model(model, index, features);
            }
        }
        ++step_count_;
    }

    /// A fallback can err by one offset for a whole lot, as when the length starts elsewhere. Call this while no
    /// channel is suspect: the first 32nd of a lot gives the offset, up to twice the half-width of the fallback's 90 %
    /// interval.
    void update_offsets(const integrity_model& model, double value) {
        for (std::size_t index = 0; index < comparisons_.size(); ++index) {
            if (auto& [difference, offset, count, estimate] = comparisons_[index];
                count < model.signals.get_time_constant(32)) {
                const double max_offset = 2 * model.fallbacks[index].errors.get_half_width(value, 0.9);
                offset += (std::clamp(difference, -max_offset, max_offset) - offset) / ++count;
            }
        }
    }

    /// The fallback's estimate, corrected by this lot's offset.
    [[nodiscard]] double predict(const integrity_model& model, std::size_t index, std::span<const double> features) {
        return evaluate_model(model, index, features) + get_offset(index);
    }

    /// As predict, from the last difference, which is up to 3 steps old. It evaluates no model.
    [[nodiscard]] double predict_from_difference(std::size_t index) const {
        return value_ - comparisons_[index].difference + get_offset(index);
    }

    [[nodiscard]] double get_offset(std::size_t index) const { return comparisons_[index].offset; }
    /// The magnitude of the difference, without the correction by the offset.
    [[nodiscard]] double get_raw_difference(std::size_t index) const {
        return std::abs(comparisons_[index].difference);
    }
    /// The magnitude of the difference, with or without the offset, whichever is less.
    [[nodiscard]] double get_difference(std::size_t index) const {
        const comparison& compared = comparisons_[index];
        return std::min(std::abs(compared.difference), std::abs(compared.difference - compared.offset));
    }

    /// The RMS difference from the fallbacks that are about as accurate as the sensor at `value`. It grows on a lot
    /// that is unlike the training lots, as the sensor's error does. 0 for a sensor without such fallbacks.
    [[nodiscard]] double measure_spread(const integrity_model& model, double value) const {
        const double max_error_scale = 3 * model.errors.error_scale(value);
        double sum = 0;
        double count = 0;
        for (std::size_t index = 0; index < comparisons_.size(); ++index) {
            if (model.fallbacks[index].errors.error_scale(value) < max_error_scale) {
                sum += std::pow(comparisons_[index].difference, 2);
                ++count;
            }
        }
        return std::sqrt(sum / std::max(count, 1.0));
    }

private:
    struct comparison {
        double difference = 0; ///< The sensor's estimate less the fallback's.
        double offset = 0;
        double count = 0;          ///< Of the differences whose mean is `offset`.
        double estimate = missing; ///< The fallback's at this step; missing until it has been evaluated.
    };

    double evaluate_model(const integrity_model& model, std::size_t index, std::span<const double> features) {
        double& estimate = comparisons_[index].estimate;
        if (std::isnan(estimate)) {
            estimate = model.fallbacks[index].model.predict(features, scratch_);
        }
        return estimate;
    }

    std::vector<comparison> comparisons_;
    std::vector<double> scratch_;
    std::size_t step_count_ = 0;
    double value_ = missing; ///< The sensor's estimate at this step.
};

} // namespace boule::inline BOULE_ARCH::detail
