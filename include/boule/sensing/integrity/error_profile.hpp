#pragma once

#include <boule/compose/conformal.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A function that is linear between its knots and constant beyond them. Without knots it is 0.
struct piecewise_linear {
    std::vector<double> knots{}; ///< Ascending.
    std::vector<double> values{};

    [[nodiscard]] double operator()(double x) const {
        const auto next = static_cast<std::size_t>(std::ranges::upper_bound(knots, x) - knots.begin());
        if (next == 0 || next == knots.size()) {
            return values.empty() ? 0 : values[next == 0 ? 0 : next - 1];
        }
        const double share = (x - knots[next - 1]) / (knots[next] - knots[next - 1]);
        return ((1 - share) * values[next - 1]) + (share * values[next]);
    }

    [[nodiscard]] state save() const { return state().set("knots", knots).set("values", values); }
    [[nodiscard]] static piecewise_linear load(const state_reader& in) {
        piecewise_linear function{.knots = in["knots"].numbers()};
        function.values = in["values"].numbers(function.knots.size());
        in.check(std::ranges::is_sorted(function.knots), "the knots must ascend");
        return function;
    }
};

/// The sizes of the errors whose estimate is within `radius` of `centre`. Missing errors are skipped.
[[nodiscard]] inline std::vector<double>
collect_error_sizes(std::span<const double> estimates, std::span<const double> errors, double centre, double radius) {
    std::vector<double> sizes;
    for (std::size_t i = 0; i < errors.size(); ++i) {
        if (!std::isnan(errors[i]) && std::abs(estimates[i] - centre) <= radius) {
            sizes.push_back(std::abs(errors[i]));
        }
    }
    return sizes;
}

/// The quantile of |error| at `level` as a function of the estimate, on 7 evenly spaced knots. A knot takes the rows
/// within one spacing. It is shrunk towards the quantile of all rows, which counts as `overall_weight` rows, and is
/// at least half of that.
[[nodiscard]] inline piecewise_linear fit_error_scale(std::span<const double> estimates, std::span<const double> errors,
                                                      double level, double overall_weight) {
    value_range range;
    std::ranges::for_each(estimates, [&](double estimate) { range.include(estimate); });
    const double overall = get_quantile(collect_error_sizes(estimates, errors, range.low, infinity), level);
    const double spacing = range.get_width() / 6;
    piecewise_linear result;
    for (int k = 0; k <= 6; ++k) {
        const std::vector<double> sizes =
            collect_error_sizes(estimates, errors, result.knots.emplace_back(range.low + (k * spacing)), spacing);
        const auto count = static_cast<double>(sizes.size());
        result.values.push_back(
            std::max(std::lerp(overall, get_quantile(sizes, level), count / (count + overall_weight)), overall / 2));
    }
    return result;
}

/// The relative standard error of the 90th percentile of |error| near `centre`, from its spread between the groups.
/// Each group's rows are consecutive.
[[nodiscard]] inline double measure_quantile_uncertainty(std::span<const double> estimates,
                                                         std::span<const double> errors, std::span<const int> groups,
                                                         double centre, double radius) {
    std::vector<double> quantiles;
    double sampling_variance = 0; // summed over the groups; 0.8 / n for n independent normal errors
    for (std::size_t first = 0, last = 0; first < groups.size(); first = last) {
        while (last < groups.size() && groups[last] == groups[first]) {
            ++last;
        }
        const std::vector<double> sizes = collect_error_sizes(estimates.subspan(first, last - first),
                                                              errors.subspan(first, last - first), centre, radius);
        if (sizes.size() >= 8) {
            quantiles.push_back(get_quantile(sizes, 0.9));
            sampling_variance += 0.8 / static_cast<double>(sizes.size());
        }
    }
    const scale spread = scale::of(quantiles);
    if (quantiles.size() < 2 || spread.constant()) {
        return 0;
    }
    const auto count = static_cast<double>(quantiles.size());
    const double variance = std::pow(spread.spread / spread.centre, 2) - (sampling_variance / count);
    return std::sqrt(std::max(variance, 0.0) / (count - 1));
}

