#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/random.hpp>
#include <boule/design/design_space.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

using point_set = std::set<std::vector<double>>;

/// The points of the runs that are finished, failed or in progress.
template <class = void>
[[nodiscard]] point_set collect_taken_points(const design_space& space) {
    point_set taken;
    for (const matrix* runs : {&space.known, &space.failed, &space.pending}) {
        for (std::size_t i = 0; i < runs->rows(); ++i) {
            taken.emplace(runs->row(i).begin(), runs->row(i).end());
        }
    }
    return taken;
}

[[nodiscard]] inline matrix select_points(const matrix& points, std::span<const std::size_t> indices) {
    matrix selected;
    for (const std::size_t index : indices) {
        selected.append_row(points.row(index));
    }
    return selected;
}

/// A point drawn evenly or, if `is_local`, around a row of `centres`, and moved into the constraints.
template <class = void>
[[nodiscard]] std::optional<std::vector<double>> draw_point(const design_space& space, random_engine& random,
                                                            const matrix& centres, bool is_local,
                                                            const matrix& earlier) {
    const std::size_t centre = is_local ? random.below(centres.rows()) : 0;
    const double scatter = 0.3 * std::pow(0.02, random.uniform());
    std::vector<double> target = space.point_at([&](std::size_t j) {
        const design_input& input = space.inputs[j];
        return !is_local || (!input.levels.empty() && random.uniform() < 0.15)
                   ? random.uniform()
                   : input.share_of(centres(centre, j)) + (scatter * random.normal());
    });
    if (space.allows(target)) {
        return target;
    }
    for (std::size_t j = 0; j < target.size(); ++j) { // breaks ties, which would favour one column of a one-hot group
        const design_input& input = space.inputs[j];
        if (input.levels.size() > 1) {
            target[j] = std::lerp(target[j], random.uniform(input.span.low, input.span.high), 1e-3);
        }
    }
    std::optional<std::vector<double>> point = space.constraints.empty() ? std::nullopt : space.repair_point(target);
    if (!point || is_local || earlier.rows() == 0 || random.uniform() < 0.25) {
        return point;
    }
    // A repaired point lies on the region's boundary. The region is convex, so a chord leads inside.
    const std::span<const double> other = earlier.row(random.below(earlier.rows()));
    const double share = random.uniform(0, 0.7);
    for (std::size_t j = 0; j < target.size(); ++j) {
        const design_input& input = space.inputs[j];
        target[j] = input.is_categorical ? (*point)[j] : input.round_value(std::lerp((*point)[j], other[j], share));
    }
    return space.repair_point(target);
}

/// Up to `count` feasible points that are not in `seen`, to which they are added.
template <class = void>
[[nodiscard]] matrix draw_points(const design_space& space, std::size_t count, random_engine& random,
                                 const matrix& centres, point_set& seen) {
    matrix points;
    // A predicate can only be met by chance, so it gets more attempts.
    const std::size_t max_miss_count = space.feasible ? 20000 : 1000;
    for (std::size_t attempt = 0, miss_count = 0; miss_count < max_miss_count && points.rows() < count; ++attempt) {
        const auto point = draw_point(space, random, centres, centres.rows() > 0 && attempt % 2 == 1, points);
        if (point && seen.insert(*point).second) {
            points.append_row(*point);
            miss_count = 0;
        } else {
            ++miss_count;
        }
    }
    return points;
}

} // namespace detail

/// The rows of `space.listed` that the space contains and allows. Throws invalid_option if there is none.
template <class = void>
[[nodiscard]] matrix get_allowed_points(const design_space& space) {
    const matrix points =
        detail::select_points(space.listed, find_indices(space.listed.rows(), [&](std::size_t i) {
                                  return space.contains(space.listed.row(i)) && space.allows(space.listed.row(i));
                              }));
    require(points.rows() > 0, "none of the ", space.listed.rows(),
            " candidates keeps the ranges, levels, steps and constraints");
    return points;
}

/// Distinct feasible points that are not finished, failed or in progress: all such rows of `space.listed` if it has
/// any, or else up to `count`, drawn evenly or, if there are `centres`, every second one from around those. Throws
/// invalid_option, naming the cause, if there is none.
template <class = void>
[[nodiscard]] matrix draw_candidates(const design_space& space, std::size_t count, random_engine& random,
                                     const matrix& centres = {}) {
    detail::point_set seen = detail::collect_taken_points(space);
    if (space.listed.rows() > 0) {
        const matrix allowed = get_allowed_points(space);
        const matrix points =
            detail::select_points(allowed, find_indices(allowed.rows(), [&](std::size_t i) {
                                      return seen.emplace(allowed.row(i).begin(), allowed.row(i).end()).second;
                                  }));
        require(points.rows() > 0, "each of the ", allowed.rows(), " feasible candidates is run or in progress");
        return points;
    }
    static_cast<void>(space.axes());
    space.check_constraints();
    const matrix points = detail::draw_points(space, count, random, centres, seen);
    if (points.rows() == 0) {
        seen.clear();
        require(detail::draw_points(space, 1, random, centres, seen).rows() == 0,
                "each feasible recipe is run or in progress; widen the ranges, or make the steps smaller");
        require(!space.constraints.empty(), "no new run within these ranges is feasible");
        fail<invalid_option>(
            "no feasible recipe was found that keeps ",
            space.describe_constraints(find_indices(space.constraints.size(), [](std::size_t) { return true; })));
    }
    return points;
}

} // namespace boule::inline BOULE_ARCH
