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

/// The Gaussian kernel exp(-gamma |x - y|^2). A length scale l is gamma = 1 / (2 l^2).
struct rbf {
    double gamma = 1;

    void fields(auto& field) { field("gamma", gamma, above(0)); }

    [[nodiscard]] double operator()(std::span<const double> x, std::span<const double> y) const {
        return std::exp(-gamma * squared_distance(x, y));
    }

    template <Scalar T>
    [[nodiscard]] simd::batch<T> of_squared_distance(simd::batch<T> squared) const {
        return simd::decay(squared * static_cast<T>(gamma));
    }

    [[nodiscard]] kernel_slope<double> with_slope(simd::batch<double> squared) const {
        const simd::batch<double> value = of_squared_distance(squared);
        return {value, value * -gamma};
    }

    [[nodiscard]] static std::string kind() { return "rbf"; }
    [[nodiscard]] state save() const { return state().set("gamma", gamma); }

    [[nodiscard]] static rbf load(const state_reader& in) {
        const rbf kernel{in["gamma"].number()};
        in.check(std::isfinite(kernel.gamma) && kernel.gamma > 0, "gamma is ", kernel.gamma, "; it must be above 0");
        return kernel;
    }
};

} // namespace boule::inline BOULE_ARCH
