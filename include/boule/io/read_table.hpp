#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/detail/body.hpp>
#include <boule/io/csv/detail/encoding.hpp>
#include <boule/io/csv/detail/headings.hpp>
#include <boule/io/csv/detail/layout.hpp>
#include <boule/io/csv/detail/log_channels.hpp>
#include <boule/io/csv/detail/log_clock.hpp>
#include <boule/io/csv/detail/segments.hpp>
#include <boule/io/csv/detail/typing.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/io/file.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

inline constexpr std::string_view zip_signature = "PK\x03\x04";

inline void reject_archives(std::string_view bytes, std::string_view source_name) {
    require<invalid_data>(
        !bytes.starts_with(zip_signature), source_name,
        ": it is a workbook or an archive, and this reader lacks boule::xlsx; save the sheet as CSV (UTF-8)");
    require<invalid_data>(!bytes.starts_with("\xD0\xCF\x11\xE0"), source_name,
                          ": it is an .xls workbook or has a password; save it as .xlsx or CSV, without a password");
    require<invalid_data>(!bytes.starts_with("\x1F\x8B"), source_name, ": it is compressed with gzip; unpack it first");
}

[[nodiscard]] inline std::vector<mark_evidence> collect_mark_evidence(const std::vector<cells>& columns) {
    std::vector<mark_evidence> evidence;
    evidence.reserve(columns.size());
    for (const cells& next : columns) {
        evidence.push_back(mark_evidence::of(next.fields));
    }
    return evidence;
}

[[nodiscard]] inline mark_evidence sum_evidence(const std::vector<mark_evidence>& evidence,
                                                const std::vector<bool>& left_out) {
    mark_evidence sum;
    for (std::size_t j = 0; j < evidence.size(); ++j) {
        if (!left_out[j]) {
            sum.point += evidence[j].point;
            sum.comma += evidence[j].comma;
            sum.either_has_comma = sum.either_has_comma || evidence[j].either_has_comma;
        }
    }
    return sum;
}

/// Scans the body with the decimal mark that its first rows suggest. Should any cell then speak for the other mark,
/// every column is spelled, so that each can be judged on all the evidence. Returns each column's evidence.
[[nodiscard]] inline std::vector<mark_evidence> scan_body(body_scanner& body, const std::vector<bool>& as_text,
                                                          std::optional<decimal_mark> stated, char separator_mark) {
    const bool commas_separate = separator_mark == ',';
    body.spell_all(true);
    body.try_first_rows();
    const mark_evidence first = sum_evidence(collect_mark_evidence(body.columns), as_text);
    const bool comma = stated ? stated == decimal_mark::comma : first.comma > 0;
    body.mark = comma && !commas_separate ? decimal_mark::comma : decimal_mark::point;
    // Semicolons come from places where a point sets off thousands.
    const bool undecided = separator_mark == ';' && !stated && first.point + first.comma == 0;
    for (std::size_t j = 0; j < as_text.size(); ++j) {
        body.columns[j].spelled = as_text[j] || (comma && commas_separate) || undecided;
    }
    body.scan();
    std::vector<mark_evidence> evidence = collect_mark_evidence(body.columns);
    const mark_evidence total = sum_evidence(evidence, as_text);
    const bool unspelled = !std::ranges::all_of(body.columns, &cells::spelled);
    if (unspelled && !stated && (comma ? total.point > 0 : total.comma > 0 || total.either_has_comma)) {
        body.spell_all(true);
        body.scan();
        return collect_mark_evidence(body.columns);
    }
    return evidence;
}

/// Fills the table's named columns from the body.
inline void fill_columns(table& result, body_scanner& body, const layout& shape, const read_options& options) {
    std::vector<bool> as_text(result.columns.size());
    for (const std::string& name : options.text) {
        if (const column* found = result.find(name)) {
            as_text[static_cast<std::size_t>(found - result.columns.data())] = true;
        }
    }
    for (std::size_t j = 0; j < result.columns.size(); ++j) {
        body.columns[j].is_id = is_id(result.columns[j]);
    }
    const std::vector<mark_evidence> evidence = scan_body(body, as_text, options.decimal, shape.between.mark);
    const bool points_in_doubt = shape.between.mark == ';' && std::ranges::all_of(body.columns, &cells::spelled);
    mark_evidence file = sum_evidence(evidence, as_text);
    file.comma += body.mark == decimal_mark::comma ? 1 : 0; // for the columns that were not spelled
    result.lines = std::move(body.lines);
    for (std::size_t j = 0; j < result.columns.size(); ++j) {
        column_typer typer(result, result.columns[j], body.columns[j].fields, options, shape.is_log);
        if (as_text[j]) {
            typer.keep_text();
        } else if (body.columns[j].spelled) {
            typer.decide(evidence[j], file, points_in_doubt);
        } else {
            result.columns[j].values = std::move(body.columns[j].values);
        }
    }
}

