#pragma once

#include <boule/core/dataset.hpp>
#include <boule/table/detail/name_words.hpp>
#include <boule/table/table.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// These mean a failed run in any column.
inline constexpr std::string_view certain_failure_words =
    " fail failed failure cracked abort aborted twinned gerissen abbruch abgebrochen 失败 开裂 断线 ";
/// These do so only where a result is expected: poly and scrap are also feedstock.
inline constexpr std::string_view failure_words =
    " crack cracks broke broken lost dropped fell twin poly polycrystalline scrap scrapped rejected ng nok riss ";
inline constexpr std::string_view pass_words = " ok okay pass passed good success successful succeeded 成功 合格 ";
inline constexpr std::string_view yes_words = " yes y true 1 ja j wahr oui si sí 是 ✓ ";
inline constexpr std::string_view no_words = " no n false 0 bad nein falsch non 否 不合格 ✗ ";

/// Whether the text says that a run failed: "cracked", "failed in the neck" or "not ok", but not "no cracks".
[[nodiscard]] inline bool means_failure(std::string_view text) {
    const std::vector<std::string> words = words_of(text);
    const auto has_word = [&](std::string_view list) {
        return std::ranges::any_of(words, [&](const std::string& word) { return contains_word(word, list); });
    };
    return has_word(" no not without free kein keine nicht ")
               ? has_word(" ok good ") && has_word(" not nicht ")
               : has_word(certain_failure_words) || has_word(failure_words);
}

/// 1 for yes, 0 for no, `failure_value` for a failure and the other of the two for a pass; missing for any other text.
[[nodiscard]] inline double parse_yes_no(std::string_view text, double failure_value = 0) {
    const std::string word = fold_case(text);
    if (contains_word(word, yes_words) || contains_word(word, no_words)) {
        return contains_word(word, yes_words) ? 1 : 0;
    }
    return contains_word(word, pass_words) ? 1 - failure_value : means_failure(text) ? failure_value : missing;
}

/// The cells as 0 and 1, if each is a yes or a no. One other word may stand for whichever of the two is absent, as
/// "single" does beside "poly". A failure is a no, unless the column is named for it or says "no" for the other runs.
[[nodiscard]] inline std::optional<std::vector<double>> parse_yes_no_column(const column& cells) {
    std::vector<double> values;
    std::string other_word;
    const auto has_plain = [&](double value) {
        return std::ranges::any_of(cells.texts, [=](const std::string& text) {
            return parse_yes_no(text, 0) == value && parse_yes_no(text, 1) == value;
        });
    };
    const double failure_value = means_failure(cells.name) || (has_plain(0) && !has_plain(1)) ? 1 : 0;
    for (const std::string& text : cells.texts) {
        values.push_back(parse_yes_no(text, failure_value));
        if (std::isnan(values.back()) && !text.empty()) {
            if (is_digit(text.back()) || (!other_word.empty() && other_word != fold_case(text))) {
                return std::nullopt;
            }
            other_word = fold_case(text);
        }
    }
    const bool has_yes = std::ranges::contains(values, 1.0);
    if (other_word.empty() ? !has_yes && !std::ranges::contains(values, 0.0)
                           : has_yes == std::ranges::contains(values, 0.0)) {
        return std::nullopt;
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = std::isnan(values[i]) && !cells.texts[i].empty() ? static_cast<double>(!has_yes) : values[i];
    }
    return values;
}

/// The cells as numbers, missing where a run failed, if they hold nothing else and their decimal mark is clear.
[[nodiscard]] inline std::optional<std::vector<double>> parse_numbers_and_failures(const column& cells) {
    std::vector<double> values(cells.size(), missing);
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::string& text = cells.texts[i];
        if (text.empty() || means_failure(text)) {
            continue;
        }
        const std::optional<double> with_point = parse_number(text, decimal_mark::point);
        values[i] = cells.values.empty()
                        ? (text.contains(',') && with_point
                               ? missing
                               : with_point.value_or(parse_number(text, decimal_mark::comma).value_or(missing)))
                        : cells.values[i];
        if (std::isnan(values[i])) {
            return std::nullopt;
        }
    }
    return values;
}

/// Where an output has answers or failures that could not be read, blames the first cell that is neither, nor a number.
inline void blame_unknown_word(const table& rows, column& cells) {
    const auto is_answer = [](const std::string& text) {
        return !is_digit(text.back()) && !std::isnan(parse_yes_no(text));
    };
    std::optional<std::size_t> unknown;
    bool has_answer = false;
    for (std::size_t i = cells.size(); i-- > 0;) {
        const std::string& text = cells.texts[i];
        if (!text.empty()) {
            has_answer = has_answer || is_answer(text);
            unknown = is_answer(text) || is_digit(text.front()) || is_digit(text.back()) ? unknown : i;
        }
    }
    if (has_answer && unknown) {
        cells.fault = make_diagnostic(
            rows.format_location(*unknown, cells.name), ": \"", excerpt(cells.texts[*unknown]),
            "\" is not a number, a yes or no, or a word for a failed run; write failed if the run did, or give ",
            option_ref{"read_options::missing"}, " with this text if it means no value");
    }
}

} // namespace detail

