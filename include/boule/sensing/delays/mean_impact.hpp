#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/core/scaling.hpp>
#include <boule/models/mlp/levenberg_marquardt_training.hpp>
#include <boule/models/mlp/mlp.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/features/feature_rows.hpp>
#include <boule/sensing/features/lags.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// For each input, the mean change of the model's output between that input raised and lowered by a tenth of its
/// standard deviation. A tenth of the raw value would give °C and K different answers.
template <Model M>
[[nodiscard]] std::vector<double> mean_impact_values(const M& model, matrix_view rows) {
    matrix moved(rows);
    std::vector<double> impacts;
    for (std::size_t j = 0; j < rows.columns(); ++j) {
        const double step = scale::of(rows.column(j)).spread / 10;
        const auto shift = [&](double by) {
            for (std::size_t i = 0; i < rows.rows(); ++i) {
                moved(i, j) = rows(i, j) + by;
            }
        };
        const auto mean_output = [&](double by) {
            shift(by);
            return scale::of(model.predict(moved)).centre;
        };
        const double raised = mean_output(step);
        impacts.push_back(raised - mean_output(-step));
        shift(0);
    }
    return impacts;
}

/// The tail paper's temperature search is {.min_lag = 301, .max_lag = 400, .taps = 100, .iterations = 1000}.
struct mean_impact_options {
    std::size_t min_lag = 0;
    std::optional<std::size_t> max_lag{}; ///< In samples; see default_max_lag.
    std::size_t taps = 32;        ///< The most inputs of a network. A wider window is searched coarsely, then finely.
    std::size_t extra_units = 10; ///< a, in sqrt(inputs + 1) + a hidden units.
    std::size_t iterations = 20;
    std::size_t rows = 800;            ///< The most rows to train on.
    std::optional<double> threshold{}; ///< Keeps the lags with this share of the peak's impact. If absent ...
    std::size_t neighbours = 1;        ///< ... keeps the peak and so many lags on each side.

    void fields(auto& field) {
        field("min_lag", min_lag);
        field("max_lag", max_lag, above(static_cast<double>(min_lag)).at_most(longest_lag));
        field("taps", taps, at_least(8).at_most(1000));
        field("extra_units", extra_units, at_least(1).at_most(100));
        field("iterations", iterations, at_least(1));
        field("rows", rows, at_least(12));
        field("threshold", threshold, above(0).at_most(1));
        field("neighbours", neighbours, at_least(0).at_most(1000));
    }
};

/// The tail paper's delay selection. For each input alone, a three-layer network learns the output from a window of
/// its lags by Levenberg-Marquardt, and the lag with the largest mean impact is the delay. `impact` is |MIV|;
/// `low` and `high` only span the lags that were kept. The method always names a lag, even where none is right.
class mean_impact_delays {
public:
    explicit mean_impact_delays(mean_impact_options options = {}) : options_(validated(options)) {}

    template <class = void>
    [[nodiscard]] std::vector<delay_estimate> estimate(const even_log& log, const fit_context& context = {}) const {
        std::vector<delay_estimate> estimates;
        for (std::size_t j = 0; j < log.grid.channels.size(); ++j) {
            if (log.grid.channels[j].drives) {
                estimates.push_back({.channel = j});
            }
        }
        const std::size_t max_lag = options_.max_lag.value_or(options_.min_lag + default_max_lag(log));
        context.for_each("mean impact", estimates.size(),
                         [&](std::size_t e) { search(log, max_lag, estimates[e], context.child(e)); });
        return estimates;
    }

private:
    template <class = void>
    void search(const even_log& log, std::size_t max_lag, delay_estimate& found, const fit_context& context) const {
        std::size_t first = options_.min_lag;
        std::size_t last = max_lag;
        for (;;) {
            const std::size_t width = (last - first + options_.taps) / options_.taps;
            const std::vector<double> impacts = impacts_of(log, found.channel, first, last, width, context);
            for (std::size_t lag = found.impact.size(); lag <= max_lag; ++lag) { // filled by the first, widest pass
                found.impact.push_back(lag < first ? 0 : impacts[(lag - first) / width]);
            }
            const auto peak = static_cast<std::size_t>(std::ranges::max_element(impacts) - impacts.begin());
            if (impacts[peak] == 0) {
                found.high = max_lag;
                found.remark = "it has no impact at any lag";
                return;
            }
            if (width == 1) {
                select(found, impacts, first, peak);
                return;
            }
            last = std::min(last, first + ((peak + 2) * width) - 1);
            first += (std::max<std::size_t>(peak, 1) - 1) * width;
        }
    }

    void select(delay_estimate& found, const std::vector<double>& impacts, std::size_t first, std::size_t peak) const {
        found.delay = first + peak;
        if (options_.threshold) {
            for (std::size_t k = 0; k < impacts.size(); ++k) {
                if (impacts[k] >= *options_.threshold * impacts[peak]) {
                    found.lags.push_back(first + k);
                }
            }
        } else {
            found.lags = with_neighbours(first + peak, options_.neighbours);
        }
        found.low = found.lags.front();
        found.high = found.lags.back();
    }

    /// |MIV| of the sums of `width` neighbouring lags.
    template <class = void>
    [[nodiscard]] std::vector<double> impacts_of(const even_log& log, std::size_t channel, std::size_t first,
                                                 std::size_t last, std::size_t width,
                                                 const fit_context& context) const {
        std::vector<std::vector<std::size_t>> lags(channel + 1);
        lags[channel].resize(last - first + 1);
        std::iota(lags[channel].begin(), lags[channel].end(), first);
        dataset data = gather_rows(log, lag_features(std::move(lags)), options_.rows).data;
        matrix taps(data.rows(), ((last - first) / width) + 1);
        for (std::size_t i = 0; i < data.rows(); ++i) {
            for (std::size_t k = 0; k < data.columns(); ++k) {
                taps(i, k / width) += data.inputs(i, k);
            }
        }
        data.inputs = std::move(taps);
        const auto units = static_cast<std::size_t>(std::round(std::sqrt(data.columns() + 1))) + options_.extra_units;
        const mlp network({.layers = {units}, .activations = {activation::tanh}, .epochs = options_.iterations},
                          levenberg_marquardt_training{});
        std::vector<double> impacts = mean_impact_values(network.fit(data, context), data.inputs);
        std::ranges::transform(impacts, impacts.begin(), [](double value) { return std::abs(value); });
        return impacts;
    }

    mean_impact_options options_;
};

} // namespace boule::inline BOULE_ARCH
