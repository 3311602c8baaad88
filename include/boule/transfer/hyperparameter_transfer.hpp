#pragma once

#include <boule/core/refinements.hpp>
#include <boule/transfer/transfer.hpp>

namespace boule::inline BOULE_ARCH {

/// Tunes on the source, then fits the target from scratch with those settings (eq. 21 of the transfer paper).
/// Every setting is free of units and each fit scales its own rows, so the domains may differ in scale or in columns.
struct hyperparameter_transfer {
    template <Regressor R>
    [[nodiscard]] static Regressor auto bind(const R& regressor, dataset_view source, const fit_context& context) {
        return settle(regressor, source, context);
    }
};

} // namespace boule::inline BOULE_ARCH
