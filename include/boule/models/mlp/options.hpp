#pragma once

#include <boule/core/options.hpp>
#include <boule/models/mlp/activation.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Settings of a multilayer perceptron. Inputs and output are standardised first.
struct mlp_options {
    std::vector<std::size_t> layers{32, 32};               ///< Units of each hidden layer.
    std::vector<activation> activations{activation::relu}; ///< Of each hidden layer; the last one repeats.
    std::optional<std::size_t> epochs{};                   ///< Passes over the rows; see epochs_for() for the default.
    std::size_t batch_rows = 32;
    double learning_rate = 0.01;
    double dropout = 0; ///< Share of hidden units that each row leaves out in training.
    /// Minimised: the sum of squared errors + weight_decay * the sum of squared weights. Raise it for noisy data.
    double weight_decay = 1;
    double validation_share = 0;   ///< Share of the rows held out to choose the epoch. 0: no early stopping.
    std::size_t patience = 20;     ///< Epochs without a lower held-out error after which training stops.
    bool refit = true;             ///< After early stopping, train again on all rows for the chosen number of epochs.
    std::size_t frozen_layers = 0; ///< In fit_from, the first hidden layers that stay as they are.

    void fields(auto& field) {
        field("layers", layers, at_least(1).at_most(4096));
        field("activations", activations);
        field("epochs", epochs, at_least(0).at_most(1e7));
        field("batch_rows", batch_rows, at_least(1).at_most(1e9));
        field("learning_rate", learning_rate, above(0));
        field("dropout", dropout, at_least(0).below(1));
        field("weight_decay", weight_decay, at_least(0));
        field("validation_share", validation_share, at_least(0).below(1));
        field("patience", patience, at_least(1));
        field("refit", refit);
        field("frozen_layers", frozen_layers);
    }

    /// Unless set: as many epochs as show the network 48,000 rows, but from 40 to 300.
    [[nodiscard]] std::size_t epochs_for(std::size_t rows) const {
        return epochs.value_or(std::clamp<std::size_t>(48'000 / rows, 40, 300));
    }

    [[nodiscard]] activation activation_of(std::size_t layer) const {
        return activations[std::min(layer, activations.size() - 1)];
    }
};

} // namespace boule::inline BOULE_ARCH
