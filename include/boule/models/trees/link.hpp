#pragma once

#include <boule/core/config.hpp>
#include <boule/inference/transforms.hpp>

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// The function of the prediction that a sum of trees, the margin, equals.
enum class tree_link : std::uint8_t {
    identity,
    logit,      ///< The prediction is a probability.
    log,        ///< The prediction is positive.
    signed_sqrt ///< sign(prediction) * sqrt(|prediction|)
};

[[nodiscard]] constexpr std::array<std::string_view, 4> names_of(tree_link /*tag*/) {
    return {"identity", "logit", "log", "signed_sqrt"};
}

/// The prediction whose link is `margin`.
[[nodiscard]] inline double invert_link(tree_link link, double margin) {
    return inference::invert_link(static_cast<inference::link_function>(link), margin);
}

} // namespace boule::inline BOULE_ARCH
