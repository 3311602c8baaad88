#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/compose/blend_model.hpp>
#include <boule/compose/blend_trial.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/refinements.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/out_of_fold.hpp>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Averages regressors with non-negative weights that are learned from their out-of-fold predictions.
template <Splitter S = k_fold>
class blend : public composite_regressor {
public:
    explicit blend(std::vector<blend_member> members, S splitter = {}, blend_options options = {})
        : members_(std::move(members)), splitter_(std::move(splitter)), options_(validated(std::move(options))) {
        require(!members_.empty(), "a blend has 0 members; it needs at least 1");
    }

    [[nodiscard]] blend_model fit(dataset_view data, const fit_context& context = {}) const {
        return fit_with_predictions(data, context).model;
    }

    [[nodiscard]] validated_model<blend_model> fit_with_predictions(dataset_view data,
                                                                    const fit_context& context = {}) const {
        blend_trial trial(members_, data, folds_if_any(splitter_, data, context.seed), context);
        blend_trial::mixture mixed = trial.mix_and_fit(options_, context);
        return {trial.make_model(mixed, {.method = "blend"}), std::move(mixed.out_of_fold), trial.folds()};
    }

    [[nodiscard]] bool supports(refinement feature) const {
        return (feature == refinement::saving || feature == refinement::weights) &&
               std::ranges::all_of(members_,
                                   [=](const blend_member& member) { return member.regressor.supports(feature); });
    }
    [[nodiscard]] static search_space continuation_space() { return {}; }
    [[nodiscard]] any_metric get_metric() const { return options_.metric.value_or(get_common_metric(members_)); }
    [[nodiscard]] bool contains_tuner() const {
        return std::ranges::any_of(members_,
                                   [](const blend_member& member) { return member.regressor.contains_tuner(); });
    }

    [[nodiscard]] blend settled(dataset_view data, const fit_context& context) const {
        return map_members([&](const any_regressor& member) { return member.settled(data, context); });
    }

    template <bool IsBelowMap, class Bind>
    [[nodiscard]] blend bind_core(std::span<const dataset_view> sources, const Bind& bind) const {
        return map_members([&](const any_regressor& member) { return member.bind_core<IsBelowMap>(sources, bind); });
    }

private:
    [[nodiscard]] blend map_members(const auto& transform) const {
        blend result = *this;
        for (blend_member& member : result.members_) {
            member.regressor = transform(member.regressor);
        }
        return result;
    }

    std::vector<blend_member> members_;
    S splitter_;
    blend_options options_;
};

} // namespace boule::inline BOULE_ARCH
