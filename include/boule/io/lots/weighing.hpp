#pragma once

#include <boule/core/diagnostic.hpp>
#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/crystal/weighed_diameter.hpp>
#include <boule/crystal/weighing/detail/speed_comparison.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/io/lots/read_weighing.hpp>
#include <boule/io/lots/select_log.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The rows at which an integrated channel jumps against the other while the clock advances by over five median
/// intervals. If the weight is a running total, it shows that no time passed, and the excess is removed from the
/// length.
[[nodiscard]] inline std::vector<std::size_t> remove_clock_jumps(weight_and_length& log,
                                                                 const crystal_material& material) {
    std::vector<std::size_t> jump_rows;
    if (log.seconds.empty()) {
        return jump_rows;
    }
    const std::vector<weighing_status> status = log_screener(log.length_mm, log.weight_g, material).screen_log().status;
    std::vector<double> intervals(log.seconds.size());
    std::adjacent_difference(log.seconds.begin(), log.seconds.end(), intervals.begin());
    const double period = median({intervals.begin() + 1, intervals.end()});
    for (std::size_t i = 1; period > 0 && i < intervals.size(); ++i) {
        if (intervals[i] > 5 * period &&
            (status[i] == weighing_status::length_jump || status[i] == weighing_status::weight_jump)) {
            jump_rows.push_back(i);
            const double excess_mm = (log.length_mm[i] - log.length_mm[i - 1]) * (1 - (period / intervals[i]));
            for (std::size_t row = i; !log.is_weight_summed && row < intervals.size(); ++row) {
                log.length_mm[row] -= excess_mm;
            }
        }
    }
    return jump_rows;
}

/// diameter_from_weight on the rows whose length follows the logged speed. If under a tenth do, either column may be in
/// another unit: all rows are then fitted as logged, and none is good.
[[nodiscard]] inline weighed_profile fit_matching_rows(const weight_and_length& log, const crystal_material& material,
                                                       const weighing_options& options) {
    if (log.pull_mm.empty()) {
        return diameter_from_weight(log.length_mm, log.weight_g, material, options);
    }
    const std::vector<bool> is_mismatched = find_speed_mismatch(log.length_mm, log.pull_mm, log.has_speed_unit);
    if (10 * std::ranges::count(is_mismatched, false) < std::ssize(is_mismatched)) {
        weighed_profile profile = diameter_from_weight(log.length_mm, log.weight_g, material, options);
        std::ranges::fill(profile.status, weighing_status::speed_mismatch);
        return profile;
    }
    std::vector<double> length_mm = log.length_mm;
    for (std::size_t row = 0; row < length_mm.size(); ++row) {
        length_mm[row] = is_mismatched[row] ? missing : length_mm[row];
    }
    weighed_profile profile = diameter_from_weight(length_mm, log.weight_g, material, options);
    for (std::size_t row = 0; row < length_mm.size(); ++row) {
        profile.status[row] = is_mismatched[row] ? weighing_status::speed_mismatch : profile.status[row];
    }
    return profile;
}

/// diameter_from_weight, with the faults that only the table's columns show.
[[nodiscard]] inline weighed_profile compute_profile(weight_and_length& log, const crystal_material& material,
                                                     const weighing_options& options) {
    const std::vector<std::size_t> jump_rows = remove_clock_jumps(log, material);
    weighed_profile profile = fit_matching_rows(log, material, options);
    for (const std::size_t row : jump_rows) {
        profile.status[row] = weighing_status::clock_jump;
    }
    for (const std::size_t row : log.overload_rows) {
        profile.status[row] = weighing_status::overload;
    }
    if (!log.has_weight_unit && std::ranges::none_of(profile.diameter_mm, [](double value) { return value >= 10; })) {
        std::ranges::replace(profile.status, weighing_status::good, weighing_status::suspect_unit);
    }
    return profile;
}

/// The log with its weight as a running total, if only the values suggest increments and as a total they show the
/// crystal leaving the melt. The constant weight after that passes for increments.
[[nodiscard]] inline std::optional<weight_and_length> read_as_total(const table& rows, const growth_columns& columns,
                                                                    const std::string& time,
                                                                    const crystal_material& material) {
    const growth_columns found = columns.found_in(rows, rows.names());
    if (columns.weight_kind || found.weight_kind != channel_kind::increment ||
        weight_kind_of({.name = found.weight}) == channel_kind::increment) {
        return std::nullopt;
    }
    growth_columns as_total = columns;
    as_total.weight_kind = channel_kind::total;
    std::vector<diagnostic> notes;
    const weight_and_length log = read_weighing(rows, as_total, time, notes);
    const std::vector<weighing_status> status = log_screener(log.length_mm, log.weight_g, material).screen_log().status;
    return std::ranges::contains(status, weighing_status::out_of_melt) ? std::optional(log) : std::nullopt;
}

