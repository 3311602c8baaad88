#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/scaling.hpp>
#include <boule/models/trees/detail/exact_splits.hpp>
#include <boule/models/trees/detail/gradients.hpp>
#include <boule/models/trees/detail/histogram_splits.hpp>
#include <boule/models/trees/detail/logistic_loss.hpp>
#include <boule/models/trees/detail/tree_grower.hpp>
#include <boule/models/trees/loss.hpp>
#include <boule/models/trees/tree_model.hpp>
#include <boule/stats/folds.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// One run of boosting. Residuals are kept in standard deviations of the output; the forest is in its own units.
/// With logistic_loss, a row's residual is its negated margin, in that loss's unit.
template <class Loss>
    requires TreeLoss<Loss> || std::same_as<Loss, logistic_loss>
class booster {
public:
    /// Continues from `start`, or from the best constant if there is none.
    booster(dataset_view data, const tree_model* start, const tree_options& options, Loss loss,
            const fit_context& context)
        : data_(data), options_(options), loss_(std::move(loss)), context_(context), weights_(data.rows()) {
        if (start != nullptr) {
            require<invalid_data>(data.columns() == start->inputs(), "the data has ", data.columns(),
                                  " inputs and the model ", start->inputs());
            require(start->trees().link == link, "the link of start is ", name_of(start->trees().link), "; expected ",
                    name_of(link));
        }
        std::ranges::copy(relative_weights(data), weights_.begin());
        if (options.patience > 0) {
            const fold split = holdout(data, options.holdout_share, context.seed);
            held_out_ = split.test;
            for (const std::size_t row : get_excluded_rows(split, data.rows())) {
                weights_[row] = 0;
            }
        }
        for (const std::size_t row : held_out_) {
            weights_[row] = 0;
        }
        const scale output = scale::of(data.outputs, weights_);
        double base = output.centre;
        unit_ = output.constant() ? 1 : output.spread;
        if constexpr (is_logistic) {
            base = logistic_loss::get_base_margin(output.centre, count_training_rows());
            unit_ = logistic_loss::unit;
            // With one class the loss has no minimum, and trees would only drive the probability to 0 or 1.
            options_.trees = output.constant() && start == nullptr ? 0 : options_.trees;
        }
        trees_ = start != nullptr ? start->trees() : forest{.inputs = data.columns(), .base = base, .link = link};
        residuals_ = start != nullptr ? start->predict_margins(data.inputs) : std::vector(data.rows(), base);
        for (std::size_t i = 0; i < data.rows(); ++i) {
            residuals_[i] = (is_logistic ? 0 : data.outputs[i]) - residuals_[i];
        }
        for (double& residual : residuals_) {
            residual /= unit_;
        }
        if (start == nullptr) {
            shift_to_best_constant();
        }
    }

    template <TreeGrowth Growth>
    [[nodiscard]] tree_model run() && {
        if (options_.exact_for(data_.rows(), Growth::most_exact_rows) &&
            (options_.splits == split_search::exact || !has_few_levels(data_.inputs))) {
            return grow_trees<Growth, exact_splits<>>();
        }
        return grow_trees<Growth, histogram_splits<>>();
    }

private:
    static constexpr bool is_logistic = std::same_as<Loss, logistic_loss>;
    static constexpr tree_link link = is_logistic ? tree_link::logit : tree_link::identity;
    static constexpr bool refits_leaves =
        requires(const Loss& loss, std::span<weighted_value> residuals) { loss.best_constant(residuals); };

    template <TreeGrowth Growth, SplitSearch Splits>
    [[nodiscard]] tree_model grow_trees() {
        Splits splits(data_.inputs, context_);
        tree_grower<Growth, Splits> grower(splits, data_, options_, options_.min_leaf_rows_for(count_training_rows()));
        const bool rows_left_out = options_.subsample < 1 || !held_out_.empty();
        std::vector<std::size_t> columns(data_.columns());
        const auto tried =
            static_cast<std::size_t>(std::ceil(options_.column_subsample * static_cast<double>(columns.size())));

        fit_summary summary{.method = std::string(Growth::name), .stop = stop_reason::budget};
        const std::size_t inherited = trees_.trees.size();
        double best_loss = held_out_loss();
        for (std::size_t round = 0; round < options_.trees; ++round) {
            context_.report("trees", round, options_.trees);
            // A round's draws follow from its place in the forest, so continuing equals one longer run.
            random_engine random(derive_seed(context_.seed, inherited + round));
            std::iota(columns.begin(), columns.end(), std::size_t{0});
            random.shuffle(columns);
            gradients_.compute([this](std::size_t row) { return differentiate_loss(row); }, weights_,
                               Splits::largest_gradient, options_.subsample, random.bits(), context_);
            set_leaves(splits, grower.grow(trees_, gradients_, std::span(columns).first(tried), random.bits()));
            if (rows_left_out) {
                update_rows_left_out();
            }
            const double loss = held_out_loss();
            if (held_out_.empty() || loss < best_loss) {
                best_loss = loss;
                summary.iterations = round + 1;
            }
            if (!held_out_.empty()) {
                summary.history.push_back(loss);
                if (round + 1 - summary.iterations >= options_.patience) {
                    summary.stop = stop_reason::early_stopped;
                    break;
                }
            }
        }
        trees_.keep_first(inherited + summary.iterations);
        return {std::move(trees_), std::move(summary)};
    }

