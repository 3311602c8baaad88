#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/matrix.hpp>
#include <boule/models/gaussian_process/hyperparameters.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/numerics/warp.hpp>

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The warps between a table and the standardised space in which the process is Gaussian.
struct gp_warps {
    std::vector<warp> inputs{};
    warp output{};

    [[nodiscard]] gp_warps bent(const gp_hyperparameters& learned) const {
        gp_warps result{inputs, output.with_bend(detail::bounded_bend(learned.output_bend))};
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            result.inputs[j] = inputs[j].with_bend(detail::bounded_bend(learned.columns[j].bend));
        }
        return result;
    }

    void apply(vector_view row, std::span<double> out) const {
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            out[j] = inputs[j].apply(row[j]);
        }
    }

    [[nodiscard]] matrix apply(matrix_view rows) const {
        matrix points(rows.rows(), inputs.size());
        for (std::size_t i = 0; i < points.rows(); ++i) {
            apply(rows.row(i), points.row(i));
        }
        return points;
    }
};

/// What is known, at some rows, of a function that the output may follow: another domain's posterior.
struct related_function {
    std::vector<double> mean{};
    padded_matrix covariance{}; ///< Its upper triangle; empty to take the mean as exact.
};

/// Rows as the likelihood sees them. The warped output is the sum of loading times related function, the process's
/// own function, the offset of the row's group, and noise whose variance is divided by the row's weight.
struct gp_rows {
    dataset data{}; ///< Train-only rows come first, and all weights are positive.
    std::vector<related_function> related{};

    /// The warped outputs less the related functions' share.
    [[nodiscard]] std::vector<double> residuals(const warp& output, const gp_hyperparameters& learned) const {
        std::vector<double> values = data.outputs;
        for (double& value : values) {
            value = output.apply(value);
        }
        for (std::size_t s = 0; s < related.size(); ++s) {
            add_scaled(values, -learned.loadings[s], related[s].mean);
        }
        return values;
    }

    /// The covariance of the residuals, given the upper triangle of the process's own.
    [[nodiscard]] padded_matrix total_covariance(padded_matrix upper, const gp_hyperparameters& learned) const {
        for (std::size_t s = 0; s < related.size(); ++s) {
            if (related[s].covariance.rows() > 0) {
                upper.add(learned.loadings[s] * learned.loadings[s], related[s].covariance);
            }
        }
        const double noise = learned.noise_variance();
        for (std::size_t i = 0; i < data.rows(); ++i) {
            upper(i, i) += data.weights.empty() ? noise : noise / data.weights[i];
        }
        const double shared = std::exp(learned.log_group_variance);
        for_each_pair_in_a_group([&](std::size_t i, std::size_t j) { upper(i, j) += shared; });
        return upper;
    }

    template <class Visit>
    void for_each_pair_in_a_group(Visit visit) const {
        for (std::size_t i = 0; i < data.groups.size(); ++i) {
            for (std::size_t j = i; j < data.groups.size(); ++j) {
                if (data.groups[i] == data.groups[j]) {
                    visit(i, j);
                }
            }
        }
    }
};

} // namespace boule::inline BOULE_ARCH
