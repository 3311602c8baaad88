#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/compose/blend_model.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/compose/registry.hpp>
#include <boule/crystal/any_sensor.hpp>
#include <boule/crystal/sensor_data.hpp>
#include <boule/io/file_header.hpp>
#include <boule/io/json.hpp>
#include <boule/models/dbn/feature_map.hpp>
#include <boule/models/mlp/model.hpp>
#include <boule/models/ridge.hpp>
#include <boule/models/svr/model.hpp>
#include <boule/optimize/tuned.hpp>
#include <boule/sensing/features/column_view.hpp>
#include <boule/sensing/features/gain_schedule.hpp>
#include <boule/sensing/features/radial_features.hpp>
#include <boule/sensing/soft_sensor.hpp>
#include <boule/transfer/column_match.hpp>
#include <boule/transfer/domains.hpp>
#include <boule/transfer/source_predictions.hpp>

#include <filesystem>

namespace boule::inline BOULE_ARCH {

/// Adds all that the built-in sensors are made of. For a sensor on other models, pass standard_kinds() or your own.
template <class = void>
[[nodiscard]] registry sensor_kinds(registry kinds = {}) {
    kinds.add<ridge_model>().add<mlp_model>().add<svr_model<rbf>>().add<blend_model>();
    kinds.add<tuned_model<any_model>>().add<mapped_model<any_map, any_model>>();
    kinds.add<dbn_map>().add<column_view>().add<radial_map>().add<scheduled_map<any_model>>();
    kinds.add<column_match>().add<source_predictions>().add<domain_model<any_model>>();
    return kinds;
}

/// Writes versioned JSON, all or nothing. The file holds no lot.
template <Model M, FeatureMap Features>
void save_sensor(const std::filesystem::path& path, const soft_sensor<M, Features>& sensor) {
    write_json(path, add_file_header("sensor", to_state(sensor)));
}

/// A sensor file that also holds the lots of `data`, about 2 bytes a value, so that the sensor can be updated.
template <class = void>
[[nodiscard]] state make_sensor_file(const any_sensor& sensor, const sensor_training_set& data) {
    return add_file_header("sensor", to_state(sensor).set("training_set", data.save()));
}

/// Writes make_sensor_file(sensor, data), all or nothing.
template <class = void>
void save_sensor(const std::filesystem::path& path, const any_sensor& sensor, const sensor_training_set& data) {
    write_json(path, make_sensor_file(sensor, data));
}

/// The lots in a sensor file. Throws invalid_state as load_sensor does, and for a file that has none.
template <class = void>
[[nodiscard]] sensor_training_set load_training_set(const std::filesystem::path& path) {
    return load_file_contents(read_json(path), "sensor", path.string(), nullptr, [](const state_reader& in) {
        require<invalid_state>(in.has("training_set"),
                               "it was saved without its lots. Name all the lots again in place of this file, or fit "
                               "it again with ",
                               option_ref{"keep_lots"});
        return sensor_training_set::load(in["training_set"]);
    });
}

/// By default, loads whatever `boule sensor fit` writes. Throws invalid_state, with the reason, for a file that is
/// damaged, newer, or of another kind.
template <Saveable Sensor = any_sensor>
[[nodiscard]] Sensor load_sensor(const std::filesystem::path& path, const registry& kinds = sensor_kinds()) {
    return load_file_contents(read_json(path), "sensor", path.string(), &kinds, from_state<Sensor>);
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template registry sensor_kinds<>(registry);
#endif

} // namespace boule::inline BOULE_ARCH