/// The quantile of Student's t distribution at the level of the standard normal quantile `z`, by a closed-form
/// approximation. For 3 or more degrees of freedom and z up to 2.6 it is within 2 %.
[[nodiscard]] inline double get_t_quantile(double z, double degrees_of_freedom) {
    const double count = std::clamp(degrees_of_freedom, 3.0, 1e6);
    return std::sqrt(count * std::expm1(z * z * (count - 1.5) / std::pow(count - 1, 2)));
}

/// How far errors consist of one offset for each group.
struct group_offsets {
    double share = 0; ///< Of the errors' mean square.
    /// Of that mean square (Satterthwaite, 1946): the number of groups if `share` is 1, and more if it is less.
    double degrees_of_freedom = infinity;

    /// Each group's rows are consecutive. A missing error counts as 0.
    [[nodiscard]] static group_offsets measure(std::span<const double> errors, std::span<const int> groups) {
        double square_sum = 0;
        double offset_square_sum = 0;
        double group_count = 0;
        for (std::size_t first = 0, last = 0; first < groups.size(); first = last, ++group_count) {
            double sum = 0;
            for (; last < groups.size() && groups[last] == groups[first]; ++last) {
                const double error = std::isnan(errors[last]) ? 0 : errors[last];
                sum += error;
                square_sum += error * error;
            }
            offset_square_sum += sum * sum / static_cast<double>(last - first);
        }
        const double share = offset_square_sum / square_sum;
        return share > 0 ? group_offsets{share, group_count / (share * share)} : group_offsets{};
    }
};

/// Normalised conformal intervals: the half-width is an error scale, which depends on the estimate, times a quantile
/// of the held-out errors divided by that scale. The errors of one lot are correlated, so few lots leave the scale
/// uncertain: it is raised by a Student-t factor and by 2 standard errors, for the intervals to cover in each range
/// of the estimate.
struct error_profile {
    piecewise_linear error_scale{{0}, {1}};
    conformal_calibration scaled_errors{};

    /// `held_out` holds an out-of-fold prediction for each row of `data`.
    [[nodiscard]] static error_profile fit(dataset_view data, std::span<const double> held_out) {
        std::vector<double> errors(held_out.size());
        for (std::size_t i = 0; i < errors.size(); ++i) {
            errors[i] = held_out[i] - data.outputs[i];
        }
        const group_offsets offsets = group_offsets::measure(errors, data.groups);
        error_profile profile;
        if (const piecewise_linear fitted = fit_error_scale(held_out, errors, 0.9, 30); fitted.values.front() > 0) {
            profile.error_scale = fitted;
        }
        for (std::size_t i = 0; i < errors.size(); ++i) {
            errors[i] /= profile.error_scale(held_out[i]);
        }
        const double t_factor = get_t_quantile(1.645, offsets.degrees_of_freedom) / 1.645;
        const std::vector<double> zeros(errors.size());
        data.outputs = zeros;
        profile.scaled_errors = conformal_calibration::of(data, errors);
        auto& [knots, values] = profile.error_scale;
        for (std::size_t k = 0; k < knots.size() && knots.size() > 1; ++k) {
            values[k] *= t_factor + (2 * measure_quantile_uncertainty(held_out, errors, data.groups, knots[k],
                                                                      knots[1] - knots[0]));
        }
        return profile;
    }

    /// Allows for a further, independent error with the RMS `error`.
    void add_error(double error) {
        for (double& value : error_scale.values) {
            value = std::hypot(value, 1.645 * error / std::max(scaled_errors.half_width(0.9), 1e-9));
        }
    }

    /// Missing if no rows were held out.
    [[nodiscard]] double get_half_width(double estimate, double coverage) const {
        return scaled_errors.rows() == 0 ? missing : error_scale(estimate) * scaled_errors.half_width(coverage);
    }

    /// The lesser of the half-widths at the two ends of the range. A minimum between them is not trusted: the errors of
    /// a few similar lots can all change sign at one estimate.
    [[nodiscard]] double get_min_half_width(double coverage) const {
        return std::min(get_half_width(-infinity, coverage), get_half_width(infinity, coverage));
    }

    [[nodiscard]] state save() const {
        return state().set("scale", error_scale.save()).set("scaled_errors", scaled_errors.save());
    }
    [[nodiscard]] static error_profile load(const state_reader& in) {
        return {piecewise_linear::load(in["scale"]), conformal_calibration::load(in["scaled_errors"])};
    }
};

} // namespace boule::inline BOULE_ARCH::detail
