#pragma once

#include <boule/core/scaling.hpp>
#include <boule/crystal/diameter_observer.hpp>
#include <boule/crystal/mass_balance.hpp>
#include <boule/numerics/levenberg_marquardt.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The rates and true values of a log, summed in blocks so that a lot has at most about 1500.
class observer_problem {
public:
    observer_problem(const even_log& log, const mass_balance_features& balance, std::size_t warm_up)
        : block_size_((log.usual_length() / 1500) + 1) {
        for (const stretch& segment : log.stretches) {
            block next;
            std::size_t count = 0;
            for (std::size_t k = 1; k < segment.outputs.size(); ++k) {
                const std::array<double, 3> rates = balance.get_rates(segment.values.row(k), segment.values.row(k - 1));
                for (std::size_t r = 0; r < rates.size(); ++r) {
                    next.rates[r] += rates[r] / static_cast<double>(block_size_);
                }
                next.output = segment.usable(k, warm_up) ? segment.outputs[k] : next.output;
                if (k % block_size_ == 0) {
                    next.count = count++;
                    if (!std::isnan(next.output)) {
                        outputs_.push_back(next.output);
                    }
                    blocks_.push_back(std::exchange(next, {}));
                }
            }
        }
        output_scale_ = scale::of(outputs_);
    }

    /// 0 if the output is constant.
    [[nodiscard]] std::size_t get_row_count() const { return output_scale_.constant() ? 0 : outputs_.size(); }

    /// Sets the gain, offset and relative_error of `observer` by least squares. `residuals` has get_row_count()
    /// elements, and receives the errors in standard deviations of the output. Without `has_offset`, the offset is 0.
    void calibrate(diameter_observer& observer, std::span<double> residuals, bool has_offset = true) const {
        diameter_observer coarse = observer;
        coarse.column_mass /= static_cast<double>(block_size_);
        coarse.tension_mass /= static_cast<double>(block_size_);
        double x = 0;
        std::size_t row = 0;
        for (const block& next : blocks_) {
            x = coarse.compute_step(x, next.count, next.rates[0],
                                    next.rates[1] + (observer.length_share * (next.rates[2] - next.rates[1])));
            if (!std::isnan(next.output)) {
                residuals[row++] = x;
            }
        }
        const auto row_count = static_cast<double>(residuals.size());
        double mean = 0;
        for (const double value : residuals) {
            mean += has_offset ? value / row_count : 0;
        }
        const double output_mean = has_offset ? output_scale_.centre : 0;
        double product_sum = 0;
        double square_sum = 0;
        for (std::size_t i = 0; i < residuals.size(); ++i) {
            product_sum += (residuals[i] - mean) * (outputs_[i] - output_mean);
            square_sum += (residuals[i] - mean) * (residuals[i] - mean);
        }
        observer.gain = square_sum > 1e-18 * row_count ? product_sum / square_sum : 0;
        observer.offset = output_mean - (observer.gain * mean);
        square_sum = 0;
        for (std::size_t i = 0; i < residuals.size(); ++i) {
            residuals[i] = ((observer.gain * residuals[i]) + observer.offset - outputs_[i]) / output_scale_.spread;
            square_sum += residuals[i] * residuals[i];
        }
        observer.relative_error = std::sqrt(square_sum / row_count);
    }

private:
    struct block {
        std::array<double, 3> rates{}; ///< The means of mass_balance_features::get_rates.
        double output = missing;       ///< The last true value in the block.
        std::size_t count = 0;         ///< Of earlier blocks in the segment.
    };

    std::size_t block_size_;
    std::vector<block> blocks_;
    std::vector<double> outputs_;
    scale output_scale_;
};

