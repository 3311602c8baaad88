#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/crystal/materials.hpp>
#include <boule/crystal/weighing/detail/screening.hpp>
#include <boule/crystal/weighing/profile_fit.hpp>
#include <boule/crystal/weighing/status.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Removes diameters above 95 % of the crucible's, and throws invalid_data if that is over a quarter of them.
template <class = void>
void check_crucible(weighed_profile& profile, double crucible_diameter_mm) {
    std::vector<double> too_wide;
    std::size_t diameter_count = 0;
    for (std::size_t row = 0; row < profile.status.size(); ++row) {
        diameter_count += std::isnan(profile.diameter_mm[row]) ? 0 : 1;
        if (profile.diameter_mm[row] > 0.95 * crucible_diameter_mm) {
            too_wide.push_back(profile.diameter_mm[row]);
            profile.diameter_mm[row] = profile.crystal_length_mm[row] = missing;
            profile.status[row] = weighing_status::wider_than_crucible;
        }
    }
    if (4 * too_wide.size() > diameter_count) {
        fail<invalid_data>("the crucible diameter is ", crucible_diameter_mm, " mm, but the weight gives a crystal of ",
                           std::round(10 * median(too_wide)) / 10,
                           " mm; a crystal must be under 95 % of its crucible, so check that value and the units");
    }
}

/// Whether the length falls in over twice as many rows as it rises, as in a log with its newest row first.
[[nodiscard]] inline bool is_descending(vector_view length_mm) {
    std::size_t fall_count = 0;
    std::size_t rise_count = 0;
    for (std::size_t i = 1; i < length_mm.size(); ++i) {
        fall_count += length_mm[i] < length_mm[i - 1] ? 1 : 0;
        rise_count += length_mm[i] > length_mm[i - 1] ? 1 : 0;
    }
    return fall_count > 2 * rise_count;
}

} // namespace detail

/// A crystal's diameter from its weight (or its melt's) and the length pulled, with no training. It allows for the
/// meniscus, and for the falling melt level if given the crucible. It smooths over later rows too, so it is for a
/// finished run, not for control. A flat interface and no encapsulant are assumed.
///
/// `length_mm` and `weight_g` have one value for each row, in order of time or its reverse. Faults in them are reported
/// in `status` and kept out of the fit. Throws invalid_data if no rows can be fitted, or the crystal is wider than the
/// crucible.
template <class = void>
[[nodiscard]] weighed_profile diameter_from_weight(vector_view length_mm, vector_view weight_g,
                                                   const crystal_material& material, weighing_options options = {}) {
    options = validated(options);
    const std::size_t row_count = length_mm.size();
    require<invalid_data>(weight_g.size() == row_count, "weight_g.size() is ", weight_g.size(),
                          "; expected length_mm.size(), which is ", row_count);
    if (detail::is_descending(length_mm)) {
        std::vector<double> lengths = length_mm.to_vector();
        std::vector<double> weights = weight_g.to_vector();
        std::ranges::reverse(lengths);
        std::ranges::reverse(weights);
        weighed_profile reversed = diameter_from_weight(lengths, weights, material, options);
        std::ranges::reverse(reversed.diameter_mm);
        std::ranges::reverse(reversed.crystal_length_mm);
        std::ranges::reverse(reversed.status);
        return reversed;
    }
    const detail::screened_log log = detail::log_screener(length_mm, weight_g, material).screen_log();
    weighed_profile profile{std::vector(row_count, missing), std::vector(row_count, missing), log.status};
    for (auto first = log.segments.begin(); first != log.segments.end();) {
        const auto end = std::ranges::find_if(first + 1, log.segments.end(), &detail::growth_segment::is_new_run);
        detail::fit_run(log, {first, end}, material, options, profile);
        first = end;
    }
    require<invalid_data>(std::ranges::any_of(profile.diameter_mm, [](double value) { return !std::isnan(value); }) ||
                              std::ranges::contains(profile.status, weighing_status::uncertain_start),
                          "a diameter needs a weight that changes over 3 or more lengths ",
                          options.smoothing_mm * 2 / 3, " mm apart, with no fault between them");
    detail::check_crucible(profile, options.crucible_diameter_mm.value_or(infinity));
    return profile;
}

} // namespace boule::inline BOULE_ARCH
