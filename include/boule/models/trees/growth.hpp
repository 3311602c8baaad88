#pragma once

#include <boule/core/search_space.hpp>
#include <boule/models/trees/options.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// Decides which leaf is split next (the highest priority), the default size of a tree, and the search space.
template <class G>
concept TreeGrowth = requires(double gain, std::size_t depth, const tree_options& options) {
    { G::name } -> std::convertible_to<std::string_view>;
    { G::max_depth } -> std::convertible_to<std::size_t>;
    { G::max_leaves } -> std::convertible_to<std::size_t>;
    { G::most_exact_rows } -> std::convertible_to<std::size_t>;
    { G::priority(gain, depth, options) } -> std::same_as<double>;
    { G::space() } -> std::same_as<search_space>;
};

/// Level by level, as XGBoost grows trees.
struct depthwise_growth {
    static constexpr std::string_view name = "depthwise";
    static constexpr std::size_t max_depth = 6;
    static constexpr std::size_t max_leaves = SIZE_MAX;
    static constexpr std::size_t most_exact_rows = 500; ///< Where histograms become faster.

    /// Without a limit on leaves the order cannot change the tree, and going deep first keeps rows in the cache.
    [[nodiscard]] static double priority(double /*gain*/, std::size_t depth, const tree_options& options) {
        return options.max_leaves ? -static_cast<double>(depth) : static_cast<double>(depth);
    }

    [[nodiscard]] static search_space space() {
        return {log_axis("learning_rate", 0.01, 0.3),  integer_axis("max_depth", 2, 8),
                integer_axis("trees", 50, 300),        real_axis("subsample", 0.5, 1),
                real_axis("column_subsample", 0.5, 1), log_axis("min_leaf_rows", 0.5, 10)};
    }
};

/// The leaf with the highest gain first, as LightGBM grows trees.
struct leafwise_growth {
    static constexpr std::string_view name = "leafwise";
    static constexpr std::size_t max_depth = SIZE_MAX;
    static constexpr std::size_t max_leaves = 31;
    /// Lopsided trees pass their rows through many nodes, so histograms pay sooner.
    static constexpr std::size_t most_exact_rows = 60;

    [[nodiscard]] static double priority(double gain, std::size_t /*depth*/, const tree_options& /*options*/) {
        return gain;
    }

    /// Section 2.2.4 of the transfer paper, and the leaf size: 20 leaves or more restrain nothing on 100 rows.
    [[nodiscard]] static search_space space() {
        return {log_axis("learning_rate", 0.001, 0.1), log_integer_axis("max_leaves", 20, 200),
                integer_axis("trees", 50, 300),        real_axis("subsample", 0.5, 1),
                real_axis("column_subsample", 0.5, 1), log_axis("min_leaf_rows", 1, 20)};
    }
};

namespace detail {

/// What is tuned when boosting continues: the shape of a tree stays as it was.
[[nodiscard]] inline search_space tree_continuation_space() {
    return {log_axis("learning_rate", 0.003, 0.3), log_integer_axis("trees", 10, 300), real_axis("subsample", 0.5, 1),
            log_axis("min_leaf_rows", 1, 15)};
}

} // namespace detail
} // namespace boule::inline BOULE_ARCH
