#pragma once

#include <boule/compose/registry.hpp>
#include <boule/workflow/catalogue.hpp>
#include <boule/workflow/model_set.hpp>

#include <string>

// The tool's one copy of every model, with the backends that it was built with.

namespace boule::cli {

inline constexpr const char* model_names =
    "auto, depthwise, leafwise, mlp, svr, dbn, gp, ridge, extra-trees, polynomial, single-index; "
    "where built, xgboost, lightgbm, libsvm";
inline constexpr const char* strategy_names =
    "auto, none, warm-start, merged, hyperparameters, residual, source-input, aligned, regional, pooled, joint-gp";

[[nodiscard]] const catalogue& known_models();
[[nodiscard]] const registry& known_kinds();

[[nodiscard]] model_set<> read_models(const std::string& path);

} // namespace boule::cli
