#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/detail/fields.hpp>
#include <boule/io/csv/detail/layout.hpp>
#include <boule/io/csv/detail/log_header.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// If a header that repeats the layout's names starts at `cursor`, moves past it and returns what it says. Throws
/// invalid_data if a header with other names starts there.
[[nodiscard]] inline std::optional<segment_header> pass_segment_header(field_cursor& cursor, const layout& shape,
                                                                       std::string_view source_name) {
    const std::string_view names_line = shape.names->from.substr(0, shape.names->from.find_first_of("\r\n"));
    const std::size_t max_record_count = shape.is_log && !shape.starts_with_word ? 200 : 1;
    segment_header segment;
    bool has_marker = false;
    field_cursor ahead = cursor;
    for (std::size_t count = 0; count < max_record_count && !ahead.done(); ++count) {
        const record row = read_record(ahead, shape.between);
        if (trimmed(row.from.substr(0, row.from.find_first_of("\r\n"))) == trimmed(names_line)) {
            cursor = ahead;
            for (std::size_t k = 0; k < shape.header_row_count && !ahead.done(); ++k) {
                const record below = read_record(ahead, shape.between);
                if (below.count(cell_class::value) > 0 && !(shape.units && below.fields == shape.units->fields)) {
                    break;
                }
                cursor = ahead;
            }
            return segment;
        }
        if (row.has_unlabelled_values()) {
            require<invalid_data>(!has_marker, source_name, ", line ", cursor.line(),
                                  ": a segment with other columns starts here; move it to a file of its own");
            break;
        }
        has_marker = has_marker || row.is_section_marker();
        segment.read_entry(row);
    }
    return std::nullopt;
}

/// Completes a log's clock from the headers of its `segments`. An empty clock is filled from the stated interval, and
/// one that restarts continues at the stated start time. Returns false if it restarts without one.
[[nodiscard]] inline bool continue_clock(std::vector<double>& times, std::span<const segment_header> segments) {
    bool is_continuous = true;
    for (std::size_t s = 0; s < segments.size(); ++s) {
        const segment_header& segment = segments[s];
        const std::size_t end = s + 1 < segments.size() ? segments[s + 1].first_row : times.size();
        const std::span<double> part = std::span(times).subspan(segment.first_row, end - segment.first_row);
        if (segment.interval > 0 && std::ranges::all_of(part, [](double time) { return std::isnan(time); })) {
            for (std::size_t i = 0; i < part.size(); ++i) {
                part[i] =
                    (std::isnan(segment.first_x) ? 0 : segment.first_x) + (static_cast<double>(i) * segment.interval);
            }
        }
        if (segment.first_row > 0 && !part.empty() && part[0] <= times[segment.first_row - 1]) {
            const double offset = (segment.date - segments[0].date) + (segment.time - segments[0].time);
            const bool continues = part[0] + offset > times[segment.first_row - 1];
            std::ranges::transform(part, part.begin(), [&](double time) { return continues ? time + offset : time; });
            is_continuous = is_continuous && continues;
        }
    }
    return is_continuous;
}

/// Applies continue_clock to each of a log's numeric clocks. If one restarts, a column `lot` numbers the segments.
inline void join_segments(table& rows, std::span<const segment_header> segments) {
    bool is_continuous = true;
    for (column& cells : rows.columns) {
        const std::string_view stem =
            std::string_view(cells.name).substr(0, cells.name.find_last_not_of("_0123456789") + 1);
        if (cells.kind == column_kind::number && has_clock_name(stem)) {
            is_continuous = continue_clock(cells.values, segments) && is_continuous;
        }
    }
    if (!is_continuous && rows.find("lot") == nullptr) {
        column lots{.name = "lot", .values = std::vector<double>(rows.rows())};
        for (std::size_t s = 0; s < segments.size(); ++s) {
            const std::size_t end = s + 1 < segments.size() ? segments[s + 1].first_row : rows.rows();
            std::ranges::fill(std::span(lots.values).subspan(segments[s].first_row, end - segments[s].first_row),
                              static_cast<double>(s + 1));
        }
        rows.add(std::move(lots));
        rows.notes.push_back(make_diagnostic(
            rows.source_name, ": the clock restarts after a repeated header, so the column lot numbers the segments."));
    }
}

} // namespace boule::inline BOULE_ARCH::detail
