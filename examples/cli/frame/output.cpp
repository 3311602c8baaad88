// What a command prints.

#include "frame.hpp"
#include "progress_bar.hpp"

#include <boule/io/file.hpp>
#include <boule/io/table.hpp>
#include <boule/text/escape.hpp>
#include <boule/text/text_rows.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace boule::cli {

void write_output(std::string_view text) {
    if (!detail::write_all(stdout, escape_controls(text))) {
        detail::fail_on_file("standard output", "write");
    }
}

void invocation::note(std::string_view sentence) {
    bar_->clear();
    std::fputs(concat(escape_line(sentence, 2000), "\n").c_str(), stderr);
}

std::string format_option_as_flag(const option_ref& option) {
    static const std::map<std::string_view, std::string_view> renamed{
        {"column_roles::target_materials", "material"},
        {"simulator_choice::values", "set"},
        {"column_roles::source_materials", "source-material"},
        {"task_files::sources", "source"},
        {"design_request::ranges", "range"},
        {"design_request::targets", "target"},
        {"import_names::output", "outputs"},
        {"replay::lot", "lot-name"}};
    const auto entry = renamed.find(option.name);
    std::string flag(entry != renamed.end() ? entry->second : option.name.substr(option.name.rfind(':') + 1));
    std::ranges::replace(flag, '_', '-');
    return concat("--", flag, option.value.empty() ? "" : " ", option.value);
}

std::vector<std::string> format_notes(const std::vector<diagnostic>& notes) {
    std::vector<std::string> lines;
    for (const diagnostic& note : notes) {
        lines.push_back(note.format(format_option_as_flag));
    }
    return lines;
}

void invocation::report_notes(const std::vector<diagnostic>& notes) {
    const std::vector<std::string> lines = format_notes(notes);
    for (const std::string& line : lines) {
        note(line);
    }
    result.set("notes", lines);
}

void invocation::print(std::string_view line) {
    bar_->clear();
    if (!json()) {
        write_output(concat(line, "\n"));
    }
}

void invocation::print(const text_rows& rows) {
    for (const std::string& line : aligned_lines(rows)) {
        print(line);
    }
}

void invocation::stream(const state& record) {
    streamed_ = true;
    print_json(record);
}

void invocation::emit(const table& rows, std::string_view key) {
    bar_->clear();
    result.set("rows", rows.rows());
    if (has("--out")) {
        const std::string csv = to_csv(rows);
        write_file(text("--out"), detail::resolve_destination(text("--out")).is_stream ? escape_controls(csv) : csv);
        result.set("file", text("--out"));
        note(concat("Wrote ", format_count(rows.rows(), "row"), " to ", text("--out"), "."));
    } else if (json()) {
        std::vector<state> records(rows.rows());
        for (const column& next : rows.columns) {
            for (std::size_t i = 0; i < records.size(); ++i) {
                // A column that keeps its spelling, such as 007, is a label.
                const bool is_number = next.kind == column_kind::number && (next.texts.empty() || next.is_missing(i));
                records[i].set(next.name, is_number ? state(next.values[i]) : state(next.text(i)));
            }
        }
        result.set(key, records);
    } else {
        write_output(to_csv(rows));
    }
}

} // namespace boule::cli
