#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/models/trees/detail/random_tree_grower.hpp>
#include <boule/models/trees/tree_model.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Settings of extremely randomised trees. Weights are scaled to a mean of 1, and "rows" are sums of such weights.
struct extra_trees_options {
    std::optional<std::size_t> trees{}; ///< Unset: 64, falling to 32 on large tables.
    /// Unset: 2, or as many as keep the forest below about half a million nodes.
    std::optional<double> min_leaf_rows{};
    double column_subsample = 1; ///< Share of the inputs that each node tries.
    /// The step from a node of n rows to its child is divided by 1 + shrinkage / n. Raise it for noisy data.
    double shrinkage = 0.3;

    void fields(auto& field) {
        field("trees", trees, at_least(1).at_most(1e4));
        field("min_leaf_rows", min_leaf_rows, at_least(1));
        field("column_subsample", column_subsample, above(0).at_most(1));
        field("shrinkage", shrinkage, at_least(0));
    }
};

/// The mean of deep trees that take the best of one random threshold for each input (Geurts, Ernst and Wehenkel,
/// 2006), with hierarchical shrinkage (Agarwal and others, 2022). A missing input goes the way of the large values.
class extra_trees {
public:
    /// Throws invalid_option for a field outside its bounds.
    explicit extra_trees(extra_trees_options options = {}) : options_(validated(options)) {}

    template <class = void>
    [[nodiscard]] tree_model fit(dataset_view data, const fit_context& context = {}) const {
        check_dataset(data, missing_inputs::allowed);
        check_no_categories(data, "extra_trees");
        const dataset rows = select_rows(data, find_indices(data.rows(), [&](auto i) { return data.weight(i) > 0; }));
        const std::size_t tree_count = options_.trees.value_or(std::clamp<std::size_t>(150'000 / rows.rows(), 32, 64));
        const double min_leaf_rows =
            options_.min_leaf_rows.value_or(std::max(2.0, static_cast<double>(tree_count * rows.rows()) / 450'000));
        const detail::random_tree_grower<> grower(rows, min_leaf_rows, options_.column_subsample, options_.shrinkage,
                                                  context.seed);
        std::vector<forest> parts(tree_count);
        context.for_each("trees", tree_count, [&](std::size_t t) {
            parts[t] = grower.grow_tree(1 / static_cast<double>(tree_count), derive_seed(context.seed, t));
        });
        forest trees{.inputs = rows.columns(), .base = parts[0].base};
        for (const forest& part : parts) {
            const auto root = static_cast<std::uint32_t>(trees.nodes.size());
            trees.trees.push_back({root, part.trees[0].depth});
            for (const tree_node& node : part.nodes) {
                trees.nodes.push_back({node.value, node.slot, root + node.left});
            }
        }
        return {std::move(trees), {.method = "extra trees", .stop = stop_reason::budget, .iterations = tree_count}};
    }

    [[nodiscard]] static search_space space() {
        return {real_axis("column_subsample", 0.2, 1), log_axis("shrinkage", 0.1, 30)};
    }
    [[nodiscard]] extra_trees with(const settings& changes) const {
        return extra_trees(with_fields(options_, changes));
    }

private:
    extra_trees_options options_;
};

} // namespace boule::inline BOULE_ARCH
