#pragma once

#include <boule/calibration/any_simulator.hpp>
#include <boule/calibration/calibrated_simulator.hpp>
#include <boule/calibration/detail/posterior.hpp>
#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/options.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/stats/quantile.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct calibration_options {
    std::size_t max_pass_count = 4; ///< Gauss-Newton passes, each of which solves every run once with derivatives.
    std::size_t folds = 30;         ///< For the held-out errors, which also scale the intervals. 0 measures none.
    bool keep_all_cells = false;    ///< If false, a measurement that the other runs contradict grossly is left out.

    void fields(auto& field) {
        field("max_pass_count", max_pass_count, at_least(1).at_most(50));
        field("folds", folds, at_least(0));
        field("keep_all_cells", keep_all_cells);
    }
};

/// The matrices have a row for each run and a column for each of the simulator's outputs, in their own units.
struct calibration_result {
    struct suspect {
        std::size_t row = 0;
        std::size_t output = 0;
        double value = 0;
        double expected = 0; ///< Missing where the value of a positive output is not above 0.
    };

    std::shared_ptr<const calibrated_simulator> calibration{};
    matrix measured{};     ///< With the logged outputs, and without suspects and runs that could not be simulated.
    matrix uncalibrated{}; ///< The simulator at its nominal parameters.
    matrix fitted{};
    matrix held_out{}; ///< Missing where a run was in no fold.
    std::vector<fold> folds{};
    std::vector<suspect> suspects{};
    std::vector<std::pair<std::size_t, std::string>> failures{}; ///< The runs that could not be simulated, and why.
};

namespace detail {

/// The steps of calibrate(). It borrows its arguments.
template <class = void>
class calibrator {
public:
    calibrator(const any_simulator& simulator, dataset_view runs, matrix_view measured,
               const calibration_options& options, const fit_context& context)
        : simulator_(&simulator), inputs_(runs.inputs), options_(validated(options)), context_(&context),
          output_count_(simulator.get_outputs().size()),
          data_{std::vector<linearized_run>(runs.rows()), matrix(measured)}, theta_(simulator.get_parameters().size()) {
        require<invalid_data>(measured.rows() == runs.rows() && measured.columns() == output_count_, "measured has ",
                              measured.rows(), " rows of ", measured.columns(), " values; expected ", runs.rows(),
                              " of ", output_count_);
        require<invalid_data>(runs.rows() >= 1 && runs.rows() <= calibrated_simulator::max_run_count, "there are ",
                              runs.rows(), " runs; calibration takes from 1 to ", calibrated_simulator::max_run_count);
        add_logged_outputs();
        result_.measured = data_.measured;
        for_each_cell([&](std::size_t i, std::size_t k) {
            data_.measured(i, k) = transform_output(get_output(k), data_.measured(i, k));
            if (std::isnan(data_.measured(i, k)) && !std::isnan(result_.measured(i, k))) {
                result_.suspects.push_back({i, k, result_.measured(i, k), missing});
            }
        });
        const std::vector<double> zeros(runs.rows());
        runs.outputs = zeros;
        const std::size_t fold_count =
            options.folds == 0 ? 10 : std::max<std::size_t>(options.folds, 2); // suspects need folds too
        result_.folds = folds_if_any(k_fold{fold_count}, runs, context.seed);
    }

    [[nodiscard]] calibration_result run() && {
        fit_summary summary{
            .method = "calibrated simulator",
            .stop = stop_reason::budget,
            .notes = {"A calibrated simulator, with a Gaussian process of what it leaves unexplained."}};
        while (summary.stop == stop_reason::budget && summary.iterations < options_.max_pass_count) {
            solve_runs(true);
            if (summary.iterations++ == 0) {
                result_.uncalibrated = tabulate([&](std::size_t i, std::size_t k) { return data_.runs[i].values[k]; });
                remove_suspects(); // before they can mislead the first step
            }
            summary.history.push_back(update_theta());
            summary.stop = summary.history.back() < converged_change ? stop_reason::converged : summary.stop;
        }
        // The model solves new rows at the final theta, so the runs' residuals must be taken there too.
        for (int pass = 0; pass < 2 && summary.history.back() > negligible_change; ++pass) {
            solve_runs(false);
            summary.history.push_back(update_theta());
        }
        remove_suspects();
        result_.folds.resize(options_.folds == 0 ? 0 : result_.folds.size());
        const held_out_predictions held_out = predict_held_out();
        calibration_runs used = get_usable_runs();
        const calibration_posterior posterior(used);
        result_.held_out = tabulate([&](std::size_t i, std::size_t k) { return held_out.means(i, k); });
        result_.fitted =
            tabulate([&](std::size_t i, std::size_t k) { return posterior.predict(data_.runs[i], k).mean; });
        for_each_cell([&](std::size_t i, std::size_t k) {
            result_.measured(i, k) = data_.has_value(i, k) ? result_.measured(i, k) : missing;
        });
        for (std::size_t i = 0; i < data_.runs.size(); ++i) {
            if (data_.runs[i].has_failed()) {
                result_.failures.emplace_back(i, data_.runs[i].problem);
            }
        }
        result_.calibration = std::make_shared<const calibrated_simulator>(*simulator_, inputs_.columns(),
                                                                           std::move(used), posterior.get_scores(),
                                                                           get_scales(held_out), std::move(summary));
        return std::move(result_);
    }

private:
    /// Of the outputs by one step, in prior deviations. Below the first, the derivatives are not computed again. Below
    /// the second, neither are the outputs.
    static constexpr double converged_change = 0.55;
    static constexpr double negligible_change = 0.06;

