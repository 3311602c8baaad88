#pragma once

#include <boule/core/concepts.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/metrics.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A model with predictions of its training rows, each made without that row's fold.
template <Model M>
struct validated_model {
    M model;
    std::vector<double> out_of_fold; ///< Missing where a row was never tested.
    std::vector<fold> folds{};
};

template <Model M>
struct fold_fit {
    M model;
    std::vector<double> predictions; ///< In the order of fold::test.
};

/// Fits on the fold's training rows and predicts its test rows. Every held-out evaluation goes through here.
template <Regressor R>
[[nodiscard]] fold_fit<fitted_t<R>> fit_fold(const R& regressor, dataset_view data, const fold& rows,
                                             const fit_context& context) {
    fitted_t<R> model = regressor.fit(select_rows(data, rows.train), context);
    std::vector<double> predictions = model.predict(select_rows(data, rows.test).inputs);
    return {std::move(model), std::move(predictions)};
}

/// Copies predictions in the order of `rows.test` to their indices in `out_of_fold`.
inline void scatter_predictions(const fold& rows, std::span<const double> predictions, std::span<double> out_of_fold) {
    for (std::size_t i = 0; i < predictions.size(); ++i) {
        out_of_fold[rows.test[i]] = predictions[i];
    }
}

/// Fits the folds in parallel, reporting progress as `stage`. A row that is never tested gets a missing prediction.
template <Regressor R>
[[nodiscard]] std::vector<double> predict_out_of_fold(const R& regressor, dataset_view data,
                                                      std::span<const fold> folds, std::string_view stage,
                                                      const fit_context& context) {
    std::vector<std::vector<double>> predictions(folds.size());
    context.for_each(stage, folds.size(), [&](std::size_t k) {
        predictions[k] = fit_fold(regressor, data, folds[k], context.child(k)).predictions;
    });
    std::vector<double> out_of_fold(data.rows(), missing);
    for (std::size_t k = 0; k < folds.size(); ++k) {
        scatter_predictions(folds[k], predictions[k], out_of_fold);
    }
    return out_of_fold;
}

/// The weighted errors of `out_of_fold`, which has a value for each row of `data`, over the folds' test rows.
[[nodiscard]] inline error_sum get_held_out_error(dataset_view data, std::span<const fold> folds,
                                                  std::span<const double> out_of_fold) {
    error_sum sum;
    for (const fold& rows : folds) {
        for (const std::size_t i : rows.test) {
            sum.add(out_of_fold[i] - data.outputs[i], data.weight(i));
        }
    }
    return sum;
}

} // namespace boule::inline BOULE_ARCH
