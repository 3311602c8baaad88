#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/regressor_wrapper.hpp>

#include <utility>

namespace boule::inline BOULE_ARCH {

/// A regressor with some settings decided: a tuner around it searches only the others.
template <Regressor R>
class pinned : public regressor_wrapper<R> {
public:
    pinned(const R& regressor, settings fixed)
        : regressor_wrapper<R>(with_settings(regressor, fixed)), fixed_(std::move(fixed)) {}

    [[nodiscard]] fitted_t<R> fit(dataset_view data, const fit_context& context = {}) const {
        return this->inner().fit(data, context);
    }
    [[nodiscard]] fitted_t<R> fit_from(const fitted_t<R>& start, dataset_view data,
                                       const fit_context& context = {}) const
        requires WarmStartable<R>
    {
        return this->inner().fit_from(start, data, context);
    }

    template <Regressor Other>
    [[nodiscard]] pinned<Other> rebind(const Other& other) const {
        return {other, fixed_};
    }
    [[nodiscard]] static dataset_view get_inner_rows(dataset_view data, const fit_context& /*context*/) { return data; }

    [[nodiscard]] search_space space() const { return space_of(this->inner()).without(fixed_); }
    [[nodiscard]] search_space continuation_space() const {
        return continuation_space_of(this->inner()).without(fixed_);
    }

private:
    settings fixed_;
};

} // namespace boule::inline BOULE_ARCH
