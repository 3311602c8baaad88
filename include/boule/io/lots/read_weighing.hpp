#pragma once

#include <boule/core/diagnostic.hpp>
#include <boule/core/error.hpp>
#include <boule/crystal/weighing/status.hpp>
#include <boule/io/lots/channels.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/io/lots/select_log.hpp>
#include <boule/table/table.hpp>
#include <boule/text/unit_suffix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A lot's running weight and length, with one value for each row.
struct weight_and_length {
    std::vector<double> weight_g{};
    std::vector<double> length_mm{};
    std::vector<double> seconds{};            ///< The clock, if a rate or a speed was integrated over it.
    std::vector<std::size_t> overload_rows{}; ///< Where an overload code was left out of a sum.
    bool is_weight_summed = false;            ///< The weight is a sum of increments or rates.
    bool has_weight_unit = false;             ///< The weight's column states its unit.
    std::vector<double> pull_mm{}; ///< The integral of a speed that is logged beside the length; otherwise empty.
    bool has_speed_unit = false;
};

namespace detail {

/// Replaces each missing value by the previous one, and by `previous` before the first.
inline void carry_forward(std::vector<double>& values, double previous) {
    for (double& value : values) {
        previous = value = std::isnan(value) ? previous : value;
    }
}

/// Replaces missing values and overload codes by the previous value, before a sum. Records the rows of the codes.
inline void fill_summands(std::vector<double>& values, std::vector<std::size_t>& overload_rows) {
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (is_overload_code(values[i])) {
            values[i] = missing;
            overload_rows.push_back(i);
        }
    }
    carry_forward(values, 0);
}

/// The column's stated unit, or else the one that ends its name.
[[nodiscard]] inline std::string find_column_unit(const column& cells, std::string_view expected_unit) {
    return cells.unit.empty() ? split_unit_suffix(cells.name, expected_unit).unit : cells.unit;
}

/// The column `name` in `unit`. A note names it as `role`, with the unit assumed if it has none.
[[nodiscard]] inline std::vector<double> read_in_unit(const table& rows, const std::string& name, const char* unit,
                                                      std::string_view role, std::vector<diagnostic>& notes) {
    table source{.source_name = rows.source_name};
    source.add({.name = name, .unit = find_column_unit(rows.at(name), unit), .values = rows.numbers(name)});
    const diagnostic note =
        concat(role, ": column ", name, source.at(name).unit.empty() ? concat(", taken to be in ", unit) : "", ".");
    if (std::ranges::count(notes, note) == 0) {
        notes.push_back(note);
    }
    return channel_values(source, {.name = name, .unit = unit}, notes);
}

/// The integral in mm of `speeds` in mm/min over `seconds`. A clock that goes back adds nothing.
[[nodiscard]] inline std::vector<double> integrate_speed(std::vector<double> speeds, const std::vector<double>& seconds,
                                                         std::vector<std::size_t>& overload_rows) {
    fill_summands(speeds, overload_rows);
    std::vector<double> pull_mm(speeds.size());
    for (std::size_t i = 1; i < speeds.size(); ++i) {
        pull_mm[i] = pull_mm[i - 1] + (speeds[i - 1] * std::max(seconds[i] - seconds[i - 1], 0.0) / 60);
    }
    return pull_mm;
}

/// Sets `log.pull_mm` from the column `speed`, if `rows` has a clock. The length does not depend on either column, so
/// one that cannot be read only adds a note.
inline void read_pull(const table& rows, const std::string& speed, const std::string& clock, weight_and_length& log,
                      std::vector<diagnostic>& notes) try {
    if (!speed.empty() && !clock.empty()) {
        std::vector<std::size_t> overload_rows;
        log.pull_mm = integrate_speed(read_in_unit(rows, speed, "mm/min", "Speed, to check the length", notes),
                                      clock_seconds(rows, clock, clock_order::any), overload_rows);
        log.has_speed_unit = !find_column_unit(rows.at(speed), "mm/min").empty();
    }
} catch (const invalid_data& problem) {
    notes.push_back(make_diagnostic("The length is not compared with the speed: ", problem, "."));
}

} // namespace detail

/// Finds the columns, converts their units, and sums increments. Without a length, the speed is integrated over time.
/// A unit may be a suffix of the name, as in `weight_kg`. Columns without one are taken to be in g, mm and mm/min.
/// `columns` and `time` name columns, and may be empty. `notes` receives the columns and units that were used.
[[nodiscard]] inline weight_and_length read_weighing(const table& rows, const growth_columns& columns,
                                                     const std::string& time, std::vector<diagnostic>& notes) {
    const growth_columns found = columns.found_in(rows, rows.names());
    const bool by_speed = found.length.empty() || (columns.length.empty() && !columns.speed.empty());
    require<invalid_data>(!found.weight.empty(), rows.source_name, ": name the column of weights with ",
                          option_ref{"growth_columns::weight"});
    require<invalid_data>(!by_speed || !found.speed.empty(), rows.source_name, ": name the column of lengths with ",
                          option_ref{"growth_columns::length"}, ", or of speeds with ",
                          option_ref{"growth_columns::speed"});
    const std::string weight_unit = detail::find_column_unit(rows.at(found.weight), "g");
    require<invalid_data>(!weight_unit.empty() || !contains_keyword(found.weight, "rate"), rows.source_name,
                          ", column ", found.weight,
                          ": a rate needs its unit in the name, as in (g/min), or (g) if it is the gain a row");
    const bool is_rate = weight_unit.contains('/');
    const bool is_increment = found.weight_kind == channel_kind::increment;
    const char* const role = is_rate ? "Rate of weight" : is_increment ? "Weight gained a row" : "Weight";
    weight_and_length result{.weight_g = detail::read_in_unit(rows, found.weight, is_rate ? "g/s" : "g", role, notes),
                             .is_weight_summed = is_rate || is_increment,
                             .has_weight_unit = !weight_unit.empty()};
    const std::string clock = time.empty() ? find_clock(rows) : time;
    if (is_rate || by_speed) {
        require<invalid_data>(!clock.empty(), rows.source_name, ": ", is_rate ? "a rate" : "a speed",
                              " needs a clock; name it with ", option_ref{"lot_columns::time"});
        result.seconds = clock_seconds(rows, clock);
    }
    const auto get_interval = [&](std::size_t i) { return i == 0 ? 0 : result.seconds[i] - result.seconds[i - 1]; };
    if (result.is_weight_summed) {
        detail::fill_summands(result.weight_g, result.overload_rows);
        for (std::size_t i = 0; is_rate && i < rows.rows(); ++i) {
            result.weight_g[i] *= get_interval(i);
        }
        std::partial_sum(result.weight_g.begin(), result.weight_g.end(), result.weight_g.begin());
    }
    if (!by_speed) {
        result.length_mm = detail::read_in_unit(rows, found.length, "mm", "Length", notes);
        detail::carry_forward(result.length_mm, missing); // devices may write at times of their own
        detail::read_pull(rows, found.speed, clock, result, notes);
        return result;
    }
    result.length_mm = detail::integrate_speed(detail::read_in_unit(rows, found.speed, "mm/min", "Speed", notes),
                                               result.seconds, result.overload_rows);
    return result;
}

} // namespace boule::inline BOULE_ARCH
