#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/scaling.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/stats/out_of_fold.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The weighted mean output of the rows that are not train-only, or of all rows if those have no weight.
[[nodiscard]] inline double get_scored_mean(dataset_view data) {
    std::vector<double> weights(data.rows());
    double total = 0;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        weights[i] = data.scored(i) ? data.weight(i) : 0;
        total += weights[i];
    }
    return scale::of(data.outputs, total > 0 ? vector_view(weights) : data.weights).centre;
}

/// A model's held-out RMSE beside that of predicting the mean. Both are missing if no row was held out.
struct baseline_comparison {
    double test_rmse = missing;
    double mean_rmse = missing;

    [[nodiscard]] bool beats_mean() const { return clearly_beats(test_rmse, mean_rmse); }
};

/// Scores `out_of_fold` and each fold's training mean on the same rows.
[[nodiscard]] inline baseline_comparison compare_with_mean(dataset_view data, std::span<const fold> folds,
                                                           std::span<const double> out_of_fold) {
    data = {matrix_view(static_cast<const double*>(nullptr), data.rows(), 0, 0, 1),
            data.outputs,
            data.weights,
            {},
            data.train_only}; // the inputs need no copies
    std::vector<double> means(data.rows(), missing);
    for (const fold& rows : folds) {
        scatter_predictions(rows, std::vector(rows.test.size(), get_scored_mean(select_rows(data, rows.train))), means);
    }
    return {get_held_out_error(data, folds, out_of_fold).rmse(), get_held_out_error(data, folds, means).rmse()};
}

} // namespace boule::inline BOULE_ARCH