    [[nodiscard]] std::size_t count_training_rows() const {
        return data_.rows() - static_cast<std::size_t>(std::ranges::count(weights_, 0.0F));
    }

    [[nodiscard]] loss_derivatives differentiate_loss(std::size_t row) const {
        if constexpr (is_logistic) {
            return logistic_loss::differentiate(data_.outputs[row], -residuals_[row]);
        } else {
            return {loss_.slope(residuals_[row]), loss_.curvature(residuals_[row])};
        }
    }

    [[nodiscard]] double evaluate_loss(std::size_t row) const {
        if constexpr (is_logistic) {
            return logistic_loss::evaluate(data_.outputs[row], -residuals_[row]);
        } else {
            return loss_.value(residuals_[row]);
        }
    }

    void shift_to_best_constant() {
        if constexpr (refits_leaves) {
            std::vector<weighted_value> all;
            for (std::size_t i = 0; i < residuals_.size(); ++i) {
                all.push_back({residuals_[i], weights_[i]});
            }
            const double shift = loss_.best_constant(all);
            trees_.base += shift * unit_;
            for (double& residual : residuals_) {
                residual -= shift;
            }
        }
    }

    /// The Newton step G / (H + l2), or the loss's own best constant shrunk by the same l2.
    template <SplitSearch Splits>
    [[nodiscard]] double leaf_step([[maybe_unused]] const Splits& splits, const typename Splits::node& rows) const {
        if (rows.count == 0) {
            return 0;
        }
        const double curvature = curvature_of(rows.sum) / gradients_.curvature_scale;
        if constexpr (refits_leaves) {
            std::vector<weighted_value> inside;
            inside.reserve(rows.count);
            splits.for_each_row(rows, [&](std::size_t row) { inside.push_back({residuals_[row], weights_[row]}); });
            return loss_.best_constant(inside) * curvature / (curvature + options_.l2);
        } else {
            return slope_of(rows.sum) / gradients_.slope_scale / (curvature + options_.l2);
        }
    }

    template <SplitSearch Splits, class Leaves>
    void set_leaves(const Splits& splits, const Leaves& leaves) {
        // Leaves interleave their rows, so threads would only take the same cache lines from each other.
        for (const auto& leaf : leaves) {
            const double step = options_.learning_rate * leaf_step(splits, leaf.rows);
            trees_.nodes[leaf.index].value = step * unit_;
            splits.for_each_row(leaf.rows,
                                [step, residuals = residuals_.data()](std::size_t row) { residuals[row] -= step; });
        }
    }

    /// Rows that the last tree did not see lie in none of its leaves, so they walk it.
    void update_rows_left_out() {
        const forest::tree last = trees_.trees.back();
        for_each_stretch(data_.rows(), context_, [&](std::size_t /*index*/, std::size_t first, std::size_t end) {
            std::array<std::size_t, 16> rows{};
            std::size_t count = 0;
            for (std::size_t i = first; i < end; ++i) {
                rows[count] = i;
                count += gradients_.values[i] == 0 ? 1 : 0;
                if (count == rows.size() || i + 1 == end) {
                    walk(last, std::span(rows).first(std::exchange(count, 0)));
                }
            }
        });
    }

    /// Several rows walk in step, which hides the latency of their loads.
    void walk(forest::tree last, std::span<const std::size_t> rows) {
        if (!trees_.level_splits.empty()) {
            for (const std::size_t row : rows) {
                residuals_[row] -= trees_.evaluate_subtree(last.root, data_.inputs.row(row)) / unit_;
            }
            return;
        }
        std::array<std::uint32_t, 16> at{};
        at.fill(last.root);
        for (std::uint32_t level = 0; level < last.depth; ++level) {
            for (std::size_t k = 0; k < rows.size(); ++k) {
                at[k] = trees_.nodes[at[k]].next(data_.inputs.row(rows[k]));
            }
        }
        for (std::size_t k = 0; k < rows.size(); ++k) {
            residuals_[rows[k]] -= trees_.nodes[at[k]].value / unit_;
        }
    }

    [[nodiscard]] double held_out_loss() const {
        double sum = 0;
        double weight = 0;
        for (const std::size_t row : held_out_) {
            sum += data_.weight(row) * evaluate_loss(row);
            weight += data_.weight(row);
        }
        return weight > 0 ? sum / weight : 0;
    }

    dataset_view data_;
    tree_options options_;
    Loss loss_;
    fit_context context_;
    std::vector<float> weights_; ///< 0 for held-out rows.
    std::vector<std::size_t> held_out_;
    std::vector<double> residuals_;
    double unit_ = 1;
    forest trees_;
    rounded_gradients gradients_;
};

/// A run of boosting and, if options.refit_share asks for it, a second one on all the rows.
template <TreeGrowth Growth, class Loss>
[[nodiscard]] tree_model boost_trees(dataset_view data, const tree_model* start, tree_options options, Loss loss,
                                     const fit_context& context) {
    tree_model stopped = booster<Loss>(data, start, options, loss, context).template run<Growth>();
    if (options.patience == 0 || options.refit_share == 0) {
        return stopped;
    }
    fit_summary summary = stopped.summary();
    options.patience = 0;
    options.trees = static_cast<std::size_t>(std::ceil(options.refit_share * static_cast<double>(summary.iterations)));
    summary.iterations += options.trees;
    return {booster<Loss>(data, &stopped, options, loss, context).template run<Growth>().trees(), std::move(summary)};
}

} // namespace boule::inline BOULE_ARCH::detail
