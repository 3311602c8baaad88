#pragma once

#include "../command.hpp"

#include <boule/report/page.hpp>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

// The options and output of a command that can write a report.

namespace boule::cli {

[[nodiscard]] inline option report_option() {
    return {
        .name = "--report", .value = "FILE", .help = "Write a report as one HTML page", .writes = output_kind::report};
}

[[nodiscard]] inline option plots_option() {
    return {.name = "--plots",
            .value = "FOLDER",
            .help = "Save each plot of the report as an SVG file",
            .writes = output_kind::report,
            .is_output_name = [](const invocation& /*call*/, std::string_view file_name) {
                return report::page::is_figure_name(file_name);
            }};
}

[[nodiscard]] inline bool wants_report(const invocation& call) { return call.has("--report") || call.has("--plots"); }

inline void write_report(invocation& call, const report::page& page) {
    if (call.has("--report")) {
        call.write_file(call.text("--report"), page.html(format_option_as_flag));
        call.result.set("report", call.text("--report"));
        call.note(concat("Wrote the report to ", call.text("--report"), "."));
    }
    if (call.has("--plots")) {
        const std::filesystem::path output_directory = call.text("--plots");
        for (std::size_t i = 0; i < page.figures().size(); ++i) {
            call.write_file((output_directory / page.file_name(i)).string(), page.figures()[i].svg);
        }
        call.note(
            concat("Wrote ", format_count(page.figures().size(), "plot"), " to ", output_directory.string(), "."));
    }
}

} // namespace boule::cli
