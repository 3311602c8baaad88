#pragma once

#include <boule/core/error.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/table.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A condition on one column: `material=ge`, `material=ge,gaas`, `run!=7`, or `speed>=0.5` (also <, <= and >).
/// Text is compared as names are, numbers by value.
class row_condition {
public:
    /// Throws invalid_option if the text is none of those forms.
    explicit row_condition(std::string_view text) {
        const std::size_t first = text.find_first_of("=!<>");
        require(first != std::string_view::npos && first > 0, "the condition ", text, " must be COLUMN=VALUE");
        name_ = trimmed(text.substr(0, first));
        relation_ = text.substr(first, text.substr(first + 1).starts_with('=') ? 2 : 1);
        const std::string_view right = trimmed(text.substr(first + relation_.size()));
        words_ = split_list(fold_case(right));
        for (const std::string& word : words_) {
            if (const std::optional<double> value = parse_number(word, decimal_mark::point)) {
                numbers_.push_back(*value);
            }
        }
        require(relation_ != "!" && (!ordering() || (words_.size() == 1 && numbers_.size() == 1)), "the condition ",
                text, " must be COLUMN=VALUE, or compare a column with one number");
        words_.push_back(fold_case(right)); // a label may itself hold a comma
    }

    /// Removes from `kept` the rows that fail.
    void narrow(const table& rows, std::vector<std::size_t>& kept) const {
        const column& cells = rows.at(name_);
        if (ordering()) {
            const std::vector<double>& values = rows.numbers(name_);
            std::erase_if(kept, [&](std::size_t i) {
                const bool beyond = relation_[0] == '<' ? values[i] < numbers_[0] : values[i] > numbers_[0];
                return !beyond && !(relation_.size() == 2 && values[i] == numbers_[0]);
            });
            return;
        }
        std::erase_if(kept, [&](std::size_t i) {
            const bool equal = std::ranges::count(words_, fold_case(cells.text(i))) > 0 ||
                               (cells.kind == column_kind::number && std::ranges::count(numbers_, cells.values[i]) > 0);
            return equal == (relation_ == "!=");
        });
    }

    [[nodiscard]] const std::string& name() const { return name_; }

private:
    [[nodiscard]] bool ordering() const { return relation_[0] == '<' || relation_[0] == '>'; }

    std::string name_;
    std::string relation_;
    std::vector<std::string> words_;
    std::vector<double> numbers_;
};

/// The rows that meet every condition. Throws invalid_data, showing what the column holds, if none is left.
/// A run's label, or that of the column `group`, is first copied into the empty cells below it, which continue it.
[[nodiscard]] inline table rows_where(table rows, std::span<const std::string> conditions,
                                      std::string_view group = {}) {
    if (conditions.empty()) {
        return rows;
    }
    const column* named = group.empty() ? nullptr : rows.find(group);
    if (const column* found = named != nullptr ? named : find_run_label(rows)) {
        column& labels = rows.columns[static_cast<std::size_t>(found - rows.columns.data())];
        for (std::size_t i = 1; i < labels.size(); ++i) {
            const bool continues = labels.is_missing(i);
            if (continues && !labels.values.empty()) {
                labels.values[i] = labels.values[i - 1];
            }
            if (continues && !labels.texts.empty()) {
                labels.texts[i] = labels.texts[i - 1];
            }
        }
    }
    std::vector<std::size_t> kept(rows.rows());
    for (std::size_t i = 0; i < kept.size(); ++i) {
        kept[i] = i;
    }
    for (const std::string& text : conditions) {
        const row_condition condition(text);
        condition.narrow(rows, kept);
        if (kept.empty()) {
            const column& cells = rows.at(condition.name());
            std::vector<std::string> examples;
            for (std::size_t i = 0; i < rows.rows() && examples.size() < 8; ++i) {
                if (std::ranges::count(examples, cells.text(i)) == 0) {
                    examples.push_back(cells.text(i));
                }
            }
            fail<invalid_data>(rows.source_name, ": no row has ", join(conditions, " and "), "; column ", cells.name,
                               " holds ", examples.size() < 8 ? "" : "values such as ", excerpt(join(examples), 200));
        }
    }
    return select_rows(rows, kept);
}

} // namespace boule::inline BOULE_ARCH
