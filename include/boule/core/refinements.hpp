#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/metric.hpp>
#include <boule/core/model_refinements.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>

namespace boule::inline BOULE_ARCH {

enum class refinement : std::uint8_t { warm_start, tuning, saving, weights, variances, intervals, probabilities };

[[nodiscard]] constexpr std::array<std::string_view, 7> names_of(refinement /*tag*/) {
    return {"warm starts", "tuning", "saving", "row weights", "variances", "intervals", "probabilities"};
}

/// The base of each regressor that holds others. The functions below call its members unconditionally, so one that is
/// absent fails to compile. Derive from regressor_wrapper, which defines them all.
struct composite_regressor {};

template <class R>
concept CompositeRegressor = Regressor<R> && std::derived_from<R, composite_regressor>;

namespace detail {

/// False if the type of a model rules the refinement out.
template <Model M>
[[nodiscard]] constexpr bool model_type_allows(refinement feature) {
    return (feature != refinement::saving || Saveable<M>) && (feature != refinement::variances || VarianceModel<M>) &&
           (feature != refinement::intervals || IntervalModel<M>) &&
           (feature != refinement::probabilities || ProbabilityModel<M>);
}

/// False if the type of a regressor, or of its models, rules the refinement out.
template <Regressor R>
[[nodiscard]] constexpr bool regressor_type_allows(refinement feature) {
    return (feature != refinement::warm_start || WarmStartable<R>) && (feature != refinement::tuning || Tunable<R>) &&
           model_type_allows<fitted_t<R>>(feature);
}

/// Fails to compile for a regressor that looks like a wrapper, but that the functions below would treat as a leaf.
template <Regressor R>
consteval void check_is_leaf() {
    static_assert(
        !requires(const R& regressor) { regressor.rebind(regressor.inner()); } &&
            !requires(const R& regressor) { regressor.settled(dataset_view{}, fit_context{}); },
        "a RegressorWrapper must derive from regressor_wrapper");
}

template <class T>
concept HasSupportQuery = requires(const T& object, refinement feature) {
    { object.supports(feature) } -> std::same_as<bool>;
};

} // namespace detail

/// Whether a regressor, or the models that it fits, really have a refinement. The type decides, unless a member
/// supports() denies it, as that of an erased regressor or of a backend without row weights does.
template <Regressor R>
[[nodiscard]] bool supports(const R& regressor, refinement feature) {
    if (!detail::regressor_type_allows<R>(feature)) {
        return false;
    }
    if constexpr (CompositeRegressor<R> || detail::HasSupportQuery<R>) {
        return regressor.supports(feature);
    } else if constexpr (requires {
                             { auto(regressor.inner()) } -> Regressor;
                         }) {
        return supports(regressor.inner(), feature);
    } else {
        return true;
    }
}

/// The same for a model. The refinements of regressors are false.
template <Model M>
[[nodiscard]] bool supports(const M& model, refinement feature) {
    if (feature == refinement::warm_start || feature == refinement::tuning || feature == refinement::weights ||
        !detail::model_type_allows<M>(feature)) {
        return false;
    }
    if constexpr (detail::HasSupportQuery<M>) {
        return model.supports(feature);
    } else {
        return true;
    }
}

/// The axes to tune when continuing from a model: the regressor's continuation_space(), or none if it states none.
template <Regressor R>
[[nodiscard]] search_space continuation_space_of(const R& regressor) {
    if constexpr (CompositeRegressor<R> || requires { regressor.continuation_space(); }) {
        return regressor.continuation_space();
    } else {
        return {};
    }
}

/// The regressor's search space, or none if it is not Tunable.
template <Regressor R>
[[nodiscard]] search_space space_of(const R& regressor) {
    if constexpr (Tunable<R>) {
        return regressor.space();
    } else {
        return {};
    }
}

/// `regressor.with(changes)`, for any Regressor: one that is not Tunable accepts no changes.
template <Regressor R>
[[nodiscard]] R with_settings(const R& regressor, const settings& changes) {
    if constexpr (Tunable<R>) {
        return regressor.with(changes);
    } else {
        if (!changes.empty()) {
            fail<invalid_option>("there is no setting called ", changes.begin()->name, "; this model has none");
        }
        return regressor;
    }
}

/// What the regressor's fit aims to minimise: its get_metric(), or squared error if it states none.
template <Regressor R>
[[nodiscard]] any_metric get_metric(const R& regressor) {
    if constexpr (CompositeRegressor<R> || requires { regressor.get_metric(); }) {
        return regressor.get_metric();
    } else {
        return {};
    }
}

/// Whether there is a `tuned` at any depth.
template <Regressor R>
[[nodiscard]] bool contains_tuner([[maybe_unused]] const R& regressor) {
    if constexpr (CompositeRegressor<R>) {
        return regressor.contains_tuner();
    } else {
        return false;
    }
}

/// Replaces each `tuned` inside the regressor by the settings that are best on `data`.
template <Regressor R>
[[nodiscard]] Regressor auto settle(const R& regressor, [[maybe_unused]] dataset_view data,
                                    [[maybe_unused]] const fit_context& context = {}) {
    if constexpr (CompositeRegressor<R>) {
        return regressor.settled(data, context);
    } else {
        detail::check_is_leaf<R>();
        return regressor;
    }
}

/// Applies a transfer strategy at the right depth. The core is the regressor without its tuners, intervals, blends and
/// per_size, wherever they stand; the result has those around `bind(core, tuned_core, sources)`, once for each member
/// of a blend. `tuned_core` is the core with its tuners, for work on the sources, and `sources` are in the core's
/// units.
/// IsBelowMap is true within a wrapper that changes rows. A per_size there stays in the core, as it reads those rows.
template <bool IsBelowMap = false, Regressor R, class Bind>
[[nodiscard]] Regressor auto bind_core(const R& regressor, std::span<const dataset_view> sources, const Bind& bind) {
    if constexpr (CompositeRegressor<R>) {
        return regressor.template bind_core<IsBelowMap>(sources, bind);
    } else {
        detail::check_is_leaf<R>();
        return bind(regressor, regressor, sources);
    }
}

} // namespace boule::inline BOULE_ARCH
