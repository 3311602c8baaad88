#pragma once

#include <boule/core/matrix.hpp>
#include <boule/models/trees/level_split.hpp>
#include <boule/models/trees/link.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A row goes right where its value is above the threshold. A leaf leads to itself, so a walk needs no test for it.
struct tree_node {
    static constexpr std::uint32_t categorical_flag = 1U << 31U;

    double value = 0; ///< The threshold, a leaf's contribution, or an index into the forest's level_splits.
    /// 0 in a leaf; else 1 + 2 column, plus 1 if missing values go right, or categorical_flag for a level_split.
    std::uint32_t slot = 0;
    std::uint32_t left = 0; ///< The right child follows the left one. Both come after their parent.

    [[nodiscard]] static tree_node leaf(std::size_t self, double contribution) {
        return {contribution, 0, static_cast<std::uint32_t>(self)};
    }
    [[nodiscard]] static tree_node branch(std::size_t column, double threshold, bool missing_right, std::size_t left) {
        return {threshold, static_cast<std::uint32_t>(1 + (2 * column) + (missing_right ? 1 : 0)),
                static_cast<std::uint32_t>(left)};
    }
    [[nodiscard]] static tree_node make_categorical(std::size_t column, std::size_t split_index, std::size_t left) {
        tree_node node = branch(column, static_cast<double>(split_index), false, left);
        node.slot |= categorical_flag;
        return node;
    }

    [[nodiscard]] bool is_categorical() const { return slot >= categorical_flag; }
    [[nodiscard]] bool is_leaf() const { return slot == 0; }
    [[nodiscard]] std::size_t column() const { return ((slot & ~categorical_flag) - 1) / 2; }
    [[nodiscard]] bool missing_right() const { return slot % 2 == 0; }

    /// The child of a numeric branch that a row goes to, or the leaf itself. Branch-free.
    [[nodiscard]] std::uint32_t next(vector_view row) const {
        const auto is_branch = static_cast<std::uint32_t>(slot != 0);
        const double input = row[(slot - is_branch) / 2];
        const auto missing_and_right = static_cast<std::uint32_t>(std::isnan(input)) & ~slot;
        return left + (is_branch & (static_cast<std::uint32_t>(input > value) | missing_and_right));
    }
};

/// Trees whose leaves add up, with all their nodes in one array.
struct forest {
    struct tree {
        std::uint32_t root = 0;
        std::uint32_t depth = 0;
    };

    /// Loading refuses a deeper categorical branch, which bounds the recursion of evaluate_subtree.
    static constexpr std::uint32_t max_categorical_depth = 4096;

    std::size_t inputs = 0;
    double base = 0;
    std::vector<tree_node> nodes{};
    std::vector<tree> trees{};
    std::vector<level_split> level_splits{}; ///< Of the categorical branches, tree by tree.
    tree_link link = tree_link::identity;

    [[nodiscard]] std::size_t slots() const { return 1 + (2 * inputs); }

    void keep_first(std::size_t count) {
        if (count < trees.size()) {
            for (const tree_node& node : std::span(nodes).subspan(trees[count].root)) {
                if (node.is_categorical()) {
                    level_splits.pop_back();
                }
            }
            nodes.resize(trees[count].root);
            trees.resize(count);
        }
    }

    /// Writes each value twice, a missing one as -infinity and +infinity, so that one comparison routes it.
    static void spread_row(vector_view row, std::span<double> slots) {
        slots[0] = -infinity;
        for (std::size_t j = 0; j < row.size(); ++j) {
            const double value = row[j];
            slots[1 + (2 * j)] = std::isnan(value) ? -infinity : value;
            slots[2 + (2 * j)] = std::isnan(value) ? infinity : value;
        }
    }

    [[nodiscard]] std::uint32_t step(std::uint32_t at, const double* slots) const {
        const tree_node& node = nodes[at];
        return node.left + (slots[node.slot] > node.value ? 1 : 0);
    }

    /// The contribution of the subtree at node `index`, whose branches may be categorical.
    [[nodiscard]] double evaluate_subtree(std::uint32_t index, vector_view row) const {
        while (!nodes[index].is_leaf()) {
            const tree_node& node = nodes[index];
            if (!node.is_categorical()) {
                index = node.next(row);
                continue;
            }
            const double weight =
                level_splits[static_cast<std::uint32_t>(node.value)].get_right_weight(row[node.column()]);
            if (weight > 0 && weight < 1) {
                return ((1 - weight) * evaluate_subtree(node.left, row)) +
                       (weight * evaluate_subtree(node.left + 1, row));
            }
            index = node.left + static_cast<std::uint32_t>(weight);
        }
        return nodes[index].value;
    }

    /// The margin. Numeric trees are traversed several in step, since one traversal is a chain of dependent loads.
    [[nodiscard]] double predict(vector_view row, std::span<double> slots) const {
        double sum = 0;
        if (!level_splits.empty()) {
            for (const tree& next : trees) {
                sum += evaluate_subtree(next.root, row);
            }
            return base + sum;
        }
        spread_row(row, slots);
        std::size_t first = 0;
        for (; first + 12 <= trees.size(); first += 12) {
            sum = add_trees<12>(sum, first, slots.data());
        }
        for (; first + 4 <= trees.size(); first += 4) {
            sum = add_trees<4>(sum, first, slots.data());
        }
        for (; first < trees.size(); ++first) {
            sum = add_trees<1>(sum, first, slots.data());
        }
        return base + sum;
    }

private:
    template <std::size_t Count>
    [[nodiscard]] double add_trees(double sum, std::size_t first, const double* slots) const {
        std::array<std::uint32_t, Count> at{};
        std::uint32_t depth = 0;
#pragma GCC unroll 16
        for (std::size_t t = 0; t < Count; ++t) {
            at[t] = trees[first + t].root;
            depth = std::max(depth, trees[first + t].depth);
        }
        // Few rows reach the foot of a lopsided tree. A step only ever raises an index, so their sum shows the end.
        for (std::uint64_t before = 0; depth > 0; --depth) {
            std::uint64_t after = 0;
#pragma GCC unroll 16
            for (std::size_t t = 0; t < Count; ++t) {
                at[t] = step(at[t], slots);
                after += at[t];
            }
            if (after == std::exchange(before, after)) {
                break;
            }
        }
#pragma GCC unroll 16
        for (std::size_t t = 0; t < Count; ++t) {
            sum += nodes[at[t]].value;
        }
        return sum;
    }
};

} // namespace boule::inline BOULE_ARCH
