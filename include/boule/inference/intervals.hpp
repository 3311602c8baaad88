#ifndef BOULE_INFERENCE_INTERVALS_HPP
#define BOULE_INFERENCE_INTERVALS_HPP

#include <boule/inference/math.hpp>
#include <boule/inference/transforms.hpp>

// The arithmetic of boule::leverage_model, boule::error_shape and boule::output_limits, which document it. `Shape` and
// `Limits` are those types, or an exported model's types with the same field names.

namespace boule::inference {

enum class leverage_term_kind : uint8_t { constant, linear, product, bump, level };

/// A term of a leverage model, before its prior deviation. `standardize_input(j)` scales row[j].
template <class Real, class Row, class Standardize>
Real evaluate_leverage_term(leverage_term_kind kind, size_t input, size_t argument, const Row& row,
                            const Standardize& standardize_input) {
    const auto get_score = [&](size_t j) {
        return math::is_missing<Real>(row[j]) ? 0 : math::clamp<Real>(standardize_input(j), -1000000, 1000000);
    };
    switch (kind) {
    case leverage_term_kind::constant:
        break;
    case leverage_term_kind::linear:
        return get_score(input);
    case leverage_term_kind::product:
        return get_score(input) * get_score(argument);
    case leverage_term_kind::bump: {
        const Real offset = get_score(input) + static_cast<Real>(1.5) - static_cast<Real>(argument);
        return math::exp(-2 * offset * offset);
    }
    case leverage_term_kind::level:
        return row[input] == static_cast<Real>(argument) ? 1 : 0;
    }
    return 1;
}

/// Accumulates the variance of the stabilized prediction that a row's blanks and new levels hide.
template <class Real>
class hidden_variance {
public:
    explicit hidden_variance(Real all_blank_variance) : all_blank_(all_blank_variance), largest_(all_blank_variance) {}

    /// `variance` is what a blank in this input hides; `level_count` counts its levels that had training rows.
    void add_input(Real variance, bool is_blank, bool is_new_level, size_t level_count) {
        total_ += variance;
        largest_ = math::max(largest_, variance);
        if (is_blank) {
            blank_ += variance;
        } else if (is_new_level) {
            // A new level is one more draw from a distribution that only K levels have shown.
            const Real count = math::max<Real>(static_cast<Real>(level_count), 2);
            new_levels_ += variance * (count + 1) * (count + 3) / ((count - 1) * (count - 1));
        }
    }

    [[nodiscard]] Real get_total() const {
        // Correlated inputs hide more together than apart.
        const Real share = blank_ > 0 ? blank_ / total_ : 0;
        const Real joint = share > 0 ? math::max<Real>(all_blank_ - total_, 0) * share * share * share : 0;
        return math::min(blank_ + joint, static_cast<Real>(1.2) * largest_) + new_levels_;
    }

private:
    Real all_blank_;
    Real largest_;
    Real total_ = 0;
    Real blank_ = 0;
    Real new_levels_ = 0;
};

/// The scale of the stabilized error at a row with this leverage and hidden variance.
template <class Shape, class Real>
Real get_error_scale(const Shape& shape, Real prediction, Real leverage, Real hidden) {
    constexpr auto max_level = static_cast<Real>(2.5);
    const Real level = math::clamp(shape.stabilizer.apply(math::clamp(prediction, shape.output_low, shape.output_high)),
                                   -max_level, max_level);
    const Real complete = shape.base_scale * math::exp((shape.level_slope + (shape.level_curvature * level)) * level) *
                          math::sqrt(1 + (shape.leverage_weight * leverage));
    return hidden > 0 ? math::hypot(complete, math::sqrt(hidden) / shape.deviation) : complete;
}

/// The distance from a prediction to the bound that lies `stabilized_offset` from it, combined with `extra_width`,
/// which is in the output's unit.
template <class Shape, class Real>
Real get_bound_distance(const Shape& shape, Real prediction, Real stabilized_offset, Real extra_width) {
    const Real center = math::clamp(prediction, shape.output_low, shape.output_high);
    return math::hypot(shape.stabilizer.invert(shape.stabilizer.apply(center) + stabilized_offset) - center,
                       extra_width);
}

/// Clamps the `value`, `low` and `high` of `interval` to the hard limits, and its bounds to the soft ones.
template <class Limits, class Interval>
Interval clamp_interval(const Limits& limits, Interval interval) {
    interval.value = math::clamp(interval.value, limits.low, limits.high);
    interval.low = interval.value >= limits.soft_low ? math::max(interval.low, limits.soft_low) : interval.low;
    interval.high = interval.value <= limits.soft_high ? math::min(interval.high, limits.soft_high) : interval.high;
    interval.low = math::clamp(interval.low, limits.low, limits.high);
    interval.high = math::clamp(interval.high, limits.low, limits.high);
    return interval;
}

} // namespace boule::inference

#endif
