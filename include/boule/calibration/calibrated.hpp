#pragma once

#include <boule/calibration/calibrate.hpp>
#include <boule/calibration/calibrated_model.hpp>
#include <boule/calibration/simulator.hpp>

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A Regressor that calibrates a simulator to one of its outputs, and to any that the rows log. To learn from several
/// measured outputs together, call calibrate().
template <Simulator S>
class calibrated {
public:
    /// Throws invalid_option unless the simulator has an output called `output_name`.
    calibrated(S simulator, std::string_view output_name, calibration_options options = {})
        : simulator_(std::move(simulator)), options_(validated(options)) {
        const std::vector<simulator_output>& outputs = simulator_.get_outputs();
        output_ = static_cast<std::size_t>(std::ranges::find(outputs, output_name, &simulator_output::name) -
                                           outputs.begin());
        require(output_ < outputs.size(), "the simulator has no output called ", output_name);
    }

    /// A row of weight 0 is left out. Other weights must be equal, as the noise of a run is estimated.
    [[nodiscard]] calibrated_model fit(dataset_view data, const fit_context& context = {}) const {
        check_dataset(data, missing_inputs::allowed);
        const dataset runs =
            select_rows(data, find_indices(data.rows(), [&](std::size_t i) { return data.weight(i) > 0; }));
        require<invalid_data>(runs.weights.empty() || std::ranges::min(runs.weights) == std::ranges::max(runs.weights),
                              "calibration takes no unequal weights");
        matrix measured(runs.rows(), simulator_.get_outputs().size(), missing);
        for (std::size_t i = 0; i < runs.rows(); ++i) {
            measured(i, output_) = runs.outputs[i];
        }
        return {calibrate(simulator_, runs, measured, options_, context).calibration, output_};
    }

private:
    any_simulator simulator_;
    calibration_options options_;
    std::size_t output_ = 0;
};

} // namespace boule::inline BOULE_ARCH
