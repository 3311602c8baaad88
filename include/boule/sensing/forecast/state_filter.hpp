#pragma once

#include <boule/core/state.hpp>
#include <boule/sensing/forecast/rate_model.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

namespace boule::inline BOULE_ARCH::detail {

/// A process_state with the covariance of its output, rate and rate disturbance.
struct filtered_state {
    process_state process{};
    std::array<std::array<double, 3>, 3> covariance{};
    std::size_t measurement_count = 0;

    /// Begins a new history, at rest.
    void restart() {
        process.step_count = measurement_count = 0;
        process.output = process.rate = process.rate_disturbance = 0;
        process.rate_corrections = {};
        std::ranges::fill(process.stages, response_stages{});
    }
};

/// What a measurement of the output says beside its value.
struct measurement_flags {
    bool is_jump = false;   ///< It does not continue the earlier measurements, so it says nothing of the rate.
    bool is_trusted = true; ///< Its status is not degraded. A first measurement that is may lie in mid-run.
};

/// A Kalman filter of a rate_model's output and rates, from the sensor's estimates. It makes forecasts and
/// advice free of offsets. Variances are per step, in units of the measurement's variance.
struct state_filter {
    double output_variance = 0.1;
    double rate_variance = 0.01;
    double disturbance_variance = 0.1;
    double start_variance = 1; ///< Of the rate at the first measurement.

    /// Advances `filtered` by a step with the scaled inputs `values`.
    void predict(const rate_model& model, filtered_state& filtered, std::span<const double> values) const {
        model.advance(filtered.process, values);
        const double feedback = model.get_feedback(filtered.process.output, 1);
        auto& covariance = filtered.covariance;
        for (int side = 0; side < 2; ++side) { // P = F P F', as two products with a transposition after each
            const auto before = covariance;
            for (std::size_t i = 0; i < 3; ++i) {
                const double rate = before[1][i] + (feedback * (before[1][i] + before[2][i]));
                const double disturbance = model.disturbance_decay * before[2][i];
                covariance[i] = {before[0][i] + rate + disturbance, rate, disturbance};
            }
        }
        covariance[0][0] += output_variance;
        for (const std::size_t i : {1U, 2U}) { // a change of a rate also changes the output in the same step
            const double variance = i == 1 ? rate_variance : disturbance_variance;
            covariance[0][0] += variance;
            covariance[0][i] += variance;
            covariance[i][0] += variance;
            covariance[i][i] += variance;
        }
    }

    /// Corrects `filtered` by the step's mean of the scaled estimates, `measurement`.
    void correct(filtered_state& filtered, double measurement, measurement_flags flags) const {
        process_state& process = filtered.process;
        auto& covariance = filtered.covariance;
        if (filtered.measurement_count++ == 0) {
            covariance = {};
            covariance[1][1] = flags.is_trusted ? start_variance : std::max(start_variance, 100.0);
            flags.is_jump = true;
        }
        if (flags.is_jump) {
            process.output = measurement;
            covariance[0] = {1, 0, 0};
            covariance[1][0] = covariance[2][0] = 0;
            return;
        }
        const std::array<double, 3> column = covariance[0];
        const double weight = (measurement - process.output) / (column[0] + 1);
        process.output += weight * column[0];
        process.rate += weight * column[1];
        process.rate_disturbance += weight * column[2];
        double smoothing = 1;
        for (double& mean : process.rate_corrections) {
            smoothing /= 3;
            mean += smoothing * ((weight * (column[1] + column[2])) - mean);
        }
        for (std::size_t i = 0; i < 3; ++i) {
            for (std::size_t j = 0; j < 3; ++j) {
                covariance[i][j] -= column[i] * column[j] / (column[0] + 1);
            }
        }
    }

    [[nodiscard]] state save() const {
        return std::array{output_variance, rate_variance, disturbance_variance, start_variance};
    }

    [[nodiscard]] static state_filter load(const state_reader& in) {
        const std::array<double, 4> values = load_finite_array<4>(in);
        for (const double value : values) {
            in.check(value >= 0, "a variance is ", value, "; expected at least 0");
        }
        return {values[0], values[1], values[2], values[3]};
    }
};

} // namespace boule::inline BOULE_ARCH::detail
