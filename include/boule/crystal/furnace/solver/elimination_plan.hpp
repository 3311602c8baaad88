#pragma once

#include <boule/core/eigen.hpp>
#include <boule/crystal/furnace/mesh/point.hpp>
#include <boule/crystal/furnace/solver/sparse_entries.hpp>

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// The symbolic phase of a multifrontal factorisation (Liu, 1992), on the pattern of A + A^T.

namespace boule::inline BOULE_ARCH::furnace::detail {

/// A dense submatrix from which some unknowns are eliminated. What remains is added to its parent's.
struct frontal_matrix {
    std::size_t pivot_count = 0;
    std::vector<std::size_t> unknowns{};                 ///< The pivots, then the rest, in the order of elimination.
    std::vector<std::size_t> children{};                 ///< Indices of earlier frontal matrices.
    std::vector<std::size_t> parent_rows{};              ///< Where each unknown after the pivots stands in the parent.
    std::vector<std::array<std::uint32_t, 2>> entries{}; ///< An index into sparse_entries, and its column-major offset.
};

/// The unknowns that each one is coupled to, itself included. Fixed ones have none.
[[nodiscard]] inline std::vector<std::vector<int>> find_adjacency(std::span<const unknown_role> roles,
                                                                  const sparse_entries& entries) {
    std::vector<std::vector<int>> adjacency(roles.size());
    for (const auto [row, column] : entries.get_indices()) {
        if (roles[row] != unknown_role::fixed && roles[column] != unknown_role::fixed) {
            adjacency[row].push_back(static_cast<int>(column));
            adjacency[column].push_back(static_cast<int>(row));
        }
    }
    std::vector<std::size_t> last_seen(roles.size(), no_index);
    for (std::size_t i = 0; i < roles.size(); ++i) {
        std::erase_if(adjacency[i],
                      [&](int other) { return std::exchange(last_seen[static_cast<std::size_t>(other)], i) == i; });
    }
    return adjacency;
}

/// The free unknowns in approximate minimum-degree order, then the border.
template <std::signed_integral Index = int>
[[nodiscard]] std::vector<std::size_t> order_unknowns(std::span<const unknown_role> roles,
                                                      const std::vector<std::vector<int>>& adjacency) {
    const auto size = static_cast<Eigen::Index>(roles.size());
    Eigen::SparseMatrix<float, Eigen::ColMajor, Index> pattern(size, size);
    for (std::size_t i = 0; i < roles.size(); ++i) {
        pattern.startVec(static_cast<Eigen::Index>(i));
        for (const int other : adjacency[i]) {
            pattern.insertBackByOuterInnerUnordered(static_cast<Eigen::Index>(i), other) = 1;
        }
    }
    pattern.finalize();
    typename Eigen::AMDOrdering<Index>::PermutationType permutation;
    Eigen::AMDOrdering<Index>()(pattern.template selfadjointView<Eigen::Lower>(), permutation);
    std::vector<std::size_t> order;
    for (const unknown_role role : {unknown_role::free, unknown_role::border}) {
        for (const Index index : std::span(permutation.indices().data(), roles.size())) {
            if (roles[static_cast<std::size_t>(index)] == role) {
                order.push_back(static_cast<std::size_t>(index));
            }
        }
    }
    return order;
}

/// Groups the steps of the elimination. A step joins its largest child if that adds few explicit zeros.
/// `unknowns` holds steps here, not yet unknowns.
[[nodiscard]] inline std::vector<frontal_matrix> group_steps(const std::vector<std::vector<int>>& adjacency,
                                                             std::span<const std::size_t> order,
                                                             std::span<const std::size_t> steps) {
    std::vector<frontal_matrix> fronts(order.size());
    std::vector<std::size_t> last_seen(order.size(), no_index);
    std::vector<std::size_t> coupled;
    for (std::size_t step = 0; step < order.size(); ++step) {
        frontal_matrix& front = fronts[step];
        coupled.clear();
        const auto add_step = [&](std::size_t other) {
            if (other > step && std::exchange(last_seen[other], step) != step) {
                coupled.push_back(other);
            }
        };
        for (const int other : adjacency[order[step]]) {
            add_step(steps[static_cast<std::size_t>(other)]);
        }
        const auto get_rest = [&](std::size_t child) {
            return std::span(fronts[child].unknowns).subspan(fronts[child].pivot_count);
        };
        for (const std::size_t child : front.children) {
            std::ranges::for_each(get_rest(child), add_step);
        }
        const auto largest =
            std::ranges::max_element(front.children, {}, [&](std::size_t child) { return get_rest(child).size(); });
        constexpr std::size_t max_zero_count = 96;
        if (largest != front.children.end() &&
            (coupled.size() + 1 - get_rest(*largest).size()) * fronts[*largest].pivot_count <= max_zero_count) {
            frontal_matrix child = std::exchange(fronts[*largest], {});
            front.children.erase(largest);
            front.children.append_range(child.children);
            front.unknowns = std::move(child.unknowns);
            front.unknowns.resize(child.pivot_count);
        }
        front.unknowns.push_back(step);
        front.pivot_count = front.unknowns.size();
        front.unknowns.append_range(coupled);
        if (!coupled.empty()) {
            fronts[std::ranges::min(coupled)].children.push_back(step);
        }
    }
    return fronts;
}

/// The frontal matrices, each after its children. Those that were merged into another are empty.
template <std::signed_integral Index = int>
[[nodiscard]] std::vector<frontal_matrix> plan_elimination(std::span<const unknown_role> roles,
                                                           const sparse_entries& entries) {
    const std::vector<std::vector<int>> adjacency = find_adjacency(roles, entries);
    const std::vector<std::size_t> order = order_unknowns<Index>(roles, adjacency);
    std::vector<std::size_t> steps(roles.size(), no_index);
    for (std::size_t step = 0; step < order.size(); ++step) {
        steps[order[step]] = step;
    }
    std::vector<frontal_matrix> fronts = group_steps(adjacency, order, steps);
    std::vector<std::size_t> owners(order.size());
    for (std::size_t index = 0; index < fronts.size(); ++index) {
        for (const std::size_t step : std::span(fronts[index].unknowns).first(fronts[index].pivot_count)) {
            owners[step] = index;
        }
    }
    for (std::uint32_t k = 0; const auto [row, column] : entries.get_indices()) {
        if (steps[row] != no_index && steps[column] != no_index) {
            fronts[owners[std::min(steps[row], steps[column])]].entries.push_back({k, 0});
        }
        ++k;
    }
    std::vector<std::size_t> local_rows(roles.size());
    for (frontal_matrix& front : fronts) {
        for (std::size_t row = 0; row < front.unknowns.size(); ++row) {
            front.unknowns[row] = order[front.unknowns[row]];
            local_rows[front.unknowns[row]] = row;
        }
        for (auto& [k, offset] : front.entries) {
            const auto [row, column] = entries.get_indices()[k];
            offset = static_cast<std::uint32_t>(local_rows[row] + (local_rows[column] * front.unknowns.size()));
        }
        for (const std::size_t child : front.children) {
            for (const std::size_t unknown : std::span(fronts[child].unknowns).subspan(fronts[child].pivot_count)) {
                fronts[child].parent_rows.push_back(local_rows[unknown]);
            }
        }
    }
    return fronts;
}

} // namespace boule::inline BOULE_ARCH::furnace::detail