/// The ratio of an allowance for the error on a new lot to the error of `observer` on `log`, which has one lot.
///
/// Every lot has a crystal and a melt column. What the full observer explains beyond those two terms (level fall,
/// tension, offset) may be particular to this lot, so it is added to the error in quadrature. The constants were chosen
/// on nine simulated furnaces.
[[nodiscard]] inline double estimate_lot_error_factor(const even_log& log, const mass_balance_features& balance,
                                                      const diameter_observer& observer, std::size_t warm_up) {
    constexpr double disagreement_factor = 1.6;
    constexpr double max_allowance = 0.025; // in standard deviations of the output
    constexpr double min_factor = 1.4;
    constexpr double max_factor = 3;
    const observer_problem problem(log, balance, warm_up);
    std::vector<double> residuals(problem.get_row_count());
    double reduced_error = 1;
    for (int step = -20; step <= 20; ++step) { // from half to twice the observer's time constant
        diameter_observer reduced{.column_mass =
                                      (observer.column_mass + (observer.tension_mass / 2)) * std::exp2(step / 20.0),
                                  .length_share = observer.length_share};
        problem.calibrate(reduced, residuals, false);
        reduced_error = std::fmin(reduced_error, reduced.relative_error);
    }
    const double error = std::max(observer.relative_error, 1e-12);
    const double disagreement = std::sqrt(std::max((reduced_error * reduced_error) - (error * error), 0.0));
    const double factor = std::hypot(1.0, std::min(disagreement_factor * disagreement, max_allowance) / error);
    return std::clamp(std::round(10 * factor) / 10, min_factor, max_factor);
}

} // namespace detail

/// Fits the observer's parameters to the true values of `log` that follow `warm_up` samples, by a scan of column_mass
/// and then Levenberg-Marquardt. `balance` must not be empty. With under 12 true values, relative_error is 1.
template <class = void>
[[nodiscard]] diameter_observer fit_diameter_observer(const even_log& log, const mass_balance_features& balance,
                                                      std::size_t warm_up = 0) {
    require(balance.outputs() > 0, "a diameter observer needs a weight, and a length or a speed");
    const detail::observer_problem problem(log, balance, warm_up);
    diameter_observer best{.column_mass = 1, .length_share = 0.5};
    if (problem.get_row_count() < 12) {
        return best;
    }
    std::vector<double> residuals(problem.get_row_count());
    const auto try_candidate = [&](diameter_observer candidate, double max_error_ratio) {
        problem.calibrate(candidate, residuals);
        best = candidate.relative_error < max_error_ratio * best.relative_error ? candidate : best;
    };
    const std::size_t max_mass = std::clamp<std::size_t>(log.usual_length() / 4, 1, longest_lag);
    for (std::size_t mass = 1; mass <= max_mass; mass *= 2) {
        try_candidate({.column_mass = static_cast<double>(mass), .length_share = 0.5}, 1);
    }
    // The parameters are offset so that the solver's relative difference steps are well above rounding.
    constexpr double origin = 10;
    const auto decode = [&](std::span<const double> point) {
        diameter_observer observer = best;
        observer.column_mass = std::min(std::exp(point[0] - origin), static_cast<double>(max_mass));
        observer.tension_mass = observer.column_mass * std::min(std::pow(point[1] - origin, 2), 1.0);
        observer.level_fall =
            std::clamp(point[2] - origin, diameter_observer::min_level_fall, diameter_observer::max_level_fall);
        return observer;
    };
    const auto compute_residuals = [&](std::span<const double> point, std::span<double> out) {
        diameter_observer observer = decode(point);
        problem.calibrate(observer, out);
    };
    const std::vector<double> start{origin + std::log(0.9 * best.column_mass), origin + 0.3, origin};
    try_candidate(decode(levenberg_marquardt(residual_problem(residuals.size(), compute_residuals), start,
                                             {.max_iterations = 15, .cost_tolerance = 1e-4})
                             .parameters),
                  1);
    for (const double share : {0.0, 1.0}) { // one of the two pull signals may be a set point, or coarsely rounded
        diameter_observer candidate = best;
        candidate.length_share = share;
        try_candidate(candidate, 0.9);
    }
    return best;
}

} // namespace boule::inline BOULE_ARCH
