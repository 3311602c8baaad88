#pragma once

#include <boule/io/import/detail/forest_builder.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// XGBoost goes left where float(x) < threshold. This is the largest double that does.
[[nodiscard]] inline double get_last_double_below(double threshold) {
    constexpr float largest = std::numeric_limits<float>::max();
    const auto single = static_cast<float>(std::clamp<double>(threshold, -largest, largest));
    const double halfway = (static_cast<double>(single) + std::nextafter(single, -largest)) / 2;
    return static_cast<float>(halfway) < single ? halfway : std::nextafter(halfway, -infinity);
}

/// A list of 0 and 1. Versions before 1.6 write true and false.
[[nodiscard]] inline std::vector<double> read_xgboost_flags(const state_reader& list) {
    if (list.node().holds() == state::shape::numbers) {
        return list.numbers();
    }
    std::vector<double> flags;
    for (const state_reader& flag : list.items()) {
        flags.push_back(flag.flag() ? 1 : 0);
    }
    return flags;
}

/// The split that sends `right_codes` right, and the other codes left. With `level_count` above 0, a level beyond the
/// named ones, which XGBoost refuses, gets the mean of the children with the weight `right_share`.
[[nodiscard]] inline level_split make_xgboost_split(std::span<const double> right_codes, bool missing_right,
                                                    std::size_t level_count, double right_share) {
    level_split split{.right_share = level_count > 0 && right_share > 0 && right_share < 1 ? right_share : 0};
    (missing_right ? split.right : split.left).append(level_set::missing_key);
    for (std::size_t k = 0; k < right_codes.size(); ++k) {
        require<invalid_state>(k == 0 || right_codes[k] > right_codes[k - 1], "a split's categories are not ascending");
        split.right.append(1 + static_cast<std::uint32_t>(to_checked_index(right_codes[k], 1U << 24U, "a category")));
    }
    for (std::uint32_t key = 1; key <= level_count; ++key) {
        if (!split.right.contains(key)) {
            split.left.append(key);
        }
    }
    return split;
}

/// `weight` multiplies the leaves.
inline void append_xgboost_tree(forest_builder& builder, const state_reader& tree, double weight) {
    const std::vector<double> lefts = tree["left_children"].numbers();
    const auto read_optional = [&](const char* key, std::size_t size) {
        return tree.has(key) ? tree[key].numbers(size) : std::vector<double>(size);
    };
    const std::vector<double> rights = tree["right_children"].numbers(lefts.size());
    const std::vector<double> columns = tree["split_indices"].numbers(lefts.size());
    const std::vector<double> values = tree["split_conditions"].numbers(lefts.size());
    const std::vector<double> missing_left = read_xgboost_flags(tree["default_left"]);
    const std::vector<double> types = read_optional("split_type", lefts.size());
    const std::vector<double> covers = read_optional("sum_hessian", lefts.size());

    std::vector<double> codes;
    std::vector<std::span<const double>> right_codes(lefts.size());
    if (std::ranges::count(types, 1.0) > 0) {
        codes = tree["categories"].numbers();
        const std::vector<double> nodes = tree["categories_nodes"].numbers();
        const std::vector<double> starts = tree["categories_segments"].numbers(nodes.size());
        const std::vector<double> sizes = tree["categories_sizes"].numbers(nodes.size());
        for (std::size_t k = 0; k < nodes.size(); ++k) {
            right_codes[to_checked_index(nodes[k], lefts.size(), "a categorical node")] =
                get_checked_range(codes, starts[k], starts[k] + sizes[k]);
        }
    }
    builder.append_tree(0, lefts.size(), [&](double id) {
        const std::size_t i = to_checked_index(id, std::min(lefts.size(), missing_left.size()), "a node");
        if (lefts[i] < 0) {
            return foreign_node{weight * values[i]};
        }
        foreign_node node{0, false, builder.to_column(columns[i]), missing_left[i] == 0, lefts[i], rights[i]};
        if (to_checked_index(types[i], 2, "a split type") == 0) {
            node.value = get_last_double_below(values[i]);
            return node;
        }
        const std::size_t level_count = builder.get_level_count(node.column);
        builder.count_level_keys(std::max(level_count, right_codes[i].size()));
        const double right_cover = covers[to_checked_index(rights[i], covers.size(), "a node")];
        node.levels = make_xgboost_split(right_codes[i], node.missing_right, level_count, right_cover / covers[i]);
        return node;
    });
}

} // namespace boule::inline BOULE_ARCH::detail
