#pragma once

#include <boule/core/context.hpp>
#include <boule/core/matrix.hpp>
#include <boule/models/gaussian_process/function.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The coefficients on the covariance's points that best fit a noisy observation at each of the warped `rows`: the
/// subset-of-regressors mean (Rasmussen and Williams, 2006, eq. 8.14). Whitening by the points' own covariance, whose
/// diagonal is raised by `jitter` of itself, avoids squaring its condition number.
template <Kernel K>
[[nodiscard]] std::vector<double> regress_on_basis(const gp_covariance<K>& covariance, const matrix& rows,
                                                   std::span<const moments> observations, double jitter,
                                                   const fit_context& context) {
    constexpr std::size_t shards = 4;
    constexpr std::size_t block = 128;
    const std::size_t size = covariance.size();
    padded_matrix gram = covariance.gram();
    for (std::size_t k = 0; k < size; ++k) {
        gram(k, k) *= 1 + jitter;
    }
    const cholesky whitening = cholesky::with_jitter(gram);
    std::vector<padded_matrix> normal(shards, padded_matrix(size + 1, size + 1)); // the last column is the output
    context.for_each("gaussian process", shards, [&](std::size_t shard) {
        for (std::size_t first = shard * block; first < rows.rows(); first += shards * block) {
            matrix points(std::min(block, rows.rows() - first), rows.columns());
            for (std::size_t i = 0; i < points.rows(); ++i) {
                std::ranges::copy(rows.row(first + i), points.row(i).begin());
            }
            padded_matrix features = covariance.against(points);
            whitening.forward(features);
            padded_matrix design(points.rows(), size + 1);
            for (std::size_t i = 0; i < points.rows(); ++i) {
                const double precision = 1 / std::sqrt(observations[first + i].variance);
                for (std::size_t k = 0; k < size; ++k) {
                    design(i, k) = precision * features(k, i);
                }
                design(i, size) = precision * observations[first + i].mean;
            }
            add_gram(normal[shard], design);
        }
    });
    padded_matrix upper(size, size);
    std::vector<double> coefficients(size);
    for (std::size_t k = 0; k < size; ++k) {
        upper(k, k) = 1;
        for (const padded_matrix& part : normal) {
            add_scaled(upper.row(k).first(size), 1, part.row(k));
            coefficients[k] += part(k, size);
        }
    }
    cholesky::with_jitter(upper).solve(coefficients);
    whitening.backward(coefficients);
    return coefficients;
}

} // namespace boule::inline BOULE_ARCH::detail
