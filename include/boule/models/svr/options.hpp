#pragma once

#include <boule/core/options.hpp>

#include <cstddef>
#include <optional>

namespace boule::inline BOULE_ARCH {

/// Settings of epsilon-support vector regression. Inputs and output are standardised first.
struct svr_options {
    double c = 1; ///< Cost of an error beyond the tube. Raise it for data with little noise.
    /// Multiplies the squared distances and dot products that the kernel sees. Unset, it is 1 / inputs, or 1 where the
    /// constructor is given a kernel. Raise it for a function with finer detail.
    std::optional<double> gamma{};
    double epsilon = 0.1;    ///< Half-width of the tube, in standard deviations of the output.
    double tolerance = 1e-3; ///< Largest violation of optimality at the end, in the same unit, as in LIBSVM.
    std::optional<std::size_t> max_iterations{}; ///< Unset: 100 a row, but at least 300,000.
    double cache_megabytes = 200;                ///< Bound on the kernel rows that one fit keeps.
    bool shrinking = true;
    bool standardize = true; ///< False: gamma, epsilon, tolerance and c are in the data's own units.

    void fields(auto& field) {
        field("c", c, above(0).at_most(1e12));
        field("gamma", gamma, above(0));
        field("epsilon", epsilon, at_least(0).at_most(1e30));
        field("tolerance", tolerance, above(0));
        field("max_iterations", max_iterations, at_least(1));
        field("cache_megabytes", cache_megabytes, at_least(0).at_most(1e6));
        field("shrinking", shrinking);
        field("standardize", standardize);
    }
};

} // namespace boule::inline BOULE_ARCH
