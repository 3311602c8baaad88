#include "scratch_directory.hpp"

#include <boule/io/export/output_files.hpp>
#include <boule/io/table.hpp>
#include <boule/report/page.hpp>
#include <boule/table/labels.hpp>
#include <boule/text/escape.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <filesystem>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

namespace boule::test::output_files_tests {

namespace fs = std::filesystem;

TEST_CASE("concurrent writers that retry after try_write lose no line") {
    const scratch_directory directory;
    const fs::path path = directory / "data/lines.csv";
    fs::create_directory(path.parent_path());
    constexpr std::size_t writer_count = 4;
    constexpr std::size_t line_count = 10;
    {
        std::vector<std::jthread> writers;
        for (std::size_t writer = 0; writer < writer_count; ++writer) {
            writers.emplace_back([&, writer] {
                output_files outputs({.index_directories = {}});
                outputs.add_file(path, output_kind::table);
                for (std::size_t line = 0; line < line_count;) {
                    const std::string bytes = fs::exists(path) ? read_file(path) : "";
                    outputs.accept_contents(path, bytes);
                    line += outputs.try_write(path, concat(bytes, writer, ",", line, "\n")) ? 1 : 0;
                }
            });
        }
    }
    CHECK(std::ranges::count(read_file(path), '\n') == writer_count * line_count);
    CHECK(std::distance(fs::directory_iterator(path.parent_path()), fs::directory_iterator()) == 1);
}

TEST_CASE("a writer that is killed before its commit leaves the old file, and the next one removes its staged file") {
    const scratch_directory directory;
    const fs::path path = directory / "a.csv";
    const auto count_files = [&] {
        return std::distance(fs::directory_iterator(path.parent_path()), fs::directory_iterator());
    };
    write_file(path, "old\n");
    const pid_t child = ::fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        const detail::staged_file staged(detail::resolve_destination(path), "lost\n");
        ::raise(SIGKILL);
    }
    ::waitpid(child, nullptr, 0);
    CHECK(read_file(path) == "old\n");
    CHECK(count_files() == 2);
    write_file(path, "new\n");
    CHECK(read_file(path) == "new\n");
    CHECK(count_files() == 1);
}

TEST_CASE("a copied table is recognised through the first index directory that can be written") {
    const scratch_directory directory;
    const output_options options{.index_directories = {"/dev/null/index", directory / "index"}};
    output_files outputs(options);
    outputs.add_file(directory / "a.csv", output_kind::table);
    outputs.write(directory / "a.csv", "x\n1\n");
    write_file(directory / "copy.csv", "x\n1\n");
    CHECK(output_files(options).is_unmodified(directory / "copy.csv", output_kind::table, "x\n1\n"));
    CHECK_FALSE(output_files(options).is_unmodified(directory / "a.csv", output_kind::table, "x\n2\n"));
    CHECK_FALSE(
        output_files({.index_directories = {}}).is_unmodified(directory / "copy.csv", output_kind::table, "x\n1\n"));
}

TEST_CASE("an input that is declared after the output is not replaced, and an undeclared file is not written") {
    const scratch_directory directory;
    write_file(directory / "runs.csv", "x\n1\n");
    output_files outputs({.overwrite = true, .index_directories = {}});
    outputs.add_file(directory / "runs.csv", output_kind::table);
    outputs.check();
    CHECK_THROWS_AS(outputs.write(directory / "other.csv", "y\n"), invalid_option);
    outputs.add_input(directory / "runs.csv");
    CHECK_THROWS_AS(outputs.write(directory / "runs.csv", "y\n"), invalid_option);
    CHECK(read_file(directory / "runs.csv") == "x\n1\n");
}

TEST_CASE("pages and plots are recognised with or without a checksum") {
    const output_files outputs({.index_directories = {}});
    for (const std::string& markup : {report::page("a").html(), report::canvas("a", 100, 100).finish().svg}) {
        CHECK(outputs.is_unmodified("", output_kind::report, markup));
        std::string checked = detail::add_report_checksum(markup);
        CHECK(outputs.is_unmodified("", output_kind::report, checked));
        CHECK_FALSE(outputs.is_unmodified("", output_kind::report, checked.replace(checked.find(">a<"), 3, ">b<")));
    }
    CHECK_FALSE(outputs.is_unmodified("", output_kind::report, "<!DOCTYPE html>\n<html></html>\n"));
}

TEST_CASE("escape_controls keeps text and line endings, and escapes malformed UTF-8") {
    CHECK(escape_controls("直径 °C \U0001F600\t1\r\n") == "直径 °C \U0001F600\t1\r\n");
    CHECK(escape_controls("a\rb\x1b") == "a\\u000db\\u001b");
    CHECK(escape_controls("\xC0\x9B \xED\xA0\x80 \xE2\x1b") == "\\xc0\\x9b \\xed\\xa0\\x80 \\xe2\\u001b");
}

TEST_CASE("a column with fractions is an id only if its name cannot mean a quantity") {
    for (const char* name : {"run_id", "Lot", "sample no", "wafer ID"}) {
        CHECK(is_id({.name = name, .values = {1.1, 1.2}}));
    }
    for (const char* name : {"crucible ID", "index", "crystal"}) {
        CHECK_FALSE(is_id({.name = name, .values = {1.1, 1.2}}));
    }
}

} // namespace boule::test::output_files_tests
