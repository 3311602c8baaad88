#pragma once

#include <boule/core/matrix.hpp>
#include <boule/table/table.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A categorical input has at most this many levels.
inline constexpr std::size_t max_level_count = 1000;

namespace detail {

/// What two spellings of one level share: case, outer spaces and a final full stop do not matter, nor does the form of
/// a number.
[[nodiscard]] inline std::string make_level_key(std::string_view text) {
    text = trimmed(text);
    text.remove_suffix(text.size() > 1 && text.ends_with('.') ? 1 : 0);
    const std::optional<double> number = parse_plain_number(text);
    return number ? exact_text(*number) : fold_case(text);
}

[[nodiscard]] inline std::string get_level_text(const column& cells, std::size_t row) {
    return cells.kind == column_kind::number ? exact_text(cells.values[row]) : std::string(trimmed(cells.texts[row]));
}

} // namespace detail

/// `levels`, then the others that the column holds, in the order of their names and as first spelled.
template <class = void>
[[nodiscard]] std::vector<std::string> collect_levels(const column& cells, std::vector<std::string> levels = {}) {
    std::map<std::string, std::string> spellings;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        if (!cells.is_missing(i)) {
            const std::string text = detail::get_level_text(cells, i);
            spellings.try_emplace(detail::make_level_key(text), text);
        }
    }
    for (const std::string& level : levels) {
        spellings.erase(detail::make_level_key(level));
    }
    std::vector<std::string> keys;
    for (const auto& [key, text] : spellings) {
        keys.push_back(key);
    }
    std::stable_sort(keys.begin(), keys.end(), name_precedes);
    for (const std::string& key : keys) {
        levels.push_back(spellings[key]);
    }
    return levels;
}

/// Each cell's index in `levels`: missing for an empty cell, and levels.size() for one that is not listed.
template <class = void>
[[nodiscard]] std::vector<double> encode_levels(const column& cells, std::span<const std::string> levels) {
    std::map<std::string, double> indices;
    for (std::size_t k = 0; k < levels.size(); ++k) {
        indices.try_emplace(detail::make_level_key(levels[k]), static_cast<double>(k));
    }
    std::vector<double> values(cells.size(), missing);
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (!cells.is_missing(i)) {
            const auto found = indices.find(detail::make_level_key(detail::get_level_text(cells, i)));
            values[i] = found == indices.end() ? static_cast<double>(levels.size()) : found->second;
        }
    }
    return values;
}

} // namespace boule::inline BOULE_ARCH
