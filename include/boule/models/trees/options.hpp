#pragma once

#include <boule/core/options.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace boule::inline BOULE_ARCH {

enum class split_search : std::uint8_t { automatic, exact, histogram };

[[nodiscard]] constexpr std::array<std::string_view, 3> names_of(split_search /*tag*/) {
    return {"automatic", "exact", "histogram"};
}

/// Settings of gradient-boosted trees. Weights are scaled to a mean of 1, and "rows" below are sums of such weights.
struct tree_options {
    std::size_t trees = 300;                 ///< With fit_from, the trees to add.
    double learning_rate = 0.05;             ///< Shrinks each tree. Halve it and double the trees for a smoother fit.
    std::optional<std::size_t> max_depth{};  ///< Unset: 6 depth-wise, no limit leaf-wise.
    std::optional<std::size_t> max_leaves{}; ///< Unset: no limit depth-wise, 31 leaf-wise.
    std::optional<double> min_leaf_rows{};   ///< Unset: a fortieth of the rows, from 1 to 20.
    double subsample = 0.8;                  ///< Share of the rows that each tree sees.
    double column_subsample = 1;             ///< Share of the inputs that each tree sees.
    double l2 = 1;                           ///< The paper's alpha: the cost of a leaf's squared value, in rows.
    double min_gain = 0;                     ///< The paper's gamma: the cost of a leaf, in variances of the output.
    std::size_t patience = 0;                ///< Above 0: stop after this many trees without gain on held-out rows.
    double holdout_share = 0.15;             ///< Of the rows or groups, held out where patience is above 0.
    split_search splits = split_search::automatic; ///< Exact on few rows, bins beyond: see the growth.
    /// In a categorical split, the weight in rows of the node's mean in each level's. Raise it if levels are
    /// overfitted.
    double level_smoothing = 1;
    /// Randomises categorical splits: the levels' order by this many standard errors, and each input's gain by a
    /// log-normal factor with this standard deviation. 0 takes the best split.
    double level_noise = 1;
    /// After early stopping, this share of the trees that were kept is added on all the rows, held-out ones included.
    double refit_share = 0;

    [[nodiscard]] double min_leaf_rows_for(std::size_t rows) const {
        return min_leaf_rows.value_or(std::clamp(static_cast<double>(rows) / 40, 1.0, 20.0));
    }
    [[nodiscard]] bool exact_for(std::size_t rows, std::size_t most_exact_rows) const {
        return splits == split_search::exact || (splits == split_search::automatic && rows <= most_exact_rows);
    }

    void fields(auto& field) {
        field("trees", trees, at_least(0).at_most(1e6));
        field("learning_rate", learning_rate, above(0).at_most(1));
        field("max_depth", max_depth, at_least(1));
        field("max_leaves", max_leaves, at_least(2));
        field("min_leaf_rows", min_leaf_rows, at_least(0));
        field("subsample", subsample, above(0).at_most(1));
        field("column_subsample", column_subsample, above(0).at_most(1));
        field("l2", l2, at_least(0).at_most(1e9));
        field("min_gain", min_gain, at_least(0));
        field("patience", patience);
        field("holdout_share", holdout_share, above(0).below(1));
        field("refit_share", refit_share, at_least(0).at_most(10));
        field("splits", splits);
        field("level_smoothing", level_smoothing, at_least(0).at_most(1e9));
        field("level_noise", level_noise, at_least(0).at_most(10));
    }
};

} // namespace boule::inline BOULE_ARCH
