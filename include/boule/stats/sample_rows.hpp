#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The train-only flags of the rows whose group has no scored row. A score may be conditioned on those rows alone.
[[nodiscard]] inline std::vector<std::uint8_t> get_independent_train_only(dataset_view data) {
    std::vector<std::uint8_t> flags(data.train_only.begin(), data.train_only.end());
    std::set<int> scored_groups;
    for (std::size_t i = 0; i < flags.size() && !data.groups.empty(); ++i) {
        if (data.scored(i) && data.weight(i) > 0) {
            scored_groups.insert(data.groups[i]);
        }
    }
    for (std::size_t i = 0; i < flags.size() && !scored_groups.empty(); ++i) {
        flags[i] = scored_groups.contains(data.groups[i]) ? 0 : flags[i];
    }
    return flags;
}

/// The indices below `count` that satisfy `predicate`, ascending.
template <std::predicate<std::size_t> Predicate>
[[nodiscard]] std::vector<std::size_t> find_indices(std::size_t count, const Predicate& predicate) {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < count; ++i) {
        if (predicate(i)) {
            indices.push_back(i);
        }
    }
    return indices;
}

/// Up to `max_count` of `indices`, drawn at random and left in their order.
[[nodiscard]] inline std::vector<std::size_t> sample_indices(std::span<const std::size_t> indices,
                                                             std::size_t max_count, std::uint64_t seed) {
    random_engine random(seed);
    std::vector<std::size_t> sample;
    for (std::size_t k = 0; k < indices.size(); ++k) {
        if (random.below(indices.size() - k) + sample.size() < max_count) { // Knuth's selection sampling
            sample.push_back(indices[k]);
        }
    }
    return sample;
}

/// Up to `max_count` random rows of positive weight, the train-only ones first. Scored rows get at least half of the
/// sample.
template <class = void>
[[nodiscard]] dataset sample_rows(dataset_view data, std::size_t max_count, std::uint64_t seed) {
    std::vector<std::size_t> train_only;
    std::vector<std::size_t> scored;
    for (const std::size_t row : random_engine(seed).permutation(data.rows())) {
        if (data.weight(row) > 0) {
            (data.scored(row) ? scored : train_only).push_back(row);
        }
    }
    train_only.resize(std::min(train_only.size(), max_count - std::min(scored.size(), (max_count + 1) / 2)));
    scored.resize(std::min(scored.size(), max_count - train_only.size()));
    std::ranges::sort(train_only);
    std::ranges::sort(scored);
    train_only.insert(train_only.end(), scored.begin(), scored.end());
    dataset sample = select_rows(data, train_only);
    if (scored.empty()) {
        sample.train_only.clear();
    }
    return sample;
}

} // namespace boule::inline BOULE_ARCH
