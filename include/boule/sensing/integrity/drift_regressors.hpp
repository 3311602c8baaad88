#pragma once

#include <boule/sensing/integrity/drift_model.hpp>
#include <boule/sensing/integrity/integrity_model.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Averages the weight and the pull over blocks of samples, and computes the inputs of a drift_model's regressions.
/// With z the scaled estimate, p the scaled pull and x the features without the weight, these are:
///
///     rate_change       the rate's earlier changes; the pull's changes times z²; the change of x times z and z²; z, z²
///     estimate_change   x, x p, p, all centred, and x without the lot's level offsets
///
/// The weight's rate is about the pull times z², and the diameter's change is the pull times the cone's slope. z is no
/// input of estimate_change: it would carry the weight's fault in, and make a long sum of changes unstable. Only the
/// constructor allocates.
class drift_regressors {
public:
    /// `channel`, `block_length`, `feature_indices` and `offsets` are as in drift_model.
    drift_regressors(const integrity_model& integrity, std::size_t channel, std::size_t block_length,
                     std::vector<std::size_t> feature_indices, std::vector<level_offset> offsets)
        : block_length_(block_length), output_range_(integrity.output_range),
          feature_indices_(std::move(feature_indices)), previous_features_(feature_indices_.size()),
          series_{{.channel = channel, .is_increment = true}}, offsets_(std::move(offsets)),
          start_means_(offsets_.size()) {
        const signal_profile& signals = integrity.signals;
        if (const std::optional<std::size_t> position = signals.find_position_channel()) {
            series_.push_back({.channel = *position});
        }
        // The position tells whether a log begins at the start of a lot. Without that, the levels themselves do.
        if (series_.size() > 1 && std::isfinite(signals.channels[series_[1].channel].start_range.get_width())) {
            start_ranges_.emplace_back(series_[1].channel, signals.channels[series_[1].channel].start_range);
        } else {
            for (const level_offset& offset : offsets_) {
                start_ranges_.emplace_back(offset.channel, signals.channels[offset.channel].start_range);
            }
        }
        if (signals.speed) {
            series_.push_back({.channel = signals.speed->speed_channel, .is_rate = true});
            mean_pull_ = signals.speed->mean_speed;
        } else if (series_.size() > 1) {
            mean_pull_ = signals.channels[series_[1].channel].range.get_width() * static_cast<double>(block_length) /
                         signals.lot_length;
        }
        for (const std::size_t index : feature_indices_) {
            const value_range& range = integrity.features[index].range;
            feature_centres_.push_back((range.low + range.high) / 2);
        }
        rate_row_.resize((series_.size() * drift_model::lag_count) + (2 * feature_indices_.size()) + 2);
        trend_row_.resize((2 * feature_indices_.size()) + 1);
    }

    /// For a new lot.
    void reset() { start_count_ = 0; }

    /// Returns true if `values` completes a block. `is_first` begins a new history, which keeps the lot's offsets.
    bool add_sample(std::span<const double> values, bool is_first) {
        update_offsets(values);
        if (is_first) {
            sample_count_ = 0;
            interrupt();
        }
        const bool is_complete = ++sample_count_ % block_length_ == 0;
        for (block_series& series : series_) {
            series.level = values[series.channel] + (series.is_increment && !is_first ? series.level : 0);
            series.sum = series.level + (is_first ? 0 : series.sum);
            if (is_complete) {
                series.close_block(static_cast<double>(block_length_));
            }
        }
        block_count_ += is_complete ? 1 : 0;
        return is_complete;
    }

    /// Marks the blocks so far as unusable for the rate's regression.
    void interrupt() { block_count_ = 0; }
    /// True if no change in the rate row involves a block from before the last interruption.
    [[nodiscard]] bool has_full_history() const { return block_count_ > drift_model::lag_count + 3; }

    /// False if the lot's log began in mid-run, so that its offsets are unknown and the trend row is unusable.
    [[nodiscard]] bool has_offsets() const { return offsets_.empty() || is_start_logged_; }

