#pragma once

#include <boule/io/import/detail/forest_builder.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

[[nodiscard]] inline std::vector<std::string_view> split_tokens(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> tokens;
    for (std::size_t first = text.find_first_not_of(separators); first != std::string_view::npos;) {
        const std::size_t end = text.find_first_of(separators, first);
        tokens.push_back(text.substr(first, end - first));
        first = text.find_first_not_of(separators, end);
    }
    return tokens;
}

/// The lines `key=value` of the header or of one tree.
struct lightgbm_section {
    std::map<std::string_view, std::string_view> lines;

    [[nodiscard]] std::string_view get_text(std::string_view key) const {
        require<invalid_state>(lines.contains(key), "LightGBM model: the line ", key, " is absent");
        return lines.at(key);
    }

    [[nodiscard]] double get_number(std::string_view key) const { return parse_imported_number(get_text(key), key); }

    /// The line may be absent if `size` is 0.
    [[nodiscard]] std::vector<double> get_numbers(std::string_view key, double size) const {
        std::vector<double> values;
        for (const std::string_view token : split_tokens(size > 0 ? get_text(key) : "", " ")) {
            values.push_back(parse_imported_number(token, key));
        }
        require<invalid_state>(static_cast<double>(values.size()) == size, "LightGBM model: ", key, " has ",
                               values.size(), " values; expected ", size);
        return values;
    }
};

/// LightGBM reads a value this close to 0 as 0, so a threshold inside that band acts at its edge.
[[nodiscard]] inline double move_out_of_zero_band(double threshold) {
    constexpr double band = 1e-35F;
    if (std::abs(threshold) > band || std::isnan(threshold)) {
        return threshold;
    }
    return threshold < 0 ? std::nextafter(-band, -infinity) : band;
}

/// The codes whose bits are set in the 32-bit `words` go left. Any other value, or a missing one, goes right.
[[nodiscard]] inline level_split make_bitset_split(std::span<const double> words) {
    level_split split{.right_share = 1};
    std::uint32_t key = 1;
    for (const double word : words) {
        const std::size_t bits = to_checked_index(word, std::size_t{1} << 32U, "a word of cat_threshold");
        for (unsigned bit = 0; bit < 32; ++bit, ++key) {
            if (((bits >> bit) & 1U) != 0) {
                split.left.append(key);
            }
        }
    }
    return split;
}

/// A threshold on the codes of an ordered pandas category. LightGBM reads an unlisted level as missing.
[[nodiscard]] inline level_split make_ordered_split(double threshold, bool missing_right, std::size_t level_count) {
    level_split split{.right_share = missing_right ? 1.0 : 0.0};
    for (std::uint32_t code = 0; code < level_count; ++code) {
        (code > threshold ? split.right : split.left).append(1 + code);
    }
    return split;
}

/// `weight` multiplies the leaves.
inline void append_lightgbm_tree(forest_builder& builder, const lightgbm_section& tree, double weight) {
    require<invalid_state>(!tree.lines.contains("is_linear") || tree.get_number("is_linear") == 0,
                           "LightGBM model: linear_tree is not supported");
    const double branch_count = tree.get_number("num_leaves") - 1;
    const std::vector<double> leaves = tree.get_numbers("leaf_value", branch_count + 1);
    const std::vector<double> columns = tree.get_numbers("split_feature", branch_count);
    const std::vector<double> thresholds = tree.get_numbers("threshold", branch_count);
    const std::vector<double> decisions = tree.get_numbers("decision_type", branch_count);
    const std::vector<double> lefts = tree.get_numbers("left_child", branch_count);
    const std::vector<double> rights = tree.get_numbers("right_child", branch_count);
    const double set_count = tree.lines.contains("num_cat") ? tree.get_number("num_cat") : 0;
    const std::vector<double> bounds = tree.get_numbers("cat_boundaries", set_count > 0 ? set_count + 1 : 0);
    const std::vector<double> words = tree.get_numbers("cat_threshold", bounds.empty() ? 0 : bounds.back());
    // Leaf k is numbered -k - 1.
    builder.append_tree(lefts.empty() ? -1 : 0, leaves.size() + lefts.size(), [&](double id) {
        if (id < 0) {
            return foreign_node{weight * leaves[to_checked_index(-id - 1, leaves.size(), "a leaf")]};
        }
        const std::size_t i = to_checked_index(id, lefts.size(), "a node");
        foreign_node node{
            move_out_of_zero_band(thresholds[i]), false, builder.to_column(columns[i]), false, lefts[i], rights[i]};
        // Bit 0: categorical. Bit 1: missing goes left. Bits 2 and 3: missing is nothing (NaN reads as 0), 0, or NaN.
        const std::size_t decision = to_checked_index(decisions[i], 12, "a decision type");
        if ((decision & 1U) != 0) {
            const std::size_t set =
                to_checked_index(thresholds[i], bounds.empty() ? 0 : bounds.size() - 1, "a category set");
            const std::span<const double> bitset = get_checked_range(words, bounds[set], bounds[set + 1]);
            builder.count_level_keys(32 * bitset.size());
            node.levels = make_bitset_split(bitset);
            return node;
        }
        require<invalid_state>(decision >> 2U != 1, "LightGBM model: zero_as_missing is not supported");
        node.missing_right = decision >> 2U == 2 ? (decision & 2U) == 0 : thresholds[i] < 0;
        if (const std::size_t level_count = builder.get_level_count(node.column); level_count > 0) {
            builder.count_level_keys(level_count);
            node.levels = make_ordered_split(thresholds[i], node.missing_right, level_count);
        }
        return node;
    });
}

} // namespace boule::inline BOULE_ARCH::detail
