#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/compose/conformal.hpp>
#include <boule/compose/error_shape.hpp>
#include <boule/stats/leverage.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/validation/validation_plan.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <memory>
#include <numeric>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What is known of a model's error on new rows.
struct error_calibration {
    conformal_calibration errors{}; ///< Scaled by `shape`.
    std::shared_ptr<const error_shape> shape{};
    double rmse_low = missing; ///< With rmse_high, a 90 % interval for the model's true RMSE.
    double rmse_high = missing;
};

namespace detail {

/// The relative allowance for holding out few groups or rows: 4 / their count. Large groups whose errors all have
/// about the same mean and size need less, as a new group is then like the others.
template <class = void>
[[nodiscard]] double get_group_allowance(dataset_view data, std::span<const double> out_of_fold) {
    std::vector<double> means;
    std::vector<double> sizes;
    for (const std::vector<std::size_t>& unit : holdout_units(data)) {
        error_sum sum;
        double total = 0;
        for (const std::size_t i : unit) {
            if (!std::isnan(out_of_fold[i])) {
                sum.add(out_of_fold[i] - data.outputs[i], data.weight(i));
                total += data.weight(i) * (out_of_fold[i] - data.outputs[i]);
            }
        }
        if (sum.weight > 0) {
            means.push_back(total / sum.weight);
            sizes.push_back(sum.rmse());
        }
    }
    const auto count = static_cast<double>(sizes.size());
    const double squared_size = sum_of_products(sizes, sizes);
    const double size_scatter = squared_size - (std::pow(std::reduce(sizes.begin(), sizes.end()), 2) / count);
    const double group_share = (sum_of_products(means, means) + size_scatter) / squared_size; // 1 or more for rows
    return 4 / count * (sizes.size() < 4 ? 1 : std::fmin(2.5 * std::sqrt(group_share), 1.0));
}

/// Learns an error_shape from a plan's held-out errors. Each of its few parameters has a prior, which is all that 15
/// rows have. It borrows its arguments.
template <class = void>
class shape_learner {
public:
    shape_learner(const validation_plan& plan, const any_model& model, std::span<const double> out_of_fold,
                  std::span<const std::size_t> ignored_inputs)
        : plan_(&plan), model_(&model), ignored_inputs_(ignored_inputs), outputs_(plan.get_adjusted_outputs()),
          predictions_(out_of_fold.begin(), out_of_fold.end()), leverages_(out_of_fold.size()),
          scored_(find_scored_rows(plan.rows)), group_allowance_(get_group_allowance(plan.rows, out_of_fold)) {
        for (std::size_t i = 0; i < outputs_.size(); ++i) {
            predictions_[i] += outputs_[i] - plan.rows.outputs[i];
        }
        tested_ = scored_;
        std::erase_if(tested_, [this](std::size_t i) { return std::isnan(predictions_[i]); });
        complete_ = tested_;
        std::erase_if(complete_, [&](std::size_t i) { return has_blank(plan.rows.inputs.row(i)); });
        complete_ = sample_indices(complete_.size() >= 8 ? complete_ : tested_, 2000, 1);
        unit_count_ = count_units();
    }

    [[nodiscard]] error_calibration learn() && {
        shape_.limits = plan_->limits;
        shape_.drift_variance = plan_->findings.drift ? plan_->findings.drift->get_variance(missing) : 0;
        learn_ranges();
        learn_stabilizer();
        learn_blank_variances();
        learn_leverage();
        learn_scale();
        // The shape was fitted to these errors, which makes them a little smaller than new ones; and the quantile of
        // few groups is capped.
        const double margin = 1.015 + group_allowance_ - (2.5 / static_cast<double>(tested_.size()));
        std::vector<double> scaled(outputs_.size(), missing);
        for (const std::size_t i : tested_) {
            scaled[i] =
                margin * get_error(i) / shape_.get_scale(plan_->rows.inputs.row(i), predictions_[i], leverages_[i]);
        }
        dataset_view zeros = plan_->rows;
        const std::vector<double> zero_outputs(outputs_.size());
        zeros.outputs = zero_outputs;
        return {conformal_calibration::of(zeros, scaled), std::make_shared<const error_shape>(std::move(shape_))};
    }

private:
    [[nodiscard]] double get_error(std::size_t i) const {
        return shape_.get_stabilized_error(outputs_[i], predictions_[i]);
    }

