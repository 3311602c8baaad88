#include "io/version_1.hpp"

#include <boule/io/lots/estimates.hpp>
#include <boule/io/model_file.hpp>
#include <boule/io/read_table.hpp>
#include <boule/io/sensor_file.hpp>

#include <doctest/doctest.h>

#include <cstddef>
#include <filesystem>

namespace boule::test::version_1_tests {

TEST_CASE("every model file of version 1 predicts what it did") {
    const registry kinds = standard_kinds();
    CHECK(check_model_fixtures(version_1_directory, kinds) == 26);
    CHECK(check_model_fixtures(version_1_directory / "furnace", kinds) == 1);
}

TEST_CASE("every sensor file of version 1 estimates what it did") {
    const std::filesystem::path directory = version_1_directory / "sensors";
    const table log = read_table(directory / "lot.csv");
    const auto check_sensor = [&](const auto& sensor, const std::string& name) {
        CAPTURE(name);
        check_same_numbers(estimate_table(sensor, log, {.coverage = 0.9}), read_table(directory / (name + ".csv")));
    };
    for (const char* name : {"auto", "auto-no-mass", "dbn-aco-svr", "dbn", "svr", "bp", "mass"}) {
        check_sensor(load_sensor(directory / concat(name, ".json")), name);
    }
    using typed_sensor = soft_sensor<ridge_model, joined_features<memory_features, no_features>>;
    check_sensor(load_sensor<typed_sensor>(directory / "typed.json"), "typed");
}

TEST_CASE("every model file of version 2 predicts what it did") {
    CHECK(check_model_fixtures(version_1_directory.parent_path() / "version_2" / "models", standard_kinds()) == 2);
}

TEST_CASE("the sensor file of version 2 estimates what it did, also without its balance") {
    const std::filesystem::path directory = version_1_directory.parent_path() / "version_2";
    const table estimates =
        estimate_table(load_sensor(directory / "sensor.json"), read_table(directory / "lot.csv"), {.coverage = 0.9});
    check_same_numbers(estimates, read_table(directory / "sensor.csv"));
    CHECK(estimates.at("cause").texts.back() == "frozen");
}

TEST_CASE("a table with an infinite cell and a clock that goes back is estimated") {
    const std::filesystem::path directory = version_1_directory.parent_path() / "version_2";
    table log = read_table(directory / "lot.csv");
    log.columns[1].values[80] = infinity;
    for (std::size_t i = 100; i < log.rows(); ++i) {
        log.columns[0].values[i] -= 3600;
    }
    const table estimates = estimate_table(load_sensor(directory / "sensor.json"), log);
    CHECK(estimates.at("cause").texts[80] == "invalid_reading");
    CHECK(estimates.at("cause").texts[100] == "clock_jump");
    CHECK(estimates.at("status").texts[110] == "good");
}

} // namespace boule::test::version_1_tests
