#pragma once

#include <boule/core/matrix.hpp>
#include <boule/crystal/materials.hpp>
#include <boule/crystal/meniscus.hpp>
#include <boule/crystal/weighing/detail/fault_detection.hpp>
#include <boule/crystal/weighing/detail/growth_steps.hpp>
#include <boule/crystal/weighing/status.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A range of rows in which the weights can be compared.
struct growth_segment {
    std::size_t first_row = 0;
    std::size_t end_row = 0; ///< One past the last.
    bool is_new_run = true;  ///< The crystal is not the continuation of the previous segment's.
};

/// A log with its faults removed. The vectors but `segments` have one entry for each row.
struct screened_log {
    std::vector<double> length_mm{}; ///< Missing for a row that gets no diameter.
    std::vector<double> weight_g{};  ///< Rising with the length; missing for a row that stays out of the fit.
    std::vector<weighing_status> status{};
    std::vector<growth_segment> segments{};
};

/// Interpolates over short faults, removes the offsets of tares and zeroed lengths, and ends a segment at other faults.
template <class = void>
class log_screener {
public:
    log_screener(vector_view length_mm, vector_view weight_g, const crystal_material& material)
        : material_(material), log_{length_mm.to_vector(),
                                    weight_g.to_vector(),
                                    std::vector(length_mm.size(), weighing_status::good),
                                    {{.end_row = length_mm.size()}}} {}

    [[nodiscard]] screened_log screen_log() && {
        collect_points();
        const double sign = find_weight_sign(split_into_steps(points_));
        for (growth_point& point : points_) {
            log_.weight_g[point.row] = point.weight_g *= sign;
        }
        steps_ = split_into_steps(points_);
        classify_steps(points_, steps_);
        for (std::size_t first = 0; first < steps_.size();) {
            std::size_t end = first;
            while (end < steps_.size() && steps_[end].status != good) {
                ++end;
            }
            first = end > first ? resolve_fault(first, end) : first + 1;
        }
        for (const growth_point& point : std::span(points_).subspan(find_constant_end(points_))) {
            if (log_.status[point.row] == good) {
                log_.status[point.row] = frozen_weight;
                log_.length_mm[point.row] = log_.weight_g[point.row] = missing;
            }
        }
        return std::move(log_);
    }

private:
    using enum weighing_status;

    /// The longest pull, in mm, over which a jump is replaced by the trend.
    static constexpr double max_jump_length_mm = 1.5;

    void collect_points() {
        for (std::size_t row = 0; row < log_.status.size(); ++row) {
            for (double* value : {&log_.length_mm[row], &log_.weight_g[row]}) {
                if (is_overload_code(*value)) {
                    *value = missing;
                    log_.status[row] = overload;
                }
            }
            if (std::isnan(log_.length_mm[row])) {
                log_.weight_g[row] = missing;
            } else if (!std::isnan(log_.weight_g[row])) {
                points_.push_back({row, log_.length_mm[row], log_.weight_g[row]});
            }
        }
        for (const std::size_t index : find_stuck_increments(points_)) {
            log_.status[points_[index].row] = frozen_weight;
            log_.weight_g[points_[index].row] = missing;
        }
        std::erase_if(points_, [&](const growth_point& point) { return log_.status[point.row] != good; });
    }

    /// Handles the faulty steps from `first` to before `end`, and returns the index of the next step.
    std::size_t resolve_fault(std::size_t first, std::size_t end) {
        const std::span<const growth_step> steps = steps_;
        const growth_trend trend = fit_trend(steps.first(first), steps.subspan(end));
        growth_step fault = make_step(points_, steps[first].first, steps[end - 1].last);
        fault.status = std::ranges::max(steps.subspan(first, end - first), {}, &growth_step::status).status;
        // Between sparse rows, one side of a spike can pass for growth.
        for (std::size_t reach = 1; reach <= 4 && fault.status != restart && !is_bridged(fault, trend); ++reach) {
            const std::size_t earlier = first - std::min(reach, first - resolved_count_);
            const std::size_t later = std::min(end + reach, steps.size());
            for (const auto& [from, to] : {std::pair(earlier, end), std::pair(first, later)}) {
                const growth_step wider = make_step(points_, steps[from].first, steps[to - 1].last);
                if (is_bridged(wider, trend) &&
                    std::abs(trend.get_residual(wider)) < std::abs(trend.get_residual(fault)) / 4) {
                    fault = {wider.first, wider.last, wider.length_mm, wider.weight_g, fault.status};
                    end = to;
                    break;
                }
            }
        }
        resolved_count_ = end;
        if (is_bridged(fault, trend) && fault.last > fault.first + 1) {
            interpolate_rows(fault, trend);
        } else {
            if (fault.status == frozen_weight && is_out_of_melt(fault, fit_trend(steps.first(first), {}))) {
                fault.status = out_of_melt;
            }
            remove_discontinuity(fault, trend);
        }
        return end;
    }

    /// Whether both channels are back on their trend after a short distance.
    [[nodiscard]] static bool is_bridged(const growth_step& fault, const growth_trend& trend) {
        return fault.length_mm >= 0 && fault.length_mm <= trend.get_max_length() &&
               std::abs(trend.get_residual(fault)) <= trend.get_tolerance() + (0.05 * std::abs(fault.weight_g));
    }