/// A code such as -999 also matches -999.0.
inline void blank_missing_codes(table& result, const read_options& options) {
    for (const std::string& spelling : options.missing) {
        const std::optional<double> code = parse_plain_number(spelling);
        for (std::size_t j = 0; code && j < result.columns.size(); ++j) {
            std::ranges::replace(result.columns[j].values, *code, missing);
        }
    }
}

inline void note_omissions(table& result, const layout& shape, const body_scanner& body, const read_options& options) {
    const auto note = [&result](const auto&... parts) {
        result.notes.push_back(make_diagnostic(result.source_name, parts...));
    };
    if (shape.preamble > 0 && options.header_line.value_or(0) == 0) {
        note(": passed over ", format_count(shape.preamble, "line"), " of text above the table.");
    }
    if (shape.ignored_row_count > 0) {
        note(": passed over ", format_count(shape.ignored_row_count, "header row"), " below the names.");
    }
    if (body.segments.size() > 1) {
        note(": passed over ", format_count(body.segments.size() - 1, "repeated header"), " among the rows.");
    }
    if (!body.short_lines.empty()) {
        note(": ", body.short_lines.size(),
             " rows omit their last fields, which count as missing; the first is on line ", body.short_lines[0], ".");
    }
    if (!shape.names && options.names.empty()) {
        note(": no line holds names, so the columns are column1, column2 and so on; ",
             option_ref{"read_options::names"}, " gives others.");
    }
    if (!body.comment_lines.empty()) {
        note(": passed over ", format_count(body.comment_lines.size(), "comment"),
             " among the rows, the first on line ", body.comment_lines[0], ".");
    }
    for (const std::size_t line : body.statistic_named_lines) {
        note(", line ", line, ": kept as a row, as its values are not the statistic that its label names.");
    }
    for (const std::size_t line : body.footer_lines) {
        note(", line ", line, ": left out, as a total or a remark below the table.");
    }
}

} // namespace detail

/// Reads delimited text as people save it; docs/formats.md gives the rules. Throws invalid_data, naming the line,
/// the cause and the option that settles it, if the table's shape is in doubt. A doubt about one column's values is
/// kept as that column's `fault`, and thrown when its numbers are asked for. `source_name` names the text in messages.
[[nodiscard]] inline table parse_table(std::string_view bytes, const read_options& options = {},
                                       std::string source_name = "table") {
    if (options.workbook_parser != nullptr && bytes.starts_with(detail::zip_signature)) {
        return options.workbook_parser(bytes, options, std::move(source_name));
    }
    table result{.source_name = std::move(source_name)};
    detail::reject_archives(bytes, result.source_name);
    if (!options.time_zone.empty()) {
        static_cast<void>(find_time_zone(options.time_zone, option_ref{"read_options::time_zone"}));
    }
    std::string converted;
    const std::string_view text = detail::as_utf8(bytes, options.encoding, result.source_name, converted);
    const detail::layout shape = detail::find_layout(text, options, result.source_name);
    detail::name_columns(result, shape, options);
    detail::rename_columns(result, options);
    detail::body_scanner body(shape, result.source_name);
    detail::fill_columns(result, body, shape, options);
    if (result.rows() == 0) {
        require<invalid_data>(options.allow_no_rows, result.source_name, ": it has names but no rows");
        return result;
    }
    detail::blank_missing_codes(result, options);
    detail::note_omissions(result, shape, body, options);

    // Separators at the end of each line make columns with neither a name nor a value.
    std::erase_if(result.columns, [](const column& next) {
        return next.heading.empty() && next.kind == column_kind::number &&
               std::ranges::all_of(next.values, [](double value) { return std::isnan(value); });
    });
    require<invalid_data>(!result.columns.empty(), result.source_name, ": it has no values");
    if (shape.is_log) {
        detail::join_segments(result, body.segments);
    }
    detail::complete_clocks(result, options, shape.is_log);
    detail::pivot_tags(result, options);
    if (shape.is_log) {
        detail::merge_channel_clocks(result);
    }
    return result;
}

/// The file that `path` names. If `path` is no file and has the form `book.xlsx#Runs`, that is `book.xlsx`, and
/// `options.sheet` becomes `Runs`.
[[nodiscard]] inline std::string split_sheet_suffix(const std::string& path, read_options& options) {
    std::error_code ignored;
    for (std::size_t index = path.find('#'); index != std::string::npos && !std::filesystem::exists(path, ignored);
         index = path.find('#', index + 1)) {
        if (const std::string name = fold_case(path.substr(0, index));
            name.ends_with(".xlsx") || name.ends_with(".xlsm")) {
            options.sheet = path.substr(index + 1);
            return path.substr(0, index);
        }
    }
    return path;
}

/// parse_table of the file at `path`, which may name a sheet as for split_sheet_suffix.
[[nodiscard]] inline table read_table(const std::filesystem::path& path, read_options options = {}) {
    const std::string bytes = read_file(split_sheet_suffix(path.string(), options));
    return parse_table(bytes, options, path.string());
}

} // namespace boule::inline BOULE_ARCH
