#pragma once

#include <boule/core/concat.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Ordering and splitting of names.

namespace boule::inline BOULE_ARCH {

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// An order of names that ignores case and counts numbers by their size: x2 before X10.
[[nodiscard]] inline bool name_precedes(std::string_view first, std::string_view second) {
    const auto key = [](std::string_view name) {
        const std::string lower = fold_case(name);
        std::string padded;
        for (std::size_t i = 0; i < lower.size(); ++i) {
            if (is_digit(lower[i]) && (i == 0 || !is_digit(lower[i - 1]))) {
                const std::size_t digits = std::min(lower.find_first_not_of("0123456789", i), lower.size()) - i;
                padded.append(8 - std::min<std::size_t>(digits, 8), '0');
            }
            padded += lower[i];
        }
        return concat(padded, '\0', name);
    };
    return key(first) < key(second);
}

/// The name in lower case, without spaces and underscores. One is kept between digits, as x1_1 is not x11.
[[nodiscard]] inline std::string normalize_name(std::string_view name) {
    std::string key;
    bool is_after_separator = false;
    for (const char c : fold_case(name)) {
        if (c != ' ' && c != '_') {
            key += is_after_separator && is_digit(c) && !key.empty() && is_digit(key.back()) ? "_" : "";
            key += c;
        }
        is_after_separator = c == ' ' || c == '_';
    }
    return key;
}

/// The trimmed items of a comma-separated list. A comma inside brackets belongs to its item.
[[nodiscard]] inline std::vector<std::string> split_list(std::string_view list) {
    std::vector<std::string> items;
    int depth = 0;
    std::size_t first = 0;
    for (std::size_t i = 0; i <= list.size(); ++i) {
        if (i == list.size() || (list[i] == ',' && depth <= 0)) {
            items.emplace_back(trimmed(list.substr(first, i - first)));
            first = i + 1;
        } else {
            depth += list[i] == '(' || list[i] == '[' ? 1 : list[i] == ')' || list[i] == ']' ? -1 : 0;
        }
    }
    return items;
}

} // namespace boule::inline BOULE_ARCH
