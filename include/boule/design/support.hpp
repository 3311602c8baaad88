#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How far a point lies from the rows that a model learned from: the mean distance, in standardised inputs, to its
/// three nearest rows. The unit is the distance that nine in ten of those rows keep from their own neighbours, so up to
/// 1 a point is no farther from its neighbours than the rows on which the model's error was measured.
class support_distance {
public:
    /// `rows` has at least 2 rows and no missing value. Repeated rows count once.
    template <class = void>
    explicit support_distance(const matrix& rows) : scaling_(column_scaling::of(rows)) {
        const matrix scaled = map_rows(scaling_, rows);
        for (std::size_t i = 0; i < scaled.rows(); ++i) {
            rows_.emplace_back(scaled.row(i).begin(), scaled.row(i).end());
        }
        std::ranges::sort(rows_);
        rows_.erase(std::unique(rows_.begin(), rows_.end()), rows_.end());
        require<invalid_data>(rows_.size() >= 2, "all the known rows are the same");
        std::vector<double> distances;
        for (const std::vector<double>& row : rows_) {
            distances.push_back(get_neighbour_distance(row, 1));
        }
        std::ranges::sort(distances);
        unit_ = distances[9 * distances.size() / 10];
    }

    template <class = void>
    [[nodiscard]] double operator()(std::span<const double> point) const {
        std::vector<double> scaled(point.size());
        scaling_.apply(point, scaled);
        return get_neighbour_distance(scaled, 0) / unit_;
    }

private:
    /// `skipped` is 1 for a known row, which is its own nearest.
    template <class = void>
    [[nodiscard]] double get_neighbour_distance(std::span<const double> point, std::size_t skipped) const {
        std::array<double, 4> nearest{infinity, infinity, infinity, infinity};
        for (const std::vector<double>& row : rows_) {
            double squared = 0;
            for (std::size_t j = 0; j < point.size(); ++j) {
                squared += (point[j] - row[j]) * (point[j] - row[j]);
            }
            if (squared < nearest.back()) {
                nearest.back() = squared;
                std::ranges::sort(nearest);
            }
        }
        const std::size_t count = std::min<std::size_t>(3, rows_.size() - 1);
        double sum = 0;
        for (std::size_t k = 0; k < count; ++k) {
            sum += std::sqrt(nearest[k + skipped]);
        }
        return sum / static_cast<double>(count);
    }

    column_scaling scaling_;
    std::vector<std::vector<double>> rows_;
    double unit_ = 1;
};

} // namespace boule::inline BOULE_ARCH
