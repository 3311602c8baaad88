#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>

#include <any>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace boule::inline BOULE_ARCH::detail {

/// A hash of all the numbers in `data`.
[[nodiscard]] inline std::uint64_t hash_rows(dataset_view data) {
    std::uint64_t hash = data.columns();
    const auto add = [&hash](const auto& values) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            hash = std::rotl(hash ^ std::bit_cast<std::uint64_t>(static_cast<double>(values[i])), 29) *
                   0x9e3779b97f4a7c15U;
        }
        hash += values.size();
    };
    for (std::size_t i = 0; i < data.rows(); ++i) {
        add(data.inputs.row(i));
    }
    add(data.outputs);
    add(data.weights);
    add(data.groups);
    add(data.train_only);
    return hash;
}

/// A wrapper's own work on the rows, with the context for the fit of its inner regressor.
template <class Stage>
struct shared_stage {
    std::shared_ptr<const Stage> stage;
    fit_context inner_context;
};

/// Calls fit_stage() once for all of a tuner's trials, and again only if `data` or `key`, which stands for the
/// wrapper's settings, has changed. The inner regressor's cache lasts as long as the stage.
template <std::invocable FitStage, class Stage = std::invoke_result_t<FitStage>>
[[nodiscard]] shared_stage<Stage> share_stage(dataset_view data, std::uint64_t key, const fit_context& context,
                                              const FitStage& fit_stage) {
    shared_stage<Stage> result{nullptr, context.without_cache()};
    if (context.cache == nullptr) {
        result.stage = std::make_shared<const Stage>(fit_stage());
        return result;
    }
    struct entry {
        std::uint64_t hash = 0;
        std::shared_ptr<const Stage> stage{};
        std::any inner_cache{};
    };
    const std::shared_ptr<entry> cached = context.prepare<entry>([] { return entry{}; });
    if (const std::uint64_t hash = derive_seed(hash_rows(data), key);
        cached->stage == nullptr || cached->hash != hash) {
        *cached = {hash, std::make_shared<const Stage>(fit_stage())};
    }
    result.stage = cached->stage;
    result.inner_context.cache = &cached->inner_cache;
    return result;
}

} // namespace boule::inline BOULE_ARCH::detail
