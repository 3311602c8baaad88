#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/scaling.hpp>
#include <boule/kernels/concepts.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/validation/detail/neighbor_index.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Which rows are runs of one recipe.
struct recipe_numbers {
    std::vector<int> numbers{}; ///< For each row, from 0.
    std::size_t count = 0;

    [[nodiscard]] bool has_repeats() const { return count < numbers.size(); }
};

namespace detail {

/// Points within `radius` of each other are one recipe.
template <class = void>
[[nodiscard]] recipe_numbers number_neighborhoods(const neighbor_index& index, double radius) {
    recipe_numbers recipes{std::vector(index.get_points().rows(), -1)};
    for (std::size_t i = 0; i < recipes.numbers.size(); ++i) {
        if (recipes.numbers[i] < 0) {
            std::vector<std::size_t> members{i};
            int number = -1; // a recipe that reaches this far takes them all, so that none is cut in two
            index.visit_neighbors(index.get_points().row(i), radius, [&](std::size_t other) {
                number = std::max(number, recipes.numbers[other]);
                if (recipes.numbers[other] < 0) {
                    members.push_back(other);
                }
            });
            number = number < 0 ? static_cast<int>(recipes.count++) : number;
            for (const std::size_t member : members) {
                recipes.numbers[member] = number;
            }
        }
    }
    return recipes;
}

/// Whether, within the recipes of five rows or more, the output of a row's nearest neighbour is far closer to its own
/// than the others' are. The inputs' small differences are then no logging noise, but what the output depends on.
template <class = void>
[[nodiscard]] bool do_small_differences_matter(const matrix& points, vector_view outputs,
                                               const recipe_numbers& recipes) {
    constexpr std::size_t max_recipe_size = 60; // a larger one is cut
    std::vector<std::vector<std::size_t>> members(recipes.count);
    for (std::size_t i = 0; i < points.rows(); ++i) {
        std::vector<std::size_t>& rows = members[static_cast<std::size_t>(recipes.numbers[i])];
        if (rows.size() < max_recipe_size && !std::isnan(outputs[i])) {
            rows.push_back(i);
        }
    }
    error_sum nearest_differences;
    error_sum all_differences;
    for (const std::vector<std::size_t>& rows : members) {
        if (rows.size() < 5 || nearest_differences.weight > 1000) {
            continue;
        }
        const dataset recipe = select_rows({points, outputs}, rows);
        const matrix scaled = map_rows(column_scaling::of(recipe.inputs), recipe.inputs);
        for (std::size_t a = 0; a < rows.size(); ++a) {
            std::pair<double, double> nearest{infinity, 0};
            for (std::size_t b = 0; b < rows.size(); ++b) {
                if (const double distance = squared_distance(scaled.row(a), scaled.row(b)); distance > 0) {
                    nearest = std::min(nearest, {distance, recipe.outputs[a] - recipe.outputs[b]});
                    all_differences.add(recipe.outputs[a] - recipe.outputs[b], 1 / static_cast<double>(rows.size()));
                }
            }
            nearest_differences.add(nearest.second, nearest.first < infinity ? 1 : 0);
        }
    }
    return nearest_differences.weight >= 24 && nearest_differences.rmse() < 0.6 * all_differences.rmse();
}

} // namespace detail

/// Finds the rows whose inputs are equal, or differ by far less than distinct recipes do and by nothing that the output
/// follows. `ignored_columns` are left out of the comparison.
template <class = void>
[[nodiscard]] recipe_numbers number_recipes(dataset_view data, std::span<const std::size_t> ignored_columns = {}) {
    const std::vector<std::size_t> columns =
        find_indices(data.columns(), [&](std::size_t j) { return !std::ranges::contains(ignored_columns, j); });
    std::vector<scale> scales;
    for (const std::size_t j : columns) {
        scales.push_back(scale::of(data.inputs.column(j)));
    }
    const detail::neighbor_index index(detail::make_recipe_points(data, columns, scales));
    const double radius = index.find_repeat_radius(index.get_points());
    recipe_numbers recipes = detail::number_neighborhoods(index, radius);
    // A book that repeats its recipes a few times each stays grouped: its next recipe is a new one.
    const bool are_distinct = radius > detail::neighbor_index::rounding && !data.outputs.empty() &&
                              data.rows() >= 15 * recipes.count &&
                              detail::do_small_differences_matter(index.get_points(), data.outputs, recipes);
    return are_distinct ? detail::number_neighborhoods(index, detail::neighbor_index::rounding) : recipes;
}

