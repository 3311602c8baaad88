#pragma once

#include <boule/sensing/integrity/drift_model.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace boule::inline BOULE_ARCH::detail {

/// Finds a step in the weight's rate, as when a balance begins to drift, by a generalised likelihood ratio test
/// (Willsky and Jones, 1976). A step adds a known signature to the residuals of drift_model::rate_change. For each
/// possible onset the residuals are projected on that signature, which gives the step's size. The most significant
/// onset is the candidate, and is confirmed when its whole signature has been seen. Times are in blocks.
class rate_step_detector {
public:
    static constexpr std::size_t signature_length = drift_model::lag_count + 2;
    /// A step of this many times the smallest significant size is far above any false one.
    static constexpr double large_step_factor = 4;

    explicit rate_step_detector(const drift_model& model) {
        // A step at a block's start shows partly in that block's mean, and fully in the next.
        const double first_share = 0.5 + (0.5 / static_cast<double>(model.block_length));
        for (std::size_t lag = 0; lag <= drift_model::lag_count; ++lag) {
            const double coefficient = lag == 0 ? 1 : -model.rate_change.coefficients()[lag - 1];
            signature_[lag] += first_share * coefficient;
            signature_[lag + 1] += (1 - first_share) * coefficient;
        }
        double energy = 0;
        for (std::size_t age = 0; age < signature_length; ++age) {
            energy += signature_[age] * signature_[age];
            norms_[age] = std::sqrt(energy);
        }
    }

    void reset() { run_ = {}; }

    /// Forgets the steps of the last `age` blocks, which a failure of the weight explains.
    void discard_recent_steps(std::size_t age) {
        run_ = {.confirmed = run_.confirmed_age > age ? run_.confirmed : 0,
                .confirmed_age = run_.confirmed_age,
                .max_possible_step = run_.max_possible_step};
    }

    /// Takes a block without a usable residual. It drops the candidate, and keeps the confirmed steps.
    /// `possible_step` is the size that a step in this block is assumed to have at most.
    void skip_block(double possible_step) {
        run_.max_possible_step = std::max(run_.max_possible_step, min_shrink_factor * possible_step);
        run_.squares = {};
        run_.onset_count = 0;
        run_.candidate = 0;
        ++run_.confirmed_age;
    }

    /// `min_step` is the smallest significant size of a step whose whole signature has been seen.
    void add_residual(double residual, double min_step) {
        ++run_.confirmed_age;
        run_.onset_count = std::min(run_.onset_count + 1, signature_length);
        run_.candidate = 0;
        std::shift_right(run_.squares.begin(), run_.squares.end(), 1);
        run_.squares[0] = residual * residual;
        const double square_sum = std::accumulate(run_.squares.begin(), run_.squares.end(), 0.0);
        // The score must also be 4 times the RMS of what the step leaves unexplained, which rises where the regression
        // fits badly: score² > 16 (square_sum - score²) / (signature_length - 1).
        constexpr double share = 16.0 / (signature_length - 1 + 16);
        const double min_score = std::max(min_step * norms_.back(), std::sqrt(share * square_sum));
        run_.max_score = 0;
        for (std::size_t age = run_.onset_count; age-- > 0;) {
            run_.projections[age] = (age == 0 ? 0 : run_.projections[age - 1]) + (signature_[age] * residual);
            if (const double score = std::abs(run_.projections[age]) / norms_[age]; score > run_.max_score) {
                run_.max_score = score;
                run_.candidate = score > min_score ? shrink_step(get_step_size(age), min_step) : 0;
                run_.candidate_age = age + 1;
            }
        }
        if (run_.onset_count == signature_length) {
            const double size = std::min(std::abs(get_step_size(signature_length - 1)), 2 * min_step);
            const double factor = compute_fit_factor(square_sum, min_step);
            run_.max_possible_step = std::max(run_.max_possible_step, factor * shrink_step(size, min_step));
        }
        if (run_.candidate != 0 && run_.candidate_age == signature_length) {
            // A small step may be false, so only a large one is cancelled by its opposite.
            const bool is_cancelled = std::abs(run_.confirmed) > large_step_factor * min_step &&
                                      std::abs(run_.confirmed + run_.candidate) < std::abs(run_.confirmed) / 2;
            run_ = {.confirmed = is_cancelled ? 0 : combine_steps(),
                    .confirmed_age = get_age(),
                    .max_possible_step = is_cancelled ? 0 : run_.max_possible_step};
        }
    }

