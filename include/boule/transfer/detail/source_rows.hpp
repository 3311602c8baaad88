#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/level_map.hpp>
#include <boule/core/scaling.hpp>
#include <boule/transfer/column_match.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Checked copies that all copies of a bound regressor share.
[[nodiscard]] inline std::shared_ptr<const std::vector<dataset>> copy_sources(std::span<const dataset_view> sources) {
    auto copies = std::make_shared<std::vector<dataset>>();
    for (const dataset_view& source : sources) {
        check_dataset(source, missing_inputs::allowed);
        copies->push_back(to_dataset(source));
    }
    return copies;
}

/// The target's columns, with the levels that only the sources have after its own.
[[nodiscard]] inline std::vector<column_info> merge_source_levels(dataset_view target,
                                                                  std::span<const dataset> sources) {
    std::vector<column_info> columns = target.get_columns();
    for (const dataset& source : sources) {
        columns = merge_levels(std::move(columns), source.view().get_columns());
    }
    return columns;
}

/// Appends the inputs, outputs and weights of `rows`.
inline void append_rows(dataset& table, const dataset& rows) {
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        table.inputs.append_row(rows.inputs.row(i));
        table.outputs.push_back(rows.outputs[i]);
        table.weights.push_back(rows.weights[i]);
    }
}

struct moved_source {
    dataset rows;                              ///< With the source's own outputs, and weights of mean 1.
    std::vector<std::size_t> source_indices{}; ///< Of the numeric columns that were moved.
    std::vector<std::size_t> target_indices{};
};

/// The source's rows in the target's columns; `scaling` is as in source_columns::match. A column that the source lacks
/// takes the target's mean, or the unseen level. So does one that it holds constant, unless the scaling is shared.
template <class = void>
[[nodiscard]] moved_source move_to_target_columns(dataset_view source, dataset_view target,
                                                  std::optional<input_scaling> scaling) {
    const source_columns columns(source);
    const std::vector<column_match::link> links = columns.match(target, scaling).links();
    const std::vector<scale> scales = column_scaling::of_inputs(target).scales();
    std::vector<double> default_row;
    for (std::size_t j = 0; j < target.columns(); ++j) {
        const std::size_t level_count = target.get_level_count(j);
        default_row.push_back(level_count > 0 ? static_cast<double>(level_count) : scales[j].centre);
    }
    moved_source result{{.outputs = source.outputs.to_vector(), .weights = relative_weights(source)}};
    result.rows.set_columns(target.get_columns());
    for (std::size_t i = 0; i < source.rows(); ++i) {
        result.rows.inputs.append_row(default_row);
    }
    for (std::size_t j = 0; j < source.columns(); ++j) {
        if (!links[j].origin || (columns.scales()[j].constant() && scaling != input_scaling::shared)) {
            continue;
        }
        const std::size_t index = *links[j].origin;
        const bool is_categorical = source.get_level_count(j) > 0;
        const level_map levels = is_categorical ? level_map(source.schema[j], target.schema[index]) : level_map();
        for (std::size_t i = 0; i < source.rows(); ++i) {
            result.rows.inputs(i, index) =
                links[j].from.invert(links[j].to.apply(levels.apply(source.inputs(i, j), j)));
        }
        if (!is_categorical) {
            result.source_indices.push_back(j);
            result.target_indices.push_back(index);
        }
    }
    return result;
}

} // namespace boule::inline BOULE_ARCH::detail
