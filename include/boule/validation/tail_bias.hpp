#pragma once

#include <boule/core/dataset.hpp>
#include <boule/numerics/warp.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/validation/detail/pilot_process.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The errors of a skewed output grow with it, so a few rows make up most of an RMSE, and a short table usually lacks
/// the largest. This is the share of the rows that count: (sum of w^2)^2 / (n sum of w^4), where w is the size that the
/// output's symmetrizing warp gives a row's error. It is 1 for a symmetric or a yes/no output.
template <class = void>
[[nodiscard]] double get_effective_row_share(dataset_view data) {
    std::vector<double> outputs;
    for (const std::size_t i : sample_indices(detail::find_scored_rows(data), 2000, 1)) {
        outputs.push_back(data.outputs[i]);
    }
    const warp symmetrizer = warp::symmetrising(outputs);
    if (symmetrizer.constant() || is_yes_no(outputs)) {
        return 1;
    }
    double squares = 0;
    double fourth_powers = 0;
    for (const double output : outputs) {
        const double size = symmetrizer.get_slope(outputs.front()) / symmetrizer.get_slope(output);
        squares += size * size;
        fourth_powers += std::pow(size, 4);
    }
    return squares * squares / fourth_powers / static_cast<double>(outputs.size());
}

/// What to multiply the RMSE of `row_count` rows by, so that skew makes it too small no more often than too large. The
/// logarithm of an RMSE of v normal errors falls short by 1 / (2 v) on average.
[[nodiscard]] inline double get_tail_factor(double effective_row_share, double row_count) {
    const double effective_count = std::max(effective_row_share * row_count, std::min(2.0, row_count));
    return std::exp(((1 / effective_count) - (1 / row_count)) / 2);
}

} // namespace boule::inline BOULE_ARCH
