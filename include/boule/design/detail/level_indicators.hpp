#pragma once

#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Replaces each categorical column by a column of 0 and 1 for each level that some runs have.
class level_indicators {
public:
    level_indicators() = default;

    level_indicators(const matrix& runs, std::span<const std::size_t> categorical_columns) {
        for (const std::size_t column : categorical_columns) {
            for (std::size_t i = 0; i < runs.rows(); ++i) {
                if (const std::pair level{column, runs(i, column)}; !std::ranges::contains(levels_, level)) {
                    levels_.push_back(level);
                }
            }
        }
    }

    /// The categorical columns become 0, and the indicators follow the last column.
    [[nodiscard]] std::vector<double> encode_run(std::span<const double> run) const {
        std::vector<double> result(run.begin(), run.end());
        for (const auto& [column, code] : levels_) {
            result[column] = 0;
            result.push_back(run[column] == code ? 1 : 0);
        }
        return result;
    }

    [[nodiscard]] matrix encode_runs(const matrix& runs) const {
        matrix result;
        for (std::size_t i = 0; i < runs.rows(); ++i) {
            result.append_row(encode_run(runs.row(i)));
        }
        return result;
    }

private:
    std::vector<std::pair<std::size_t, double>> levels_;
};

} // namespace boule::inline BOULE_ARCH::detail
