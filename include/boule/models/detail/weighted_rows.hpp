#pragma once

#include <boule/core/dataset.hpp>

#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A checked copy of the rows whose weight is above 0. The others then have no effect on a fit, not even on its
/// batches or random draws.
[[nodiscard]] inline dataset select_weighted_rows(dataset_view data) {
    check_dataset(data);
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        if (data.weight(i) > 0) {
            kept.push_back(i);
        }
    }
    return select_rows(data, kept);
}

} // namespace boule::inline BOULE_ARCH::detail
