#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/design/goal.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Past, pending and possible runs, as rows of any one set of columns that a Gaussian process can learn from. No cell
/// of a run may be missing. Each `_values` matrix has a row for each of those runs and a column for each response.
struct run_pool {
    matrix known{};      ///< A row for each of a response's known values.
    matrix candidates{}; ///< The runs to choose from.
    matrix failed{};     ///< Runs that gave no result. Similar candidates get a lower score.
    matrix pending{};    ///< Runs in progress. They count as chosen.
    matrix source{};     ///< Runs of a process that may be related, such as another material. May be empty.

    matrix source_values{}; ///< The source's results; missing where it has none. Their units need not be the target's.
    /// Required if a response is exact. For another response, the predictions of a fitted model, or missing values:
    /// they are used if the response's test_rmse is below the surrogate's own error.
    matrix candidate_values{};
    matrix pending_values{}; ///< As candidate_values.

    /// The indices of the columns whose values are codes of unordered levels. One-hot columns need not be listed.
    std::vector<std::size_t> categorical_columns{};

    /// Throws invalid_data, naming the field, unless the shapes agree with each other and with `responses`, and every
    /// cell of a run and every value of an exact response is finite.
    void check(std::span<const response> responses) const {
        check_runs("candidates", candidates);
        check_runs("known", known);
        check_runs("failed", failed);
        check_runs("pending", pending);
        check_runs("source", source);
        for (const std::size_t column : categorical_columns) {
            require<invalid_data>(column < candidates.columns(), "categorical_columns holds ", column,
                                  "; expected an index below ", candidates.columns());
        }
        check_shape("source_values", source_values, source.rows(), responses.size());
        const bool has_exact = std::ranges::any_of(responses, &response::is_exact);
        if (has_exact || candidate_values.rows() > 0) {
            check_shape("candidate_values", candidate_values, candidates.rows(), responses.size());
        }
        if (has_exact || pending_values.rows() > 0) {
            check_shape("pending_values", pending_values, pending.rows(), responses.size());
        }
        for (std::size_t k = 0; k < responses.size(); ++k) {
            require<invalid_data>(responses[k].known.size() == known.rows(), "response ", responses[k].name, " has ",
                                  responses[k].known.size(), " known values; expected the row count ", known.rows());
            require<invalid_data>(
                std::ranges::none_of(responses[k].known, [](double value) { return std::isinf(value); }), "response ",
                responses[k].name, " has an infinite known value; expected finite or missing values");
            if (responses[k].is_exact) {
                check_finite("candidate_values", candidate_values, k);
                check_finite("pending_values", pending_values, k);
            }
        }
    }

private:
    static void check_shape(std::string_view name, const matrix& values, std::size_t row_count,
                            std::size_t column_count) {
        require<invalid_data>(values.rows() == row_count && (row_count == 0 || values.columns() == column_count), name,
                              " has ", values.rows(), " rows of ", values.columns(), " values; expected ", row_count,
                              " rows of ", column_count);
    }

    static void check_finite(std::string_view name, const matrix& values, std::size_t column) {
        for (std::size_t i = 0; i < values.rows(); ++i) {
            require<invalid_data>(std::isfinite(values(i, column)), name, " has ", values(i, column), " in row ", i,
                                  ", column ", column, "; expected a finite number");
        }
    }

    void check_runs(std::string_view name, const matrix& runs) const {
        check_shape(name, runs, runs.rows(), (candidates.rows() == 0 ? runs : candidates).columns());
        for (std::size_t j = 0; j < runs.columns(); ++j) {
            check_finite(name, runs, j);
        }
    }
};

} // namespace boule::inline BOULE_ARCH
