#pragma once

#include <boule/compose/mapped_model.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/core/stage_cache.hpp>

#include <concepts>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// A transform that learns from the outputs. `cross_fit` maps the training rows, each without its own output, and a
/// pipeline trains its regressor on these rows.
template <class T>
concept CrossFittedTransform = Transform<T> && requires(const T& transform, dataset_view data, fit_context context) {
    { transform.cross_fit(data, context) } -> std::same_as<dataset>;
};

/// Fits a transform, then a regressor on its result. Settings and search spaces are the regressor's.
template <Transform T, Regressor R>
class transformed : public regressor_wrapper<R> {
public:
    using model = mapped_model<fitted_t<T>, fitted_t<R>>;

    transformed(T transform, R regressor)
        : regressor_wrapper<R>(std::move(regressor)), transform_(std::move(transform)) {}

    [[nodiscard]] model fit(dataset_view data, const fit_context& context = {}) const {
        // No setting changes the transform, so a tuner's trials share its fit.
        const auto [stage, nested] = detail::share_stage(data, 0, context, [&] { return fit_stage(data, context); });
        return make_mapped_model(stage->map, this->inner().fit(stage->rows, nested), data);
    }

    /// Keeps the start's map, since its model knows only those features.
    [[nodiscard]] model fit_from(const model& start, dataset_view data, const fit_context& context = {}) const
        requires WarmStartable<R>
    {
        return make_mapped_model(start.map(),
                                 this->inner().fit_from(start.inner(), map_dataset(start.map(), data), context), data);
    }

    template <Regressor Other>
    [[nodiscard]] transformed<T, Other> rebind(Other other) const {
        return {transform_, std::move(other)};
    }
    [[nodiscard]] dataset get_inner_rows(dataset_view data, const fit_context& context) const {
        return fit_stage(data, context).rows;
    }

private:
    struct fitted_stage {
        fitted_t<T> map;
        dataset rows;
    };

    [[nodiscard]] fitted_stage fit_stage(dataset_view data, const fit_context& context) const {
        fitted_t<T> map = transform_.fit(data, context.child(0));
        dataset rows = map_training_rows(map, data, context);
        return {std::move(map), std::move(rows)};
    }

    [[nodiscard]] dataset map_training_rows(const fitted_t<T>& map, dataset_view data,
                                            const fit_context& context) const {
        if constexpr (CrossFittedTransform<T>) {
            return transform_.cross_fit(data, context.child(0));
        } else {
            return map_dataset(map, data);
        }
    }

    T transform_;
};

/// pipeline(transform, .., regressor): a Regressor that applies the transforms in order, each learned inside fit.
template <class First, class... Rest>
[[nodiscard]] Regressor auto pipeline(First first, Rest... rest) {
    if constexpr (sizeof...(Rest) == 0) {
        static_assert(Regressor<First>, "the last stage of a pipeline must be a Regressor");
        return first;
    } else {
        static_assert(Transform<First>, "every stage of a pipeline but the last must be a Transform");
        auto tail = pipeline(std::move(rest)...);
        return transformed<First, decltype(tail)>(std::move(first), std::move(tail));
    }
}

} // namespace boule::inline BOULE_ARCH
