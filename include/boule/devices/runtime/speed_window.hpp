#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>

namespace boule::inline BOULE_ARCH::detail {

struct timed_position {
    double position = 0;
    double time = 0; ///< In seconds.
};

/// The mean speed over a sliding time window, without allocation.
class speed_window {
public:
    /// `duration` is in seconds. `resolution` is the smallest change of position.
    speed_window(double duration, double resolution) : duration_(duration), resolution_(resolution) {}

    void clear() { begin_ = end_; }

    /// Adds a position and returns the speed per second. There is none until the positions span a quarter of the
    /// duration, as quantisation dominates a shorter base.
    [[nodiscard]] std::optional<double> add_position(const timed_position& current) {
        if (begin_ < end_ && current.time < at(end_ - 1).time) {
            clear();
        }
        remove_excursion(current);
        while (begin_ + 1 < end_ && current.time - at(begin_ + 1).time >= duration_) {
            ++begin_;
        }
        if (begin_ == end_ || current.time - at(end_ - 1).time >= duration_ / (capacity - 4)) {
            at(end_++) = current;
        }
        const double seconds = current.time - at(begin_).time;
        return seconds < duration_ / 4 ? std::nullopt
                                       : std::optional((current.position - at(begin_).position) / seconds);
    }

private:
    static constexpr std::size_t capacity = 64;
    static constexpr std::size_t max_excursion_count = 3;

    [[nodiscard]] timed_position& at(std::size_t index) { return positions_[index % capacity]; }

    /// Removes the newest entries if they lie far outside the travel from the entry before them to `current`. A false
    /// position would otherwise corrupt the speed one window later, as the oldest entry.
    void remove_excursion(const timed_position& current) {
        for (std::size_t count = 1; count <= max_excursion_count && begin_ + count < end_; ++count) {
            const double before = at(end_ - count - 1).position;
            const double limit = (1.5 * std::abs(current.position - before)) + (2 * resolution_);
            bool is_excursion = true;
            for (std::size_t i = end_ - count; i < end_; ++i) {
                is_excursion &= std::abs(at(i).position - ((before + current.position) / 2)) > limit;
            }
            if (is_excursion) {
                end_ -= count;
                return;
            }
        }
    }

    double duration_;
    double resolution_;
    std::array<timed_position, capacity> positions_{}; ///< A ring, thinned so that the window fits at any polling rate.
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
