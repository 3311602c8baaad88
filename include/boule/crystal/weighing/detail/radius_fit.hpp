#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/materials.hpp>
#include <boule/crystal/meniscus.hpp>
#include <boule/numerics/levenberg_marquardt.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The mean of the rows in one short interval of length.
struct weighing_bin {
    double length_mm = 0;
    double weight_g = 0;
    double row_count = 0;
    double crystal_mm = 0;      ///< The length and the melt level's fall.
    bool follows_fault = false; ///< Its weight cannot be compared with the previous bin's.
};

/// Bins of the rows that have a weight, in order of length and at least half of `spacing_mm` apart.
template <class = void>
[[nodiscard]] std::vector<weighing_bin> bin_by_length(std::span<const double> length_mm,
                                                      std::span<const double> weight_g, double spacing_mm) {
    std::vector<std::pair<double, double>> rows;
    for (std::size_t i = 0; i < length_mm.size(); ++i) {
        if (!std::isnan(weight_g[i])) {
            rows.emplace_back(length_mm[i], weight_g[i]);
        }
    }
    std::sort(rows.begin(), rows.end());
    std::vector<weighing_bin> bins;
    double start = -infinity;
    for (const auto& [length, weight] : rows) {
        if (length - start >= spacing_mm) {
            start = length;
            bins.emplace_back();
        }
        weighing_bin& bin = bins.back();
        ++bin.row_count;
        bin.length_mm += (length - bin.length_mm) / bin.row_count;
        bin.weight_g += (weight - bin.weight_g) / bin.row_count;
    }
    return bins;
}

/// A starting point for fit_radii: the mass balance marched along the crystal with the meniscus of a cylinder, which is
/// stable. Unlike the plain formula, it does not read a shrinking meniscus as a vanishing crystal.
[[nodiscard]] inline std::vector<double> march_radii(const std::vector<weighing_bin>& bins,
                                                     const crystal_material& material, std::vector<double> radii) {
    const meniscus melt_meniscus(material);
    const double per_area = material.solid_density_kg_m3 * g_mm3_per_kg_m3 * std::numbers::pi;
    for (std::size_t i = 1; i < bins.size(); ++i) {
        if (bins[i].follows_fault) {
            radii[i] = std::max(radii[i], radii[i - 1]);
            continue;
        }
        const double step_mm = bins[i].crystal_mm - bins[i - 1].crystal_mm;
        const double load_g = melt_meniscus.mass_g(radii[i - 1], 0) + bins[i].weight_g - bins[i - 1].weight_g;
        // Fixed-point iteration on load_g = c r², with c taken at the previous iterate.
        double radius = radii[i - 1];
        for (int iteration = 0; iteration < 8; ++iteration) {
            const double coefficient = (per_area * step_mm) + (melt_meniscus.mass_g(radius, 0) / (radius * radius));
            radius = std::sqrt(std::max(load_g / coefficient, 0.25));
        }
        radii[i] = radius;
    }
    return radii;
}

/// The radii at the bins whose crystal and meniscus together gain the weight that was read, with a penalty on
/// curvature. Solving all at once is stable; marching along the crystal is not, as the meniscus responds inversely.
/// Only the penalty spans a fault. It fixes the cone angle after it, which the weights alone leave open.
template <class = void>
[[nodiscard]] std::vector<double> fit_radii(const std::vector<weighing_bin>& bins, const crystal_material& material,
                                            double smoothing_mm) {
    const meniscus melt_meniscus(material);
    const double per_area = material.solid_density_kg_m3 * g_mm3_per_kg_m3 * std::numbers::pi;
    const std::size_t count = bins.size();
    const auto before = [](std::size_t i) { return std::max<std::size_t>(i, 1) - 1; };
    const auto after = [count](std::size_t i) { return std::min(i + 1, count - 1); };
    const auto between = [&](std::size_t from, std::size_t to) { return bins[to].crystal_mm - bins[from].crystal_mm; };

    std::vector<double> initial_radii(count);
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t from = bins[i].follows_fault ? i : before(i);
        const std::size_t to = bins[after(i)].follows_fault ? i : after(i);
        const double gained = bins[to].weight_g - bins[from].weight_g;
        initial_radii[i] = std::sqrt(std::max(gained / (per_area * between(from, to)), 0.25));
    }
    const double max_radius = std::ranges::max(initial_radii);
    const auto errors = [&](std::span<const double> point, std::span<double> out) {
        const auto radius = [&](std::size_t i) { return std::hypot(point[i], 0.1); }; // smooth, and above 0
        const auto slope = [&](std::size_t from, std::size_t to) {
            return (radius(to) - radius(from)) / between(from, to);
        };
        double previous_meniscus_g = melt_meniscus.mass_g(radius(0), std::atan(slope(0, 1)));
        double previous_height = melt_meniscus.height_mm(radius(0), std::atan(slope(0, 1)));
        for (std::size_t i = 1; i < count; ++i) {
            const double angle = std::atan(slope(i - 1, after(i)));
            const double meniscus_g = melt_meniscus.mass_g(radius(i), angle);
            const double height = melt_meniscus.height_mm(radius(i), angle);
            const double step = between(i - 1, i);
            const double grown = step - (height - previous_height); // the rest of the pull stretched the meniscus
            const double low = radius(i - 1);
            const double high = radius(i);
            const double frustum = per_area * grown * ((low * low) + (low * high) + (high * high)) / 3;
            const double excess =
                frustum + meniscus_g - previous_meniscus_g - (bins[i].weight_g - bins[i - 1].weight_g);
            // As errors of radius, weighted by the length that they stand for.
            out[i - 1] = excess / (per_area * step * (initial_radii[i - 1] + initial_radii[i] + (max_radius / 10))) *
                         std::sqrt(step);
            out[i - 1] = bins[i].follows_fault ? 0 : out[i - 1];
            if (i + 1 < count) {
                const double span = between(i - 1, i + 1) / 2;
                const double bend = (slope(i, i + 1) - slope(i - 1, i)) / span;
                out[count - 2 + i] = std::pow(std::max(smoothing_mm, span / 3), 2) * bend * std::sqrt(span);
            }
            previous_meniscus_g = meniscus_g;
            previous_height = height;
        }
    };
    const auto solve = [&](const std::vector<double>& start) {
        return levenberg_marquardt(residual_problem((2 * count) - 3, errors), start,
                                   {.max_iterations = 60, .cost_tolerance = 1e-6, .step_tolerance = 1e-7});
    };
    // The cost has local minima. From the plain formula, a steep tail can end in one that is far too wide.
    const least_squares_result plain = solve(initial_radii);
    const least_squares_result marched = solve(march_radii(bins, material, initial_radii));
    std::vector<double> radii = (marched.cost < 0.99 * plain.cost ? marched : plain).parameters;
    std::ranges::transform(radii, radii.begin(), [](double value) { return std::hypot(value, 0.1); });
    return radii;
}

} // namespace boule::inline BOULE_ARCH::detail
