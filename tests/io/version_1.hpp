#pragma once

#include <boule/core/scaling.hpp>
#include <boule/io/model_file.hpp>
#include <boule/io/read_table.hpp>
#include <boule/workflow/predict_table.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <filesystem>

namespace boule::test {

inline const std::filesystem::path version_1_directory = std::filesystem::path(__FILE__).parent_path() / "version_1";

/// Checks each numeric column of `expected` against the column of that name in `actual`, up to rounding.
inline void check_same_numbers(const table& actual, const table& expected) {
    REQUIRE(actual.rows() == expected.rows());
    for (const column& expected_column : expected.columns) {
        CAPTURE(expected_column.name);
        const double spread = scale::of(expected_column.values).spread; // rounding does not shrink near 0
        for (std::size_t i = 0; expected_column.kind == column_kind::number && i < expected.rows(); ++i) {
            if (!expected_column.is_missing(i)) {
                CHECK(actual.numbers(expected_column.name)[i] ==
                      doctest::Approx(expected_column.values[i]).epsilon(5e-5).scale(spread));
            }
        }
    }
}

/// Checks each NAME.json of the directory against NAME.csv, and returns the number of model files.
inline std::size_t check_model_fixtures(const std::filesystem::path& directory, const registry& kinds) {
    const table rows = read_table(directory / "rows.csv");
    std::size_t file_count = 0;
    for (std::filesystem::path path : std::filesystem::directory_iterator(directory)) {
        if (path.extension() == ".json") {
            CAPTURE(path);
            const model_set<> models = load_model(path, kinds);
            const auto coverage = models.outputs[0].intervals ? std::optional(0.9) : std::nullopt;
            check_same_numbers(predict_table(models, rows, {.coverage = coverage}),
                               read_table(path.replace_extension(".csv")));
            ++file_count;
        }
    }
    return file_count;
}

} // namespace boule::test
