#pragma once

#include <boule/core/context.hpp>
#include <boule/crystal/furnace/options.hpp>
#include <boule/crystal/furnace/plan.hpp>
#include <boule/crystal/furnace/result.hpp>
#include <boule/crystal/furnace/solve.hpp>
#include <boule/crystal/materials.hpp>

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// As solve, but a furnace that cannot be built comes back as `impossible`, with the reason.
[[nodiscard]] inline case_result try_solve(const parameters& given, const crystal_material& material,
                                           const solver_options& options = {}) {
    try {
        check_buildable(given, material);
    } catch (const invalid_option& conflict) {
        return {.summary = {.reason = conflict.what(), .inputs = given}};
    }
    return solve(given, material, options);
}

/// Solves the plan's cases of the given numbers, on the context's threads. As each ends, `finished` gets all its
/// attempts, of which only the last may have grown, and that one's fields. It is never called concurrently.
inline void run_campaign(case_plan& plan, std::span<const std::size_t> numbers, const crystal_material& material,
                         const solver_options& options,
                         const std::function<void(std::span<const case_record>, const field_solution&)>& finished,
                         const fit_context& context = {}) {
    std::mutex turn;
    const auto candidate = [&](std::size_t number, std::size_t attempt) {
        const std::lock_guard lock(turn);
        return plan.at(number, attempt);
    };
    context.for_each("furnace cases", numbers.size(), [&](std::size_t k) {
        std::vector<case_record> attempts;
        case_result last;
        while (const std::optional<parameters> next =
                   last.summary.grown() ? std::nullopt : candidate(numbers[k], attempts.size())) {
            last = try_solve(*next, material, options);
            attempts.push_back({numbers[k], last.summary});
        }
        const std::lock_guard lock(turn);
        finished(attempts, last.fields);
    });
}

} // namespace boule::inline BOULE_ARCH::furnace
