#pragma once

#include <boule/core/options.hpp>
#include <boule/crystal/furnace/closure.hpp>

#include <cstddef>

namespace boule::inline BOULE_ARCH::furnace {

struct solver_options {
    std::size_t refinement =
        1; ///< Cuts each cell in this many along both directions. 2 costs about five times as much.
    std::size_t iterations = 80; ///< Newton steps before a case is given up.
    double tolerance = 1e-6;     ///< On the last step's relative change.
    /// How far the melt may lie below the melting point, or the crystal above it, in a case that counts as growing.
    double phase_margin_k = 5;
    /// The melt's surface is flat, and without a meniscus the interface can end in a vertical lip that no mesh
    /// resolves. A Gibbs-Thomson term rounds it off: the interface lies this many kelvin from the melting point where
    /// its radius of curvature is 1 mm. 0 gives the exact isotherm.
    double front_stiffness_k_mm = 0.5;
    closure_options closure{};

    void fields(auto& field) {
        field("refinement", refinement, at_least(1).at_most(6));
        field("iterations", iterations, at_least(1).at_most(1e5));
        field("tolerance", tolerance, above(0).at_most(1e-2));
        field("phase_margin_k", phase_margin_k, above(0));
        field("front_stiffness_k_mm", front_stiffness_k_mm, at_least(0));
        closure.fields(field);
    }
};

} // namespace boule::inline BOULE_ARCH::furnace
