#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>

#include <cmath>
#include <cstddef>

namespace boule::inline BOULE_ARCH {

/// Weighted errors, summed so that those of several folds can be pooled.
struct error_sum {
    double squared = 0;
    double absolute = 0;
    double weight = 0;

    void add(double residual, double row_weight = 1) {
        squared += row_weight * residual * residual;
        absolute += row_weight * std::abs(residual);
        weight += row_weight;
    }

    error_sum& operator+=(const error_sum& other) {
        squared += other.squared;
        absolute += other.absolute;
        weight += other.weight;
        return *this;
    }

    [[nodiscard]] double rmse() const { return std::sqrt(squared / weight); }
    [[nodiscard]] double mae() const { return absolute / weight; }

    [[nodiscard]] static error_sum of(vector_view truth, vector_view predicted, vector_view weights = {}) {
        require<invalid_data>(!truth.empty() && truth.size() == predicted.size(), predicted.size(), " predictions for ",
                              truth.size(), " true values");
        require<invalid_data>(weights.empty() || weights.size() == truth.size(), weights.size(), " weights for ",
                              truth.size(), " true values");
        error_sum sum;
        for (std::size_t i = 0; i < truth.size(); ++i) {
            sum.add(predicted[i] - truth[i], weights.empty() ? 1 : weights[i]);
        }
        return sum;
    }
};

[[nodiscard]] inline double rmse(vector_view truth, vector_view predicted, vector_view weights = {}) {
    return error_sum::of(truth, predicted, weights).rmse();
}

[[nodiscard]] inline double mae(vector_view truth, vector_view predicted, vector_view weights = {}) {
    return error_sum::of(truth, predicted, weights).mae();
}

/// 1 for no error, 0 for the baseline's error, negative for more.
[[nodiscard]] inline double skill(double model_rmse, double baseline_rmse) {
    return model_rmse == baseline_rmse ? 0 : 1 - (model_rmse / baseline_rmse);
}

/// Whether one held-out error is below another by 2 % or more. Cross-validation cannot tell a smaller gain from luck.
[[nodiscard]] inline bool clearly_beats(double model_rmse, double baseline_rmse) {
    return model_rmse < 0.98 * baseline_rmse;
}

/// Whether both errors were measured and the model's does not clearly beat the baseline's.
[[nodiscard]] inline bool fails_to_beat(double model_rmse, double baseline_rmse) {
    return !std::isnan(model_rmse + baseline_rmse) && !clearly_beats(model_rmse, baseline_rmse);
}

} // namespace boule::inline BOULE_ARCH
