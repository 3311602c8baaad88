#pragma once

#include <boule/core/matrix.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/table/detail/name_words.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/table.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/validation/detail/column_extremes.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The column that tells when each run was made.
struct run_order {
    std::string column{}; ///< Empty: only the order of the rows tells.
    bool is_date = false; ///< Otherwise it holds run numbers.
};

/// A time for each cell: its date or number, or the number that its text ends in. Missing where there is none.
[[nodiscard]] inline std::vector<double> parse_run_times(const column& cells) {
    if (cells.kind != column_kind::text) {
        return cells.values;
    }
    std::vector<double> times;
    for (const std::string_view text : cells.texts) {
        const std::string_view digits = text.substr(text.find_last_not_of("0123456789") + 1);
        times.push_back(cells.fault.empty() ? detail::parse_plain_number(digits).value_or(missing) : missing);
    }
    return times;
}

/// The first column of dates that four rows in five fill. Failing that, the first of ids that rise or fall, or of run
/// numbers that are all different.
template <class = void>
[[nodiscard]] run_order find_run_order(const table& rows) {
    constexpr double seconds_per_year = 3.2e7; // less is a time of day, or the time within a run
    run_order found;
    for (const column& cells : rows.columns) {
        if (!is_clock(cells) && !is_id(cells) && !is_row_number(rows, cells)) {
            continue;
        }
        const std::vector<double> times = parse_run_times(cells);
        const std::vector<double> sorted = sort_present(times);
        if (5 * sorted.size() < 4 * rows.rows() || count_distinct(sorted) < 5) {
            continue;
        }
        if (!is_clock(cells)) {
            const bool numbers_runs = detail::consists_of_words(
                cells.name, " run lot batch crystal boule ingot experiment ", detail::id_words);
            const bool is_order = (numbers_runs && count_distinct(sorted) == sorted.size()) ||
                                  std::ranges::is_sorted(times) || std::ranges::is_sorted(times, std::greater{});
            found.column = found.column.empty() && is_order ? cells.name : found.column;
        } else if (sorted.front() > seconds_per_year ||
                   detail::consists_of_words(cells.name, " date datum 日期 ", " ")) {
            return {cells.name, true};
        }
    }
    return found;
}

namespace detail {

/// The few rows whose time is probably mistyped: it lies apart from all others, or a quarter of their span from both of
/// its neighbors, which agree.
template <class = void>
[[nodiscard]] std::vector<std::size_t> find_stray_times(std::span<const double> times) {
    const std::vector<double> sorted = sort_present(times);
    if (sorted.size() < 12) {
        return {};
    }
    const column_bulk bulk = column_bulk::trim(sorted);
    const double reach = bulk.get_range() / 4;
    const auto is_apart = [&](std::size_t i) { return bulk.get_gap(times[i]) > 2 * reach; };
    const std::vector<std::size_t> jumps = find_indices(times.size(), [&](std::size_t i) {
        return is_apart(i) || (i > 0 && i + 1 < times.size() && std::abs(times[i + 1] - times[i - 1]) < reach &&
                               std::min(std::abs(times[i] - times[i - 1]), std::abs(times[i] - times[i + 1])) > reach);
    });
    const std::size_t max_count = 1 + (times.size() / 40);
    const std::vector<std::size_t> strays = jumps.size() <= max_count ? jumps : find_indices(times.size(), is_apart);
    return strays.size() <= max_count ? strays : std::vector<std::size_t>();
}

} // namespace detail

/// The time of each row. A row whose time is blank or stray has that of the row above, or else of the first that has
/// one. `notes`, if not null, receives the stray ones.
template <class = void>
[[nodiscard]] std::vector<double> get_run_times(const table& rows, const run_order& order,
                                                std::vector<diagnostic>* notes = nullptr) {
    std::vector<double> times = order.column.empty() ? std::vector<double>() : parse_run_times(rows.at(order.column));
    for (const std::size_t i : detail::find_stray_times(times)) {
        times[i] = missing;
        if (notes != nullptr) {
            notes->push_back(make_diagnostic(
                rows.format_location(i, order.column), ": ", excerpt(rows.at(order.column).text(i)),
                " is far out of sequence; in the test for drift, the run counts as made with the one beside it."));
        }
    }
    const auto first = std::ranges::find_if(times, [](double time) { return !std::isnan(time); });
    double previous = first == times.end() ? 0 : *first;
    for (double& time : times) {
        previous = time = std::isnan(time) ? previous : time;
    }
    return times;
}

} // namespace boule::inline BOULE_ARCH