    /// Of the tested rows: their groups, or without groups the rows themselves.
    [[nodiscard]] double count_units() const {
        std::set<int> groups;
        for (std::size_t k = 0; k < tested_.size() && !plan_->rows.groups.empty(); ++k) {
            groups.insert(plan_->rows.groups[tested_[k]]);
        }
        return static_cast<double>(groups.empty() ? tested_.size() : groups.size());
    }

    /// Sets `parameter` to the value that minimises loss() plus a normal prior, among 25 within 3 deviations.
    template <std::invocable Loss>
    static void search(double& parameter, double center, double deviation, const Loss& loss) {
        std::pair best(infinity, center);
        for (int step = -12; step <= 12; ++step) {
            parameter = center + (deviation * step / 4);
            const std::pair next(loss() + (step * step / 32.0), parameter);
            best = next.first < best.first ? next : best;
        }
        parameter = best.second;
    }

    /// Minus the log likelihood of the complete rows' errors under a Laplace distribution of the best width, less a
    /// constant. Unlike a normal one, it is not ruled by the largest error. A group counts as one row.
    [[nodiscard]] double get_loss() const {
        double total = std::numeric_limits<double>::min();
        double log_scales = 0;
        for (const std::size_t i : complete_) {
            const double row_scale = shape_.get_complete_scale(predictions_[i], leverages_[i]);
            const double center = std::clamp(predictions_[i], shape_.output_low, shape_.output_high);
            total += std::abs(get_error(i)) / row_scale;
            log_scales += std::log(row_scale / shape_.stabilizer.get_slope(outputs_[i] - predictions_[i] + center));
        }
        const double evidence =
            complete_.empty() ? 0 : std::min(unit_count_ / static_cast<double>(complete_.size()), 1.0);
        return evidence * ((static_cast<double>(complete_.size()) * std::log(total)) + log_scales);
    }

    /// A new row lies beyond the range of n others with probability 2 / (n + 1) in each input, but seldom by more than
    /// this margin, and so near the rows intervals still hold.
    void learn_ranges() {
        const dataset_view data = plan_->rows;
        const double share = 0.1 + (3 / static_cast<double>(data.rows()));
        std::vector<double> lows(data.columns(), -infinity);
        std::vector<double> highs(data.columns(), infinity);
        shape_.seen_levels.resize(data.columns());
        for (std::size_t j = 0; j < data.columns(); ++j) {
            std::vector<double> sorted = sort_present(data.inputs.column(j));
            if (data.get_level_count(j) > 0) {
                sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
                shape_.seen_levels[j] = std::move(sorted);
            } else if (!sorted.empty() && !std::ranges::contains(ignored_inputs_, j)) {
                const double middle = get_sorted_quantile(sorted, 0.5);
                const double range = sorted.back() - sorted.front();
                lows[j] = sorted.front() - (share * std::max(range, 2 * (middle - sorted.front())));
                highs[j] = sorted.back() + (share * std::max(range, 2 * (sorted.back() - middle)));
            }
        }
        shape_.trusted_ranges = {std::move(lows), std::move(highs)};
    }

    void learn_stabilizer() {
        std::vector<double> values;
        for (const std::size_t i : sample_indices(scored_, 2000, 1)) {
            values.push_back(outputs_[i]);
        }
        shape_.output_low = std::ranges::min(values);
        shape_.output_high = std::ranges::max(values);
        if (scale::of(values).constant()) {
            return; // the stabilizer stays the identity
        }
        double bend = 0;
        if (!is_yes_no(values)) {
            search(bend, 0.6 * warp::symmetrising(values).bend(), 1, [&] {
                shape_.stabilizer = warp::of(values, bend);
                return get_loss();
            });
        }
        shape_.stabilizer = warp::of(values, bend);
    }

