#pragma once

#include <boule/sensing/integrity/channel_screen.hpp>
#include <boule/sensing/integrity/signal_profile.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace boule::inline BOULE_ARCH::detail {

/// Tells a crystal that has left the melt from a tare. Both make the weight fall. A detached crystal loses its
/// meniscus, which weighs as much as a short length of it, and stops growing. A tare removes all the weight since the
/// last zero, and growth continues. Where the growth in 40 s is within the noise, the size of the drop decides alone.
class detachment_detector {
public:
    /// `channel` is the weight's index, and `period` is in seconds.
    detachment_detector(const signal_profile& profile, std::size_t channel, double period)
        : sign_(profile.channels[channel].range.high >= -profile.channels[channel].range.low ? 1 : -1),
          window_(std::max(std::floor(40 / period), 1.0)), lot_length_(profile.lot_length),
          slow_time_constant_(profile.get_time_constant(16)) {}

    void reset() { run_ = {}; }

    /// `is_stopped` says that the pull has stopped, which stops the growth too.
    void update(const counter_step& step, bool is_stopped) {
        const double amount = sign_ * step.amount;
        if (run_.is_detached) {
            run_.regrowth += std::isnan(amount) || step.is_jump ? 0 : amount;
            run_.is_detached = run_.regrowth < std::max(run_.drop / 2, 16 * window_ * run_.rate_before);
        } else if (std::isnan(amount) || step.is_jump) {
            // A device's own spike filter reports a drop as missing readings.
            if (!run_.is_pending) {
                start_test();
            }
            if (step.is_jump) {
                run_.drop += (run_.rate_before * step.tick_count) - amount;
                run_.max_jump = std::max(run_.max_jump, std::abs(amount));
                run_.after = {};
            }
        } else {
            run_.was_stopped = run_.was_stopped || is_stopped;
            if (run_.is_pending && run_.after.add(amount, step.tick_count) > window_ - 0.5) {
                finish_test();
            }
            update_rates(amount, step.tick_count);
        }
    }

    [[nodiscard]] bool is_detached() const { return run_.is_detached; }
    /// True between a drop, or missing readings after which a clear growth has stopped, and the decision on it.
    [[nodiscard]] bool is_undecided() const {
        const bool has_stopped =
            run_.rate_before > 20 * run_.noise_before && run_.after.get_rate() < run_.rate_before / 4;
        return run_.is_pending && (has_drop() || has_stopped);
    }

private:
    struct rate_window {
        double sum = 0;
        double tick_count = 0;

        double add(double amount, double ticks) {
            sum += amount;
            return tick_count += ticks;
        }
        [[nodiscard]] double get_rate() const { return sum / tick_count; }
    };

    /// A spike in a total is two jumps that cancel. A meniscus outweighs the growth in 4 windows at any pull speed,
    /// and also the loss in 4 windows after it: a weight that keeps falling is a step of the rate.
    [[nodiscard]] bool has_drop() const {
        const double rate = std::fmax(std::min(run_.rate_before, run_.slow_before), -run_.after.get_rate());
        return run_.drop > std::max(run_.max_jump / 2, 4 * window_ * rate);
    }

    void start_test() {
        run_.is_pending = true;
        run_.was_stopped = false;
        run_.rate_before = run_.block_rate;
        run_.slow_before = run_.slow_rate;
        run_.noise_before = std::sqrt(run_.variance);
        run_.drop = 0;
        run_.max_jump = 0;
        run_.after = {};
    }

    void finish_test() {
        const double expected = std::min(run_.rate_before, run_.slow_before);
        const bool is_measurable = run_.block_count >= 4 && expected > 6 * run_.noise_before && !run_.was_stopped;
        // The lift's ripple can make up half of a small rate, and it continues. A drop is evidence of its own.
        const bool has_stopped = run_.rate_before - run_.after.get_rate() > expected / (has_drop() ? 4 : 2);
        const bool is_meniscus = run_.drop < run_.slow_before * lot_length_ / (is_measurable ? 2 : 4);
        run_.is_detached =
            is_measurable ? has_stopped && is_meniscus && (has_drop() || run_.drop == 0) : has_drop() && is_meniscus;
        run_.is_pending = false;
        run_.regrowth = 0;
    }

    void update_rates(double amount, double tick_count) {
        run_.tick_count += tick_count;
        run_.slow_rate += (amount - (run_.slow_rate * tick_count)) /
                          std::max({std::min(run_.tick_count, slow_time_constant_), tick_count, 1.0});
        if (run_.block.add(amount, tick_count) > window_ - 0.5) {
            const double change = run_.block.get_rate() - run_.block_rate;
            if (run_.block_count > 0) {
                run_.variance = std::lerp(run_.variance, change * change, 1 / std::min(run_.block_count, 16.0));
            }
            ++run_.block_count;
            run_.block_rate = run_.block.get_rate();
            run_.block = {};
        }
    }

    struct run_state {
        rate_window block{};   ///< The window that is filling.
        double block_rate = 0; ///< Of the last full window.
        double block_count = 0;
        double variance = 0; ///< Of the change in the rate from one window to the next.
        double slow_rate = 0;
        double tick_count = 0;

        bool is_pending = false;
        bool was_stopped = false;
        double rate_before = 0;
        double slow_before = 0;
        double noise_before = 0;
        double drop = 0;
        double max_jump = 0;
        rate_window after{};

        bool is_detached = false;
        double regrowth = 0; ///< Since the alarm, which ends if the crystal grows again.
    };

    double sign_; ///< -1 for the weight of the melt.
    double window_;
    double lot_length_;
    double slow_time_constant_;
    run_state run_;
};

} // namespace boule::inline BOULE_ARCH::detail
