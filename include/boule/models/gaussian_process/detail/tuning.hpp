#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/summary.hpp>
#include <boule/kernels/concepts.hpp>
#include <boule/models/gaussian_process/detail/marginal_likelihood.hpp>
#include <boule/models/gaussian_process/hyperparameters.hpp>
#include <boule/models/gaussian_process/options.hpp>
#include <boule/models/gaussian_process/rows.hpp>
#include <boule/numerics/detail/lbfgs.hpp>
#include <boule/numerics/warp.hpp>
#include <boule/stats/quantile.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// warp::of with a margin at each end of the range, so that new values seldom pass an end, where a warp is not smooth.
/// A margin is as wide as the outermost 2 % of the values, and narrower at the steep end, to allow for a logarithm.
template <class = void>
[[nodiscard]] warp make_padded_warp(vector_view values, double bend, vector_view weights) {
    const std::vector<double> sorted = sort_present(values);
    std::vector<double> padded_values = values.to_vector();
    std::vector<double> padded_weights = weights.empty() ? std::vector(values.size(), 1.0) : weights.to_vector();
    const double low_margin = (get_sorted_quantile(sorted, 0.02) - sorted.front()) * std::exp(std::min(-bend, 0.0));
    const double high_margin = (sorted.back() - get_sorted_quantile(sorted, 0.98)) * std::exp(std::min(bend, 0.0));
    for (const double end : {sorted.front() - low_margin, sorted.back() + high_margin}) {
        padded_values.push_back(end);
        padded_weights.push_back(0);
    }
    return warp::of(padded_values, bend, padded_weights);
}

/// A prior on hyperparameters, and the warps that they bend.
struct gp_setup {
    gp_warps warps{};
    gp_prior prior{};

    /// Lengths are expected to grow with the root of the number of inputs, as distances do. A bend is expected to lie
    /// halfway to the one that removes the skew. Past 100 rows the priors on lengths and variances slacken, so that
    /// the rows can switch an input off altogether. If `data` is a sample of `table`, the warps span all of `table`.
    template <class = void>
    [[nodiscard]] static gp_setup of(dataset_view data, const gaussian_process_options& options,
                                     std::optional<dataset_view> table = {}) {
        const dataset_view all = table.value_or(data);
        const auto count = static_cast<double>(data.columns());
        const double slack = std::clamp(static_cast<double>(data.rows()) / 100, 1.0, 5.0);
        const auto log_or_none = [](bool used, double value) { return used ? std::log(value) : -infinity; };
        const auto make_warp = [&](vector_view sample, vector_view values, bool is_bent) {
            const double bend = is_bent ? warp::symmetrising(sample, data.weights).bend() / 2 : 0;
            return is_bent && all.rows() > data.rows() ? make_padded_warp(values, bend, all.weights)
                                                       : warp::of(values, bend, all.weights);
        };
        gp_setup setup{.warps = {.output = make_warp(data.outputs, all.outputs, options.warp_output)}};
        setup.prior.centre = {.log_noise_variance = std::log(0.03),
                              .log_group_variance = log_or_none(!data.groups.empty(), 0.03),
                              .log_signal_variance = log_or_none(options.interactions, 0.7),
                              .log_linear_variance = log_or_none(options.linear, 0.3 / count),
                              .output_bend = setup.warps.output.bend()};
        setup.prior.deviation = {.log_noise_variance = 2.5,
                                 .log_group_variance = data.groups.empty() ? 0 : 2.5,
                                 .log_signal_variance = options.interactions ? 1.5 * slack : 0,
                                 .log_linear_variance = options.linear ? 1.5 : 0,
                                 .output_bend = options.warp_output ? 0.75 : 0};
        setup.prior.common_length_deviation = 0.75 * slack;
        for (std::size_t j = 0; j < data.columns(); ++j) {
            if (data.get_level_count(j) > 0) {
                setup.add_categorical_input(data, j, slack);
                continue;
            }
            const warp& input = setup.warps.inputs.emplace_back(
                make_warp(data.inputs.column(j), all.inputs.column(j), options.warp_inputs));
            const double varies = input.constant() ? 0 : 1;
            const bool additive = options.additive && !input.constant();
            setup.prior.centre.columns.push_back({.log_length = std::log(2 * std::sqrt(count)),
                                                  .bend = input.bend(),
                                                  .log_additive_variance = log_or_none(additive, 0.15 / count),
                                                  .log_additive_length = std::log(1.5)});
            setup.prior.deviation.columns.push_back({.log_length = 0.8 * slack * varies,
                                                     .bend = options.warp_inputs ? varies : 0,
                                                     .log_additive_variance = additive ? 1.5 : 0,
                                                     .log_additive_length = additive ? 1.0 : 0,
                                                     .log_linear_factor = options.linear ? 1.5 * slack * varies : 0});
        }
        return setup;
    }

private:
    /// All levels are equally far apart. Their coordinates are held at 0 until tune_level_coordinates.
    void add_categorical_input(dataset_view data, std::size_t column, double slack) {
        const auto input_count = static_cast<double>(data.columns());
        const std::vector<double> zeros(data.get_level_count(column));
        warps.inputs.emplace_back(); // the identity
        prior.centre.columns.push_back({.log_length = std::log(1.2 * std::sqrt(input_count)),
                                        .log_additive_variance = std::log(0.4 / input_count),
                                        .levels = zeros});
        prior.deviation.columns.push_back({.log_length = 0.8 * slack, .log_additive_variance = 1.5, .levels = zeros});
    }
};