/// Whether a column of text tells how a run ended, by its name or by a cell that begins with a word such as
/// "failed". It is then no input.
[[nodiscard]] inline bool is_outcome_column(const column& cells) {
    return cells.kind == column_kind::text &&
           (detail::consists_of_words(cells.name,
                                      " result results status outcome success successful verdict quality passed "
                                      "failed cracked twinned single dislocation ergebnis 结果 状态 ",
                                      " run crystal growth final free qc ") ||
            std::ranges::any_of(cells.texts, [](std::string_view text) {
                return detail::contains_word(fold_case(text.substr(0, text.find_first_of(" ,:;("))),
                                             detail::certain_failure_words);
            }));
}

/// Whether a column is named as one of remarks.
[[nodiscard]] inline bool is_remark_column(const column& cells) {
    return std::ranges::any_of(detail::words_of(cells.name), [](const std::string& word) {
        return detail::contains_word(word, " note notes remark remarks comment comments description observation "
                                           "observations memo bemerkung bemerkungen kommentar notiz 备注 ");
    });
}

/// The column's own words for no and yes, if it holds just those; otherwise empty.
template <class = void>
[[nodiscard]] std::vector<std::string> get_yes_no_labels(const column& cells) {
    std::vector<double> present = cells.values;
    std::erase_if(present, [](double value) { return std::isnan(value); });
    if (!is_yes_no(present)) {
        return {};
    }
    const auto get_label = [&](double value) {
        return cells.text(static_cast<std::size_t>(std::ranges::find(cells.values, value) - cells.values.begin()));
    };
    return {get_label(0), get_label(1)};
}

/// The name of the output that failed runs teach.
inline constexpr std::string_view success_column_name = "success";

/// Makes numbers of the text in the columns `outputs`: yes and no become 1 and 0, keeping their texts, and the numbers
/// of a failed run become missing. Other text is left, to be refused later.
///
/// Returns the runs' success: 0 where such a cell, or a column of outcomes that is no output, says that the run failed;
/// 1 for the other runs that have a result; and missing for those that have none yet.
template <class = void>
std::vector<double> resolve_outcomes(table& rows, std::span<const std::string> outputs) {
    std::vector<const column*> output_columns;
    for (const std::string& name : outputs) {
        output_columns.push_back(rows.find(name));
    }
    std::vector<double> success(rows.rows(), missing);
    for (column& cells : rows.columns) {
        const bool is_output = std::ranges::contains(output_columns, &cells);
        if (!is_output && (!is_outcome_column(cells) || is_remark_column(cells))) {
            continue;
        }
        const bool is_text = cells.kind == column_kind::text;
        if (is_output && is_text) {
            std::ranges::replace_if(cells.texts, means_missing, std::string());
        }
        std::optional<std::vector<double>> values =
            is_output && is_text ? detail::parse_yes_no_column(cells) : std::nullopt;
        const bool tells_failures = is_text && !values;
        for (std::size_t i = 0; i < success.size(); ++i) {
            if (!cells.is_missing(i) && success[i] != 0) {
                success[i] = tells_failures && detail::means_failure(cells.texts[i]) ? 0 : 1;
            }
        }
        if (is_output && tells_failures) {
            values = detail::parse_numbers_and_failures(cells);
        }
        if (values) {
            cells.kind = column_kind::number;
            cells.values = std::move(*values);
            cells.fault = {};
        } else if (is_output && is_text) {
            detail::blame_unknown_word(rows, cells);
        }
    }
    for (column& cells : rows.columns) { // what stands beside a failure is often a placeholder, such as 0
        const bool is_measurement = std::ranges::contains(output_columns, &cells) &&
                                    cells.kind == column_kind::number && get_yes_no_labels(cells).empty();
        for (std::size_t i = 0; i < success.size() && is_measurement; ++i) {
            cells.values[i] = success[i] == 0 ? missing : cells.values[i];
        }
    }
    return success;
}

/// Adds the result of resolve_outcomes to the table, in place of any column that has its name.
inline void set_success_column(table& rows, std::vector<double> success) {
    std::erase_if(rows.columns, [](const column& cells) { return fold_case(cells.name) == success_column_name; });
    column cells{.name = std::string(success_column_name), .values = std::move(success)};
    for (const double value : cells.values) {
        cells.texts.emplace_back(value == 1 ? "yes" : value == 0 ? "no" : "");
    }
    rows.add(std::move(cells));
}

} // namespace boule::inline BOULE_ARCH
