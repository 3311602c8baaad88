#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/compose/blend.hpp>
#include <boule/compose/blend_model.hpp>
#include <boule/core/dataset.hpp>
#include <boule/models/ridge.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/out_of_fold.hpp>

#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A blend, weighted on held-out groups, of regressors that learn what a fixed linear baseline leaves. A member that
/// its penalty shrinks then tends to the baseline, and not to the mean.
struct sensor_blend {
    std::vector<blend_member> members{};
    std::optional<ridge_model> baseline{}; ///< Takes the same rows as the members. Empty: they learn the output itself.
    /// Regressors that are tried alone, in order of preference. One replaces the blend if its held-out RMSE is under
    /// 0.9 times the blend's, and a later one replaces that under 0.97 times its RMSE.
    std::vector<blend_member> alternatives{};

    /// `data` with the baseline's predictions subtracted from its outputs.
    [[nodiscard]] dataset subtract_baseline(dataset data) const {
        if (baseline) {
            add_scaled(data.outputs, -1, baseline->predict(data.inputs));
        }
        return data;
    }

    template <class = void>
    [[nodiscard]] blend_model fit(dataset_view data, const fit_context& context = {}) const {
        return fit_with_predictions(data, context).model;
    }

    template <class = void>
    [[nodiscard]] validated_model<blend_model> fit_with_predictions(dataset_view data,
                                                                    const fit_context& context = {}) const {
        const dataset residuals = subtract_baseline(to_dataset(data));
        // A few lots cannot determine the best combination: with six, half the weight goes by each member's own error.
        const auto fit_members = [&](std::vector<blend_member> list) {
            return blend(std::move(list), by_group{5}, {.caution = 6}).fit_with_predictions(residuals, context);
        };
        validated_model<blend_model> result = fit_members(members);
        double max_error = 0.9 * get_held_out_error(residuals, result.folds, result.out_of_fold).rmse();
        for (const blend_member& alternative : alternatives) {
            validated_model<blend_model> single = fit_members({alternative});
            if (const double rmse = get_held_out_error(residuals, single.folds, single.out_of_fold).rmse();
                rmse < max_error) {
                result = std::move(single);
                max_error = 0.97 * rmse;
            }
        }
        if (baseline) {
            add_scaled(result.out_of_fold, 1, baseline->predict(data.inputs));
            std::vector<any_model> models = result.model.members();
            std::vector<double> weights = result.model.weights();
            models.emplace_back(*baseline);
            weights.push_back(1);
            result.model = {std::move(models), std::move(weights), result.model.summary()};
        }
        return result;
    }
};

} // namespace boule::inline BOULE_ARCH
