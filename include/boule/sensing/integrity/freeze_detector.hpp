#pragma once

#include <boule/core/config.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace boule::inline BOULE_ARCH::detail {

/// Detects a signal that has varied and then stays constant for more than twice the longest earlier run.
class freeze_detector {
public:
    /// `max_run_length` is in samples. If it is missing, the longest run so far replaces it.
    explicit freeze_detector(double max_run_length)
        : max_run_length_(std::fmax(max_run_length, 0)), is_learned_(!std::isnan(max_run_length)) {}

    /// `change` is the difference from the previous value, `tick_count` samples ago.
    void update(bool is_repeat, double change, double tick_count) {
        const bool is_reversal = change * last_change_ < 0;
        if (change != 0) {
            // Without a learned limit, only noise tells a measurement from a set point that has ended its ramp.
            change_count_ += is_learned_ || is_reversal ? 1 : 0;
            last_change_ = change;
        }
        if (!is_repeat && !is_learned_ && !is_frozen()) {
            max_run_length_ = std::max(max_run_length_, run_length_);
        }
        run_length_ = is_repeat ? run_length_ + tick_count : 0;
    }

    [[nodiscard]] bool is_frozen() const {
        return change_count_ >= (is_learned_ ? 8 : 32) && run_length_ > (2 * max_run_length_) + 8;
    }
    [[nodiscard]] double get_run_length() const { return run_length_; }

private:
    double max_run_length_;
    bool is_learned_;
    double run_length_ = 0;
    double last_change_ = 0;
    std::size_t change_count_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
