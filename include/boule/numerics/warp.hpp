#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/inference/transforms.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A rising map of the whole real line that straightens a skewed variable and standardises it.
///
/// With t = (x - min) / (max - min) it is log(1 + (e^b - 1) t) / b, where the bend b is the log of the ratio of the
/// slopes at the two ends. b = 0 is linear, b = log(max / min) is the logarithm, and b < 0 suits a tail to the left.
/// Unlike Box-Cox it is blind to the variable's unit and zero. Past the flat end it runs straight, and past the steep
/// end it is mirrored, so neither it nor its inverse runs away where the data ended.
class warp {
public:
    static constexpr double max_bend = 6;

    warp() = default;

    /// Spans the values that are not missing, and gives them mean 0 and variance 1.
    [[nodiscard]] static warp of(vector_view values, double bend, vector_view weights = {}) {
        double low = infinity;
        double high = -infinity;
        for (std::size_t i = 0; i < values.size(); ++i) {
            low = std::min(low, values[i]);
            high = std::max(high, values[i]);
        }
        const scale plain = scale::of(values, weights);
        warp result;
        result.range_ = plain.constant() ? plain : scale{low, high - low};
        return result.with_bend(bend).standardised(values, weights);
    }

    /// The warp that leaves the values without skew, as far as max_bend allows.
    [[nodiscard]] static warp symmetrising(vector_view values, vector_view weights = {}) {
        warp result = of(values, 0, weights);
        for (int bisection = 1; bisection <= 9 && !result.constant(); ++bisection) {
            const double step = std::ldexp(max_bend, -bisection);
            double skew = 0;
            for (std::size_t i = 0; i < values.size(); ++i) {
                const double z = result.apply(values[i]);
                skew += std::isnan(z) ? 0 : (weights.empty() ? 1 : weights[i]) * z * z * z;
            }
            if (std::abs(skew) < 1e-4) {
                break;
            }
            result = result.with_bend(result.bend_ + std::copysign(step, skew)).standardised(values, weights);
        }
        return result;
    }

    /// Keeps the range and the final shift and stretch.
    [[nodiscard]] warp with_bend(double bend) const {
        warp result = *this;
        result.bend_ = std::clamp(bend, -max_bend, max_bend);
        result.growth_ = std::expm1(result.rate());
        return result;
    }

    [[nodiscard]] double bend() const { return bend_; }
    [[nodiscard]] bool constant() const { return range_.constant(); }

    /// The fields in the form that exported models hold.
    [[nodiscard]] inference::warp_function<double> get_function() const {
        return {range_.centre, range_.spread, standard_.centre, standard_.spread, bend_, rate(), growth_};
    }

    [[nodiscard]] double apply(double value) const { return get_function().apply(value); }
    [[nodiscard]] double invert(double warped) const { return get_function().invert(warped); }

    /// The mean value where the warped one is normal around `warped`.
    [[nodiscard]] double invert_mean(double warped, double variance) const {
        return get_function().invert_mean(warped, variance);
    }

    /// d apply / d value, at any value.
    [[nodiscard]] double get_slope(double value) const {
        const double far = std::min(std::abs(from_steep_end(range_.apply(value))), 1.0);
        return constant() ? 0 : growth_ / rate() / (1 + (growth_ * far)) / range_.spread / standard_.spread;
    }

    /// d apply / d bend, at a value within the range. `warped` is apply(value).
    [[nodiscard]] double by_bend(double value, double warped) const {
        const double t = from_steep_end(range_.apply(value));
        const double w = from_steep_end(standard_.invert(warped));
        return constant() ? 0 : (rate() > least_rate ? (pull(t) - w) / rate() : t * (1 - t) / 2) / standard_.spread;
    }

    struct steepness {
        double log_slope = 0; ///< log(d apply / d value), less a constant.
        double by_bend = 0;   ///< Its derivative.
    };

    /// At a value within the range.
    [[nodiscard]] steepness steepness_at(double value) const {
        const double t = from_steep_end(range_.apply(value));
        const double by_rate = rate() > least_rate ? 1 + (1 / growth_) - (1 / rate()) - pull(t) : 0.5 - t;
        return {std::log(growth_ / rate() / (1 + (growth_ * t))), bend_ < 0 ? -by_rate : by_rate};
    }

    [[nodiscard]] state save() const {
        return state().set("range", range_.save()).set("bend", bend_).set("standard", standard_.save());
    }

    [[nodiscard]] static warp load(const state_reader& in) {
        warp result;
        result.range_ = scale::load(in["range"]);
        result.standard_ = scale::load(in["standard"]);
        in.check(std::abs(in["bend"].number()) <= max_bend, "the bend must lie within ", max_bend, " of 0");
        return result.with_bend(in["bend"].number());
    }

private:
    static constexpr double least_rate = 1e-7;

    [[nodiscard]] double rate() const { return std::max(std::abs(bend_), least_rate); }
    /// d log(1 + (e^b - 1) t) / d b.
    [[nodiscard]] double pull(double t) const { return t * (1 + growth_) / (1 + (growth_ * t)); }
    [[nodiscard]] double from_steep_end(double t) const { return get_function().orient(t); }

    [[nodiscard]] warp standardised(vector_view values, vector_view weights) const {
        warp result = *this;
        result.standard_ = {};
        std::vector<double> warped = values.to_vector();
        for (double& value : warped) {
            value = result.apply(value);
        }
        result.standard_ = scale::of(warped, weights);
        return result;
    }

    scale range_;
    scale standard_;
    double bend_ = 0;
    double growth_ = least_rate; ///< e^|b| - 1.
};

} // namespace boule::inline BOULE_ARCH
