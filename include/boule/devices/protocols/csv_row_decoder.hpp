#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/protocols/table_cells.hpp>
#include <boule/io/read_table.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH::detail {

/// Decodes single rows of a delimited file with parse_table, under the file's header.
class csv_row_decoder {
public:
    /// `head` is the start of the file, in complete lines. Throws invalid_data unless it has a row, without which a
    /// header cannot be told from other text.
    csv_row_decoder(const std::string& head, row_options rows, read_options format, std::string source_name)
        : rows_(std::move(rows)), format_(std::move(format)), source_name_(std::move(source_name)) {
        std::string converted;
        const layout shape =
            find_layout(as_utf8(head, format_.encoding, source_name_, converted), format_, source_name_);
        require<invalid_data>(!trimmed(shape.body).empty(), source_name_, ": it has no rows yet");
        format_.separator = shape.between.mark;
        format_.header_line = shape.names ? shape.names->line : 0;
        field_cursor cursor(head, shape.between);
        while (cursor.line() < shape.body_line && !cursor.done()) {
            cursor.skip_line();
        }
        header_ = head.substr(0, head.size() - cursor.rest().size());
    }

    /// The file's bytes before its first row.
    [[nodiscard]] const std::string& get_header() const { return header_; }
    [[nodiscard]] bool has_column_names() const { return format_.header_line != 0; }
    /// False until a row has been decoded.
    [[nodiscard]] bool has_time_column() const { return time_column_ && !time_column_->empty(); }

    /// False for comments and for lines without a value.
    [[nodiscard]] static bool is_row(std::string_view line) {
        return line.find_first_not_of(",;| \t") != std::string_view::npos && !line.starts_with('#');
    }

    /// Fills one slot for each field. `default_time` is used without a time column. If the row or its time cannot be
    /// parsed, all slots are garbled with a missing time, and the result is false.
    bool decode_row(std::string_view line, double default_time, std::span<reading> readings) {
        read_options format = format_;
        // Loggers write no thousands separators, and one row is too little to infer the decimal mark from.
        const bool has_comma = format.separator != ',' && line.contains(',');
        format.decimal = format.decimal.value_or(has_comma ? decimal_mark::comma : decimal_mark::point);
        try {
            const table row = parse_table(concat(header_, line, "\n"), format, source_name_);
            if (!time_column_) {
                time_column_ = clock_column(row, rows_.time);
            }
            const double time = has_time_column() ? clock_seconds(row, *time_column_).back() : default_time;
            for (std::size_t j = 0; j < readings.size(); ++j) {
                readings[j] = decode_cell(row, rows_.fields[j], time);
            }
            return true;
        } catch (const invalid_data& problem) {
            std::ranges::fill(readings, faulty_reading(quality::garbled, missing,
                                                       concat(excerpt(line, 24), ": ",
                                                              problem.get_diagnostic().format(format_.format_option))));
            return false;
        }
    }

private:
    [[nodiscard]] reading decode_cell(const table& row, const source_field& field, double time) const {
        try {
            return cell_reading(field_values(row, field, rows_.phase).back(), time);
        } catch (const invalid_data& problem) {
            return faulty_reading(quality::garbled, time, problem.get_diagnostic().format(format_.format_option));
        }
    }

    row_options rows_;
    read_options format_;
    std::string source_name_;
    std::string header_;
    std::optional<std::string> time_column_; ///< Set by the first row; empty if there is none.
};

} // namespace boule::inline BOULE_ARCH::detail
