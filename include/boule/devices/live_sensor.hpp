#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/error.hpp>
#include <boule/devices/protocols/phase_words.hpp>
#include <boule/devices/runtime/channel_binding.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/devices/runtime/feed.hpp>
#include <boule/devices/runtime/live_advisor.hpp>
#include <boule/devices/runtime/live_estimate.hpp>
#include <boule/devices/runtime/live_options.hpp>
#include <boule/devices/runtime/log_overlap.hpp>
#include <boule/devices/runtime/reading_log.hpp>
#include <boule/sensing/signal/forward_clock.hpp>
#include <boule/sensing/stepper.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A soft sensor on live channels: it converts their units, logs them, and says how far each estimate can be trusted.
/// On request it adds a forecast, and advice while the status is good. It never writes to a device.
/// The log holds exactly what the sensor was fed, so batch prediction on it gives the same estimates.
/// A new lot resets the sensor and starts a new log file. It is recognised from the readings, or signalled by start_lot
/// or by a change of the channel that is named as the training lots' lot column, or `lot`.
template <Model M, FeatureMap Features>
class live_sensor {
public:
    /// Refills the history from the log, if there is one. Throws invalid_data if the channels do not suit the sensor,
    /// and invalid_option if the sensor cannot give the forecast or the advice; the log is then not opened.
    live_sensor(soft_sensor<M, Features> sensor, std::vector<channel> channels, const live_options& options = {})
        : binding_(sensor.channels(), std::move(channels)), stepper_(std::move(sensor), options.coverage),
          row_(binding_.get_input_indices().size()), notes_(binding_.notes()), log_clock_(stepper_.sensor().period()),
          lot_index_(find_channel(binding_.channels(), stepper_.sensor().layout().lot_column).or_else([this] {
              return find_channel(binding_.channels(), "lot");
          })),
          horizon_(options.ahead), plan_(options.plan), forecast_name_(stepper_.sensor().output().name + "_ahead") {
        watch_phase(options.phase);
        require(horizon_ || plan_.get_channel_count() == 0, "plan needs ahead, the forecast's horizon");
        if (horizon_) {
            std::ignore = stepper_.compute_forecast(*horizon_, plan_); // validates both
        }
        if (options.advice) {
            advisor_.emplace(stepper_.sensor(), *options.advice, binding_.channels());
            std::ranges::move(advisor_->describe_limits(stepper_.sensor().record()), std::back_inserter(notes_));
        }
        if (!options.log.empty()) {
            log_.emplace(options.log, binding_.channels());
            refill();
        }
    }

