#pragma once

#include <boule/core/config.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace boule::inline BOULE_ARCH::furnace {

/// The index of an absent cell, edge or region.
inline constexpr std::size_t no_index = SIZE_MAX;

/// Points and edges that are closer than this, in metres, coincide.
inline constexpr double snap_distance_m = 2e-5;

/// A position or a vector in the half-plane through the axis, in metres.
struct point {
    double r = 0;
    double z = 0;

    friend point operator+(point a, point b) { return {a.r + b.r, a.z + b.z}; }
    friend point operator-(point a, point b) { return {a.r - b.r, a.z - b.z}; }
    friend point operator*(double factor, point a) { return {factor * a.r, factor * a.z}; }
    bool operator==(const point&) const = default;
};

[[nodiscard]] inline double dot(point a, point b) { return (a.r * b.r) + (a.z * b.z); }

/// Positive if b points to the left of a.
[[nodiscard]] inline double cross(point a, point b) { return (a.r * b.z) - (a.z * b.r); }

[[nodiscard]] inline double norm(point a) { return std::sqrt(dot(a, a)); }

[[nodiscard]] inline double distance(point a, point b) { return norm(a - b); }

[[nodiscard]] inline point interpolate(point from, point to, double share) { return from + (share * (to - from)); }

/// The unit vector to the right of the direction from `from` to `to`.
[[nodiscard]] inline point get_normal(point from, point to) {
    return (1 / distance(from, to)) * point{to.z - from.z, from.r - to.r};
}

/// The foot of the perpendicular from `position` on a line: 0 at `from` and 1 at `to`.
[[nodiscard]] inline double project_on_line(point position, point from, point to) {
    return dot(position - from, to - from) / dot(to - from, to - from);
}

[[nodiscard]] inline double distance_to_segment(point position, point from, point to) {
    return distance(position, interpolate(from, to, std::clamp(project_on_line(position, from, to), 0.0, 1.0)));
}

/// Whether each segment has its ends strictly on both sides of the other.
[[nodiscard]] inline bool segments_cross(point a, point b, point c, point d) {
    return std::max(a.r, b.r) >= std::min(c.r, d.r) && std::max(c.r, d.r) >= std::min(a.r, b.r) &&
           std::max(a.z, b.z) >= std::min(c.z, d.z) && std::max(c.z, d.z) >= std::min(a.z, b.z) &&
           cross(b - a, c - a) * cross(b - a, d - a) < 0 && cross(d - c, a - c) * cross(d - c, b - c) < 0;
}

} // namespace boule::inline BOULE_ARCH::furnace
