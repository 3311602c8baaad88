#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/detail/fields.hpp>
#include <boule/io/csv/detail/log_header.hpp>
#include <boule/io/csv/detail/sample.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/text/number_format.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

inline constexpr option_ref header_line_option{"read_options::header_line"};

/// Where a file's names, units and data are, under one separator.
struct layout {
    separator between{};
    std::optional<record> names{};
    std::optional<record> units{};
    std::string_view body{};
    std::size_t body_line = 1;
    std::size_t width = 0;       ///< Fields that a row may have.
    std::size_t least_width = 0; ///< Fields that a row must have.
    std::size_t preamble = 0;    ///< Records above the table, comments apart.
    diagnostic ambiguity{};      ///< Why the file cannot be read this way without read_options::header_line.
    std::pair<int, std::size_t> score{};

    std::vector<record> qualifiers{};  ///< Rows above the names that tell columns of one name apart. The best is first.
    bool is_log = false;               ///< The data has a clock, so loggers' conventions apply.
    bool has_channel_rows = false;     ///< The qualifiers also name the columns that have no name.
    bool starts_with_word = false;     ///< The first cell of the data is text.
    std::size_t ragged_width = 0;      ///< Fields that a row must have, if several rows have fewer than least_width.
    std::size_t header_row_count = 0;  ///< Records between the names and the data, units included.
    std::size_t ignored_row_count = 0; ///< Those of them that are not units.
    segment_header first_segment{};
};

class layout_finder {
public:
    layout_finder(const field_cursor& start, separator between)
        : sample_(start, between), result_{.between = between} {}

    [[nodiscard]] layout find(std::optional<std::size_t> header_line) && {
        if (rows().empty()) {
            return std::move(result_);
        }
        if (!header_line) {
            find_names();
        } else if (*header_line == 0) {
            const auto is_title = [this](const record& row) {
                return row.count(cell_class::value) == 0 && row.fields.size() < rows().back().used;
            };
            while (data_ + 1 < rows().size() && (rows()[data_].comment || is_title(rows()[data_]))) {
                ++data_;
            }
        } else {
            const auto stated = std::ranges::find(rows(), *header_line, &record::line);
            if (stated == rows().end()) {
                result_.ambiguity =
                    make_diagnostic("line ", *header_line, ": it is empty, though ", header_line_option, " names it");
            } else {
                names_ = static_cast<std::size_t>(stated - rows().begin());
            }
        }
        if (header_line) {
            find_log(names_ ? *names_ + 1 : data_);
        }
        locate_body(header_line.has_value());
        rate();
        return std::move(result_);
    }

private:
    [[nodiscard]] const std::vector<record>& rows() const { return sample_.records; }

    [[nodiscard]] std::size_t get_least_width(const record& names) const {
        return result_.between.spaces() ? names.used : count_required_fields(names);
    }

    [[nodiscard]] bool fits(const record& names, const record& row) const {
        return row.used <= names.fields.size() &&
               (names.used <= row.fields.size() || get_least_width(names) <= row.fields.size());
    }

    /// Whether `names` fits the first row of data, or else a later one that omits fewer fields.
    [[nodiscard]] bool fits_data(const record& names) const {
        const record& data = rows()[data_];
        return fits(names, data) || lacks_index_name(names, data) ||
               (!result_.between.spaces() && data.used <= names.fields.size() && names.line + 1 == data.line &&
                std::ranges::any_of(rows(),
                                    [&](const record& row) { return sample_.is_data(row) && fits(names, row); }));
    }

    /// Sets log_ if the first data from the record `first` on has a clock.
    void find_log(std::size_t first) {
        const std::size_t index = sample_.find_data(first);
        if (index < rows().size() && !log_.emplace(sample_, index).is_log()) {
            log_.reset();
        }
        result_.is_log = log_.has_value();
        result_.starts_with_word = index < rows().size() && rows()[index].classes[0] == cell_class::word;
    }

    /// Takes a log's names from the row that names its clock, or else from its labelled rows.
    bool find_log_names() {
        names_ = log_->find_names(!result_.between.spaces());
        if (const std::vector<record> labelled = log_->find_labelled_names();
            !names_ && !labelled.empty() && (labelled.size() > 1 || log_->find_labelled_units())) {
            names_ = data_ - 1;
            record& names = result_.names.emplace(record{.line = labelled[0].line, .from = labelled[0].from});
            names.fields = log_->name_clock_columns();
            names.used = rows()[data_].used;
        }
        return names_.has_value();
    }

