#pragma once

#include <boule/core/concat.hpp>
#include <boule/table/table.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/utf8.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Whether a spreadsheet could evaluate `text`: after any white space or invisible characters it starts with =, +, -
/// or @, or their full-width forms, and it is not a plain number.
[[nodiscard]] inline bool is_formula(std::string_view text) {
    const auto is_invisible = [](char32_t code) {
        return code <= ' ' || code == 0xA0 || (code >= 0x2000 && code <= 0x200F) || code == 0x3000 || code == 0xFEFF;
    };
    char32_t first = ' ';
    while (is_invisible(first) && !text.empty()) {
        first = take_code_point(text);
    }
    if (first != '+' && first != '-') {
        return std::u32string_view(U"=@\uFF1D\uFF0B\uFF0D\uFF20").contains(first);
    }
    text = trimmed(text);
    const std::size_t suffix = text.find_first_not_of("0123456789.");
    if (suffix == std::string_view::npos) {
        return false;
    }
    std::string_view exponent = text.substr(suffix + 1);
    exponent.remove_prefix(exponent.starts_with('+') || exponent.starts_with('-') ? 1 : 0);
    return suffix == 0 || (text[suffix] != 'e' && text[suffix] != 'E') || exponent.empty() ||
           exponent.find_first_not_of("0123456789") != std::string_view::npos;
}

} // namespace detail

/// `text` as one CSV field. What a spreadsheet would run as a formula gets an apostrophe in front.
[[nodiscard]] inline std::string csv_field(std::string_view text) {
    const bool guarded = detail::is_formula(text) || text.starts_with('\t') || text.starts_with('\r');
    std::string field = guarded ? "'" : "";
    for (const char c : text) {
        field.append(c == '"' ? 2 : 1, c);
    }
    const bool quoted = text.find_first_of(",;\"\t\r\n") != std::string_view::npos || text.starts_with('#');
    return quoted ? concat('"', field, '"') : field;
}

/// Commas, decimal points and LF. Units follow names in brackets; numbers read back exactly; missing cells are empty.
[[nodiscard]] inline std::string to_csv(const table& rows) {
    std::string text;
    const auto write_line = [&](const auto& field_of) {
        const std::size_t start = text.size();
        for (const column& next : rows.columns) {
            text += &next == rows.columns.data() ? "" : ",";
            text += field_of(next);
        }
        text += text.size() == start ? "\"\"\n" : "\n"; // readers skip a line with nothing on it
    };
    write_line([](const column& next) { return csv_field(next.title()); });
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        write_line([i](const column& next) {
            return next.texts.empty() ? exact_text(next.values[i]) : csv_field(next.texts[i]);
        });
    }
    return text;
}

} // namespace boule::inline BOULE_ARCH
