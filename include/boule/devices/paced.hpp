#pragma once

#include <boule/devices/runtime/clock.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Holds back each row of a recording or simulation until the clock has reached it, counted from the first row.
template <SensorAdapter Source, Clock C = monotonic_clock>
class paced {
public:
    explicit paced(Source source, C clock = C{})
        : source_(std::move(source)), clock_(std::move(clock)), row_(source_.channels().size(), no_reading()) {}

    [[nodiscard]] std::vector<channel> channels() const { return source_.channels(); }
    [[nodiscard]] read_timing timing() const { return timing_of(source_); }
    [[nodiscard]] bool finished() const { return !row_time(row_) && has_finished(source_); }

    void read(double now, std::span<reading> readings) {
        if (!row_time(row_)) {
            source_.read(now, row_);
        }
        const double time = row_time(row_).value_or(missing);
        lead_ = std::isnan(lead_) ? clock_.now() - time : lead_;
        if (const double early = time + lead_ - clock_.now(); early > 0) {
            clock_.wait(early);
            return;
        }
        std::ranges::copy(row_, readings.begin());
        std::ranges::fill(row_, no_reading());
    }

private:
    Source source_;
    C clock_;
    std::vector<reading> row_;
    double lead_ = missing; ///< The clock's time less the source's.
};

} // namespace boule::inline BOULE_ARCH
