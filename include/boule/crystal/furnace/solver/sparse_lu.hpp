#pragma once

#include <boule/core/eigen.hpp>
#include <boule/crystal/furnace/solver/elimination_plan.hpp>
#include <boule/crystal/furnace/solver/sparse_entries.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// A multifrontal LU factorisation, with pivots on the diagonal, of matrices that share one pattern. Without row
/// exchanges the structure is found once, where Eigen's SparseLU finds it anew for each Newton step.
template <std::floating_point Scalar = double>
class sparse_lu {
public:
    explicit sparse_lu(std::span<const unknown_role> roles) : roles_(roles.begin(), roles.end()) {}

    /// Entries at the same indices are summed. False if a pivot is 0 or not finite.
    [[nodiscard]] bool factorize(const sparse_entries& entries) {
        if (fronts_.empty()) {
            fronts_ = detail::plan_elimination(roles_, entries);
            matrices_.resize(fronts_.size());
        }
        for (std::size_t index = 0; index < fronts_.size(); ++index) {
            if (fronts_[index].pivot_count > 0) {
                assemble_front(index, entries);
                if (!eliminate_pivots(matrices_[index], static_cast<Eigen::Index>(fronts_[index].pivot_count))) {
                    return false;
                }
            }
        }
        return true;
    }

    /// The solution is 0 at the fixed unknowns.
    [[nodiscard]] std::vector<double> solve(std::span<const double> right_side) const {
        std::vector<double> solution(roles_.size());
        for (std::size_t i = 0; i < roles_.size(); ++i) {
            solution[i] = roles_[i] == unknown_role::fixed ? 0 : right_side[i];
        }
        Eigen::VectorX<Scalar> local(static_cast<Eigen::Index>(roles_.size()));
        const auto update_unknowns = [&](std::size_t index, const auto& substitute) {
            const std::vector<std::size_t>& unknowns = fronts_[index].unknowns;
            std::ranges::transform(unknowns, local.data(), [&](std::size_t unknown) { return solution[unknown]; });
            substitute(matrices_[index], matrices_[index].rows(),
                       static_cast<Eigen::Index>(fronts_[index].pivot_count));
            for (std::size_t row = 0; row < unknowns.size(); ++row) {
                solution[unknowns[row]] = local.data()[row];
            }
        };
        for (std::size_t index = 0; index < fronts_.size(); ++index) {
            update_unknowns(index, [&](const dense_matrix& factors, Eigen::Index size, Eigen::Index pivot_count) {
                for (Eigen::Index k = 0; k < pivot_count; ++k) {
                    local.segment(k + 1, size - k - 1) -= local[k] * factors.col(k).segment(k + 1, size - k - 1);
                }
            });
        }
        for (std::size_t index = fronts_.size(); index-- > 0;) {
            update_unknowns(index, [&](const dense_matrix& factors, Eigen::Index size, Eigen::Index pivot_count) {
                for (Eigen::Index k = size; k-- > 0;) {
                    local[k] /= k < pivot_count ? factors(k, k) : 1;
                    local.segment(0, std::min(k, pivot_count)) -=
                        local[k] * factors.col(k).segment(0, std::min(k, pivot_count));
                }
            });
        }
        return solution;
    }

private:
    using dense_matrix = Eigen::MatrixX<Scalar>;

    void assemble_front(std::size_t index, const sparse_entries& entries) {
        const detail::frontal_matrix& front = fronts_[index];
        const std::size_t size = front.unknowns.size();
        matrices_[index].setZero(static_cast<Eigen::Index>(size), static_cast<Eigen::Index>(size));
        Scalar* const values = matrices_[index].data();
        for (const auto [k, offset] : front.entries) {
            values[offset] += entries.get_values()[k];
        }
        for (const std::size_t child : front.children) {
            const std::vector<std::size_t>& rows = fronts_[child].parent_rows;
            const std::size_t skipped = fronts_[child].pivot_count;
            for (std::size_t j = 0; j < rows.size(); ++j) {
                const Scalar* const source =
                    matrices_[child].data() + ((skipped + j) * (skipped + rows.size())) + skipped;
                Scalar* const target = values + (rows[j] * size);
                for (std::size_t i = 0; i < rows.size(); ++i) {
                    target[rows[i]] += source[i];
                }
            }
        }
    }

    /// Blocked Gaussian elimination of the first columns. It leaves L and U in them and their rows, and the Schur
    /// complement in the rest.
    [[nodiscard]] static bool eliminate_pivots(dense_matrix& front, Eigen::Index pivot_count) {
        constexpr Eigen::Index block_size = 24;
        const Eigen::Index size = front.rows();
        for (Eigen::Index first = 0; first < pivot_count; first += block_size) {
            const Eigen::Index end = std::min(first + block_size, pivot_count);
            for (Eigen::Index k = first; k < end; ++k) {
                if (!std::isnormal(front(k, k))) {
                    return false;
                }
                front.col(k).segment(k + 1, size - k - 1) *= 1 / front(k, k);
                for (Eigen::Index j = k + 1; j < end; ++j) {
                    front.col(j).segment(k + 1, size - k - 1) -=
                        front(k, j) * front.col(k).segment(k + 1, size - k - 1);
                }
            }
            if (end < size) {
                auto upper = front.block(first, end, end - first, size - end);
                front.block(first, first, end - first, end - first)
                    .template triangularView<Eigen::UnitLower>()
                    .solveInPlace(upper);
                front.block(end, end, size - end, size - end).noalias() -=
                    front.block(end, first, size - end, end - first) * upper;
            }
        }
        return true;
    }

    std::vector<unknown_role> roles_;
    std::vector<detail::frontal_matrix> fronts_;
    std::vector<dense_matrix> matrices_;
};

} // namespace boule::inline BOULE_ARCH::furnace
