#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/crystal/any_sensor.hpp>
#include <boule/crystal/automatic_design.hpp>
#include <boule/crystal/mass_balance.hpp>
#include <boule/crystal/sensor_recipe.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/automatic.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/fit_sensor.hpp>
#include <boule/sensing/paper.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The paper's estimate from weight is a constant times one sample's mass balance. Fitting that constant by least
/// squares spares the user from stating units and density.
struct proportional_to_first {
    [[nodiscard]] static ridge_model fit(dataset_view data, const fit_context& /*context*/) {
        check_dataset(data);
        double products = 0;
        double squares = 0;
        for (std::size_t i = 0; i < data.rows(); ++i) {
            products += data.inputs(i, 0) * data.outputs[i];
            squares += data.inputs(i, 0) * data.inputs(i, 0);
        }
        return make_single_input_model(data.columns(), 0, squares > 0 ? products / squares : 0, 0, "proportional");
    }
};

/// `error_factor` is as in sensor_options.
template <class = void>
[[nodiscard]] any_sensor fit_blended_sensor(const even_log& log, any_sensor_features features,
                                            const sensor_blend& regressor, const sensor_recipe& recipe,
                                            double error_factor, const fit_context& context) {
    return fit_sensor(log, std::move(features), regressor,
                      {recipe.rows.value_or(sensor_options{}.rows), recipe.folds, recipe.name(), error_factor},
                      context);
}

} // namespace detail

/// Trains a built-in sensor. `delays` come from a DelayEstimator on the same log. The roles may all be empty, for a
/// process that grows no crystal; only `mass` needs them.
template <class Tag = void>
[[nodiscard]] any_sensor train_sensor(const even_log& log, growth_roles roles, std::span<const delay_estimate> delays,
                                      sensor_recipe recipe = {}, const fit_context& context = {}) {
    recipe = validated(recipe);
    if (recipe.method == sensor_method::automatic) {
        const detail::automatic_design<Tag> design(log, roles, delays, recipe.use_weight);
        return detail::fit_blended_sensor<Tag>(log, design.get_features(), design.get_regressor(), recipe,
                                               design.get_error_factor(), context);
    }
    const std::optional<std::size_t> skipped = recipe.use_weight ? std::nullopt : std::exchange(roles.weight, {});
    const auto fit = [&](any_sensor_features features, const auto& regressor, std::size_t rows) -> any_sensor {
        return fit_sensor(log, std::move(features), regressor,
                          {recipe.rows.value_or(rows), recipe.folds, recipe.name()}, context);
    };
    const any_sensor_features lags{.first = paper_lags(log, delays, skipped)};
    const std::size_t default_row_count = sensor_options{}.rows;
    switch (recipe.method) {
    case sensor_method::dbn_aco_svr:
        return fit(lags, paper_dbn_aco_svr(recipe.iterations), default_row_count / 2);
    case sensor_method::dbn:
        return fit(lags, paper_dbn(), default_row_count);
    case sensor_method::svr:
        return fit(lags, paper_svr(recipe.iterations), default_row_count / 2);
    case sensor_method::bp:
        return fit(lags, paper_bp(), default_row_count);
    case sensor_method::automatic:
    case sensor_method::mass:
        break;
    }
    require(roles.allow_mass_balance(), "the mass model needs a weight, and a length or a speed");
    return fit({.second = {.second = mass_balance_features::of(log, roles, 1)}},
               any_regressor(detail::proportional_to_first{}), default_row_count);
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template any_sensor detail::fit_blended_sensor<>(const even_log&, any_sensor_features, const sensor_blend&,
                                                        const sensor_recipe&, double, const fit_context&);
extern template any_sensor train_sensor<>(const even_log&, growth_roles, std::span<const delay_estimate>, sensor_recipe,
                                          const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH
