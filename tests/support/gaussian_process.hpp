#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>
#include <boule/core/state.hpp>
#include <boule/kernels/rbf.hpp>
#include <boule/models/gaussian_process/function.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace boule::test {

/// Simulated rows. An input is uniform in [0, 1) if its level count is 0, and otherwise a random level.
template <class Function>
dataset sample_with_levels(std::size_t row_count, const std::vector<std::size_t>& level_counts, double noise,
                           std::uint64_t seed, const Function& function) {
    random_engine random(seed);
    dataset data{.inputs = matrix(row_count, level_counts.size())};
    for (const std::size_t level_count : level_counts) {
        column_info& column = data.schema.emplace_back();
        for (std::size_t level = 0; level < level_count; ++level) {
            column.categories.push_back(concat("level ", level));
        }
    }
    for (std::size_t i = 0; i < row_count; ++i) {
        for (std::size_t j = 0; j < level_counts.size(); ++j) {
            data.inputs(i, j) =
                level_counts[j] == 0 ? random.uniform() : static_cast<double>(random.below(level_counts[j]));
        }
        data.outputs.push_back(function(data.inputs.row(i)) + (noise * random.normal()));
    }
    return data;
}

/// The number of `rows` that stand, to 6 digits, as consecutive numbers in any list of the state.
inline std::size_t count_rows_in_lists(const state& saved, const matrix& rows) {
    const auto is_close = [](double left, double right) { return std::abs(left - right) <= 1e-6 * std::abs(right); };
    std::size_t count = 0;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        count += std::ranges::search(saved.numbers(), rows.row(i), is_close).empty() ? 0 : 1;
    }
    for (const state& item : saved.items()) {
        count += count_rows_in_lists(item, rows);
    }
    return count;
}

/// Calls visit(function) for each Gaussian process function at any depth of the state, on `Kernel` or on rbf.
template <class Kernel, class Visit>
void for_each_saved_function(const state& saved, const Visit& visit) {
    if (saved.find("input_warps") != nullptr) {
        const state_reader in(saved);
        if (in["kernel"]["kind"].text() == rbf::kind()) {
            visit(gp_function<rbf>::load(in));
        } else {
            visit(gp_function<Kernel>::load(in));
        }
    }
    for (const state& item : saved.items()) {
        for_each_saved_function<Kernel>(item, visit);
    }
}

/// How often one of `rows` occurs in the state, raw or under any saved process's warps, or among such a process's
/// points. A process may have further inputs after those of the rows.
template <class Kernel>
std::size_t count_saved_rows(const state& saved, const matrix& rows) {
    std::size_t count = count_rows_in_lists(saved, rows);
    for_each_saved_function<Kernel>(saved, [&](const auto& function) {
        gp_warps warps = function.warps();
        warps.inputs.resize(rows.columns());
        const matrix warped = warps.apply(rows);
        count +=
            count_rows_in_lists(saved, warped) + count_rows_in_lists(function.covariance().points().values(), warped);
    });
    return count;
}

} // namespace boule::test