    /// Sentences for the operator on units, the phase, the limits of advice and the log.
    [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

    /// The path of the log file that is being written; empty without a log.
    [[nodiscard]] std::string_view get_log_name() const {
        return log_ ? std::string_view(log_->name()) : std::string_view();
    }

    /// Makes the next sample the first of a new lot.
    void start_lot() {
        stepper_.reset();
        is_lot_signalled_ = true;
    }

    /// Takes one sample, converting it in place. `calendar` is in seconds since 1970. A time that goes back is
    /// corrected. Allocates nothing.
    live_estimate step(live_sample& sample, double calendar = monotonic_clock::calendar()) {
        require<invalid_data>(sample.readings.size() == binding_.channels().size(), "the sample has ",
                              sample.readings.size(), " readings, not ", binding_.channels().size());
        const auto get_value = [&](std::size_t i) { return sample.readings[i].value; };
        live_estimate result{.time = sample.time};
        if (!sample.notice) {
            binding_.convert(sample.readings);
            drop_partial_increments(sample);
            const sensor_estimate estimate = advance(sample.time, get_value);
            result = make_live_estimate(log_clock_.map_stamp(sample.time), estimate);
            if (log_ && result.starts_lot) {
                log_->start_lot();
            }
            log_error_ = log_ ? log_->append(result.time, sample.readings, calendar) : 0;
        }
        const auto fault = std::ranges::find_if(sample.readings, is_fault, &reading::quality);
        if (fault != sample.readings.end()) {
            const auto index = static_cast<std::size_t>(fault - sample.readings.begin());
            degrade(result, binding_.channels()[index].name, name_of(fault->quality), fault->detail.view());
        } else if (log_error_ != 0 && result.status != live_status::degraded) {
            degrade(result, "log", "write_failed", std::strerror(log_error_));
        }
        result.log_failing = log_error_ != 0;
        if (horizon_) {
            const sensor_forecast forecast =
                sample.notice ? sensor_forecast{} : stepper_.compute_forecast(*horizon_, plan_);
            result.forecast = {*horizon_, forecast.value, forecast.low, forecast.high, forecast_name_};
        }
        if (advisor_) {
            result.advice = advisor_->compute_advice(stepper_, result, get_value);
        }
        return result;
    }

    /// Calls report(estimate) for each sample of the feed, until it ends or `stop` says so. The rows of a recorded
    /// feed that the log already has are skipped. Throws invalid_data, before writing, if they differ from the log's.
    template <SampleFeed Feed, std::invocable<const live_estimate&> Report, Clock C = monotonic_clock>
    void run(Feed& feed, const stop_condition& stop, const Report& report, const C& clock = C{}) {
        std::optional<detail::log_overlap> overlap = std::exchange(overlap_, std::nullopt);
        if (!is_recorded(feed)) {
            overlap.reset();
        }
        if (last_logged_ && !overlap) {
            // With the calendar set back the pause is unknown, and counts as too long to bridge.
            const time_grid& grid = stepper_.sensor().grid();
            const double elapsed = clock.calendar() - last_logged_->calendar;
            feed.continue_from(last_logged_->time,
                               elapsed >= 0 ? elapsed : static_cast<double>(grid.max_gap + 2) * grid.period);
        }
        last_logged_.reset();
        for (live_sample sample; feed.next(sample, stop);) {
            if (overlap && !sample.notice) {
                if (overlap->covers(sample.time)) {
                    binding_.convert(sample.readings);
                    std::ranges::transform(binding_.get_input_indices(), row_.begin(),
                                           [&](std::size_t i) { return sample.readings[i].value; });
                    overlap->check_row(sample.time, row_);
                    continue;
                }
                overlap->finish();
                overlap.reset();
            }
            report(step(sample, clock.calendar()));
        }
        if (overlap && !stop()) {
            overlap->finish();
        }
    }

private:
    template <SampleFeed Feed>
    [[nodiscard]] static bool is_recorded(const Feed& feed) {
        if constexpr (requires { feed.is_recorded(); }) {
            return feed.is_recorded();
        } else {
            return false;
        }
    }

    void watch_phase(const std::optional<phase_signal>& signal) {
        const std::optional<process_phase>& trained = stepper_.sensor().phase();
        if (signal) {
            phase_index_ = channel_index(binding_.channels(), signal->channel);
            phase_value_ = signal->value;
        } else if (trained) {
            phase_index_ = find_channel(binding_.channels(), trained->column);
            phase_value_ = phase_number(*trained);
        }
        if (trained && !phase_index_) {
            notes_.push_back(concat("The model was fitted where ", trained->column, " is ", trained->value,
                                    ". No channel tells the phase, so it is not checked."));
        }
    }

    void refill() {
        std::size_t rows = 0;
        detail::log_overlap& overlap = overlap_.emplace(log_->name(), log_->has_earlier_files());
        const std::size_t damaged = log_->for_each_row([&](const logged_row& row) {
            const auto get_value = [&](std::size_t i) { return row.values[i]; };
            const sensor_estimate estimate = advance(row.time, get_value);
            if (advisor_) { // the target keeps its origin, and the advice its offsets
                advisor_->compute_advice(stepper_, make_live_estimate(row.time, estimate), get_value);
            }
            overlap.add_logged_row(log_clock_.map_stamp(row.time), row_);
            last_logged_ = row;
            ++rows;
        });
        if (rows > 0) {
            notes_.push_back(concat("Refilled the history from ", format_count(rows, "row"), " of ", log_->name(),
                                    ", and going on after ", last_logged_->time, " s."));
        }
        if (damaged > 0) {
            notes_.push_back(concat("Passed over ", format_count(damaged, "damaged row"), " of ", log_->name(), "."));
        }
        if (log_->bytes_cut() > 0) {
            notes_.push_back(concat("Removed an unfinished last row from ", log_->name(), "."));
        }
    }

    /// The stepper takes an increment to cover all the time since the last sample.
    void drop_partial_increments(live_sample& sample) const {
        for (std::size_t j = 0; j < row_.size() && sample.after_missed; ++j) {
            reading& increment = sample.readings[binding_.get_input_indices()[j]];
            if (stepper_.sensor().channels()[j].kind == channel_kind::increment) {
                increment.value = missing;
            }
        }
    }

    template <std::invocable<std::size_t> Value>
    sensor_estimate advance(double time, const Value& value_of) {
        std::ranges::transform(binding_.get_input_indices(), row_.begin(), value_of);
        if (phase_index_ && !std::isnan(value_of(*phase_index_))) {
            outside_phase_ = value_of(*phase_index_) != phase_value_;
        }
        if (lot_index_ && !std::isnan(value_of(*lot_index_))) {
            const double previous = std::exchange(lot_number_, value_of(*lot_index_));
            if (!std::isnan(previous) && previous != lot_number_) {
                start_lot();
            }
        }
        sensor_estimate estimate = stepper_.sensor().grid().clocked ? stepper_.step(time, row_) : stepper_.step(row_);
        estimate.starts_lot = std::exchange(is_lot_signalled_, false) || estimate.starts_lot;
        return estimate;
    }

    [[nodiscard]] live_estimate make_live_estimate(double time, const sensor_estimate& estimate) const {
        using enum estimate_status;
        live_estimate result{time, estimate.value, estimate.low, estimate.high, live_status::good};
        result.starts_lot = estimate.starts_lot;
        const log_channel& input = stepper_.sensor().channels()[estimate.channel];
        const bool is_missing = estimate.cause == estimate_cause::missing_reading;
        const bool is_good = estimate.status == good || (estimate.status == held && is_missing &&
                                                         stepper_.sensor().grid().is_slow(estimate.channel));
        // Outside the fitted phase, the checks against the training data fail by design.
        const bool is_unusual = estimate.status == outside_range || estimate.cause == estimate_cause::inconsistent ||
                                estimate.cause == estimate_cause::short_history;
        if (outside_phase_ && (is_good || is_unusual)) {
            result.status = live_status::outside_phase;
            result.channel = binding_.channels()[*phase_index_].name;
        } else if (!is_good) {
            result.status = estimate.status == warming_up      ? live_status::warming_up
                            : estimate.status == outside_range ? live_status::outside_range
                            : estimate.status == alarm         ? live_status::alarm
                                                               : live_status::degraded;
            result.channel = estimate.has_channel() ? std::string_view(input.name) : std::string_view();
            result.cause = estimate.cause == estimate_cause::none ? std::string_view() : name_of(estimate.cause);
            if (is_missing) {
                result.detail =
                    short_text(estimate.status == held ? "the gap is bridged" : "the gap is too long to bridge");
            }
        }
        return result;
    }

    /// An alarm takes precedence.
    static void degrade(live_estimate& result, std::string_view name, std::string_view cause, std::string_view detail) {
        if (result.status == live_status::alarm) {
            return;
        }
        result.status = live_status::degraded;
        result.channel = name;
        result.cause = cause;
        result.detail = short_text(detail);
    }

    channel_binding binding_;
    sensor_stepper<M, Features> stepper_;
    std::vector<double> row_;
    std::vector<std::string> notes_;
    detail::forward_clock log_clock_;
    std::optional<std::size_t> lot_index_; ///< Of the channel that numbers the lots.
    std::optional<double> horizon_;
    input_plan plan_;
    std::string forecast_name_;
    std::optional<detail::live_advisor> advisor_;
    double lot_number_ = missing;
    bool is_lot_signalled_ = false;
    std::optional<std::size_t> phase_index_;
    double phase_value_ = 1;
    bool outside_phase_ = false;
    std::optional<reading_log> log_;
    std::optional<logged_row> last_logged_; ///< By an earlier run.
    std::optional<detail::log_overlap> overlap_;
    int log_error_ = 0;
};

} // namespace boule::inline BOULE_ARCH
