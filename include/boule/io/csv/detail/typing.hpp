#pragma once

#include <boule/core/matrix.hpp>
#include <boule/io/csv/detail/fields.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/table.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/text/time_stamp.hpp>
#include <boule/text/unit_names.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Decides whether spelled cells are numbers, time stamps or text.

namespace boule::inline BOULE_ARCH::detail {

/// What cells tell about their decimal mark.
struct mark_evidence {
    std::size_t point = 0;               ///< Numbers only with a decimal point: 0.5.
    std::size_t comma = 0;               ///< Numbers only with a decimal comma: 0,5.
    std::optional<std::size_t> either{}; ///< The first row that reads both ways: 1,234 or 1.234.
    bool either_has_comma = false;

    [[nodiscard]] static mark_evidence of(std::span<const std::string_view> fields) {
        mark_evidence evidence;
        for (std::size_t i = 0; i < fields.size(); ++i) {
            std::string_view text = content(fields[i]);
            if (std::ranges::none_of(text, [](char c) { return c == '.' || c == ','; })) {
                continue;
            }
            if (const auto [number, suffix] = split_measure(text);
                !suffix.empty() && !is_digit(suffix[0]) && looks_like_unit(suffix)) {
                text = number;
            }
            const bool as_point = parse_number(text, decimal_mark::point).has_value();
            const bool as_comma = parse_number(text, decimal_mark::comma).has_value();
            evidence.point += as_point && !as_comma ? 1 : 0;
            evidence.comma += as_comma && !as_point ? 1 : 0;
            if (as_point && as_comma && !evidence.either_has_comma) {
                evidence.either_has_comma = text.find(',') != std::string_view::npos;
                evidence.either = evidence.either && !evidence.either_has_comma ? evidence.either : i;
            }
        }
        return evidence;
    }
};

class column_typer {
public:
    column_typer(table& rows, column& typed, std::span<const std::string_view> fields, const read_options& options,
                 bool is_log)
        : table_(rows), column_(typed), fields_(fields), options_(options), is_log_(is_log) {}

    /// `column_evidence` is this column's evidence and `file` that of all columns. With `points_in_doubt`, 1.234 alone
    /// is ambiguous.
    void decide(const mark_evidence& column_evidence, const mark_evidence& file, bool points_in_doubt) {
        const bool column_decides = column_evidence.point + column_evidence.comma > 0;
        const bool file_decides = (file.point > 0) != (file.comma > 0);
        const bool comma =
            column_decides ? column_evidence.comma > column_evidence.point : file_decides && file.comma > 0;
        const decimal_mark mark = options_.decimal.value_or(comma ? decimal_mark::comma : decimal_mark::point);
        reading numbers = read([mark](std::string_view text) { return parse_number(text, mark); });
        if (numbers.good == 0 && numbers.bad > numbers.marked) {
            decide_other(mark);
        } else if (numbers.bad > 0) {
            reject_cells(numbers, "a number",
                         column_evidence.point > 0 && column_evidence.comma > 0 ? "write one decimal mark throughout"
                                                                                : "");
            keep_parsed_values(std::move(numbers.values), column_.unit);
        } else if ((column_evidence.either_has_comma || (column_evidence.either && points_in_doubt)) &&
                   !options_.decimal && !column_decides && !file_decides) {
            keep_text(make_diagnostic(
                cell(*column_evidence.either), " is ambiguous, as its ",
                column_evidence.either_has_comma ? "comma" : "point", " may mark decimals or thousands; give ",
                option_ref{"read_options::decimal", "comma"}, " or ", option_ref{"read_options::decimal", "point"}));
        } else {
            if (column_evidence.either && !options_.decimal && !column_decides &&
                column_evidence.either_has_comma != comma) {
                table_.notes.push_back(make_diagnostic(
                    cell(*column_evidence.either), " is read as ", exact_text(numbers.values[*column_evidence.either]),
                    ", going by the other columns; ", option_ref{"read_options::decimal"}, " overrides this."));
            }
            if (numbers.fault_code_count > 0) {
                table_.notes.push_back(make_diagnostic(cell(numbers.first_fault_code),
                                                       " is a logger's fault code, read as missing (",
                                                       format_count(numbers.fault_code_count, "cell"), ")."));
            }
            accept_numbers(std::move(numbers.values));
        }
    }

