#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/core/scaling.hpp>
#include <boule/models/dbn/detail/contrastive_divergence.hpp>
#include <boule/models/dbn/feature_map.hpp>
#include <boule/models/detail/weighted_rows.hpp>
#include <boule/models/mlp/mlp.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Settings of a deep belief network. Inputs and output are standardised first, and all hidden units are sigmoid.
struct dbn_options {
    std::vector<std::size_t> layers{20, 6}; ///< Units of each hidden layer: one RBM each.
    std::size_t pretraining_epochs = 30;    ///< For each RBM.
    double pretraining_rate = 0.02;
    std::optional<std::size_t> epochs{}; ///< Of fine-tuning; the default is the MLP's.
    double learning_rate = 0.02;         ///< Of fine-tuning.
    optimizer_name optimizer = optimizer_name::adam;
    double weight_decay = 0.02; ///< As in mlp_options.
    std::size_t batch_rows = 32;

    /// The tail-diameter paper's network: 20 and 6 sigmoid units, a rate of 0.02, fine-tuned by gradient descent.
    [[nodiscard]] static dbn_options paper() { return {.optimizer = optimizer_name::sgd, .weight_decay = 0}; }

    void fields(auto& field) {
        field("layers", layers, at_least(1).at_most(4096));
        field("pretraining_epochs", pretraining_epochs, at_least(0).at_most(1e7));
        field("pretraining_rate", pretraining_rate, above(0));
        field("epochs", epochs, at_least(0).at_most(1e7));
        field("learning_rate", learning_rate, above(0));
        field("optimizer", optimizer);
        field("weight_decay", weight_decay, at_least(0));
        field("batch_rows", batch_rows, at_least(1).at_most(1e9));
    }
};

/// A stack of RBMs, pre-trained one by one, under a linear output; backpropagation then fine-tunes the whole.
class dbn {
public:
    /// Throws invalid_option for a setting outside its bounds.
    explicit dbn(dbn_options options = {}) : options_(validated(std::move(options))) {
        require(!options_.layers.empty(), "layers is empty; it needs at least 1");
    }

    [[nodiscard]] const dbn_options& options() const { return options_; }

    /// The summary's history is the fine-tuning's error, and its parts hold each RBM's.
    template <class = void>
    [[nodiscard]] mlp_model fit(dataset_view data, const fit_context& context = {}) const {
        const dataset rows = detail::select_weighted_rows(data);
        check_no_categories(data, "dbn");
        data_scaling scaling = data_scaling::of(rows);
        const dataset scaled = scaling.apply(rows);

        network<float> net(rows.columns());
        auto visible = training_rows<float>::of(scaled);
        std::vector<fit_summary> machines;
        for (const std::size_t units : options_.layers) {
            const rbm_options machine{.units = units,
                                      .visible = machines.empty() ? visible_units::gaussian : visible_units::bernoulli,
                                      .epochs = options_.pretraining_epochs,
                                      .batch_rows = options_.batch_rows,
                                      .learning_rate = options_.pretraining_rate};
            machines.push_back(
                detail::add_pretrained_layer(net, visible, machine, context.child(10 + machines.size())));
        }
        random_engine random(context.seed);
        net.add_layer(1, activation::identity, random);
        detail::silence_constant_columns(net, scaling.inputs);

        auto [weights, summary, best_epoch] =
            detail::train_network(named_optimizer{options_.optimizer}, detail::starting_point<float>::fresh(net),
                                  scaled, fine_tuning(), context);
        summary.method = "dbn";
        summary.parts = std::move(machines);
        return {std::move(scaling), network<double>(weights), std::move(summary)};
    }

    /// More fine-tuning, as mlp::fit_from does it.
    template <class = void>
    [[nodiscard]] mlp_model fit_from(const mlp_model& start, dataset_view data, const fit_context& context = {}) const {
        const mlp_model continued =
            mlp(fine_tuning(), named_optimizer{options_.optimizer}).fit_from(start, data, context);
        fit_summary summary = continued.summary();
        summary.method = "dbn";
        return {continued.scaling(), continued.weights(), std::move(summary)};
    }

    [[nodiscard]] search_space space() const {
        return {log_axis("learning_rate", 0.002, 0.05), log_axis("weight_decay", 1e-3, 1),
                log_axis("pretraining_rate", 0.002, 0.05)};
    }

    [[nodiscard]] search_space continuation_space() const {
        return {log_axis("learning_rate", 0.002, 0.05), log_axis("weight_decay", 0.01, 100)};
    }

    template <class = void>
    [[nodiscard]] dbn with(settings changes) const {
        return dbn(with_fields(options_, std::move(changes)));
    }

private:
    [[nodiscard]] mlp_options fine_tuning() const {
        return {.epochs = options_.epochs,
                .batch_rows = options_.batch_rows,
                .learning_rate = options_.learning_rate,
                .weight_decay = options_.weight_decay};
    }

    dbn_options options_;
};

/// A DBN as a Transform: it is fitted as dbn is, and then loses its output layer. With `epochs` at 0 the features are
/// those of pre-training alone.
class dbn_features {
public:
    explicit dbn_features(dbn_options options = {}) : learner_(std::move(options)) {}

    template <class = void>
    [[nodiscard]] dbn_map fit(dataset_view data, const fit_context& context = {}) const {
        const mlp_model whole = learner_.fit(data, context);
        return {whole.scaling().inputs, network<double>(whole.weights(), learner_.options().layers.size()),
                whole.summary()};
    }

private:
    dbn learner_;
};

} // namespace boule::inline BOULE_ARCH
