#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/columns.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Turns the level indices of one column into those of another, by level name.
class level_map {
public:
    /// The identity.
    level_map() = default;

    /// The identity unless both columns are categorical and their levels differ. A level that `to` lacks becomes its
    /// unlisted level.
    level_map(const column_info& from, const column_info& to) {
        if (!from.is_categorical() || !to.is_categorical() || from.categories == to.categories) {
            return;
        }
        for (const std::string& level : from.categories) {
            const auto match = std::find(to.categories.begin(), to.categories.end(), level);
            indices_.push_back(static_cast<std::size_t>(match - to.categories.begin()));
        }
        indices_.push_back(to.categories.size());
    }

    [[nodiscard]] bool is_identity() const { return indices_.empty(); }

    /// A missing value stays missing. `column` is the index of the value's column, for error messages.
    [[nodiscard]] double apply(double value, std::size_t column) const {
        return is_identity() || std::isnan(value)
                   ? value
                   : static_cast<double>(indices_[to_level_index(value, indices_.size() - 1, column)]);
    }

    [[nodiscard]] state save() const { return state().set("indices", indices_); }

    [[nodiscard]] static level_map load(const state_reader& in) {
        level_map result;
        result.indices_ = in["indices"].counts(std::size_t{1} << 24U);
        return result;
    }

private:
    std::vector<std::size_t> indices_; ///< One for each level of `from`, and one for its unlisted level.
};

/// As check_compatible, but two categorical columns may list different levels, which a level_map then matches.
inline void check_compatible_by_level_name(const column_info& source, const column_info& target) {
    const bool are_categorical = source.is_categorical() && target.is_categorical();
    check_compatible({.unit = source.unit, .categories = (are_categorical ? target : source).categories}, target);
}

/// `columns`, with the further levels of each one's match in `others` appended to its own.
[[nodiscard]] inline std::vector<column_info> merge_levels(std::vector<column_info> columns,
                                                           std::span<const column_info> others) {
    const column_indices matches = match_columns(columns, others);
    for (std::size_t j = 0; j < columns.size(); ++j) {
        std::vector<std::string>& levels = columns[j].categories;
        if (levels.empty() || !matches[j] || levels == others[*matches[j]].categories) {
            continue;
        }
        for (const std::string& level : others[*matches[j]].categories) {
            if (std::find(levels.begin(), levels.end(), level) == levels.end()) {
                levels.push_back(level);
            }
        }
    }
    return columns;
}

/// `data`, with each categorical input re-indexed to the levels of the entry of `columns` at the same index.
[[nodiscard]] inline dataset reindex_levels(dataset data, std::span<const column_info> columns) {
    for (std::size_t j = 0; j < data.schema.size() && j < columns.size(); ++j) {
        if (const level_map levels(data.schema[j], columns[j]); !levels.is_identity()) {
            for (std::size_t i = 0; i < data.rows(); ++i) {
                data.inputs(i, j) = levels.apply(data.inputs(i, j), j);
            }
            data.schema[j].categories = columns[j].categories;
        }
    }
    return data;
}

} // namespace boule::inline BOULE_ARCH
