#pragma once

#include <boule/models/trees/detail/gradients.hpp>
#include <boule/models/trees/detail/level_search.hpp>
#include <boule/models/trees/detail/split_scan.hpp>
#include <boule/models/trees/forest.hpp>
#include <boule/models/trees/growth.hpp>
#include <boule/models/trees/options.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Finds a node's best split and divides its rows: exact_splits and histogram_splits.
template <class S>
concept SplitSearch =
    requires(S& search, typename S::node rows, std::span<const packed_gradient> gradients,
             std::span<const std::size_t> columns, bool (*may_split)(packed_gradient), bool (*is_left)(std::size_t)) {
        { search.root(gradients, columns) } -> std::same_as<typename S::node>;
        { search.best_split(rows, split_rule{}) } -> std::same_as<split>;
        { search.divide(rows, split{}, may_split) } -> std::same_as<division<typename S::node>>;
        { search.divide_if(rows, is_left, may_split) } -> std::same_as<division<typename S::node>>;
        search.close(rows);
    };

/// Grows the branches of one tree after another, and leaves the values of the leaves to its caller.
template <TreeGrowth Growth, SplitSearch Splits>
class tree_grower {
public:
    struct leaf {
        typename Splits::node rows;
        std::uint32_t index; ///< In the forest's nodes.
        std::uint32_t depth;
        bool is_categorical = false; ///< Its best split is level_candidates_[best.position].
        split best{};
        double priority = 0;
    };

    tree_grower(Splits& splits, dataset_view data, const tree_options& options, double min_leaf_rows)
        : splits_(splits), levels_(data), options_(options), min_leaf_rows_(min_leaf_rows),
          max_depth_(options.max_depth.value_or(Growth::max_depth)),
          max_leaves_(options.max_leaves.value_or(Growth::max_leaves)) {}

    /// Appends a tree to the forest and returns its leaves. `seed` drives the categorical split search.
    const std::vector<leaf>& grow(forest& trees, const rounded_gradients& gradients,
                                  std::span<const std::size_t> columns, std::uint64_t seed) {
        const double row = gradients.curvature_scale;
        rule_ = {static_cast<float>(options_.l2 * row),
                 static_cast<float>(std::max(0.9999 * min_leaf_rows_ * row, 1.0))};
        least_gain_ = 2 * options_.min_gain * gradients.slope_scale * gradients.slope_scale / row;
        levels_.begin_tree(gradients, rule_, options_, seed);
        leaves_.clear();
        level_candidates_.clear();
        numeric_columns_.clear();
        categorical_columns_.clear();
        for (const std::size_t column : columns) {
            (levels_.is_categorical(column) ? categorical_columns_ : numeric_columns_).push_back(column);
        }
        // The splitter holds the nodes' rows, for which it needs a column even if it searches none.
        columns = numeric_columns_.empty() ? columns.first(1) : std::span<const std::size_t>(numeric_columns_);
        forest::tree grown{next_node(trees), 0};
        consider({splits_.root(gradients.values, columns), grown.root, 0}, true);

        for (std::size_t count = 1; !open_.empty(); ++count) {
            std::ranges::pop_heap(open_, {}, &leaf::priority);
            const leaf parent = open_.back();
            open_.pop_back();
            if (count >= max_leaves_) {
                finish(parent);
                continue;
            }
            const std::uint32_t depth = parent.depth + 1;
            const auto may_split = [&](packed_gradient sum) {
                return depth < max_depth_ && count + 1 < max_leaves_ &&
                       static_cast<float>(curvature_of(sum)) >= 2 * rule_.least_curvature;
            };
            const std::uint32_t left = next_node(trees);
            const std::uint32_t right = next_node(trees);
            const auto parts = divide(trees, parent, left, may_split);
            consider({parts.left, left, depth}, may_split(parts.left.sum));
            consider({parts.right, right, depth}, may_split(parts.right.sum));
            grown.depth = std::max(grown.depth, depth);
        }
        trees.trees.push_back(grown);
        return leaves_;
    }

private:
    [[nodiscard]] static std::uint32_t next_node(forest& trees) {
        trees.nodes.push_back(tree_node::leaf(trees.nodes.size(), 0));
        return trees.nodes.back().left;
    }

    /// Makes `parent` a branch whose left child is the node with index `left`.
    template <class MaySplit>
    [[nodiscard]] division<typename Splits::node> divide(forest& trees, const leaf& parent, std::uint32_t left,
                                                         const MaySplit& may_split) {
        if (!parent.is_categorical) {
            const auto parts = splits_.divide(parent.rows, parent.best, may_split);
            trees.nodes[parent.index] = tree_node::branch(parts.column, parts.threshold, parts.missing_right, left);
            return parts;
        }
        level_search<>::candidate& chosen = level_candidates_[parent.best.position];
        trees.nodes[parent.index] = tree_node::make_categorical(chosen.column, trees.level_splits.size(), left);
        const level_set& left_levels = trees.level_splits.emplace_back(std::move(chosen.test)).left;
        const auto is_left = [&](std::size_t row) { return left_levels.contains(levels_.get_key(row, chosen.column)); };
        return splits_.divide_if(parent.rows, is_left, may_split);
    }

    /// Replaces the leaf's best split if a categorical input has a better one.
    void search_levels(leaf& next) {
        node_rows_.clear();
        splits_.for_each_row(next.rows,
                             [this](std::size_t row) { node_rows_.push_back(static_cast<std::uint32_t>(row)); });
        if (auto found = levels_.find_split(categorical_columns_, node_rows_, next.rows.sum, next.best.score)) {
            next.is_categorical = true;
            next.best = {.score = static_cast<float>(found->score),
                         .position = static_cast<std::uint32_t>(level_candidates_.size())};
            level_candidates_.push_back(std::move(*found));
        }
    }

    /// The gain is  (G_left^2 / (H_left + l2) + G_right^2 / (H_right + l2) - G^2 / (H + l2)) / 2 - min_gain.
    void consider(leaf next, bool searched) {
        if (searched && next.rows.count >= 2) {
            if (!numeric_columns_.empty()) {
                next.best = splits_.best_split(next.rows, rule_);
            }
            if (!categorical_columns_.empty()) {
                search_levels(next);
            }
            const double gain = next.best.score - rule_.score(next.rows.sum);
            if (gain > least_gain_ + (1e-6 * next.best.score)) { // the score is a float
                next.priority = Growth::priority(gain, next.depth, options_);
                open_.push_back(next);
                std::ranges::push_heap(open_, {}, &leaf::priority);
                return;
            }
        }
        finish(next);
    }

    void finish(const leaf& next) {
        splits_.close(next.rows);
        leaves_.push_back(next);
    }

    Splits& splits_;
    level_search<> levels_;
    tree_options options_;
    double min_leaf_rows_;
    std::size_t max_depth_;
    std::size_t max_leaves_;
    split_rule rule_;
    double least_gain_ = 0;
    std::vector<std::size_t> numeric_columns_;
    std::vector<std::size_t> categorical_columns_;
    std::vector<std::uint32_t> node_rows_;
    std::vector<level_search<>::candidate> level_candidates_;
    std::vector<leaf> open_;
    std::vector<leaf> leaves_;
};

} // namespace boule::inline BOULE_ARCH::detail
