#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/matrix.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>

#include <cmath>
#include <cstddef>
#include <span>

namespace boule::inline BOULE_ARCH::detail {

/// A Gaussian process on the rows that have an output.
template <class = void>
[[nodiscard]] gaussian_process_model<> fit_known_outputs(const matrix& rows, std::span<const double> outputs,
                                                         const fit_context& context = {}) {
    require<invalid_data>(outputs.size() == rows.rows(), outputs.size(), " outputs for ", rows.rows(), " known rows");
    dataset data;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (!std::isnan(outputs[i])) {
            data.inputs.append_row(rows.row(i));
            data.outputs.push_back(outputs[i]);
        }
    }
    return gaussian_process{}.fit(data, context);
}

} // namespace boule::inline BOULE_ARCH::detail
