#pragma once

#include <boule/core/context.hpp>
#include <boule/core/eigen.hpp>
#include <boule/core/scaling.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/delays/detail/observations.hpp>
#include <boule/sensing/delays/detail/response_search.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The backfitting loop of joint_delays: fits each input's response given the others, then the noise model.
template <std::same_as<double> Real = double>
class joint_delay_solver {
public:
    /// `max_lag` is in samples. More than `max_row_count` true values are averaged in blocks.
    [[nodiscard]] static std::vector<delay_estimate> estimate(const even_log& log, std::size_t max_lag,
                                                              std::size_t max_row_count, std::size_t max_sweep_count,
                                                              const fit_context& context) {
        observations<Real> observed(log, max_lag, max_row_count);
        std::vector<effect> effects;
        for (std::size_t j = 0; j < log.grid.channels.size(); ++j) {
            if (log.grid.channels[j].drives) {
                effects.push_back({.estimate = {.channel = j,
                                                .high = max_lag,
                                                .remark = concat("too few rows have a true value and ", max_lag,
                                                                 " earlier samples")}});
            }
        }
        const bool has_enough_rows = observed.freedom() >= 24 + (4 * static_cast<double>(effects.size()));
        if (has_enough_rows) {
            observed.learn_noise(observed.outputs());
        }
        bool has_changed = has_enough_rows;
        for (std::size_t sweep = 0; has_changed && sweep < max_sweep_count; ++sweep) {
            has_changed = sweep == 0;
            for (std::size_t e = 0; e < effects.size(); ++e) {
                context.report("delays", (sweep * effects.size()) + e, max_sweep_count * effects.size());
                const delay_estimate before = std::move(effects[e].estimate);
                const lag_response earlier = std::exchange(effects[e], {}).shape;
                const scale scaling = get_channel_scale(log, before.channel);
                const response_search<Real> search(log, observed, before.channel, scaling, max_lag,
                                                   concatenate_columns(effects, observed, true));
                effects[e] = fit_effect(search, earlier, before.channel, max_lag, observed.freedom(), context);
                has_changed = has_changed || estimates_differ(before, effects[e].estimate);
                const Eigen::MatrixX<Real> all = concatenate_columns(effects, observed, false);
                observed.learn_noise(observed.outputs() -
                                     (all * observations<Real>::least_squares(observed.whiten(all),
                                                                              observed.whiten(observed.outputs()))));
            }
        }
        std::vector<delay_estimate> estimates;
        for (effect& next : effects) {
            estimates.push_back(std::move(next.estimate));
        }
        return estimates;
    }

private:
    struct effect {
        delay_estimate estimate{};
        lag_response shape{};
        Eigen::MatrixX<Real> columns{}; ///< As response_search::columns gives them; none for an input without effect.
    };

    /// Twice the log-likelihood ratio beyond which a delay is ruled out: three standard errors.
    static constexpr double max_deviance = 9;

