#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/scaling.hpp>
#include <boule/table/table.hpp>

#include <cmath>
#include <cstddef>

namespace boule::inline BOULE_ARCH {

/// Of the values that are not missing; NaN where there are none, and for text.
struct column_figures {
    std::size_t missing_cells = 0;
    double mean = missing;
    double min = missing;
    double max = missing;
};

[[nodiscard]] inline column_figures describe(const column& cells) {
    column_figures figures;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        figures.missing_cells += cells.is_missing(i) ? 1 : 0;
    }
    for (const double value : cells.values) {
        figures.min = std::fmin(figures.min, value);
        figures.max = std::fmax(figures.max, value);
    }
    if (!std::isnan(figures.min)) {
        figures.mean = scale::of(cells.values).centre;
    }
    return figures;
}

} // namespace boule::inline BOULE_ARCH
