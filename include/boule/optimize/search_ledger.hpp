#pragma once

#include <boule/core/concepts.hpp>
#include <boule/optimize/random_search.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What a search has asked and been told. It keeps the budget, and lets no settings out twice.
class search_ledger {
public:
    struct entry {
        std::vector<double> point{}; ///< In the unit cube, as search_space::encode gives it.
        double value = missing;      ///< Missing while pending, infinite if the trial failed.
    };

    search_ledger(search_space space, std::size_t budget, std::uint64_t seed)
        : space_(std::move(space)), budget_(budget), draws_(space_, std::numeric_limits<std::size_t>::max(), seed) {}

    [[nodiscard]] const search_space& space() const { return space_; }
    [[nodiscard]] const std::vector<entry>& entries() const { return entries_; }
    [[nodiscard]] std::size_t budget() const { return budget_; }
    [[nodiscard]] std::size_t asked() const { return asked_; }
    [[nodiscard]] bool spent() const { return asked_ >= budget_; }
    [[nodiscard]] bool knows(const std::vector<double>& point) const { return known_.contains(point); }

    /// The settings at a point of the unit cube, entered as pending; nothing if they were entered before.
    [[nodiscard]] std::optional<settings> claim(std::span<const double> point) { return claim(space_.decode(point)); }

    /// Random settings that are new; nothing if the space is exhausted.
    [[nodiscard]] std::optional<settings> claim_any() {
        while (const std::optional<settings> drawn = draws_.ask()) {
            if (std::optional<settings> fresh = claim(*drawn)) {
                return fresh;
            }
        }
        return std::nullopt;
    }

    /// The settings need not have been asked for: earlier results can start a search off.
    template <class = void>
    void record(const settings& values, double value) {
        std::vector<double> point = space_.encode(values);
        auto at = std::ranges::find(entries_.rbegin(), entries_.rend(), point, &entry::point);
        if (at == entries_.rend()) {
            known_.insert(point);
            entries_.push_back({std::move(point)});
            at = entries_.rbegin();
        }
        at->value = std::isfinite(value) ? value : infinity;
    }

    /// Up to `count` of the trials that succeeded, best first.
    template <class = void>
    [[nodiscard]] std::vector<entry> best(std::size_t count) const {
        std::vector<std::pair<double, std::size_t>> ranked;
        for (std::size_t i = 0; i < entries_.size(); ++i) {
            if (std::isfinite(entries_[i].value)) {
                ranked.emplace_back(entries_[i].value, i);
            }
        }
        std::vector<entry> leaders(std::min(count, ranked.size()));
        std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(leaders));
        for (std::size_t i = 0; i < leaders.size(); ++i) {
            leaders[i] = entries_[ranked[i].second];
        }
        return leaders;
    }

private:
    [[nodiscard]] std::optional<settings> claim(const settings& values) {
        std::vector<double> point = space_.encode(values);
        if (!known_.insert(point).second) {
            return std::nullopt;
        }
        entries_.push_back({std::move(point)});
        ++asked_;
        return values;
    }

    search_space space_;
    std::size_t budget_;
    random_search::search draws_;
    std::size_t asked_ = 0;
    std::vector<entry> entries_;
    std::set<std::vector<double>> known_;
};

/// Folds a coordinate back into [0, 1] as mirrors at both ends would.
[[nodiscard]] inline double reflected(double coordinate) {
    return 1 - std::abs(1 - std::fmod(std::abs(coordinate), 2));
}

} // namespace boule::inline BOULE_ARCH
