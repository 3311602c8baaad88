#ifndef BOULE_INFERENCE_TRANSFORMS_HPP
#define BOULE_INFERENCE_TRANSFORMS_HPP

#include <boule/inference/math.hpp>

// Scalar functions that the library's models and exported models share.

namespace boule::inference {

/// (value - center) / spread. A spread of 0 maps every value to 0.
template <class Real>
Real standardize(Real value, Real center, Real spread) {
    return spread == 0 ? 0 * value : (value - center) / spread;
}

/// The arithmetic of boule::warp, which documents it.
template <class Real>
struct warp_function {
    Real range_center = 0;
    Real range_spread = 1;
    Real standard_center = 0;
    Real standard_spread = 1;
    Real bend = 0;
    Real rate = 1;   ///< |bend|, but above 0.
    Real growth = 1; ///< e^rate - 1.

    [[nodiscard]] Real apply(Real value) const {
        Real t = orient(standardize(value, range_center, range_spread));
        if (bend != 0) {
            const Real distance = math::abs(t);
            t = math::copysign(
                distance > 1 ? 1 + ((distance - 1) * get_flat_slope()) : math::log1p(growth * distance) / rate, t);
        }
        return standardize(orient(t), standard_center, standard_spread);
    }

    [[nodiscard]] Real invert(Real warped) const {
        Real w = orient(standard_center + (standard_spread * warped));
        if (bend != 0) {
            const Real distance = math::abs(w);
            w = math::copysign(
                distance > 1 ? 1 + ((distance - 1) / get_flat_slope()) : math::expm1(rate * distance) / growth, w);
        }
        return range_center + (range_spread * orient(w));
    }

    /// The mean value where the warped one is normal around `warped`, by three-point Gauss-Hermite quadrature.
    [[nodiscard]] Real invert_mean(Real warped, Real variance) const {
        const Real middle = invert(warped);
        if (bend == 0) {
            return middle;
        }
        const Real offset = static_cast<Real>(1.7320508075688772) * math::sqrt(variance);
        return middle + (((invert(warped - offset) - middle) + (invert(warped + offset) - middle)) / 6);
    }

    /// Measures `t`, a position in the unit range, from the steep end.
    [[nodiscard]] Real orient(Real t) const { return bend < 0 ? 1 - t : t; }
    [[nodiscard]] Real get_flat_slope() const { return growth / (1 + growth) / rate; }
};

/// Writes the normalised Legendre polynomials of orders 1 to `degree` at `position`. Beyond `linear_from`, each
/// continues along its tangent.
template <class Real>
void evaluate_legendre(Real position, Real linear_from, size_t degree, Real* values) {
    const Real t = math::clamp(position, -linear_from, linear_from);
    Real previous = 1;
    Real value = t;
    Real slope = 1;
    for (size_t order = 1; order <= degree; ++order) {
        const auto k = static_cast<Real>(order);
        values[order - 1] = math::sqrt((2 * k) + 1) * (value + (slope * (position - t)));
        slope = (t * slope) + ((k + 1) * value);
        const Real next = ((((2 * k) + 1) * t * value) - (k * previous)) / (k + 1);
        previous = value;
        value = next;
    }
}

/// The weighted sum of `count` values, each clamped to within `max_deviation` of their weighted median. The weights sum
/// to 1 unless `max_deviation` is infinite.
template <class Real>
Real get_trimmed_sum(const Real* values, const Real* weights, size_t count, Real max_deviation) {
    constexpr Real unbounded = math::infinity<Real>;
    Real median = unbounded; // the least value with half of the weight at or below it
    for (size_t m = 0; m < count && max_deviation < unbounded; ++m) {
        Real weight_below = 0;
        for (size_t other = 0; other < count; ++other) {
            weight_below += values[other] <= values[m] ? weights[other] : 0;
        }
        median = 2 * weight_below >= 1 ? math::min(median, values[m]) : median;
    }
    Real total = median < unbounded ? median : 0; // so that equal values give exactly that value
    for (size_t m = 0; m < count; ++m) {
        total += weights[m] *
                 (median < unbounded ? math::clamp(values[m] - median, -max_deviation, max_deviation) : values[m]);
    }
    return total;
}

/// The enumerators of boule::tree_link, in its order.
enum class link_function : uint8_t { identity, logit, log, signed_sqrt };

/// The prediction whose link is `margin`.
template <class Real>
Real invert_link(link_function link, Real margin) {
    switch (link) {
    case link_function::identity:
        break;
    case link_function::logit:
        return 1 / (1 + math::exp(-margin));
    case link_function::log:
        return math::exp(margin);
    case link_function::signed_sqrt:
        return margin * math::abs(margin);
    }
    return margin;
}

} // namespace boule::inference

#endif
