#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/refinements.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// Any Regressor behind one type, for pipelines chosen at run time. It models every refinement; ask supports() which
/// of them the held regressor really has. Using one that it lacks throws invalid_option.
class any_regressor : public composite_regressor {
public:
    // The constraint avoids Regressor, whose check for a copy constructor would come back here through a wrapper's.
    template <class R>
        requires(!std::same_as<R, any_regressor>) &&
                requires(const R& regressor) { regressor.fit(dataset_view{}, fit_context{}).predict(matrix_view{}); }
    any_regressor(R regressor) : held_(std::make_shared<const holder<R>>(std::move(regressor))) {
        static_assert(Regressor<R>, "any_regressor needs a Regressor");
    }

    [[nodiscard]] any_model fit(dataset_view data, const fit_context& context = {}) const {
        return held_->fit(data, context);
    }
    /// `start` may have been loaded from a file.
    [[nodiscard]] any_model fit_from(const any_model& start, dataset_view data, const fit_context& context = {}) const {
        return held_->fit_from(start, data, context);
    }
    [[nodiscard]] search_space space() const { return held_->space(); }
    [[nodiscard]] search_space continuation_space() const { return held_->continuation_space(); }
    [[nodiscard]] any_regressor with(const settings& changes) const { return held_->with(changes); }
    [[nodiscard]] bool supports(refinement feature) const { return held_->supports(feature); }
    [[nodiscard]] any_metric get_metric() const { return held_->get_metric(); }
    [[nodiscard]] bool contains_tuner() const { return held_->contains_tuner(); }
    [[nodiscard]] any_regressor settled(dataset_view data, const fit_context& context) const {
        return contains_tuner() ? held_->settled(data, context) : *this;
    }

    template <bool IsBelowMap, class Bind>
    [[nodiscard]] any_regressor bind_core(std::span<const dataset_view> sources, const Bind& bind) const {
        return held_->bind_core(*this, sources, std::cref(bind), IsBelowMap);
    }

private:
    using core_binder =
        std::function<any_regressor(const any_regressor&, const any_regressor&, std::span<const dataset_view>)>;

    struct erased {
        virtual ~erased() = default;
        [[nodiscard]] virtual any_model fit(dataset_view data, const fit_context& context) const = 0;
        [[nodiscard]] virtual any_model fit_from(const any_model& start, dataset_view data,
                                                 const fit_context& context) const = 0;
        [[nodiscard]] virtual search_space space() const = 0;
        [[nodiscard]] virtual search_space continuation_space() const = 0;
        [[nodiscard]] virtual any_regressor with(const settings& changes) const = 0;
        [[nodiscard]] virtual bool supports(refinement feature) const = 0;
        [[nodiscard]] virtual any_metric get_metric() const = 0;
        [[nodiscard]] virtual bool contains_tuner() const = 0;
        [[nodiscard]] virtual any_regressor settled(dataset_view data, const fit_context& context) const = 0;
        [[nodiscard]] virtual any_regressor bind_core(const any_regressor& self, std::span<const dataset_view> sources,
                                                      const core_binder& bind, bool is_below_map) const = 0;
    };

    template <class R>
    struct holder final : erased {
        explicit holder(R held) : regressor(std::move(held)) {}

        [[nodiscard]] any_model fit(dataset_view data, const fit_context& context) const override {
            return regressor.fit(data, context);
        }

        [[nodiscard]] any_model fit_from([[maybe_unused]] const any_model& start, [[maybe_unused]] dataset_view data,
                                         [[maybe_unused]] const fit_context& context) const override {
            if constexpr (WarmStartable<R>) {
                const std::optional<fitted_t<R>> typed = start.convert<fitted_t<R>>();
                require(typed.has_value(), "this regressor cannot continue from a model of kind ", start.kind());
                return regressor.fit_from(*typed, data, context);
            } else {
                fail<invalid_option>("this model cannot be warm-started: it is not WarmStartable");
            }
        }

        [[nodiscard]] search_space space() const override { return space_of(regressor); }
        [[nodiscard]] search_space continuation_space() const override { return continuation_space_of(regressor); }
        [[nodiscard]] any_regressor with(const settings& changes) const override {
            return with_settings(regressor, changes);
        }
        [[nodiscard]] bool supports(refinement feature) const override { return boule::supports(regressor, feature); }
        [[nodiscard]] any_metric get_metric() const override { return boule::get_metric(regressor); }
        [[nodiscard]] bool contains_tuner() const override { return boule::contains_tuner(regressor); }
        [[nodiscard]] any_regressor settled(dataset_view data, const fit_context& context) const override {
            return settle(regressor, data, context);
        }

        [[nodiscard]] any_regressor bind_core([[maybe_unused]] const any_regressor& self,
                                              std::span<const dataset_view> sources, const core_binder& bind,
                                              [[maybe_unused]] bool is_below_map) const override {
            if constexpr (CompositeRegressor<R>) {
                return is_below_map ? any_regressor(boule::bind_core<true>(regressor, sources, bind))
                                    : any_regressor(boule::bind_core<false>(regressor, sources, bind));
            } else {
                detail::check_is_leaf<R>();
                return bind(self, self, sources);
            }
        }

        R regressor;
    };

    std::shared_ptr<const erased> held_;
};

} // namespace boule::inline BOULE_ARCH