    /// Whether the weight ends up below its value before the fault by about the weight of the meniscus.
    [[nodiscard]] bool is_out_of_melt(const growth_step& fault, const growth_trend& before) const {
        const double density = material_.solid_density_kg_m3 * g_mm3_per_kg_m3;
        const double radius_mm = std::sqrt(std::max(before.slope_g_mm, 1e-3) / (std::numbers::pi * density));
        const double fall_g = -make_step(points_, fault.first, (fault.first + fault.last + 1) / 2).weight_g;
        const double ratio = fall_g / meniscus(material_).mass_g(radius_mm, 0);
        return ratio > 0.25 && ratio < 3;
    }

    void flag_row(std::size_t row, weighing_status status) {
        log_.status[row] = log_.status[row] == good ? status : log_.status[row];
    }

    /// Takes the rows inside the fault out of the fit, and gives them lengths between those at its ends.
    void interpolate_lengths(const growth_step& fault) {
        const std::size_t first_row = points_[fault.first].row;
        const std::size_t last_row = points_[fault.last].row;
        for (std::size_t row = first_row + 1; row < last_row; ++row) {
            log_.weight_g[row] = missing;
            if (fault.status != weight_jump && fault.status != frozen_weight) {
                const double share = static_cast<double>(row - first_row) / static_cast<double>(last_row - first_row);
                log_.length_mm[row] = std::lerp(log_.length_mm[first_row], log_.length_mm[last_row], share);
            }
        }
    }

    void interpolate_rows(const growth_step& fault, const growth_trend& trend) {
        interpolate_lengths(fault);
        const weighing_status status = fault.status >= frozen_length ? fault.status
                                       : fault.status == weight_jump ? weight_spike
                                                                     : length_spike;
        for (std::size_t i = fault.first + 1; i < fault.last; ++i) {
            const bool is_outside = points_[i].length_mm < points_[fault.first].length_mm - trend.length_mm ||
                                    points_[i].length_mm > points_[fault.last].length_mm + trend.length_mm;
            if (status >= frozen_length || is_outside || is_off_trend(points_, fault.first, i, trend)) {
                flag_row(points_[i].row, status);
            }
        }
    }

    /// The pull during the fault: as logged, unless the length was zeroed or stayed behind.
    [[nodiscard]] static double estimate_pull(const growth_step& fault, const growth_trend& trend) {
        if (fault.status == length_jump && fault.length_mm < 0) {
            return trend.length_mm * fault.get_row_count() / std::max(trend.row_count, 1.0);
        }
        if (fault.status == frozen_length && trend.is_steady() && !trend.explains_step(fault)) {
            return std::max(fault.length_mm, fault.weight_g / trend.slope_g_mm);
        }
        return fault.length_mm;
    }

    void remove_discontinuity(const growth_step& fault, const growth_trend& trend) {
        const bool is_at_start = fault.first == 0;
        const bool is_at_end = fault.last + 1 == points_.size();
        const bool is_zeroed = fault.status == length_jump && fault.length_mm < 0;
        const double pull_mm = estimate_pull(fault, trend);
        const std::size_t last_row = points_[fault.last].row;
        const bool has_weight_offset =
            fault.status == weight_jump || (fault.status >= frozen_weight && !trend.explains_step(fault));
        for (std::size_t row = last_row; !is_at_start && row < log_.status.size(); ++row) {
            log_.length_mm[row] += pull_mm - fault.length_mm;
            log_.weight_g[row] -= has_weight_offset ? trend.get_residual(fault) : 0;
        }
        std::size_t onset = fault.first + 1;
        while (fault.status < frozen_length && onset < fault.last &&
               !is_off_trend(points_, fault.first, onset, trend) &&
               points_[onset].length_mm >= points_[fault.first].length_mm - trend.length_mm) {
            ++onset;
        }
        if ((is_zeroed || fault.status == weight_jump) && std::abs(pull_mm) <= max_jump_length_mm && !is_at_start &&
            !is_at_end) {
            interpolate_lengths(fault);
            flag_row(points_[onset].row, fault.status);
            return;
        }
        const std::size_t begin_row = is_at_start ? 0 : points_[onset - 1].row + 1;
        const std::size_t end_row = is_at_end ? log_.status.size() : last_row;
        for (std::size_t row = begin_row; row < end_row; ++row) {
            log_.length_mm[row] = log_.weight_g[row] = missing;
        }
        for (std::size_t row = begin_row; row < std::max(end_row, begin_row + 1); ++row) {
            flag_row(row, fault.status);
        }
        const bool is_new_run = fault.status == restart || pull_mm <= 0;
        log_.segments.back().end_row = end_row;
        log_.segments.push_back({end_row, log_.status.size(), is_new_run});
    }

    crystal_material material_;
    screened_log log_;
    std::vector<growth_point> points_; ///< As logged, but for the weight's sign.
    std::vector<growth_step> steps_;
    std::size_t resolved_count_ = 0; ///< Steps up to the end of the last fault.
};

} // namespace boule::inline BOULE_ARCH::detail
