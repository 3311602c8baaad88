#pragma once

#include <boule/core/error.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/run_order.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>
#include <boule/text/number_format.hpp>
#include <boule/validation/repeats.hpp>
#include <boule/workflow/domain_rows.hpp>

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Sets the schema, order, row numbers and labels of `result`, whose inputs are `inputs` of `rows`.
inline void describe_rows(const table& rows, std::span<const variable> inputs, domain_rows& result,
                          std::vector<diagnostic>* notes = nullptr) {
    for (std::size_t j = 0; j < inputs.size() && std::ranges::any_of(inputs, &variable::is_categorical); ++j) {
        result.schema.push_back({.name = inputs[j].name, .categories = inputs[j].categories});
    }
    result.order = find_run_order(rows);
    result.times = get_run_times(rows, result.order, notes);
    const auto id = std::ranges::find_if(rows.columns, is_id);
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        result.row_numbers.push_back(1 + (rows.original_rows.empty() ? i : rows.original_rows[i]));
        if (id != rows.columns.end()) {
            result.labels.push_back(id->text(i));
        }
    }
}

/// Whether the groups are rounds of the same recipes: holding one out would score recipes that the others have taught.
[[nodiscard]] inline bool groups_share_recipes(const domain_rows& rows, std::span<const int> groups) {
    const recipe_numbers recipes = number_recipes({.inputs = rows.inputs, .schema = rows.schema});
    return recipes.count >= 6 && 3 * recipes.count <= 2 * groups.size() && merge_groups(groups, recipes).count == 1;
}

/// Sets the groups of `result` from the column `requested` of `rows`, as column_roles::group describes.
inline void assign_groups(const table& rows, const std::string& requested, bool is_source, domain_rows& result,
                          std::vector<diagnostic>& notes) {
    const column* labels = requested.empty() ? nullptr : rows.find(requested);
    if (labels == nullptr && requested != "none") {
        labels = requested.empty() || is_source ? find_run_label(rows) : &rows.at(requested);
    }
    const auto one_run = [](const column& cells) {
        return is_id(cells) && cells.size() > 1 && !cells.is_missing(0) && std::ranges::max(group_numbers(cells)) == 0;
    };
    if (labels == nullptr && requested.empty() && !is_source && std::ranges::any_of(rows.columns, one_run)) {
        notes.push_back(make_diagnostic(
            rows.source_name, ": all rows have one id, so errors hold within that run and say nothing of another."));
    }
    if (labels != nullptr && (!requested.empty() || !groups_share_recipes(result, group_numbers(*labels)))) {
        result.group = labels->name;
        result.groups = group_numbers(*labels);
        notes.push_back(make_diagnostic(
            rows.source_name, ": rows are held out in whole groups by ", labels->name, " (",
            format_count(static_cast<std::size_t>(std::ranges::max(result.groups)) + 1, "group"), ")",
            requested.empty() ? make_diagnostic(", as rows of one run are alike; ",
                                                option_ref{"column_roles::group", "none"}, " holds out single rows.")
                              : diagnostic(".")));
    }
}

/// Where one file's runs are cut into source and target, the source would tell of the runs that are held out. A
/// label is one run only if its two parts adjoin in the file, as numbering may restart for each material.
[[nodiscard]] inline table remove_shared_runs(table source, const table& target, const std::string& group,
                                              std::vector<diagnostic>& notes) {
    const auto file_of = [](const table& rows) { return rows.source_name.substr(0, rows.source_name.rfind(" [")); };
    if (group.empty() || file_of(source) != file_of(target) || source.lines.empty() || target.lines.empty()) {
        return source;
    }
    const column& labels = source.at(group);
    std::set<std::string> shared;
    for (std::size_t i = 0; i < source.rows(); ++i) {
        const auto [first, last] = std::pair(std::ranges::lower_bound(target.lines, source.lines[i] - 1),
                                             std::ranges::upper_bound(target.lines, source.lines[i] + 1));
        for (auto line = first; line < last; ++line) {
            if (target.at(group).text(static_cast<std::size_t>(line - target.lines.begin())) == labels.text(i)) {
                shared.insert(labels.text(i));
            }
        }
    }
    std::vector<std::size_t> kept(source.rows());
    std::iota(kept.begin(), kept.end(), std::size_t{0});
    std::erase_if(kept, [&](std::size_t i) { return shared.contains(labels.text(i)); });
    require<invalid_data>(!kept.empty(), source.source_name,
                          ": every run of the source stands in the target too, so none ", "could be held out; ",
                          option_ref{"column_roles::group", "none"}, " scores single rows instead");
    if (!shared.empty()) {
        notes.push_back(make_diagnostic(source.source_name, ": ", format_count(shared.size(), "run"),
                                        " left out of the source, as the same stand in the target."));
    }
    return select_rows(source, kept);
}

} // namespace boule::inline BOULE_ARCH::detail
