#pragma once

#include <boule/core/dataset.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/sensing/forecast/process_dynamics.hpp>
#include <boule/sensing/integrity/error_profile.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The rows from which a forecast_correction is learned, in scaled units.
struct correction_rows {
    dataset data{};                       ///< The features, the uncorrected forecast's shortfall, and the lots.
    std::vector<double> estimates{};      ///< At the origin.
    std::vector<double> present_errors{}; ///< Of the estimate at the forecast's time.
    bool has_few_runs = false; ///< One or two passes through the range, whose blocks flatter a forecast for another.
};

/// Ridge regression without an intercept, on features of unit mean square, so that a large penalty leaves the rate
/// model's forecast as it is. Each fold keeps its own sums, which makes cross-validation cheap.
class correction_regression {
public:
    static constexpr std::size_t fold_count = 6;

    /// A row's fold is its group modulo fold_count.
    explicit correction_regression(const dataset& data) : size_(data.inputs.columns()) {
        sums_.fill(matrix(size_, size_ + 1));
        for (std::size_t r = 0; r < data.rows(); ++r) {
            matrix& sums = sums_[get_fold(data, r)];
            const std::span<const double> row = data.inputs.row(r);
            for (std::size_t i = 0; i < size_; ++i) {
                add_scaled(sums.row(i).subspan(i, size_ - i), row[i], row.subspan(i));
                sums(i, size_) += row[i] * data.outputs[r];
            }
        }
    }

    [[nodiscard]] static std::size_t get_fold(const dataset& data, std::size_t row) {
        return static_cast<std::size_t>(data.groups[row]) % fold_count;
    }

    /// The weights from all folds but `skipped_fold`. `penalty` is relative to the diagonal of the Gram matrix.
    [[nodiscard]] std::vector<double> solve(double penalty, std::size_t skipped_fold = fold_count) const {
        padded_matrix gram(size_, size_);
        std::vector<double> weights(size_);
        for (std::size_t fold = 0; fold < fold_count; ++fold) {
            const double share = fold == skipped_fold ? 0 : 1;
            for (std::size_t i = 0; i < size_; ++i) {
                add_scaled(gram.row(i).subspan(i, size_ - i), share, sums_[fold].row(i).subspan(i));
                gram(i, i) += (penalty * sums_[fold](i, i)) + 1e-24;
                weights[i] += share * sums_[fold](i, size_);
            }
        }
        cholesky::with_jitter(gram).solve(weights);
        return weights;
    }

    /// The prediction for each row of `data` from the other folds.
    [[nodiscard]] std::vector<double> predict_held_out(const dataset& data, double penalty) const {
        std::array<std::vector<double>, fold_count> weights;
        for (std::size_t fold = 0; fold < fold_count; ++fold) {
            weights[fold] = solve(penalty, fold);
        }
        std::vector<double> predictions(data.rows());
        for (std::size_t r = 0; r < data.rows(); ++r) {
            predictions[r] = sum_of_products(data.inputs.row(r), weights[get_fold(data, r)]);
        }
        return predictions;
    }

private:
    std::size_t size_;
    std::array<matrix, fold_count> sums_; ///< The upper triangle of X'X, then X'y.
};

/// Chooses the penalty on held-out groups, and measures the error there. Sets `scaled_errors` to the distribution of
/// that error over its scale.
[[nodiscard]] inline forecast_correction fit_correction(correction_rows rows, conformal_calibration& scaled_errors) {
    dataset& data = rows.data;
    const correction_regression regression(data);
    double best_penalty = 0;
    double best_square_sum = infinity;
    std::vector<double> best_errors(data.rows());
    for (const double penalty : {1e3, 1.0, 0.1, 1e-2, 1e-3, 1e-4}) {
        std::vector<double> errors = regression.predict_held_out(data, penalty);
        add_scaled(errors, -1, data.outputs);
        if (const double square_sum = sum_of_products(errors, errors); square_sum < 0.98 * best_square_sum) {
            best_penalty = penalty;
            best_square_sum = square_sum;
            best_errors = std::move(errors);
        }
        if (rows.has_few_runs) { // any correction would learn their recipe
            break;
        }
    }
    forecast_correction correction{.weights = regression.solve(best_penalty)};
    for (std::size_t r = 0; r < data.rows(); ++r) {
        correction.limit =
            std::max(correction.limit, std::abs(sum_of_products(data.inputs.row(r), correction.weights)));
    }
    // The estimate's own interval covers its share of the error, also on new lots, where that share is larger.
    const double present_square_sum = sum_of_products(rows.present_errors, rows.present_errors);
    const double added_share = best_square_sum > 0 ? std::max(1 - (present_square_sum / best_square_sum), 0.0) : 0;
    // These errors last about one horizon, not a whole lot, so they need none of error_profile's margins for few lots.
    correction.half_width = fit_error_scale(rows.estimates, best_errors, 0.9, 30);
    for (std::size_t r = 0; r < data.rows(); ++r) {
        data.outputs[r] = 0;
        best_errors[r] /= std::max(correction.half_width(rows.estimates[r]), 1e-300);
    }
    data.groups.clear();
    scaled_errors = conformal_calibration::of(data, best_errors);
    for (double& value : correction.half_width.values) {
        value *= (rows.has_few_runs ? 1.3 : 1.1) * std::sqrt(added_share);
    }
    return correction;
}

} // namespace boule::inline BOULE_ARCH::detail
