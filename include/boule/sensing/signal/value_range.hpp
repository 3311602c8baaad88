#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A closed interval. The default one is empty.
struct value_range {
    double low = infinity;
    double high = -infinity;

    [[nodiscard]] double get_width() const { return high - low; }
    [[nodiscard]] double get_magnitude() const { return std::max(std::abs(low), std::abs(high)); }
    /// The distance from `value` to the interval; 0 inside it.
    [[nodiscard]] double get_excess(double value) const { return std::max({low - value, value - high, 0.0}); }

    /// Allows `margin` times the width beyond each end. Noise and differences between lots reach the default.
    [[nodiscard]] bool admits(double value, double margin = 0.1) const {
        return value >= low - (margin * get_width()) && value <= high + (margin * get_width());
    }

    /// Extends the interval to `value`, unless that is missing.
    void include(double value) {
        low = std::fmin(low, value);
        high = std::fmax(high, value);
    }

    [[nodiscard]] state save() const { return std::array{low, high}; }
    [[nodiscard]] static value_range load(const state_reader& in) {
        const std::vector<double> ends = in.numbers(2);
        in.check(ends[0] <= ends[1], "the range is ", ends[0], " to ", ends[1], "; expected low <= high");
        return {ends[0], ends[1]};
    }
};

inline constexpr value_range unbounded_range{-infinity, infinity};

namespace detail {

/// The order statistic at `level` (size - 1), rounded down. 0 if there are no values. Unlike get_sorted_quantile,
/// it returns one of `values`, as a log's period must be, and takes linear time.
[[nodiscard]] inline double get_quantile(std::vector<double> values, double level) {
    if (values.empty()) {
        return 0;
    }
    const auto rank = values.begin() + static_cast<std::ptrdiff_t>(level * static_cast<double>(values.size() - 1));
    std::nth_element(values.begin(), rank, values.end()); // NOLINT(modernize-use-ranges): compiles faster
    return *rank;
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
