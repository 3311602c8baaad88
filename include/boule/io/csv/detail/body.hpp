#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/io/csv/detail/fields.hpp>
#include <boule/io/csv/detail/layout.hpp>
#include <boule/io/csv/detail/sample.hpp>
#include <boule/io/csv/detail/segments.hpp>
#include <boule/io/csv/detail/summary_rows.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/io/detail/large_buffer.hpp>
#include <boule/text/parse_number.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Splits the rows below the names into columns.
class body_scanner {
public:
    body_scanner(const layout& shape, std::string_view source_name)
        : columns(shape.width), shape_(shape), origin_(source_name) {}

    std::vector<cells> columns;
    std::vector<std::size_t> lines;
    std::vector<std::size_t> comment_lines;         ///< Left out.
    std::vector<std::size_t> footer_lines;          ///< Left out.
    std::vector<std::size_t> statistic_named_lines; ///< Last rows that are kept, though labelled like a summary.
    std::vector<std::size_t> short_lines;           ///< Rows that omit their last fields.
    std::vector<segment_header> segments;           ///< The first, and one for each repeated header.

    decimal_mark mark = decimal_mark::point; ///< Of the cells that are taken as values at once.

    /// Reads the first rows, and returns the characters passed.
    std::size_t try_first_rows() {
        constexpr std::size_t trial_rows = 100;
        std::size_t passed = 0;
        do {
            passed = pass(trial_rows, 0);
        } while (respelled_);
        return passed;
    }

    void spell_all(bool spelled) {
        for (cells& next : columns) {
            next.spelled = spelled;
        }
    }

    /// The trial finds most columns that must be spelled, so the whole text is usually passed once.
    void scan() {
        const std::size_t tried = try_first_rows();

        const std::size_t expected = (shape_.body.size() / std::max<std::size_t>(tried, 1) + 1) * lines.size();
        do {
            pass(SIZE_MAX, std::min(expected + (expected / 16), limits::table_cells / columns.size()));
        } while (respelled_);
        if (short_lines.size() == 1) { // one short row is damage, and several are the writer's convention
            fail_on_short_row(short_lines[0], short_field_count_);
        }
    }

private:
    /// Returns the characters passed.
    std::size_t pass(std::size_t max_rows, std::size_t expected_rows) {
        for (cells& next : columns) {
            next = {.spelled = next.spelled, .is_id = next.is_id};
            next.spelled ? reserve_large(next.fields, expected_rows) : reserve_large(next.values, expected_rows);
        }
        for (std::size_t j = columns.size(); j-- > 0;) {
            const bool stops = j + 1 == columns.size() || columns[j].spelled || columns[j].is_id;
            stop_indices_[j] = stops ? j : stop_indices_[j + 1];
        }
        lines.clear();
        lines.reserve(expected_rows);
        comment_lines.clear();
        footer_lines.clear();
        short_lines.clear();
        segments = {shape_.first_segment};
        statistic_named_lines.clear();
        respelled_ = false;
        field_cursor cursor(shape_.body, shape_.between, shape_.body_line);
        while (!cursor.done() && lines.size() < max_rows) {
            if (!skip_segment_header(cursor) && !skip_other_line(cursor)) {
                read_row(cursor);
            }
        }
        return shape_.body.size() - cursor.rest().size();
    }

    /// Passes a repeated header, or a log's system record such as `$RT_OFF$`.
    bool skip_segment_header(field_cursor& cursor) {
        const std::string_view rest = cursor.rest();
        const char first = rest[rest.size() > 1 && rest[0] == '"' ? 1 : 0];
        if (is_digit(first) || !shape_.names || shape_.names->comment) {
            return false;
        }
        if (shape_.is_log && first == '$' && content(field_cursor(cursor).field()).ends_with('$')) {
            comment_lines.push_back(cursor.line());
            cursor.skip_line();
            return true;
        }
        const bool is_keyed = shape_.is_log && !shape_.starts_with_word && (first >= 'A' || first == '*');
        if (!is_keyed && !rest.starts_with(names_line_)) {
            return false;
        }
        std::optional<segment_header> segment = pass_segment_header(cursor, shape_, origin_);
        if (segment) {
            segment->first_row = lines.size();
            segments.push_back(*segment);
        }
        return segment.has_value();
    }

    [[noreturn]] void fail_on_short_row(std::size_t line, std::size_t field_count) const {
        fail<invalid_data>(origin_, ", line ", line, ": it has only ", field_count, " of the table's ",
                           shape_.least_width, " fields; complete it or remove it");
    }

    /// Removes the last row, which has 2 fields, if it is a log's time stamp with a message. Returns whether it did.
    bool remove_message_row() {
        const std::vector<std::string_view>& fields = columns[1].fields;
        if (!shape_.is_log || !columns[1].spelled ||
            (!respelled_ && classify(content(fields.back())) != cell_class::word)) {
            return false;
        }
        comment_lines.push_back(lines.back());
        lines.pop_back();
        for (cells& next : std::span(columns).first(2)) {
            next.values.resize(std::min(next.values.size(), lines.size()));
            next.fields.resize(std::min(next.fields.size(), lines.size()));
        }
        return true;
    }

