#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/core/scaling.hpp>
#include <boule/models/detail/weighted_rows.hpp>
#include <boule/models/has_fields.hpp>
#include <boule/models/mlp/detail/architecture.hpp>
#include <boule/models/mlp/detail/training.hpp>
#include <boule/models/mlp/model.hpp>
#include <boule/models/mlp/options.hpp>
#include <boule/models/mlp/update_rules.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Sets to 0 the weights that lead from constant columns. Nothing in training moves them, so they are still 0 if the
/// column varies in a later fit_from.
template <Scalar T>
void silence_constant_columns(network<T>& net, const column_scaling& scaling) {
    const dense_layer first = net.layers().front();
    for (std::size_t j = 0; j < first.inputs; ++j) {
        if (scaling.scales()[j].constant()) {
            std::ranges::fill(net.parameters().subspan(first.place(j, 0), first.stride), T{0});
        }
    }
}

/// The start's scaling, with the new rows' scale for what was constant, and the start's weights changed so that the
/// function stays the same.
template <class = void>
[[nodiscard]] std::pair<data_scaling, network<double>> continued(const mlp_model& start, dataset_view data) {
    const data_scaling fresh = data_scaling::of(data);
    network<double> net = start.weights();
    silence_constant_columns(net, start.scaling().inputs);
    std::vector<scale> columns = start.scaling().inputs.scales();
    for (std::size_t j = 0; j < columns.size(); ++j) {
        columns[j] = columns[j].constant() ? fresh.inputs.scales()[j] : columns[j];
    }
    scale output = start.scaling().output;
    if (output.constant()) {
        const double shift = fresh.output.centre - output.centre;
        output.spread = std::hypot(fresh.output.spread, shift);
        std::ranges::fill(net.parameters().subspan(net.layers().back().offset), 0.0);
    }
    return {data_scaling{column_scaling(std::move(columns)), output}, std::move(net)};
}

} // namespace detail

/// A multilayer perceptron, trained in the precision T on the weighted squared error.
template <class Policy = named_optimizer, Scalar T = float>
    requires detail::Training<Policy, T>
class mlp {
public:
    /// Throws invalid_option for a setting outside its bounds.
    explicit mlp(mlp_options options = {}, Policy policy = {})
        : options_(validated(std::move(options))), policy_(std::move(policy)) {
        require(!options_.activations.empty(), "activations is empty; it needs at least 1");
        if constexpr (HasFields<Policy>) {
            policy_ = validated(policy_);
        }
    }

    [[nodiscard]] const mlp_options& options() const { return options_; }

    [[nodiscard]] mlp_model fit(dataset_view data, const fit_context& context = {}) const {
        const dataset rows = detail::select_weighted_rows(data);
        check_no_categories(data, "mlp");
        data_scaling scaling = data_scaling::of(rows);
        random_engine random(context.seed);
        network<T> net(rows.columns());
        for (std::size_t l = 0; l < options_.layers.size(); ++l) {
            // The sigmoid's slope is a quarter of the others', and its weights start larger to make up for it.
            const activation function = options_.activation_of(l);
            net.add_layer(options_.layers[l], function, random, function == activation::sigmoid ? 2 : 1);
        }
        net.add_layer(1, activation::identity, random, 0.25);
        detail::silence_constant_columns(net, scaling.inputs);
        return train(detail::starting_point<T>::fresh(net), std::move(scaling), rows, context);
    }

    /// Fine-tunes. The layers, activations and scaling are the start's, the optimiser's memory starts afresh, and
    /// weight decay pulls towards the start's weights. With 0 epochs the result predicts as the start does.
    [[nodiscard]] mlp_model fit_from(const mlp_model& start, dataset_view data, const fit_context& context = {}) const {
        const dataset rows = detail::select_weighted_rows(data);
        check_no_categories(data, "mlp");
        require<invalid_data>(rows.columns() == start.inputs(), "the data has ", rows.columns(),
                              " inputs, and the model to continue has ", start.inputs());
        at_least(0)
            .at_most(static_cast<double>(start.weights().layers().size() - 1))
            .check("frozen_layers", static_cast<double>(options_.frozen_layers));
        if (options_.epochs == 0U) {
            return start;
        }
        auto [scaling, weights] = detail::continued(start, rows);
        const network<T> net(weights);
        return train({net, net, options_.frozen_layers}, std::move(scaling), rows, context);
    }

    /// One to three layers of up to 32 units, funnel or monotonic, an activation for each, and the training's settings.
    [[nodiscard]] search_space space() const {
        search_space axes = architecture_.space(options_);
        axes.add(log_axis("weight_decay", 0.003, 10));
        if constexpr (UpdateRule<Policy>) {
            axes.add(log_axis("dropout", 0.01, 0.5));
            axes.add(log_axis("learning_rate", 1e-4, 1e-2));
        }
        if constexpr (std::same_as<Policy, named_optimizer>) {
            axes.add(categorical_axis("optimizer", {"adam", "rmsprop", "sgd"}));
        }
        return axes;
    }

    [[nodiscard]] search_space continuation_space() const {
        search_space axes{log_axis("weight_decay", 0.01, 100),
                          integer_axis("frozen_layers", 0, static_cast<int>(options_.layers.size()))};
        if constexpr (UpdateRule<Policy>) {
            axes.add(log_axis("learning_rate", 1e-4, 1e-2));
        }
        return axes;
    }

    /// Takes the fields of mlp_options, of layer_pattern and of the policy, and activation1 to activation3.
    [[nodiscard]] mlp with(settings changes) const {
        mlp changed = *this;
        changed.architecture_.take(changes, changed.options_);
        if constexpr (HasFields<Policy>) {
            changed.policy_ = take_fields(policy_, changes);
        }
        changed.options_ = with_fields(changed.options_, std::move(changes));
        return changed;
    }

private:
    [[nodiscard]] mlp_model train(const detail::starting_point<T>& start, data_scaling scaling, const dataset& rows,
                                  const fit_context& context) const {
        auto [weights, summary, best_epoch] =
            detail::train_network(policy_, start, scaling.apply(rows), options_, context);
        summary.method = "mlp";
        std::vector<std::size_t> units;
        for (const dense_layer& layer : weights.layers().first(weights.layers().size() - 1)) {
            units.push_back(layer.units);
        }
        summary.details.set({"layers", units.empty() ? "none" : join(units, ",")});
        return {std::move(scaling), network<double>(weights), std::move(summary)};
    }

    mlp_options options_;
    Policy policy_;
    detail::architecture_axes architecture_;
};

} // namespace boule::inline BOULE_ARCH
