#pragma once

#include <boule/core/matrix.hpp>
#include <boule/design/run_pool.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/stats/quantile.hpp>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The indices at which each kind of run starts among a pool's points. The known runs come first.
struct point_layout {
    std::size_t first_failed;
    std::size_t first_pending;
    std::size_t first_candidate;

    explicit point_layout(const run_pool& pool)
        : first_failed(pool.known.rows()), first_pending(first_failed + pool.failed.rows()),
          first_candidate(first_pending + pool.pending.rows()) {}
};

/// The rows of `parts`, one part after another.
[[nodiscard]] inline matrix stack_runs(std::initializer_list<const matrix*> parts) {
    matrix runs;
    for (const matrix* part : parts) {
        for (std::size_t i = 0; i < part->rows(); ++i) {
            runs.append_row(part->row(i));
        }
    }
    return runs;
}

/// The points at which a surrogate is evaluated, with a column for each point.
struct surrogate_points {
    padded_matrix coordinates{};                 ///< A row for each input that varies.
    std::vector<double> max_squared_distances{}; ///< 1 for a number; less for a category, between any two levels.
    /// No rows without a source. Otherwise the mean and the standard deviation of its standardised prediction.
    padded_matrix source{};

    [[nodiscard]] std::size_t size() const { return coordinates.columns(); }
    [[nodiscard]] bool has_source() const { return source.rows() > 0; }

    [[nodiscard]] surrogate_points select_points(std::span<const std::size_t> indices) const {
        const auto select_columns = [indices](const padded_matrix& values) {
            padded_matrix result(values.rows(), indices.size());
            for (std::size_t j = 0; j < values.rows(); ++j) {
                for (std::size_t i = 0; i < indices.size(); ++i) {
                    result(j, i) = values(j, indices[i]);
                }
            }
            return result;
        };
        return {select_columns(coordinates), max_squared_distances, select_columns(source)};
    }
};

/// Maps each number to the mean of its share of the range and its quantile among `runs`, which evens out skewed
/// columns. The levels of a categorical or two-valued column are equally far apart.
template <class = void>
[[nodiscard]] surrogate_points encode_runs(const matrix& runs, std::span<const std::size_t> categorical_columns) {
    constexpr double squared_level_distance = 0.3; // that between two uniform numbers averages 1/6
    surrogate_points points;
    matrix coordinates(0, runs.rows());
    for (std::size_t j = 0; j < runs.columns(); ++j) {
        const std::vector<double> sorted = sort_present(runs.column(j));
        const double low = sorted.front();
        const double high = sorted.back();
        if (low == high) {
            continue;
        }
        const bool is_categorical =
            std::ranges::contains(categorical_columns, j) || *std::ranges::upper_bound(sorted, low) == high;
        std::vector<double> values = runs.column(j).to_vector();
        for (double& value : values) {
            const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
            const double rank = static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2;
            value = is_categorical ? rank
                                   : (((value - low) / (high - low)) + (rank / static_cast<double>(sorted.size()))) / 2;
        }
        coordinates.append_row(values);
        points.max_squared_distances.push_back(is_categorical ? squared_level_distance : 1);
    }
    points.coordinates = padded_matrix(coordinates.rows(), runs.rows());
    for (std::size_t j = 0; j < coordinates.rows(); ++j) {
        std::ranges::copy(coordinates.row(j), points.coordinates.row(j).begin());
    }
    return points;
}

} // namespace boule::inline BOULE_ARCH::detail