    /// Passes a blank line, a comment, or one of the last lines if it is a total or a remark.
    bool skip_other_line(field_cursor& cursor) {
        const std::string_view rest = cursor.rest();
        const std::size_t first = rest.find_first_not_of(blank_marks_);
        const bool blank = first == std::string_view::npos || rest[first] == '\n' || rest[first] == '\r';
        const bool near_end = rest.size() < 100 * columns.size() + 1000 && !lines.empty();
        if (!blank && rest[0] != '#' && (!near_end || is_digit(rest[first]))) {
            return false;
        }
        field_cursor ahead = cursor;
        const record row = read_record(ahead, shape_.between);

        if (row.filled == 0 && (columns.size() > 1 || row.fields.empty() || !is_quoted(row.fields[0]))) {
            cursor = ahead;
            return true;
        }

        const bool remark = rest[0] == '#' && (row.comment || misfits(row));
        const bool footer =
            near_end && row.filled > 0 &&
            (!footer_lines.empty() || (is_footer(row) && only_footers_follow(ahead, is_total(statistic_of(row)))));
        if (remark || footer) {
            (remark ? comment_lines : footer_lines).push_back(row.line);
            cursor.skip_line();
        } else if (near_end && row.filled > 0 && !statistic_of(row).empty() && only_footers_follow(ahead, true)) {
            statistic_named_lines.push_back(row.line);
        }
        return remark || footer;
    }

    [[nodiscard]] bool misfits(const record& row) const {
        return row.fields.size() < shape_.least_width || row.used > shape_.width;
    }

    /// A remark, or a summary of the rows above. The row is not blank.
    [[nodiscard]] bool is_footer(const record& row) const {
        return (row.count(cell_class::value) == 0 && misfits(row)) || is_summary_row(row, columns, mark);
    }

    /// With `trusts_labels`, a row that is labelled as a statistic counts whatever its numbers.
    [[nodiscard]] bool only_footers_follow(field_cursor ahead, bool trusts_labels) const {
        while (!ahead.done()) {
            const record row = read_record(ahead, shape_.between);
            if (row.filled > 0 && !row.comment && !(trusts_labels && !statistic_of(row).empty()) && !is_footer(row)) {
                return false;
            }
        }
        return true;
    }

    void read_row(field_cursor& cursor) {
        const std::size_t line = cursor.line();
        lines.push_back(line);
        require<invalid_data>(lines.size() * columns.size() <= limits::table_cells, origin_,
                              ": it has more than the limit of ", limits::table_cells, " cells");
        const char point = mark == decimal_mark::point ? '.' : ',';
        std::size_t count = 0;
        do {
            count = take_short_decimals(cursor, point, count);
            double value = 0;
            if (count < columns.size() && !columns[count].spelled &&
                (columns[count].is_id ? cursor.take_plain_integer(value) : cursor.plain_number(point, value))) {
                columns[count].values.push_back(value);
            } else {
                const std::string_view field = cursor.field();
                require<invalid_data>(!cursor.stray_quote(), origin_, ", line ", line, ", column ", count + 1,
                                      ": a quote opens here and does not close at the end of the field");
                require<invalid_data>(count < columns.size() || content(field).empty(), origin_, ", line ", line,
                                      ": it has more than the table's ", columns.size(),
                                      " fields; put quotes around a field that holds the separator");
                if (count < columns.size()) {
                    add(columns[count], field);
                }
            }
            ++count;
        } while (!cursor.record_ended());
        if (count < shape_.least_width) {
            if (count < shape_.ragged_width) {
                fail_on_short_row(line, count);
            }
            if (count == 2 && remove_message_row()) {
                return;
            }
            short_lines.push_back(line);
            short_field_count_ = count;
        }
        for (; count < columns.size(); ++count) {
            add(columns[count], {});
        }
    }

    /// Fills columns from `first` on, up to its stop index at most, and returns the one at which it stopped.
    std::size_t take_short_decimals(field_cursor& cursor, char point, std::size_t first) {
        if (first >= columns.size() || stop_indices_[first] == first) {
            return first;
        }
        cells* next = &columns[first];
        cursor.short_decimals(point, [&next, stop = &columns[stop_indices_[first]]](double value) {
            (next++)->values.push_back(value);
            return next != stop;
        });
        return static_cast<std::size_t>(next - columns.data());
    }

    void add(cells& column, std::string_view field) {
        if (column.spelled) {
            column.fields.push_back(field);
            return;
        }
        const std::string_view text = content(field);
        const std::optional<double> value = means_missing(text)                        ? missing
                                            : mark == decimal_mark::point              ? parse_plain_number(text)
                                            : text.find('.') == std::string_view::npos ? parse_number(text, mark)
                                                                                       : std::nullopt;
        const bool loses_spelling =
            value && !std::isnan(*value) &&
            (field_cursor::is_code(text, *value) || (column.is_id && leading_digits(text) < text.size()));
        if (value && !loses_spelling) {
            column.values.push_back(*value);
        } else {
            column.spelled = respelled_ = true;
        }
    }

    const layout& shape_;
    std::string_view origin_;
    std::string blank_marks_ = concat(" \t\"", shape_.between.mark);
    std::string_view names_line_ =
        shape_.names ? shape_.names->from.substr(0, shape_.names->from.find_first_of("\r\n")) : "";
    /// For each column, the next that the path for short decimals cannot fill: a spelled one, an id or the last.
    std::vector<std::size_t> stop_indices_ = std::vector<std::size_t>(columns.size());
    std::size_t short_field_count_ = 0;
    bool respelled_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
