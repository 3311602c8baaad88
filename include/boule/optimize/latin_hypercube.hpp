#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/random.hpp>

#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An initial design: points of the unit cube, one in each of `count` equal slices of every axis.
struct latin_hypercube {
    [[nodiscard]] matrix operator()(std::size_t count, std::size_t axes, random_engine& random) const {
        matrix points(count, axes);
        for (std::size_t j = 0; j < axes; ++j) {
            const std::vector<std::size_t> slices = random.permutation(count);
            for (std::size_t i = 0; i < count; ++i) {
                points(i, j) = (static_cast<double>(slices[i]) + random.uniform()) / static_cast<double>(count);
            }
        }
        return points;
    }
};

} // namespace boule::inline BOULE_ARCH