    void keep_text(diagnostic fault = {}) {
        column_.kind = column_kind::text;
        column_.fault = std::move(fault);
        keep_spelling();
        for (const std::string& spelling : options_.missing) {
            std::ranges::replace(column_.texts, spelling, std::string());
        }
    }

private:
    struct reading {
        std::vector<double> values{};
        std::size_t good = 0;
        std::size_t bad = 0;
        std::size_t marked = 0; ///< Bad only for marks around a value: (0.5), 0.5-, <0.5.
        std::size_t first_bad = 0;
        std::size_t fault_code_count = 0; ///< Cells of a log that are missing by is_logger_fault_code.
        std::size_t first_fault_code = 0;
    };

    /// Gives up once the first hundred cells have all failed.
    template <class Parse>
    [[nodiscard]] reading read(const Parse& parse) const {
        reading result{std::vector<double>(fields_.size(), missing)};
        for (std::size_t i = 0; i < fields_.size() && (result.good > 0 || result.bad < 100); ++i) {
            const std::string_view text = content(fields_[i]);
            if (means_missing(text) || std::ranges::count(options_.missing, text) > 0) {
                continue;
            }
            if (const std::optional<double> value = parse(text)) {
                result.values[i] = *value;
                ++result.good;
            } else if (is_log_ && is_logger_fault_code(text)) {
                result.first_fault_code = result.fault_code_count++ == 0 ? i : result.first_fault_code;
            } else {
                result.first_bad = result.bad++ == 0 ? i : result.first_bad;
                constexpr std::string_view marks = "()<>=~*?- ";
                const std::size_t first = text.find_first_not_of(marks);
                if (first != std::string_view::npos &&
                    parse(text.substr(first, text.find_last_not_of(marks) + 1 - first))) {
                    ++result.marked;
                }
            }
        }
        result.bad += result.good == 0 ? result.fault_code_count : 0;
        return result;
    }

    [[nodiscard]] std::string cell(std::size_t row) const {
        return concat(table_.format_location(row, column_.name), ": \"", excerpt(content(fields_[row])), "\"");
    }

    void keep_spelling() {
        column_.texts.reserve(fields_.size());
        for (const std::string_view field : fields_) {
            column_.texts.push_back(unescaped(field));
        }
    }

    void accept_numbers(std::vector<double> values) {
        const bool has_id_name = is_id({.name = column_.name, .unit = column_.unit});
        column_.values = std::move(values);
        for (std::size_t i = 0; i < fields_.size() && column_.texts.empty(); ++i) {
            const std::string_view text = content(fields_[i]);
            const double value = column_.values[i];
            if (field_cursor::is_code(text, value) ||
                (has_id_name && !std::isnan(value) && text != exact_text(value))) {
                keep_spelling();
            }
        }
    }

    /// A column with a fault has its numbers beside its texts, with NaN at the other cells.
    void keep_parsed_values(std::vector<double> values, const std::string& unit) {
        if (!column_.fault.empty()) {
            column_.values = std::move(values);
            column_.unit = unit;
        }
    }

    /// A column with more than two values, good or marked, for each other cell is meant as values, and has a fault.
    /// Any other is text.
    void reject_cells(const reading& attempt, std::string_view what, std::string_view remedy) {
        const diagnostic fault = make_diagnostic(
            cell(attempt.first_bad), " is not ", what, "; ", remedy.empty() ? "correct it" : remedy, ", or give ",
            option_ref{"read_options::missing"}, " with this text if it means no value, or ",
            option_ref{"read_options::text"}, " with the column's name");
        const bool meant_as_values = attempt.good + attempt.marked > 2 * (attempt.bad - attempt.marked);
        keep_text(meant_as_values ? fault : diagnostic());
        if (!meant_as_values && attempt.good > 0) {
            table_.notes.push_back(
                make_diagnostic(cell(attempt.first_bad), " is not ", what, ", so the column is text."));
        }
    }

