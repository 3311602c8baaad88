#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/furnace/mesh/point.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

// View factors between surfaces of revolution. Between two rings the integral over the azimuth phi has a closed form,
// and each obstacle hides one interval of cos(phi). The integrals along the surfaces are adaptive Gauss rules.

namespace boule::inline BOULE_ARCH::furnace {

/// The surface that a straight line sweeps about the axis. It faces to the right of the way from `from` to `to`.
struct band {
    point from{};
    point to{};

    [[nodiscard]] double length() const { return distance(from, to); }
    [[nodiscard]] double area() const { return std::numbers::pi * (from.r + to.r) * length(); }
    [[nodiscard]] point at(double share) const { return interpolate(from, to, share); }
    [[nodiscard]] point normal() const { return get_normal(from, to); }
    [[nodiscard]] double bottom() const { return std::min(from.z, to.z); }
    [[nodiscard]] double top() const { return std::max(from.z, to.z); }

    /// A linear function along the band, with mean 0 and mean square 1 over its area.
    [[nodiscard]] double tilt(point position) const {
        const double widening = (to.r - from.r) / (to.r + from.r);
        const double along = (2 * distance(from, position) / length()) - 1;
        return ((3 * along) - widening) / std::sqrt(3 - (widening * widening));
    }
};

namespace detail {

struct cosine_range {
    double low = -1;
    double high = 1;

    [[nodiscard]] bool empty() const { return !(low < high); }

    /// Keeps the part where offset + slope cos(phi) is positive.
    void keep_positive(double offset, double slope) {
        if (slope > 0) {
            low = std::max(low, -offset / slope);
        } else if (slope < 0) {
            high = std::min(high, -offset / slope);
        } else if (offset <= 0) {
            high = low;
        }
    }
};

/// The cosines at which the line between rings a and b meets the obstacle. At the share t of its way the line has the
/// squared radius (1-t)^2 ra^2 + t^2 rb^2 + 2 t (1-t) ra rb cos(phi).
[[nodiscard]] inline cosine_range hidden_by(const band& obstacle, point a, point b) {
    constexpr double margin = 1e-7; // keeps a ring from being hidden by the surface that it lies on
    constexpr cosine_range nothing{1, -1};
    const double rise = b.z == a.z ? 1e-14 : b.z - a.z;
    const double first = (obstacle.from.z - a.z) / rise;
    const double last = (obstacle.to.z - a.z) / rise;
    const double enters = std::max(std::min(first, last), margin);
    const double leaves = std::min(std::max(first, last), 1 - margin);
    if (enters > leaves) {
        return nothing;
    }
    const auto ordered = [](double x, double y) { return cosine_range{std::min(x, y), std::max(x, y)}; };
    if (obstacle.top() - obstacle.bottom() < 1e-12) {
        const double t = enters;
        const double own = ((1 - t) * (1 - t) * a.r * a.r) + (t * t * b.r * b.r);
        const double scale = 1 / (2 * t * (1 - t) * a.r * b.r);
        return ordered(((obstacle.from.r * obstacle.from.r) - own) * scale,
                       ((obstacle.to.r * obstacle.to.r) - own) * scale);
    }
    // With s = t / (1 - t), and the cone's radii at the heights of a and b, the cosine is near / s + far s + middle.
    const double taper = (obstacle.to.r - obstacle.from.r) / (obstacle.to.z - obstacle.from.z);
    const double at_a = obstacle.from.r + (taper * (a.z - obstacle.from.z));
    const double at_b = obstacle.from.r + (taper * (b.z - obstacle.from.z));
    const double near = (at_a * at_a) - (a.r * a.r);
    const double far = (at_b * at_b) - (b.r * b.r);
    const auto cosine = [&](double s) { return ((near / s) + (far * s) + (2 * at_a * at_b)) / (2 * a.r * b.r); };
    const double low = enters / (1 - enters);
    const double high = leaves / (1 - leaves);
    cosine_range range = ordered(cosine(low), cosine(high));
    if (near * far > 0) {
        const double turning = cosine(std::clamp(std::sqrt(near / far), low, high));
        range = {std::min(range.low, turning), std::max(range.high, turning)};
    }
    return range;
}

/// Integrates the exchange between two bands past a set of obstacles.
class exchange_integral {
public:
    explicit exchange_integral(std::span<const band> obstacles) : all_(obstacles) {}

    /// Weighted by 1 or by the tilt, of a and then of b.
    using moments = std::array<std::array<double, 2>, 2>;