/// For each row of `target`, the rows of `source` that are the same recipe. Empty if there are none, or if the source
/// lacks more than a third of the target's inputs.
template <class = void>
[[nodiscard]] std::vector<std::vector<std::size_t>> find_source_repeats(dataset_view target, dataset_view source) {
    std::vector<std::size_t> target_columns;
    std::vector<std::size_t> source_columns;
    std::vector<scale> scales;
    const column_indices indices = match_columns(target.get_columns(), source.get_columns());
    for (std::size_t j = 0; j < indices.size(); ++j) {
        if (const std::optional<std::size_t> index = indices[j]) {
            std::vector<double> values = target.inputs.column(j).to_vector();
            values.append_range(source.inputs.column(*index).to_vector());
            scales.push_back(scale::of(values));
            target_columns.push_back(j);
            source_columns.push_back(*index);
        }
    }
    if (3 * scales.size() < 2 * target.columns()) {
        return {};
    }
    const matrix queries = detail::make_recipe_points(target, target_columns, scales);
    const detail::neighbor_index index(detail::make_recipe_points(source, source_columns, scales));
    const double radius = index.find_repeat_radius(queries);
    std::vector<std::vector<std::size_t>> repeats(target.rows());
    bool has_repeats = false;
    for (std::size_t i = 0; i < target.rows(); ++i) {
        index.visit_neighbors(queries.row(i), radius, [&](std::size_t row) {
            repeats[i].push_back(row);
            has_repeats = true;
        });
    }
    repeats.resize(has_repeats ? repeats.size() : 0);
    return repeats;
}

/// The rows that repeat an earlier row in every input and the output, ascending. None if the output is so coarse that
/// real repeats would often agree in it.
template <class = void>
[[nodiscard]] std::vector<std::size_t> find_duplicates(dataset_view data, const recipe_numbers& recipes) {
    std::map<std::pair<int, double>, std::size_t> first_rows;
    const auto is_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    std::vector<std::size_t> duplicates = find_indices(recipes.has_repeats() ? data.rows() : 0, [&](std::size_t i) {
        const std::size_t first = first_rows.try_emplace({recipes.numbers[i], data.outputs[i]}, i).first->second;
        bool is_equal = first != i && (data.scored(first) || !data.scored(i)) && data.weight(first) > 0;
        for (std::size_t j = 0; is_equal && j < data.columns(); ++j) {
            is_equal = is_same(data.inputs(i, j), data.inputs(first, j));
        }
        return is_equal;
    });
    // Where repeats are measured to few digits, some agree by chance, and many more do not.
    const std::size_t other_repeat_count = data.rows() - recipes.count - duplicates.size();
    const std::size_t min_value_count = std::max<std::size_t>(5, (data.rows() - duplicates.size()) / 8);
    if (duplicates.size() <= other_repeat_count || count_distinct(data.outputs) < min_value_count) {
        duplicates.clear();
    }
    return duplicates;
}

/// The pooled standard deviation of the outputs within recipes; missing if none is repeated.
[[nodiscard]] inline double get_repeat_scatter(vector_view outputs, const recipe_numbers& recipes) {
    std::vector<double> means(recipes.count);
    std::vector<double> counts(recipes.count);
    double squares = 0;
    double freedom = 0;
    for (std::size_t i = 0; i < recipes.numbers.size(); ++i) { // Welford's update
        const auto recipe = static_cast<std::size_t>(recipes.numbers[i]);
        const double difference = outputs[i] - means[recipe];
        freedom += counts[recipe] > 0 ? 1 : 0;
        means[recipe] += difference / ++counts[recipe];
        squares += difference * (outputs[i] - means[recipe]);
    }
    return freedom > 0 ? std::sqrt(squares / freedom) : missing;
}

/// The finest groups that keep each of `groups`, which may be empty, and each recipe whole.
template <class = void>
[[nodiscard]] recipe_numbers merge_groups(std::span<const int> groups, const recipe_numbers& recipes) {
    std::vector<int> parents(recipes.count);
    std::iota(parents.begin(), parents.end(), 0);
    const auto find_root = [&](int node) -> int& {
        const auto get_parent = [&](int child) -> int& { return parents[static_cast<std::size_t>(child)]; };
        while (get_parent(node) != node) {
            node = get_parent(node) = get_parent(get_parent(node));
        }
        return get_parent(node);
    };
    std::map<int, int> first_recipes;
    for (std::size_t i = 0; i < groups.size(); ++i) {
        const int root = find_root(first_recipes.try_emplace(groups[i], recipes.numbers[i]).first->second);
        find_root(recipes.numbers[i]) = root;
    }
    std::map<int, int> numbers;
    recipe_numbers merged;
    for (const int recipe : recipes.numbers) {
        merged.numbers.push_back(
            numbers.try_emplace(find_root(recipe), static_cast<int>(numbers.size())).first->second);
    }
    merged.count = numbers.size();
    return merged;
}

} // namespace boule::inline BOULE_ARCH
