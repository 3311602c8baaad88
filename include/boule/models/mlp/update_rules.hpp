#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/core/simd.hpp>

#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// One step of gradient descent. The spans have one length, a whole number of vectors.
template <Scalar T>
struct descent_step {
    std::span<T> weights{};
    std::span<const T> gradient{};
    std::span<T> mean{};   ///< The rule's own memory, 0 at the start.
    std::span<T> square{}; ///< Likewise.
    double rate = 0;
    std::size_t number = 1; ///< Counted from 1.
};

/// Moves the weights against their gradient.
template <class U>
concept UpdateRule = std::copyable<U> && requires(const U& rule, descent_step<float> low, descent_step<double> high) {
    rule.update(low);
    rule.update(high);
};

namespace detail {

/// The gradient of a unit that has died decays through the subnormal numbers, where processors are a hundred times
/// slower. It is cut to 0 long before.
template <Scalar T>
[[nodiscard]] simd::batch<T> without_dust(simd::batch<T> values) {
    return xsimd::select(xsimd::abs(values) < static_cast<T>(1e-12), simd::batch<T>(T{0}), values);
}

/// Adam's update, of which RMSprop's is the case without momentum. The floor on the mean square is its epsilon^2.
template <Scalar T>
void normalized_update(descent_step<T> step, double momentum, double memory) {
    using batch = simd::batch<T>;
    const auto number = static_cast<double>(step.number);
    const batch rate(
        static_cast<T>(step.rate * std::sqrt(1 - std::pow(memory, number)) / (1 - std::pow(momentum, number))));
    const batch mean_share(static_cast<T>(1 - momentum));
    const batch square_share(static_cast<T>(1 - memory));
    for (std::size_t i = 0; i < step.weights.size(); i += simd::lanes<T>) {
        const batch gradient = without_dust(simd::load(&step.gradient[i]));
        batch mean = simd::load(&step.mean[i]);
        batch square = simd::load(&step.square[i]);
        mean = without_dust(xsimd::fma(gradient - mean, mean_share, mean));
        square = xsimd::fma(xsimd::fms(gradient, gradient, square), square_share, square);
        square = xsimd::max(square, batch(static_cast<T>(1e-16)));
        simd::store(&step.mean[i], mean);
        simd::store(&step.square[i], square);
        simd::store(&step.weights[i], xsimd::fnma(rate, mean / xsimd::sqrt(square), simd::load(&step.weights[i])));
    }
}

} // namespace detail

/// Kingma and Ba (2015): the running mean of the gradient over its running root mean square.
struct adam {
    double momentum = 0.9; ///< beta 1
    double memory = 0.999; ///< beta 2

    void fields(auto& field) {
        field("momentum", momentum, at_least(0).below(1));
        field("memory", memory, at_least(0).below(1));
    }

    template <Scalar T>
    void update(descent_step<T> step) const {
        detail::normalized_update(step, momentum, memory);
    }
};

/// The gradient over its running root mean square, which is corrected for its start at 0.
struct rmsprop {
    double memory = 0.9;

    void fields(auto& field) { field("memory", memory, at_least(0).below(1)); }

    template <Scalar T>
    void update(descent_step<T> step) const {
        detail::normalized_update(step, 0, memory);
    }
};

/// Stochastic gradient descent with momentum: v = momentum v + g; w = w - rate v.
struct sgd {
    double momentum = 0.9;

    void fields(auto& field) { field("momentum", momentum, at_least(0).below(1)); }

    template <Scalar T>
    void update(descent_step<T> step) const {
        const simd::batch<T> kept(static_cast<T>(momentum));
        const simd::batch<T> rate(static_cast<T>(step.rate));
        for (std::size_t i = 0; i < step.weights.size(); i += simd::lanes<T>) {
            const simd::batch<T> velocity =
                detail::without_dust(xsimd::fma(kept, simd::load(&step.mean[i]), simd::load(&step.gradient[i])));
            simd::store(&step.mean[i], velocity);
            simd::store(&step.weights[i], xsimd::fnma(rate, velocity, simd::load(&step.weights[i])));
        }
    }
};

enum class optimizer_name : std::uint8_t { adam, rmsprop, sgd };

[[nodiscard]] constexpr std::array<std::string_view, 3> names_of(optimizer_name /*tag*/) {
    return {"adam", "rmsprop", "sgd"};
}

/// One of the three rules, chosen at run time: this is what lets a tuner choose.
struct named_optimizer {
    optimizer_name optimizer = optimizer_name::adam;

    void fields(auto& field) { field("optimizer", optimizer); }

    template <Scalar T>
    void update(descent_step<T> step) const {
        switch (optimizer) {
        case optimizer_name::adam:
            return adam{}.update(step);
        case optimizer_name::rmsprop:
            return rmsprop{}.update(step);
        case optimizer_name::sgd:
            return sgd{}.update(step);
        }
    }
};

} // namespace boule::inline BOULE_ARCH
