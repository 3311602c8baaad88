#pragma once

#include <boule/core/concat.hpp>
#include <boule/text/escape.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Rows of cells for people to read; the first is the heading.
using text_rows = std::vector<std::vector<std::string>>;

namespace detail {

/// For each column, whether all its cells below the heading start as numbers do, and so are best aligned right.
[[nodiscard]] inline std::vector<bool> find_numeric_columns(const text_rows& rows) {
    std::vector<bool> numeric;
    for (const std::vector<std::string>& row : rows) {
        numeric.resize(std::max(numeric.size(), row.size()), true);
        for (std::size_t j = 0; j < row.size() && &row != rows.data(); ++j) {
            const std::string& cell = row[j];
            numeric[j] = numeric[j] && (cell.empty() || is_digit(cell[0]) || cell[0] == '-' || cell[0] == '+');
        }
    }
    return numeric;
}

/// Pads the plain numbers of each column on the right, so that their decimal points line up.
[[nodiscard]] inline text_rows align_decimal_points(text_rows rows, std::string_view for_digit = " ",
                                                    std::string_view for_point = " ") {
    const std::vector<bool> numeric = find_numeric_columns(rows);
    const auto tail = [](const std::string& cell) {
        return cell.size() - std::min(cell.find_first_of(".e"), cell.size());
    };
    for (std::size_t j = 0; j < numeric.size(); ++j) {
        std::vector<std::string*> cells;
        std::size_t longest = 0;
        for (std::size_t i = 1; numeric[j] && i < rows.size(); ++i) {
            if (j < rows[i].size() && rows[i][j].find_first_not_of("+-.e0123456789") == std::string::npos) {
                longest = std::max(longest, tail(*cells.emplace_back(&rows[i][j])));
            }
        }
        for (std::string* cell : cells) {
            for (std::size_t size = tail(*cell); size < longest && !cell->empty(); ++size) {
                *cell += size == 0 ? for_point : for_digit;
            }
        }
    }
    return rows;
}

} // namespace detail

/// The rows as lines of a terminal, with a rule below the heading.
[[nodiscard]] inline std::vector<std::string> aligned_lines(const text_rows& cells) {
    text_rows rows = detail::align_decimal_points(cells);
    const std::vector<bool> numeric = detail::find_numeric_columns(rows);
    std::vector<std::size_t> widths(numeric.size());
    for (std::vector<std::string>& row : rows) {
        for (std::size_t j = 0; j < row.size(); ++j) {
            row[j] = escape_line(row[j], 100);
            widths[j] = std::max(widths[j], display_width(row[j]));
        }
    }
    if (!rows.empty()) {
        const auto rule = rows.emplace(rows.begin() + 1);
        for (const std::size_t width : widths) {
            rule->emplace_back(width, '-');
        }
    }
    std::vector<std::string> lines;
    for (const std::vector<std::string>& row : rows) {
        std::string& line = lines.emplace_back();
        for (std::size_t j = 0; j < row.size(); ++j) {
            const std::string padding(widths[j] - display_width(row[j]), ' ');
            line += numeric[j] ? concat(padding, row[j], "  ") : concat(row[j], padding, "  ");
        }
        line.erase(line.find_last_not_of(' ') + 1);
    }
    return lines;
}

} // namespace boule::inline BOULE_ARCH
