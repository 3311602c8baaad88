#pragma once

#include <boule/sensing/forecast/rate_model.hpp>
#include <boule/sensing/forecast/step_series.hpp>
#include <boule/sensing/forecast/whitened_regression.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The structure of an input_response: which of its stages have a weight.
struct response_shape {
    std::size_t delay = 0;
    double smoothing = 1;
    std::size_t first_stage = 0;
    std::size_t stage_count = 0; ///< 0: the input has no effect.
    double score = 0;            ///< The Bayesian information criterion, less that without the input.
    /// The score of the best shape whose effect has the other sign, over `score`. Near 1, as for an input that only
    /// oscillates at one frequency, the lots do not determine the sign.
    double ambiguity = 0;
};

/// A series for each stage of input `index`, without its dead time.
[[nodiscard]] inline column_list compute_stage_series(const step_series& series, std::size_t index, double smoothing) {
    response_stages stages{};
    column_list result(stages.size(), std::vector<double>(series.size()));
    for (std::size_t i = 0; i < series.size(); ++i) {
        advance_stages(stages, series.inputs(i, index), i == series.starts[i] ? 1 : smoothing);
        for (std::size_t s = 0; s < stages.size(); ++s) {
            result[s][i] = stages[s];
        }
    }
    return result;
}

/// The output's change `step_count` steps after a unit step of an input, for a unit weight of each stage. `feedback`
/// is as in rate_model.
[[nodiscard]] inline response_stages compute_step_effects(double smoothing, double feedback, std::size_t step_count) {
    response_stages stages{};
    response_stages effects{};
    for (std::size_t k = 0; k < step_count; ++k) {
        advance_stages(stages, 1, smoothing);
        for (std::size_t s = 0; s < stages.size(); ++s) {
            effects[s] += (std::min(feedback, 0.0) * effects[s]) + stages[s];
        }
    }
    return effects;
}

/// Searches the dead times and time constants for the shape that explains most of a whitened target, beyond what some
/// other columns explain. It refers to its constructor's arguments.
class response_scan {
public:
    /// `columns` and `target` are whitened. `gains` holds the model's gain in each step.
    response_scan(const series_whitener& whitener, std::span<const double> gains, const column_list& columns,
                  std::span<const double> target)
        : whitener_(whitener), gains_(gains), columns_(columns), base_(column_regression::fit(columns, target)),
          square_sum_(base_.get_square_sum()) {}

    /// For input `index` of `series`, with a dead time of at most `max_delay` steps. `feedback` is the model's.
    [[nodiscard]] response_shape find_best_shape(const step_series& series, std::size_t index, std::size_t max_delay,
                                                 double feedback) {
        best_ = {};
        sign_scores_ = {};
        for (const double time_constant : {0.7, 1.4, 2.5, 4.0, 6.5, 10.0, 16.0, 32.0, 80.0}) {
            const double smoothing = -std::expm1(-1 / time_constant);
            const column_list stages = compute_stage_series(series, index, smoothing);
            effects_ = compute_step_effects(smoothing, feedback, input_response::effect_steps);
            // A response with a long time constant changes little with its dead time.
            const std::size_t spacing = 1 + static_cast<std::size_t>(time_constant / 3);
            for (std::size_t delay = 0; delay <= max_delay; delay += std::max(spacing, delay / 8)) {
                score_shapes(stages, smoothing, delay);
            }
            if (time_constant < 1) {
                score_shapes(stages, smoothing, find_correlation_peak(stages[0], max_delay));
            }
            if (const std::size_t centre = best_.delay; best_.smoothing == smoothing) {
                const std::size_t radius = std::min<std::size_t>(std::max(spacing, centre / 8) - 1, 8);
                for (std::size_t delay = centre - std::min(radius, centre);
                     radius > 0 && delay <= std::min(centre + radius, max_delay); ++delay) {
                    score_shapes(stages, smoothing, delay);
                }
            }
        }
        best_.ambiguity = best_.score < 0 ? std::max(sign_scores_[0], sign_scores_[1]) / best_.score : 0;
        return best_;
    }

private:
    /// On the criterion's penalty, since the whitened rows are still correlated.
    static constexpr double penalty_factor = 3;

    [[nodiscard]] std::vector<double> make_column(std::span<const double> values, std::size_t delay) const {
        return whitener_.whiten(whitener_.integrate_changes(values, gains_, delay));
    }

    /// A fast response is too narrow for the coarse grid of long dead times.
    [[nodiscard]] std::size_t find_correlation_peak(std::span<const double> values, std::size_t max_delay) const {
        std::size_t peak = 0;
        double peak_size = 0;
        for (std::size_t delay = 16; delay <= max_delay; ++delay) {
            const double size = std::abs(sum_of_products(make_column(values, delay), base_.residuals));
            peak = size > peak_size ? delay : peak;
            peak_size = std::max(size, peak_size);
        }
        return peak;
    }

    /// Scores each run of up to 3 consecutive stages, by Gaussian elimination on their partial covariances.
    void score_shapes(const column_list& stages, double smoothing, std::size_t delay) {
        constexpr std::size_t count = response_stages{}.size();
        column_list rows(count);
        column_list projections(count);
        std::array<std::array<double, count + 2>, count> products{}; // then the target, then the effects
        response_stages norms{};
        for (std::size_t s = 0; s < count; ++s) {
            rows[s] = make_column(stages[s], delay);
            for (const std::vector<double>& column : columns_) {
                projections[s].push_back(sum_of_products(rows[s], column));
            }
            base_.factor.forward(projections[s]);
            for (std::size_t t = 0; t <= s; ++t) {
                norms[s] = sum_of_products(rows[s], rows[t]);
                products[t][s] = norms[s] - sum_of_products(projections[s], projections[t]);
            }
            products[s][count] = sum_of_products(rows[s], base_.residuals);
            products[s][count + 1] = effects_[s];
        }
        const auto row_count = static_cast<double>(base_.residuals.size());
        for (std::size_t first = 0; first < count; ++first) {
            auto partial = products;
            double remainder = square_sum_;
            double effect = 0;
            for (std::size_t s = first; s < std::min(first + 3, count) && partial[s][s] > 1e-7 * norms[s]; ++s) {
                remainder -= partial[s][count] * partial[s][count] / partial[s][s];
                effect += partial[s][count] * partial[s][count + 1] / partial[s][s];
                const auto parameter_count = static_cast<double>(s - first + 2 + (s > 0 ? 1 : 0));
                const double score = (row_count * std::log(std::max(remainder / square_sum_, 1e-12))) +
                                     (penalty_factor * parameter_count * std::log(row_count));
                double& sign_score = sign_scores_[effect > 0 ? 1 : 0];
                sign_score = std::min(sign_score, score);
                if (score < best_.score) {
                    best_ = {delay, smoothing, first, s + 1 - first, score};
                }
                for (std::size_t t = s + 1; t < count; ++t) {
                    for (std::size_t u = t; u < count + 2; ++u) {
                        partial[t][u] -= partial[s][t] * partial[s][u] / partial[s][s];
                    }
                }
            }
        }
    }

    const series_whitener& whitener_;
    std::span<const double> gains_;
    const column_list& columns_;
    column_regression base_;
    double square_sum_;
    response_shape best_;
    std::array<double, 2> sign_scores_{}; ///< The best among shapes with a negative effect, and with a positive one.
    response_stages effects_{};           ///< compute_step_effects for the time constant being scanned.
};

} // namespace boule::inline BOULE_ARCH::detail
