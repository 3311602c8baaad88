#pragma once

#include <boule/core/options.hpp>
#include <boule/core/simd.hpp>
#include <boule/core/state.hpp>
#include <boule/kernels/concepts.hpp>

#include <cmath>
#include <span>
#include <string>

namespace boule::inline BOULE_ARCH {

/// (x . y + offset)^degree.
struct polynomial {
    int degree = 3;
    double offset = 1; ///< At least 0, or the kernel is not positive semi-definite.

    void fields(auto& field) {
        field("degree", degree, at_least(1).at_most(max_degree));
        field("offset", offset, at_least(0));
    }

    [[nodiscard]] double operator()(std::span<const double> x, std::span<const double> y) const {
        return std::pow(dot_product(x, y) + offset, degree);
    }

    template <Scalar T>
    [[nodiscard]] simd::batch<T> of_dot_product(simd::batch<T> product) const {
        const simd::batch<T> base = product + static_cast<T>(offset);
        simd::batch<T> power = base;
        for (int i = 1; i < degree; ++i) {
            power *= base;
        }
        return power;
    }

    [[nodiscard]] static std::string kind() { return "polynomial"; }
    [[nodiscard]] state save() const { return state().set("degree", degree).set("offset", offset); }

    [[nodiscard]] static polynomial load(const state_reader& in) {
        const polynomial kernel{static_cast<int>(in["degree"].count(max_degree)), in["offset"].number()};
        in.check(kernel.degree >= 1 && std::isfinite(kernel.offset) && kernel.offset >= 0,
                 "degree must be at least 1 and offset at least 0");
        return kernel;
    }

    static constexpr int max_degree = 16;
};

} // namespace boule::inline BOULE_ARCH
