#pragma once

#include <boule/core/context.hpp>
#include <boule/crystal/furnace/hot_zone/solve_hot_zone.hpp>
#include <boule/numerics/significant.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>
#include <boule/workflow/hot_zone/zone_columns.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

// Many cases of one hot zone, from and to tables.

namespace boule::inline BOULE_ARCH::furnace {

/// For each row, `values` and the settings that the table's columns hold. Throws invalid_data if no column is a
/// setting, if one is also among `values`, or if a value is missing.
[[nodiscard]] inline std::vector<settings> read_zone_cases(const table& rows, const hot_zone& zone,
                                                           const settings& values, std::vector<diagnostic>& notes) {
    require<invalid_data>(rows.rows() > 0, rows.source_name, ": it has no rows");
    const std::vector<column_match> matches = match_zone_columns(rows, zone, get_setting_names(zone), &notes);
    require<invalid_data>(!matches.empty(), rows.source_name,
                          ": no column has the name of one of the hot zone's settings, ",
                          excerpt(join(get_setting_names(zone)), 600));
    std::vector<settings> cases(rows.rows(), values);
    for (const auto& [column_name, binding] : matches) {
        require<invalid_data>(values.find(binding.name) == nullptr, binding.name, " is both set and a column of ",
                              rows.source_name);
        const std::vector<double>& numbers = finite_numbers(rows, rows.at(column_name));
        for (std::size_t i = 0; i < cases.size(); ++i) {
            if (std::isnan(numbers[i])) {
                fail<invalid_data>(rows.format_location(i, column_name), ": the value is missing");
            }
            cases[i].set({binding.name, (binding.scale * numbers[i]) + binding.offset});
        }
    }
    std::vector<std::string> unused;
    for (const column& cells : rows.columns) {
        if (cells.kind == column_kind::number &&
            !std::ranges::contains(matches, cells.name, &column_match::column_name)) {
            unused.push_back(cells.name);
        }
    }
    if (!unused.empty()) {
        notes.push_back(make_diagnostic(rows.source_name, ": the hot zone has no setting for ",
                                        excerpt(join(unused), 300), ", so these columns are not simulated."));
    }
    return cases;
}

/// Solves each case on the context's threads; one that cannot be built comes back as `impossible`, with the reason.
/// `on_solved`, if set, sees each result with its fields, possibly concurrently. The returned results have no fields.
template <std::floating_point Scalar = double>
[[nodiscard]] std::vector<zone_result>
solve_zone_cases(const hot_zone& zone, std::span<const settings> cases, const solver_options& options,
                 const std::function<void(std::size_t, const zone_result&)>& on_solved = {},
                 const fit_context& context = {}) {
    std::vector<zone_result> results(cases.size());
    context.for_each("furnace cases", cases.size(), [&](std::size_t i) {
        try {
            results[i] = solve_hot_zone<Scalar>(zone, cases[i], options);
        } catch (const invalid_option& conflict) {
            results[i].reason = conflict.what();
        } catch (const numerical_failure& failure) {
            results[i].reason = failure.what();
        }
        if (on_solved) {
            on_solved(i, results[i]);
        }
        results[i].fields = {};
    });
    return results;
}

/// A column for each setting of the cases.
[[nodiscard]] inline table tabulate_settings(std::span<const settings> cases) {
    table rows;
    for (const setting& first : cases.front()) {
        column cells{.name = first.name};
        std::ranges::transform(cases, std::back_inserter(cells.values),
                               [&](const settings& next) { return next[first.name]; });
        rows.add(std::move(cells));
    }
    return rows;
}

/// `rows`, which may have no columns, then each output, status and reason. Outputs are blank where a case is not valid.
/// A column that has the name of one of these gains the suffix _given.
[[nodiscard]] inline table tabulate_results(table rows, std::span<const zone_result> results) {
    constexpr int digit_count = 6;
    const auto add_column = [&rows](column cells) {
        for (std::string name = cells.name; std::ranges::contains(rows.columns, cells.name, &column::name);) {
            if (name += "_given"; !std::ranges::contains(rows.columns, name, &column::name)) {
                std::ranges::find(rows.columns, cells.name, &column::name)->name = name;
            }
        }
        rows.add(std::move(cells));
    };
    const auto first_valid = std::ranges::find_if(results, &zone_result::is_valid);
    for (const setting& output : first_valid == results.end() ? settings() : first_valid->outputs) {
        column cells{.name = output.name};
        for (const zone_result& result : results) {
            const setting* value = result.is_valid() ? result.outputs.find(output.name) : nullptr;
            cells.values.push_back(
                value == nullptr ? missing
                                 : significant(value->value, output.name == "energy_imbalance" ? 1 : digit_count));
        }
        add_column(std::move(cells));
    }
    column statuses{.name = "status", .kind = column_kind::text};
    column reasons{.name = "reason", .kind = column_kind::text};
    for (const zone_result& result : results) {
        statuses.texts.emplace_back(name_of(result.status));
        reasons.texts.push_back(result.reason);
    }
    add_column(std::move(statuses));
    add_column(std::move(reasons));
    return rows;
}

} // namespace boule::inline BOULE_ARCH::furnace
