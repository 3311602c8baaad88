#pragma once

#include <boule/core/columns.hpp>
#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Borrowed rows to learn from. All but `inputs` and `outputs` may be empty.
struct dataset_view {
    matrix_view inputs{};
    vector_view outputs{};
    vector_view weights{};                      ///< Only their ratios matter.
    std::span<const int> groups{};              ///< Rows of one group are held out together.
    std::span<const std::uint8_t> train_only{}; ///< Non-zero: never scored; trained on unless its group is held out.
    std::span<const std::string> names{};       ///< Of the input columns.
    std::span<const column_info> schema{};      ///< Of the input columns. `names`, if present, override its names.

    [[nodiscard]] std::size_t rows() const { return inputs.rows(); }
    [[nodiscard]] std::size_t columns() const { return inputs.columns(); }
    [[nodiscard]] double weight(std::size_t row) const { return weights.empty() ? 1.0 : weights[row]; }
    [[nodiscard]] bool scored(std::size_t row) const { return train_only.empty() || train_only[row] == 0; }

    /// The number of levels of a categorical input; 0 for any other.
    [[nodiscard]] std::size_t get_level_count(std::size_t column) const {
        return schema.empty() ? 0 : schema[column].categories.size();
    }

    /// The column's name, or x1, x2, ... without names.
    [[nodiscard]] std::string name(std::size_t column) const {
        if (!names.empty()) {
            return names[column];
        }
        return schema.empty() || schema[column].name.empty() ? concat("x", column + 1) : schema[column].name;
    }

    /// `names` and `schema` merged, with an entry for each input.
    [[nodiscard]] std::vector<column_info> get_columns() const {
        std::vector<column_info> result(schema.begin(), schema.end());
        result.resize(columns());
        for (std::size_t j = 0; j < names.size() && j < result.size(); ++j) {
            result[j].name = names[j];
        }
        return result;
    }
};

/// Owned rows to learn from, with the fields of dataset_view.
struct dataset {
    matrix inputs{};
    std::vector<double> outputs{};
    std::vector<double> weights{};
    std::vector<int> groups{};
    std::vector<std::uint8_t> train_only{};
    std::vector<std::string> names{};
    std::vector<column_info> schema{};

    [[nodiscard]] std::size_t rows() const { return inputs.rows(); }
    [[nodiscard]] std::size_t columns() const { return inputs.columns(); }
    [[nodiscard]] dataset_view view() const { return {inputs, outputs, weights, groups, train_only, names, schema}; }
    operator dataset_view() const { return view(); }

    /// Replaces `schema` and `names`. Each stays empty unless it adds something.
    void set_columns(std::vector<column_info> input_columns) {
        schema = std::move(input_columns);
        names.assign(has_names(schema) ? schema.size() : 0, {});
        for (std::size_t j = 0; j < names.size(); ++j) {
            names[j] = schema[j].name;
        }
        if (std::ranges::all_of(schema, [](const column_info& column) { return column == column_info{column.name}; })) {
            schema.clear();
        }
    }
};

[[nodiscard]] inline dataset to_dataset(dataset_view data) {
    return {matrix(data.inputs),
            data.outputs.to_vector(),
            data.weights.to_vector(),
            {data.groups.begin(), data.groups.end()},
            {data.train_only.begin(), data.train_only.end()},
            {data.names.begin(), data.names.end()},
            {data.schema.begin(), data.schema.end()}};
}

/// Copies the given rows, in the given order.
[[nodiscard]] inline dataset select_rows(dataset_view data, std::span<const std::size_t> rows) {
    dataset part{.inputs = matrix(rows.size(), data.columns()),
                 .names = {data.names.begin(), data.names.end()},
                 .schema = {data.schema.begin(), data.schema.end()}};
    for (std::size_t i = 0; i < rows.size(); ++i) {
        require(rows[i] < data.rows(), "row index ", rows[i], " is not below ", data.rows());
        data.inputs.row(rows[i]).copy_to(part.inputs.row(i));
    }
    const auto pick = [&](const auto& from, auto& to) {
        to.resize(from.empty() ? 0 : rows.size());
        for (std::size_t i = 0; i < to.size(); ++i) {
            to[i] = from[rows[i]];
        }
    };
    pick(data.outputs, part.outputs);
    pick(data.weights, part.weights);
    pick(data.groups, part.groups);
    pick(data.train_only, part.train_only);
    return part;
}