    [[nodiscard]] moments operator()(const band& a, const band& b, bool same) {
        between_.clear();
        for (const band& obstacle : all_) {
            if (obstacle.top() > std::min(a.bottom(), b.bottom()) && obstacle.bottom() < std::max(a.top(), b.top()) &&
                std::min(obstacle.from.r, obstacle.to.r) < std::max({a.from.r, a.to.r, b.from.r, b.to.r})) {
                between_.push_back(obstacle);
            }
        }
        normal_a_ = a.normal();
        normal_b_ = b.normal();
        shortest_ = std::min(a.length(), b.length()) / 128;
        whole_a_ = a;
        whole_b_ = b;
        sums_ = {};
        if (!same) {
            add_pair(a, b);
            return sums_;
        }
        add_half_of_own(a, 2);
        const double mixed = sums_[0][1] + sums_[1][0];
        return {{{2 * sums_[0][0], mixed}, {mixed, 2 * sums_[1][1]}}};
    }

private:
    struct sample {
        point a{};
        point b{};
        double exchange = 0;
    };

    /// The pairs of points on one band whose first comes before its second.
    void add_half_of_own(const band& a, int splits) {
        if (splits == 0) {
            add(sample_at(a.at(1.0 / 3), a.at(2.0 / 3)), a.length() * a.length() / 2);
            return;
        }
        add_half_of_own({a.from, a.at(0.5)}, splits - 1);
        add_half_of_own({a.at(0.5), a.to}, splits - 1);
        add_pair({a.from, a.at(0.5)}, {a.at(0.5), a.to});
    }

    /// Halves the longer band while it is long for its distance, or lies across the edge of a shadow.
    void add_pair(const band& a, const band& b) {
        const double apart = distance(a.at(0.5), b.at(0.5));
        const double length_a = a.length();
        const double length_b = b.length();
        const auto longer_than = [&](double share) {
            return std::max(length_a, length_b) > std::max(share * apart, shortest_);
        };
        if (!longer_than(0.25)) {
            std::array<sample, 4> samples{};
            std::size_t count = 0;
            for (const double share_a : gauss_shares(length_a / apart)) {
                for (const double share_b : gauss_shares(length_b / apart)) {
                    samples[count++] = sample_at(a.at(share_a), b.at(share_b));
                }
            }
            const auto [least, most] = std::ranges::minmax(std::span(samples).first(count), {}, &sample::exchange);
            if (most.exchange <= 3 * least.exchange || !longer_than(0.04)) {
                for (const sample& next : std::span(samples).first(count)) {
                    add(next, length_a * length_b / static_cast<double>(count));
                }
                return;
            }
        }
        const bool split_a = length_a > length_b;
        add_pair(split_a ? band{a.from, a.at(0.5)} : a, split_a ? b : band{b.from, b.at(0.5)});
        add_pair(split_a ? band{a.at(0.5), a.to} : a, split_a ? b : band{b.at(0.5), b.to});
    }

    /// Where to sample a band that subtends the given angle.
    [[nodiscard]] static std::span<const double> gauss_shares(double angle) {
        static constexpr std::array shares{0.5, 0.21132486540518713, 0.7886751345948129};
        return angle < 0.02 ? std::span<const double>(shares).first(1) : std::span<const double>(shares).last(2);
    }

    [[nodiscard]] sample sample_at(point a, point b) { return {a, b, of_rings(a, b)}; }

    void add(const sample& rings, double weight) {
        if (const double exchange = weight * rings.exchange; exchange > 0) {
            const double tilt_a = whole_a_.tilt(rings.a);
            const double tilt_b = whole_b_.tilt(rings.b);
            sums_[0][0] += exchange;
            sums_[0][1] += exchange * tilt_b;
            sums_[1][0] += exchange * tilt_a;
            sums_[1][1] += exchange * tilt_a * tilt_b;
        }
    }