    /// The mean squared change of the stabilized prediction when the inputs from `first` to `end` - 1 are blank.
    [[nodiscard]] double get_blank_variance(const matrix& rows, std::span<const double> complete, std::size_t first,
                                            std::size_t end) const {
        matrix blanked = rows;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            std::ranges::fill(blanked.row(i).subspan(first, end - first), missing);
        }
        const std::vector<double> predictions = model_->predict(blanked);
        double total = 0;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            total += std::pow(shape_.get_stabilized_error(complete[i], plan_->limits.clamp(predictions[i])), 2);
        }
        return total / static_cast<double>(rows.rows());
    }

    void learn_blank_variances() {
        const std::size_t count = plan_->rows.columns();
        std::vector<std::size_t> indices = scored_;
        std::erase_if(indices, [this](std::size_t i) { return has_blank(plan_->rows.inputs.row(i)); });
        const std::size_t row_count = std::clamp<std::size_t>(3000 / count, 4, 150);
        const matrix rows =
            select_rows(plan_->rows, sample_indices(indices.size() >= 8 ? indices : scored_, row_count, 1)).inputs;
        const std::vector<double> complete = model_->predict(rows);
        for (std::size_t j = 0; j < count; ++j) {
            shape_.blank_variances.push_back(get_blank_variance(rows, complete, j, j + 1));
        }
        shape_.all_blank_variance = get_blank_variance(rows, complete, 0, count);
    }

    void learn_leverage() {
        double squared_error = 1e-3; // in units of the output's variance: it bounds the ratio of signal to noise
        for (const std::size_t i : complete_) {
            squared_error += std::pow(get_error(i), 2) / static_cast<double>(complete_.size());
        }
        // An input that the model ignores may still matter a little.
        const double least_effect = 0.1 / static_cast<double>(shape_.inputs());
        std::vector<double> effects;
        for (const double variance : shape_.blank_variances) {
            const bool is_ignored = std::ranges::contains(ignored_inputs_, effects.size());
            effects.push_back(is_ignored ? 0 : (variance / squared_error) + least_effect);
        }
        const std::vector<std::size_t> sample = sample_indices(scored_, 400, 1);
        shape_.leverage = leverage_model(plan_->rows, effects).condition_on(plan_->rows.inputs, sample);
        std::vector<double> tested_leverages;
        for (const fold& rows : plan_->folds) {
            std::vector<std::size_t> training = sample;
            std::erase_if(training,
                          [&](auto i) { return !std::binary_search(rows.train.begin(), rows.train.end(), i); });
            const leverage_model held_out = shape_.leverage.condition_on(plan_->rows.inputs, training);
            for (const std::size_t i : rows.test) {
                leverages_[i] = held_out.get_leverage(plan_->rows.inputs.row(i));
                tested_leverages.push_back(leverages_[i]);
            }
        }
        if (!tested_leverages.empty()) {
            shape_.max_leverage = 2 + (4 * get_sorted_quantile(sort_present(tested_leverages), 0.98));
        }
    }

    void learn_scale() {
        double log_weight = 0;
        const auto get_weighted_loss = [&] {
            shape_.leverage_weight = std::exp(log_weight);
            return get_loss();
        };
        for (int sweep = 0; sweep < 2 && !complete_.empty(); ++sweep) {
            search(shape_.level_slope, 0, 0.2, get_weighted_loss);
            search(shape_.level_curvature, 0.03, 0.08, get_weighted_loss); // extreme predictions tend to err more
            search(log_weight, 0, 0.8, get_weighted_loss);
        }
        shape_.leverage_weight = std::exp(log_weight);
        std::vector<double> widths;
        std::vector<double> sizes;
        for (const std::size_t i : complete_) {
            const double row_scale = shape_.get_complete_scale(predictions_[i], leverages_[i]);
            const double center = std::clamp(predictions_[i], shape_.output_low, shape_.output_high);
            widths.push_back(row_scale / shape_.stabilizer.get_slope(center));
            sizes.push_back(std::abs(get_error(i)) / row_scale);
        }
        const double typical_width = widths.empty() ? 1 : get_sorted_quantile(sort_present(widths), 0.5);
        shape_.base_scale = 1 / typical_width;
        const double level = std::min(0.9 * (1 + (1 / static_cast<double>(sizes.size()))), 1.0);
        const double size = sizes.empty() ? 1 : get_sorted_quantile(sort_present(sizes), level);
        shape_.deviation = std::max(size, 1e-12) * typical_width / 1.645;
    }

    const validation_plan* plan_;
    const any_model* model_;
    std::span<const std::size_t> ignored_inputs_;
    std::vector<double> outputs_;     ///< Without their drift.
    std::vector<double> predictions_; ///< Of those, out of fold.
    std::vector<double> leverages_;   ///< Out of fold.
    std::vector<std::size_t> scored_;
    std::vector<std::size_t> tested_;
    std::vector<std::size_t> complete_; ///< A sample of the tested rows that have no blank.
    double unit_count_ = 0;
    double group_allowance_;
    error_shape shape_;
};