    /// No cell is a bare number: tries numbers that all carry one unit, then time stamps.
    void decide_other(decimal_mark mark) {
        std::string unit = column_.unit;
        reading measures = read([&](std::string_view text) -> std::optional<double> {
            const auto [number, suffix] = split_measure(text);
            const std::optional<double> value = parse_number(number, mark);
            if (!value || !looks_like_unit(suffix) || units_conflict(unit, suffix) ||
                (!options_.decimal && mark == decimal_mark::point && text.find(',') != std::string_view::npos)) {
                return std::nullopt;
            }
            unit = unit.empty() ? suffix : unit;
            return value;
        });
        if (measures.good == 0) {
            decide_time();
        } else if (measures.bad > 0) {
            reject_cells(measures, concat("a number in ", unit), "");
            keep_parsed_values(std::move(measures.values), unit);
        } else {
            column_.unit = unit;
            column_.values = std::move(measures.values);
        }
    }

    /// Whether the times are those of a log of at least 3 rows, and never advance by more than a day. Its intervals are
    /// then the same in any order of day and month that also gives this.
    [[nodiscard]] bool is_continuous(const reading& times) const {
        return is_log_ && times.good >= 3 &&
               std::ranges::adjacent_find(times.values, [](double from, double to) { return to - from > 86400; }) ==
                   times.values.end() &&
               std::ranges::adjacent_find(times.values, [](double from, double to) {
                   return std::abs(to - from) < 3601;
               }) != times.values.end();
    }

    void decide_time() {
        const bool years_lead =
            std::ranges::all_of(fields_, [](std::string_view field) { return leading_digits(content(field)) >= 4; });
        std::optional<reading> best;
        const std::size_t none = fields_.size();
        std::size_t ambiguous = none;
        const bool prefers_month_first = !fields_.empty() && fold_case(content(fields_[0])).ends_with('m'); // AM or PM
        for (const date_order order : {date_order::dmy, date_order::mdy, date_order::ymd}) {
            if (options_.dates.value_or(order) != order || (best && years_lead)) {
                continue;
            }
            reading next =
                read([&](std::string_view text) { return parse_time_stamp(text, order, options_.dates.has_value()); });
            if (!best || next.good > best->good) {
                best = std::move(next);
                ambiguous = none;
            } else if (next.good == best->good) {
                for (std::size_t i = 0; i < fields_.size() && ambiguous == none; ++i) {
                    ambiguous = std::abs(next.values[i] - best->values[i]) > 0 ? i : none;
                }
                if (is_continuous(next) &&
                    (!is_continuous(*best) || (prefers_month_first && order == date_order::mdy))) {
                    best = std::move(next);
                }
            }
        }
        if (best->bad == 0 && ambiguous != none && is_continuous(*best)) {
            table_.notes.push_back(make_diagnostic(
                cell(std::exchange(ambiguous, none)),
                " does not show the order of day and month. The log is read in an order that makes it continuous; ",
                option_ref{"read_options::dates"}, " states it."));
        }
        if (best->bad > 0) {
            reject_cells(*best, "a date or time like the others", "");
        } else if (ambiguous != none) {
            keep_text(make_diagnostic(cell(ambiguous),
                                      " is ambiguous, as no date in the column shows the order of day, month "
                                      "and year; give ",
                                      option_ref{"read_options::dates", "dmy"}, ", ",
                                      option_ref{"read_options::dates", "mdy"}, " or ",
                                      option_ref{"read_options::dates", "ymd"}));
        } else {
            column_.kind = column_kind::time;
            column_.values = std::move(best->values);
            keep_spelling();
        }
    }

    table& table_;
    column& column_;
    std::span<const std::string_view> fields_;
    const read_options& options_;
    bool is_log_;
};

} // namespace boule::inline BOULE_ARCH::detail
