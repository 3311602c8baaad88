#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>
#include <boule/models/gaussian_process/hyperparameters.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/numerics/vector_exp.hpp>

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The part of a Gaussian process's covariance that its categorical inputs decide. For levels a and b of one input, the
/// joint kernel is multiplied by
///
///     exp(-[a != b] / length^2 - (z_a - z_b)^2 / 2)
///
/// with latent coordinates z (Zhang et al., 2020), and the main effects add variance [a = b]. A value that is no level
/// index is an unseen level: it has z = 0, and differs from the level of every other row. The cost of a pair of rows
/// does not depend on the number of levels.
class level_covariance {
public:
    level_covariance(const gp_hyperparameters& learned, const matrix& points) : point_count_(points.rows()) {
        for (std::size_t j = 0; j < learned.columns.size(); ++j) {
            if (const gp_column& column = learned.columns[j]; column.is_categorical()) {
                const std::vector<double> zeros(simd::padded<double>(point_count_));
                inputs_.push_back({j, std::exp(-2 * column.log_length), std::exp(column.log_additive_variance),
                                   column.levels, zeros, zeros});
                input& added = inputs_.back();
                for (std::size_t i = 0; i < point_count_; ++i) {
                    const level found = added.get_level(points.row(i));
                    added.point_levels[i] = found.index < 0 ? -2 - static_cast<double>(i) : found.index;
                    added.point_coordinates[i] = found.coordinate;
                }
            }
        }
    }

    /// True if no input is categorical.
    [[nodiscard]] bool empty() const { return inputs_.empty(); }

    /// The sum of the main effects' variances.
    [[nodiscard]] double get_effect_variance() const {
        double total = 0;
        for (const input& column : inputs_) {
            total += column.effect_variance;
        }
        return total;
    }

    /// Multiplies values[i] by the factor of the row with point i, from i = first on, which is a multiple of the lanes.
    void multiply_by_factors(std::span<const double> row, double* values, std::size_t first) const {
        for (std::size_t i = first; i < point_count_; i += simd::lanes<double>) {
            batch exponent(0.0);
            for (const input& column : inputs_) {
                const level found = column.get_level(row);
                const batch offset = simd::load(&column.point_coordinates[i]) - found.coordinate;
                exponent += (offset * offset * 0.5) + column.select(i, found, 0, column.separation);
            }
            simd::store(values + i, simd::load(values + i) * simd::decay(exponent));
        }
    }

    /// Adds the constant 1 and the main effects' covariance with point i to values[i], from i = first on.
    void add_effects(std::span<const double> row, double* values, std::size_t first) const {
        for (std::size_t i = first; i < point_count_; i += simd::lanes<double>) {
            batch total = simd::load(values + i) + 1.0;
            for (const input& column : inputs_) {
                total += column.select(i, column.get_level(row), column.effect_variance, 0);
            }
            simd::store(values + i, total);
        }
    }

    /// Adds the derivatives of the sum of weights(i, j) covariance(i, j) over i <= j to `gradient`. `products` holds
    /// each weight times the whole joint term.
    void differentiate(const padded_matrix& weights, const padded_matrix& products,
                       gp_hyperparameters& gradient) const {
        for (const input& column : inputs_) {
            gp_column& by_column = gradient.columns[column.index];
            std::vector<double> by_coordinate(point_count_);
            double same_level_weight = 0;
            double other_level_product = 0;
            for (std::size_t i = 0; i < point_count_; ++i) {
                double by_row = 0;
                for (std::size_t j = i; j < point_count_; ++j) {
                    const auto is_same_level = static_cast<double>(column.point_levels[i] == column.point_levels[j]);
                    same_level_weight += is_same_level * weights(i, j);
                    other_level_product += (1 - is_same_level) * products(i, j);
                    const double offset = column.point_coordinates[j] - column.point_coordinates[i];
                    by_row += products(i, j) * offset;
                    by_coordinate[j] -= products(i, j) * offset;
                }
                if (column.point_levels[i] >= 0) {
                    by_column.levels[static_cast<std::size_t>(column.point_levels[i])] += by_row + by_coordinate[i];
                }
            }
            by_column.log_length += 2 * column.separation * other_level_product;
            by_column.log_additive_variance += column.effect_variance * same_level_weight;
        }
    }

private:
    using batch = simd::batch<double>;

    /// By default, the unseen level.
    struct level {
        double index = -1;
        double coordinate = 0;
    };

    struct input {
        std::size_t index;
        double separation; ///< 1 / length^2.
        double effect_variance;
        std::vector<double> level_coordinates;
        std::vector<double> point_levels; ///< Unseen levels are distinct numbers below -1.
        std::vector<double> point_coordinates;

        [[nodiscard]] level get_level(std::span<const double> row) const {
            const double value = row[index];
            const bool is_index =
                value >= 0 && value < static_cast<double>(level_coordinates.size()) && value == std::floor(value);
            return is_index ? level{value, level_coordinates[static_cast<std::size_t>(value)]} : level{};
        }

        /// For the vector of points that starts at `first`, `if_same` where the point has the level.
        [[nodiscard]] batch select(std::size_t first, level other, double if_same, double if_different) const {
            return xsimd::select(simd::load(&point_levels[first]) == batch(other.index), batch(if_same),
                                 batch(if_different));
        }
    };

    std::size_t point_count_;
    std::vector<input> inputs_;
};

} // namespace boule::inline BOULE_ARCH::detail
