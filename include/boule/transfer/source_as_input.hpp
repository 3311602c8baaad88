#pragma once

#include <boule/compose/pipeline.hpp>
#include <boule/transfer/source_predictions.hpp>

#include <optional>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// Fits a model on each source, and gives the target's model their predictions as further inputs. The target may then
/// follow a source along any curve, or in only a part of the range.
struct source_as_input {
    std::optional<input_scaling> scaling{}; ///< Unset: chosen for each column, by whether the domains overlap.

    static constexpr bool keeps_row = true;

    template <Model M>
    using model = mapped_model<any_map, M>;

    template <Regressor R>
    [[nodiscard]] Regressor auto bind(const R& regressor, const source_list& sources,
                                      const fit_context& context) const {
        return detail::bind_source_models<source_as_input>(regressor, sources, scaling, context);
    }

    struct stage {
        source_predictions predictions;
        dataset rows;
    };

    [[nodiscard]] static stage fit_stage(const source_predictions& predictions, dataset_view target,
                                         const fit_context& /*context*/) {
        return {predictions, predictions.apply(target)};
    }

    template <Model M>
    [[nodiscard]] static model<M> make_model(const stage& parts, M fitted, dataset_view target) {
        return make_mapped_model<any_map>(parts.predictions, std::move(fitted), target);
    }
};

} // namespace boule::inline BOULE_ARCH
