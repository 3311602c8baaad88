#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/random.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Random points with the means, spreads and correlations of a group of rows.
struct point_cloud {
    std::size_t point_count = 0;
    column_scaling scaling{};
    matrix mixing{}; ///< A triangular root of the correlation matrix; empty for independent inputs.

    template <class = void>
    [[nodiscard]] static point_cloud fit(const matrix& rows, std::size_t point_count) {
        point_cloud cloud{point_count, column_scaling::of(rows)};
        const std::size_t input_count = rows.columns();
        if (rows.rows() <= 2 * input_count) { // the correlations of so few rows would give away their span
            return cloud;
        }
        const padded_matrix inputs = padded_matrix::transposed(map_rows(cloud.scaling, rows));
        padded_matrix upper(input_count, input_count);
        for (std::size_t j = 0; j < input_count; ++j) {
            for (std::size_t k = j; k < input_count; ++k) {
                upper(j, k) = sum_of_products(inputs.row(j), inputs.row(k)) / static_cast<double>(rows.rows());
            }
            upper(j, j) += 1e-8; // for constant and collinear inputs
        }
        const cholesky factor = cholesky::with_jitter(upper);
        cloud.mixing = matrix(input_count, input_count);
        for (std::size_t j = 0; j < input_count; ++j) {
            for (std::size_t k = 0; k <= j; ++k) {
                cloud.mixing(j, k) = factor(k, j);
            }
        }
        return cloud;
    }

    /// Appends mixed uniform numbers with 1.15 times the rows' spread.
    void append_points(matrix& points, random_engine& random) const {
        std::vector<double> independent(scaling.inputs());
        std::vector<double> point(scaling.inputs());
        for (std::size_t i = 0; i < point_count; ++i) {
            for (double& value : independent) {
                value = random.uniform(-2, 2);
            }
            for (std::size_t j = 0; j < point.size(); ++j) {
                point[j] = scaling.scales()[j].invert(mixing.rows() == 0 ? independent[j]
                                                                         : sum_of_products(independent, mixing.row(j)));
            }
            points.append_row(point);
        }
    }

    [[nodiscard]] state save() const {
        return scaling.save().set("point_count", point_count).set("mixing", save_matrix(mixing));
    }

    [[nodiscard]] static point_cloud load(const state_reader& in, std::size_t input_count) {
        point_cloud cloud{in["point_count"].count(), column_scaling::load(in), load_matrix(in["mixing"])};
        const bool is_square = cloud.mixing.rows() == input_count && cloud.mixing.columns() == input_count;
        in.check(cloud.scaling.inputs() == input_count && (cloud.mixing.rows() == 0 || is_square),
                 "centres and mixing do not both have ", input_count, " inputs");
        return cloud;
    }
};

/// Cuts the rows into clusters of at least `min_row_count`, each time at the threshold on one input that removes the
/// most of that input's sum of squares.
template <class = void>
[[nodiscard]] std::vector<matrix> split_into_clusters(const matrix& rows, std::size_t min_row_count) {
    std::vector<matrix> clusters{rows};
    for (std::size_t next = 0; next < clusters.size();) {
        const matrix cluster = clusters[next];
        const std::vector<scale> scales = column_scaling::of(cluster).scales();
        double best_gain = 0;
        std::pair<std::size_t, double> best_split;
        for (std::size_t j = 0; j < cluster.columns(); ++j) {
            std::vector<double> values = matrix_view(cluster).column(j).to_vector();
            std::ranges::sort(values);
            double left_sum = 0;
            for (std::size_t left = 1; left + min_row_count <= values.size(); ++left) {
                left_sum += values[left - 1] - scales[j].centre;
                const double gain = left_sum * left_sum / static_cast<double>(left * (values.size() - left));
                if (left >= min_row_count && values[left - 1] < values[left] && gain > best_gain) {
                    best_gain = gain;
                    best_split = {j, values[left]};
                }
            }
        }
        if (best_gain == 0) {
            ++next;
            continue;
        }
        clusters[next] = {};
        clusters.emplace_back();
        for (std::size_t i = 0; i < cluster.rows(); ++i) {
            (cluster(i, best_split.first) < best_split.second ? clusters[next] : clusters.back())
                .append_row(cluster.row(i));
        }
    }
    return clusters;
}

} // namespace boule::inline BOULE_ARCH::detail
