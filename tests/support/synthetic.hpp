#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace boule::test {

/// Uniform inputs in [0, 1), and `function(row)` plus normal noise as the output.
template <class Function>
dataset sampled(std::size_t rows, std::size_t columns, double noise, std::uint64_t seed, const Function& function) {
    random_engine random(seed);
    dataset data{.inputs = matrix(rows, columns)};
    for (std::size_t i = 0; i < rows; ++i) {
        for (double& value : data.inputs.row(i)) {
            value = random.uniform();
        }
        data.outputs.push_back(function(data.inputs.row(i)) + (noise * random.normal()));
    }
    return data;
}

/// Friedman's first function (1991): five inputs matter, and any others do not.
inline dataset friedman(std::size_t rows, std::size_t columns = 5, double noise = 1, std::uint64_t seed = 1) {
    return sampled(rows, columns, noise, seed, [](auto x) {
        return (10 * std::sin(std::numbers::pi * x[0] * x[1])) + (20 * std::pow(x[2] - 0.5, 2)) + (10 * x[3]) +
               (5 * x[4]);
    });
}

/// A gentle function of three inputs that 20 rows are enough to learn.
inline dataset make_smooth_dataset(std::size_t rows, std::uint64_t seed = 1) {
    return sampled(rows, 3, 0.05, seed, [](auto x) { return (3 * x[0]) + (x[1] * x[1]) - (0.5 * x[2]); });
}

} // namespace boule::test
