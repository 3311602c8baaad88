#pragma once

#include <boule/core/state.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/integrity/error_profile.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A level, such as a temperature, whose instrument may have another zero in each lot. A tail starts in steady growth
/// whatever the instrument reads, so the lot's first readings measure that offset.
struct level_offset {
    std::size_t channel = 0;
    double start_level = 0;      ///< The first readings of a lot whose offset is 0.
    std::vector<double> gains{}; ///< The change per unit of offset, for each of drift_model::feature_indices.
};

/// Two regressions that check the weight, on blocks of about 30 s. One predicts the weight's rate from its own past and
/// from the other channels, and shows an abrupt fault. The other predicts the estimate's change without the weight, and
/// shows a gradual one. drift_regressors computes their inputs. Rates are in the weight's unit per block.
struct drift_model {
    /// The earlier blocks on which the rate is regressed.
    static constexpr std::size_t lag_count = 24;

    std::size_t channel = 0;                    ///< The weight's index.
    std::size_t block_length = 1;               ///< In samples.
    std::vector<std::size_t> feature_indices{}; ///< Of features that do not depend on the weight.
    ridge_model rate_change;                    ///< Its first lag_count inputs are the earlier changes of the rate.
    ridge_model estimate_change;
    piecewise_linear min_step{};    ///< The smallest significant step of the rate, by the estimate.
    piecewise_linear sensitivity{}; ///< The estimate's error for a unit error of the rate, by the estimate.
    piecewise_linear trend_error{}; ///< The RMS held-out error of a sum of estimate_change, by its number of blocks.
    piecewise_linear trend_scale{}; ///< A factor on trend_error, by the estimate. A sum takes its mean over the blocks.
    piecewise_linear steep_change{}; ///< The 80th percentile of |estimate_change| in training, by the estimate.
    double trend_limit_factor = 0;   ///< A sum is significant beyond this multiple of its RMS error.
    value_range start_range = unbounded_range; ///< Of the first estimate in each training lot.
    std::vector<level_offset> offsets{};       ///< They are removed from the inputs of estimate_change.

    /// The factor on trend_error for a block that starts at `estimate` and has the predicted `change`. The cone's slope
    /// is nonlinear in the inputs, and a few lots have few steep cones, so their error understates that of a steep one.
    /// The factor rises with the cube of `change` from steep_change to twice that.
    [[nodiscard]] double get_trend_scale(double estimate, double change) const {
        const double ratio = std::fmin(std::fmax(std::abs(change) / steep_change(estimate), 1), 2);
        return trend_scale(estimate) * ratio * ratio * ratio;
    }

    [[nodiscard]] state save() const {
        state out = state().set("channel", channel).set("block_length", block_length);
        out.set("feature_indices", feature_indices).set("rate_change", rate_change.save());
        out.set("estimate_change", estimate_change.save()).set("min_step", min_step.save());
        out.set("sensitivity", sensitivity.save()).set("trend_error", trend_error.save());
        out.set("trend_scale", trend_scale.save()).set("trend_limit_factor", trend_limit_factor);
        out.set("steep_change", steep_change.save());
        std::vector<state> saved_offsets;
        for (const level_offset& offset : offsets) {
            saved_offsets.push_back(state()
                                        .set("channel", offset.channel)
                                        .set("start_level", offset.start_level)
                                        .set("gains", offset.gains));
        }
        return out.set("start_range", start_range.save()).set("offsets", saved_offsets);
    }

    [[nodiscard]] static drift_model load(const state_reader& in) {
        drift_model model{.channel = in["channel"].count(),
                          .block_length = in["block_length"].count(longest_lag),
                          .feature_indices = in["feature_indices"].counts(longest_lag),
                          .rate_change = ridge_model::load(in["rate_change"]),
                          .estimate_change = ridge_model::load(in["estimate_change"]),
                          .min_step = piecewise_linear::load(in["min_step"]),
                          .sensitivity = piecewise_linear::load(in["sensitivity"]),
                          .trend_error = piecewise_linear::load(in["trend_error"]),
                          .trend_scale = piecewise_linear::load(in["trend_scale"]),
                          .steep_change = piecewise_linear::load(in["steep_change"]),
                          .trend_limit_factor = in["trend_limit_factor"].number(),
                          .start_range = value_range::load(in["start_range"])};
        for (const state_reader& item : in["offsets"].items()) {
            model.offsets.push_back({item["channel"].count(), item["start_level"].number(),
                                     item["gains"].numbers(model.feature_indices.size())});
        }
        in.check(model.block_length > 0, "block_length is 0; it must be at least 1");
        const std::vector<double>& horizons = model.trend_error.knots;
        in.check(!horizons.empty() && horizons.front() >= 0 && horizons.back() >= 1 && horizons.back() <= longest_lag,
                 "trend_error must have knots from 0 to ", longest_lag, " blocks, the last at 1 or more");
        return model;
    }
};

} // namespace boule::inline BOULE_ARCH::detail
