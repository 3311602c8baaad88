#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/metric.hpp>
#include <boule/stats/folds.hpp>

#include <algorithm>
#include <any>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Cross-validates one trial after another on the same folds, and prunes a trial as soon as the folds so far show it
/// to be worse than the best. Comparing the two on the same rows or groups removes most of the noise.
class trial_evaluator {
public:
    /// Returns the predictions of a fold's test rows.
    using trial_function = std::function<std::vector<double>(const fold&, const fit_context&)>;

    trial_evaluator(dataset_view data, std::vector<fold> folds, any_metric metric, bool is_pruning)
        : data_(data), folds_(std::move(folds)), caches_(folds_.size()), metric_(std::move(metric)),
          is_pruning_(is_pruning) {
        for (const fold& rows : folds_) {
            units_.push_back(holdout_units(select_rows(data, rows.test)));
            for (const std::size_t row : rows.test) {
                total_weight_ += data.weight(row);
            }
        }
    }

    /// The trial's mean loss; for one that was pruned, an estimate above the best; NaN if it failed.
    template <class = void>
    double evaluate(const trial_function& predict_test_rows, const fit_context& context) {
        std::vector<double> losses;
        for (std::size_t first = 0; first < folds_.size();) {
            // The stages do not depend on the number of threads, so neither does the result.
            const std::size_t count =
                std::min(is_pruning_ && !best_losses_.empty() ? 2 : folds_.size(), folds_.size() - first);
            std::vector<std::vector<double>> stage(count);
            try {
                context.for_each(
                    count, [&](std::size_t k) { stage[k] = get_unit_losses(predict_test_rows, first + k, context); });
            } catch (const cancelled&) {
                throw;
            } catch (const error&) {
                return missing;
            }
            for (const std::vector<double>& fold_losses : stage) {
                losses.insert(losses.end(), fold_losses.begin(), fold_losses.end());
            }
            first += count;
            const double loss = sum_first(losses, losses.size());
            if (!std::isfinite(loss)) {
                return missing;
            }
            if (first < folds_.size() && should_prune(losses)) {
                const double best_so_far = sum_first(best_losses_, losses.size());
                return best_so_far > 0 ? get_best_loss() * loss / best_so_far
                                       : get_best_loss() + (loss / total_weight_);
            }
        }
        const double mean_loss = sum_first(losses, losses.size()) / total_weight_;
        // The margin keeps rounding, which differs between units of measurement, from deciding a tie.
        if (mean_loss < get_best_loss() * (1 - 1e-9)) {
            best_losses_ = std::move(losses);
        }
        return mean_loss;
    }

    /// The least mean loss so far. Infinite until a trial has finished.
    [[nodiscard]] double get_best_loss() const {
        return best_losses_.empty() ? infinity : sum_first(best_losses_, best_losses_.size()) / total_weight_;
    }

    /// The mean loss of predicting `value` for every tested row.
    [[nodiscard]] double get_constant_loss(double value) const {
        double loss = 0;
        for (const fold& rows : folds_) {
            for (const std::size_t row : rows.test) {
                loss += data_.weight(row) * metric_.get_loss(data_.outputs[row], value);
            }
        }
        return loss / total_weight_;
    }

private:
    [[nodiscard]] static double sum_first(const std::vector<double>& losses, std::size_t count) {
        return std::accumulate(losses.begin(), losses.begin() + static_cast<std::ptrdiff_t>(count), 0.0);
    }

    /// The weighted loss of each row or group that fold k tests.
    std::vector<double> get_unit_losses(const trial_function& predict_test_rows, std::size_t k,
                                        const fit_context& context) {
        fit_context nested = context.child(k);
        nested.cache = &caches_[k];
        const std::vector<double> predictions = predict_test_rows(folds_[k], nested);
        std::vector<double> losses;
        for (const std::vector<std::size_t>& unit : units_[k]) {
            double& loss = losses.emplace_back();
            for (const std::size_t i : unit) {
                const std::size_t row = folds_[k].test[i];
                loss += data_.weight(row) * metric_.get_loss(data_.outputs[row], predictions[i]);
            }
        }
        return losses;
    }

    /// True if the trial can no longer win, or trails the best by more than one standard error.
    [[nodiscard]] bool should_prune(const std::vector<double>& losses) const {
        const auto count = static_cast<double>(losses.size());
        const double loss = sum_first(losses, losses.size());
        const double mean_difference = (loss - sum_first(best_losses_, losses.size())) / count;
        double squared_deviations = 0;
        for (std::size_t i = 0; i < losses.size(); ++i) {
            squared_deviations += std::pow(losses[i] - best_losses_[i] - mean_difference, 2);
        }
        return loss > sum_first(best_losses_, best_losses_.size()) ||
               (losses.size() >= 4 && mean_difference > std::sqrt(squared_deviations / (count * (count - 1))));
    }

    dataset_view data_;
    std::vector<fold> folds_;
    std::vector<std::any> caches_;
    any_metric metric_;
    bool is_pruning_;
    std::vector<std::vector<std::vector<std::size_t>>> units_; ///< Of each fold, as indices into fold::test.
    double total_weight_ = 0;
    std::vector<double> best_losses_;
};

} // namespace boule::inline BOULE_ARCH::detail
