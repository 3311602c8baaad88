#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/scaling.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/validation/detail/pilot_process.hpp>
#include <boule/validation/drift_curve.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Whether nine in ten of the steps that change the value go one way, as in a table that was sorted by this column,
/// whole or in blocks.
[[nodiscard]] inline bool is_sorted_column(vector_view values) {
    double rise_count = 0;
    double fall_count = 0;
    for (std::size_t i = 1; i < values.size(); ++i) {
        rise_count += values[i] > values[i - 1] ? 1 : 0;
        fall_count += values[i] < values[i - 1] ? 1 : 0;
    }
    return rise_count + fall_count >= 4 && std::max(rise_count, fall_count) >= 0.9 * (rise_count + fall_count);
}

namespace detail {

/// The times of the pilot's rows, and their latent outputs.
template <Kernel K>
[[nodiscard]] std::pair<std::vector<double>, std::vector<double>>
gather_series(const pilot_process<K>& pilot, vector_view times, vector_view outputs) {
    std::pair<std::vector<double>, std::vector<double>> series;
    for (const std::size_t i : pilot.get_indices()) {
        series.first.push_back(times[i]);
        series.second.push_back(pilot.get_output_warp().apply(outputs[i]));
    }
    return series;
}

/// Whether a linear trend in time, fitted beside the pilot's function by generalized least squares, has a t-statistic
/// above `min_statistic` and moves the next run by a quarter of the pilot's error or more.
template <Kernel K>
[[nodiscard]] bool has_drift(const pilot_process<K>& pilot, vector_view times, vector_view outputs,
                             double min_statistic) {
    auto [trend, latent] = gather_series(pilot, times, outputs);
    const scale time_scale = scale::of(trend);
    for (double& time : trend) {
        time = time_scale.apply(time);
    }
    const cholesky whitening = cholesky::with_jitter(pilot.get_covariance());
    whitening.forward(trend);
    whitening.forward(latent);
    const double information = sum_of_products(trend, trend);
    const double slope = sum_of_products(trend, latent) / information;
    const double explained = slope * slope * information;
    const auto count = static_cast<double>(trend.size());
    const double residual = std::max(sum_of_products(latent, latent) - explained, 0.0) / (count - 4);
    // The trend ends at sqrt(3) standard deviations of the times, and count / information is the error's variance.
    return explained > min_statistic * min_statistic * residual && 3 * explained > count / 16;
}

/// The posterior mean of a straight line plus a random walk, given latent outputs at times from 0 to 1.
class trend_posterior {
public:
    /// `covariance` is the upper triangle of all else that varies. `walk_variance` is the walk's at time 1.
    trend_posterior(padded_matrix covariance, std::span<const double> times, std::vector<double> latent,
                    double walk_variance)
        : times_(times.begin(), times.end()), coefficients_(std::move(latent)), walk_variance_(walk_variance) {
        for (std::size_t i = 0; i < times.size(); ++i) {
            for (std::size_t j = i; j < times.size(); ++j) {
                covariance(i, j) += get_covariance(times[i], times[j]);
            }
        }
        const cholesky factor = cholesky::with_jitter(covariance);
        factor.forward(coefficients_);
        // The scale of the whole covariance is left free, as the pilot may have taken a part of the drift for noise.
        const auto count = static_cast<double>(times.size());
        const double misfit = sum_of_products(coefficients_, coefficients_) / count;
        log_likelihood_ = -count / 2 * std::log(misfit);
        std::vector<double> line;
        for (std::size_t i = 0; i < times.size(); ++i) {
            log_likelihood_ -= std::log(factor(i, i));
            line.push_back(slope_variance * (times[i] - 0.5));
        }
        factor.backward(coefficients_);
        slope_ = sum_of_products(line, coefficients_);
        factor.forward(line);
        slope_error_ = std::sqrt(misfit * std::max(slope_variance - sum_of_products(line, line), 0.0));
    }

    [[nodiscard]] double get_log_likelihood() const { return log_likelihood_; }
    [[nodiscard]] double get_slope() const { return slope_; }
    [[nodiscard]] double get_slope_error() const { return slope_error_; }

    [[nodiscard]] double evaluate(double time) const {
        double total = 0;
        for (std::size_t i = 0; i < times_.size(); ++i) {
            total += coefficients_[i] * get_covariance(time, times_[i]);
        }
        return total;
    }

private:
    static constexpr double slope_variance = 100;

    [[nodiscard]] double get_covariance(double first, double second) const {
        return (slope_variance * (first - 0.5) * (second - 0.5)) + (walk_variance_ * std::min(first, second));
    }

    std::vector<double> times_;
    std::vector<double> coefficients_;
    double walk_variance_;
    double log_likelihood_ = 0;
    double slope_ = 0;
    double slope_error_ = 0;
};

} // namespace detail

