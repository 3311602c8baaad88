#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/context.hpp>
#include <boule/models/svr/detail/dual.hpp>
#include <boule/models/svr/detail/kernel_rows.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Sequential minimal optimisation. Shrinking is recursive: once most rows are out of contention, the rest become a
/// compact problem of their own, whose passes and kernel rows are that much shorter.
template <Kernel K, Scalar T>
class smo {
public:
    smo(std::size_t budget, bool shrinking, const fit_context& context)
        : budget_(budget), shrinking_(shrinking), context_(&context) {}

    [[nodiscard]] std::size_t iterations() const { return iterations_; }

    /// Returns whether the largest violation of optimality fell to `tolerance` within the budget.
    bool solve(svr_dual<T>& dual, kernel_rows<K, T>& rows, double tolerance) {
        std::vector<std::size_t> contenders;
        for (bool warmed_up = false;; warmed_up = true) {
            context_->report("pairs", iterations_, budget_);
            const peak<T> rising = dual.steepest();
            const T lowest = dual.cheapest_fall();
            const double violation = rising.value - lowest;
            if (!(violation > tolerance) || iterations_ >= budget_) {
                return violation <= tolerance;
            }
            if (shrinking_ && warmed_up && dual.size() > smallest_to_shrink) {
                dual.list_contenders(rising.value, lowest, contenders);
                if (contenders.size() <= dual.size() / 2) {
                    // Rows that are left out may come back, so the subset is solved only one digit further.
                    solve_subset(dual, rows, contenders, std::max(tolerance, violation / 10));
                    continue;
                }
            }
            improve(dual, rows, rising, tolerance);
        }
    }

private:
    static constexpr std::size_t smallest_to_shrink = 128;
    static constexpr std::size_t steps_between_checks = 200;

    /// Steps until it is time to look at shrinking again, or the solution seems to be reached.
    void improve(svr_dual<T>& dual, kernel_rows<K, T>& rows, peak<T> rising, double tolerance) {
        const std::size_t last = std::min(budget_, iterations_ + steps_between_checks);
        while (iterations_ < last) {
            ++iterations_;
            const T* const up_row = rows.row(rising.index);
            const peak<T> falling = dual.partner(rising, up_row);
            if (!(falling.value > 0)) {
                return;
            }
            rising = dual.step(rising.index, falling, up_row, rows.row(falling.index));
            if (falling.value <= tolerance && rising.value - dual.cheapest_fall() <= tolerance) {
                return;
            }
        }
    }

    void solve_subset(svr_dual<T>& dual, kernel_rows<K, T>& rows, std::span<const std::size_t> members,
                      double tolerance) {
        kernel_rows<K, T> part_rows(rows, members);
        svr_dual<T> part = dual.subset(members, part_rows.padded_size());
        solve(part, part_rows, tolerance);
        std::vector<row_term> changes;
        for (std::size_t i = 0; i < members.size(); ++i) {
            const double fall = dual.coefficients()[members[i]] - part.coefficients()[i];
            if (fall != 0) {
                changes.push_back({members[i], fall});
                dual.set_coefficient(members[i], part.coefficients()[i]);
            }
        }
        rows.add_rows(changes, dual.residuals(), *context_);
    }

    std::size_t budget_;
    bool shrinking_;
    const fit_context* context_;
    std::size_t iterations_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
