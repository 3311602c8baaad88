#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/mesh/point.hpp>

#include <algorithm>
#include <cstddef>
#include <numbers>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// A closed outline. An edge joins the last vertex to the first.
using polygon = std::vector<point>;

struct bounding_box {
    point low{infinity, infinity};
    point high{-infinity, -infinity};

    explicit bounding_box(std::span<const point> points) {
        for (const point next : points) {
            low = {std::min(low.r, next.r), std::min(low.z, next.z)};
            high = {std::max(high.r, next.r), std::max(high.z, next.z)};
        }
    }

    [[nodiscard]] double get_diagonal() const { return distance(low, high); }
};

[[nodiscard]] inline point get_next_vertex(std::span<const point> outline, std::size_t index) {
    return outline[(index + 1) % outline.size()];
}

/// Positive for an anticlockwise outline.
[[nodiscard]] inline double compute_signed_area(std::span<const point> outline) {
    double sum = 0;
    for (std::size_t i = 0; i < outline.size(); ++i) {
        sum += cross(outline[i], get_next_vertex(outline, i));
    }
    return sum / 2;
}

/// The volume that an anticlockwise outline sweeps about the axis.
[[nodiscard]] inline double compute_swept_volume(std::span<const point> outline) {
    double sum = 0;
    for (std::size_t i = 0; i < outline.size(); ++i) {
        const point a = outline[i];
        const point b = get_next_vertex(outline, i);
        sum += ((a.r * a.r) + (a.r * b.r) + (b.r * b.r)) * (b.z - a.z);
    }
    return std::numbers::pi * sum / 3;
}

/// The part of an outline above (`sign` 1) or below (-1) the height `z`.
[[nodiscard]] inline polygon clip_at_height(std::span<const point> outline, double z, double sign) {
    polygon clipped;
    for (std::size_t i = 0; i < outline.size(); ++i) {
        const point a = outline[i];
        const point b = get_next_vertex(outline, i);
        if (sign * (a.z - z) >= 0) {
            clipped.push_back(a);
        }
        if ((a.z - z) * (b.z - z) < 0) {
            clipped.push_back({interpolate(a, b, (z - a.z) / (b.z - a.z)).r, z});
        }
    }
    return clipped;
}

/// The points of an outline whose coordinate `axis` (&point::r or &point::z) equals `value`.
[[nodiscard]] inline std::vector<point> find_crossings(std::span<const point> outline, double point::* axis,
                                                       double value) {
    std::vector<point> crossings;
    for (std::size_t i = 0; i < outline.size(); ++i) {
        const point a = outline[i];
        const point b = get_next_vertex(outline, i);
        if (a.*axis != b.*axis && (a.*axis - value) * (b.*axis - value) <= 0) {
            crossings.push_back(interpolate(a, b, (value - a.*axis) / (b.*axis - a.*axis)));
        }
    }
    return crossings;
}

} // namespace boule::inline BOULE_ARCH::furnace
