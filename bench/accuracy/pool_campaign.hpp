#pragma once

#include <boule/design/next_runs.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace boule::bench {

inline matrix gather_columns(const table& rows, const std::vector<std::string>& names) {
    matrix values(rows.rows(), names.size());
    for (std::size_t j = 0; j < names.size(); ++j) {
        const std::vector<double>& numbers = rows.numbers(names[j]);
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            values(i, j) = numbers[i];
        }
    }
    return values;
}

/// A campaign among recipes whose results are all known, and are revealed as the recipes are chosen.
struct pool_campaign {
    matrix inputs{};
    matrix outputs{}; ///< A column for each response.
    std::vector<std::size_t> chosen{};

    void add_runs(const std::optional<design_goal>& goal, std::size_t count, const fit_context& context) {
        run_pool pool;
        std::vector<response> responses(outputs.columns());
        std::vector<std::size_t> remaining;
        for (std::size_t i = 0; i < inputs.rows(); ++i) {
            if (!std::ranges::contains(chosen, i)) {
                remaining.push_back(i);
                pool.candidates.append_row(inputs.row(i));
            } else {
                pool.known.append_row(inputs.row(i));
                for (std::size_t k = 0; k < responses.size(); ++k) {
                    responses[k].known.push_back(outputs(i, k));
                }
            }
        }
        for (const std::size_t index : choose_next_runs(pool, responses, goal, count, context).indices) {
            chosen.push_back(remaining[index]);
        }
    }
};

} // namespace boule::bench
