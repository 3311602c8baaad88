#pragma once

#include <boule/calibration/any_simulator.hpp>
#include <boule/calibration/detail/posterior.hpp>
#include <boule/core/model_refinements.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What the runs say about one parameter.
struct parameter_estimate {
    uncertain_parameter prior{};
    double offset = 0;
    double deviation = 0;       ///< Of the offset.
    bool is_determined = false; ///< The runs have narrowed its deviation by at least a fifth.

    /// The parameter at `deviations` from its estimate. Where it has no nominal value, the factor or the offset.
    [[nodiscard]] double get_value(double deviations = 0) const {
        const double shift = offset + (deviations * deviation);
        const double nominal = !std::isnan(prior.nominal) ? prior.nominal : prior.is_relative ? 1 : 0;
        return prior.is_relative ? nominal * std::exp(shift) : nominal + shift;
    }
};

/// The distribution of a new run's transformed output: Student's t.
struct calibrated_prediction {
    prediction_moments moments{};
    double degrees_of_freedom = 1;
};

/// A simulator with its calibrated parameters and the Gaussian processes of what it leaves unexplained. Immutable,
/// except for a cache of solved rows, which the models of its outputs share. Thread-safe.
class calibrated_simulator {
public:
    /// What the held-out errors of one output show.
    struct held_out_scale {
        double variance_factor = 1; ///< On the posterior's variances.
        double error_count = 0;
        double rmse = missing; ///< In the output's unit.
    };

    /// The weight of the model's own variance against the held-out errors, as a number of errors.
    static constexpr double prior_error_count = 4;

    calibrated_simulator(any_simulator simulator, std::size_t input_count, detail::calibration_runs data,
                         std::vector<double> scores, std::vector<held_out_scale> scales, fit_summary summary)
        : simulator_(std::move(simulator)), input_count_(input_count), data_(std::move(data)),
          posterior_(data_, std::move(scores)), scales_(std::move(scales)), summary_(std::move(summary)) {}

    [[nodiscard]] const any_simulator& get_simulator() const { return simulator_; }
    [[nodiscard]] std::size_t get_input_count() const { return input_count_; }
    [[nodiscard]] const fit_summary& get_summary() const { return summary_; }

    [[nodiscard]] double get_held_out_rmse(std::size_t output) const { return scales_.at(output).rmse; }

    /// Whether both were fitted to the same runs, and so predict the same.
    [[nodiscard]] bool is_copy_of(const calibrated_simulator& other) const {
        return this == &other ||
               (posterior_.get_scores() == other.posterior_.get_scores() &&
                std::ranges::equal(data_.runs, other.data_.runs, {}, &detail::linearized_run::scales,
                                   &detail::linearized_run::scales) &&
                posterior_.get_theta() == other.posterior_.get_theta() && !posterior_.get_theta().empty());
    }

    [[nodiscard]] std::vector<parameter_estimate> get_parameter_estimates() const {
        std::vector<parameter_estimate> estimates;
        for (const double relative : posterior_.get_relative_deviations()) {
            const uncertain_parameter& prior = simulator_.get_parameters()[estimates.size()];
            estimates.push_back({prior, posterior_.get_theta()[estimates.size()] * prior.deviation,
                                 relative * posterior_.get_reported_prior_scale() * prior.deviation, relative < 0.8});
        }
        return estimates;
    }

    /// Why the simulator fails at `row`, or finds a state that cannot be held; empty if it does neither.
    [[nodiscard]] std::string find_problem(std::span<const double> row) const { return solve_row(row, false)->problem; }

    /// The inputs that lie beyond those of the runs by more than half their range. Within that, the physics
    /// extrapolates.
    [[nodiscard]] std::vector<std::size_t> find_outside_inputs(std::span<const double> row) const {
        const std::shared_ptr<const detail::linearized_run> run = solve_row(row, false);
        const bool is_comparable =
            run->features.size() == row.size() && data_.runs.front().features.size() == row.size();
        return find_indices(is_comparable && !run->has_failed() ? row.size() : 0, [&](std::size_t j) {
            double low = missing;
            double high = missing;
            for (const detail::linearized_run& known : data_.runs) {
                low = std::fmin(low, known.features[j]);
                high = std::fmax(high, known.features[j]);
            }
            return std::abs(run->features[j] - std::midpoint(low, high)) > high - low + (1e-9 * std::abs(high));
        });
    }

