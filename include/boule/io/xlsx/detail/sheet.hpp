#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/detail/sample.hpp>
#include <boule/io/xlsx/detail/cell_format.hpp>
#include <boule/io/xlsx/detail/package.hpp>
#include <boule/text/unit_names.hpp>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The text of a string item: plain, or its rich-text runs joined. Phonetic runs are left out.
[[nodiscard]] inline std::string read_string_item(pugi::xml_node item) {
    std::string text = find_child(item, "t").text().get();
    for (const pugi::xml_node run : list_children(item, "r")) {
        text += find_child(run, "t").text().get();
    }
    for (std::size_t index = 0; (index = text.find("_x000", index)) != std::string::npos; ++index) {
        if (index + 6 < text.size() && text[index + 6] == '_') {
            text.replace(index, 7, " "); // an escaped control character
        }
    }
    return std::string(trimmed(excerpt(text, text.size())));
}

/// What all sheets of a workbook share.
struct workbook_context {
    std::vector<std::string> strings{};
    std::vector<cell_format> formats{}; ///< By style index.
    bool is_1904 = false;               ///< Serial dates count from 1904, not from 1900.
    decimal_mark mark = decimal_mark::point;
};

/// A cell's row and column, both from 1.
using cell_address = std::pair<std::size_t, std::size_t>;

/// The address in a reference such as `C12`; nothing if it is not one of a sheet.
[[nodiscard]] inline std::optional<cell_address> parse_cell_reference(std::string_view reference) {
    cell_address address;
    for (; !reference.empty() && reference[0] >= 'A' && reference[0] <= 'Z' && address.second < 1000;
         reference.remove_prefix(1)) {
        address.second = (address.second * 26) + static_cast<std::size_t>(reference[0] - 'A' + 1);
    }
    std::from_chars(std::to_address(reference.begin()), std::to_address(reference.end()), address.first);
    return address.first > 0 && address.first <= (1U << 20U) && address.second > 0 ? std::optional(address)
                                                                                   : std::nullopt;
}

/// The cells of one worksheet that are not empty, as text.
class worksheet {
public:
    /// `root` is the element `worksheet`. `package` bounds the size of the text.
    worksheet(pugi::xml_node root, const workbook_context& context, const office_package& package,
              std::string source_name)
        : package_(package), source_name_(std::move(source_name)) {
        cell_address address;
        for (const pugi::xml_node row : list_children(find_child(root, "sheetData"), "row")) {
            address = {row.attribute("r").as_uint(static_cast<unsigned>(address.first) + 1), 0};
            for (const pugi::xml_node node : list_children(row, "c")) {
                address = parse_cell_reference(node.attribute("r").value())
                              .value_or(cell_address{address.first, address.second + 1});
                require<invalid_data>(address.first > 0 && address.first <= (1U << 20U), source_name_,
                                      ": a row has the number ", address.first, "; expected 1 to 1048576");
                read_cell(node, address, context);
            }
        }
        for (const pugi::xml_node range : list_children(find_child(root, "mergeCells"), "mergeCell")) {
            const std::string_view reference = range.attribute("ref").value();
            const auto first = parse_cell_reference(reference);
            const auto last = parse_cell_reference(reference.substr(reference.find(':') + 1));
            if (first && last && cells_.contains(*first)) {
                resolve_merge(*first, *last);
            }
        }
    }

    [[nodiscard]] bool is_empty() const { return cells_.empty(); }
    [[nodiscard]] bool has_numbers() const {
        return std::ranges::any_of(cells_, [](const auto& entry) { return entry.second.is_number; });
    }

    /// The cells that count as missing: formulas without a stored value, and errors.
    [[nodiscard]] std::vector<diagnostic> get_notes() const {
        std::vector<diagnostic> notes;
        if (!uncomputed_cells_.empty()) {
            notes.push_back(
                make_diagnostic(source_name_, ": ", format_count(uncomputed_cells_.size(), "formula"),
                                " without a stored value, the first in ", uncomputed_cells_[0],
                                ", read as missing; a spreadsheet program stores the values when it saves."));
        }
        if (!error_cells_.empty()) {
            notes.push_back(make_diagnostic(source_name_, ": ", format_count(error_cells_.size(), "error cell"),
                                            ", the first ", error_cells_[0], ", read as missing."));
        }
        return notes;
    }

    /// The used columns as comma-separated text, in which a line's number is its row's.
    [[nodiscard]] std::string to_csv() const {
        std::map<std::size_t, std::size_t> field_indices;
        for (const auto& entry : cells_) {
            field_indices[entry.first.second];
        }
        for (std::size_t index = 0; auto& entry : field_indices) {
            entry.second = index++;
        }
        std::string text;
        std::size_t line = 1;
        for (auto next = cells_.begin(); next != cells_.end();) {
            const std::size_t row = next->first.first;
            text.append(row - std::exchange(line, row), '\n');
            std::size_t index = 0;
            for (; next != cells_.end() && next->first.first == row; ++next) {
                const std::size_t field_index = field_indices[next->first.second];
                text.append(field_index - std::exchange(index, field_index), ',');
                append_field(text, next->second.text);
            }
            text.append(field_indices.size() - 1 - index, ',');
            package_.check_size(text.size(), "the sheet");
        }
        return text + '\n';
    }

private:
    struct cell {
        std::string text{};
        bool is_number = false;
    };