    /// Takes a log's units, and returns the index of the first record from `body` on that is not part of its header.
    [[nodiscard]] std::size_t pass_log_header(std::size_t body) {
        for (; body < rows().size() && !rows()[body].comment; ++body) {
            const record& row = rows()[body];
            if (!result_.units && !sample_.is_data(row) && log_->is_units(row)) {
                result_.units = row;
            } else if (row.count(cell_class::value) == 0) {
                ++result_.ignored_row_count;
            } else {
                break;
            }
        }
        result_.units = result_.units ? result_.units : log_->find_labelled_units();
        result_.qualifiers = log_->find_labelled_names();
        result_.has_channel_rows = !result_.qualifiers.empty();
        result_.first_segment = log_->read_segment();
        return body;
    }

    /// R writes no name above its row names, which are quoted or count from 1.
    [[nodiscard]] static bool lacks_index_name(const record& names, const record& row) {
        return names.used + 1 == row.fields.size() && names.used == names.fields.size() && is_quoted(names.fields[0]) &&
               is_quoted(row.fields[0]);
    }

    /// The fullest records above the data that hold words where the data holds values.
    [[nodiscard]] std::vector<std::size_t> candidates(bool comments, bool numeric_names) const {
        const record& data = rows()[data_];
        std::vector<std::size_t> fullest;
        for (std::size_t i = 0; i < data_; ++i) {
            const record& row = rows()[i];
            if (row.comment != comments || !fits_data(row) || 2 * row.filled < data.filled ||
                (!numeric_names && sample_.count(row, cell_class::value) > 0) ||
                sample_.count(row, cell_class::word) == 0) {
                continue;
            }
            // A row of units may be the fuller one, as it has no gap above an index.
            const bool adjoins = !fullest.empty() && fullest.back() + 1 == i;
            const std::size_t best = fullest.empty() ? 0 : rows()[fullest.back()].filled;
            // Where the first bare numbers are a total, the rows of 12 mm and the like above it are what it sums.
            if (row.filled <= best && !statistic_of(data).empty() && sample_.is_measures(row)) {
                continue;
            }
            const bool units_below = adjoins && row.filled <= best + 1 && sample_.is_units(row);
            if (!units_below && row.filled >= best) {
                const bool units_above = !fullest.empty() && sample_.is_units(rows()[fullest.back()]);
                // The line above may be the names, with or without one for an index, and this one a run that failed.
                const bool is_alternative =
                    adjoins && (row.filled == best
                                    ? best > 2
                                    : row.filled == best + 1 && best > 1 && content(rows()[i - 1].fields[0]).empty());
                if (((row.filled > best || row.after_blank) && !is_alternative) || comments || units_above) {
                    fullest.clear();
                }
                fullest.push_back(i);
            }
        }
        return fullest;
    }

    void find_names() {
        const auto first_data = rows().begin() + static_cast<std::ptrdiff_t>(sample_.find_data(0));
        if (first_data == rows().end()) {
            const auto fill = [](const record& row) { return row.comment ? 0 : row.filled; };
            const auto widest = std::ranges::max_element(rows(), {}, fill);
            const auto first = std::ranges::find_if(
                rows(), [&](const record& row) { return fits(row, *widest) && 2 * fill(row) > widest->filled; });
            names_ = static_cast<std::size_t>((first == rows().end() ? widest : first) - rows().begin());
            return;
        }
        data_ = static_cast<std::size_t>(first_data - rows().begin());
        find_log(data_);
        if (log_ && find_log_names()) {
            return;
        }
        for (const auto& [comments, numeric_names] : {std::pair{false, false}, {false, true}, {true, false}}) {
            const std::vector<std::size_t> likely = candidates(comments, numeric_names);
            if (!likely.empty()) {
                names_ = likely[0];
                if (likely.size() > 1) {
                    result_.ambiguity =
                        make_diagnostic("line ", rows()[likely[0]].line, ": either it or line ", rows()[likely[1]].line,
                                        " holds the names; say which with ", header_line_option);
                }
                return;
            }
        }
        const record& data = *first_data;
        const record* above = data_ > 0 ? &rows()[data_ - 1] : nullptr;
        if (above != nullptr && !above->comment && (!data.after_blank || data_ == 1) && above->filled > 1) {
            result_.ambiguity =
                make_diagnostic("line ", data.line, ": it has ", format_count(data.fields.size(), "field"),
                                ", but line ", above->line, " above it has ", above->used, "; mend the file, or give ",
                                option_ref{"read_options::separator"}, " or ", header_line_option);
        } else if (data.count(cell_class::word) > 0 || content(data.fields[0]).empty()) {
            result_.ambiguity =
                make_diagnostic("line ", data.line, ": it could be names or data; give ",
                                option_ref{header_line_option.name, concat(data.line)}, " if it holds the names, or ",
                                option_ref{header_line_option.name, "0"}, " if no line does");
        }
    }

