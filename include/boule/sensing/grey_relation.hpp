#pragma once

#include <boule/core/dataset.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/stats/grey_relational.hpp>

#include <cstddef>

namespace boule::inline BOULE_ARCH {

/// How closely each channel follows the output, over the samples that have a true value, lot after lot.
[[nodiscard]] inline grey_relation grey_relation_of(const even_log& log, grey_options options = {}) {
    dataset data;
    for (const stretch& part : log.stretches) {
        for (std::size_t k = 0; k < part.outputs.size(); ++k) {
            if (part.usable(k, 0)) {
                data.inputs.append_row(part.values.row(k));
                data.outputs.push_back(part.outputs[k]);
            }
        }
    }
    return grey_relational_analysis(data, options);
}

} // namespace boule::inline BOULE_ARCH