/// One note for each of the first 20 ranges of rows that share a fault, then one that counts the others.
inline void note_faults(const table& rows, const std::vector<weighing_status>& status, std::vector<diagnostic>& notes) {
    constexpr std::size_t max_note_count = 20;
    const auto get_number = [&](std::size_t row) { return rows.lines.empty() ? row + 1 : rows.lines[row]; };
    std::size_t fault_count = 0;
    for (std::size_t first = 0, last = 0; first < status.size(); first = ++last) {
        while (last + 1 < status.size() && status[last + 1] == status[first]) {
            ++last;
        }
        if (status[first] != weighing_status::good && ++fault_count <= max_note_count) {
            notes.emplace_back(concat(rows.source_name, rows.lines.empty() ? ", row " : ", line ", get_number(first),
                                      last > first ? concat(" to ", get_number(last)) : "", ": ",
                                      name_of(status[first]), ": ", get_description(status[first]), "."));
        }
    }
    if (fault_count > max_note_count) {
        notes.emplace_back(concat(rows.source_name, ": the column status shows ",
                                  format_count(fault_count - max_note_count, "further fault"), "."));
    }
}

} // namespace detail

/// A row for each row of the one file that the lots came from: its lot and time if it has them, then `length`,
/// `crystal_length` and `diameter` in mm, and `status`, a weighing_status. `notes` of the result tell which columns
/// were used, and each fault's lines.
[[nodiscard]] inline table diameter_table(const std::vector<lot_table>& lots, const crystal_material& material,
                                          const growth_columns& columns = {}, const std::string& time = {},
                                          const weighing_options& options = {}) {
    require<invalid_data>(!lots.empty(), "there are no lots");
    std::size_t rows = 0;
    for (const lot_table& next : lots) {
        rows += next.places.size();
    }
    const table& first = lots.front().rows;
    table result{.source_name = first.source_name};
    std::vector<std::string> labels{lots.front().lot_column, time.empty() ? find_clock(first) : first.at(time).name};
    std::erase(labels, "");
    for (const std::string& name : labels) {
        const column& from = first.at(name);
        result.add({from.name, from.unit, from.kind, std::vector<double>(from.values.empty() ? 0 : rows),
                    std::vector<std::string>(from.texts.empty() ? 0 : rows)});
    }
    for (const char* name : {"length", "crystal_length", "diameter"}) {
        result.add({.name = name, .values = std::vector<double>(rows, missing)});
    }
    result.add({.name = "status", .kind = column_kind::text, .texts = std::vector<std::string>(rows, "no_diameter")});
    for (const lot_table& next : lots) {
        require<invalid_data>(next.rows.source_name == first.source_name, "the lots must come from one file");
        const auto scatter = [&](const auto& from, auto& to) {
            for (std::size_t i = 0; i < from.size(); ++i) {
                to.at(next.places[i]) = from[i];
            }
        };
        for (std::size_t j = 0; j < labels.size(); ++j) {
            scatter(next.rows.at(labels[j]).values, result.columns[j].values);
            scatter(next.rows.at(labels[j]).texts, result.columns[j].texts);
        }
        weight_and_length log = read_weighing(next.rows, columns, time, result.notes);
        try {
            if (const auto total = detail::read_as_total(next.rows, columns, time, material)) {
                log = *total;
                result.notes.emplace_back(concat("Lot ", next.name,
                                                 ": the weight is read as a running total, as its "
                                                 "constant part follows the crystal leaving the melt."));
            }
            const weighed_profile profile = detail::compute_profile(log, material, options);
            for (std::size_t i = 0; i < profile.status.size(); ++i) {
                result.columns.back().texts[next.places[i]] = name_of(profile.status[i]);
            }
            detail::note_faults(next.rows, profile.status, result.notes);
            scatter(profile.crystal_length_mm, result.columns[labels.size() + 1].values);
            scatter(profile.diameter_mm, result.columns[labels.size() + 2].values);
        } catch (const invalid_data& problem) {
            require<invalid_data>(lots.size() > 1, first.source_name, ": ", problem);
            result.notes.push_back(make_diagnostic("Lot ", next.name, " has no diameters: ", problem, "."));
        }
        scatter(log.length_mm, result.columns[labels.size()].values);
    }
    return result;
}

} // namespace boule::inline BOULE_ARCH
