#ifndef BOULE_INFERENCE_PROGRAM_HPP
#define BOULE_INFERENCE_PROGRAM_HPP

#include <boule/inference/math.hpp>

// An exported model is a list of operations on a workspace. The list has no jumps, and each loop is bounded by the
// model's own sizes.

namespace boule::inference {

/// Each operation reads `count` values, unless stated otherwise. Its parameters are listed in their order.
enum class opcode : uint8_t {
    standardize,  ///< Reals: a center and a spread for each value.
    warp,         ///< Reals: a warp_function for each value.
    fill_missing, ///< Reals: a fill for each value.
    mark_missing, ///< Writes 1 for each missing value, and 0 for each other.
    /// One level index of `count` levels to `width` values. Reals: a value for each level, then `width` defaults.
    /// Indices: for each level, the output that it sets.
    encode_level,
    share_pair,  ///< Copies the values, with two replaced by their shares of their sum. Indices: those two.
    dense,       ///< `width` units; `variant` is the activation. Reals: `count` rows of weights, then the biases.
    dense_float, ///< The same, with `real_offset` counting in the floats.
    /// A sum over `width` points; `variant` is the kernel. Reals: the kernel's two parameters, then a rate for each
    /// value. Indices: the points' offset in the reals, their stride, and the coefficients' offset.
    kernel_sum,
    /// The sum of `width` trees of `count` nodes in all; `variant` is the link. Reals: the base, then each node's
    /// value. Indices: the roots, then each node's code. Uses up to 2 (depth + 1) values after the target.
    trees,
    legendre,    ///< Writes 1, then `width` polynomials of each value. Reals: linear_from.
    term_sum,    ///< A sum of `width` products. Reals: their coefficients. Indices: three factors of each.
    trimmed_sum, ///< Reals: max_deviation, then the weights.
    clamp,       ///< Of one value. Reals: low and high.
    invert_warp, ///< Of one value. Reals: a warp_function, then the variance of the warped value.
};

/// The enumerators of boule::activation, in its order.
enum class activation_function : uint8_t { relu, tanh, sigmoid, leaky_relu, identity, silu };
/// The parameters are gamma for rbf, 2 nu / length^2 for a Matern kernel, and the offset and degree of a polynomial.
enum class kernel_function : uint8_t { rbf, matern32, matern52, polynomial };

struct operation {
    opcode code;
    uint8_t variant;
    uint32_t source; ///< In the workspace.
    uint32_t count;
    uint32_t target; ///< In the workspace.
    uint32_t width;
    uint32_t real_offset;
    uint32_t index_offset;
};

/// A tree node's code is 0 in a leaf. In a branch it holds, from the highest bit: the distance to the left child, which
/// the right one follows; the input; whether the branch is categorical; and whether a missing value goes right. The
/// value of a categorical branch is the offset in the indices of: the offset of right_share in the reals, the counts of
/// left and right keys, and those keys, as in boule::level_set.
inline constexpr uint32_t node_distance_shift = 14;
inline constexpr uint32_t node_input_shift = 2;
inline constexpr uint32_t node_input_mask = (1U << (node_distance_shift - node_input_shift)) - 1;
inline constexpr uint32_t node_categorical_bit = 2;
inline constexpr uint32_t node_missing_right_bit = 1;

/// The model of one output. It can be constexpr. Each array begins with the data that predict.hpp reads.
template <class Real>
struct program {
    const operation* operations;
    const Real* reals;
    const float* floats;
    const uint32_t* indices;
    uint32_t operation_count;
    uint32_t input_count;
};

} // namespace boule::inference

#endif
