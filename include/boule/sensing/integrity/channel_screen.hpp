#pragma once

#include <boule/core/matrix.hpp>
#include <boule/sensing/estimate.hpp>
#include <boule/sensing/integrity/freeze_detector.hpp>
#include <boule/sensing/integrity/signal_profile.hpp>
#include <boule/sensing/signal/lot.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

namespace boule::inline BOULE_ARCH::detail {

/// The change of an increment, a total or a position at one reading.
struct counter_step {
    double amount = missing; ///< Missing if there was no usable reading.
    double tick_count = 0;   ///< The samples that the amount covers.
    bool is_jump = false;
};

/// Screens the readings of one channel before they enter the history. Times are in samples.
class channel_screen {
public:
    /// `is_slow` marks an instrument that is held between its readings by design.
    channel_screen(log_channel channel, const channel_profile& profile, bool is_slow)
        : channel_(std::move(channel)), profile_(profile), is_slow_(is_slow), freeze_(profile.max_run_length) {}

    void reset() {
        run_ = {};
        freeze_ = freeze_detector(profile_.max_run_length);
    }

    /// Returns the reading, a corrected one, or NaN. `tick_count` is the time since the previous row. While
    /// `is_stopped`, a constant reading is no fault.
    double screen_reading(double reading, double tick_count, bool is_stopped) {
        run_.reading_age += tick_count;
        run_.valid_age += tick_count;
        run_.step = {};
        run_.is_rejected = false;
        run_.wrong_hold_duration = 0;
        run_.step_delay = 0;
        double result = missing;
        if (is_invalid(reading)) {
            reject_reading(estimate_cause::invalid_reading);
        } else if (!std::isnan(reading)) {
            result = is_counter() ? screen_counter(reading, tick_count, is_stopped)
                                  : screen_level(reading, tick_count, is_stopped);
            run_.previous = reading;
            run_.reading_age = 0;
        }
        if (!std::isnan(result)) {
            run_.valid = result;
            run_.valid_age = 0;
            run_.rejection_cause = estimate_cause::missing_reading;
            return channel_.kind != channel_kind::level && freeze_.is_frozen() ? missing : result;
        }
        if (std::isnan(run_.valid)) { // a placeholder lets the features of the other channels start
            return has_failed() ? profile_.range.low : missing;
        }
        if (!run_.is_rejected) {
            return missing;
        }
        if (profile_.is_position) {
            return run_.valid + (run_.rate * run_.valid_age);
        }
        // Holding a level that changes steadily would put a false step in its features.
        return 4 * run_.roughness < std::abs(run_.slope) ? run_.valid + (run_.slope * run_.valid_age) : missing;
    }

    /// True for a reading that no state of the process explains.
    [[nodiscard]] bool is_invalid(double reading) const {
        if (channel_.kind == channel_kind::level && (!profile_.is_position || std::isnan(run_.previous))) {
            return profile_.range.get_excess(reading) > profile_.invalid_margin * profile_.range.get_width();
        }
        return std::abs(reading) > std::min(1e12 * profile_.range.get_magnitude(), 1e30);
    }

    /// True if a position would go back by more than 5 % of its range.
    [[nodiscard]] bool is_reversal(double reading) const {
        const double change = reading - run_.previous;
        return profile_.is_position && run_.displacement == 0 && change * run_.travel < 0 &&
               std::abs(change) > 0.05 * profile_.range.get_width();
    }

    /// True if a level would jump, by more than any step in training, to a value in its range.
    [[nodiscard]] bool is_new_level(double reading) const {
        const double limit = is_learned() ? 1.5 * profile_.max_step : profile_.range.get_width() / 4;
        return !is_counter() && profile_.range.admits(reading) && std::abs(reading - run_.valid) > limit;
    }

    /// True if a position has advanced as in one sample, where `tick_count` samples would have moved it far more.
    [[nodiscard]] bool contradicts_gap(double reading, double tick_count) const {
        const double change = std::abs(reading - run_.previous);
        const double rate = std::abs(run_.rate);
        return profile_.is_position && run_.reading_age == 0 && change > 0 && change < 1.5 * run_.max_amount &&
               change < 2 * rate && rate * tick_count > 2 * run_.max_amount;
    }

