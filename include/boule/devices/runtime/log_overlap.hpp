#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Verifies that the rows which a recorded source repeats after a restart are those in the log, before they are
/// skipped. Otherwise the log belongs to another lot.
class log_overlap {
public:
    /// `has_earlier_files` allows rows from before the log's first, which belong to earlier lots.
    log_overlap(std::string log_name, bool has_earlier_files)
        : log_name_(std::move(log_name)), has_earlier_files_(has_earlier_files) {}

    /// Times must not decrease.
    void add_logged_row(double time, std::span<const double> values) {
        times_.push_back(time);
        rows_.append_row(values);
    }

    [[nodiscard]] bool covers(double time) const { return !times_.empty() && time <= times_.back(); }

    /// Throws invalid_data at the fourth consecutive row that differs from the log.
    void check_row(double time, std::span<const double> values) {
        ++row_count_;
        const auto same_time = std::ranges::equal_range(times_, time);
        const auto is_same_row = [&](const double& logged_time) {
            return std::ranges::equal(rows_.row(static_cast<std::size_t>(&logged_time - times_.data())), values,
                                      [](double a, double b) { return !(std::abs(a - b) > 1e-9 * std::abs(a)); });
        };
        if (std::ranges::any_of(same_time, is_same_row)) {
            ++match_count_;
            mismatch_run_ = 0;
        } else if (!same_time.empty() || (match_count_ == 0 && !has_earlier_files_)) {
            require_same_lot(++mismatch_run_ < 4);
        }
    }

    /// Call after the last repeated row. Throws invalid_data unless the last one compared was in the log.
    void finish() const { require_same_lot(row_count_ == 0 || (match_count_ > 0 && mismatch_run_ == 0)); }

private:
    void require_same_lot(bool condition) const {
        require<invalid_data>(condition, log_name_,
                              " holds another lot: its rows differ from the source's rows at the "
                              "same times; name a new log");
    }

    std::string log_name_;
    bool has_earlier_files_;
    std::vector<double> times_;
    matrix rows_;
    std::size_t row_count_ = 0;
    std::size_t match_count_ = 0;
    std::size_t mismatch_run_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
