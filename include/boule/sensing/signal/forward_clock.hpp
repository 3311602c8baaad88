#pragma once

#include <boule/core/matrix.hpp>

#include <cmath>

namespace boule::inline BOULE_ARCH::detail {

/// Maps time stamps to times that never decrease. A stamp at most half a period early takes the previous time. An
/// earlier one means that the clock was set back: it and all later stamps are shifted to follow after one period.
class forward_clock {
public:
    /// `period` is in seconds.
    explicit forward_clock(double period) : period_(period) {}

    double map_stamp(double stamp) {
        was_set_back_ = stamp + shift_ < time_ - (period_ / 2);
        shift_ = was_set_back_ ? time_ + period_ - stamp : shift_;
        time_ = std::fmax(time_, stamp + shift_);
        return time_;
    }

    /// Subtracts `seconds` from the last time and from all later ones.
    void remove_interval(double seconds) {
        shift_ -= seconds;
        time_ -= seconds;
    }

    /// The last result of map_stamp; missing before the first.
    [[nodiscard]] double get_time() const { return time_; }
    [[nodiscard]] double get_shift() const { return shift_; }
    [[nodiscard]] bool was_set_back() const { return was_set_back_; }

private:
    double period_;
    double time_ = missing;
    double shift_ = 0;
    bool was_set_back_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
