#pragma once

#include <boule/core/options.hpp>

#include <cstddef>
#include <optional>

namespace boule::inline BOULE_ARCH {

/// Settings of a Gaussian process. Length scales, variances, noise and warps are learned from the rows.
struct gaussian_process_options {
    bool linear = true;            ///< Adds a linear trend, which carries on where the kernel falls back to the mean.
    bool additive = false;         ///< Adds a kernel on each input alone. Learns sums from fewer rows; slower.
    bool warp_inputs = true;       ///< Learns a log-like warp of each input.
    bool warp_output = true;       ///< Learns one of the output.
    std::size_t iterations = 60;   ///< Of L-BFGS on the marginal likelihood.
    std::size_t tuning_rows = 500; ///< The likelihood sees at most this many rows; time grows with the cube.
    std::size_t basis_rows = 1000; ///< With more rows than this, all are fitted through a sample of this size.
    /// Includes the kernel on all inputs together. Without it, the inputs do not interact.
    bool interactions = true;
    /// Learns which levels of a categorical input behave alike. Without it, all are equally far apart.
    bool level_similarity = true;
    /// Expresses the model on random points, so that it holds no training row. It then gives no variance.
    bool random_basis = false;
    std::optional<std::size_t> max_rows{}; ///< A larger table is sampled. Unset: all rows are fitted.

    void fields(auto& field) {
        field("linear", linear);
        field("additive", additive);
        field("warp_inputs", warp_inputs);
        field("warp_output", warp_output);
        field("iterations", iterations);
        field("tuning_rows", tuning_rows, at_least(2).at_most(20000));
        field("basis_rows", basis_rows, at_least(2).at_most(20000));
        field("interactions", interactions);
        field("level_similarity", level_similarity);
        field("random_basis", random_basis);
        field("max_rows", max_rows, at_least(2));
    }
};

} // namespace boule::inline BOULE_ARCH
