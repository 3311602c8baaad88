#pragma once

#include <boule/core/columns.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/table/run_order.hpp>

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One table's rows. A source's inputs are those that it shares with the target, under the target's names, then its
/// own.
struct domain_rows {
    std::string name{};
    std::vector<std::string> input_names{};
    matrix inputs{};
    matrix outputs{};
    std::string group{}; ///< The column whose groups are held out whole; empty if there is none.
    std::vector<int> groups{};
    std::string material{};            ///< One of the process's materials; empty if it is unknown.
    std::vector<column_info> schema{}; ///< Parallel to input_names; empty if no input is categorical.

    run_order order{};
    std::vector<double> times{};            ///< From the column of `order`; empty if there is none.
    std::vector<std::size_t> row_numbers{}; ///< In the table as it was read, from 1.
    std::vector<std::string> labels{};      ///< Each row's id; empty if the table has none.

    /// The indices of the rows that have this output.
    [[nodiscard]] std::vector<std::size_t> find_rows_with(std::size_t output) const {
        require(output < outputs.columns(), "output index ", output, " is not below ", outputs.columns());
        return find_indices(outputs.rows(), [&](std::size_t i) { return !std::isnan(outputs(i, output)); });
    }

    /// The rows at `indices`, with this output.
    [[nodiscard]] dataset select(std::size_t output, std::span<const std::size_t> indices) const {
        return select_rows({.inputs = inputs,
                            .outputs = outputs.column(output),
                            .groups = groups,
                            .names = input_names,
                            .schema = schema},
                           indices);
    }

    [[nodiscard]] dataset with_output(std::size_t output) const { return select(output, find_rows_with(output)); }
};

namespace detail {

[[nodiscard]] inline column_indices match_names(std::span<const std::string> expected,
                                                std::span<const std::string> available) {
    const auto describe_columns = [](std::span<const std::string> names) {
        std::vector<column_info> columns;
        for (const std::string& name : names) {
            columns.push_back({.name = name});
        }
        return columns;
    };
    return match_columns(describe_columns(expected), describe_columns(available));
}

} // namespace detail

/// The columns `requested` of `values`, whose columns are called `names`. One that it lacks is all missing.
[[nodiscard]] inline matrix columns_named(matrix_view values, std::span<const std::string> names,
                                          std::span<const std::string> requested) {
    const column_indices indices = detail::match_names(requested, names);
    matrix result(values.rows(), requested.size(), missing);
    for (std::size_t j = 0; j < indices.size(); ++j) {
        if (const std::optional<std::size_t> index = indices[j]) {
            for (std::size_t i = 0; i < values.rows(); ++i) {
                result(i, j) = values(i, *index);
            }
        }
    }
    return result;
}

namespace detail {

/// The outputs of `data` and its inputs `names`, with their schema. An input that it lacks is numeric and all missing.
[[nodiscard]] inline dataset select_named_inputs(dataset_view data, const std::vector<std::string>& names) {
    dataset result{
        .inputs = columns_named(data.inputs, data.names, names), .outputs = data.outputs.to_vector(), .names = names};
    for (const std::optional<std::size_t> index : match_names(names, data.names)) {
        result.schema.push_back(index && !data.schema.empty() ? data.schema[*index] : column_info{});
    }
    return result;
}

} // namespace detail

/// The names of the inputs that both have, in the order of `first`.
[[nodiscard]] inline std::vector<std::string> shared_inputs(const domain_rows& first, const domain_rows& second) {
    const column_indices indices = detail::match_names(first.input_names, second.input_names);
    std::vector<std::string> names;
    for (std::size_t j = 0; j < indices.size(); ++j) {
        if (indices[j]) {
            names.push_back(first.input_names[j]);
        }
    }
    return names;
}

} // namespace boule::inline BOULE_ARCH
