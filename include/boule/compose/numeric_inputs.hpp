#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/compose/encoders.hpp>
#include <boule/compose/pipeline.hpp>

#include <utility>

namespace boule::inline BOULE_ARCH {

/// The regressor behind a transform that fills missing inputs and one-hot encodes categorical ones. On a numeric table
/// its model is the same as that of pipeline(impute{}, regressor).
template <class = void>
[[nodiscard]] any_regressor with_numeric_inputs(any_regressor regressor) {
    return pipeline(impute_and_encode{}, std::move(regressor));
}

} // namespace boule::inline BOULE_ARCH