    static void append_field(std::string& text, std::string_view field) {
        const std::string_view quote = field.find_first_of(",\"") == std::string_view::npos ? "" : "\"";
        text += quote;
        for (const char c : field) {
            text.append(c == '"' ? 2 : 1, c);
        }
        text += quote;
    }

    void set_cell(cell_address address, cell value) {
        text_size_ += value.text.size() + 1;
        package_.check_size(text_size_, "the sheet");
        if (!value.text.empty()) {
            cells_.insert_or_assign(cells_.end(), address, std::move(value));
        }
    }

    void read_cell(pugi::xml_node node, cell_address address, const workbook_context& context) {
        const std::string_view type = node.attribute("t").as_string("n");
        const pugi::xml_text stored = find_child(node, "v").text();
        const std::string_view value = trimmed(stored.get());
        const auto get_reference = [&] {
            return excerpt(node.attribute("r").as_string(concat("row ", address.first).c_str()));
        };
        if (type == "inlineStr") {
            set_cell(address, {read_string_item(find_child(node, "is"))});
        } else if (value.empty()) {
            if (!find_child(node, "f").empty() && (type != "str" || find_child(node, "v").empty())) {
                uncomputed_cells_.push_back(get_reference());
            }
        } else if (type == "e") {
            error_cells_.push_back(concat(excerpt(value), " in ", get_reference()));
        } else if (type == "s") {
            require<invalid_data>(stored.as_ullong() < context.strings.size(), source_name_, ", cell ", get_reference(),
                                  ": its string is not in the workbook; save the workbook again");
            set_cell(address, {context.strings[stored.as_ullong()]});
        } else if (type == "b") {
            set_cell(address, {stored.as_bool() ? "TRUE" : "FALSE"});
        } else if (const std::optional<double> number = type == "n" ? parse_plain_number(value) : std::nullopt) {
            const std::size_t style = node.attribute("s").as_uint();
            const cell_format format = style < context.formats.size() ? context.formats[style] : cell_format{};
            // Digits that a double cannot hold, as in a long id, stay as they are stored.
            const bool is_long_integer = value.size() > 15 && leading_digits(value) == value.size();
            set_cell(address, {is_long_integer ? std::string(value)
                                               : format_cell_number(*number, format, context.is_1904, context.mark),
                               true});
        } else {
            set_cell(address, {excerpt(value, value.size())});
        }
    }

    /// Whether `predicate` holds for some cell of `row`.
    template <std::predicate<const cell&> Predicate>
    [[nodiscard]] bool has_cell(std::size_t row, const Predicate& predicate) {
        return std::any_of(cells_.lower_bound({row, 0}), cells_.lower_bound({row + 1, 0}), [&](const auto& entry) {
            package_.check_size(++text_size_, "the sheet"); // bounds the work that overlapping ranges can cause
            return predicate(entry.second);
        });
    }

    /// Among the data, a merged cell applies to each of its rows. In a header, it moves down beside the other names,
    /// unless that row holds their units; then a name above several units is repeated for each.
    void resolve_merge(cell_address first, cell_address last) {
        const cell value = cells_.at(first);
        const auto has_number = [this](std::size_t row) {
            return has_cell(row, [](const cell& next) { return next.is_number; });
        };
        const auto is_units = [&](std::size_t row) {
            return has_cell(row, [](const cell&) { return true; }) && !has_cell(row, [](const cell& next) {
                       return !looks_like_unit(bare_unit(next.text)) && !means_missing(next.text);
                   });
        };
        if (has_number(first.first)) {
            for (auto next = cells_.lower_bound({first.first + 1, 0});
                 next != cells_.end() && next->first.first <= last.first;
                 next = cells_.lower_bound({next->first.first + 1, 0})) {
                set_cell({next->first.first, first.second}, value);
            }
        } else if (last.first > first.first && first.second == last.second) {
            const std::size_t row = last.first - (is_units(last.first) ? 1 : 0);
            cells_.erase(first);
            set_cell({row, first.second}, value);
        } else if (last.first == first.first && is_units(first.first + 1)) {
            for (std::size_t index = first.second + 1;
                 index <= last.second && cells_.contains({first.first + 1, index}); ++index) {
                set_cell({first.first, index}, value);
            }
        }
    }

    const office_package& package_;
    std::string source_name_;
    std::map<cell_address, cell> cells_;
    std::size_t text_size_ = 0;
    std::vector<std::string> uncomputed_cells_;
    std::vector<std::string> error_cells_;
};

} // namespace boule::inline BOULE_ARCH::detail
