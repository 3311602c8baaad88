#include <boule/crystal/train_sensor.hpp>
#include <boule/crystal/transfer_sensor.hpp>
#include <boule/io/sensor_file.hpp>

template boule::any_sensor boule::train_sensor<>(const even_log&, growth_roles, std::span<const delay_estimate>,
                                                 sensor_recipe, const fit_context&);
template boule::any_sensor boule::detail::fit_blended_sensor<>(const even_log&, any_sensor_features,
                                                               const sensor_blend&, const sensor_recipe&, double,
                                                               const fit_context&);
template boule::any_sensor boule::transfer_sensor<>(const sensor_training_set&, const std::optional<named_strategy>&,
                                                    const fit_context&);
template boule::registry boule::sensor_kinds<>(registry);