/// The likelihood's rounding error grows with row_count * prior variance / noise variance, and stalls the line search
/// once it nears 1. This penalty is a multiple of that error, and is negligible unless the table is nearly noise-free.
/// Adds its derivatives to `gradient`.
[[nodiscard]] inline double get_conditioning_penalty(const gp_hyperparameters& at, std::size_t row_count,
                                                     gp_hyperparameters& gradient) {
    const double factor =
        30 * std::numeric_limits<double>::epsilon() * static_cast<double>(row_count) / at.noise_variance();
    double penalty = factor * std::exp(at.log_signal_variance);
    gradient.log_signal_variance += penalty;
    for (std::size_t j = 0; j < at.columns.size(); ++j) {
        const double term = factor * std::exp(at.log_linear_variance + at.columns[j].log_linear_factor);
        gradient.log_linear_variance += term;
        gradient.columns[j].log_linear_factor += term;
        penalty += term;
    }
    gradient.log_noise_variance -= penalty * std::exp(at.log_noise_variance) / at.noise_variance();
    return penalty;
}

/// Moves `learned` to the mode of its posterior. The summary's history is minus the log posterior, less a constant.
template <Kernel K>
[[nodiscard]] fit_summary tune_hyperparameters(gp_hyperparameters& learned, const K& kernel, const gp_rows& rows,
                                               const gp_setup& setup, std::size_t iterations,
                                               const fit_context& context) {
    const std::vector<double*> slots = learned.slots();
    const std::vector<double> deviations = setup.prior.deviation.values();
    std::vector<std::size_t> free;
    std::vector<double> start;
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (deviations[i] > 0) {
            free.push_back(i);
            start.push_back(*slots[i]);
        }
    }
    const auto move_to = [&](std::span<const double> point) {
        for (std::size_t i = 0; i < free.size(); ++i) {
            *slots[free[i]] = point[i];
        }
    };
    const marginal_likelihood<K> likelihood(kernel, rows, setup.warps);
    std::size_t evaluations = 0;
    const auto objective = [&](std::span<const double> point, std::span<double> slopes) {
        context.report("gaussian process", std::min(evaluations++, iterations), iterations);
        move_to(point);
        gp_hyperparameters gradient = learned.zeros();
        const double value = likelihood(learned, gradient) + setup.prior.penalty(learned, gradient) +
                             get_conditioning_penalty(learned, rows.data.rows(), gradient);
        const std::vector<double*> all = gradient.slots();
        for (std::size_t i = 0; i < free.size(); ++i) {
            slopes[i] = *all[free[i]];
        }
        return value;
    };
    // A hundredth of a nat is far below what separates two models that predict differently.
    lbfgs_result found =
        lbfgs(objective, std::move(start),
              {.iterations = iterations, .gradient_tolerance = 1e-2, .value_tolerance = 1e-2, .max_step = 2});
    move_to(found.point);
    return {.method = "gp", .stop = found.stop, .iterations = found.history.size(), .history = found.history};
}

/// Learns the levels' coordinates, after tune_hyperparameters. All else but the categorical inputs' lengths stays
/// fixed: tuned together with the noise, a coordinate for each level would fit that noise. The coordinates' prior is
/// on the scale of the levels' separation, so an input without interactions gains none.
template <Kernel K>
void tune_level_coordinates(gp_hyperparameters& learned, const K& kernel, const gp_rows& rows, const gp_warps& warps,
                            const gaussian_process_options& options, const fit_context& context) {
    if (!options.level_similarity || !options.interactions || options.iterations == 0 ||
        std::ranges::none_of(learned.columns, &gp_column::is_categorical)) {
        return;
    }
    gp_setup setup{warps, {.centre = learned, .deviation = learned.zeros()}};
    for (std::size_t j = 0; j < learned.columns.size(); ++j) {
        gp_column& column = learned.columns[j];
        if (!column.is_categorical()) {
            continue;
        }
        const double deviation = 1.5 * std::exp(-column.log_length);
        setup.prior.deviation.columns[j].log_length = 0.25;
        std::ranges::fill(setup.prior.deviation.columns[j].levels, deviation);
        // Equal coordinates are a stationary point, so each starts from its level's shrunken mean output.
        std::vector<std::pair<double, double>> sums(column.levels.size() + 1, {0, 1});
        for (std::size_t i = 0; i < rows.data.rows(); ++i) {
            auto& [total, count] = sums[static_cast<std::size_t>(rows.data.inputs(i, j))];
            total += warps.output.apply(rows.data.outputs[i]);
            count += 1;
        }
        for (std::size_t level = 0; level < column.levels.size(); ++level) {
            column.levels[level] += deviation / 2 * std::tanh(sums[level].first / sums[level].second);
        }
    }
    std::ignore = tune_hyperparameters(learned, kernel, rows, setup, (options.iterations + 1) / 2, context);
}

} // namespace boule::inline BOULE_ARCH::detail
