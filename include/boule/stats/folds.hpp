#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/options.hpp>
#include <boule/core/random.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The scored rows of each group, or each scored row alone, for the units that have weight or else for the others.
[[nodiscard]] inline std::vector<std::vector<std::size_t>> get_units(dataset_view data, bool has_weight) {
    std::vector<std::vector<std::size_t>> units;
    if (data.weights.empty() && !has_weight) {
        return units;
    }
    std::map<int, std::size_t> unit_of_group;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        if (data.scored(i)) {
            const std::size_t next = units.size();
            const std::size_t unit =
                data.groups.empty() ? next : unit_of_group.try_emplace(data.groups[i], next).first->second;
            units.resize(std::max(next, unit + 1));
            units[unit].push_back(i);
        }
    }
    std::erase_if(units, [&](const std::vector<std::size_t>& unit) {
        return has_weight != std::ranges::any_of(unit, [&](std::size_t i) { return data.weight(i) > 0; });
    });
    return units;
}

} // namespace detail

/// The sets of rows that are held out together: the groups, or single rows without groups. Train-only rows are in
/// none, and sets without weight do not count.
[[nodiscard]] inline std::vector<std::vector<std::size_t>> holdout_units(dataset_view data) {
    return detail::get_units(data, true);
}

/// The fold that tests `test_rows`. It trains on all other rows, less the train-only rows of a tested group.
[[nodiscard]] inline fold make_fold(dataset_view data, const std::vector<std::size_t>& test_rows) {
    std::vector<std::uint8_t> is_tested(data.rows());
    std::set<int> tested_groups;
    for (const std::size_t i : test_rows) {
        is_tested[i] = 1;
        if (!data.groups.empty() && !data.train_only.empty()) {
            tested_groups.insert(data.groups[i]);
        }
    }
    fold result;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        if (is_tested[i] != 0) {
            result.test.push_back(i);
        } else if (tested_groups.empty() || !tested_groups.contains(data.groups[i])) {
            result.train.push_back(i);
        }
    }
    return result;
}

/// The rows below `row_count` that a fold neither trains on nor tests.
[[nodiscard]] inline std::vector<std::size_t> get_excluded_rows(const fold& rows, std::size_t row_count) {
    std::vector<std::size_t> excluded;
    for (std::size_t i = 0; i < row_count && rows.train.size() + rows.test.size() + excluded.size() < row_count; ++i) {
        if (!std::ranges::binary_search(rows.train, i) && !std::ranges::binary_search(rows.test, i)) {
            excluded.push_back(i);
        }
    }
    return excluded;
}

/// Shuffled folds of about equal size that keep groups whole. Fewer groups or rows than folds give one fold each.
struct k_fold {
    std::size_t folds = 10;

    template <class = void>
    [[nodiscard]] std::vector<fold> split(dataset_view data, std::uint64_t seed) const {
        require(folds >= 2, "folds is ", folds, "; it must be at least 2");
        check_dataset(data, missing_inputs::allowed);
        std::vector<std::vector<std::size_t>> units = holdout_units(data);
        require<invalid_data>(units.size() >= 2, "holding out needs at least 2 ",
                              data.groups.empty() ? "rows" : "groups", " with weight, and there are ", units.size());
        random_engine(seed).shuffle(units);
        std::stable_sort(units.begin(), units.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });

        // The units with weight come first, so every fold tests one and trains on another.
        std::vector<std::vector<std::size_t>> tests(std::min(folds, units.size()));
        units.append_range(detail::get_units(data, false));
        for (const std::vector<std::size_t>& unit : units) {
            auto& smallest = *std::ranges::min_element(tests, {}, &std::vector<std::size_t>::size);
            smallest.insert(smallest.end(), unit.begin(), unit.end());
        }
        std::vector<fold> result;
        for (const std::vector<std::size_t>& test : tests) {
            result.push_back(make_fold(data, test));
        }
        return result;
    }
};

/// Leaves out one group at a time, or several where there are more than `max_fold_count`. Refuses data without groups.
struct by_group {
    std::size_t max_fold_count = 20;

    template <class = void>
    [[nodiscard]] std::vector<fold> split(dataset_view data, std::uint64_t seed) const {
        require<invalid_data>(!data.groups.empty(), "by_group needs rows with groups");
        return k_fold{max_fold_count}.split(data, seed);
    }
};

/// One random split that tests about `share` of the groups or rows. With fewer than two of them, it tests none.
[[nodiscard]] inline fold holdout(dataset_view data, double share, std::uint64_t seed) {
    at_least(0).below(1).check("share", share);
    std::vector<std::vector<std::size_t>> units = holdout_units(data);
    std::vector<std::size_t> test;
    if (units.size() >= 2 && share > 0) {
        random_engine(seed).shuffle(units);
        const auto unit_count = static_cast<std::size_t>(std::round(share * static_cast<double>(units.size())));
        units.resize(std::clamp<std::size_t>(unit_count, 1, units.size() - 1));
        for (const std::vector<std::size_t>& unit : units) {
            test.insert(test.end(), unit.begin(), unit.end());
        }
    }
    return make_fold(data, test);
}

/// The splitter's folds of the rows that have weight, or none where fewer than two rows or groups can be held out.
template <Splitter S>
[[nodiscard]] std::vector<fold> folds_if_any(const S& splitter, dataset_view data, std::uint64_t seed) {
    check_dataset(data, missing_inputs::allowed);
    std::vector<std::uint8_t> untested(data.rows());
    for (std::size_t i = 0; i < data.rows(); ++i) {
        untested[i] = data.scored(i) && data.weight(i) > 0 ? 0 : 1;
    }
    data.train_only = untested;
    return holdout_units(data).size() < 2 ? std::vector<fold>{} : splitter.split(data, seed);
}

} // namespace boule::inline BOULE_ARCH
