#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/models/gaussian_process/training.hpp>
#include <boule/numerics/cholesky.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The standard normal distribution function.
[[nodiscard]] inline double get_normal_probability(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// Yes/no rows with a probit likelihood, each replaced by a Gaussian observation of the latent function, its site
/// (Rasmussen and Williams, 2006, section 3.6). The sites are the rows of a regression with noise variance 1: their
/// means are its outputs and their precisions its weights. A row's own weight multiplies its site's precision.
class probit_sites {
public:
    /// The sites start from the latent function 0.
    explicit probit_sites(const dataset& data) : rows_{data}, labels_(data.outputs), weights_(data.weights) {
        for (std::size_t i = 0; i < labels_.size(); ++i) {
            update_site(i, {0, 1}, 1);
        }
    }

    [[nodiscard]] const gp_rows& get_rows() const { return rows_; }

    /// Moves a site by `step`, from 0 to 1, towards the one that matches the moments of likelihood times `cavity`.
    void update_site(std::size_t row, moments cavity, double step) {
        constexpr double min_precision = 1e-6;
        const double sign = labels_[row] == 1 ? 1 : -1;
        const double deviation = std::sqrt(1 + cavity.variance);
        const double z = std::clamp(sign * cavity.mean / deviation, -30.0, 30.0);
        const double hazard =
            std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2 / get_normal_probability(z);
        const double curvature = hazard * (z + hazard) / (1 + cavity.variance);
        const double mean = cavity.mean + (sign * deviation / (z + hazard));
        const double added =
            step * std::max(weights_[row] * curvature / (1 - (curvature * cavity.variance)), min_precision);
        double& precision = rows_.data.weights[row];
        precision = ((1 - step) * precision) + added;
        rows_.data.outputs[row] = std::lerp(rows_.data.outputs[row], mean, added / precision);
    }

    /// Damped parallel expectation propagation. A row's cavity is the regression's leave-one-out prediction.
    template <Kernel K>
    void propagate(const K& kernel, const gp_warps& warps, const gp_hyperparameters& learned,
                   std::size_t max_sweep_count) {
        const padded_matrix gram = gp_covariance<K>(kernel, learned, warps.apply(rows_.data.inputs)).gram();
        std::vector<double> probabilities(labels_.size(), infinity);
        double max_change = infinity;
        for (std::size_t sweep = 0; sweep < max_sweep_count && max_change > 2e-3; ++sweep) {
            const cholesky factor = cholesky::with_jitter(rows_.total_covariance(gram, learned));
            const padded_matrix inverse = factor.inverse();
            std::vector<double> coefficients = rows_.data.outputs;
            factor.solve(coefficients);
            max_change = 0;
            for (std::size_t i = 0; i < labels_.size(); ++i) {
                const double site_variance = learned.noise_variance() / rows_.data.weights[i];
                const moments cavity{rows_.data.outputs[i] - (coefficients[i] / inverse(i, i)),
                                     std::max((1 / inverse(i, i)) - site_variance, 0.0)};
                const double probability = get_normal_probability(cavity.mean / std::sqrt(1 + cavity.variance));
                max_change = std::max(max_change, std::abs(probability - std::exchange(probabilities[i], probability)));
                update_site(i, cavity, 0.7);
            }
        }
    }

private:
    gp_rows rows_;
    std::vector<double> labels_;
    std::vector<double> weights_;
};

/// The regression's priors, moved to the scale of the probit, whose noise variance is 1. The inputs differ less
/// under them, as a yes/no row says less about which input matters.
template <class = void>
[[nodiscard]] gp_setup make_probit_setup(dataset_view data, gaussian_process_options options) {
    options.warp_output = false;
    gp_setup setup = gp_setup::of(data, options);
    setup.warps.output = {};
    gp_hyperparameters& centre = setup.prior.centre;
    centre.log_noise_variance = setup.prior.deviation.log_noise_variance = 0;
    const double log_scale = std::log(3.0);
    centre.log_signal_variance += log_scale;
    centre.log_linear_variance += log_scale;
    centre.log_group_variance += log_scale;
    for (gp_column& column : centre.columns) {
        column.log_additive_variance += log_scale;
        column.log_length -= 0.5;
    }
    for (gp_column& deviation : setup.prior.deviation.columns) {
        deviation.log_length *= 0.7;
        deviation.log_linear_factor *= 0.4;
    }
    return setup;
}

/// Alternates expectation propagation with tuning on the fixed sites. Their regression has the gradient of the
/// approximate marginal likelihood (Seeger, 2005), so a fixed point is a mode of the hyperparameters' posterior.
template <Kernel K>
[[nodiscard]] fit_summary tune_probit(gp_hyperparameters& learned, const K& kernel, probit_sites& sites,
                                      const gp_setup& setup, std::size_t iterations, const fit_context& context) {
    constexpr std::size_t round_iterations = 10;
    fit_summary summary{.method = "gp classifier", .stop = stop_reason::budget};
    while (summary.iterations < iterations && summary.stop == stop_reason::budget) {
        sites.propagate(kernel, setup.warps.bent(learned), learned, 4);
        const fit_summary round =
            tune_hyperparameters(learned, kernel, sites.get_rows(), setup,
                                 std::min(round_iterations, iterations - summary.iterations), context);
        summary.iterations += round.iterations;
        if (round.stop == stop_reason::diverged) {
            summary.stop = round.stop;
        } else if (round.history.empty() || round.history.front() - round.history.back() < 0.02) {
            summary.stop = stop_reason::converged;
        }
    }
    return summary;
}

/// The latent posterior of more rows than `basis`, from that of the basis alone. The mean takes Newton steps on all
/// the rows. The variance is the basis's, with each of its rows standing for its share of the table.
template <Kernel K>
[[nodiscard]] gp_solution<K> extend_probit(gp_solution<K> solution, const dataset& data, const fit_context& context) {
    probit_sites sites(data);
    for (int step = 0; step < 3; ++step) {
        const gp_function<K>& function = solution.function;
        visit_rows(function, data.inputs, [&](std::size_t i, auto row, auto scratch) {
            sites.update_site(i, {function(row, scratch), 0}, 1);
        });
        solution.function =
            condition_through_basis(sites.get_rows(), function.covariance().points(), function.covariance().kernel(),
                                    function.warps(), function.learned(), context);
    }
    for (double& precision : solution.basis.weights) {
        precision *= static_cast<double>(data.rows()) / static_cast<double>(solution.basis.rows());
    }
    solution.exact = false;
    return solution;
}

/// Learns the hyperparameters and the latent posterior of outputs that are 0 or 1.
template <Kernel K>
[[nodiscard]] gp_solution<K> train_probit(const K& kernel, const gaussian_process_options& options, dataset_view data,
                                          const fit_context& context) {
    const dataset rows = prepare_gp_rows(data, options.max_rows.value_or(data.rows()), context.seed);
    for (std::size_t i = 0; i < data.rows(); ++i) {
        require<invalid_data>(data.outputs[i] == 0 || data.outputs[i] == 1, "row ", i + 1, ": the output is ",
                              data.outputs[i], "; it must be 0 or 1");
    }
    const dataset tuning_rows = sample_rows(rows, options.tuning_rows, context.seed);
    probit_sites sites(tuning_rows);
    const gp_setup setup = make_probit_setup(tuning_rows, options);
    gp_hyperparameters learned = setup.prior.centre;
    fit_summary summary = tune_probit(learned, kernel, sites, setup, options.iterations, context);
    tune_level_coordinates(learned, kernel, sites.get_rows(), setup.warps, options, context);
    describe_gp_fit(summary, rows, learned, options);

    const gp_warps warps = setup.warps.bent(learned);
    if (rows.rows() > std::min(options.tuning_rows, options.basis_rows)) {
        sites = probit_sites(sample_rows(rows, options.basis_rows, context.seed));
    }
    sites.propagate(kernel, warps, learned, 20);
    gp_solution<K> solution{condition_on(sites.get_rows(), kernel, warps, learned), sites.get_rows().data, true,
                            std::move(summary)};
    return rows.rows() > options.basis_rows ? extend_probit(std::move(solution), rows, context) : solution;
}

} // namespace boule::inline BOULE_ARCH::detail