    [[nodiscard]] bool has_failed() const {
        return freeze_.is_frozen() || run_.valid_age > static_cast<double>(channel_.max_hold) + 0.5;
    }
    /// The samples for which a failure has lasted, those before its detection included.
    [[nodiscard]] double get_failure_duration() const { return std::max(freeze_.get_run_length(), run_.valid_age); }
    /// The samples for which a level was held, if this row shows that it changed meanwhile; otherwise 0.
    [[nodiscard]] double get_wrong_hold_duration() const { return run_.wrong_hold_duration; }
    /// The samples for which a level's jump was rejected, if this row confirms it; otherwise 0.
    [[nodiscard]] double get_step_delay() const { return run_.step_delay; }
    /// Of the failure, or of the last row's rejection.
    [[nodiscard]] estimate_cause get_cause() const {
        return freeze_.is_frozen() && !run_.is_rejected ? estimate_cause::frozen : run_.rejection_cause;
    }
    [[nodiscard]] bool is_rejected() const { return run_.is_rejected; }
    /// True while a level stays outside its range after jumping there.
    [[nodiscard]] bool is_in_excursion() const { return run_.is_in_excursion; }
    [[nodiscard]] const counter_step& get_step() const { return run_.step; }
    /// The recent mean of a counter's change per sample.
    [[nodiscard]] double get_rate() const { return run_.rate; }
    /// The last reading that was accepted, after correction.
    [[nodiscard]] double get_valid_reading() const { return run_.valid; }

private:
    /// A jump is accepted as real once this many further readings confirm it.
    static constexpr std::size_t confirmation_count = 2;

    [[nodiscard]] bool is_counter() const { return channel_.kind != channel_kind::level || profile_.is_position; }
    [[nodiscard]] bool is_learned() const { return !std::isnan(profile_.max_step); }

    double reject_reading(estimate_cause cause) {
        run_.is_rejected = true;
        run_.rejection_cause = cause;
        return missing;
    }

    double screen_level(double reading, double tick_count, bool is_stopped) {
        const double change = std::abs(reading - run_.valid) / std::max(tick_count, 1.0);
        const bool is_inside = profile_.range.admits(reading, profile_.get_range_margin());
        const bool leaves_range = !is_inside && change > std::fmax(profile_.range.get_width() / 2, profile_.max_step);
        const bool is_jump = leaves_range || (change > 3 * profile_.max_step && !run_.is_in_excursion);
        if (is_jump && run_.confirmations++ < confirmation_count) {
            return reject_reading(estimate_cause::invalid_reading);
        }
        const double hold_duration = run_.valid_age - tick_count;
        if (hold_duration > confirmation_count + 0.5 && change > 0.1 * profile_.range.get_width() && !is_slow_) {
            run_.wrong_hold_duration = hold_duration;
        }
        run_.step_delay = is_jump ? hold_duration : 0;
        run_.confirmations = 0;
        run_.is_in_excursion = !is_inside && (is_jump || run_.is_in_excursion);
        if (!std::isnan(run_.valid)) {
            const double slope = (reading - run_.valid) / std::max(run_.valid_age, 1.0);
            run_.roughness = std::lerp(run_.roughness, std::abs(slope - run_.slope),
                                       run_.slope == 0 && run_.roughness == 0 ? 1 : 0.125);
            run_.slope = slope;
            freeze_.update(!is_stopped && is_unchanged(channel_, profile_.range, reading, run_.valid),
                           reading - run_.valid, run_.reading_age);
        }
        return reading;
    }

    /// The largest plausible difference between an amount and the recent rate, in `tick_count` samples.
    [[nodiscard]] double get_jump_limit(double tick_count) const {
        const double span = std::max(tick_count, 1.0);
        if (is_learned()) {
            return (profile_.is_position ? 3 : 1.5) * profile_.max_step * span;
        }
        if (profile_.is_position) {
            return std::max(5 * run_.max_amount * span,
                            0.01 * profile_.range.get_width() * (run_.count < 8 ? span : 1));
        }
        return run_.count < 8 ? profile_.range.get_width() * span : 12 * run_.mean_deviation * span;
    }

    [[nodiscard]] bool is_jump(double amount, double tick_count) const {
        const double deviation = std::abs(amount - (run_.rate * tick_count));
        if (profile_.is_position) {
            return deviation > get_jump_limit(tick_count);
        }
        const value_range range{std::min(profile_.range.low, 0.0), std::max(profile_.range.high, 0.0)};
        const double rate = amount / std::max(tick_count, 1.0);
        // A range that was not learned robustly may include a tare.
        const bool is_outside =
            !range.admits(rate) || (!is_learned() && !channel_.drives && deviation > 20 * get_jump_limit(tick_count));
        return !range.admits(rate, profile_.invalid_margin) ||
               (is_outside && run_.count > 0 && deviation > get_jump_limit(tick_count));
    }

