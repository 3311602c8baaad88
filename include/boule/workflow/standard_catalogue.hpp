#pragma once

#include <boule/compose/encoders.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/compose/transforms.hpp>
#include <boule/models/dbn/dbn.hpp>
#include <boule/models/gaussian_process/classifier.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>
#include <boule/models/mlp/mlp.hpp>
#include <boule/models/ridge.hpp>
#include <boule/models/svr/svr.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/models/trees/logistic_trees.hpp>
#include <boule/optimize/bayesian.hpp>
#include <boule/transfer/automatic.hpp>
#include <boule/transfer/feature_alignment.hpp>
#include <boule/transfer/joint_gp.hpp>
#include <boule/transfer/residual_transfer.hpp>
#include <boule/transfer/source_as_input.hpp>
#include <boule/workflow/catalogue.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The regressor behind a transform that fills missing inputs.
template <class = void>
[[nodiscard]] any_regressor imputing(any_regressor regressor) {
    return pipeline(impute{}, std::move(regressor));
}

namespace detail {

/// Fits each source with the settings that are best on them all, and tunes the target's model.
template <MultiSourceStrategy<any_regressor> Strategy>
any_regressor bind_settled(source_work& work) {
    return work.tune(work.bind(Strategy{}, work.settled()));
}

template <class = void>
any_regressor bind_joint_gp(source_work& work) {
    std::vector<dataset> filled;
    for (const dataset_view& source : work.sources()) {
        filled.push_back(map_dataset(impute::fit(source), source));
    }
    return imputing(joint_gp{}.bind(gaussian_process{}, filled, work.context()));
}

} // namespace detail

/// All the library's models and strategies, under the tool's names, tuned by Bayesian optimisation. Trees route
/// missing inputs, and the other models impute them. Trees and the Gaussian process take categorical inputs, and the
/// other models their one-hot encoding. This compiles every model, so call it from one source file.
template <class = void>
[[nodiscard]] catalogue standard_catalogue() {
    catalogue all;
    all.models = {{"depthwise", depthwise_trees{}},
                  {"leafwise", leafwise_trees{}},
                  {"mlp", with_numeric_inputs(mlp{})},
                  {"svr", with_numeric_inputs(svr{})},
                  {"dbn", with_numeric_inputs(dbn{})},
                  {"gp", imputing(gaussian_process{})},
                  {"ridge", with_numeric_inputs(ridge{})},
                  {"extra-trees", with_numeric_inputs(extra_trees{})},
                  {"polynomial", with_numeric_inputs(sparse_polynomial{})},
                  {"single-index", with_numeric_inputs(single_index{})}};
    all.strategies = paper_strategies();
    all.strategies.push_back({"residual", detail::bind_settled<residual_transfer>});
    all.strategies.push_back({"source-input", detail::bind_settled<source_as_input>});
    all.strategies.push_back(
        {.name = "aligned",
         .bind = [](source_work& work) { return work.tune(work.bind(feature_alignment{}, work.model())); },
         .needs = refinement::weights});
    all.strategies.push_back({"regional", detail::bind_settled<regional_transfer>});
    all.strategies.push_back(
        {"pooled", [](source_work& work) { return work.tune(work.bind(pooled_training{}, work.model())); }});
    all.strategies.push_back({.name = "joint-gp", .bind = detail::bind_joint_gp<>, .only_model = "gp"});
    all.classifiers = {{"depthwise", logistic_trees{}},
                       {"leafwise", basic_logistic_trees<leafwise_growth>{}},
                       {"gp", imputing(gaussian_process_classifier{})}};
    all.row_keepers = {"svr", "libsvm", "gp", "joint-gp"};
    all.tuning = [](std::size_t trials, std::size_t folds) {
        return tuning_by(bayesian{{.trials = trials}}, k_fold{folds});
    };
    all.automatic = [](const model_choice& choice, const std::vector<dataset>& sources, const fit_context& context) {
        // train() screens the cells itself, in the tables' own columns.
        const automatic_options options{.folds = std::max<std::size_t>(choice.folds, 2),
                                        .log_size_input = choice.log_size_input,
                                        .keep_all_cells = true,
                                        .time_limit = choice.time_limit};
        const automatic regressor(sources, options, context);
        return learner{regressor, [regressor](dataset_view rows) { return regressor.make_candidates(rows); }};
    };
    return all;
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template catalogue standard_catalogue<>();
#endif

} // namespace boule::inline BOULE_ARCH
