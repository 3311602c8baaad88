#pragma once

#include <boule/compose/blend_model.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/models/ridge.hpp>
#include <boule/transfer/source_predictions.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Fits a model on each source, carries their predictions over to the target's scale by ridge regression, and fits the
/// target's model on what is left. The ridge shrinks a source that tells nothing to 0.
struct residual_transfer {
    std::optional<input_scaling> scaling{}; ///< Unset: chosen for each column, by whether the domains overlap.

    static constexpr bool keeps_row = false;

    template <Model M>
    using model = blend_model;

    template <Regressor R>
    [[nodiscard]] Regressor auto bind(const R& regressor, const source_list& sources,
                                      const fit_context& context) const {
        return detail::bind_source_models<residual_transfer>(regressor, sources, scaling, context);
    }

    struct stage {
        source_predictions predictions;
        ridge_model linear_part; ///< From the sources' predictions to the output.
        dataset rows;            ///< The target, with that ridge's residuals as outputs.
    };

    template <class = void>
    [[nodiscard]] static stage fit_stage(source_predictions predictions, dataset_view target,
                                         const fit_context& context) {
        const dataset predicted = predictions.apply(target);
        ridge_model linear_part = ridge{}.fit(predicted, context.child(0));
        dataset residuals = to_dataset(target);
        add_scaled(residuals.outputs, -1, linear_part.predict(predicted.inputs));
        return {std::move(predictions), std::move(linear_part), std::move(residuals)};
    }

    template <Model M>
    [[nodiscard]] static blend_model make_model(const stage& parts, M residual_part, dataset_view /*target*/) {
        fit_summary summary{.method = "residual", .parts = {parts.linear_part.summary(), residual_part.summary()}};
        for (std::size_t s = 0; s < parts.predictions.outputs(); ++s) {
            summary.details.set({concat("loading ", s + 1), parts.linear_part.coefficients()[s]});
        }
        return {{mapped_model<any_map, any_model>(parts.predictions, parts.linear_part), std::move(residual_part)},
                {1, 1},
                std::move(summary)};
    }
};

} // namespace boule::inline BOULE_ARCH
