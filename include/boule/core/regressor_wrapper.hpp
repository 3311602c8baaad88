#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/refinements.hpp>

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A regressor around one other. `rebind(other)` is the same wrapper around `other`, and `get_inner_rows` gives the
/// rows that a fit on `data` hands to inner(): a dataset, or a dataset_view if they are unchanged.
template <class W>
concept RegressorWrapper = CompositeRegressor<W> && requires(const W& wrapper, dataset_view data, fit_context context) {
    { auto(wrapper.inner()) } -> Regressor;
    { wrapper.rebind(wrapper.inner()) } -> std::same_as<W>;
    { wrapper.get_inner_rows(data, context) } -> std::convertible_to<dataset_view>;
};

/// Where bind_core puts a transfer strategy, relative to a wrapper.
enum class transfer_site : std::uint8_t {
    outside, ///< The wrapper is a part of what is transferred, as a pipeline is.
    inside,  ///< The wrapper scores or rescales the transferred regressor, and leaves inputs and settings unchanged.
};

namespace detail {

/// A regressor whose fit continues from a model. It borrows the model.
template <WarmStartable R>
struct continuation {
    R regressor;
    const fitted_t<R>* start;

    [[nodiscard]] fitted_t<R> fit(dataset_view data, const fit_context& context) const {
        return regressor.fit_from(*start, data, context);
    }
    [[nodiscard]] search_space space() const { return continuation_space_of(regressor); }
    [[nodiscard]] continuation with(const settings& changes) const {
        return {with_settings(regressor, changes), start};
    }
    [[nodiscard]] any_metric get_metric() const { return boule::get_metric(regressor); }
};

} // namespace detail

/// The base of a RegressorWrapper. The derived class defines fit, rebind and get_inner_rows; this derives the rest.
template <Regressor R, transfer_site Site = transfer_site::outside>
class regressor_wrapper : public composite_regressor {
public:
    static constexpr transfer_site site = Site;

    explicit regressor_wrapper(R regressor) : inner_(std::move(regressor)) {}

    [[nodiscard]] const R& inner() const { return inner_; }

    [[nodiscard]] search_space space() const { return space_of(inner_); }
    [[nodiscard]] search_space continuation_space() const { return continuation_space_of(inner_); }
    [[nodiscard]] any_metric get_metric() const { return boule::get_metric(inner_); }
    [[nodiscard]] bool contains_tuner() const { return boule::contains_tuner(inner_); }

    /// A wrapper with axes of its own can be tuned even if inner() cannot.
    template <class Self>
    [[nodiscard]] bool supports(this const Self& self, refinement feature) {
        return detail::regressor_type_allows<Self>(feature) &&
               ((feature == refinement::tuning && !self.space().empty()) || boule::supports(self.inner(), feature));
    }

    template <class Self>
        requires Tunable<R>
    [[nodiscard]] Self with(this const Self& self, const settings& changes) {
        return self.rebind(self.inner().with(changes));
    }

    /// `start` must not have seen the rows of `data`, or held-out errors are too small. A wrapper that changes inputs
    /// defines its own fit_from, as the start's model knows only the start's inputs.
    template <class Self>
        requires WarmStartable<R> && (Site == transfer_site::inside)
    [[nodiscard]] fitted_t<Self> fit_from(this const Self& self, const fitted_t<Self>& start, dataset_view data,
                                          const fit_context& context = {}) {
        return self.rebind(detail::continuation<R>{self.inner(), &start.inner()}).fit(data, context);
    }

    template <class Self>
    [[nodiscard]] Regressor auto settled(this const Self& self, dataset_view data, const fit_context& context) {
        static_assert(RegressorWrapper<Self>,
                      "a RegressorWrapper needs rebind(other) and get_inner_rows(data, context)");
        if (!boule::contains_tuner(self.inner())) { // the rows are not used, and may be costly to compute
            return self.rebind(settle(self.inner(), data, context));
        }
        return self.rebind(settle(self.inner(), self.get_inner_rows(data, context), context.without_cache()));
    }

    template <bool IsBelowMap, class Self, class Bind>
    [[nodiscard]] Regressor auto bind_core(this const Self& self, std::span<const dataset_view> sources,
                                           const Bind& bind) {
        static_assert(RegressorWrapper<Self>,
                      "a RegressorWrapper needs rebind(other) and get_inner_rows(data, context)");
        using inner_rows = decltype(self.get_inner_rows(dataset_view{}, fit_context{}));
        constexpr bool changes_rows = !std::same_as<inner_rows, dataset_view>;
        if constexpr (Site == transfer_site::inside && !(changes_rows && IsBelowMap)) {
            std::vector<inner_rows> rows;
            for (const dataset_view& source : sources) {
                rows.push_back(self.get_inner_rows(source, fit_context{}));
            }
            return self.rebind(
                boule::bind_core<IsBelowMap>(self.inner(), std::vector<dataset_view>(rows.begin(), rows.end()), bind));
        } else {
            return boule::bind_core < IsBelowMap ||
                   changes_rows > (self.inner(), sources,
                                   [&](const auto& core, const auto& tuned_core, std::span<const dataset_view> rows) {
                                       return bind(self.rebind(core), self.rebind(tuned_core), rows);
                                   });
        }
    }

private:
    R inner_;
};

} // namespace boule::inline BOULE_ARCH
