#pragma once

#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

// Non-dominated sorting. `costs` has a row for each point and a column for each objective, and less is better.

namespace boule::inline BOULE_ARCH {

/// Whether `first` is at most `second` in every cost, and less in one.
[[nodiscard]] inline bool dominates(std::span<const double> first, std::span<const double> second) {
    return std::ranges::equal(first, second, std::less_equal{}) && !std::ranges::equal(first, second);
}

namespace detail {

/// The indices of the rows without a missing cost, in lexicographic order, so that no row dominates an earlier one.
template <class = void>
[[nodiscard]] std::vector<std::size_t> sort_complete_rows(const matrix& costs) {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < costs.rows(); ++i) {
        if (std::ranges::none_of(costs.row(i), [](double cost) { return std::isnan(cost); })) {
            order.push_back(i);
        }
    }
    std::ranges::stable_sort(order, [&](std::size_t first, std::size_t second) {
        return std::ranges::lexicographical_compare(costs.row(first), costs.row(second));
    });
    return order;
}

} // namespace detail

/// The rows of `costs` by front: the Pareto front, then the front of the remaining rows, and so on. Each front ascends
/// in the first cost. Equal rows share a front, and a row with a missing cost is in none.
template <class = void>
[[nodiscard]] std::vector<std::vector<std::size_t>> sort_non_dominated(const matrix& costs) {
    std::vector<std::vector<std::size_t>> fronts;
    for (const std::size_t row : detail::sort_complete_rows(costs)) {
        // If a front dominates the row, so does each front before it (Zhang et al. 2015,
        // doi 10.1109/TEVC.2014.2308305).
        const auto front = std::ranges::partition_point(fronts, [&](const std::vector<std::size_t>& members) {
            return std::ranges::any_of(members, [&](std::size_t i) { return dominates(costs.row(i), costs.row(row)); });
        });
        (front == fronts.end() ? fronts.emplace_back() : *front).push_back(row);
    }
    return fronts;
}

/// The first front of sort_non_dominated: the indices of the rows of `costs` that no other row dominates.
template <class = void>
[[nodiscard]] std::vector<std::size_t> find_pareto_front(const matrix& costs) {
    const std::vector<std::vector<std::size_t>> fronts = sort_non_dominated(costs);
    return fronts.empty() ? std::vector<std::size_t>{} : fronts.front();
}

} // namespace boule::inline BOULE_ARCH
