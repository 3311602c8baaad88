#pragma once

#include <boule/core/matrix.hpp>
#include <boule/io/csv/detail/fields.hpp>
#include <boule/io/csv/detail/sample.hpp>
#include <boule/text/parse_number.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A column's cells: as values while all are plain numbers, else as spelled, to be looked at together.
struct cells {
    bool spelled = false;
    bool is_id = false; ///< Named as an id: any cell but a plain integer makes the column spelled.
    std::vector<double> values{};
    std::vector<std::string_view> fields{};
};

/// The number in a field, with or without a unit. `mark` is tried first. NaN if there is none.
[[nodiscard]] inline double parse_field_number(std::string_view field, decimal_mark mark) {
    const decimal_mark other_mark = mark == decimal_mark::point ? decimal_mark::comma : decimal_mark::point;
    for (const std::string_view text : {content(field), split_measure(content(field)).first}) {
        for (const decimal_mark next : {mark, other_mark}) {
            if (const std::optional<double> value = parse_number(text, next)) {
                return *value;
            }
        }
    }
    return missing;
}

/// The values that `statistic`, a result of statistic_of, can have for `values`, which are at least 2.
[[nodiscard]] inline std::vector<double> compute_statistic(std::string_view statistic, std::vector<double> values) {
    const auto count = static_cast<double>(values.size());
    if (statistic == "min" || statistic == "max") {
        return {statistic == "min" ? std::ranges::min(values) : std::ranges::max(values)};
    }
    if (statistic == "median") {
        std::sort(values.begin(), values.end());
        return {std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2])};
    }
    const double mean = std::reduce(values.begin(), values.end()) / count;
    double squares = 0;
    for (const double value : values) {
        squares += (value - mean) * (value - mean);
    }
    return statistic.starts_with('s') ? std::vector{std::sqrt(squares / count), std::sqrt(squares / (count - 1))}
                                      : std::vector{mean};
}

/// Whether the numbers of `row` are `statistic` of `columns`, to their last written digit. A minimum or maximum must
/// agree in every column, and another statistic in more than half of those that vary.
[[nodiscard]] inline bool matches_statistic(const record& row, std::string_view statistic,
                                            std::span<const cells> columns, decimal_mark mark) {
    std::size_t match_count = 0;
    std::size_t mismatch_count = 0;
    for (std::size_t j = 0; j < std::min(columns.size(), row.fields.size()); ++j) {
        const double stated = parse_field_number(row.fields[j], mark);
        if (std::isnan(stated)) {
            continue;
        }
        std::vector<double> values = columns[j].values;
        for (const std::string_view field : columns[j].fields) {
            values.push_back(parse_field_number(field, mark));
        }
        std::erase_if(values, [](double value) { return std::isnan(value); });
        if (values.size() < 2) {
            ++mismatch_count;
            continue;
        }
        const std::string_view text = content(row.fields[j]);
        const std::size_t point = text.find_last_of(".,");
        const std::size_t decimals = point == std::string_view::npos ? 0 : leading_digits(text.substr(point + 1));
        const double range = std::ranges::max(values) - std::ranges::min(values);
        const bool is_extreme = statistic == "min" || statistic == "max";
        const double tolerance = std::max(0.5 * std::pow(0.1, decimals), is_extreme ? 0 : 0.01 * range);
        const bool is_match = std::ranges::any_of(compute_statistic(statistic, values),
                                                  [&](double value) { return std::abs(value - stated) <= tolerance; });
        match_count += is_match && range > 0 ? 1 : 0;
        mismatch_count += is_match ? 0 : 1;
    }
    return mismatch_count == 0 || (statistic != "min" && statistic != "max" && match_count > mismatch_count);
}

/// Whether `statistic`, a result of statistic_of, is one that names no recipe.
[[nodiscard]] inline bool is_total(std::string_view statistic) {
    return statistic.contains("total") || statistic == "sum" || statistic == "count";
}

/// Whether `row`, which is not blank, summarises `columns`. A word such as `max` can also name a recipe, so in a column
/// of text it counts only if it is new there and the row's numbers agree with it.
[[nodiscard]] inline bool is_summary_row(const record& row, std::span<const cells> columns, decimal_mark mark) {
    const std::string statistic = statistic_of(row);
    const auto label = std::ranges::find_if(row.fields, [](auto field) { return !content(field).empty(); });
    const auto index = static_cast<std::size_t>(label - row.fields.begin());
    if (statistic.empty() || index >= columns.size()) {
        return !statistic.empty();
    }
    const std::vector<std::string_view>& labels = columns[index].fields;
    if (std::ranges::any_of(labels, [&](auto field) { return fold_case(content(field)) == statistic; })) {
        return false;
    }
    const bool can_be_name =
        !is_total(statistic) && !content(*label).ends_with(':') &&
        std::ranges::any_of(labels, [](auto field) { return classify(content(field)) == cell_class::word; });
    return !can_be_name || matches_statistic(row, statistic, columns, mark);
}

} // namespace boule::inline BOULE_ARCH::detail