    struct held_out_predictions {
        matrix means;
        matrix scores; ///< Each error over its predicted deviation.
    };

    [[nodiscard]] const simulator_output& get_output(std::size_t index) const {
        return simulator_->get_outputs()[index];
    }

    template <std::invocable<std::size_t, std::size_t> Visit>
    void for_each_cell(const Visit& visit) const {
        for (std::size_t cell = 0; cell < data_.runs.size() * output_count_; ++cell) {
            visit(cell / output_count_, cell % output_count_);
        }
    }

    /// The transformed values of the runs that were simulated, in the outputs' own units.
    template <std::invocable<std::size_t, std::size_t> Value>
    [[nodiscard]] matrix tabulate(const Value& get_value) const {
        matrix values(data_.runs.size(), output_count_);
        for_each_cell([&](std::size_t i, std::size_t k) {
            values(i, k) = data_.runs[i].has_failed() ? missing : restore_output(get_output(k), get_value(i, k));
        });
        return values;
    }

    /// A logged value that is the same in every run is a nominal setting, such as shares that sum to 1.
    void add_logged_outputs() {
        matrix logged;
        for (std::size_t i = 0; i < inputs_.rows(); ++i) {
            logged.append_row(simulator_->read_logged_outputs(inputs_.row(i)));
        }
        for_each_cell([&](std::size_t i, std::size_t k) {
            const scale values = scale::of(logged.column(k));
            if (std::isnan(data_.measured(i, k)) && values.spread > 1e-3 * std::abs(values.centre)) {
                data_.measured(i, k) = logged(i, k);
            }
        });
    }

    /// A run that fails keeps its earlier linearisation, if it has one. Without `needs_derivatives`, each keeps its
    /// earlier derivatives.
    void solve_runs(bool needs_derivatives) {
        context_->for_each("calibration", data_.runs.size(), [&](std::size_t i) {
            linearized_run& run = data_.runs[i];
            linearized_run next =
                linearize_run(*simulator_, inputs_.row(i), theta_, needs_derivatives || run.has_failed());
            if (!next.has_failed() && next.derivatives.values().size() < run.derivatives.values().size()) {
                next.derivatives = std::move(run.derivatives);
            }
            if (!next.has_failed() || run.has_failed()) {
                run = std::move(next);
            }
        });
        require<invalid_data>(!std::ranges::all_of(data_.runs, &linearized_run::has_failed),
                              "the simulator solves none of the runs. For the first: ", data_.runs.front().problem);
    }

    [[nodiscard]] calibration_runs get_usable_runs() const {
        return data_.select(find_indices(data_.runs.size(), [](std::size_t) { return true; }));
    }

    /// Returns the root mean square change of the outputs, over the deviation that the prior of theta gives them.
    [[nodiscard]] double update_theta() {
        constexpr double max_step = 2.5;
        const calibration_runs used = get_usable_runs();
        std::vector<double> step = calibration_posterior(used).get_theta();
        double longest = max_step;
        for (std::size_t j = 0; j < step.size(); ++j) {
            step[j] -= theta_[j];
            longest = std::max(longest, std::abs(step[j]));
        }
        add_scaled(theta_, max_step / longest, step);
        double squares = 0;
        for (const linearized_run& run : used.runs) {
            for (std::size_t k = 0; k < output_count_; ++k) {
                const std::span<const double> slopes = run.derivatives.row(k);
                const double prior_variance = sum_of_products(slopes, slopes);
                squares += prior_variance > 0 ? std::pow(sum_of_products(slopes, step), 2) / prior_variance : 0;
            }
        }
        return std::sqrt(squares / static_cast<double>(used.runs.size() * output_count_));
    }

