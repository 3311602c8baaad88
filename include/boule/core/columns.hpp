#pragma once

#include <boule/core/error.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

enum class column_kind : std::uint8_t { number, time, text };

[[nodiscard]] constexpr std::array<std::string_view, 3> names_of(column_kind /*tag*/) {
    return {"number", "time", "text"};
}

/// What is known of a column apart from its values.
struct column_info {
    std::string name{}; ///< Empty: the column is identified by its position.
    std::string unit{}; ///< Empty: not stated.
    column_kind kind = column_kind::number;
    /// Not empty: each value is an index into these levels. The value categories.size() is a level that is not listed.
    std::vector<std::string> categories{};

    [[nodiscard]] bool is_categorical() const { return !categories.empty(); }

    bool operator==(const column_info&) const = default;
};

/// For each expected column, its index among the available ones, or nothing if it is absent.
using column_indices = std::vector<std::optional<std::size_t>>;

/// Whether the columns are identified by name.
[[nodiscard]] inline bool has_names(std::span<const column_info> columns) {
    for (const column_info& column : columns) {
        if (!column.name.empty()) {
            return true;
        }
    }
    return false;
}

/// Matches columns by name, or by position where either side has no names. By position, lists of different sizes have
/// no match at all. Repeated names pair up in order. `is_same_name(expected, available)` compares two names.
template <std::predicate<const std::string&, const std::string&> Equal = std::equal_to<>>
[[nodiscard]] column_indices match_columns(std::span<const column_info> expected,
                                           std::span<const column_info> available, const Equal& is_same_name = {}) {
    const bool by_name = has_names(expected) && has_names(available);
    column_indices indices(expected.size());
    std::vector<std::uint8_t> is_matched(available.size());
    for (std::size_t j = 0; j < expected.size() && (by_name || expected.size() == available.size()); ++j) {
        for (std::size_t k = 0; k < available.size() && !indices[j]; ++k) {
            if (is_matched[k] == 0 && (!by_name || is_same_name(expected[j].name, available[k].name))) {
                indices[j] = k;
                is_matched[k] = 1;
            }
        }
    }
    return indices;
}

/// Throws invalid_data unless equal values mean the same in two matched columns. Units are compared as written.
inline void check_compatible(const column_info& source, const column_info& target) {
    require<invalid_data>(source.unit.empty() || target.unit.empty() || source.unit == target.unit, "column ",
                          target.name, ": its unit is ", target.unit, " in the target and ", source.unit,
                          " in the source");
    if (source.categories != target.categories) {
        fail<invalid_data>("column ", target.name, ": its categories are [", join(target.categories),
                           "] in the target and [", join(source.categories), "] in the source");
    }
}

} // namespace boule::inline BOULE_ARCH
