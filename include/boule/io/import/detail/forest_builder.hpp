#pragma once

#include <boule/io/import/imported_model.hpp>
#include <boule/text/number_format.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

inline constexpr std::size_t max_imported_inputs = 1U << 20U;
/// Over all categorical branches. A file can share one set among many branches, so its size does not bound this.
inline constexpr std::size_t max_imported_level_keys = 1U << 26U;

/// A node in another library's numbering. A row goes left where its value is at most `value`, unless `levels` is set.
struct foreign_node {
    double value = 0;
    bool is_leaf = true;
    std::size_t column = 0;
    bool missing_right = false;
    double left = 0;
    double right = 0;
    std::optional<level_split> levels{};
};

/// `index` as a position in a list of `size` items.
[[nodiscard]] inline std::size_t to_checked_index(double index, std::size_t size, std::string_view item_name) {
    require<invalid_state>(index >= 0 && index < static_cast<double>(size) && index == std::floor(index), item_name,
                           " is ", index, "; expected an integer of at least 0 and below ", size);
    return static_cast<std::size_t>(index);
}

/// The items of `values` from index `first` up to `end`.
[[nodiscard]] inline std::span<const double> get_checked_range(std::span<const double> values, double first,
                                                               double end) {
    const std::size_t end_index = to_checked_index(end, values.size() + 1, "the end of a range");
    return values.first(end_index).subspan(to_checked_index(first, end_index + 1, "the start of a range"));
}

[[nodiscard]] inline double parse_imported_number(std::string_view text, std::string_view field_name) {
    double value = 0;
    const char* const last = std::to_address(text.end());
    const auto parsed = std::from_chars(std::to_address(text.begin()), last, value);
    require<invalid_state>(parsed.ec == std::errc{} && parsed.ptr == last, field_name, " holds ", text.substr(0, 40),
                           ", which is not a number");
    return value;
}

/// The text of each item of a list of strings, numbers or booleans.
[[nodiscard]] inline std::vector<std::string> read_level_names(const state_reader& list) {
    const auto format_number = [](double value) { return std::isnan(value) ? "NaN" : exact_text(value); };
    std::vector<std::string> names;
    if (list.node().holds() == state::shape::numbers) {
        for (const double value : list.numbers()) {
            names.push_back(format_number(value));
        }
        return names;
    }
    for (const state_reader& item : list.items()) {
        if (item.node().holds() == state::shape::flag) {
            names.emplace_back(item.flag() ? "true" : "false");
        } else {
            names.push_back(item.node().holds() == state::shape::number ? format_number(item.number()) : item.text());
        }
    }
    return names;
}

/// Collects another library's trees, and validates them.
class forest_builder {
public:
    /// `categories` has an entry for each input, as in imported_model.
    forest_builder(std::vector<std::vector<std::string>> categories, tree_link link, double base)
        : trees_{.inputs = categories.size(), .base = base, .link = link}, categories_(std::move(categories)) {
        require<invalid_state>(std::isfinite(base), "the base margin is ", base);
    }

    [[nodiscard]] std::size_t to_column(double index) const {
        return to_checked_index(index, trees_.inputs, "an input");
    }

    /// 0 unless the input has level names.
    [[nodiscard]] std::size_t get_level_count(std::size_t column) const { return categories_[column].size(); }

    /// Counts `key_count` keys that a branch is about to read or store against max_imported_level_keys.
    void count_level_keys(std::size_t key_count) {
        key_count_ += key_count;
        require<invalid_state>(key_count_ <= max_imported_level_keys, "the categorical splits hold more than ",
                               max_imported_level_keys, " levels in total");
    }

    /// Appends the tree below `root`. More than `max_node_count` nodes mean that the file's links form a loop.
    template <std::invocable<double> ReadNode>
    void append_tree(double root, std::size_t max_node_count, const ReadNode& read_node) {
        const std::size_t first = trees_.nodes.size();
        std::vector<std::pair<double, std::uint32_t>> queue{{root, 0}};
        for (std::size_t k = 0; k < queue.size(); ++k) {
            require<invalid_state>(queue.size() <= max_node_count, "the nodes of tree ", trees_.trees.size(),
                                   " form a loop");
            const auto [id, depth] = queue[k];
            foreign_node node = read_node(id);
            if (node.is_leaf) {
                require<invalid_state>(std::isfinite(node.value), "a leaf holds ", node.value);
                trees_.nodes.push_back(tree_node::leaf(first + k, node.value));
                continue;
            }
            const std::size_t left = first + queue.size();
            queue.emplace_back(node.left, depth + 1);
            queue.emplace_back(node.right, depth + 1);
            if (node.levels) {
                require<invalid_state>(depth < forest::max_categorical_depth, "a categorical split is at depth ", depth,
                                       "; expected a depth below ", forest::max_categorical_depth);
                trees_.nodes.push_back(tree_node::make_categorical(node.column, trees_.level_splits.size(), left));
                trees_.level_splits.push_back(std::move(*node.levels));
            } else {
                require<invalid_state>(!std::isnan(node.value), "a threshold is not a number");
                trees_.nodes.push_back(tree_node::branch(node.column,
                                                         std::clamp(node.value, -above_all_values, above_all_values),
                                                         node.missing_right, left));
            }
        }
        trees_.trees.push_back({static_cast<std::uint32_t>(first), queue.back().second});
    }

    [[nodiscard]] imported_model finish(std::string method, std::vector<std::string> names) && {
        require<invalid_state>(names.empty() || names.size() == trees_.inputs, names.size(), " names for ",
                               trees_.inputs, " inputs");
        fit_summary summary{
            .method = std::move(method), .stop = stop_reason::budget, .iterations = trees_.trees.size()};
        return {tree_model(std::move(trees_), std::move(summary)), std::move(names), std::move(categories_)};
    }

private:
    forest trees_;
    std::vector<std::vector<std::string>> categories_;
    std::size_t key_count_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