/// A group number that no row has, for rows that are added to `data`.
[[nodiscard]] inline int get_unused_group(dataset_view data) {
    std::vector<std::uint8_t> is_used(data.groups.size() + 1);
    for (const int group : data.groups) {
        if (group >= 0 && std::cmp_less(group, is_used.size())) {
            is_used[static_cast<std::size_t>(group)] = 1;
        }
    }
    return static_cast<int>(std::ranges::find(is_used, 0) - is_used.begin());
}

/// Whether the outputs are 0 (no) and 1 (yes), and both occur.
[[nodiscard]] inline bool is_yes_no(vector_view outputs) {
    std::size_t yes_count = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (outputs[i] != 0 && outputs[i] != 1) {
            return false;
        }
        yes_count += outputs[i] == 1 ? 1 : 0;
    }
    return yes_count > 0 && yes_count < outputs.size();
}

enum class missing_inputs : std::uint8_t { refused, allowed };

/// Throws invalid_data, naming the row and column (counted from 1), unless the data can be fitted.
inline void check_dataset(dataset_view data, missing_inputs policy = missing_inputs::refused) {
    const std::size_t rows = data.rows();
    require<invalid_data>(rows > 0 && data.columns() > 0, "the data has ", rows, " rows and ", data.columns(),
                          " inputs; at least 1 of each is needed");
    require<invalid_data>(data.outputs.size() == rows, data.outputs.size(), " outputs for ", rows, " rows");
    const auto check_size = [](const char* field, std::size_t size, const char* dimension, std::size_t expected) {
        require<invalid_data>(size == 0 || size == expected, field, ".size() is ", size, "; expected 0 or the ",
                              dimension, " count ", expected);
    };
    check_size("weights", data.weights.size(), "row", rows);
    check_size("groups", data.groups.size(), "row", rows);
    check_size("train_only", data.train_only.size(), "row", rows);
    check_size("names", data.names.size(), "column", data.columns());
    check_size("schema", data.schema.size(), "column", data.columns());

    double total_weight = 0;
    for (std::size_t i = 0; i < rows; ++i) {
        const double weight = data.weight(i);
        require<invalid_data>(std::isfinite(data.outputs[i]), "row ", i + 1, ": the output is ", data.outputs[i]);
        require<invalid_data>(std::isfinite(weight) && weight >= 0, "row ", i + 1, ": the weight is ", weight,
                              "; it must be finite and at least 0");
        total_weight += weight;
        const vector_view row = data.inputs.row(i);
        for (std::size_t j = 0; j < row.size(); ++j) {
            if (!std::isfinite(row[j]) && (policy == missing_inputs::refused || !std::isnan(row[j]))) {
                fail<invalid_data>("row ", i + 1, ", column ", data.name(j), ": the value is ",
                                   std::isnan(row[j]) ? "missing; impute it or use trees" : "infinite");
            }
        }
    }
    require<invalid_data>(total_weight > 0, "all weights are 0");
}

/// Each row's weight, scaled to a mean of 1.
[[nodiscard]] inline std::vector<double> relative_weights(dataset_view data) {
    if (data.weights.empty()) {
        std::vector<double> ones(data.rows(), 1.0);
        return ones;
    }
    std::vector<double> weights = data.weights.to_vector();
    double total = 0;
    for (const double weight : weights) {
        total += weight;
    }
    for (double& weight : weights) {
        weight = weight / total * static_cast<double>(weights.size());
    }
    return weights;
}

} // namespace boule::inline BOULE_ARCH
