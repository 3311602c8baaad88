#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/crystal/materials.hpp>
#include <boule/crystal/meniscus.hpp>
#include <boule/crystal/weighing/detail/radius_fit.hpp>
#include <boule/crystal/weighing/detail/screening.hpp>
#include <boule/crystal/weighing/status.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct weighing_options {
    /// Of the melt's surface. Without it the melt level is taken to stand still, as under a full crucible lift.
    std::optional<double> crucible_diameter_mm{};
    double lift_share = 0;   ///< The share of the melt level's fall that the crucible lift makes up.
    double smoothing_mm = 3; ///< Ripples shorter than about six times this are damped.

    void fields(auto& field) {
        field("crucible_diameter_mm", crucible_diameter_mm, above(0));
        field("lift_share", lift_share, at_least(0).at_most(1));
        field("smoothing_mm", smoothing_mm, above(0));
    }
};

/// One entry for each row. A `good` row has both values. Any other has interpolated values or missing ones.
struct weighed_profile {
    std::vector<double> diameter_mm{};
    std::vector<double> crystal_length_mm{}; ///< The logged length and the melt level's fall.
    std::vector<weighing_status> status{};
};

namespace detail {

/// Sets each bin's crystal_mm.
inline void add_level_fall(std::span<weighing_bin> bins, const crystal_material& material,
                           const weighing_options& options) {
    const double surface = std::numbers::pi / 4 * std::pow(options.crucible_diameter_mm.value_or(infinity), 2);
    const double fall_mm_g = (1 - options.lift_share) / (material.melt_density_kg_m3 * g_mm3_per_kg_m3 * surface);
    for (std::size_t i = 0; i < bins.size(); ++i) {
        bins[i].crystal_mm = bins[i].length_mm + (fall_mm_g * (bins[i].weight_g - bins[0].weight_g));
        if (i > 0) { // a weight that falls must not shorten the crystal
            const double pulled = bins[i].length_mm - bins[i - 1].length_mm;
            bins[i].crystal_mm = std::max(bins[i].crystal_mm, bins[i - 1].crystal_mm + (pulled / 2));
        }
    }
}

/// Sets the values of `row` from the bins around `length_mm`, unless it is more than a bin beyond them.
template <class = void>
void interpolate_row(std::span<const weighing_bin> bins, std::span<const double> radii, double length_mm,
                     std::size_t row, weighed_profile& profile) {
    const auto next =
        std::ranges::upper_bound(bins.begin() + 1, bins.end() - 1, length_mm, {}, &weighing_bin::length_mm);
    const auto k = static_cast<std::size_t>(next - bins.begin());
    const double share = (length_mm - bins[k - 1].length_mm) / (next->length_mm - bins[k - 1].length_mm);
    if (share >= -1 && share <= 2) { // false for a missing length too
        profile.diameter_mm[row] = std::max(2 * std::lerp(radii[k - 1], radii[k], share), 0.0);
        profile.crystal_length_mm[row] = std::lerp(bins[k - 1].crystal_mm, next->crystal_mm, share);
    }
}

/// The length up to which a segment's diameters are uncertain. The meniscus makes the weight lag the radius, so an
/// error in the first radius decays over some 10 mm. The curvature penalty fixes that radius only for a cylinder or,
/// at the start of a log, for a crystal that widens.
[[nodiscard]] inline double find_uncertain_end(std::span<const weighing_bin> bins, std::span<const double> radii,
                                               bool follows_fault) {
    const double change_mm = radii[2] - radii[0];
    const double limit_mm = std::max(1.0, 0.1 * (bins[2].crystal_mm - bins[0].crystal_mm));
    const bool is_uncertain = follows_fault ? std::abs(change_mm) > limit_mm : change_mm < -2 * limit_mm;
    // Without an earlier segment, the first radius of a narrowing crystal can be wrong by more than its own size.
    const double margin_mm = change_mm < 0 && !bins[0].follows_fault ? 120 : 40;
    return is_uncertain ? bins[0].length_mm + margin_mm : -infinity;
}

/// Fits the segments of one crystal together, and fills their rows. A segment needs 3 bins and a gain of weight.
template <class = void>
void fit_run(const screened_log& log, std::span<const growth_segment> segments, const crystal_material& material,
             const weighing_options& options, weighed_profile& profile) {
    double shortest = infinity;
    double longest = -infinity;
    for (std::size_t row = segments.front().first_row; row < segments.back().end_row; ++row) {
        shortest = std::isnan(log.weight_g[row]) ? shortest : std::min(shortest, log.length_mm[row]);
        longest = std::isnan(log.weight_g[row]) ? longest : std::max(longest, log.length_mm[row]);
    }
    // The cost of fit_radii grows with the cube of the bin count.
    const double spacing_mm = std::max(options.smoothing_mm * 2 / 3, (longest - shortest) / 400);
    std::vector<weighing_bin> bins;
    std::vector<std::size_t> bin_offsets{0};
    for (const growth_segment& segment : segments) {
        const auto get_rows = [&](std::span<const double> values) {
            return values.first(segment.end_row).subspan(segment.first_row);
        };
        std::vector<weighing_bin> added = bin_by_length(get_rows(log.length_mm), get_rows(log.weight_g), spacing_mm);
        if (added.size() >= 3 && added.back().weight_g > added.front().weight_g &&
            (bins.empty() || added.front().length_mm > bins.back().length_mm)) {
            added.front().follows_fault = !bins.empty();
            bins.insert(bins.end(), added.begin(), added.end());
        }
        bin_offsets.push_back(bins.size());
    }
    add_level_fall(bins, material, options);
    const std::vector<double> radii =
        bins.empty() ? std::vector<double>() : fit_radii(bins, material, options.smoothing_mm);
    for (std::size_t s = 0; s < segments.size(); ++s) {
        const std::size_t bin_count = bin_offsets[s + 1] - bin_offsets[s];
        const auto segment_bins = std::span(bins).subspan(bin_offsets[s], bin_count);
        const auto segment_radii = std::span(radii).subspan(bin_offsets[s], bin_count);
        const double uncertain_end =
            bin_count == 0 ? -infinity : find_uncertain_end(segment_bins, segment_radii, segments[s].first_row > 0);
        for (std::size_t row = segments[s].first_row; row < segments[s].end_row; ++row) {
            if (bin_count > 0) {
                interpolate_row(segment_bins, segment_radii, log.length_mm[row], row, profile);
            }
            if (log.length_mm[row] < uncertain_end && profile.status[row] == weighing_status::good) {
                profile.status[row] = weighing_status::uncertain_start;
                if (segments[s].first_row > 0 && segment_radii[2] < segment_radii[0]) { // too far off to show
                    profile.diameter_mm[row] = missing;
                }
            }
            if (std::isnan(profile.diameter_mm[row]) && profile.status[row] == weighing_status::good) {
                profile.status[row] = bin_count == 0 ? weighing_status::too_few_rows : weighing_status::missing_value;
            }
        }
    }
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
