#pragma once

// Scores a sensor on simulated lots with faults. The tests and bench/accuracy/sensor_faults.cpp share it.

#include <boule/crystal/any_sensor.hpp>
#include <boule/crystal/tail_faults.hpp>
#include <boule/sensing/stepper.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace boule::test {

/// A count of successes among trials.
struct proportion {
    double success_count = 0;
    double trial_count = 0;

    void add(bool is_success) {
        success_count += is_success ? 1 : 0;
        ++trial_count;
    }
    [[nodiscard]] double get_percent() const { return 100 * success_count / trial_count; }
};

struct fault_score {
    std::vector<double> wrong_percents; ///< Of each lot: its samples that are good and more than 10 mm wrong.
    proportion good;                    ///< Of the samples after the warm-up.
    proportion estimated;               ///< Likewise: those that have a value.
    proportion degraded_coverage;
    std::array<proportion, 5> coverage; ///< Of all intervals, in each fifth of the range of the true diameter.
    std::size_t alarm_count = 0;        ///< The lots with an alarm.
    /// Over the lots whose diameter is above 50 mm at the fault: the time to the alarm, infinite if there is none.
    double max_alarm_delay_s = 0;

    [[nodiscard]] double get_max_wrong_percent() const { return std::ranges::max(wrong_percents); }
};

inline fault_score score_faults(const any_sensor& sensor, const faulty_tail_log& lots) {
    fault_score score;
    for (std::size_t index = 0; index < lots.faults.size(); ++index) {
        const lot& run = lots.log.lots[index];
        const std::vector<sensor_estimate> estimates = estimate_lot(sensor, run);
        const auto [low, high] = std::ranges::minmax(run.outputs);
        proportion wrong;
        for (std::size_t i = 0; i < estimates.size(); ++i) {
            const sensor_estimate& estimate = estimates[i];
            const double truth = run.outputs[i];
            const bool is_good = estimate.status == estimate_status::good;
            const bool is_covered = estimate.low <= truth && truth <= estimate.high;
            wrong.add(is_good && std::abs(estimate.value - truth) > 10);
            if (i >= sensor.warm_up()) {
                score.good.add(is_good);
                score.estimated.add(!std::isnan(estimate.value));
            }
            if (estimate.status == estimate_status::degraded) {
                score.degraded_coverage.add(is_covered);
            }
            if (!std::isnan(estimate.low)) {
                score.coverage.at(static_cast<std::size_t>(4.999 * (truth - low) / (high - low))).add(is_covered);
            }
        }
        score.wrong_percents.push_back(wrong.get_percent());

        const std::size_t fault_row = lots.faults[index].row;
        const auto alarm_row = static_cast<std::size_t>(
            std::ranges::find(estimates, estimate_status::alarm, &sensor_estimate::status) - estimates.begin());
        score.alarm_count += alarm_row < estimates.size() ? 1 : 0;
        if (fault_row > 0 && run.outputs[fault_row - 1] > 50) {
            const double delay_s =
                alarm_row < estimates.size() ? run.times[alarm_row] - run.times[fault_row] : infinity;
            score.max_alarm_delay_s = std::max(score.max_alarm_delay_s, delay_s);
        }
    }
    return score;
}

} // namespace boule::test
