#pragma once

#include <boule/core/simd.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

// Split search works on gradients rounded to integers. Their sums are exact, so a tree does not depend on the order
// of rows or the number of threads, and one 64-bit addition adds a slope and a curvature together.

namespace boule::inline BOULE_ARCH::detail {

static_assert(std::endian::native == std::endian::little, "packed gradients assume little-endian words");

/// The slope in the high 32 bits and the curvature, never negative, in the low 32.
using packed_gradient = std::int64_t;

[[nodiscard]] inline packed_gradient pack(std::int32_t slope, std::int32_t curvature) {
    return (std::int64_t{slope} << 32) + curvature;
}
[[nodiscard]] inline std::int32_t slope_of(packed_gradient sum) { return static_cast<std::int32_t>(sum >> 32); }
[[nodiscard]] inline std::int32_t curvature_of(packed_gradient sum) { return static_cast<std::int32_t>(sum); }

using ints = simd::batch<std::int32_t>;
using floats = simd::batch<float>;
inline constexpr std::size_t scan_lanes = floats::size;

/// The high and low words of one packed value a lane.
struct word_pairs {
    ints high = ints(0);
    ints low = ints(0);

    /// Loads a vector's worth of values. Their two halves take turns in the lanes, which needs no shuffle.
    [[nodiscard]] static word_pairs load(const packed_gradient* first) {
        using words = simd::batch<std::uint64_t>;
        const words even = simd::reinterpret<std::uint64_t>(simd::load(first));
        const words odd = simd::reinterpret<std::uint64_t>(simd::load(first + (scan_lanes / 2)));
        const words low_mask(0xffffffffU);
        return {simd::reinterpret<std::int32_t>((even >> 32) | (odd & ~low_mask)),
                simd::reinterpret<std::int32_t>((even & low_mask) | (odd << 32))};
    }

    /// The lane that holds the value at `index`.
    [[nodiscard]] static constexpr std::size_t lane_of(std::size_t index) {
        return (index % (scan_lanes / 2) * 2) + (index / (scan_lanes / 2));
    }
};

/// The regularisers, in the units of the rounded curvature.
struct split_rule {
    float l2 = 0;
    float least_curvature = 1;

    /// G^2 / (H + l2): twice the loss that the best constant removes from these rows.
    [[nodiscard]] double score(packed_gradient sum) const {
        const double slope = slope_of(sum);
        return slope * slope / (curvature_of(sum) + static_cast<double>(l2));
    }
};

struct split {
    float score = 0; ///< The sum of the two children's; 0 if no split is allowed.
    std::uint32_t lane = 0;
    std::uint32_t position = 0; ///< The last row or bin on the left.
    bool missing_left = false;
};

/// What a split search did with a node.
template <class Node>
struct division {
    Node left{};
    Node right{};
    std::size_t column = 0;
    double threshold = 0;
    bool missing_right = false;
};

/// Moves rows from the right child to the left in sorted order, one input a lane, and keeps each lane's best score.
class split_scan {
public:
    /// `start` holds the slopes and curvatures that are on the left from the outset.
    split_scan(packed_gradient total, split_rule rule, word_pairs start)
        : left_(start), total_slope_(slope_of(total)), total_curvature_(curvature_of(total)), l2_(rule.l2),
          least_(rule.least_curvature) {}

    /// `allowed` marks the lanes where a threshold fits after this step.
    void step(ints slope, ints curvature, floats::batch_bool_type allowed) {
        left_.high += slope;
        left_.low += curvature;
        const floats left_slope = xsimd::to_float(left_.high);
        const floats right_slope = xsimd::to_float(total_slope_ - left_.high);
        const floats left_rows = xsimd::to_float(left_.low);
        const floats right_rows = xsimd::to_float(total_curvature_ - left_.low);
        const floats left_weight = left_rows + l2_;
        const floats right_weight = right_rows + l2_;
        const floats score = ((left_slope * left_slope * right_weight) + (right_slope * right_slope * left_weight)) /
                             (left_weight * right_weight);
        const floats valid = xsimd::select(allowed & (xsimd::min(left_rows, right_rows) >= least_), score, floats(0));
        best_position_ = xsimd::select(valid > best_score_, position_, best_position_);
        best_score_ = xsimd::max(valid, best_score_);
        position_ += floats(1);
    }

    /// Replaces `best` if a lane that `usable` accepts beats it. The first of equals stands.
    template <class Usable>
    void offer(split& best, std::size_t first_lane, bool missing_left, const Usable& usable) const {
        const auto scores = simd::to_array(best_score_);
        const auto positions = simd::to_array(best_position_);
        std::size_t winner = 0;
        float top = 0;
#pragma GCC unroll 16
        for (std::size_t lane = 0; lane < scan_lanes; ++lane) {
            const float score = usable(first_lane + lane) ? scores[word_pairs::lane_of(lane)] : 0;
            winner = score > top ? lane : winner;
            top = std::max(top, score);
        }
        if (top > best.score) {
            best = {top, static_cast<std::uint32_t>(first_lane + winner),
                    static_cast<std::uint32_t>(positions[word_pairs::lane_of(winner)]), missing_left};
        }
    }

private:
    word_pairs left_;
    ints total_slope_;
    ints total_curvature_;
    floats l2_;
    floats least_;
    floats position_ = floats(0);
    floats best_position_ = floats(0);
    floats best_score_ = floats(0);
};

} // namespace boule::inline BOULE_ARCH::detail
