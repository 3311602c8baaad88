#pragma once

#include <boule/core/options.hpp>
#include <boule/models/polynomial/model.hpp>

#include <cstddef>

namespace boule::inline BOULE_ARCH {

/// Settings of a sparse polynomial. They bound the terms that it may use; the rows decide which of them it keeps.
struct sparse_polynomial_options {
    std::size_t degree = 4; ///< Of the terms in one input.
    /// The total degree of the terms in two inputs. From 3 on, products of three inputs are tried too; 1 gives a sum.
    std::size_t interaction_degree = 4;
    /// Fits the logarithm of the output to those of the positive inputs, so that a power law is linear.
    bool logarithms = false;
    /// How far past its training range, in half-widths of that range, an input is followed. The model then goes on
    /// along its tangent. The output may leave its own range by twice this share of its width.
    double extrapolation = 0.2;
    std::size_t max_terms = 440; ///< Fitted at once; any more are screened first. Time grows with the cube.
    std::size_t max_rows = 5000; ///< A larger table is sampled.

    void fields(auto& field) {
        field("degree", degree, at_least(1).at_most(detail::legendre_basis::max_degree));
        field("interaction_degree", interaction_degree, at_least(1).at_most(8));
        field("logarithms", logarithms);
        field("extrapolation", extrapolation, at_least(0).at_most(100));
        field("max_terms", max_terms, at_least(1).at_most(5000));
        field("max_rows", max_rows, at_least(2));
    }
};

} // namespace boule::inline BOULE_ARCH
