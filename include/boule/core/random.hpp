#pragma once

#include <boule/core/config.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// SplitMix64 (Steele, Lea and Flood, 2014) with its own distributions, as the standard library's differ by vendor.
class random_engine {
public:
    explicit random_engine(std::uint64_t seed = 0) : counter_(seed) {}

    std::uint64_t bits() {
        std::uint64_t z = counter_ += 0x9e3779b97f4a7c15U;
        z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
        z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
        return z ^ (z >> 31U);
    }

    /// In [0, 1).
    double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
    double uniform(double low, double high) { return low + ((high - low) * uniform()); }

    /// In [0, count), for count > 0.
    std::size_t below(std::size_t count) { return static_cast<std::size_t>(uniform() * static_cast<double>(count)); }

    /// Standard normal, by the Box-Muller transform.
    double normal() {
        const double radius = std::sqrt(-2 * std::log(1 - uniform()));
        return radius * std::cos(2 * std::numbers::pi * uniform());
    }

    template <class Range>
    void shuffle(Range& values) {
        for (std::size_t left = values.size(); left > 1; --left) {
            std::swap(values[left - 1], values[below(left)]);
        }
    }

    [[nodiscard]] std::vector<std::size_t> permutation(std::size_t count) {
        std::vector<std::size_t> order(count);
        std::iota(order.begin(), order.end(), std::size_t{0});
        shuffle(order);
        return order;
    }

private:
    std::uint64_t counter_;
};

/// The seed of an independent stream, one for each fold, trial or case.
[[nodiscard]] inline std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t stream) {
    return random_engine(random_engine(seed).bits() + stream).bits();
}

} // namespace boule::inline BOULE_ARCH
