#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/error.hpp>

#include <cmath>
#include <cstddef>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// Whether any input is categorical.
[[nodiscard]] inline bool has_categories(dataset_view data) {
    for (const column_info& column : data.schema) {
        if (column.is_categorical()) {
            return true;
        }
    }
    return false;
}

/// Throws invalid_data if an input is categorical. `model_name` is a model that would read its indices as magnitudes.
inline void check_no_categories(dataset_view data, std::string_view model_name) {
    for (std::size_t j = 0; j < data.schema.size() && j < data.columns(); ++j) {
        if (data.schema[j].is_categorical()) {
            fail<invalid_data>("column ", data.name(j), " is categorical, and ", model_name,
                               " takes only numeric inputs; put one_hot before it in a pipeline");
        }
    }
}

/// The level index in a cell of a categorical column, or `level_count` if the level is missing or not listed.
/// Throws invalid_data, naming the column with index `column`, for a negative or fractional value.
[[nodiscard]] inline std::size_t to_level_index(double value, std::size_t level_count, std::size_t column) {
    if (std::isnan(value)) {
        return level_count;
    }
    require<invalid_data>(std::isfinite(value) && value >= 0 && value == std::floor(value), "column ", column + 1,
                          ": the value is ", value, "; expected a level index, an integer from 0 to ", level_count);
    return value < static_cast<double>(level_count) ? static_cast<std::size_t>(value) : level_count;
}

} // namespace boule::inline BOULE_ARCH
