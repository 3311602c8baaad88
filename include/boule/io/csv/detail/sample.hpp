#pragma once

#include <boule/io/csv/detail/fields.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/text/time_stamp.hpp>
#include <boule/text/unit_names.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The first records of a file, classified cell by cell: the evidence from which its layout is worked out.

namespace boule::inline BOULE_ARCH::detail {

enum class cell_class : std::uint8_t { absent, value, word };

[[nodiscard]] inline cell_class classify(std::string_view text) {
    if (means_missing(text) || is_logger_fault_code(text)) {
        return cell_class::absent;
    }
    const bool value = parse_number(text, decimal_mark::point) || parse_number(text, decimal_mark::comma) ||
                       parse_time_stamp(text, date_order::dmy) || parse_time_stamp(text, date_order::mdy);
    return value ? cell_class::value : cell_class::word;
}

/// A unit in a row of units, where it may stand in brackets.
[[nodiscard]] inline std::string_view bare_unit(std::string_view cell) {
    const named_unit parts = split_unit(cell);
    return parts.name.empty() ? parts.unit : cell;
}

struct record {
    std::size_t line = 0;
    std::string_view from{}; ///< The text from this record on.
    bool comment = false;    ///< It began with #, which is not among its fields.
    bool after_blank = false;
    std::vector<std::string_view> fields{};
    std::vector<cell_class> classes{};
    std::size_t filled = 0; ///< Fields that are not empty.
    std::size_t used = 0;   ///< Fields up to the last that is not empty.

    [[nodiscard]] std::size_t count(cell_class expected) const {
        return static_cast<std::size_t>(std::ranges::count(classes, expected));
    }

    /// The content of a field; empty beyond the last.
    [[nodiscard]] std::string_view get_cell(std::size_t index) const {
        return index < fields.size() ? content(fields[index]) : std::string_view();
    }

    /// Whether it has values and does not start with a word, as `Samples 10 10` in a header does.
    [[nodiscard]] bool has_unlabelled_values() const {
        return count(cell_class::value) > 0 && classes[0] != cell_class::word;
    }

    /// Whether it only says that a header ends: `***End_of_Header***`, `[Data]`.
    [[nodiscard]] bool is_section_marker() const {
        std::string key = filled == 1 && get_cell(0).size() < 32 ? normalize_name(get_cell(0)) : "";
        std::erase_if(key, [](char c) { return std::string_view("*[]<>:=-").contains(c); });
        return (key.starts_with("end") && key.ends_with("header")) ||
               std::string_view("|data|samplingdata|measureddata|measurementdata|datastart|測定値|")
                   .contains(concat("|", key, "|"));
    }
};

/// The statistic that the first filled cell names, in lower case; empty if it names none. The row is not blank.
[[nodiscard]] inline std::string statistic_of(const record& row) {
    constexpr std::array<std::string_view, 15> labels{"total",   "totals", "grand total", "sum", "mean",
                                                      "average", "avg",    "median",      "std", "stdev",
                                                      "std dev", "sd",     "min",         "max", "count"};
    const std::string_view label =
        content(*std::ranges::find_if(row.fields, [](auto field) { return !content(field).empty(); }));
    const std::string name = fold_case(label.substr(0, label.size() - (label.ends_with(':') ? 1 : 0)));
    return std::ranges::count(labels, name) > 0 ? name : std::string();
}

/// Reads one record, or its first fields if it has more than a table may.
[[nodiscard]] inline record read_record(field_cursor& cursor, separator between) {
    record next{.line = cursor.line(), .from = cursor.rest()};
    const bool marked = next.from.starts_with('#');
    do {
        const std::string_view field = cursor.field();
        if (next.fields.size() > limits::table_columns + 1) {
            next.fields.back() = field.empty() ? next.fields.back() : field; // so that the record is not taken as blank
            continue;
        }
        if (between.spaces() && !next.fields.empty() && next.classes.back() == cell_class::word && !field.empty() &&
            split_unit(field).name.empty() && !split_unit(next.fields.back()).name.empty()) {
            // "Speed (mm/h)" is one name, though a space divides it.
            next.fields.back() = {next.fields.back().begin(), field.end()};
            continue;
        }
        next.fields.push_back(field);
        next.classes.push_back(classify(content(field)));
    } while (!cursor.record_ended());

    // #N/A, and a label such as #12 beside values, begin data and not a comment.
    const std::string_view first = next.fields[0];
    next.comment = marked && next.classes[0] == cell_class::word &&
                   (first == "#" || first.starts_with("# ") || next.count(cell_class::value) == 0);
    if (next.comment) {
        next.fields[0] = trimmed(first.substr(std::min(first.find_first_not_of('#'), first.size())));
        next.classes[0] = classify(next.fields[0]);
        if (between.spaces() && next.fields[0].empty()) {
            next.fields.erase(next.fields.begin());
            next.classes.erase(next.classes.begin());
        }
    }
    for (std::size_t j = 0; j < next.fields.size(); ++j) {
        if (!content(next.fields[j]).empty()) {
            ++next.filled;
            next.used = j + 1;
        }
    }
    return next;
}

/// The first records that are not blank, and which of their columns hold values.
struct sample {
    std::vector<record> records{};
    std::vector<bool> valued{};
    std::optional<std::size_t> marked_start{}; ///< The first record of values, if a section marker announces it.
    std::size_t value_characters = 0;          ///< The right separator puts the most text into values.

