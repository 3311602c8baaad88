#ifndef BOULE_INFERENCE_MATH_HPP
#define BOULE_INFERENCE_MATH_HPP

// The headers of inference/ are freestanding C++17 for GCC and Clang: no heap, exceptions or C++ standard library. The
// library's models call them, and the exporter copies them. Include guards let a program hold both copies.

#include <stddef.h>
#include <stdint.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "boule uses NaN for missing values: compile without -ffast-math and -ffinite-math-only"
#endif

/// The functions of libm for float and double, as <cmath> is not freestanding.
namespace boule::inference::math {

template <class Real>
inline constexpr Real infinity = static_cast<Real>(__builtin_inf());
template <class Real>
inline constexpr Real missing = static_cast<Real>(__builtin_nan(""));

inline double abs(double x) { return __builtin_fabs(x); }
inline float abs(float x) { return __builtin_fabsf(x); }
inline double sqrt(double x) { return __builtin_sqrt(x); }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline double exp(double x) { return __builtin_exp(x); }
inline float exp(float x) { return __builtin_expf(x); }
inline double expm1(double x) { return __builtin_expm1(x); }
inline float expm1(float x) { return __builtin_expm1f(x); }
inline double log1p(double x) { return __builtin_log1p(x); }
inline float log1p(float x) { return __builtin_log1pf(x); }
inline double hypot(double x, double y) { return __builtin_hypot(x, y); }
inline float hypot(float x, float y) { return __builtin_hypotf(x, y); }
inline double copysign(double x, double y) { return __builtin_copysign(x, y); }
inline float copysign(float x, float y) { return __builtin_copysignf(x, y); }

template <class Real>
bool is_missing(Real x) {
    return __builtin_isnan(x) != 0;
}

/// As std::min, std::max and std::clamp: a missing `x` stays missing.
template <class Real>
constexpr Real min(Real x, Real bound) {
    return bound < x ? bound : x;
}
template <class Real>
constexpr Real max(Real x, Real bound) {
    return x < bound ? bound : x;
}
template <class Real>
constexpr Real clamp(Real x, Real low, Real high) {
    return min(max(x, low), high);
}

} // namespace boule::inference::math

#endif
