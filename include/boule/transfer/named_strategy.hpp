#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/optimize/tuned.hpp>
#include <boule/transfer/hyperparameter_transfer.hpp>
#include <boule/transfer/merged_training.hpp>
#include <boule/transfer/sources.hpp>
#include <boule/transfer/warm_start.hpp>

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Wraps a regressor in `tuned`, with an optimiser and splitter chosen at run time.
using tuner = std::function<any_regressor(const any_regressor&)>;

[[nodiscard]] inline any_regressor no_tuning(const any_regressor& regressor) { return regressor; }

template <Optimizer O, Splitter S = k_fold>
[[nodiscard]] tuner tuning_by(const O& optimizer, const S& splitter = {}) {
    return [=](const any_regressor& regressor) -> any_regressor { return tuned(regressor, optimizer, splitter); };
}

/// One model and its sources, as strategies see them. It tunes on the source once, however many strategies ask, and it
/// borrows the sources' rows.
class source_work {
public:
    /// Where `source` pools several tables, `sources` has each by itself.
    source_work(any_regressor model, tuner tune, dataset_view source, fit_context context,
                std::vector<dataset_view> sources = {})
        : model_(std::move(model)), tune_(std::move(tune)), source_(source), context_(std::move(context)),
          sources_(sources.empty() ? std::vector{source} : std::move(sources)) {}

    [[nodiscard]] const any_regressor& model() const { return model_; }
    [[nodiscard]] const std::vector<dataset_view>& sources() const { return sources_; }
    [[nodiscard]] const fit_context& context() const { return context_; }
    [[nodiscard]] any_regressor tune(const any_regressor& regressor) const { return tune_(regressor); }

    /// The model with the settings that are best on the source.
    [[nodiscard]] const any_regressor& settled() {
        if (!settled_) {
            settled_ = tune(model_).settled(source_, context_);
        }
        return *settled_;
    }

    /// A strategy that takes several sources gets each by itself, and any other the pooled one.
    template <TransferStrategy<any_regressor> Strategy>
    [[nodiscard]] any_regressor bind(const Strategy& strategy, const any_regressor& regressor) const {
        if constexpr (MultiSourceStrategy<Strategy, any_regressor>) {
            return strategy.bind(regressor, sources_, context_);
        } else {
            return strategy.bind(regressor, source_, context_);
        }
    }

private:
    any_regressor model_;
    tuner tune_;
    dataset_view source_;
    fit_context context_;
    std::vector<dataset_view> sources_;
    std::optional<any_regressor> settled_;
};

/// A TransferStrategy chosen at run time, with the position of the tuning in it.
struct named_strategy {
    std::string name{};
    std::function<any_regressor(source_work&)> bind{};
    bool needs_source = true;
    std::optional<refinement> needs{};
    std::string only_model{}; ///< Not empty: the name of the one model that it works with.

    /// Why the strategy cannot be used with this model; empty if it can.
    [[nodiscard]] std::string get_incompatibility_reason(std::string_view model_name, const any_regressor& model,
                                                         bool has_source) const {
        if (!only_model.empty() && only_model != model_name) {
            return concat("it needs the model ", only_model);
        }
        if (needs_source && !has_source) {
            return "there is no source";
        }
        return needs && !model.supports(*needs) ? concat("the model does not support ", name_of(*needs)) : "";
    }
};

/// none, warm-start, merged and hyperparameters.
template <std::same_as<source_work> Work = source_work>
[[nodiscard]] std::vector<named_strategy> paper_strategies() {
    return {
        {"none", [](Work& work) { return work.tune(work.model()); }, false},
        {"warm-start", [](Work& work) { return work.tune(work.bind(warm_start{}, work.settled())); }, true,
         refinement::warm_start},
        {"merged", [](Work& work) { return work.tune(work.bind(merged_training{}, work.model())); }, true,
         refinement::weights},
        {"hyperparameters", [](Work& work) { return work.settled(); }},
    };
}

} // namespace boule::inline BOULE_ARCH