    /// Each fold estimates theta, the discrepancies and all hyperparameters anew.
    [[nodiscard]] held_out_predictions predict_held_out() const {
        const matrix blank(data_.runs.size(), output_count_, missing);
        held_out_predictions predictions{blank, blank};
        context_->for_each("held-out runs", result_.folds.size(), [&](std::size_t index) {
            const fold& rows = result_.folds[index];
            const calibration_runs training = data_.select(rows.train);
            if (training.runs.empty()) {
                return;
            }
            const calibration_posterior posterior(training);
            for (const std::size_t i : rows.test) {
                for (std::size_t k = 0; k < output_count_ && !data_.runs[i].has_failed(); ++k) {
                    const prediction_moments moments = posterior.predict(data_.runs[i], k);
                    predictions.means(i, k) = moments.mean;
                    predictions.scores(i, k) = std::abs(data_.measured(i, k) - moments.mean) /
                                               std::sqrt(moments.variance + moments.noise_variance);
                }
            }
        });
        return predictions;
    }

    /// Removes, one at a time, each measurement that lies very far from its held-out prediction, both in predicted
    /// deviations and against the other runs' errors.
    void remove_suspects() {
        const double min_score = 6 + (80 / static_cast<double>(data_.runs.size())); // few runs show little of the tail
        constexpr std::size_t min_run_count = 4;
        while (!options_.keep_all_cells && data_.runs.size() >= min_run_count &&
               result_.suspects.size() < output_count_ * (1 + (data_.runs.size() / 10))) {
            const held_out_predictions held_out = predict_held_out();
            std::pair<double, calibration_result::suspect> worst{min_score, {}};
            for_each_cell([&](std::size_t i, std::size_t k) {
                if (held_out.scores(i, k) > worst.first) {
                    const double typical = get_sorted_quantile(sort_present(held_out.scores.column(k)), 0.5) / 0.6745;
                    if (const double score = held_out.scores(i, k) / std::max(typical, 1.0); score > worst.first) {
                        worst = {score,
                                 {i, k, result_.measured(i, k), restore_output(get_output(k), held_out.means(i, k))}};
                    }
                }
            });
            if (worst.first == min_score) {
                return;
            }
            result_.suspects.push_back(worst.second);
            data_.measured(worst.second.row, worst.second.output) = missing;
        }
    }

    [[nodiscard]] std::vector<calibrated_simulator::held_out_scale>
    get_scales(const held_out_predictions& held_out) const {
        constexpr double prior_count = calibrated_simulator::prior_error_count;
        std::vector<calibrated_simulator::held_out_scale> scales;
        for (std::size_t k = 0; k < output_count_; ++k) {
            const std::vector<double> scores = sort_present(held_out.scores.column(k));
            const auto count = static_cast<double>(scores.size());
            error_sum errors;
            for (std::size_t i = 0; i < data_.runs.size(); ++i) {
                if (!std::isnan(held_out.scores(i, k))) {
                    errors.add(result_.held_out(i, k) - result_.measured(i, k));
                }
            }
            scales.push_back(
                {(prior_count + sum_of_products(scores, scores)) / (prior_count + count), count, errors.rmse()});
        }
        return scales;
    }

    const any_simulator* simulator_;
    matrix inputs_;
    calibration_options options_;
    const fit_context* context_;
    std::size_t output_count_;
    calibration_runs data_;
    std::vector<double> theta_;
    calibration_result result_;
};

} // namespace detail

/// Fits a simulator's uncertain parameters to measured runs, and a Gaussian process to what is left of each output.
/// \param runs gives the inputs, and any groups to hold out whole. Its outputs and weights are not used.
/// \param measured has a column for each of the simulator's outputs; any value may be missing.
/// Throws invalid_data if the simulator solves none of the runs.
template <class = void>
[[nodiscard]] calibration_result calibrate(const any_simulator& simulator, dataset_view runs, matrix_view measured,
                                           const calibration_options& options = {}, const fit_context& context = {}) {
    return detail::calibrator<>(simulator, runs, measured, options, context).run();
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template calibration_result calibrate<>(const any_simulator&, dataset_view, matrix_view,
                                               const calibration_options&, const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH
