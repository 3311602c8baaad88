// The tool's one copy of the table reader.

#include "frame.hpp"

#include <boule/io/export/output_files.hpp>
#include <boule/io/read_table.hpp>

#include <filesystem>
#include <string>
#include <system_error>

namespace boule::cli {

table invocation::read(const std::string& path, const read_options& options) {
    read_options sheet_options = options;
    const std::string source = path == "-" ? "/dev/stdin" : split_sheet_suffix(path, sheet_options);
    outputs_->add_input(source);
    outputs_->check_inputs();
    const std::string bytes = read_file(source);
    if (std::error_code ignored; !std::filesystem::is_regular_file(source, ignored)) {
        outputs_->add_piped_input(bytes);
    }
    table rows = parse_table(bytes, sheet_options, path == "-" ? "standard input" : path);
    for (const std::string& sentence : format_notes(rows.notes)) {
        note(sentence);
    }
    return rows;
}

} // namespace boule::cli
