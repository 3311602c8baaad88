#pragma once

#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The values that are not missing, in ascending order.
template <class = void>
[[nodiscard]] std::vector<double> sort_present(vector_view values) {
    std::vector<double> sorted = values.to_vector();
    std::erase_if(sorted, [](double value) { return std::isnan(value); });
    std::sort(sorted.begin(), sorted.end());
    return sorted;
}

/// The quantile at `level`, from 0 to 1, by linear interpolation. Missing if `sorted` is empty.
[[nodiscard]] inline double get_sorted_quantile(std::span<const double> sorted, double level) {
    if (sorted.empty()) {
        return missing;
    }
    const double position = level * static_cast<double>(sorted.size() - 1);
    const auto index = static_cast<std::size_t>(position);
    return std::lerp(sorted[index], sorted[std::min(index + 1, sorted.size() - 1)], position - std::floor(position));
}

[[nodiscard]] inline std::size_t count_missing(vector_view values) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        count += std::isnan(values[i]) ? 1 : 0;
    }
    return count;
}

/// The number of different values that are not missing.
template <class = void>
[[nodiscard]] std::size_t count_distinct(vector_view values) {
    std::vector<double> sorted = sort_present(values);
    return static_cast<std::size_t>(std::unique(sorted.begin(), sorted.end()) - sorted.begin());
}

} // namespace boule::inline BOULE_ARCH