    /// The highest score at the last residual, in the unit of `min_step`, whether or not it is significant.
    [[nodiscard]] double get_max_score() const { return run_.max_score / norms_.back(); }

    /// The magnitude of the rate's error; 0 without a step.
    [[nodiscard]] double get_drift() const { return std::abs(combine_steps()); }
    /// The magnitude of the largest step so far, significant or not, up to about twice `min_step`. A real step near the
    /// detection limit cannot be told from noise, but its size is at most about this.
    [[nodiscard]] double get_max_possible_step() const { return run_.max_possible_step; }
    [[nodiscard]] bool has_confirmed_step() const { return run_.confirmed != 0; }
    /// The blocks that the drift has affected, counted from the larger of the confirmed steps and the candidate.
    [[nodiscard]] std::size_t get_age() const {
        return std::abs(run_.candidate) > std::abs(run_.confirmed) ? run_.candidate_age : run_.confirmed_age;
    }

private:
    static constexpr double min_shrink_factor = 0.69;

    /// The least-squares size of a step whose onset was `age` blocks before the last residual.
    [[nodiscard]] double get_step_size(std::size_t age) const {
        return run_.projections[age] / (norms_[age] * norms_[age]);
    }

    /// The largest of a lot's many noisy sizes overstates the step. The factor rises from its minimum at `min_step` to
    /// 1 at twice that.
    [[nodiscard]] static double shrink_step(double size, double min_step) {
        return std::abs(size) >= 2 * min_step
                   ? size
                   : size * std::lerp(min_shrink_factor, 1.0, std::max((std::abs(size) / min_step) - 1, 0.0));
    }

    /// A factor from 0.85 to 1.15 on the size of the oldest onset's step. A false step comes with residuals that it
    /// does not explain, so the factor is below 1 if their RMS exceeds a quarter of the smallest significant score.
    [[nodiscard]] double compute_fit_factor(double square_sum, double min_step) const {
        const double score = run_.projections.back() / norms_.back();
        const double rms = std::sqrt(std::max(square_sum - (score * score), 0.0) / (signature_length - 1));
        return std::fmax(std::fmin(1.5 - (2 * rms / (min_step * norms_.back())), 1.15), 0.85);
    }

    /// The sum of the confirmed steps and the candidate if their signs agree, and otherwise the larger.
    [[nodiscard]] double combine_steps() const {
        if (run_.confirmed * run_.candidate >= 0) {
            return run_.confirmed + run_.candidate;
        }
        return std::abs(run_.candidate) > std::abs(run_.confirmed) ? run_.candidate : run_.confirmed;
    }

    struct run_state {
        std::array<double, signature_length> projections{}; ///< By the age of the onset.
        std::array<double, signature_length> squares{};     ///< Of the residuals, the latest first.
        std::size_t onset_count = 0;                        ///< The valid entries of `projections`.
        double max_score = 0;
        double candidate = 0;
        std::size_t candidate_age = 0;
        double confirmed = 0; ///< The confirmed steps, combined.
        std::size_t confirmed_age = 0;
        double max_possible_step = 0;
    };

    std::array<double, signature_length> signature_{};
    std::array<double, signature_length> norms_{}; ///< Of the signature up to each age.
    run_state run_;
};

} // namespace boule::inline BOULE_ARCH::detail
