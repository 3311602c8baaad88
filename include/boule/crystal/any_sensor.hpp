#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/crystal/mass_balance.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/features/lags.hpp>
#include <boule/sensing/features/memory.hpp>
#include <boule/sensing/soft_sensor.hpp>
#include <boule/sensing/stepper.hpp>

namespace boule::inline BOULE_ARCH {

/// All the built-in features. A sensor leaves empty those that it does not use.
using any_sensor_features = joined_features<lag_features, joined_features<memory_features, mass_balance_features>>;

/// The one type of every sensor that the tool trains, for a furnace or any other process.
using any_sensor = soft_sensor<any_model, any_sensor_features>;

} // namespace boule::inline BOULE_ARCH
