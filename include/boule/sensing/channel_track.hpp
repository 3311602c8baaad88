#pragma once

#include <boule/core/options.hpp>
#include <boule/sensing/adapter.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// How the readings of one period become one value.
enum class reduction : std::uint8_t {
    latest,
    mean,
    increment ///< The change since the last sample. The increments add up to the change in the readings.
};

[[nodiscard]] constexpr std::array<std::string_view, 3> names_of(reduction /*tag*/) {
    return {"latest", "mean", "increment"};
}

/// What a sample holds for a channel that has had no reading since the last one.
enum class between_readings : std::uint8_t { hold, leave_empty };

/// How a channel's readings are screened and reduced. Times are in seconds; limits apply after scale and offset.
struct channel_rules {
    double scale = 1;
    double offset = 0;
    reduction reduce = reduction::latest;
    std::optional<double> silent_after{}; ///< The greatest age of a usable reading. Default: three periods.
    std::optional<double> stuck_after{};  ///< How long a value may stay exactly the same. Default: for ever.
    std::optional<double> max_step{};     ///< A larger change from the last accepted reading is a spike ...
    std::optional<double> settle_after{}; ///< ... until it has lasted this long. Default: three periods.
    std::optional<double> minimum{};
    std::optional<double> maximum{};

    void fields(auto& field) {
        field("scale", scale);
        field("offset", offset);
        field("reduce", reduce);
        field("silent_after", silent_after, above(0));
        field("stuck_after", stuck_after, above(0));
        field("max_step", max_step, above(0));
        field("settle_after", settle_after, above(0));
        field("minimum", minimum);
        field("maximum", maximum);
    }
};

/// The state of one channel between samples: readings go in at any rate, and one comes out a period.
class channel_track {
public:
    channel_track(const channel_rules& rules, double period)
        : rules_(validated(rules)), period_(period), silent_after_(rules.silent_after.value_or(3 * period)),
          settle_after_(rules.settle_after.value_or(3 * period)) {
        require(rules.minimum.value_or(-infinity) < rules.maximum.value_or(infinity), "minimum must be below maximum");
    }

    /// Screens a reading, which latest() then returns. `after_step` says that the level has moved to a new base.
    void take(reading next, bool after_step = false) {
        stepped_ = after_step;
        if (next.quality == quality::good) {
            next.value = (next.value * rules_.scale) + rules_.offset;
            screen(next);
        }
        latest_ = next;
        if (next.quality != quality::good) {
            unreported_ = next;
            return;
        }
        accepted_ = {next.value, next.time};
        if (stepped_ || std::isnan(anchor_.value)) {
            anchor_ = accepted_;
            counted_ = missing;
        }
        sum_ += next.value;
        ++count_;
    }

    /// Ends a period. The value is missing unless it can be used. A fault is reported while it lasts, and at least
    /// once: one that has already passed comes with a usable value.
    [[nodiscard]] reading sample(double time, between_readings policy) {
        const double span = std::isnan(last_sample_) ? period_ : time - last_sample_;
        first_sample_ = std::isnan(first_sample_) ? time : first_sample_;
        last_sample_ = time;
        const double counted = std::exchange(counted_, missing);
        const bool fresh = count_ > 0;
        if (fresh) {
            reduce();
        }
        reading result = is_fault(latest_.quality) ? latest_ : unreported_;
        unreported_ = no_reading();
        const bool holding = policy == between_readings::hold && !is_fault(latest_.quality);
        const double heard = latest_.quality == quality::good ? latest_.time : first_sample_;
        if (holding && time - heard > silent_after_) {
            return faulty_reading(quality::silent, time, "no reading has arrived");
        }
        if (fresh || holding) {
            result.value = value_;
        }
        if (rules_.reduce == reduction::increment && !std::isnan(result.value)) {
            // The last reading is carried to the sample's time, so that it does not matter when the polls fall.
            counted_ = accepted_.value + (value_ * (time - accepted_.time));
            result.value = std::isnan(counted) ? value_ * span : counted_ - counted;
        }
        return result.quality == quality::none && !std::isnan(result.value) ? reading{result.value, accepted_.time}
                                                                            : result;
    }

    [[nodiscard]] const reading& latest() const { return latest_; }
    [[nodiscard]] bool stepped() const { return stepped_; }
    [[nodiscard]] double silent_after() const { return silent_after_; }

private:
    struct point {
        double value = missing;
        double time = missing;
    };

    void screen(reading& next) {
        if (!(std::abs(next.value) < 1e100)) { // no measurement, and it would overflow in a model
            reject(next, quality::garbled);
        } else if (next.value < rules_.minimum.value_or(-infinity) || next.value > rules_.maximum.value_or(infinity)) {
            reject(next, quality::out_of_range);
        } else if (is_spike(next)) {
            reject(next, quality::spike);
        } else if (next.value != unchanged_.value) {
            unchanged_ = {next.value, next.time};
        } else if (next.time - unchanged_.time > rules_.stuck_after.value_or(infinity)) {
            reject(next, quality::stuck);
        }
    }

    /// The rejected value is kept as the detail, so that a log still holds it.
    static void reject(reading& next, quality cause) {
        std::array<char, 32> digits{};
        char* const last = std::to_chars(digits.data(), digits.data() + digits.size(), next.value).ptr;
        next = faulty_reading(cause, next.time, {digits.data(), last});
    }

    [[nodiscard]] bool is_spike(const reading& next) {
        const double limit = rules_.max_step.value_or(infinity);
        if (!(std::abs(next.value - accepted_.value) > limit)) {
            new_level_ = {};
            return false;
        }
        const bool same_level = std::abs(next.value - new_level_.value) <= limit;
        new_level_ = {next.value, same_level ? new_level_.time : next.time};
        if (next.time - new_level_.time < settle_after_) {
            return true;
        }
        new_level_ = {};
        stepped_ = true;
        return false;
    }

    void reduce() {
        if (rules_.reduce != reduction::increment) {
            value_ = rules_.reduce == reduction::mean ? sum_ / static_cast<double>(count_) : accepted_.value;
        } else if (accepted_.time > anchor_.time) {
            value_ = (accepted_.value - anchor_.value) / (accepted_.time - anchor_.time);
            anchor_ = accepted_;
        }
        sum_ = 0;
        count_ = 0;
    }

    channel_rules rules_;
    double period_;
    double silent_after_;
    double settle_after_;
    reading latest_ = no_reading();
    reading unreported_ = no_reading();
    point accepted_;
    point anchor_;    ///< Where the next slope starts.
    point unchanged_; ///< The present value, and since when it has stood.
    point new_level_; ///< The last spike, and since when the readings have stayed near it.
    bool stepped_ = false;
    double sum_ = 0;
    std::size_t count_ = 0;
    double value_ = missing;   ///< For an increment, the change a second.
    double counted_ = missing; ///< The total at the last sample, if that gave an increment.
    double first_sample_ = missing;
    double last_sample_ = missing;
};

} // namespace boule::inline BOULE_ARCH