    /// Call it once for each block, with the `features` at its end and the `estimate` at its start.
    void compute_rows(std::span<const double> features, double estimate) {
        const double z = std::clamp(estimate, output_range_.low, output_range_.high) / output_range_.get_magnitude();
        const double centred_pull = std::fmin(std::abs(series_.back().rate / mean_pull_), 2) - 1;
        auto rate_input = std::copy(series_[0].changes.begin() + 1, series_[0].changes.end(), rate_row_.begin());
        for (const block_series& pull : std::span(series_).subspan(1)) {
            rate_input = std::transform(pull.changes.begin(), pull.changes.end() - 1, rate_input,
                                        [z](double change) { return change * z * z; });
        }
        auto trend_input = trend_row_.begin();
        for (std::size_t k = 0; k < feature_indices_.size(); ++k) {
            const double feature = features[feature_indices_[k]];
            const double change = feature - std::exchange(previous_features_[k], feature);
            *rate_input++ = change * z;
            *rate_input++ = change * z * z;
            double deviation = feature - feature_centres_[k];
            for (std::size_t i = 0; i < offsets_.size(); ++i) {
                deviation -= offsets_[i].gains[k] * (start_means_[i] - offsets_[i].start_level);
            }
            *trend_input++ = deviation;
            *trend_input++ = deviation * centred_pull;
        }
        std::ranges::copy(std::array{z, z * z}, rate_input);
        *trend_input = centred_pull;
    }

    [[nodiscard]] std::span<const double> get_rate_row() const { return rate_row_; }
    [[nodiscard]] std::span<const double> get_trend_row() const { return trend_row_; }
    /// The change of the weight's rate at the last block.
    [[nodiscard]] double get_rate_change() const { return series_[0].changes[0]; }

    /// The rate row's contributions to a prediction with `coefficients`: that of the pull, and that of the features.
    [[nodiscard]] std::array<double, 2> compute_exogenous_terms(std::span<const double> coefficients) const {
        const auto sum_products = [&](std::size_t first, std::size_t count) {
            const std::span<const double> inputs = get_rate_row().subspan(first, count);
            return std::inner_product(inputs.begin(), inputs.end(), coefficients.subspan(first).begin(), 0.0);
        };
        return {sum_products(drift_model::lag_count, (series_.size() - 1) * drift_model::lag_count),
                sum_products(series_.size() * drift_model::lag_count, 2 * feature_indices_.size())};
    }

private:
    /// Averages the levels over the lot's first 4 blocks.
    void update_offsets(std::span<const double> values) {
        if (start_count_ == 0) {
            is_start_logged_ = std::ranges::all_of(
                start_ranges_, [&](const auto& start) { return start.second.get_excess(values[start.first]) == 0; });
        }
        if (start_count_ < 4 * block_length_) {
            const double share = 1 / static_cast<double>(++start_count_);
            for (std::size_t i = 0; i < offsets_.size(); ++i) {
                start_means_[i] = std::lerp(start_means_[i], values[offsets_[i].channel], share);
            }
        }
    }

    /// A rate is the difference of two block means, which averages the noise of all their readings.
    struct block_series {
        std::size_t channel = 0;
        bool is_increment = false; ///< The readings are summed to a level.
        bool is_rate = false;      ///< The readings are a rate already.
        double level = 0;
        double sum = 0;
        double mean = 0;
        double rate = 0;
        std::array<double, drift_model::lag_count + 1> changes{}; ///< Of the rate, the latest first.

        void close_block(double block_length) {
            const double previous_mean = std::exchange(mean, std::exchange(sum, 0) / block_length);
            const double previous_rate = std::exchange(rate, is_rate ? mean : mean - previous_mean);
            std::shift_right(changes.begin(), changes.end(), 1);
            changes[0] = rate - previous_rate;
        }
    };

    std::size_t block_length_;
    value_range output_range_;
    double mean_pull_ = 1; ///< In the unit of the last series' rate.
    std::vector<std::size_t> feature_indices_;
    std::vector<double> previous_features_;
    std::vector<block_series> series_; ///< The weight's, then those of the pull.
    std::vector<level_offset> offsets_;
    std::vector<double> start_means_;                               ///< One for each of `offsets_`.
    std::vector<std::pair<std::size_t, value_range>> start_ranges_; ///< A channel, and its first reading's range.
    std::size_t start_count_ = 0;                                   ///< The samples in `start_means_`.
    bool is_start_logged_ = false;
    std::vector<double> feature_centres_;
    std::vector<double> rate_row_;
    std::vector<double> trend_row_;
    std::size_t sample_count_ = 0;
    std::size_t block_count_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
