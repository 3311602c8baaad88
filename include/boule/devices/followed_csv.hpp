#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/protocols/csv_row_decoder.hpp>
#include <boule/devices/protocols/table_cells.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/devices/transport/followed_file.hpp>
#include <boule/devices/transport/line_buffer.hpp>
#include <boule/io/read_table.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct follow_options {
    row_options rows{};     ///< The channels, and the columns that they are read from.
    read_options format{};  ///< As for read_table.
    bool from_start = true; ///< False skips the rows that a file has when its header is first read.
};

/// Follows a table that a logger is still writing. A row is read once its line has ended, and is not read twice. The
/// file need not exist yet, and may be replaced, overwritten or truncated: reading resumes after the last consumed row
/// if the new content has it, and new content without a header keeps the previous one.
class followed_csv {
public:
    followed_csv(std::filesystem::path path, follow_options options)
        : file_(std::move(path)), options_(std::move(options)) {
        require(!options_.rows.fields.empty(), "a followed file needs a channel");
        require(!fold_case(options_.format.encoding).starts_with("utf-16"), "a file in UTF-16 cannot be followed");
    }

    [[nodiscard]] std::vector<channel> channels() const { return options_.rows.channels(); }
    [[nodiscard]] static read_timing timing() { return read_timing::recorded; }

    void read(double /*now*/, std::span<reading> readings) {
        std::optional<std::string_view> line = lines_.next();
        if (!line) {
            fetch_lines();
            line = lines_.next();
        }
        if (line && detail::csv_row_decoder::is_row(*line) && consume_row(*line, readings)) {
            ++row_count_;
        }
    }

private:
    void fetch_lines() {
        detail::followed_file::update update = file_.poll_lines();
        if (update.state == detail::file_state::rewritten) {
            resynchronize();
            update = file_.poll_lines();
        }
        lines_.feed(update.lines);
        if (update.lines.empty()) {
            monotonic_clock().wait(brief_wait);
        }
    }

    bool consume_row(std::string_view line, std::span<reading> readings) {
        if (!decoder_->decode_row(line, options_.rows.period * static_cast<double>(row_count_), readings)) {
            return false;
        }
        // Without a time stamp, equal rows need not be the same row.
        last_line_ = decoder_->has_time_column() ? line : std::string_view();
        last_readings_.assign(readings.begin(), readings.end());
        return true;
    }

    /// Sets the header and the read position for new content.
    void resynchronize() {
        const bool is_first_content = !decoder_;
        const std::size_t start = file_.find_content_start();
        const std::string head = file_.read_lines(start);
        const bool has_header = read_header(head);
        std::size_t offset = start + (has_header ? decoder_->get_header().size() : 0);
        const std::optional<std::size_t> resume_offset = find_last_row(offset, has_header);
        if (resume_offset) {
            offset = *resume_offset;
        } else if (has_header && !options_.from_start) {
            offset = skip_rows(offset);
        } else if (!has_header && file_.has_partial_line()) { // the first line is the rest of a truncated row
            offset += head.find_first_of("\r\n") + 1;
        }
        file_.set_position(start, offset);
        lines_.clear();
        if (!is_first_content && !resume_offset) {
            throw link_failure(quality::disconnected, concat(file_.get_name(), ": it was replaced or truncated"));
        }
    }

    /// Replaces the decoder and returns true, unless `head` consists of rows under the previous header.
    bool read_header(const std::string& head) {
        const std::size_t first_size = head.find_first_of("\r\n") + 1;
        if (decoder_ &&
            (starts_with_row(head) || (file_.has_partial_line() && is_row_fragment(head.substr(0, first_size)) &&
                                       starts_with_row(trimmed(std::string_view(head).substr(first_size)))))) {
            return false;
        }
        try {
            detail::csv_row_decoder decoder(head, options_.rows, options_.format, file_.get_name());
            if (decoder_ && !decoder.has_column_names()) {
                return false;
            }
            decoder_ = std::move(decoder);
            return true;
        } catch (const invalid_data& problem) {
            throw link_failure(quality::garbled, problem.get_diagnostic().format(options_.format.format_option));
        }
    }

    /// A header names the source columns, and the end of a row does not.
    [[nodiscard]] bool is_row_fragment(std::string_view line) const {
        return std::ranges::none_of(options_.rows.fields, [text = fold_case(line)](const source_field& field) {
            return text.contains(fold_case(field.source()));
        });
    }

    [[nodiscard]] bool starts_with_row(std::string_view text) {
        const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        std::vector<reading> readings(options_.rows.fields.size());
        return detail::csv_row_decoder::is_row(line) && decoder_->decode_row(line, 0, readings) &&
               std::ranges::none_of(readings, is_fault, &reading::quality);
    }

    /// The offset after the last consumed row: found by its text or, under a new header, by its time and values.
    [[nodiscard]] std::optional<std::size_t> find_last_row(std::size_t offset, bool has_new_header) {
        if (last_line_.empty()) {
            return std::nullopt;
        }
        const std::optional<std::size_t> end =
            file_.find_line_end(offset, [&](std::string_view line, std::size_t) { return line == last_line_; });
        if (end || !has_new_header) {
            return end;
        }
        const auto is_equal = [](const reading& a, const reading& b) {
            return a.time == b.time && a.quality == b.quality && (a.quality != quality::good || a.value == b.value);
        };
        std::vector<reading> readings(last_readings_.size());
        return file_.find_line_end(offset, [&](std::string_view line, std::size_t) {
            return decoder_->decode_row(line, missing, readings) &&
                   std::ranges::equal(readings, last_readings_, is_equal);
        });
    }

    /// Marks the complete rows from `offset` on as consumed, and returns their end.
    [[nodiscard]] std::size_t skip_rows(std::size_t offset) {
        std::string last_line;
        std::ignore = file_.find_line_end(offset, [&](std::string_view line, std::size_t end) {
            last_line = line;
            offset = end;
            return false;
        });
        std::vector<reading> readings(options_.rows.fields.size());
        consume_row(last_line, readings);
        return offset;
    }

    detail::followed_file file_;
    follow_options options_;
    std::optional<detail::csv_row_decoder> decoder_;
    line_buffer lines_{std::size_t{1} << 20U};
    std::string last_line_; ///< The last row that had a time stamp.
    std::vector<reading> last_readings_;
    std::size_t row_count_ = 0;
};

} // namespace boule::inline BOULE_ARCH
