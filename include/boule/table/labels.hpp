#pragma once

#include <boule/core/concat.hpp>
#include <boule/table/detail/name_words.hpp>
#include <boule/table/levels.hpp>
#include <boule/table/outcomes.hpp>
#include <boule/table/table.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/time_stamp.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// Columns that name a row and do not describe it: row numbers, ids, time, and the runs that rows belong to.

namespace boule::inline BOULE_ARCH {

/// The column that names a table's material. It never labels runs.
inline constexpr std::string_view material_column_name = "material";

namespace detail {

inline constexpr std::string_view id_words = " id no nr num number name label code ";

[[nodiscard]] inline bool is_run_name(std::string_view name) {
    const std::vector<std::string> words = words_of(name);
    return (!words.empty() && words.back() == "id") ||
           consists_of_words(name, " run lot batch sheet crystal boule ingot experiment group campaign 批次 批号 炉次 ",
                             id_words);
}

} // namespace detail

/// Named as an id, without a unit. A column with fractions is one only if its name cannot mean a quantity, as `run_id`
/// and `lot` cannot, but `index` and `crucible ID` (an inner diameter) can.
[[nodiscard]] inline bool is_id(const column& cells) {
    const bool named =
        detail::is_run_name(cells.name) || cells.name == "#" ||
        detail::consists_of_words(cells.name, " no nr number index idx row case sample serial trial unnamed 序号 编号 ",
                                  concat(detail::id_words, "0 "));
    return named && cells.unit.empty() &&
           (std::ranges::none_of(cells.values, [](double value) { return value - std::floor(value) > 0; }) ||
            detail::consists_of_words(cells.name,
                                      " id no nr run lot batch experiment campaign serial 批次 批号 炉次 编号 ",
                                      concat(detail::id_words, "sample case trial recipe crystal boule ingot wafer ")));
}

/// Time stamps, or numbers under a name that means the clock. "Anneal time" is not one.
[[nodiscard]] inline bool is_clock(const column& cells) {
    const auto stamp = [](const std::string& text) {
        return parse_time_stamp(text, date_order::dmy) || parse_time_stamp(text, date_order::mdy);
    };
    return cells.kind == column_kind::time || (!cells.fault.empty() && stamp(cells.texts.front())) ||
           detail::consists_of_words(cells.name, " time date timestamp datetime elapsed zeit datum 时间 日期 ",
                                     " stamp clock abs rel utc local unix epoch s sec seconds ms min h ");
}

/// Counts up by one from 0 or 1, or did so before rows were selected.
[[nodiscard]] inline bool is_row_number(const table& rows, const column& cells) {
    const std::vector<double>& values = cells.values;
    if (values.size() < 5 || !cells.unit.empty() || values[0] != std::floor(values[0]) || values[0] < 0 ||
        values[0] > static_cast<double>(rows.lines.empty() ? 1 : rows.lines[0])) {
        return false;
    }
    for (std::size_t i = 1; i < values.size(); ++i) {
        const double step = values[i] - values[i - 1];
        if (step != 1 && (rows.lines.empty() || step != static_cast<double>(rows.lines[i] - rows.lines[i - 1]))) {
            return false;
        }
    }
    return true;
}

/// Numbers each distinct label from 0. An empty label continues the one above, as below a merged cell.
[[nodiscard]] inline std::vector<int> group_numbers(const column& labels) {
    std::map<std::string, int> numbers;
    std::vector<int> groups;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        groups.push_back(
            i > 0 && labels.is_missing(i)
                ? groups.back()
                : numbers.emplace(fold_case(labels.text(i)), static_cast<int>(numbers.size())).first->second);
    }
    return groups;
}

