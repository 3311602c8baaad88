#pragma once

// Include this before any other Eigen header.
#include <boule/core/matrix.hpp>

// Eigen 3.4's AVX code has unused variables, which a user who adds Eigen with -I would be warned of.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-variable"
#include <Eigen/Core>
#pragma GCC diagnostic pop

namespace boule::inline BOULE_ARCH {

/// An aligned copy. Eigen's sums over a Map round differently at different addresses; over a copy they repeat.
[[nodiscard]] inline Eigen::VectorXd to_eigen_vector(vector_view values) {
    Eigen::VectorXd copy(values.size());
    values.copy_to({copy.data(), values.size()});
    return copy;
}

} // namespace boule::inline BOULE_ARCH
