#pragma once

#include <boule/kernels/linear.hpp>
#include <boule/kernels/matern.hpp>
#include <boule/kernels/polynomial.hpp>
#include <boule/kernels/rbf.hpp>

namespace boule::inline BOULE_ARCH {

/// Calls visit(kernel) with one of each of the library's kernels.
template <class Visit>
void for_each_builtin_kernel(const Visit& visit) {
    visit(rbf{});
    visit(matern32{});
    visit(matern52{});
    visit(polynomial{});
    visit(linear{});
}

} // namespace boule::inline BOULE_ARCH
