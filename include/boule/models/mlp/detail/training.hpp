#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/summary.hpp>
#include <boule/models/mlp/detail/minibatch.hpp>
#include <boule/models/mlp/network.hpp>
#include <boule/models/mlp/options.hpp>
#include <boule/models/mlp/training_task.hpp>
#include <boule/models/mlp/update_rules.hpp>
#include <boule/stats/folds.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// How a network is trained: an update rule for minibatch descent, or a whole method.
template <class P, class T>
concept Training = UpdateRule<P> || TrainingPolicy<P, T>;

template <Scalar T>
struct trained_network {
    network<T> weights;
    fit_summary summary{};
    std::size_t best_epoch = 0; ///< The epoch count at the lowest error; on held-out rows if there are any.
};

/// Follows the epochs of one run: keeps the result so far, and stops a run that diverges or has stopped improving.
template <Scalar T>
class epoch_monitor {
public:
    /// `held_out` is null without early stopping.
    epoch_monitor(const network<T>& start, const training_rows<T>& rows, const training_rows<T>* held_out,
                  std::size_t patience)
        : result_{start}, previous_(start), held_out_(held_out), patience_(patience),
          ceiling_(1e4 * (1 + rows.error_of(start))), best_error_(held_out ? held_out->error_of(start) : infinity) {}

    bool after_epoch(const network<T>& net, double loss) {
        if (!(loss < ceiling_) || !finite(net.parameters())) {
            stop_ = stop_reason::diverged;
            return false;
        }
        std::vector<double>& history = result_.summary.history;
        history.push_back(loss);
        if (held_out_ == nullptr) {
            // The loss is gathered during an epoch, so it vouches for where the epoch began.
            if (loss < best_error_) {
                keep(previous_, loss, history.size() - 1);
            }
            previous_ = net;
        } else if (const double error = held_out_->error_of(net); error < best_error_) {
            keep(net, error, history.size());
        } else if (history.size() - result_.best_epoch >= patience_) {
            stop_ = stop_reason::early_stopped;
        }
        return !stop_;
    }

    /// `reason` is the policy's own account of why it stopped.
    [[nodiscard]] trained_network<T> finish(stop_reason reason) && {
        fit_summary& summary = result_.summary;
        summary.stop = stop_.value_or(reason);
        summary.iterations = summary.history.size();
        if (held_out_ != nullptr) {
            summary.details = {{"best_epoch", result_.best_epoch}, {"held_out_rows", held_out_->size()}};
        } else if (summary.stop != stop_reason::diverged) {
            result_.weights = std::move(previous_);
        }
        if (summary.stop == stop_reason::diverged) {
            summary.notes.emplace_back("Training diverged, and the best earlier weights stand. Lower learning_rate.");
        }
        return std::move(result_);
    }

private:
    [[nodiscard]] static bool finite(std::span<const T> values) {
        simd::batch<T> total(T{0});
        for (std::size_t i = 0; i < values.size(); i += simd::lanes<T>) {
            total += simd::load(&values[i]);
        }
        return std::isfinite(simd::sum(total));
    }

    void keep(const network<T>& net, double error, std::size_t epoch) {
        result_.weights = net;
        best_error_ = error;
        result_.best_epoch = epoch;
    }

    trained_network<T> result_;
    network<T> previous_;
    const training_rows<T>* held_out_;
    std::size_t patience_;
    double ceiling_;
    double best_error_;
    std::optional<stop_reason> stop_;
};

/// A fit's starting point: the first weights, those that weight decay pulls towards, and the first layer to train.
template <Scalar T>
struct starting_point {
    network<T> weights;
    network<T> anchor;
    std::size_t first_trained = 0;

    /// Decay pulls towards 0.
    [[nodiscard]] static starting_point fresh(const network<T>& weights) {
        starting_point start{weights, weights};
        std::ranges::fill(start.anchor.parameters(), T{0});
        return start;
    }
};

/// Trains on standardised rows of positive weight, with early stopping if the options ask for it.
template <Scalar T, Training<T> Policy>
[[nodiscard]] trained_network<T> train_network(const Policy& policy, const starting_point<T>& start,
                                               const dataset& scaled, const mlp_options& options,
                                               const fit_context& context) {
    const fit_context descent = context.child(1);
    const auto run = [&](const dataset& data, const training_rows<T>* held_out, std::size_t epochs) {
        const auto rows = training_rows<T>::of(data);
        epoch_monitor<T> monitor(start.weights, rows, held_out, options.patience);
        std::size_t done = 0;
        context.report("epochs", done, epochs);
        const auto after_epoch = [&](const network<T>& net, double loss) {
            context.report("epochs", ++done, epochs);
            return monitor.after_epoch(net, loss);
        };
        const training_task<T> task{rows, start.anchor, options, descent, epochs, start.first_trained, after_epoch};
        if constexpr (UpdateRule<Policy>) {
            return std::move(monitor).finish(descend(policy, start.weights, task));
        } else {
            return std::move(monitor).finish(policy.train(start.weights, task));
        }
    };

    const std::size_t epochs = options.epochs_for(scaled.rows());
    const fold split =
        options.validation_share > 0 ? holdout(scaled, options.validation_share, derive_seed(context.seed, 2)) : fold{};
    if (split.test.empty()) {
        trained_network<T> result = run(scaled, nullptr, epochs);
        if (options.validation_share > 0) {
            result.summary.notes.emplace_back("There are too few rows or groups to hold out, so no early stopping.");
        }
        return result;
    }
    const auto held_out = training_rows<T>::of(select_rows(scaled, split.test));
    trained_network<T> result = run(select_rows(scaled, split.train), &held_out, epochs);
    if (options.refit) {
        trained_network<T> again = run(scaled, nullptr, result.best_epoch);
        if (again.summary.stop != stop_reason::diverged) {
            result.weights = std::move(again.weights);
        }
    }
    return result;
}

} // namespace boule::inline BOULE_ARCH::detail