/// `outputs` less the drift at their times.
[[nodiscard]] inline std::vector<double> remove_drift(vector_view outputs, vector_view times,
                                                      const drift_curve& drift) {
    std::vector<double> adjusted = outputs.to_vector();
    for (std::size_t i = 0; i < adjusted.size(); ++i) {
        adjusted[i] -= drift.get_offset(times[i]);
    }
    return adjusted;
}

/// Learns the drift from the rows at `indices`, whose times must not all be equal: a straight line, and a random walk
/// too where that is clearly likelier, as after a step. The function of the inputs is a Gaussian process, which is
/// tuned anew as the drift is removed. The horizon is ten runs, or a quarter of the rows if that is less.
template <Kernel K = matern52>
[[nodiscard]] drift_curve fit_drift(dataset_view data, vector_view times, std::span<const std::size_t> indices,
                                    const fit_context& context = {}) {
    drift_curve curve{.offsets = std::vector<double>(17), .first_time = infinity, .last_time = -infinity};
    for (const std::size_t i : indices) {
        curve.first_time = std::min(curve.first_time, times[i]);
        curve.last_time = std::max(curve.last_time, times[i]);
    }
    const double span = curve.last_time - curve.first_time;
    require<invalid_data>(span > 0, "the times span ", span, "; a drift needs different times");
    curve.horizon = span * std::min(10 / static_cast<double>(indices.size()), 0.25);
    const std::vector<double> outputs = data.outputs.to_vector();
    for (int pass = 0; pass < 3; ++pass) {
        std::vector<double> centered = remove_drift(outputs, times, curve);
        const double mean_offset = scale::of(outputs).centre - scale::of(centered).centre;
        for (double& value : centered) {
            value += mean_offset; // the pilot's prior mean then suits the outputs with their drift too
        }
        data.outputs = centered;
        const detail::pilot_process<K> pilot(data, indices, false, context);
        auto [shares, latent] = detail::gather_series(pilot, times, outputs);
        for (double& time : shares) {
            time = (time - curve.first_time) / span;
        }
        const padded_matrix covariance = pilot.get_covariance();
        detail::trend_posterior best(covariance, shares, latent, 0);
        double best_likelihood = best.get_log_likelihood() + 1.5;
        for (const double ratio : {2.0, 8.0, 32.0, 128.0}) {
            detail::trend_posterior next(covariance, shares, latent, ratio * pilot.get_noise_variance());
            if (next.get_log_likelihood() > best_likelihood) {
                best_likelihood = next.get_log_likelihood();
                best = std::move(next);
            }
        }
        const double unit = pilot.get_output_warp().invert(1) - pilot.get_output_warp().invert(0);
        curve.slope = unit * best.get_slope() / span;
        curve.slope_error = unit * best.get_slope_error() / span;
        for (std::size_t k = 0; k < curve.offsets.size(); ++k) {
            const double share = static_cast<double>(k) / static_cast<double>(curve.offsets.size() - 1);
            curve.offsets[k] = (unit * (best.evaluate(share) - best.evaluate(1))) - (curve.slope * curve.horizon / 2);
        }
    }
    return curve;
}

/// Up to `max_fold_count` folds that test the latest two fifths of the rows in blocks. Each trains on earlier rows
/// alone, less those that share a group with its block. A block with fewer than 8 such rows has no fold.
template <class = void>
[[nodiscard]] std::vector<fold> split_forward(dataset_view data, vector_view times, std::size_t max_fold_count) {
    std::vector<std::size_t> order = detail::find_scored_rows(data);
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return times[a] < times[b]; });
    const std::size_t test_count = 2 * order.size() / 5;
    const std::size_t block_count = std::min(max_fold_count, test_count);
    std::vector<fold> folds;
    for (std::size_t k = 0; k < block_count; ++k) {
        const std::size_t first = order.size() - test_count + (k * test_count / block_count);
        const std::size_t end = order.size() - test_count + ((k + 1) * test_count / block_count);
        fold next{.train = {}, .test = std::vector(order.data() + first, order.data() + end)};
        std::set<int> tested_groups;
        for (std::size_t i = 0; i < next.test.size() && !data.groups.empty(); ++i) {
            tested_groups.insert(data.groups[next.test[i]]);
        }
        std::set<double> earlier_times;
        std::size_t earlier_count = 0;
        next.train = find_indices(data.rows(), [&](std::size_t i) {
            const bool is_earlier = std::pair(times[i], i) < std::pair(times[order[first]], order[first]);
            if (!data.groups.empty() && tested_groups.contains(data.groups[i])) {
                return false;
            }
            if (is_earlier && data.scored(i) && data.weight(i) > 0) {
                earlier_times.insert(earlier_times.size() < 3 ? times[i] : *earlier_times.begin());
                ++earlier_count;
            }
            return is_earlier || !data.scored(i);
        });
        std::sort(next.test.begin(), next.test.end());
        if (earlier_count >= detail::pilot_process<>::min_row_count && earlier_times.size() >= 3) {
            folds.push_back(std::move(next));
        }
    }
    return folds;
}

} // namespace boule::inline BOULE_ARCH
