#pragma once

#include <boule/core/matrix.hpp>
#include <boule/stats/quantile.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The values of a column that nothing casts doubt on, against which the others are judged.
class column_bulk {
public:
    /// `sorted` is ascending and not empty.
    explicit column_bulk(std::vector<double> sorted) : sorted_(std::move(sorted)) {}

    /// `sorted` less the values at either end, up to a tenth at each, that a gap sets apart. The gap is half the range
    /// of the rest or, among positive values, a factor of 3 and a tenth of that range.
    template <class = void>
    [[nodiscard]] static column_bulk trim(std::span<const double> sorted) {
        const std::size_t max_count = sorted.size() < 6 ? 0 : std::max<std::size_t>(sorted.size() / 10, 1);
        const double core_low = sorted[max_count];
        const double core_high = sorted[sorted.size() - 1 - max_count];
        std::size_t first = 0;
        std::size_t last = sorted.size() - 1;
        for (std::size_t count = 1; count <= max_count; ++count) {
            const double low = sorted[count];
            const double low_gap = low - sorted[count - 1];
            const bool is_far_below = sorted[count - 1] > 0 && low > 3 * sorted[count - 1];
            first = low_gap > (is_far_below ? 0.1 : 0.5) * (core_high - low) ? count : first;
            const std::size_t high = sorted.size() - 1 - count;
            last = sorted[high + 1] - sorted[high] > 0.5 * (sorted[high] - core_low) ? high : last;
        }
        return column_bulk(std::vector(&sorted[first], &sorted[last] + 1));
    }

    [[nodiscard]] double get_low() const { return sorted_.front(); }
    [[nodiscard]] double get_high() const { return sorted_.back(); }

    /// The width of the bulk; for a constant column, a tenth of its value.
    [[nodiscard]] double get_range() const {
        return get_high() > get_low() ? get_high() - get_low() : std::abs(get_low()) / 10;
    }

    /// How far a value lies beyond the bulk; 0 within it, and for a missing value.
    [[nodiscard]] double get_gap(double value) const { return std::max({0.0, get_low() - value, value - get_high()}); }

    /// Whether no tail of the bulk reaches the value: it is 20 ranges away, and far away on a logarithmic scale too.
    template <class = void>
    [[nodiscard]] bool is_absurd(double value) const {
        if (get_high() == get_low() || get_gap(value) <= 20 * get_range()) {
            return false;
        }
        std::vector<double> sizes;
        for (const double other : sorted_) {
            sizes.push_back(other == 0 ? missing : std::abs(other));
        }
        sizes = sort_present(sizes);
        const double tail = std::log(sizes.back() / get_sorted_quantile(sizes, 0.5));
        return std::log(std::abs(value) / sizes.back()) > std::max(4 * tail, 2.0) && count_distinct(sizes) >= 4;
    }

    /// The density of a new value: from its nearest neighbors within the bulk, and beyond it from a Pareto tail of
    /// index 2, or of index 4 at an end that stops short, as that of a designed range does.
    [[nodiscard]] double get_density(double value) const {
        const auto count = static_cast<double>(sorted_.size());
        if (const double gap = get_gap(value); gap > 0) {
            const double shoulder = value < get_low() ? get_sorted_quantile(sorted_, 0.15) - get_low()
                                                      : get_high() - get_sorted_quantile(sorted_, 0.85);
            const double width = std::max(shoulder, 0.15 * get_range());
            const double lightness = shoulder < 0.2 * get_range() ? 2 : 1;
            return 2 / (count + 1) / width * std::pow(1 + (gap / width / lightness), -1 - (2 * lightness));
        }
        const auto index =
            static_cast<std::size_t>(std::lower_bound(sorted_.begin(), sorted_.end(), value) - sorted_.begin());
        const std::size_t reach = std::max<std::size_t>(sorted_.size() / 10, 2);
        const std::size_t first = index - std::min(index, reach);
        const std::size_t last = std::min(index + reach, sorted_.size() - 1);
        return static_cast<double>(last - first) / count / std::max(sorted_[last] - sorted_[first], 0.05 * get_range());
    }

private:
    std::vector<double> sorted_;
};

} // namespace boule::inline BOULE_ARCH::detail
