#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>
#include <boule/models/trees/detail/gradients.hpp>
#include <boule/models/trees/detail/split_scan.hpp>
#include <boule/models/trees/level_split.hpp>
#include <boule/models/trees/options.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Finds a node's best split on the categorical inputs.
///
/// The levels that the node holds are ordered by their mean slope, shrunk to the node's, and each prefix of that order
/// is a candidate (Fisher, 1958). The score uses the shrunk slopes too, so that an input does not win by having many
/// levels of few rows. The order and the choice of input are randomised, so that successive trees do not repeat one
/// chance grouping of the levels.
template <class = void>
class level_search {
public:
    struct candidate {
        double score = 0; ///< As split::score.
        std::size_t column = 0;
        level_split test{};
    };

    /// Throws invalid_data for a categorical value that is not a level index.
    explicit level_search(dataset_view data) : keys_(data.columns()) {
        for (std::size_t j = 0; j < data.columns(); ++j) {
            const std::size_t level_count = data.get_level_count(j);
            for (std::size_t i = 0; level_count > 0 && i < data.rows(); ++i) {
                const double value = data.inputs(i, j);
                keys_[j].push_back(std::isnan(value)
                                       ? level_set::missing_key
                                       : 1 + static_cast<std::uint32_t>(to_level_index(value, level_count, j)));
            }
            sums_.resize(std::max(sums_.size(), level_count + 2));
        }
    }

    [[nodiscard]] bool is_categorical(std::size_t column) const { return !keys_[column].empty(); }
    [[nodiscard]] std::uint32_t get_key(std::size_t row, std::size_t column) const { return keys_[column][row]; }

    /// Starts a tree. `gradients` must outlive its searches.
    void begin_tree(const rounded_gradients& gradients, split_rule rule, const tree_options& options,
                    std::uint64_t seed) {
        gradients_ = gradients.values;
        rule_ = rule;
        smoothing_ = options.level_smoothing * gradients.curvature_scale;
        noise_ = options.level_noise;
        random_ = random_engine(seed);
    }

    /// The split to take in place of a numeric one with `numeric_score`, if any. `rows`, at least 2, sum to `total`.
    [[nodiscard]] std::optional<candidate> find_split(std::span<const std::size_t> columns,
                                                      std::span<const std::uint32_t> rows, packed_gradient total,
                                                      double numeric_score) {
        const double mean = slope_of(total) / static_cast<double>(curvature_of(total));
        double variance = 0;
        for (const std::uint32_t row : rows) {
            const double deviation = slope_of(gradients_[row]) - (mean * curvature_of(gradients_[row]));
            variance += deviation * deviation / curvature_of(gradients_[row]);
        }
        variance /= static_cast<double>(rows.size() - 1);

        std::optional<candidate> best;
        double best_gain = std::max(numeric_score - rule_.score(total), 0.0);
        for (const std::size_t column : columns) {
            sum_levels(keys_[column], rows);
            sort_levels(mean, variance);
            const prefix found = find_best_prefix(total);
            const double gain = (found.score - rule_.score(total)) * std::exp(noise_ * random_.normal());
            if (found.size > 0 && gain > best_gain) {
                best_gain = gain;
                best = {found.score,
                        column,
                        {make_set(std::span(levels_).first(found.size)),
                         make_set(std::span(levels_).subspan(found.size)), found.right_share}};
            }
        }
        return best;
    }

private:
    struct level {
        std::uint32_t key = 0;
        std::uint32_t arrival =
            0; ///< Order of first occurrence. Breaks ties, so the order of the level list has no effect.
        packed_gradient sum = 0;
        double effect = 0; ///< The shrunk mean slope, less the node's.
        double sort_key = 0;
    };

    /// The split of levels_ with the first `size` on the left; 0 if none is allowed.
    struct prefix {
        std::size_t size = 0;
        double score = 0;
        double right_share = 0;
    };

    [[nodiscard]] static bool is_before(const level& a, const level& b) {
        return a.sort_key != b.sort_key ? a.sort_key < b.sort_key : a.arrival < b.arrival;
    }

    /// Fills levels_. The gradient of a node's row is never 0.
    void sum_levels(std::span<const std::uint32_t> keys, std::span<const std::uint32_t> rows) {
        levels_.clear();
        for (const std::uint32_t row : rows) {
            if (sums_[keys[row]] == 0) {
                levels_.push_back({keys[row], static_cast<std::uint32_t>(levels_.size())});
            }
            sums_[keys[row]] += gradients_[row];
        }
        for (level& next : levels_) {
            next.sum = std::exchange(sums_[next.key], 0);
        }
    }

    /// Sorts by a draw from each effect's posterior. `mean` and `variance` are of the node's slopes per curvature.
    void sort_levels(double mean, double variance) {
        for (level& next : levels_) {
            const double weight = curvature_of(next.sum) + smoothing_;
            next.effect = (slope_of(next.sum) - (mean * curvature_of(next.sum))) / weight;
            next.sort_key = next.effect + (noise_ * random_.normal() * std::sqrt(variance / weight));
        }
        std::sort(levels_.begin(), levels_.end(), is_before);
    }

    [[nodiscard]] prefix find_best_prefix(packed_gradient total) const {
        const double total_curvature = curvature_of(total);
        double centre = slope_of(total) / total_curvature; // keeps the sum of the shrunk slopes equal to the node's
        for (const level& next : levels_) {
            centre -= next.effect * curvature_of(next.sum) / total_curvature;
        }
        prefix best;
        double left_slope = 0;
        double left_curvature = 0;
        for (std::size_t k = 0; k + 1 < levels_.size(); ++k) {
            left_slope += (centre + levels_[k].effect) * curvature_of(levels_[k].sum);
            left_curvature += curvature_of(levels_[k].sum);
            const double right_slope = slope_of(total) - left_slope;
            const double right_curvature = total_curvature - left_curvature;
            const double score = (left_slope * left_slope / (left_curvature + rule_.l2)) +
                                 (right_slope * right_slope / (right_curvature + rule_.l2));
            if (score > best.score && std::min(left_curvature, right_curvature) >= rule_.least_curvature) {
                best = {k + 1, score, right_curvature / total_curvature};
            }
        }
        return best;
    }

    [[nodiscard]] level_set make_set(std::span<const level> levels) {
        sorted_keys_.clear();
        for (const level& next : levels) {
            sorted_keys_.push_back(next.key);
        }
        std::sort(sorted_keys_.begin(), sorted_keys_.end());
        level_set result;
        for (const std::uint32_t key : sorted_keys_) {
            result.append(key);
        }
        return result;
    }

    std::vector<std::vector<std::uint32_t>> keys_; ///< By column and row; empty for a numeric column.
    std::vector<packed_gradient> sums_;            ///< By key; all 0 between searches.
    std::span<const packed_gradient> gradients_;
    split_rule rule_;
    double smoothing_ = 0; ///< In the units of the rounded curvature.
    double noise_ = 0;
    random_engine random_;
    std::vector<level> levels_;
    std::vector<std::uint32_t> sorted_keys_;
};

} // namespace boule::inline BOULE_ARCH::detail
