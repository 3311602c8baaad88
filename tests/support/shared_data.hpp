#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace boule::test {

/// Decorates a test case that reads the optional public data sets: `TEST_CASE("name" * requires_shared_data{})`.
/// The case joins the suite "shared_data", and is skipped unless BOULE_TEST_DATA is set.
struct requires_shared_data {
    static void fill(auto& test_case) {
        doctest::test_suite("shared_data").fill(test_case);
        doctest::skip(std::getenv("BOULE_TEST_DATA") == nullptr).fill(test_case);
    }
};

/// The path of `name` in the directory BOULE_TEST_DATA.
inline std::filesystem::path get_shared_data_path(std::string_view name) {
    const char* directory = std::getenv("BOULE_TEST_DATA");
    REQUIRE_MESSAGE(directory != nullptr, "BOULE_TEST_DATA is unset; decorate the case with requires_shared_data");
    return std::filesystem::path(directory) / name;
}

} // namespace boule::test
