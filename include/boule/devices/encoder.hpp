#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/devices/runtime/speed_window.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

enum class encoder_coding : std::uint8_t { binary, gray };

[[nodiscard]] constexpr std::array<std::string_view, 2> names_of(encoder_coding /*tag*/) { return {"binary", "gray"}; }

/// Each binary bit is the exclusive or of that Gray bit and all higher ones.
[[nodiscard]] constexpr std::uint32_t gray_to_binary(std::uint32_t word) {
    for (unsigned shift = 1; shift < 32; shift *= 2) {
        word ^= word >> shift;
    }
    return word;
}

/// The shorter way from one count to another on a circle of 2^bits steps, for bits from 1 to 32.
[[nodiscard]] constexpr std::int64_t steps_between(std::int64_t from, std::int64_t to, int bits) {
    const std::int64_t range = std::int64_t{1} << bits;
    return ((to - from + (range / 2)) & (range - 1)) - (range / 2);
}

struct encoder_options {
    std::string count = "count"; ///< The channel that carries the encoder's word.
    std::string length = "length";
    std::string speed = "pull_speed";
    double mm_per_turn = missing; ///< Required. Negative if the count falls as the crystal rises.
    int step_bits = 13;           ///< 2^step_bits steps make a turn ...
    int turn_bits = 12;           ///< ... and the count wraps after 2^turn_bits turns.
    encoder_coding coding = encoder_coding::binary;
    std::uint32_t zero = 0;   ///< The decoded count at length 0.
    double speed_window = 20; ///< The speed is the mean over this many seconds.
    double max_speed = 2000;  ///< In mm/min. A count that needs a faster move from the last accepted one is a spike.
    std::optional<double> max_step{}; ///< In mm. So is a count that is further than this from it.

    void fields(auto& field) {
        field("mm_per_turn", mm_per_turn);
        field("step_bits", step_bits, at_least(2).at_most(32));
        field("turn_bits", turn_bits, at_least(0).at_most(30));
        field("coding", coding);
        field("zero", zero);
        field("speed_window", speed_window, above(0));
        field("max_speed", max_speed, above(0));
        field("max_step", max_step, above(0));
    }
};

/// Adds length (mm) and pull speed (mm/min) to an adapter that has an absolute encoder's word among its channels.
/// A rejected count affects neither the unwrapping nor the speed. Once rejected counts have agreed with each other for
/// a quarter of speed_window, they are accepted as a new position and the speed window starts again.
template <SensorAdapter Source>
class encoder {
public:
    encoder(Source source, encoder_options options)
        : source_(std::move(source)), options_(validated(std::move(options))), channels_(source_.channels()),
          count_(channel_index(channels_, options_.count)), bits_(options_.step_bits + options_.turn_bits),
          mm_per_step_(std::ldexp(options_.mm_per_turn, -options_.step_bits)),
          window_(options_.speed_window, std::abs(mm_per_step_)) {
        require(bits_ <= 32, "step_bits and turn_bits make ", bits_, "; they must make at most 32");
        require(options_.mm_per_turn != 0, "mm_per_turn must not be 0");
        channels_.push_back({options_.length, "mm"});
        channels_.push_back({options_.speed, "mm/min"});
    }

    [[nodiscard]] const std::vector<channel>& channels() const { return channels_; }
    [[nodiscard]] read_timing timing() const { return timing_of(source_); }
    [[nodiscard]] bool finished() const { return has_finished(source_); }

    void read(double now, std::span<reading> readings) {
        const std::size_t length_index = readings.size() - 2;
        source_.read(now, readings.first(length_index));
        const reading length = decode_length(readings[count_]);
        std::ranges::fill(readings.subspan(length_index), length);
        if (length.quality == quality::good) {
            const std::optional<double> speed = window_.add_position({length.value, length.time});
            readings.back() = speed ? reading{60 * *speed, length.time} : no_reading();
        }
    }

private:
    struct timed_steps {
        std::int64_t steps = 0; ///< From `zero`.
        double time = 0;
    };

    [[nodiscard]] reading decode_length(const reading& word) {
        if (word.quality != quality::good) {
            return word;
        }
        if (!(word.value >= 0 && word.value < std::ldexp(1.0, bits_) && word.value == std::floor(word.value))) {
            return faulty_reading(quality::garbled, word.time, concat(word.value, " is no count of ", bits_, " bits"));
        }
        const auto raw = static_cast<std::uint32_t>(word.value);
        const std::int64_t count = options_.coding == encoder_coding::gray ? gray_to_binary(raw) : raw;
        if (!accept_count(count, word.time)) {
            const double jump_mm = to_mm(get_offset(accepted_->steps, count));
            return faulty_reading(
                quality::spike, word.time,
                concat("the count jumped by ", std::round(jump_mm * 100) / 100, " mm, beyond max_speed or max_step"));
        }
        return {to_mm(accepted_->steps), word.time};
    }

    [[nodiscard]] double to_mm(std::int64_t steps) const { return mm_per_step_ * static_cast<double>(steps); }

    /// The shorter way from the position `steps` to a count.
    [[nodiscard]] std::int64_t get_offset(std::int64_t steps, std::int64_t count) const {
        return steps_between(options_.zero + steps, count, bits_);
    }

    /// The position of a count after a start or a jump: between 1/8 of the range below length 0 and 7/8 above it, so
    /// that a restart finds the same length. Once the position has left that range, the one nearest to it.
    [[nodiscard]] std::int64_t locate_count(std::int64_t count) const {
        const std::int64_t range = std::int64_t{1} << bits_;
        const std::int64_t middle = (options_.mm_per_turn > 0 ? 3 : -3) * range / 8;
        const bool has_wrapped = accepted_ && std::abs(accepted_->steps - middle) > range / 2;
        const std::int64_t reference = has_wrapped ? accepted_->steps : middle;
        return reference + get_offset(reference, count);
    }

    /// At least a second of travel is allowed, as a PLC may refresh the count less often than it is polled.
    [[nodiscard]] bool is_reachable(const timed_steps& from, std::int64_t count, double time) const {
        const double travel_mm = options_.max_speed / 60 * std::max(std::abs(time - from.time), 1.0);
        return std::abs(to_mm(get_offset(from.steps, count))) <=
               std::min(travel_mm + std::abs(mm_per_step_), options_.max_step.value_or(infinity));
    }

    bool accept_count(std::int64_t count, double time) {
        const bool follows_rejected =
            rejected_ && is_reachable(*rejected_, count, time) &&
            std::abs(get_offset(rejected_->steps, count)) < std::abs(get_offset(accepted_->steps, count));
        if (accepted_ && !follows_rejected && is_reachable(*accepted_, count, time)) {
            accepted_ = timed_steps{accepted_->steps + get_offset(accepted_->steps, count), time};
        } else if (!accepted_ || (follows_rejected && time - rejected_since_ >= options_.speed_window / 4)) {
            accepted_ = timed_steps{locate_count(count), time};
            window_.clear();
        } else {
            rejected_since_ = follows_rejected ? rejected_since_ : time;
            rejected_ = timed_steps{count - options_.zero, time};
            return false;
        }
        rejected_.reset();
        return true;
    }

    Source source_;
    encoder_options options_;
    std::vector<channel> channels_;
    std::size_t count_;
    int bits_;
    double mm_per_step_;
    detail::speed_window window_;
    std::optional<timed_steps> accepted_;
    std::optional<timed_steps> rejected_; ///< The last count, if it was rejected.
    double rejected_since_ = 0;           ///< The time of the first rejected count that agrees with it.
};

} // namespace boule::inline BOULE_ARCH
