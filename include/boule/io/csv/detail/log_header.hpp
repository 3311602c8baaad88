#pragma once

#include <boule/core/matrix.hpp>
#include <boule/io/csv/detail/sample.hpp>
#include <boule/table/log_columns.hpp>
#include <boule/text/time_stamp.hpp>
#include <boule/text/unit_names.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// What the `key, value` rows above a segment of a log say about its clock. NaN is not stated.
struct segment_header {
    std::size_t first_row = 0; ///< The index of its first row in the table.
    double date = missing;     ///< Of its start, in seconds since 1970.
    double time = missing;     ///< Of its start, in seconds since midnight.
    double first_x = missing;  ///< The clock at its first row.
    double interval = missing; ///< Between its rows.

    void read_entry(const record& row) {
        const std::string key = normalize_name(row.get_cell(0));
        const std::string_view text = row.get_cell(1);
        if (key == "date" || key == "time") {
            (key == "date" ? date : time) = parse_time_stamp(text, date_order::ymd).value_or(missing);
        } else if (key == "x0" || key == "deltax") {
            (key == "x0" ? first_x : interval) =
                parse_number(text, text.contains(',') ? decimal_mark::comma : decimal_mark::point).value_or(missing);
        }
    }
};

/// The fields of `names` that a row must have: all but the last ones that hold remarks.
[[nodiscard]] inline std::size_t count_required_fields(const record& names) {
    std::size_t count = names.used;
    while (count > 1 &&
           consists_of_words(names.get_cell(count - 1),
                             " comment comments note notes remark remarks kommentar bemerkung 备注 ", " user ")) {
        --count;
    }
    return count;
}

/// The header of a log: the records of a sample above its first record of data.
class log_header {
public:
    /// `data_index` is that of the first record of data, and below records.size().
    log_header(const sample& records, std::size_t data_index)
        : sample_(records), data_(records.records[data_index]), above_(std::span(records.records).first(data_index)) {
        for (std::size_t j = 0; j < data_.fields.size() && !clock_column_; ++j) {
            const auto names_clock = [j](const record& row) {
                return row.filled > 1 && row.count(cell_class::value) == 0 && has_clock_name(row.get_cell(j));
            };
            if (is_time_of_day(j) ||
                (j < 2 && data_.classes[j] != cell_class::word && std::ranges::any_of(get_last_rows(), names_clock))) {
                clock_column_ = j;
            }
        }
    }

    /// Whether the data has a time of day, or one of its first two columns is named as a clock.
    [[nodiscard]] bool is_log() const { return clock_column_.has_value(); }

    /// The index of the fullest row that names the clock, among those without values just above the data. Failing that,
    /// of the row above a row of units and a row of descriptions.
    [[nodiscard]] std::optional<std::size_t> find_names(bool may_omit_fields) const {
        std::optional<std::size_t> best;
        for (std::size_t i = above_.size(); i-- > 0;) {
            const record& row = above_[i];
            if (row.comment || (row.count(cell_class::value) > 0 && !is_units(row))) {
                break;
            }
            if (has_clock_name(row.get_cell(*clock_column_)) && data_.used <= row.fields.size() && row.filled > 1 &&
                (may_omit_fields || row.used <= data_.fields.size()) &&
                (!best || !is_units(row) || is_units(above_[*best])) &&
                (!best || row.filled >= above_[*best].filled || is_units(above_[*best]))) {
                best = i;
            }
        }
        for (std::size_t end = above_.size(); !best && end > 2 && above_[end - 1].count(cell_class::value) == 0;
             --end) {
            const std::size_t i = end - 1;
            const record& names = above_[i - 2];
            if (!names.comment && names.count(cell_class::value) == 0 && names.fields.size() == data_.fields.size() &&
                names.filled >= above_[i].filled && is_units(above_[i - 1]) && !has_unit_label(above_[i - 1]) &&
                !is_units(names)) {
                return i - 2;
            }
        }
        const bool has_names_above = best && *best > 0 && is_units(above_[*best]) &&
                                     above_[*best - 1].filled >= above_[*best].filled &&
                                     above_[*best - 1].fields.size() == above_[*best].fields.size() &&
                                     above_[*best - 1].count(cell_class::value) == 0;
        return has_names_above ? std::nullopt : best;
    }

    /// Whether `row` holds units: it is labelled so, or half its words above values are units.
    [[nodiscard]] bool is_units(const record& row) const {
        std::size_t unit_count = 0;
        for (std::size_t j = 0; j < std::min(row.fields.size(), sample_.valued.size()); ++j) {
            unit_count += sample_.valued[j] && looks_like_unit(bare_unit(row.get_cell(j))) ? 1 : 0;
        }
        return row.get_cell(*clock_column_) == "TS" || has_unit_label(row) || sample_.is_units(row) ||
               (row.count(cell_class::value) == 0 && unit_count > 0 &&
                2 * unit_count >= sample_.count(row, cell_class::word));
    }

    /// The row that starts with a label such as `Unit`, and has each channel's unit in that channel's column.
    [[nodiscard]] std::optional<record> find_labelled_units() const {
        for (const record& row : get_last_rows()) {
            if (has_unit_label(row) &&
                (normalize_name(row.get_cell(0)).ends_with("label") ||
                 std::ranges::any_of(row.fields, [](auto field) { return looks_like_unit(content(field)); }))) {
                return row;
            }
        }
        return std::nullopt;
    }

    /// The rows that start with a label such as `Tag` or `Ch`, and name each channel in its column. The best is first.
    [[nodiscard]] std::vector<record> find_labelled_names() const {
        std::vector<record> rows;
        for (const std::string_view labels : {" tag tags tagname ", " name names ", " ch channel channels "}) {
            for (const record& row : get_last_rows()) {
                if (consists_of_words(row.get_cell(0), labels, " no ") && row.fields.size() >= data_.used &&
                    row.used <= data_.fields.size() &&
                    (row.filled > 2 || (row.filled == 2 && row.fields.size() == data_.fields.size()))) {
                    rows.push_back(row);
                }
            }
        }
        return rows;
    }

    /// A row of names for the columns of dates and times alone.
    [[nodiscard]] std::vector<std::string_view> name_clock_columns() const {
        std::vector<std::string_view> names(data_.fields.size());
        names[0] = "date";
        names[*clock_column_] = "time";
        return names;
    }

    [[nodiscard]] segment_header read_segment() const {
        segment_header segment;
        for (const record& row : above_) {
            segment.read_entry(row);
        }
        return segment;
    }

    [[nodiscard]] static bool has_unit_label(const record& row) {
        return consists_of_words(row.get_cell(0), " unit units einheit einheiten 单位 単位 ",
                                 " y label eng engineering ");
    }

private:
    [[nodiscard]] std::span<const record> get_last_rows() const {
        return above_.last(std::min<std::size_t>(above_.size(), 12));
    }

    [[nodiscard]] bool is_time_of_day(std::size_t index) const {
        return data_.classes[index] == cell_class::value && data_.fields[index].contains(':');
    }

    const sample& sample_;
    const record& data_;
    std::span<const record> above_;
    std::optional<std::size_t> clock_column_;
};

} // namespace boule::inline BOULE_ARCH::detail