    void locate_body(bool names_stated) {
        std::size_t top = names_.value_or(data_);
        std::size_t body = names_ ? top + 1 : top;
        if (names_) {
            const record& names = result_.names ? *result_.names : result_.names.emplace(rows()[top]);
            const auto gives_units = [&](const record& row, bool one_is_enough = false) {
                return fits(names, row) && sample_.is_units(row, one_is_enough);
            };
            if (body < rows().size() && gives_units(rows()[body], names_stated)) {
                result_.units = rows()[body++];
            }
            body = log_ ? pass_log_header(body) : body;
            result_.header_row_count = body - top - 1;
            if (top > 0 && !names.after_blank) {
                const record& above = rows()[top - 1];
                if (!result_.units && gives_units(above)) {
                    result_.units = rows()[--top];
                } else if (above.filled > 1 && above.count(cell_class::value) == 0 && above.used <= names.used &&
                           above.fields.size() == names.fields.size()) {
                    result_.qualifiers.push_back(above);
                }
            }
            if (body < rows().size() && lacks_index_name(names, rows()[body])) {
                result_.names->fields.emplace(result_.names->fields.begin());
                ++result_.names->used;
            }
        }
        const record& pattern = result_.names ? *result_.names : rows()[body];
        result_.width = pattern.fields.size();
        result_.least_width = result_.names ? get_least_width(pattern) : pattern.used;
        std::size_t value_width = sample_.valued.size();
        while (value_width > 0 && !sample_.valued[value_width - 1]) {
            --value_width;
        }
        const bool is_rigid = result_.between.spaces() || !result_.names || value_width == 0;
        result_.ragged_width = is_rigid ? result_.least_width : std::min(result_.least_width, log_ ? 2 : value_width);
        result_.preamble =
            static_cast<std::size_t>(std::count_if(rows().begin(), rows().begin() + static_cast<std::ptrdiff_t>(top),
                                                   [](const record& row) { return !row.comment; }));
        body_ = body;
        if (body < rows().size()) {
            result_.body = rows()[body].from;
            result_.body_line = rows()[body].line;
        }
    }

    /// Best are names that fit the rows below them, in several columns, divided by a mark.
    void rate() {
        const auto below = rows().begin() + static_cast<std::ptrdiff_t>(body_);
        const auto is_explained = [this](const record& row) {
            const bool is_segment_header = sample_.marked_start && !row.has_unlabelled_values();
            return row.comment || is_segment_header ||
                   (row.used <= result_.width && row.fields.size() >= result_.ragged_width);
        };
        const bool headed =
            result_.names && 2 * std::count_if(below, rows().end(), is_explained) >= rows().end() - below;
        const bool values = sample_.value_characters > 0;
        const int several = result_.between.spaces() ? 4 : 5;
        const int rank = headed && result_.names->used > 1 ? several : values ? (headed ? 3 : 2) : headed ? 1 : 0;
        result_.score = {rank, sample_.value_characters};
    }

    sample sample_;
    layout result_;
    std::optional<log_header> log_;
    std::optional<std::size_t> names_;
    std::size_t data_ = 0;
    std::size_t body_ = 0;
};

/// The layout under the separator that explains the file best. Throws if that leaves the names in doubt.
[[nodiscard]] inline layout find_layout(std::string_view text, const read_options& options,
                                        std::string_view source_name) {
    std::vector<separator> choices{{'\t'}, {';'}, {','}, {'|'}, {' ', 2}, {' ', 1}};
    const bool declared = text.starts_with("sep=") && text.find_first_of("\r\n") == 5; // as Excel reads it
    if (options.separator || declared) {
        const char mark = options.separator ? *options.separator : text[4];
        require(!is_digit(mark) && std::string_view("\"\r\n.+-").find(mark) == std::string_view::npos && mark > 0,
                source_name, ": the separator cannot be a quote, a line end or part of a number");
        choices = mark == ' ' ? std::vector<separator>{{' ', 2}, {' ', 1}} : std::vector<separator>{{mark}};
    }
    std::optional<layout> best;
    for (const separator between : choices) {
        field_cursor start(text, between);
        while (!start.done() &&
               (start.line() + 1 < options.header_line.value_or(0) || (declared && start.line() == 1))) {
            start.skip_line();
        }
        layout next = layout_finder(start, between).find(options.header_line);
        if (!best || next.score > best->score) {
            best = std::move(next);
        }
    }
    require<invalid_data>(best->width > 0, source_name, ": it is empty",
                          options.header_line.value_or(0) > 1 ? make_diagnostic(" from ", header_line_option, " on")
                                                              : diagnostic());
    require<invalid_data>(best->width <= limits::table_columns, source_name, ": it has more than the limit of ",
                          limits::table_columns, " columns");
    require<invalid_data>(best->ambiguity.empty(), source_name, ", ", best->ambiguity);
    return std::move(*best);
}

} // namespace boule::inline BOULE_ARCH::detail
