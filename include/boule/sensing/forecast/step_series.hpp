#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/scaling.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A log in steps of `stride` samples, with the stretches one after another. All values are scaled.
struct step_series {
    std::size_t stride = 1;
    scale output_scaling{};
    std::vector<std::size_t> channels{}; ///< Those that drive the process and vary.
    std::vector<scale> input_scalings{};
    matrix inputs{};                      ///< A row a step: the mean of each of `channels`.
    matrix last_inputs{};                 ///< At the step's last sample.
    std::vector<double> outputs{};        ///< The mean true value. NaN where unknown, as in the next three.
    std::vector<double> last_outputs{};   ///< The true value at the step's last sample.
    std::vector<double> estimates{};      ///< The sensor's mean estimate.
    std::vector<double> last_estimates{}; ///< Its estimate at the step's last sample.
    std::vector<std::size_t> starts{};    ///< The first step of each step's stretch.
    std::vector<int> lots{};

    [[nodiscard]] std::size_t size() const { return starts.size(); }
    /// The steps of the longest stretch.
    [[nodiscard]] std::size_t get_max_length() const {
        std::size_t length = 0;
        for (std::size_t i = 0; i < size(); ++i) {
            length = std::max(length, i + 1 - starts[i]);
        }
        return length;
    }
};

/// The mean square of the output's change over at least `lag` samples, between true values.
[[nodiscard]] inline double measure_output_change(const even_log& log, std::size_t lag) {
    double sum = 0;
    double count = 0;
    for (const stretch& part : log.stretches) {
        for (std::size_t k = 0, later = 0; k < part.outputs.size(); ++k) {
            for (later = std::max(later, k + lag); later < part.outputs.size() && std::isnan(part.outputs[later]);) {
                ++later;
            }
            if (later < part.outputs.size() && !std::isnan(part.outputs[k])) {
                sum += (part.outputs[later] - part.outputs[k]) * (part.outputs[later] - part.outputs[k]);
                ++count;
            }
        }
    }
    return sum / count;
}

/// A hundredth of the time in which the output changes by its standard deviation `spread`, noise apart. In samples.
[[nodiscard]] inline std::size_t choose_stride(const even_log& log, double spread) {
    const double noise = measure_output_change(log, 1);
    const std::size_t max_lag = std::min<std::size_t>(log.usual_length() / 3, 100'000);
    std::size_t lag = 100;
    while (lag < max_lag && measure_output_change(log, lag) - noise < (spread * spread) - (noise / 2)) {
        lag += lag / 6;
    }
    return (lag + 25) / 100;
}

/// A series without steps, with the scales and the stride that suit `log`.
[[nodiscard]] inline step_series make_empty_series(const even_log& log) {
    std::vector<double> values;
    const auto measure_scale = [&](const auto& get_column) {
        values.clear();
        for (const stretch& part : log.stretches) {
            const vector_view column = get_column(part);
            for (std::size_t k = 0; k < column.size(); ++k) {
                values.push_back(column[k]);
            }
        }
        return scale::of(values);
    };
    step_series series{.output_scaling = measure_scale([](const stretch& part) { return vector_view(part.outputs); })};
    series.stride = choose_stride(log, series.output_scaling.spread);
    for (std::size_t j = 0; j < log.grid.channels.size(); ++j) {
        const scale scaling = measure_scale([&](const stretch& part) { return part.values.column(j); });
        if (log.grid.channels[j].drives && !scaling.constant()) {
            series.channels.push_back(j);
            series.input_scalings.push_back(scaling);
        }
    }
    return series;
}

/// Appends the step of `part` that ends before sample `end`. `estimates` holds one for each of its samples, or NaN.
inline void append_step(step_series& series, const stretch& part, std::size_t end, std::span<const double> estimates) {
    const std::size_t first = end - series.stride;
    const auto stride = static_cast<double>(series.stride);
    std::vector<double> means(series.channels.size());
    std::vector<double> readings(means.size());
    for (std::size_t j = 0; j < means.size(); ++j) {
        for (std::size_t k = first; k < end; ++k) {
            readings[j] = series.input_scalings[j].apply(part.values(k, series.channels[j]));
            means[j] += readings[j] / stride;
        }
    }
    series.inputs.append_row(means);
    series.last_inputs.append_row(readings);
    double mean_output = 0;
    double mean_estimate = 0;
    double error = missing; // of the estimate at the last true value
    for (std::size_t k = 0; k < series.stride; ++k) {
        mean_output += part.outputs[first + k] / stride;
        mean_estimate += estimates[k] / stride;
        error = std::isnan(part.outputs[first + k]) ? error : estimates[k] - part.outputs[first + k];
    }
    const scale& scaling = series.output_scaling;
    series.outputs.push_back(scaling.apply(std::isnan(mean_output) ? mean_estimate - error : mean_output));
    series.last_outputs.push_back(scaling.apply(estimates.back() - error));
    series.estimates.push_back(scaling.apply(mean_estimate));
    series.last_estimates.push_back(scaling.apply(estimates.back()));
    series.starts.push_back(first == 0 ? series.size() : series.starts.back());
    series.lots.push_back(static_cast<int>(part.lot));
}

/// The series of `log`, with at most about 4000 steps, from evenly chosen stretches. predict(row) gives the sensor's
/// estimate from a row of `features`; it is called about 4 times a step, and interpolated in between.
template <FeatureMap Features, std::invocable<std::span<const double>> Predict>
[[nodiscard]] step_series make_step_series(const even_log& log, const Features& features, const Predict& predict) {
    constexpr std::size_t max_step_count = 4000;
    step_series series = make_empty_series(log);
    const std::size_t stride = series.stride;
    std::size_t total_count = 0;
    for (const stretch& part : log.stretches) {
        total_count += part.outputs.size() / stride;
    }
    feature_stream<Features> stream(features);
    std::vector<double> estimates(stride);
    std::size_t seen_count = 0;
    for (const stretch& part : log.stretches) {
        const bool is_skipped = series.size() * total_count > seen_count * max_step_count;
        seen_count += part.outputs.size() / stride;
        const std::size_t end = is_skipped ? 0 : std::min(part.outputs.size(), max_step_count * stride);
        double previous = missing;
        for (std::size_t k = 0, pending_count = 1; k < end; ++k, ++pending_count) {
            stream.advance(part.values.row(k), k == 0);
            const std::size_t offset = k % stride;
            if ((stride - 1 - offset) % ((stride + 3) / 4) == 0) {
                const double estimate = part.unbroken[k] > features.warm_up() ? predict(stream.read()) : missing;
                for (std::size_t lag = 0; lag < pending_count; ++lag) {
                    const double share = static_cast<double>(lag) / static_cast<double>(pending_count);
                    estimates[offset - lag] = lag == 0 ? estimate : estimate + (share * (previous - estimate));
                }
                previous = estimate;
                pending_count = 0;
            }
            if (offset + 1 == stride) {
                append_step(series, part, k + 1, estimates);
            }
        }
    }
    return series;
}

} // namespace boule::inline BOULE_ARCH::detail
