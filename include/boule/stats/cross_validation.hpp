#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/metric.hpp>
#include <boule/core/refinements.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/stats/out_of_fold.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How the model of one fold did. Train-only rows count in neither error.
struct fold_score {
    std::vector<std::size_t> rows{};   ///< The rows tested ...
    std::vector<double> predictions{}; ///< ... and their predictions.
    error_sum test{};
    error_sum train{};
};

/// Errors are weighted, and pooled over the folds' rows.
struct cross_validation {
    std::vector<double> predictions{}; ///< Out of fold, in the rows' order; missing where a row was never tested.
    double test_rmse = 0;
    double test_mae = 0;
    double train_rmse = 0;
    double train_mae = 0;
    std::vector<fold_score> folds{};
    double test_score = 0; ///< By the metric of the cross-validation.
};

template <Regressor R>
[[nodiscard]] fold_score score_fold(const R& regressor, dataset_view data, const fold& rows,
                                    const fit_context& context) {
    auto fitted = fit_fold(regressor, data, rows, context);
    fold_score score{.rows = rows.test, .predictions = std::move(fitted.predictions)};
    for (std::size_t i = 0; i < rows.test.size(); ++i) {
        score.test.add(score.predictions[i] - data.outputs[rows.test[i]], data.weight(rows.test[i]));
    }
    std::vector<std::size_t> scored = rows.train;
    std::erase_if(scored, [&](std::size_t row) { return !data.scored(row); });
    if (!scored.empty()) {
        const dataset training_rows = select_rows(data, scored);
        score.train =
            error_sum::of(training_rows.outputs, fitted.model.predict(training_rows.inputs), training_rows.weights);
    }
    return score;
}

[[nodiscard]] inline cross_validation pool_folds(std::vector<fold_score> folds, dataset_view data,
                                                 const any_metric& metric) {
    std::vector<double> predictions(data.rows(), missing);
    error_sum test;
    error_sum train;
    double loss = 0;
    for (const fold_score& score : folds) {
        test += score.test;
        train += score.train;
        for (std::size_t i = 0; i < score.rows.size(); ++i) {
            predictions[score.rows[i]] = score.predictions[i];
            loss += data.weight(score.rows[i]) * metric.get_loss(data.outputs[score.rows[i]], score.predictions[i]);
        }
    }
    return {std::move(predictions),
            test.rmse(),
            test.mae(),
            train.rmse(),
            train.mae(),
            std::move(folds),
            metric.get_score(loss / test.weight)};
}

/// Fits once for each fold, in parallel. The same seed gives every regressor the same folds. `metric` gives test_score,
/// and is by default the regressor's own.
template <Regressor R, Splitter S = k_fold>
[[nodiscard]] cross_validation cross_validate(const R& regressor, dataset_view data, const S& splitter = {},
                                              const fit_context& context = {},
                                              const std::optional<any_metric>& metric = {}) {
    const std::vector<fold> folds = splitter.split(data, context.seed);
    std::vector<fold_score> scores(folds.size());
    context.for_each("cross-validation", folds.size(),
                     [&](std::size_t k) { scores[k] = score_fold(regressor, data, folds[k], context.child(k)); });
    return pool_folds(std::move(scores), data, metric.value_or(get_metric(regressor)));
}

} // namespace boule::inline BOULE_ARCH
