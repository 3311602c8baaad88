#pragma once

#include <boule/core/options.hpp>
#include <boule/core/simd.hpp>
#include <boule/core/state.hpp>
#include <boule/kernels/concepts.hpp>
#include <boule/numerics/vector_exp.hpp>

#include <cmath>
#include <span>
#include <string>

namespace boule::inline BOULE_ARCH {

/// The Matern kernel of smoothness nu = TwiceNu / 2. With r = sqrt(2 nu) |x - y| / length it is (1 + r) exp(-r) for
/// nu = 3/2 and (1 + r + r^2 / 3) exp(-r) for nu = 5/2 (Rasmussen and Williams, 2006, eq. 4.17).
template <int TwiceNu>
    requires(TwiceNu == 3 || TwiceNu == 5)
struct basic_matern {
    double length = 1;

    void fields(auto& field) { field("length", length, above(0)); }

    [[nodiscard]] double operator()(std::span<const double> x, std::span<const double> y) const {
        const double r = std::sqrt(rate() * squared_distance(x, y));
        return factor<double>(r) * std::exp(-r);
    }

    template <Scalar T>
    [[nodiscard]] simd::batch<T> of_squared_distance(simd::batch<T> squared) const {
        const simd::batch<T> r = radius(squared);
        return factor<T>(r) * simd::decay(r);
    }

    [[nodiscard]] kernel_slope<double> with_slope(simd::batch<double> squared) const {
        const simd::batch<double> r = radius(squared);
        const simd::batch<double> fall = simd::decay(r);
        return {factor<double>(r) * fall, TwiceNu == 3 ? fall * (-rate() / 2) : (r + 1.0) * fall * (-rate() / 6)};
    }

    [[nodiscard]] static std::string kind() { return concat("matern", TwiceNu, "2"); }
    [[nodiscard]] state save() const { return state().set("length", length); }

    [[nodiscard]] static basic_matern load(const state_reader& in) {
        const basic_matern kernel{in["length"].number()};
        in.check(std::isfinite(kernel.length) && kernel.length > 0, "length is ", kernel.length,
                 "; it must be above 0");
        return kernel;
    }

private:
    /// r^2 per unit of squared distance.
    [[nodiscard]] double rate() const { return TwiceNu / (length * length); }

    /// Bounded above, since decay() never quite reaches 0 and the polynomial grows without end.
    template <Scalar T>
    [[nodiscard]] simd::batch<T> radius(simd::batch<T> squared) const {
        return xsimd::sqrt(xsimd::min(squared * static_cast<T>(rate()), simd::batch<T>(T{1e5})));
    }

    template <Scalar T, class Value>
    [[nodiscard]] static Value factor(Value r) {
        if constexpr (TwiceNu == 3) {
            return r + T{1};
        } else {
            return (((r * (T{1} / 3)) + T{1}) * r) + T{1};
        }
    }
};

using matern32 = basic_matern<3>; ///< For functions with one derivative.
using matern52 = basic_matern<5>; ///< For functions with two.
using matern = matern52;

} // namespace boule::inline BOULE_ARCH