    double screen_counter(double reading, double row_tick_count, bool is_stopped) {
        const bool is_increment = channel_.kind == channel_kind::increment;
        const double tick_count = is_increment ? row_tick_count : run_.reading_age;
        double amount = is_increment ? reading : reading - run_.previous;
        if (std::isnan(amount)) { // the first reading of a total continues from its placeholder, if it had one
            run_.offset = has_failed() && !profile_.is_position ? profile_.range.low - reading : 0;
            return reading + run_.offset;
        }
        const double expected = run_.rate * tick_count;
        if (is_increment && !channel_.drives && tick_count > 1.9 && run_.count > 0 &&
            std::abs(amount - run_.rate) < std::abs(amount - expected)) {
            amount += expected - run_.rate; // rows were lost with their increments
        }
        run_.step = {amount, tick_count, is_jump(amount, tick_count)};
        const double previous_amount = std::exchange(run_.amount, amount);
        const bool catches_up = profile_.is_position && freeze_.is_frozen() && amount * run_.travel > 0;
        if (run_.step.is_jump && !profile_.is_position && profile_.range.admits(amount, profile_.invalid_margin) &&
            std::abs(amount - previous_amount) <= get_jump_limit(tick_count)) {
            if (++run_.confirmations >= confirmation_count) { // the rate itself has changed
                run_.rate = amount / std::max(tick_count, 1.0);
                run_.step.is_jump = false;
            }
        } else if (run_.step.is_jump) {
            run_.confirmations = 0;
        }
        if (!run_.step.is_jump || catches_up) {
            const bool is_repeat =
                profile_.is_position ? amount == 0 : is_unchanged(channel_, profile_.range, amount, previous_amount);
            // Every advance of a position counts as variation.
            const double change =
                profile_.is_position ? (run_.count % 2 == 0 ? amount : -amount) : amount - previous_amount;
            freeze_.update(is_repeat && !is_stopped, std::isnan(change) ? 0 : change, tick_count);
        }
        if (!run_.step.is_jump) {
            update_rate(amount, tick_count);
        }
        if (is_increment) {
            return run_.step.is_jump ? reject_reading(estimate_cause::step) : amount;
        }
        return catches_up ? reading + run_.offset : correct_offset(reading, amount - expected);
    }

    /// After a jump, readings are rejected until a second jump cancels it, or until they advance from the new base,
    /// which then becomes an offset. A constant fault code does neither.
    double correct_offset(double reading, double deviation) {
        if (run_.step.is_jump) {
            const double remainder = run_.displacement + deviation;
            const bool is_cancelled = std::abs(remainder) < std::abs(run_.displacement) / 2 &&
                                      std::abs(remainder) <= get_jump_limit(run_.valid_age);
            run_.displacement = is_cancelled ? 0 : remainder;
        } else if (run_.displacement != 0 && run_.step.amount != 0 && ++run_.confirmations >= confirmation_count) {
            run_.offset -= std::exchange(run_.displacement, 0);
        }
        return run_.displacement == 0 ? reading + run_.offset : reject_reading(estimate_cause::step);
    }

    void update_rate(double amount, double tick_count) {
        if (run_.displacement != 0 && amount == 0) {
            return;
        }
        const auto count = static_cast<double>(++run_.count);
        const double deviation = amount - (run_.rate * tick_count);
        const double span = std::max(tick_count, 1.0);
        run_.rate += deviation / std::max(std::min(count * tick_count, 16.0), span);
        run_.mean_deviation =
            std::lerp(run_.mean_deviation, count > 1 ? std::abs(deviation) / span : 0, 1 / std::min(count, 64.0));
        run_.max_amount = std::max(run_.max_amount, std::abs(amount) / span);
        run_.travel += amount;
    }

    struct run_state {
        double previous = missing; ///< The last reading that was not invalid, as read.
        double reading_age = 0;    ///< The samples since `previous`.
        double valid = missing;
        double valid_age = 0; ///< The samples since `valid`.
        std::size_t confirmations = 0;
        estimate_cause rejection_cause = estimate_cause::missing_reading;
        double wrong_hold_duration = 0;
        double step_delay = 0;
        bool is_rejected = false;
        bool is_in_excursion = false;
        double slope = 0;     ///< A level's last change per sample.
        double roughness = 0; ///< The recent mean of the absolute change of `slope`.

        counter_step step{};
        double amount = missing; ///< The last one, jump or not.
        std::size_t count = 0;   ///< Of the amounts that were no jump, which give the next four figures.
        double rate = 0;
        double mean_deviation = 0;
        double max_amount = 0;
        double travel = 0;
        double displacement = 0; ///< The sum of the jumps that are neither cancelled nor part of `offset`.
        double offset = 0;
    };

    log_channel channel_;
    channel_profile profile_;
    bool is_slow_;
    freeze_detector freeze_;
    run_state run_;
};

} // namespace boule::inline BOULE_ARCH::detail
