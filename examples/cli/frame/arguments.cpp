// The values of a command's options.

#include "frame.hpp"

#ifdef BOULE_WITH_XLSX
#include <boule/io/xlsx/read_workbook.hpp>
#endif

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::cli {

std::vector<option> common_options() {
    return {{"--json", "", "Print one JSON object instead of text"},
            {"--seed", "N", "Seed of all random choices (default 0)"},
            {"--threads", "N", "Threads to use (default one for each core)"}};
}

std::vector<option> reading_options() {
    return {
        {"--encoding", "NAME", "Text encoding, such as windows-1252 or gbk (default utf-8, or by the byte-order mark)"},
        {"--separator", "CHAR", "Between fields: one character, tab or space"},
        {"--decimal", "point|comma", "The decimal mark, where 1,234 could be either"},
        {"--dates", "dmy|mdy|ymd", "The order of a date, where 03/04/2026 could be either"},
        {"--time-zone", "NAME", "The zone of time stamps that state none, such as Europe/Berlin"},
        {"--sheet", "NAME", "A workbook's sheet, by name or number (default the first visible one with numbers)"},
        {"--header-line", "N", "The line that holds the names; 0 if none does"},
        {"--names", "A,B", "Names for all the columns, in place of the file's"},
        {.name = "--missing", .value = "TEXT", .help = "Another spelling of a missing value", .repeats = true},
        {.name = "--text", .value = "A,B", .help = "Columns to keep as text", .repeats = true},
        {.name = "--rename",
         .value = "OLD=NEW",
         .help = "Rename a column, in each table that has it",
         .repeats = true}};
}

bool invocation::has(std::string_view name) const { return arguments_.contains(name); }

std::vector<std::string> invocation::texts(std::string_view name) const {
    if (const auto at = arguments_.find(name); at != arguments_.end()) {
        return at->second;
    }
    const auto declared = std::ranges::find(entry_->options, name, &option::name);
    if (declared == entry_->options.end() || declared->fallback.empty()) {
        return {};
    }
    return {declared->fallback};
}

std::string invocation::text(std::string_view name) const {
    const std::vector<std::string> values = texts(name);
    return values.empty() ? std::string() : values.back();
}

std::vector<std::string> invocation::list(std::string_view name) const {
    std::vector<std::string> items;
    for (const std::string& value : texts(name)) {
        for (std::string& item : split_list(value)) {
            require(!item.empty(), name, " is \"", value, "\", which has an empty item");
            items.push_back(std::move(item));
        }
    }
    return items;
}

double invocation::number(std::string_view name, bounds limits) const {
    const double value = setting(std::string(name), text(name)).number();
    constexpr double max_magnitude = 1e9;
    limits.low = std::isinf(limits.low) ? -max_magnitude : limits.low;
    limits.high = std::isinf(limits.high) ? max_magnitude : limits.high;
    limits.check(name, value);
    return value;
}

std::size_t invocation::count(std::string_view name, bounds limits) const {
    const double value = number(name, limits);
    at_least(0).check(name, value);
    require(value == std::floor(value), name, " is ", value, "; it must be a whole number");
    return static_cast<std::size_t>(value);
}

settings invocation::assignments(std::string_view name) const {
    settings values;
    for (const std::string& value : texts(name)) {
        // In a=1,layers=8,4,b=2 an item without a key continues the list before it.
        std::vector<std::string> pairs;
        for (const std::string& item : split_list(value)) {
            if (item.find('=') == std::string::npos && !pairs.empty()) {
                pairs.back() += concat(",", item);
            } else {
                pairs.push_back(item);
            }
        }
        for (const std::string_view pair : pairs) {
            const std::size_t equals = pair.find('=');
            require(equals != std::string_view::npos && equals > 0, name, " is ", value, "; it must be NAME=VALUE");
            values.set({std::string(trimmed(pair.substr(0, equals))), trimmed(pair.substr(equals + 1))});
        }
    }
    return values;
}

read_options invocation::reading() const {
    read_options options{.names = list("--names"),
                         .missing = texts("--missing"),
                         .text = list("--text"),
                         .rename = texts("--rename"),
                         .time_zone = text("--time-zone"),
                         .sheet = text("--sheet"),
                         .format_option = format_option_as_flag};
#ifdef BOULE_WITH_XLSX
    options.workbook_parser = parse_workbook;
#endif
    if (has("--encoding")) {
        options.encoding = text("--encoding");
    }
    if (has("--separator")) {
        const std::string word = text("--separator");
        const std::string mark = word == "tab" || word == "\\t" ? "\t" : word == "space" ? " " : word;
        require(mark.size() == 1, "--separator is ", word, "; it must be one character, tab or space");
        options.separator = mark[0];
    }
    if (has("--decimal")) {
        const std::string word = text("--decimal");
        options.decimal = enum_named<decimal_mark>("--decimal", word == "." ? "point" : word == "," ? "comma" : word);
    }
    if (has("--dates")) {
        options.dates = enum_named<date_order>("--dates", fold_case(text("--dates")));
    }
    if (has("--header-line")) {
        options.header_line = count("--header-line");
    }
    return options;
}

} // namespace boule::cli
