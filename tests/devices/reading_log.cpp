#include "fakes.hpp"

#include <boule/devices/runtime/reading_log.hpp>

#include <doctest/doctest.h>

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <vector>

namespace boule::test::reading_log_tests {

const std::array<channel, 2> columns{{{"heat", "degC"}, {"a,b"}}};
const std::string header = "time (s),heat (degC),\"a,b\",logged_at,faults\n";

std::vector<logged_row> rows_of(reading_log& log, std::size_t damaged = 0) {
    std::vector<logged_row> rows;
    CHECK(log.for_each_row([&](const logged_row& row) { rows.push_back(row); }) == damaged);
    return rows;
}

int append(reading_log& log, double time) { return log.append(time, std::array{reading{0.1 + 0.2}, reading{time}}, 0); }

TEST_CASE("a log holds exact values, the calendar and the faults") {
    const scratch_file file("exact.csv");
    reading_log log(file.path, columns);
    CHECK(log.append(2, std::array{reading{0.1 + 0.2}, faulty_reading(quality::garbled, 0, "x,\"y")}, 1e9 + 0.0625) ==
          0);
    CHECK(file.text() == header + "2,0.30000000000000004,,2001-09-09T01:46:40.062Z,a b garbled x  y\n");
    const logged_row row = rows_of(log).at(0);
    CHECK(row.values[0] == 0.1 + 0.2);
    CHECK(std::isnan(row.values[1]));
    CHECK(row.calendar == 1e9 + 0.062);
}

TEST_CASE("a log is continued past a damaged row and an unfinished one") {
    const scratch_file file("torn.csv");
    file.append(header + "0,1,2,1970-01-01T00:00:00.000Z,ok\n2,x,2,1970-01-01T00:00:00.000Z,ok\n4,1,2,19");
    reading_log log(file.path, columns);
    CHECK(log.bytes_cut() == 8);
    append(log, 6);
    const std::vector<logged_row> rows = rows_of(log, 1);
    REQUIRE(rows.size() == 2);
    CHECK(rows[1].time == 6);
}

TEST_CASE("another file, or a log in use, is refused and left alone") {
    const scratch_file file("other.csv");
    file.append("time,notes\n1,no line ending");
    CHECK_THROWS_AS(reading_log(file.path, columns), invalid_data);
    CHECK(file.text() == "time,notes\n1,no line ending");
    const scratch_file busy("busy.csv");
    const reading_log first(busy.path, columns);
    CHECK_THROWS_AS(reading_log(busy.path, columns), invalid_data);
}

TEST_CASE("a full disk leaves whole rows, and the rest are written when there is room") {
    const scratch_file file("full.csv");
    reading_log log(file.path, columns);
    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{header.size() + 80, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &tight);
    const std::array outcomes{append(log, 0), append(log, 2), append(log, 4)};
    ::setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    CHECK(outcomes == std::array{0, EFBIG, EFBIG});
    CHECK(file.text().ends_with(",ok\n"));
    CHECK(rows_of(log).size() == 1);
    CHECK(append(log, 6) == 0);
    CHECK(rows_of(log).size() == 4);
}

} // namespace boule::test::reading_log_tests