    sample(field_cursor cursor, separator between) {
        constexpr std::size_t max_records = 200;
        constexpr std::size_t enough_fields = 20'000;
        std::size_t fields = 0;
        bool after_blank = false;
        while (!cursor.done() && records.size() < (fields < enough_fields ? max_records : 8)) {
            record next = read_record(cursor, between);
            next.after_blank = std::exchange(after_blank, next.filled == 0);
            if (next.filled > 0) {
                fields += next.fields.size();
                records.push_back(std::move(next));
            }
        }
        find_marked_start();
        vote();
    }

    /// The index of the first record of data from `first` on, or records.size().
    [[nodiscard]] std::size_t find_data(std::size_t first) const {
        while (first < records.size() && (marked_start ? first < *marked_start : !is_data(records[first]))) {
            ++first;
        }
        return first;
    }

    /// Cells of this class in the columns that hold values.
    [[nodiscard]] std::size_t count(const record& row, cell_class expected) const {
        std::size_t found = 0;
        for (std::size_t j = 0; j < std::min(row.classes.size(), valued.size()); ++j) {
            found += valued[j] && row.classes[j] == expected ? 1 : 0;
        }
        return found;
    }

    [[nodiscard]] bool is_data(const record& row) const {
        return !row.comment && count(row, cell_class::word) == 0 &&
               2 * count(row, cell_class::value) > static_cast<std::size_t>(std::ranges::count(valued, true));
    }

    /// Every column of values holds a number with its unit, such as 12 mm, or nothing.
    [[nodiscard]] bool is_measures(const record& row) const {
        for (std::size_t j = 0; j < std::min(row.classes.size(), valued.size()); ++j) {
            const auto [number, suffix] = split_measure(content(row.fields[j]));
            if (valued[j] && row.classes[j] != cell_class::absent &&
                (classify(number) != cell_class::value || !looks_like_unit(suffix))) {
                return false;
            }
        }
        return true;
    }

    /// All dashes; or half its words are units, one of them in a column of values, and it has no value but "1".
    [[nodiscard]] bool is_units(const record& row, bool one_is_enough = false) const {
        std::size_t units = 0;
        bool over_values = false;
        for (std::size_t j = 0; j < row.fields.size(); ++j) {
            const std::string_view cell = content(row.fields[j]);
            if (row.classes[j] == cell_class::value && cell != "1") {
                return false;
            }
            if (row.classes[j] == cell_class::word && (bare_unit(cell) != cell || looks_like_unit(cell))) {
                ++units;
                over_values = over_values || (j < valued.size() && valued[j]);
            }
        }
        const bool all_dashes = static_cast<std::size_t>(std::ranges::count(row.fields, "-")) == row.filled;
        return all_dashes || (over_values && (one_is_enough || 2 * units >= row.count(cell_class::word)));
    }

private:
    void find_marked_start() {
        for (std::size_t i = 0; i < records.size() && !marked_start; ++i) {
            if (!records[i].is_section_marker()) {
                continue;
            }
            std::size_t next = i + 1;
            while (next < records.size() && records[next].count(cell_class::value) == 0) {
                ++next;
            }
            if (next < records.size() && !records[next].comment && records[next].has_unlabelled_values() &&
                records[next].filled > 1 && next <= i + 5) {
                marked_start = next;
            }
        }
    }

    /// By the records from marked_start on, or else by the later half, where titles and names have ended.
    void vote() {
        std::vector<int> votes;
        for (std::size_t i = 0; i < records.size(); ++i) {
            const record& row = records[i];
            votes.resize(std::max(votes.size(), row.fields.size()));
            const bool voting = marked_start ? i >= *marked_start && row.has_unlabelled_values()
                                             : 2 * i + 1 >= records.size() && row.count(cell_class::value) > 0;
            for (std::size_t j = 0; j < row.fields.size() && !row.comment; ++j) {
                const bool value = row.classes[j] == cell_class::value;
                value_characters += value ? row.fields[j].size() + 1 : 0;
                votes[j] += !voting || row.classes[j] == cell_class::absent ? 0 : value ? 1 : -1;
            }
        }
        for (const int balance : votes) {
            valued.push_back(balance > 0);
        }
    }
};

} // namespace boule::inline BOULE_ARCH::detail