/// Whether the column's text numbers three or more blocks of rows in one pattern, as G-01, G-02 and G-03 do. Under
/// the name `ligand`, L1 and L2 are levels: their letter is the name's.
[[nodiscard]] inline bool has_serial_labels(const column& cells) {
    if (cells.kind != column_kind::text || cells.texts.empty()) {
        return false;
    }
    const auto remove_digits = [](std::string text) {
        std::erase_if(text, is_digit);
        return fold_case(text);
    };
    const std::string pattern = remove_digits(cells.texts.front());
    const auto is_serial = [&](const std::string& text) {
        return text.empty() || (is_digit(text.back()) && remove_digits(text) == pattern);
    };
    if (pattern.starts_with(fold_case(cells.name).substr(0, 1)) || !std::ranges::all_of(cells.texts, is_serial)) {
        return false;
    }
    const std::vector<int> groups = group_numbers(cells);
    return groups.back() >= 2 && std::ranges::is_sorted(groups);
}

/// Whether some column of elapsed time starts again exactly where the text changes, so that each block is one run's
/// log.
[[nodiscard]] inline bool restarts_clock(const table& rows, const column& cells) {
    return std::ranges::any_of(rows.columns, [&](const column& clock) {
        bool restarts = clock.kind == column_kind::number && is_clock(clock) && clock.size() > 1;
        for (std::size_t i = 1; restarts && i < clock.size(); ++i) {
            restarts = (clock.values[i] < clock.values[i - 1]) == (cells.texts[i] != cells.texts[i - 1]);
        }
        return restarts && !detail::consists_of_words(clock.name, " date datum 日期 ", " ");
    });
}

/// Whether a column of text is a setting: at least half of its cells are filled, from a list of two or more levels that
/// each occur twice on average. Ids, time, remarks and outcomes are not.
[[nodiscard]] inline bool is_category(const table& rows, const column& cells) {
    if (cells.kind != column_kind::text || !cells.fault.empty() || is_id(cells) || is_clock(cells) ||
        is_remark_column(cells) || is_outcome_column(cells) || has_serial_labels(cells) ||
        restarts_clock(rows, cells)) {
        return false;
    }
    const std::size_t filled_count = cells.size() - static_cast<std::size_t>(std::ranges::count(cells.texts, ""));
    const std::size_t level_count = collect_levels(cells).size();
    return level_count >= 2 && level_count <= max_level_count && 2 * level_count <= filled_count &&
           2 * filled_count >= cells.size();
}

/// The column that tells which run each row belongs to, or null. Best is an id that repeats in blocks; then text in
/// three blocks or more that is no setting or outcome; then a run's id whose rows are scattered.
[[nodiscard]] inline const column* find_run_label(const table& rows) {
    const column* best = nullptr;
    int best_rank = 0;
    std::size_t best_distinct = 0;
    for (const column& cells : rows.columns) {
        const bool id = is_id(cells);
        if ((!id && cells.kind != column_kind::text) || fold_case(cells.name) == material_column_name ||
            (!id && !cells.fault.empty()) || rows.rows() == 0) {
            continue;
        }
        const std::vector<int> groups = group_numbers(cells);
        const auto distinct = static_cast<std::size_t>(std::ranges::max(groups)) + 1;
        const bool in_blocks = std::ranges::is_sorted(groups);
        std::size_t labelled = 0;
        for (std::size_t i = 0; i < cells.size(); ++i) {
            labelled += cells.is_missing(i) ? 0 : 1;
        }
        // Text that is mostly empty is a column of remarks.
        const bool blocks_of_text = in_blocks && distinct >= 3 && labelled == groups.size() &&
                                    !is_category(rows, cells) && !is_outcome_column(cells);
        const int rank = id && in_blocks ? 3 : blocks_of_text ? 2 : id && detail::is_run_name(cells.name) ? 1 : 0;
        // Samples may be numbered within runs; the run is then the unit to hold out.
        const bool outer_run =
            rank == 3 && best_rank == 3 && distinct >= 3 && distinct < best_distinct && detail::is_run_name(cells.name);
        if (distinct >= 2 && distinct < groups.size() && (rank > best_rank || outer_run)) {
            best = &cells;
            best_distinct = distinct;
            best_rank = rank;
        }
    }
    return best;
}

/// Whether the column names its rows, and so belongs beside their predictions.
[[nodiscard]] inline bool is_label(const table& rows, const column& cells) {
    return cells.kind != column_kind::number || is_id(cells) || is_clock(cells) || is_row_number(rows, cells);
}

} // namespace boule::inline BOULE_ARCH
