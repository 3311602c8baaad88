#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>
#include <boule/models/trees/detail/thresholds.hpp>
#include <boule/models/trees/forest.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A forest rearranged to predict many rows at once, one row a lane, with the same sums as the walk.
///
/// Each input becomes its 16-bit rank among the forest's thresholds. A row starts at a tree's first leaf, and the
/// branches are visited parents first: a row that stands at a branch's first leaf and is above its threshold moves
/// to the first leaf of the right child. That tests every branch, but takes no jump and no lookup.
template <class = void>
class batch_forest {
public:
    /// Nothing where the trees are so large that walking them is faster, the ranks do not fit, or a branch is
    /// categorical.
    [[nodiscard]] static std::optional<batch_forest> of(const forest& source) {
        if (!source.level_splits.empty()) {
            return std::nullopt;
        }
        batch_forest made;
        made.base_ = source.base;
        made.thresholds_.resize(source.inputs);
        for (const tree_node& node : source.nodes) {
            if (!node.is_leaf()) {
                made.thresholds_[node.column()].push_back(node.value);
            }
        }
        for (std::vector<double>& column : made.thresholds_) {
            std::ranges::sort(column);
            column.erase(std::unique(column.begin(), column.end()), column.end());
            if (column.size() >= INT16_MAX) {
                return std::nullopt;
            }
        }
        for (std::size_t t = 0; t < source.trees.size(); ++t) {
            const std::size_t end = t + 1 < source.trees.size() ? source.trees[t + 1].root : source.nodes.size();
            if (end - source.trees[t].root > 40 * lanes) {
                return std::nullopt;
            }
            const std::size_t first_leaf = made.leaves_.size();
            made.add(source, source.trees[t].root, first_leaf);
            made.trees_.push_back({made.branches_.size(), first_leaf});
        }
        return made;
    }

    [[nodiscard]] std::vector<double> predict(matrix_view rows) const {
        std::vector<double> predictions(rows.rows());
        simd::aligned_vector<std::int16_t> ranks((1 + (2 * thresholds_.size())) * block);
        for (std::size_t first = 0; first < rows.rows(); first += block) {
            const std::size_t count = std::min(block, rows.rows() - first);
            for (std::size_t j = 0; j < thresholds_.size(); ++j) {
                rank_column(rows.column(j), first, count, thresholds_[j], &ranks[(1 + (2 * j)) * block]);
            }
            const std::array<double, block> sums = sum_trees(ranks.data());
            for (std::size_t i = 0; i < count; ++i) {
                predictions[first + i] = base_ + sums[i];
            }
        }
        return predictions;
    }

private:
    using shorts = simd::batch<std::int16_t>;
    static constexpr std::size_t lanes = shorts::size;
    static constexpr std::size_t vectors = 8;
    static constexpr std::size_t block = vectors * lanes;

    struct branch {
        std::uint32_t ranks_at;
        std::int16_t threshold_rank;
        std::int16_t first_leaf;
        std::int16_t first_right_leaf;
    };
    struct tree {
        std::size_t branches_end;
        std::size_t first_leaf;
    };

    void add(const forest& source, std::uint32_t at, std::size_t tree_first_leaf) {
        const tree_node& node = source.nodes[at];
        if (node.is_leaf()) {
            leaves_.push_back(node.value);
            return;
        }
        const auto next_leaf = [&] { return static_cast<std::int16_t>(leaves_.size() - tree_first_leaf); };
        const std::vector<double>& column = thresholds_[node.column()];
        const auto rank = static_cast<std::int16_t>(std::ranges::lower_bound(column, node.value) - column.begin());
        const std::size_t own = branches_.size();
        branches_.push_back({static_cast<std::uint32_t>(node.slot * block), rank, next_leaf(), 0});
        add(source, node.left, tree_first_leaf);
        branches_[own].first_right_leaf = next_leaf();
        add(source, node.left + 1, tree_first_leaf);
    }

    /// Fills the column's two slots: missing values lowest in the first, and highest in the second.
    static void rank_column(vector_view column, std::size_t first, std::size_t count,
                            std::span<const double> thresholds, std::int16_t* slots) {
        for (std::size_t i = 0; i < count && !thresholds.empty(); i += search_width) {
            std::array<double, search_width> values{};
            for (std::size_t k = 0; k < std::min(search_width, count - i); ++k) {
                values[k] = column[first + i + k];
            }
            const std::array<std::uint32_t, search_width> ranks = count_below(thresholds, values);
            for (std::size_t k = 0; k < search_width; ++k) {
                slots[i + k] = static_cast<std::int16_t>(ranks[k]);
                slots[block + i + k] = std::isnan(values[k]) ? std::int16_t{INT16_MAX} : slots[i + k];
            }
        }
    }

    [[nodiscard]] std::array<double, block> sum_trees(const std::int16_t* ranks) const {
        std::array<double, block> sums{};
        std::array<std::int16_t, block> reached{};
        const branch* next = branches_.data();
        for (const tree& current : trees_) {
            std::array<shorts, vectors> leaf;
            leaf.fill(shorts(0));
            for (; next != branches_.data() + current.branches_end; ++next) {
                const shorts threshold(next->threshold_rank);
                const shorts from(next->first_leaf);
                const shorts to(next->first_right_leaf);
#pragma GCC unroll 8
                for (std::size_t v = 0; v < vectors; ++v) {
                    const auto above = simd::load(ranks + next->ranks_at + (v * lanes)) > threshold;
                    leaf[v] = simd::select(above & (leaf[v] == from), to, leaf[v]);
                }
            }
#pragma GCC unroll 8
            for (std::size_t v = 0; v < vectors; ++v) {
                simd::store(&reached[v * lanes], leaf[v]);
            }
            const double* values = &leaves_[current.first_leaf];
#pragma GCC unroll 8
            for (std::size_t i = 0; i < block; ++i) {
                sums[i] += values[reached[i]];
            }
        }
        return sums;
    }

    double base_ = 0;
    std::vector<std::vector<double>> thresholds_;
    std::vector<branch> branches_;
    std::vector<double> leaves_;
    std::vector<tree> trees_;
};

} // namespace boule::inline BOULE_ARCH::detail
