#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/summary.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct nnls_result {
    std::vector<double> solution{};
    stop_reason stop = stop_reason::budget;
};

namespace detail {

/// Moves x towards the unconstrained minimum over the `free` variables, dropping each that reaches 0 on the way.
template <class = void>
void descend_within_bounds(const matrix& gram, std::span<const double> products, std::vector<std::size_t>& free,
                           std::span<double> x) {
    for (bool blocked = true; blocked && !free.empty();) {
        padded_matrix upper(free.size(), free.size());
        std::vector<double> goal;
        for (std::size_t a = 0; a < free.size(); ++a) {
            goal.push_back(products[free[a]]);
            for (std::size_t b = a; b < free.size(); ++b) {
                upper(a, b) = gram(free[a], free[b]);
            }
        }
        cholesky::with_jitter(upper).solve(goal);
        double step = 1;
        std::size_t blocker = free.size();
        for (std::size_t a = 0; a < free.size(); ++a) {
            if (const double now = x[free[a]]; goal[a] < 0 && now / (now - goal[a]) < step) {
                step = now / (now - goal[a]);
                blocker = a;
            }
        }
        for (std::size_t a = 0; a < free.size(); ++a) {
            x[free[a]] = a == blocker ? 0 : std::max(std::lerp(x[free[a]], goal[a], step), 0.0);
        }
        blocked = blocker < free.size();
        std::erase_if(free, [&](std::size_t j) { return x[j] == 0; });
    }
}

} // namespace detail

/// Minimises |A x - b| over x >= 0, given A^T A and A^T b, by Lawson and Hanson's active-set method.
template <class = void>
[[nodiscard]] nnls_result nnls(const matrix& gram, std::span<const double> products) {
    const std::size_t size = products.size();
    require(gram.rows() == size && gram.columns() == size, "a Gram matrix of ", gram.rows(), " by ", gram.columns(),
            " does not go with ", size, " products");
    nnls_result result{std::vector<double>(size)};
    std::vector<std::size_t> free;
    for (std::size_t round = 0; round < 3 * (size + 1) && result.stop == stop_reason::budget; ++round) {
        std::size_t steepest = size;
        double most = 0;
        for (std::size_t j = 0; j < size; ++j) {
            const double pull = products[j] - sum_of_products(gram.row(j), result.solution);
            // Divided by the column's length, so that its unit does not matter.
            if (result.solution[j] == 0 && pull > 1e-10 * std::abs(products[j]) &&
                pull > most * std::sqrt(gram(j, j))) {
                most = pull / std::sqrt(gram(j, j));
                steepest = j;
            }
        }
        if (steepest == size) {
            result.stop = stop_reason::converged;
        } else {
            free.push_back(steepest);
            detail::descend_within_bounds(gram, products, free, result.solution);
        }
    }
    return result;
}

} // namespace boule::inline BOULE_ARCH
