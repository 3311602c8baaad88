#pragma once

#include <boule/core/state.hpp>
#include <boule/models/dbn/feature_map.hpp>
#include <boule/models/gaussian_process/kinds.hpp>
#include <boule/models/mean.hpp>
#include <boule/models/mlp/model.hpp>
#include <boule/models/polynomial/single_index.hpp>
#include <boule/models/ridge.hpp>
#include <boule/models/svr/kinds.hpp>
#include <boule/models/trees/logistic_tree_model.hpp>
#include <boule/models/trees/tree_model.hpp>

#include <concepts>

namespace boule::inline BOULE_ARCH {

/// Lets `kinds` load the models and maps of models/.
template <std::same_as<registry> Registry>
void register_model_kinds(Registry& kinds) {
    kinds.template add<constant_model, ridge_model, tree_model, logistic_tree_model, mlp_model, dbn_map,
                       polynomial_model, single_index_model>();
    register_svr_kinds(kinds);
    register_gaussian_process_kinds(kinds);
}

} // namespace boule::inline BOULE_ARCH
