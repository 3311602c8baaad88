#pragma once

#include <boule/sensing/integrity/drift_model.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

namespace boule::inline BOULE_ARCH::detail {

/// Adapts drift_model::rate_change to the current lot. The weight's response to the pull varies between lots and with
/// the cone's angle, so a change of the pull leaves residuals that resemble a step of the rate. Recursive least squares
/// with forgetting estimates a relative error for each of the prediction's two terms from the other channels. Neither
/// term depends on the weight's rate, so a real step keeps nearly all its size.
class rate_gain_tracker {
public:
    using terms = std::array<double, 2>;

    void reset() { *this = {}; }

    /// Returns `residual` less the part that the earlier blocks' gain errors explain, and then updates those errors.
    /// `x` is drift_regressors::compute_exogenous_terms, and `min_step` is drift_model::min_step at this block.
    [[nodiscard]] double correct_residual(double residual, const terms& x, double min_step) {
        const double penalty = penalty_factor * min_step * min_step;
        const terms diagonal{squares_[0] + penalty, squares_[1] + penalty};
        const double determinant = (diagonal[0] * diagonal[1]) - (cross_product_ * cross_product_);
        // A large step must not distort the gains.
        const double clipped = std::min(std::max(residual, -min_step), min_step);
        double correction = 0;
        for (std::size_t k = 0; k < x.size(); ++k) {
            correction += x[k] * ((diagonal[1 - k] * products_[k]) - (cross_product_ * products_[1 - k]));
        }
        for (std::size_t k = 0; k < x.size(); ++k) {
            squares_[k] = (forgetting_factor * squares_[k]) + (x[k] * x[k]);
            products_[k] = (forgetting_factor * products_[k]) + (x[k] * clipped);
        }
        cross_product_ = (forgetting_factor * cross_product_) + (x[0] * x[1]);
        return penalty > 0 && determinant > 0 ? residual - (correction / determinant) : residual;
    }

private:
    static constexpr double forgetting_factor = 1 - (1.0 / drift_model::lag_count);
    static constexpr double penalty_factor = 6; ///< The ridge penalty, in units of min_step².

    terms squares_{};
    terms products_{}; ///< Of each term with the residual.
    double cross_product_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