/// The standard error of the logarithm of a held-out RMSE, from the scatter of the groups' squared errors. Folds share
/// their training rows, so it is raised by a third; and among few groups, one more changes the model itself.
template <class = void>
[[nodiscard]] double get_log_rmse_error(dataset_view data, std::span<const double> out_of_fold,
                                        double effective_row_share) {
    std::vector<error_sum> units;
    error_sum total;
    for (const std::vector<std::size_t>& unit : holdout_units(data)) {
        error_sum sum;
        for (const std::size_t i : unit) {
            if (!std::isnan(out_of_fold[i])) {
                sum.add(out_of_fold[i] - data.outputs[i], data.weight(i));
            }
        }
        if (sum.weight > 0) {
            total += units.emplace_back(sum);
        }
    }
    double variance = 0; // of the mean squared error, over its square
    for (const error_sum& unit : units) {
        variance += total.squared > 0 ? std::pow((unit.squared / total.squared) - (unit.weight / total.weight), 2) : 0;
    }
    // Few errors seldom show their tail, so the variance is at least that of as many normal ones as count.
    const double allowance = get_group_allowance(data, out_of_fold);
    return std::hypot(2 * std::sqrt(std::max(variance, 2 / std::max(effective_row_share * 4 / allowance, 2.0))) / 3,
                      allowance);
}

} // namespace detail

/// Learns row-by-row intervals, and the uncertainty of the RMSE, from predictions of the plan's rows that were made out
/// of fold. `model` takes the plan's inputs, and blanks among them. `ignored_inputs` never make a row extreme.
template <class = void>
[[nodiscard]] error_calibration calibrate_errors(const validation_plan& plan, const any_model& model,
                                                 std::span<const double> out_of_fold,
                                                 std::span<const std::size_t> ignored_inputs = {}) {
    error_calibration result = detail::shape_learner<>(plan, model, out_of_fold, ignored_inputs).learn();
    const double rmse = plan.estimate_rmse(out_of_fold);
    const double factor =
        std::exp(1.645 * detail::get_log_rmse_error(plan.rows, out_of_fold, plan.effective_row_share));
    result.rmse_low = rmse / factor;
    result.rmse_high = rmse * factor;
    return result;
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template error_calibration calibrate_errors<>(const validation_plan&, const any_model&, std::span<const double>,
                                                     std::span<const std::size_t>);
#endif

} // namespace boule::inline BOULE_ARCH
