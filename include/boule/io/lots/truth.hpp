#pragma once

#include <boule/core/error.hpp>
#include <boule/io/lots/channels.hpp>
#include <boule/io/lots/read_lots.hpp>
#include <boule/io/lots/roles.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/signal/time_grid.hpp>
#include <boule/table/table.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// For each row of a log, the value that was measured at its length, or NaN. A measurement goes to the first row that
/// reaches its position, unless the log starts after it, ends before it or jumps over it. Several are averaged.
[[nodiscard]] inline std::vector<double> place_by_length(const std::vector<double>& lengths,
                                                         const std::vector<double>& positions,
                                                         const std::vector<double>& values) {
    std::vector<std::size_t> rows; // those that reach a new length
    std::vector<double> steps;
    for (std::size_t i = 0; i < lengths.size(); ++i) {
        if (rows.empty() ? !std::isnan(lengths[i]) : lengths[i] > lengths[rows.back()]) {
            if (!rows.empty()) {
                steps.push_back(lengths[i] - lengths[rows.back()]);
            }
            rows.push_back(i);
        }
    }
    const double span = rows.empty() ? 0 : lengths[rows.back()] - lengths[rows.front()];
    const double reach = std::max(3 * detail::usual_interval(steps), span / 1000);
    std::vector<double> placed(lengths.size(), missing);
    std::vector<double> counts(lengths.size());
    for (std::size_t m = 0; m < positions.size(); ++m) {
        const auto at = std::ranges::lower_bound(rows, positions[m], {}, [&](std::size_t i) { return lengths[i]; });
        if (at != rows.end() && lengths[*at] - positions[m] <= reach && !std::isnan(values[m])) {
            ++counts[*at];
            placed[*at] = counts[*at] == 1 ? values[m] : std::lerp(placed[*at], values[m], 1 / counts[*at]);
        }
    }
    return placed;
}

namespace detail {

/// The number that ends a name, without leading zeros; empty if there is none.
[[nodiscard]] inline std::string_view final_number(std::string_view name) {
    const std::string_view digits = name.substr(name.find_last_not_of("0123456789") + 1);
    return digits.empty() ? digits : digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

/// The index of the lot that a truth table's label means: its name, its file, or, for a plain number, the one lot
/// whose name ends in it. lots.size() if there is none.
[[nodiscard]] inline std::size_t lot_labelled(const std::vector<lot_table>& lots, const std::string& label) {
    std::vector<std::size_t> numbered;
    for (std::size_t index = 0; index < lots.size(); ++index) {
        const lot_table& next = lots[index];
        if (fold_case(next.name) == fold_case(label) ||
            (next.lot_column.empty() &&
             (next.rows.source_name == label || next.rows.source_name.ends_with("/" + label)))) {
            return index;
        }
        if (!label.empty() && std::ranges::all_of(label, is_digit) && final_number(next.name) == final_number(label)) {
            numbered.push_back(index);
        }
    }
    return numbered.size() == 1 ? numbered.front() : lots.size();
}

} // namespace detail

/// Measurements on the finished crystals: a row each, with the lot (unless there is one), the length and the value.
struct truth_table {
    table rows{};
    double offset = 0; ///< Added to its lengths to give the log's, in the log's unit.

    /// Each lot's outputs. `length` and `output` name columns of the log and of this table. A note counts the
    /// measurements that found no row.
    [[nodiscard]] std::vector<std::vector<double>> outputs_for(const std::vector<lot_table>& lots,
                                                               const log_channel& length, const std::string& output,
                                                               std::vector<diagnostic>& notes) const {
        const std::string key = own_name(lots.front().lot_column, roles::lot);
        require<invalid_data>(!key.empty() || lots.size() == 1, rows.source_name,
                              ": it needs a column called lot, to tell which lot each measurement is of");
        const log_channel position{.name = own_name(length.name, roles::length), .unit = length.unit};
        require<invalid_data>(!position.name.empty(), rows.source_name, ": it needs a column called ", length.name);
        const std::vector<double> positions = channel_values(rows, position, notes);
        const std::vector<double>& values = rows.numbers(output);

        std::vector<std::vector<double>> outputs(lots.size());
        std::size_t placed = 0;
        for (const lot_table& part : split_lots(rows, lots.front().name, key)) {
            const std::size_t index = key.empty() ? 0 : detail::lot_labelled(lots, part.name);
            if (index < lots.size()) {
                require<invalid_data>(outputs[index].empty(), rows.source_name, ": lot ", lots[index].name,
                                      " is spelt in two ways");
                std::vector<double> own_positions;
                std::vector<double> own_values;
                for (const std::size_t i : part.places) {
                    own_positions.push_back(positions[i] + offset);
                    own_values.push_back(values[i]);
                }
                outputs[index] =
                    place_by_length(channel_values(lots[index].rows, length, notes), own_positions, own_values);
                placed += std::ranges::count_if(outputs[index], [](double value) { return !std::isnan(value); });
            }
        }
        require<invalid_data>(placed > 0, rows.source_name,
                              ": no measurement matches a lot's name and lengths; the first "
                              "lot is called ",
                              lots.front().name, ", and ", option_ref{"truth_table::offset"}, " shifts the lengths");
        notes.push_back(make_diagnostic(rows.source_name, ": ", placed, " of ",
                                        format_count(rows.rows(), "measurement"),
                                        " found a row of their own in the lots."));
        return outputs;
    }

private:
    [[nodiscard]] std::string own_name(const std::string& in_log, const column_role& role) const {
        return !in_log.empty() && rows.find(in_log) != nullptr ? in_log : role.among(rows.names());
    }
};

} // namespace boule::inline BOULE_ARCH
