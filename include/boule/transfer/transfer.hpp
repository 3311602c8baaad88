#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/level_map.hpp>

#include <cmath>
#include <cstddef>
#include <set>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Does all the work on the source at once, and returns a Regressor that is fitted on target rows alone.
template <Regressor R, TransferStrategy<R> Strategy>
[[nodiscard]] Regressor auto transfer(const R& regressor, const Strategy& strategy, dataset_view source,
                                      const fit_context& context = {}) {
    return strategy.bind(regressor, source, context);
}

/// Ignores the source: the baseline of every comparison.
struct no_transfer {
    template <Regressor R>
    [[nodiscard]] static R bind(const R& regressor, dataset_view /*source*/, const fit_context& /*context*/) {
        return regressor;
    }
};

/// The source less each row that stands in the target too: whose output, and inputs in all columns that match_columns
/// pairs, are equal. Call it before cross-validating a transfer whose tables may overlap, or the source hands the model
/// the rows that it is scored on.
template <class = void>
[[nodiscard]] dataset without_rows_of(dataset_view source, dataset_view target) {
    check_dataset(source, missing_inputs::allowed);
    check_dataset(target, missing_inputs::allowed);
    const std::vector<column_info> source_schema = source.get_columns();
    const std::vector<column_info> target_schema = target.get_columns();
    const column_indices matches = match_columns(source_schema, target_schema);
    std::vector<level_map> levels(source.columns());
    std::vector<std::size_t> source_indices;
    std::vector<std::size_t> target_indices;
    for (std::size_t j = 0; j < matches.size(); ++j) {
        if (matches[j]) {
            source_indices.push_back(j);
            target_indices.push_back(*matches[j]);
            levels[j] = {source_schema[j], target_schema[*matches[j]]};
        }
    }
    const auto make_key = [](dataset_view data, std::size_t i, const std::vector<std::size_t>& columns,
                             std::span<const level_map> maps = {}) {
        std::vector<double> key{data.outputs[i]};
        for (const std::size_t j : columns) {
            const double value = maps.empty() ? data.inputs(i, j) : maps[j].apply(data.inputs(i, j), j);
            key.push_back(std::isnan(value) ? infinity : value);
        }
        return key;
    };
    std::set<std::vector<double>> target_keys;
    for (std::size_t i = 0; i < target.rows() && !target_indices.empty(); ++i) {
        target_keys.insert(make_key(target, i, target_indices));
    }
    std::vector<std::size_t> kept_rows;
    for (std::size_t i = 0; i < source.rows(); ++i) {
        if (!target_keys.contains(make_key(source, i, source_indices, levels))) {
            kept_rows.push_back(i);
        }
    }
    return select_rows(source, kept_rows);
}

} // namespace boule::inline BOULE_ARCH
