#pragma once

#include <boule/models/trees/detail/gradients.hpp>
#include <boule/models/trees/link.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace boule::inline BOULE_ARCH::detail {

/// The negative log-likelihood of an output of 0 or 1. Margins are arguments in multiples of `unit`.
struct logistic_loss {
    /// In log-odds. With it a row's curvature is 1 at a probability of 0.5, so options that count rows keep their
    /// sense.
    static constexpr double unit = 2;

    /// The log-odds of (yes rows + 1/2) / (rows + 1), which is finite for one class too (Jeffreys' prior).
    [[nodiscard]] static double get_base_margin(double yes_share, std::size_t row_count) {
        const auto rows = static_cast<double>(row_count);
        return std::log(((yes_share * rows) + 0.5) / (((1 - yes_share) * rows) + 0.5));
    }

    [[nodiscard]] static double evaluate(double output, double margin) {
        const double against = unit * (output == 1 ? -margin : margin);
        return std::max(against, 0.0) + std::log1p(std::exp(-std::abs(against)));
    }

    /// The curvature has a floor, which bounds the Newton step where l2 is 0.
    [[nodiscard]] static loss_derivatives differentiate(double output, double margin) {
        const double probability = invert_link(tree_link::logit, unit * margin);
        return {unit * (output - probability), unit * unit * std::max(probability * (1 - probability), 1e-3)};
    }
};

} // namespace boule::inline BOULE_ARCH::detail
