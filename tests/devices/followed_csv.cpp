#include "fakes.hpp"

#include <boule/devices/followed_csv.hpp>

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace boule::test::followed_csv_tests {

constexpr const char* header = "time,temperature,power,note\n";

/// Rows `first` to `last`. Row i has the time i, the temperature 1400 + i and the power 50 + i.
std::string make_rows(int first, int last, bool is_power_first = false) {
    std::string text;
    for (int i = first; i <= last; ++i) {
        text += is_power_first ? concat(i, ",", 50 + i, ",", 1400 + i, ",ok\n")
                               : concat(i, ",", 1400 + i, ",", 50 + i, ",ok\n");
    }
    return text;
}

using row_indices = std::vector<double>;

struct follower {
    scratch_file file{"followed.csv"};
    followed_csv adapter;

    explicit follower(const std::string& text, bool from_start = true)
        : adapter(file.path, {.rows = {.fields = {{{"temperature"}}}}, .from_start = from_start}) {
        file.append(text);
    }

    void overwrite_file(const std::string& text) const { std::ofstream(file.path, std::ios::binary) << text; }

    void replace_file(const std::string& text) const {
        const scratch_file replacement("replacement.csv");
        replacement.append(text);
        std::filesystem::rename(replacement.path, file.path);
    }

    /// The indices of the rows that arrive until two reads in a row bring none. A garbled row is NaN.
    row_indices read_rows() {
        row_indices indices;
        for (int idle_count = 0; idle_count < 2;) {
            const reading temperature = read_once(adapter)[0];
            if (temperature.quality == quality::good || temperature.quality == quality::garbled) {
                indices.push_back(temperature.value - 1400);
                idle_count = 0;
            } else {
                ++idle_count;
            }
        }
        return indices;
    }
};

TEST_CASE("a file overwritten in place is read under its new column order") {
    follower log(header + make_rows(0, 2));
    CHECK(log.read_rows() == row_indices{0, 1, 2});
    log.overwrite_file("time,power,temperature,note\n" + make_rows(0, 4, true));
    CHECK(log.read_rows() == row_indices{3, 4});
    log.overwrite_file(header + make_rows(10, 15));
    CHECK(log.read_rows() == row_indices{10, 11, 12, 13, 14, 15});
    log.overwrite_file(header + make_rows(20, 26));
    CHECK(log.read_rows() == row_indices{20, 21, 22, 23, 24, 25, 26});
}

TEST_CASE("reading resumes after the last consumed row of a replaced file") {
    for (const bool from_start : {true, false}) {
        follower log(header + make_rows(0, 2), from_start);
        CHECK(log.read_rows().size() == (from_start ? 3 : 0));
        log.replace_file(header + make_rows(1, 3)); // a sliding window of rows
        CHECK(log.read_rows() == row_indices{3});
        log.replace_file(header + make_rows(1, 4));
        CHECK(read_once(log.adapter)[0].value == 1404);
        log.overwrite_file(header + make_rows(1, 2)); // a rewrite in progress
        CHECK(log.read_rows().empty());
        log.file.append(make_rows(3, 5));
        CHECK(log.read_rows() == row_indices{5});
    }
}

TEST_CASE("a replaced file without a time column resumes by position") {
    follower log("temperature,power\n1401,5\n1401,5\n");
    CHECK(log.read_rows() == row_indices{1, 1});
    log.replace_file("temperature,power\n1401,5\n1401,5\n1401,5\n");
    const reading next = read_once(log.adapter)[0];
    CHECK(next.value == 1401);
    CHECK(next.time == 2);
    CHECK(log.read_rows().empty());
}

TEST_CASE("the previous header holds after copy-and-truncate rotation") {
    follower log(header + make_rows(0, 2));
    CHECK(log.read_rows() == row_indices{0, 1, 2});
    log.overwrite_file("");
    CHECK(log.read_rows().empty());
    log.file.append(make_rows(3, 4));
    CHECK(log.read_rows() == row_indices{3, 4});
    log.overwrite_file(std::string(70000, '\0') + make_rows(5, 6) + "7,14"); // a writer without O_APPEND
    CHECK(log.read_rows() == row_indices{5, 6});
    log.overwrite_file("07,57,ok\n" + make_rows(8, 9) + "10,14");
    CHECK(log.read_rows() == row_indices{8, 9});
    log.overwrite_file("time,power,temperature,note\n" + make_rows(11, 12, true));
    CHECK(log.read_rows() == row_indices{11, 12});
}

TEST_CASE("a removed file is disconnected, and an unrelated successor is read from its first row") {
    follower log("time;temperature\r\n0;1400,5\r\n1;1401,5\r\n2;14");
    CHECK(log.read_rows() == row_indices{0.5, 1.5});
    std::filesystem::remove(log.file.path);
    CHECK(read_once(log.adapter)[0].quality == quality::disconnected);
    log.replace_file(header + make_rows(0, 2));
    CHECK(log.read_rows() == row_indices{0, 1, 2});
}

} // namespace boule::test::followed_csv_tests
