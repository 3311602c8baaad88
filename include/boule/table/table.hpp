#pragma once

#include <boule/core/columns.hpp>
#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One column: `{.name = "weight", .unit = "g", .values = ..}` or `{.name = "lot", .kind = text, .texts = ..}`.
struct column {
    std::string name{};
    std::string unit{};
    column_kind kind = column_kind::number;
    std::vector<double> values{};     ///< NaN is missing. Time is in seconds since 1970 UTC, or since midnight.
    std::vector<std::string> texts{}; ///< The cells as written: for text, time, and numbers such as 007.
    std::string heading{};            ///< As written in the file, if the column came from one.
    /// Why a column that is meant as numbers or times was kept as text. If most cells are numbers, `values` holds
    /// them, with NaN at the others.
    diagnostic fault{};

    [[nodiscard]] std::size_t size() const { return kind == column_kind::text ? texts.size() : values.size(); }
    [[nodiscard]] std::string text(std::size_t row) const {
        return texts.empty() ? exact_text(values[row]) : texts[row];
    }
    [[nodiscard]] bool is_missing(std::size_t row) const {
        return kind == column_kind::text ? texts[row].empty() : std::isnan(values[row]);
    }

    /// The name with its unit in brackets.
    [[nodiscard]] std::string title() const {
        return unit.empty() || name.ends_with(concat("(", unit, ")")) || name.ends_with(concat("[", unit, "]"))
                   ? name
                   : concat(name, " (", unit, ")");
    }
};

/// Named columns of equal length, which know where they came from.
struct table {
    std::string source_name = "table"; ///< The file's name, for messages.
    std::vector<column> columns{};
    std::vector<std::size_t> lines{}; ///< Each row's line in the file; may be empty.
    std::vector<diagnostic> notes{};  ///< What the reader decided or left out, for the user to see.
    /// After select_rows: each row's index in the table that was read. Empty: the rows are all of that table's.
    std::vector<std::size_t> original_rows{};

    [[nodiscard]] std::size_t rows() const { return columns.empty() ? 0 : columns.front().size(); }

    /// Throws unless the column is as long as the others and its name is new.
    table& add(column next) {
        require<invalid_data>(columns.empty() || next.size() == rows(), source_name, ": column ", next.name, " has ",
                              next.size(), " rows, not ", rows());
        for (const column& other : columns) {
            require<invalid_data>(other.name != next.name, source_name, ": two columns are called ", next.name);
        }
        columns.push_back(std::move(next));
        return *this;
    }

    /// The column of this name, with or without its unit; failing that, in another case; failing that, with other
    /// spaces and underscores. Null if there is none. Throws if several fit equally well.
    [[nodiscard]] const column* find(std::string_view name) const {
        for (const column& next : columns) {
            if (next.name == trimmed(name)) {
                return &next;
            }
        }
        for (const auto get_key : {fold_case, normalize_name}) {
            const std::string key = get_key(name);
            const column* found = nullptr;
            for (const column& next : columns) {
                if (get_key(next.name) == key || get_key(next.title()) == key ||
                    (!next.heading.empty() && get_key(next.heading) == key)) {
                    if (found != nullptr) {
                        fail<invalid_data>(source_name, ": ", name, " could be ", found->name, " or ", next.name);
                    }
                    found = &next;
                }
            }
            if (found != nullptr) {
                return found;
            }
        }
        return nullptr;
    }

    /// As find, but throws invalid_data, listing the columns, if there is none.
    [[nodiscard]] const column& at(std::string_view name) const {
        const column* found = find(name);
        if (found == nullptr) {
            fail<invalid_data>(source_name, ": no column is called ", name, "; the columns are ",
                               excerpt(join(names()), 600));
        }
        return *found;
    }

    /// The values of a number or time column. For any other, throws invalid_data with the cell and the cause.
    [[nodiscard]] const std::vector<double>& numbers(std::string_view name) const {
        const column& found = at(name);
        require<invalid_data>(found.fault.empty(), found.fault);
        for (const bool any_cell : {false, true}) { // a cell that is no number tells more
            for (std::size_t i = 0; found.kind == column_kind::text && i < rows(); ++i) {
                require<invalid_data>(found.is_missing(i) || (!any_cell && detail::parse_plain_number(found.texts[i])),
                                      format_location(i, found.name), ": \"", excerpt(found.texts[i]),
                                      "\" is in a column of text, where numbers are needed");
            }
        }
        require<invalid_data>(found.size() == found.values.size(), source_name, ": column ", found.name, " is empty");
        return found.values;
    }

    /// The named columns side by side.
    [[nodiscard]] matrix to_matrix(std::span<const std::string> requested) const {
        matrix values(rows(), requested.size());
        for (std::size_t j = 0; j < requested.size(); ++j) {
            const std::vector<double>& cells = numbers(requested[j]);
            for (std::size_t i = 0; i < cells.size(); ++i) {
                values(i, j) = cells[i];
            }
        }
        return values;
    }

    [[nodiscard]] std::vector<std::string> names() const {
        std::vector<std::string> all;
        for (const column& next : columns) {
            all.push_back(next.name);
        }
        return all;
    }

    /// "runs.csv, line 12, column speed": how a message about a cell begins.
    [[nodiscard]] std::string format_location(std::size_t row, std::string_view name) const {
        return concat(source_name, lines.empty() ? concat(", row ", row + 1) : concat(", line ", lines[row]),
                      ", column ", name);
    }
};

/// Copies the given rows, in the given order.
[[nodiscard]] inline table select_rows(const table& source, std::span<const std::size_t> rows) {
    for (const std::size_t row : rows) {
        require(row < source.rows(), "row index ", row, " is not below ", source.rows());
    }
    const auto pick = [rows]<class Cell>(const std::vector<Cell>& from) {
        std::vector<Cell> picked(from.empty() ? 0 : rows.size());
        for (std::size_t i = 0; i < picked.size(); ++i) {
            picked[i] = from[rows[i]];
        }
        return picked;
    };
    table part{source.source_name, {}, pick(source.lines), source.notes};
    part.original_rows =
        source.original_rows.empty() ? std::vector(rows.begin(), rows.end()) : pick(source.original_rows);
    for (const column& from : source.columns) {
        part.columns.push_back(
            {from.name, from.unit, from.kind, pick(from.values), pick(from.texts), from.heading, from.fault});
    }
    return part;
}

} // namespace boule::inline BOULE_ARCH
