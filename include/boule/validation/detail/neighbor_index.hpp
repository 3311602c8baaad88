#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>
#include <boule/core/scaling.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The given columns of `data` as points whose distance is the root mean square difference in units of `scales`.
/// Rows with different levels of a categorical column are far apart, and a missing value counts as the mean.
[[nodiscard]] inline matrix make_recipe_points(dataset_view data, std::span<const std::size_t> columns,
                                               std::span<const scale> scales) {
    double numeric_count = 0;
    for (std::size_t c = 0; c < columns.size(); ++c) {
        numeric_count += data.get_level_count(columns[c]) == 0 && !scales[c].constant() ? 1 : 0;
    }
    const double factor = 1 / std::sqrt(std::max(numeric_count, 1.0));
    matrix points(data.rows(), columns.size());
    for (std::size_t i = 0; i < points.rows(); ++i) {
        for (std::size_t c = 0; c < columns.size(); ++c) {
            const double value = data.inputs(i, columns[c]);
            points(i, c) = std::isnan(value)                      ? 0
                           : data.get_level_count(columns[c]) > 0 ? 10 * (value + 1)
                                                                  : factor * scales[c].apply(value);
        }
    }
    return points;
}

/// Finds the points near a query, through their order along one direction.
class neighbor_index {
public:
    static constexpr double rounding = 1e-9; ///< Points this close are equal.

    template <class = void>
    explicit neighbor_index(matrix points) : points_(std::move(points)), direction_(points_.columns()) {
        random_engine random(1);
        std::generate(direction_.begin(), direction_.end(), [&] { return random.normal(); });
        const double length = std::sqrt(sum_of_products(direction_, direction_));
        for (double& component : direction_) {
            component /= length;
        }
        for (std::size_t i = 0; i < points_.rows(); ++i) {
            order_.emplace_back(sum_of_products(direction_, points_.row(i)), i);
        }
        std::sort(order_.begin(), order_.end());
    }

    [[nodiscard]] const matrix& get_points() const { return points_; }

    /// Calls visit(index) for each point within `radius` of `query`. In a very large table it stops looking after
    /// 4,000 misses to either side.
    template <std::invocable<std::size_t> Visit>
    void visit_neighbors(std::span<const double> query, double radius, const Visit& visit) const {
        const double position = sum_of_products(direction_, query);
        const auto scan = [&](auto next, const auto& end) {
            for (std::size_t miss_count = 0;
                 next != end && miss_count < 4000 && std::abs(next->first - position) <= radius; ++next) {
                if (get_squared_distance(query, next->second) <= radius * radius) {
                    visit(next->second);
                } else {
                    ++miss_count;
                }
            }
        };
        const auto start = std::lower_bound(order_.begin(), order_.end(), std::pair(position, std::size_t{0}));
        scan(start, order_.end());
        scan(std::make_reverse_iterator(start), order_.rend());
    }

    /// The distance within which a query and a point are one recipe. Among distinct recipes, more queries have a
    /// neighbor between r and 2 r than within r, in any dimension; repeats with a little noise reverse that. Without
    /// such a gap below 0.4, the result only allows for rounding.
    template <class = void>
    [[nodiscard]] double find_repeat_radius(const matrix& queries) const {
        constexpr double max_radius = 0.4;
        constexpr std::size_t bin_count = 30; // bin b ends at 2 max_radius / sqrt(2)^b; the last has all that is nearer
        const std::size_t query_count = std::clamp<std::size_t>(10'000'000 / (points_.rows() + 1), 30, 300);
        std::vector<std::uint32_t> occupied_bins;
        for (const std::size_t q :
             sample_indices(find_indices(queries.rows(), [](std::size_t /*row*/) { return true; }), query_count, 1)) {
            std::uint32_t& bins = occupied_bins.emplace_back(0);
            for (std::size_t i = 0; i < points_.rows(); ++i) {
                const double ratio = 4 * max_radius * max_radius / get_squared_distance(queries.row(q), i);
                if (ratio >= 1 && ratio < 1 / (rounding * rounding)) {
                    bins |= 1U << std::min(static_cast<std::size_t>(std::ilogb(ratio)), bin_count - 1);
                }
            }
        }
        double radius = rounding;
        double best_score = 1.4;
        for (std::size_t bin = bin_count - 1; bin >= 2; --bin) {
            double inner_count = 0;
            double outer_count = 0;
            for (const std::uint32_t bins : occupied_bins) {
                inner_count += (bins >> bin) != 0 ? 1 : 0;
                outer_count += ((bins >> (bin - 2)) & 3U) != 0 ? 1 : 0;
            }
            const double score = (inner_count - outer_count) / std::sqrt(2 * (inner_count + outer_count));
            if (score > best_score && outer_count <= 0.6 * inner_count) {
                best_score = score;
                radius = 2 * max_radius * std::exp2(-static_cast<double>(bin - 1) / 2); // the middle of the gap
            }
        }
        return radius;
    }

private:
    [[nodiscard]] double get_squared_distance(std::span<const double> query, std::size_t index) const {
        double total = 0;
        const std::span<const double> point = points_.row(index);
        for (std::size_t j = 0; j < point.size() && total < 1; ++j) {
            total += (query[j] - point[j]) * (query[j] - point[j]);
        }
        return total;
    }

    matrix points_;
    std::vector<double> direction_;
    std::vector<std::pair<double, std::size_t>> order_; ///< Each point's position along the direction, and its index.
};

} // namespace boule::inline BOULE_ARCH::detail