    /// 4 ra rb times the integral, over the visible part of [0, pi], of (na.d)(-nb.d) / |d|^4.
    [[nodiscard]] double of_rings(point a, point b) {
        const double rise = b.z - a.z;
        const double offset_a = (normal_a_.z * rise) - (normal_a_.r * a.r);
        const double offset_b = -(normal_b_.z * rise) - (normal_b_.r * b.r);
        cosine_range open;
        open.keep_positive(offset_a, normal_a_.r * b.r);
        open.keep_positive(offset_b, normal_b_.r * a.r);
        hidden_.clear();
        for (std::size_t k = 0; k < between_.size() && !open.empty(); ++k) {
            const cosine_range shadow = hidden_by(between_[k], a, b);
            if (shadow.empty() || shadow.high <= open.low || shadow.low >= open.high) {
                continue;
            }
            if (shadow.low <= open.low) {
                open.low = shadow.high;
            } else if (shadow.high >= open.high) {
                open.high = shadow.low;
            } else {
                hidden_.push_back(shadow);
            }
        }
        if (open.empty()) {
            return 0;
        }

        // With u = |d|^2 = sum - product cos(phi), each normal's factor is p - q u.
        const double product = 2 * a.r * b.r;
        const double nearest = ((a.r - b.r) * (a.r - b.r)) + (rise * rise);
        const double sum = nearest + product;
        const double farthest = sum + product;
        const double q_a = normal_a_.r / (2 * a.r);
        const double q_b = normal_b_.r / (2 * b.r);
        const double p_a = offset_a + (q_a * sum);
        const double p_b = offset_b + (q_b * sum);
        const auto primitive = [&](double cosine) {
            if (cosine >= 1) {
                return 0.0;
            }
            const double over_u = 2 / std::sqrt(nearest * farthest) *
                                  std::atan2(std::sqrt(farthest * (1 - cosine)), std::sqrt(nearest * (1 + cosine)));
            const double over_u_squared =
                ((product * std::sqrt(1 - (cosine * cosine)) / (sum - (product * cosine))) + (sum * over_u)) /
                (nearest * farthest);
            return (p_a * p_b * over_u_squared) - (((p_a * q_b) + (p_b * q_a)) * over_u) +
                   (q_a * q_b * std::acos(cosine));
        };

        std::ranges::sort(hidden_, {}, &cosine_range::low);
        hidden_.push_back({open.high, open.high});
        double total = 0;
        for (const cosine_range& shadow : hidden_) {
            if (const double end = std::min(shadow.low, open.high); end > open.low) {
                total += primitive(open.low) - primitive(end);
            }
            open.low = std::max(open.low, shadow.high);
        }
        return 2 * product * std::max(total, 0.0);
    }

    std::span<const band> all_;
    std::vector<band> between_;
    std::vector<cosine_range> hidden_;
    point normal_a_;
    point normal_b_;
    band whole_a_;
    band whole_b_;
    double shortest_ = 0;
    moments sums_{};
};

} // namespace detail

/// A symmetric matrix, in m2, with two modes for each patch: mode 2 i is uniform on patch i, and mode 2 i + 1 is its
/// tilt. The entry (2 i, 2 j) is A_i F_ij. `obstacles` cast the shadows: the patches themselves, or fewer and longer
/// bands that cover them.
[[nodiscard]] inline matrix compute_exchange_areas(std::span<const band> patches, std::span<const band> obstacles) {
    matrix areas(2 * patches.size(), 2 * patches.size());
    detail::exchange_integral integral(obstacles);
    for (std::size_t i = 0; i < patches.size(); ++i) {
        for (std::size_t j = i; j < patches.size(); ++j) {
            const auto moments = integral(patches[i], patches[j], i == j);
            for (std::size_t k = 0; k < 4; ++k) {
                const std::size_t row = (2 * i) + (k / 2);
                const std::size_t column = (2 * j) + (k % 2);
                areas(row, column) = areas(column, row) = moments[k / 2][k % 2];
            }
        }
    }
    return areas;
}

/// Removes the quadrature's error from the row sums of a closed enclosure, keeping reciprocity, so that radiation
/// conserves energy and an enclosure at one temperature stays at rest.
inline void close_enclosure(matrix& areas, std::span<const double> patch_areas) {
    std::vector<double> factors(patch_areas.size(), 1.0);
    const auto row_sum = [&](std::size_t mode) {
        double sum = 0;
        for (std::size_t j = 0; j < factors.size(); ++j) {
            sum += areas(mode, 2 * j) * factors[j];
        }
        return sum * factors[mode / 2];
    };
    for (int sweep = 0; sweep < 20; ++sweep) {
        for (std::size_t i = 0; i < factors.size(); ++i) {
            const double sum = row_sum(2 * i);
            factors[i] *= sum > 0 ? std::sqrt(patch_areas[i] / sum) : 1;
        }
    }
    for (std::size_t i = 0; i < factors.size(); ++i) {
        const double uniform_rest = patch_areas[i] - row_sum(2 * i);
        const double tilt_rest = -row_sum((2 * i) + 1);
        for (std::size_t mode = 0; mode < areas.columns(); ++mode) {
            areas(2 * i, mode) *= factors[i] * factors[mode / 2];
            areas((2 * i) + 1, mode) *= factors[i] * factors[mode / 2];
        }
        areas(2 * i, 2 * i) += uniform_rest;
        areas((2 * i) + 1, 2 * i) += tilt_rest;
        areas(2 * i, (2 * i) + 1) += tilt_rest;
    }
}

} // namespace boule::inline BOULE_ARCH::furnace