    [[nodiscard]] static effect fit_effect(const response_search<Real>& search, const lag_response& earlier,
                                           std::size_t channel, std::size_t max_lag, double freedom,
                                           const fit_context& context) {
        std::vector<scored_response> families = search.best_of_each_family(earlier, false, context);
        const double inflation =
            search.precision_of(std::ranges::min(families, {}, &scored_response::squares).shape).inflation;
        const auto deviance = [&](double squares) { return freedom * std::log(squares) / inflation; };
        const auto cost = [&](const scored_response& fit) { // Schwarz's criterion
            return deviance(fit.squares) + (fit.shape.count_parameters() * std::log(freedom));
        };
        // The best of many lags and shapes fits noise by about 2 log(their number).
        const auto last = static_cast<double>(max_lag);
        const double min_evidence = 16 + (2 * std::log(last + 1));
        scored_response best = std::ranges::min(families, {}, cost);
        if (deviance(best.squares) - deviance(search.probe_direct_path(best.shape)) > min_evidence / 2) {
            const std::vector<scored_response> direct = search.best_of_each_family(earlier, true, context);
            const scored_response best_direct = std::ranges::min(direct, {}, cost);
            families.insert(families.end(), direct.begin(), direct.end());
            best = cost(best) - cost(best_direct) > min_evidence / 2 ? best_direct : best;
        }

        const std::size_t stride = search.finest_stride();
        const std::vector<double> profile = search.profile(best.shape, stride);
        effect result{.estimate = {.channel = channel, .high = max_lag}, .shape = best.shape};
        for (std::size_t lag = 0; lag <= max_lag; ++lag) {
            const double after = profile[std::min((lag / stride) + 1, profile.size() - 1)];
            const double share = static_cast<double>(lag % stride) / static_cast<double>(stride);
            result.estimate.impact.push_back(1 -
                                             (std::lerp(profile[lag / stride], after, share) / search.null_squares()));
        }
        if (deviance(search.null_squares()) - cost(best) < min_evidence) {
            result.estimate.remark = "it shows no effect beyond trends, noise and the other inputs";
            return result;
        }
        result.columns = search.columns(best.shape);
        result.estimate.time_constants = best.shape.window ? std::vector<double>{} : best.shape.widths;
        result.estimate.has_direct_path = best.shape.has_direct_path;

        const double half_width = std::sqrt(max_deviance * inflation) * search.precision_of(best.shape).standard_error;
        std::vector<double> plausible{best.shape.delay - half_width, best.shape.delay + half_width};
        for (const scored_response& fit : families) {
            if (cost(fit) - cost(best) < max_deviance / 2) {
                plausible.push_back(fit.shape.delay);
            }
        }
        for (std::size_t i = 0; i < profile.size(); ++i) { // an input that repeats itself fits at several lags
            if (deviance(profile[i]) - deviance(best.squares) < max_deviance) {
                plausible.push_back(static_cast<double>(i * stride));
            }
        }
        const auto [low, high] = std::ranges::minmax(plausible);
        result.estimate.low = static_cast<std::size_t>(std::clamp(std::ceil(low - 0.75), 0.0, last));
        result.estimate.high = static_cast<std::size_t>(std::clamp(std::floor(high + 0.75), 0.0, last));
        set_delay(result.estimate, static_cast<std::size_t>(std::round(best.shape.delay)), max_lag);
        return result;
    }

    static void set_delay(delay_estimate& estimate, std::size_t best, std::size_t max_lag) {
        estimate.lags = with_neighbours(best);
        if (best >= max_lag) {
            estimate.remark = concat("the longest lag tried, ", max_lag, ", fits best; try longer ones");
        } else if (estimate.high - estimate.low > std::max<std::size_t>(max_lag / 2, 6)) {
            estimate.remark =
                concat("it has an effect, but lags from ", estimate.low, " to ", estimate.high, " fit as well");
        } else {
            estimate.delay = best;
            estimate.remark = estimate.has_direct_path ? "it also acts with no delay" : "";
        }
    }

    [[nodiscard]] static bool estimates_differ(const delay_estimate& before, const delay_estimate& after) {
        const auto [low, high] = std::ranges::minmax({before.best_guess(), after.best_guess()});
        return before.lags.empty() != after.lags.empty() || 8 * (high - low) > after.high - after.low;
    }

    /// With their slopes, the other inputs may shift as this one is fitted, so its interval allows for theirs.
    [[nodiscard]] static Eigen::MatrixX<Real>
    concatenate_columns(const std::vector<effect>& effects, const observations<Real>& observed, bool with_slopes) {
        Eigen::MatrixX<Real> all = Eigen::MatrixX<Real>::Zero(observed.outputs().size(), 1);
        for (const effect& next : effects) {
            if (next.columns.size() > 0) {
                const Eigen::Index count = with_slopes ? next.columns.cols() : next.shape.count_gains();
                all.conservativeResize(Eigen::NoChange, all.cols() + count);
                all.rightCols(count) = next.columns.leftCols(count);
            }
        }
        return all;
    }

    [[nodiscard]] static scale get_channel_scale(const even_log& log, std::size_t channel) {
        std::vector<double> values;
        for (const stretch& part : log.stretches) {
            const std::vector<double> column = part.values.column(channel).to_vector();
            values.insert(values.end(), column.begin(), column.end());
        }
        return scale::of(values);
    }
};

} // namespace boule::inline BOULE_ARCH::detail