    /// Where the simulator fails, it is the distribution of the measured runs. Without `needs_variance`, only the mean
    /// holds, and the row costs about half as much.
    [[nodiscard]] calibrated_prediction predict(std::span<const double> row, std::size_t output,
                                                bool needs_variance) const {
        const std::shared_ptr<const detail::linearized_run> run = solve_row(row, needs_variance);
        if (run->has_failed() || std::isnan(run->values[output])) {
            const scale measured = scale::of(data_.measured.column(output));
            const auto count = static_cast<double>(data_.runs.size());
            return {{measured.centre, 0, measured.spread * measured.spread * (count + 1) / std::max(count - 1, 1.0)},
                    std::max(count - 1, 1.0)};
        }
        const prediction_moments moments = posterior_.predict(*run, output);
        const auto [factor, error_count, rmse] = scales_[output];
        return {{moments.mean, factor * moments.variance, factor * moments.noise_variance},
                prior_error_count + error_count};
    }

    /// The factor on the logged inputs of `row` with which they log what is predicted, such as the total power.
    [[nodiscard]] double get_logged_input_factor(std::span<const double> row) const {
        const std::vector<double> logged = simulator_.read_logged_outputs(row);
        const auto output = static_cast<std::size_t>(
            std::ranges::find_if(logged, [](double value) { return value > 0; }) - logged.begin());
        return output == logged.size() ? 1
                                       : detail::restore_output(simulator_.get_outputs()[output],
                                                                predict(row, output, false).moments.mean) /
                                             logged[output];
    }

    [[nodiscard]] state save() const {
        std::vector<state> runs;
        for (const detail::linearized_run& run : data_.runs) {
            runs.push_back(run.save());
        }
        matrix scales;
        for (const held_out_scale& next : scales_) {
            scales.append_row(std::vector{next.variance_factor, next.error_count, next.rmse});
        }
        state out = state().set("simulator", simulator_.save()).set("inputs", input_count_).set("runs", runs);
        out.set("measured", save_matrix(data_.measured)).set("scores", posterior_.get_scores());
        return out.set("scales", scales.values()).set("summary", summary_.save());
    }

    /// `simulator` has been loaded from in["simulator"].
    [[nodiscard]] static std::shared_ptr<const calibrated_simulator> load(const state_reader& in,
                                                                          any_simulator simulator) {
        const std::size_t output_count = simulator.get_outputs().size();
        detail::calibration_runs data{.measured = load_matrix(in["measured"])};
        for (const state_reader& run : in["runs"].items()) {
            data.runs.push_back(detail::linearized_run::load(run, output_count, simulator.get_parameters().size()));
            in.check(data.runs.back().features.size() == data.runs.front().features.size(),
                     "the runs' features differ in number");
        }
        in.check(!data.runs.empty() && data.runs.size() <= max_run_count && data.measured.rows() == data.runs.size() &&
                     data.measured.columns() == output_count,
                 "the measurements do not fit the runs and outputs");
        const std::vector<double> numbers = in["scales"].numbers(3 * output_count);
        std::vector<held_out_scale> scales;
        for (std::size_t k = 0; k < output_count; ++k) {
            scales.push_back({numbers[3 * k], numbers[(3 * k) + 1], numbers[(3 * k) + 2]});
            in.check(scales.back().variance_factor > 0 && scales.back().error_count >= 0,
                     "the scales must be positive");
        }
        return std::make_shared<const calibrated_simulator>(
            std::move(simulator), in["inputs"].count(), std::move(data),
            in["scores"].numbers(detail::calibration_posterior::get_score_count(output_count)), std::move(scales),
            fit_summary::load(in["summary"]));
    }

    /// The cost grows with the cube of the number of runs, and with so many an ordinary model does as well.
    static constexpr std::size_t max_run_count = 500;
    static constexpr std::size_t max_cached_count = 20'000; ///< Of solved rows.

private:
    [[nodiscard]] std::shared_ptr<const detail::linearized_run> solve_row(std::span<const double> row,
                                                                          bool needs_derivatives) const {
        std::string key(row.size_bytes(), '\0'); // bytes, as a missing value equals nothing
        std::ranges::copy(std::as_bytes(row), std::as_writable_bytes(std::span(key)).begin());
        {
            const std::scoped_lock lock(mutex_);
            if (const auto entry = cache_.find(key);
                entry != cache_.end() && (!needs_derivatives || entry->second.first)) {
                return entry->second.second;
            }
        }
        auto run = std::make_shared<const detail::linearized_run>(
            detail::linearize_run(simulator_, row, posterior_.get_theta(), needs_derivatives));
        const std::scoped_lock lock(mutex_);
        if (cache_.size() > max_cached_count) {
            cache_.clear();
        }
        cache_[key] = {needs_derivatives, run};
        return run;
    }

    any_simulator simulator_;
    std::size_t input_count_;
    detail::calibration_runs data_;
    detail::calibration_posterior posterior_;
    std::vector<held_out_scale> scales_;
    fit_summary summary_;
    mutable std::mutex mutex_;
    mutable std::map<std::string, std::pair<bool, std::shared_ptr<const detail::linearized_run>>> cache_;
};

} // namespace boule::inline BOULE_ARCH
