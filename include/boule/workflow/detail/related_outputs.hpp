#pragma once

#include <boule/core/scaling.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/workflow/domain_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Another output of the target that an output can learn from, as from a source.
struct related_output {
    std::size_t output = 0;
    std::vector<std::size_t> rows{};
};

/// Over the rows that have both outputs; 0 if they are fewer than 8.
[[nodiscard]] inline double get_output_correlation(const domain_rows& target, std::size_t first, std::size_t second) {
    std::vector<std::size_t> rows = target.find_rows_with(first);
    std::erase_if(rows, [&](std::size_t i) { return std::isnan(target.outputs(i, second)); });
    const scale first_scale = scale::of(target.select(first, rows).outputs);
    const scale second_scale = scale::of(target.select(second, rows).outputs);
    double total = 0;
    for (const std::size_t i : rows) {
        total += first_scale.apply(target.outputs(i, first)) * second_scale.apply(target.outputs(i, second));
    }
    return rows.size() < 8 ? 0 : total / static_cast<double>(rows.size());
}

/// Up to two outputs for one that has at most 200 rows. An output that many more runs have gives those runs. With
/// `shares_runs`, one that correlates with it gives all its runs, which costs a fit of it in every fold. No run
/// is taken from a group that has this output, as a fold could not hold that group out.
template <class = void>
[[nodiscard]] std::vector<related_output> find_related_outputs(const domain_rows& target, std::size_t output,
                                                               bool shares_runs) {
    const std::size_t row_count = target.find_rows_with(output).size();
    const std::set<int> groups(std::from_range, target.with_output(output).groups);
    std::vector<related_output> related;
    for (std::size_t other = 0; other < target.outputs.columns() && row_count <= 200; ++other) {
        std::vector<std::size_t> rows = target.find_rows_with(other);
        if (other == output || is_yes_no(target.select(other, rows).outputs)) {
            continue;
        }
        std::erase_if(rows, [&](std::size_t i) { return !target.groups.empty() && groups.contains(target.groups[i]); });
        const bool gives_all = shares_runs && rows.size() >= row_count && rows.size() <= 200 &&
                               std::abs(get_output_correlation(target, output, other)) >= 0.6;
        std::erase_if(rows, [&](std::size_t i) { return !gives_all && !std::isnan(target.outputs(i, output)); });
        if (rows.size() >= std::max<std::size_t>(8, row_count / 2)) {
            related.push_back({other, std::move(rows)});
        }
    }
    std::ranges::stable_sort(related, std::greater{}, [&](const related_output& next) {
        return std::abs(get_output_correlation(target, output, next.output));
    });
    related.resize(std::min<std::size_t>(related.size(), 2));
    return related;
}

} // namespace boule::inline BOULE_ARCH::detail
