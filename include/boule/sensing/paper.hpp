#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/models/dbn/dbn.hpp>
#include <boule/models/mlp/mlp.hpp>
#include <boule/models/svr/svr.hpp>
#include <boule/optimize/ant_colony.hpp>
#include <boule/optimize/tuned.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/features/lags.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/stats/folds.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

// The tail paper's inputs and regressors. Each is a composition of the library's parts.

namespace boule::inline BOULE_ARCH {

/// Each input at its delay and the lags beside it, and the others as they are now: for a puller, the paper's eight
/// inputs. `skipped` leaves one channel out.
[[nodiscard]] inline lag_features paper_lags(const even_log& log, std::span<const delay_estimate> delays,
                                             std::optional<std::size_t> skipped = {}) {
    std::vector lags(log.grid.channels.size(), std::vector<std::size_t>{0});
    for (const delay_estimate& found : delays) {
        if (!found.lags.empty()) {
            lags.at(found.channel) = found.lags;
        }
    }
    if (skipped) {
        lags.at(*skipped).clear();
    }
    return lag_features(std::move(lags));
}

/// An RBF SVR whose c, gamma and epsilon an ant colony tunes on held-out lots.
template <class = void>
[[nodiscard]] any_regressor paper_svr(std::size_t iterations = 200) {
    return tuned(any_regressor(svr{}), ant_colony{{.iterations = iterations}}, by_group{4});
}

template <class = void>
[[nodiscard]] any_regressor paper_dbn() {
    return dbn(dbn_options::paper());
}

/// The DBN is fine-tuned and frozen, and its last hidden layer feeds the SVR.
template <class = void>
[[nodiscard]] any_regressor paper_dbn_aco_svr(std::size_t iterations = 200) {
    return pipeline(dbn_features(dbn_options::paper()), paper_svr(iterations));
}

/// The paper gives no size for its back-propagation network: this has the DBN's first layer and rate.
template <class = void>
[[nodiscard]] any_regressor paper_bp() {
    return mlp({.layers = {20}, .activations = {activation::sigmoid}, .learning_rate = 0.02, .weight_decay = 0.02});
}

} // namespace boule::inline BOULE_ARCH
